//! The parts of a Git repository that a commit from a checkout writes.
//!
//! A worker can rewrite its checkout's `.git` file, and `HEAD` and `commondir` in the directory
//! that it names. So none of them is taken at its word.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::Env;

/// More than any `.git` file, or the start of any configuration, needs.
const MAX_FILE_BYTES: u64 = 64 << 10;

/// The repository of a linked worktree, from [`Host::shared_repository`].
///
/// [`Host::shared_repository`]: crate::process::Host::shared_repository
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SharedRepository {
    /// Its Git directory, which other checkouts use too.
    pub git_dir: PathBuf,
    /// The directories in it that a commit from the worktree needs, and that `Edit` may write.
    pub writable: Vec<PathBuf>,
}

/// The top of the checkout that `dir` is in, or `dir` itself if it is in none. It is canonical.
///
/// A repository in the user's home, as for dotfiles, is not the checkout of every folder there.
/// Nor is one in the temporary directory, where any worker may have put it.
pub(super) fn top(dir: &Path, env: &Env) -> PathBuf {
    let dir = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
    let Some(top) = dir.ancestors().find(|top| is_top(top)) else {
        return dir;
    };
    let mut too_wide = env.temp_dirs().into_iter().chain(env.home());
    if too_wide.any(|place| place.starts_with(top)) {
        return dir;
    }
    top.to_owned()
}

/// An empty `.git` does not count: some CLIs' sandboxes leave one behind.
pub(super) fn is_top(dir: &Path) -> bool {
    let dot_git = dir.join(".git");
    dot_git.is_file() || dot_git.join("HEAD").exists()
}

/// The directories outside the checkout at `top` that a commit there needs.
pub(super) fn commit_dirs(top: &Path, branch: Option<&str>) -> Vec<PathBuf> {
    if let Some(repository) = shared_repository(top, branch) {
        return repository.writable;
    }
    let Some(git_dir) = follow(&top.join(".git"), "gitdir: ", top) else {
        return Vec::new();
    };
    let is_submodule = follow(&git_dir.join("config"), "worktree = ", &git_dir);
    if is_submodule.is_some_and(|back| back == top) {
        return vec![git_dir];
    }
    Vec::new()
}

/// What a linked worktree needs of its repository: neither hooks nor configuration.
pub(super) fn shared_repository(top: &Path, branch: Option<&str>) -> Option<SharedRepository> {
    let dot_git = top.join(".git");
    let git_dir = follow(&dot_git, "gitdir: ", top)?;
    if follow(&git_dir.join("gitdir"), "", &git_dir)? != dot_git {
        return None;
    }
    let worktrees = git_dir.parent().filter(|dir| dir.ends_with("worktrees"))?;
    let common = worktrees.parent()?.to_owned();
    let folder = branch.and_then(|branch| Path::new(branch).parent());
    let heads = Path::new("refs/heads").join(folder.unwrap_or(Path::new("")));
    let mut dirs = vec![common.join("objects")];
    if common.join("reftable").is_dir() {
        dirs.push(common.join("reftable"));
    } else {
        // Git removes a folder of branches when it packs them.
        for dir in [common.join(&heads), common.join("logs").join(&heads)] {
            super::rules::create_dir(&dir);
            dirs.push(dir);
        }
    }
    dirs.push(common.join("lfs"));
    dirs.push(common.join("rr-cache"));
    // A worker in the main checkout could have made any of these a link to somewhere else.
    dirs.retain(|dir| dir.canonicalize().is_ok_and(|real| real == *dir));
    dirs.push(git_dir);
    Some(SharedRepository {
        git_dir: common,
        writable: dirs,
    })
}

/// The canonical path that `file` gives after `prefix`. A relative one starts in `base`.
fn follow(file: &Path, prefix: &str, base: &Path) -> Option<PathBuf> {
    let file = crate::platform::open_without_blocking(file).ok()?;
    let mut text = String::new();
    file.take(MAX_FILE_BYTES).read_to_string(&mut text).ok()?;
    let path = text
        .lines()
        .find_map(|line| line.trim_start().strip_prefix(prefix))?;
    base.join(path).canonicalize().ok()
}
