//! Where a checkout and its repository are, found without running Git.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::run::Git;
use crate::platform;
use crate::process::Host;

/// More than any path needs.
const MAX_POINTER_BYTES: u64 = 8 << 10;

/// In a repository of that format, this file is replaced whenever a ref moves.
const REFTABLE: &str = "reftable/tables.list";

/// One working tree of a repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::crew) struct Checkout {
    pub top: PathBuf,
    /// Holds its `HEAD` and its index.
    pub git_dir: PathBuf,
    /// Holds what all the repository's checkouts share.
    pub common_dir: PathBuf,
}

impl Checkout {
    /// The innermost checkout that `dir` is in.
    pub fn containing(dir: &Path) -> Option<Self> {
        dir.ancestors().find_map(Self::at)
    }

    /// The checkout whose top directory is `top`.
    pub fn at(top: &Path) -> Option<Self> {
        let mut git_dir = top.join(".git");
        if git_dir.metadata().ok()?.is_file() {
            git_dir = top.join(read_pointer(&git_dir)?.strip_prefix("gitdir: ")?);
        }
        let git_dir = git_dir.canonicalize().ok()?;
        git_dir.join("HEAD").symlink_metadata().ok()?;
        let common_dir = match read_pointer(&git_dir.join("commondir")) {
            Some(relative) => git_dir.join(relative).canonicalize().ok()?,
            None => git_dir.clone(),
        };
        Some(Self {
            top: top.to_owned(),
            git_dir,
            common_dir,
        })
    }

    /// The top of the repository's main checkout, unless the repository is bare.
    pub fn main_top(&self) -> Option<&Path> {
        if self.git_dir == self.common_dir {
            Some(&self.top)
        } else if self.common_dir.ends_with(".git") {
            self.common_dir.parent()
        } else {
            None
        }
    }

    /// The path of `dir` from the top.
    pub fn prefix_of<'a>(&self, dir: &'a Path) -> &'a Path {
        dir.strip_prefix(&self.top).unwrap_or(Path::new(""))
    }

    /// Git at the top. It is told every place, as a worker can rewrite the files that name them.
    pub(super) fn git(&self, host: &Host) -> Git {
        Git::new(host, &self.top)
            .with("GIT_DIR", &self.git_dir)
            .with("GIT_COMMON_DIR", &self.common_dir)
            .with("GIT_WORK_TREE", &self.top)
    }

    /// Git that can change the files and the index, but no branch, hook or shared setting.
    pub(super) fn git_for_files(&self, host: &Host) -> Git {
        let objects = self.common_dir.join("objects");
        let paths = [
            self.top.clone(),
            self.git_dir.clone(),
            objects,
            self.lfs_dir(),
        ];
        self.git(host).setting("checkout.workers=0").confined(paths)
    }

    /// Where Git LFS keeps the content that its filter takes out of files.
    pub(super) fn lfs_dir(&self) -> PathBuf {
        self.common_dir.join("lfs")
    }

    /// Whether a merge or a rebase has begun here, and is not finished.
    pub(super) fn is_merging(&self) -> bool {
        ["MERGE_HEAD", "rebase-merge", "rebase-apply"]
            .iter()
            .any(|sign| self.git_dir.join(sign).exists())
    }

    /// Changes whenever `branch` moves.
    pub fn branch_stamp(&self, branch: &str) -> String {
        self.branch_files(branch)
            .map(|path| platform::file_stamp(&path).unwrap_or_default())
            .join(" ")
    }

    /// The files that say where `branch` is. Not all of them exist.
    fn branch_files(&self, branch: &str) -> [PathBuf; 3] {
        let loose = format!("refs/heads/{branch}");
        [&loose, "packed-refs", REFTABLE].map(|name| self.common_dir.join(name))
    }

    /// The files that say where `HEAD` is, while it is on `branch` or detached.
    pub(super) fn head_files(&self, branch: Option<&str>) -> Vec<PathBuf> {
        let mut files = vec![self.git_dir.join("HEAD"), self.git_dir.join(REFTABLE)];
        if let Some(branch) = branch {
            files.extend(self.branch_files(branch));
        }
        files
    }
}

/// The one line of a small file, which may be a pipe if a worker made it.
pub(super) fn read_pointer(file: &Path) -> Option<String> {
    let file = platform::open_without_blocking(file).ok()?;
    let mut text = String::new();
    file.take(MAX_POINTER_BYTES)
        .read_to_string(&mut text)
        .ok()?;
    Some(text.trim_end_matches(['\r', '\n']).to_owned())
}
