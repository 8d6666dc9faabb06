//! Recording the state of a checkout as a Git tree, without touching the user's repository.
//!
//! Each project has a shadow repository in the home. It borrows the real one's objects and has its own index per
//! checkout and its own configuration, in which no filter, hook or monitor is defined.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::{Git, StaleFile, copy_index, is_top};
use crate::crew::digest;
use crate::crew::engine::Engine;
use crate::crew::store::ProjectId;
use crate::sync::lock;
use crate::{Context, Env, ErrorKind, Result, platform};

/// An untracked file above this size is noted by its size and time, not copied.
const LARGE_BYTES: u64 = 4 << 20;

/// About 2,000 files.
const LARGE_INDEX_BYTES: u64 = 200_000;

/// The settings that decide what counts as a change. None of them names a program.
const BORROWED_SETTINGS: &str = r"^core\.(autocrlf|eol|excludesfile|filemode|ignorecase|precomposeunicode|symlinks)$";

/// A checkout's files at one moment, ignored ones aside.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::crew) struct Snapshot {
    pub tree: String,
    /// Large untracked files and nested repositories, each with a stamp that changes when it does.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) unread: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_submodules: bool,
}

impl Snapshot {
    /// The files of a commit or a tree.
    pub fn of(tree: &str) -> Self {
        Self { tree: tree.to_owned(), unread: BTreeMap::new(), has_submodules: false }
    }
}

type Slot = Arc<tokio::sync::Mutex<Option<Tracker>>>;

/// What is known of each checkout, by the directory that workers run in.
#[derive(Default)]
pub(in crate::crew) struct Trackers(Mutex<HashMap<PathBuf, Slot>>);

struct Tracker {
    top: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
    shadow: PathBuf,
    index: PathBuf,
    /// The home, where that lies inside the checkout.
    exclude: Option<String>,
    /// The stamp of the user's index when ours was copied from it.
    seed: Option<String>,
    /// The tree of our index.
    tree: Option<String>,
}

impl Engine {
    /// The state of the checkout that `dir` is in; `None` outside Git.
    pub(in crate::crew) async fn snapshot(
        &self,
        project: ProjectId,
        env: &Env,
        dir: &Path,
    ) -> Result<Option<Snapshot>> {
        if !dir.ancestors().any(is_top) {
            return Ok(None);
        }
        let slot = Arc::clone(lock(&self.trackers.0).entry(dir.to_owned()).or_default());
        let mut slot = slot.lock().await;
        // It is put back only after success, so any failure or cancellation starts afresh.
        let mut tracker = match slot.take() {
            Some(tracker) if tracker.git_dir.exists() && tracker.shadow.exists() => tracker,
            _ => {
                Tracker::open(&Git::new(env, dir), self.home.project_dir(project, "snapshots")?, self.home.root())
                    .await?
            }
        };
        let snapshot = tracker.snapshot(&self.shadow(project, env)).await?;
        *slot = Some(tracker);
        Ok(Some(snapshot))
    }

    /// Drops the index of a checkout that is gone. Its snapshots stay.
    pub(in crate::crew) fn forget_checkout(&self, project: ProjectId, dir: &Path) {
        lock(&self.trackers.0).remove(dir);
        let _ = std::fs::remove_file(index_path(&self.shadow_dir(project), dir));
    }

    fn shadow_dir(&self, project: ProjectId) -> PathBuf {
        self.home.project_path(project, "snapshots")
    }

    pub(super) fn shadow(&self, project: ProjectId, env: &Env) -> Git {
        let dir = self.shadow_dir(project);
        Git::new(env, &dir)
            .with("GIT_DIR", &dir)
            .with("GIT_CONFIG_NOSYSTEM", "1")
            .with("GIT_CONFIG_GLOBAL", "/dev/null")
    }
}

fn index_path(shadow: &Path, dir: &Path) -> PathBuf {
    shadow.join(format!("index-{}", digest(dir.as_os_str().as_encoded_bytes())))
}

impl Tracker {
    async fn open(git: &Git, shadow: PathBuf, home: &Path) -> Result<Self> {
        let (top, git_dir, common_dir, hash, settings) = tokio::try_join!(
            git.path("--show-toplevel"),
            git.path("--git-dir"),
            git.path("--git-common-dir"),
            git.run(&["rev-parse", "--show-object-format"]),
            git.ask(&["config", "--get-regexp", BORROWED_SETTINGS]),
        )?;
        let mut config = format!(
            "[index]\nskipHash = true\n[extensions]\nobjectFormat = {hash}\n[core]\nrepositoryFormatVersion = 1\nsplitIndex = false\n"
        );
        for line in settings.iter().flat_map(|settings| settings.lines()) {
            let (key, value) = line.split_once(' ').unwrap_or((line, "true"));
            config += &format!("{} = {value:?}\n", key.trim_start_matches("core."));
        }
        let index = index_path(&shadow, &git.dir);
        let objects = serde_json::Value::from(common_dir.join("objects").to_string_lossy());
        let set_up = || {
            ["objects/info", "refs", "info"]
                .iter()
                .try_for_each(|dir| platform::create_private_dir(&shadow.join(dir)))?;
            platform::replace_file(&shadow.join("HEAD"), b"ref: refs/heads/none\n")?;
            platform::replace_file(&shadow.join("config"), config.as_bytes())?;
            platform::replace_file(&shadow.join("objects/info/alternates"), format!("{objects}\n").as_bytes())
        };
        set_up().context(ErrorKind::Store, "cannot set up snapshots")?;
        for leftover in [index.with_extension("lock"), index.clone()] {
            let _ = std::fs::remove_file(leftover);
        }
        let literal = |path: &Path| path.to_string_lossy().replace('\\', r"\\").replace('[', r"\[");
        let exclude = home.strip_prefix(&top).ok().map(|inside| format!("/{}/", literal(inside)));
        Ok(Self { top, git_dir, common_dir, shadow, index, exclude, seed: None, tree: None })
    }

    async fn snapshot(&mut self, shadow: &Git) -> Result<Snapshot> {
        let git = shadow.at(&self.top).with("GIT_WORK_TREE", &self.top).with("GIT_INDEX_FILE", &self.index);
        let is_large =
            |file: &StaleFile| git.dir.join(file.path()).symlink_metadata().is_ok_and(|it| it.len() > LARGE_BYTES);
        let mut files = self.stale_files(&git).await?;
        // Our index also holds the user's untracked files, which must leave it once they are large or ignored.
        let outgrown = |file: &StaleFile| file.path().ends_with(".gitignore") || (!file.untracked && is_large(file));
        if self.tree.is_some() && files.iter().any(outgrown) {
            let _ = std::fs::remove_file(&self.index);
            (self.seed, self.tree) = (None, None);
            files = self.stale_files(&git).await?;
        }
        let (unread, stale): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|file| file.untracked && (file.is_repository() || is_large(file)));
        let tree = match self.tree.take().filter(|_| stale.is_empty()) {
            Some(unchanged) => unchanged,
            None => git.write_tree(&stale).await?,
        };
        self.tree = Some(tree.clone());
        let stamp = |file: &StaleFile| platform::file_stamp(&self.top.join(file.path())).unwrap_or_default();
        Ok(Snapshot {
            tree,
            unread: unread.iter().map(|file| (file.display(), stamp(file))).collect(),
            has_submodules: self.top.join(".gitmodules").exists(),
        })
    }

    async fn stale_files(&mut self, git: &Git) -> Result<Vec<StaleFile>> {
        self.follow_user().context(ErrorKind::Store, "cannot read the repository's index")?;
        let many = self.index.metadata().is_ok_and(|index| index.len() > LARGE_INDEX_BYTES);
        git.stale_files(self.exclude.as_deref(), many).await
    }

    /// Starting from the user's index spares hashing every file, and covers tracked files that an ignore rule matches.
    fn follow_user(&mut self) -> io::Result<()> {
        platform::replace_file(
            &self.shadow.join("info/exclude"),
            &std::fs::read(self.common_dir.join("info/exclude")).unwrap_or_default(),
        )?;
        let theirs = self.git_dir.join("index");
        let stamp = platform::file_stamp(&theirs);
        if stamp.is_some() && stamp != self.seed {
            copy_index(&theirs, &self.index)?;
            for entry in self.git_dir.read_dir()? {
                let name = entry?.file_name();
                if name.as_encoded_bytes().starts_with(b"sharedindex.") && !self.shadow.join(&name).exists() {
                    copy_index(&self.git_dir.join(&name), &self.shadow.join(&name))?;
                }
            }
            (self.seed, self.tree) = (stamp, None);
        }
        Ok(())
    }
}
