//! What is remembered of a checkout. The store keeps these values, and Git makes them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Worktree;

/// A checkout's files at one moment, ignored ones aside.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::crew) struct Snapshot {
    pub tree: String,
    /// Large untracked files and nested repositories, each with a stamp that changes when it does.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unread: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_submodules: bool,
}

impl Snapshot {
    /// The files of a commit or a tree.
    pub fn of(tree: &str) -> Self {
        Self {
            tree: tree.to_owned(),
            unread: BTreeMap::new(),
            has_submodules: false,
        }
    }
}

/// A ticket's own branch and worktree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::crew) struct WorktreeRecord {
    pub path: PathBuf,
    pub branch: String,
    /// The commit that it began from.
    pub base: String,
    /// The project's directory within the repository.
    pub prefix: PathBuf,
    /// The name of its directory under `.git/worktrees`. Its own `.git` file is within the worker's reach.
    pub admin: String,
    /// A digest of the repository's filters and merge drivers before any worker ran here.
    pub programs: String,
}

impl WorktreeRecord {
    /// The project's directory in this worktree.
    pub fn dir(&self) -> PathBuf {
        self.path.iter().chain(&self.prefix).collect()
    }

    pub fn public(&self) -> Worktree {
        Worktree {
            path: self.path.clone(),
            branch: self.branch.clone(),
        }
    }
}
