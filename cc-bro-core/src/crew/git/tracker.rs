//! One checkout's index in the shadow repository.

use std::io;
use std::path::{Path, PathBuf};

use super::Git;
use super::index::{StaleFile, copy_index};
use crate::crew::model::Snapshot;
use crate::token::digest;
use crate::{ErrorKind, Result, ResultExt, platform};

/// An untracked file above this size is noted by its size and time, not copied.
const LARGE_BYTES: u64 = 4 << 20;

/// About 2,000 files.
const LARGE_INDEX_BYTES: u64 = 200_000;

/// The settings that decide what counts as a change. None of them names a program.
const BORROWED_SETTINGS: &str =
    r"^core\.(autocrlf|eol|excludesfile|filemode|ignorecase|precomposeunicode|symlinks)$";

pub(super) struct Tracker {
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

pub(super) fn index_path(shadow: &Path, dir: &Path) -> PathBuf {
    shadow.join(format!(
        "index-{}",
        digest(dir.as_os_str().as_encoded_bytes())
    ))
}

impl Tracker {
    pub async fn open(git: &Git, shadow: PathBuf, home: &Path) -> Result<Self> {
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
            platform::replace_file(
                &shadow.join("objects/info/alternates"),
                format!("{objects}\n").as_bytes(),
            )
        };
        set_up().or_fail(ErrorKind::Store, "cannot set up snapshots")?;
        for leftover in [index.with_extension("lock"), index.clone()] {
            let _ = std::fs::remove_file(leftover);
        }
        let literal = |path: &Path| {
            path.to_string_lossy()
                .replace('\\', r"\\")
                .replace('[', r"\[")
        };
        let exclude = home
            .strip_prefix(&top)
            .ok()
            .map(|inside| format!("/{}/", literal(inside)));
        Ok(Self {
            top,
            git_dir,
            common_dir,
            shadow,
            index,
            exclude,
            seed: None,
            tree: None,
        })
    }

    pub fn is_intact(&self) -> bool {
        self.git_dir.exists() && self.shadow.exists()
    }

    pub async fn snapshot(&mut self, shadow: &Git) -> Result<Snapshot> {
        let git = shadow
            .at(&self.top)
            .with("GIT_WORK_TREE", &self.top)
            .with("GIT_INDEX_FILE", &self.index);
        let is_large = |file: &StaleFile| {
            git.dir
                .join(file.path())
                .symlink_metadata()
                .is_ok_and(|it| it.len() > LARGE_BYTES)
        };
        let mut files = self.stale_files(&git).await?;
        // Our index also holds the user's untracked files, which must leave it once they are large or ignored.
        let outgrown = |file: &StaleFile| {
            file.path().ends_with(".gitignore") || (!file.untracked && is_large(file))
        };
        if self.tree.is_some() && files.iter().any(outgrown) {
            let _ = std::fs::remove_file(&self.index);
            (self.seed, self.tree) = (None, None);
            files = self.stale_files(&git).await?;
        }
        let (unread, stale): (Vec<_>, Vec<_>) = files
            .into_iter()
            .partition(|file| file.untracked && (file.is_repository() || is_large(file)));
        let tree = match self.tree.take().filter(|_| stale.is_empty()) {
            Some(unchanged) => unchanged,
            None => git.write_tree(&stale).await?,
        };
        self.tree = Some(tree.clone());
        let stamp = |file: &StaleFile| {
            platform::file_stamp(&self.top.join(file.path())).unwrap_or_default()
        };
        Ok(Snapshot {
            tree,
            unread: unread
                .iter()
                .map(|file| (file.display(), stamp(file)))
                .collect(),
            has_submodules: self.top.join(".gitmodules").exists(),
        })
    }

    async fn stale_files(&mut self, git: &Git) -> Result<Vec<StaleFile>> {
        self.follow_user()
            .or_fail(ErrorKind::Store, "cannot read the repository's index")?;
        let many = self
            .index
            .metadata()
            .is_ok_and(|index| index.len() > LARGE_INDEX_BYTES);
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
                if name.as_encoded_bytes().starts_with(b"sharedindex.")
                    && !self.shadow.join(&name).exists()
                {
                    copy_index(&self.git_dir.join(&name), &self.shadow.join(&name))?;
                }
            }
            (self.seed, self.tree) = (stamp, None);
        }
        Ok(())
    }
}
