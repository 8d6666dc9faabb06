//! The checkout in which commits are tried before they land.
//!
//! No worker runs here, but checks and hooks do run workers' code. So it is a repository of its
//! own, which borrows the user's objects, settings and refs, and cannot change them. Its ignored
//! files stay from one merge to the next, which keeps builds quick.

use std::io;
use std::path::{Path, PathBuf};

use super::provided::Provided;
use super::run::{Git, quoted};
use super::shadow::borrow_objects;
use super::{Checkout, Repo, files};
use crate::process::{Host, Launch};
use crate::{ErrorKind, Result, ResultExt, platform};

/// Files of the user's repository that decide how it treats a checkout.
const COPIED_FILES: [&str; 3] = ["shallow", "info/exclude", "info/attributes"];

/// A project's landing checkout. Only one merge at a time may use it.
pub(in crate::crew) struct LandingCheckout {
    repo: Repo,
    user: Checkout,
    checkout: Checkout,
}

impl Repo {
    pub fn landing_checkout(&self) -> Result<LandingCheckout> {
        let top = self.landing_dir();
        Ok(LandingCheckout {
            repo: self.clone(),
            user: self.checkout()?,
            checkout: Checkout {
                git_dir: top.join(".git"),
                common_dir: top.join(".git"),
                top,
            },
        })
    }

    pub(super) fn landing_dir(&self) -> PathBuf {
        self.data.join("landing")
    }

    /// The directory of the user's hooks, if it has one that a commit runs.
    pub async fn commit_hooks(&self) -> Result<Option<PathBuf>> {
        let user = self.checkout()?;
        // The last value is the one with which cc-bro switches hooks off.
        let args = ["config", "-z", "--type=path", "--get-all", "core.hooksPath"];
        let values = user.git(&self.host).list(&args).await?;
        let dir = match values.iter().nth_back(1) {
            Some(configured) => user.top.join(configured),
            None => user.common_dir.join("hooks"),
        };
        let has = |name: &&str| platform::is_executable(&dir.join(name));
        Ok(["pre-commit", "commit-msg"].iter().any(has).then_some(dir))
    }
}

impl LandingCheckout {
    pub fn top(&self) -> &Path {
        &self.checkout.top
    }

    /// The project's directory in this checkout.
    pub fn dir(&self) -> PathBuf {
        let prefix = self.user.prefix_of(self.repo.dir());
        self.top().iter().chain(prefix).collect()
    }

    fn git(&self) -> Git {
        let writable = [self.top().to_owned(), self.user.lfs_dir()];
        self.checkout
            .git(&self.repo.host)
            .setting("checkout.workers=0")
            .confined(writable)
    }

    /// Makes the files those of `tree`, staged on top of the commit `head`.
    pub async fn switch(&self, head: &str, tree: &str) -> Result<Vec<String>> {
        let note = self.top().with_added_extension("json");
        let earlier: Provided = files::read_json(&note)?.unwrap_or_default();
        for path in earlier.private.iter().map(Path::new) {
            if files::is_present(self.top(), path) {
                files::remove_all(&self.top().join(path)).await?;
            }
        }
        self.reset_repository(head).await?;
        let git = self.git();
        let check_out = async {
            git.run(&["read-tree", "-u", "--reset", tree]).await?;
            git.run(&["clean", "-ffdq"]).await?;
            for path in &earlier.submodules {
                // A check may have changed anything there, so it is checked out anew.
                let dir = self.top().join(path);
                if files::is_present(self.top(), Path::new(path)) && dir.join(".git").exists() {
                    files::remove_all(&dir).await?;
                    std::fs::create_dir(&dir)
                        .or_fail(ErrorKind::Store, "cannot renew a submodule")?;
                }
            }
            Ok(())
        };
        let mut provided = Provided::default();
        let warnings = self
            .repo
            .populate(&self.checkout, check_out, &mut provided)
            .await?;
        files::write_json(&note, &provided)?;
        Ok(warnings)
    }

    /// Builds `.git` anew around its index, as the last check could have changed anything in it.
    async fn reset_repository(&self, head: &str) -> Result<()> {
        let user = &self.user;
        let git = user.git(&self.repo.host);
        let list_refs = ["for-each-ref", "--format=%(objectname) %(refname)"];
        let (refs, format) =
            tokio::try_join!(git.bytes(&list_refs, Vec::new()), self.repo.format_config())?;
        let config = format!(
            "{format}[include]\npath = {}\n[lfs]\nstorage = {}\n\
             [core]\nbare = false\nworktree = {}\nsparseCheckout = false\nsplitIndex = false\n\
             ignoreStat = false\n[gc]\nauto = 0\n",
            quoted(&user.common_dir.join("config")),
            quoted(&user.lfs_dir()),
            quoted(self.top()),
        );
        let git_dir = self.checkout.git_dir.clone();
        let common_dir = user.common_dir.clone();
        let objects = self.repo.shadow_objects();
        let head = format!("{head}\n");
        let build = move || {
            clear_git_dir(&git_dir)?;
            for dir in ["objects/info", "objects/pack", "refs", "info"] {
                std::fs::create_dir_all(git_dir.join(dir))?;
            }
            for name in COPIED_FILES {
                if common_dir.join(name).is_file() {
                    std::fs::copy(common_dir.join(name), git_dir.join(name))?;
                }
            }
            borrow_objects(&git_dir, &objects)?;
            std::fs::write(git_dir.join("packed-refs"), refs)?;
            std::fs::write(git_dir.join("config"), config)?;
            std::fs::write(git_dir.join("HEAD"), head)
        };
        let doing = "cannot set up the landing checkout";
        crate::sync::blocking(move || build().or_fail(ErrorKind::Store, doing)).await?;
        self.repo.share_filter_state(user, &self.checkout)?;

        // Git would leave alone a file that a check had flagged in the index.
        let listing = self.git().ask(&["ls-files", "-v"]).await?;
        if !listing.is_some_and(|listing| listing.lines().all(|line| line.starts_with('H'))) {
            files::remove_all(&self.checkout.git_dir.join("index")).await?;
        }
        Ok(())
    }

    /// The file in which the `commit-msg` hook finds the message.
    pub fn message_file(&self) -> PathBuf {
        self.checkout.git_dir.join("COMMIT_EDITMSG")
    }

    /// Describes a run of the hook `name` in the directory `hooks`, as `git commit` would make it.
    pub fn hook(&self, host: &Host, hooks: &Path, name: &str) -> Launch {
        let mut path = std::ffi::OsString::from("core.hooksPath=");
        path.push(hooks);
        let mut launch = host
            .launch_trusted("git")
            .dir(self.top())
            .env("GIT_EDITOR", ":")
            .env("GIT_INDEX_FILE", ".git/index")
            .arg("-c")
            .arg(path)
            .args(["hook", "run", "--ignore-missing", name]);
        if name == "commit-msg" {
            launch = launch.arg("--").arg(self.message_file());
        }
        launch
    }

    /// The tree that is staged now, after hooks that were given the tree `staged`.
    pub async fn staged_tree(&self, staged: &str) -> Result<String> {
        let tree = self.git().run(&["write-tree"]).await?;
        if tree != staged {
            let source = self.checkout.git_dir.join("objects");
            let range = [&tree, "--not", staged];
            let objects = self.repo.shadow_objects();
            self.repo
                .shadow()
                .copy_objects(&range, &source, &objects)
                .await?;
        }
        Ok(tree)
    }

    /// The message as the hooks left it.
    pub fn read_message(&self) -> Result<String> {
        crate::text_file::read(&self.message_file())
    }
}

/// Leaves an empty directory at `git_dir`, but for its index.
fn clear_git_dir(git_dir: &Path) -> io::Result<()> {
    if git_dir.is_symlink() || !git_dir.is_dir() {
        files::remove(git_dir)?;
        return std::fs::create_dir_all(git_dir);
    }
    for entry in git_dir.read_dir()? {
        let entry = entry?;
        if entry.file_name() != "index" || !entry.file_type()?.is_file() {
            files::remove(&entry.path())?;
        }
    }
    Ok(())
}
