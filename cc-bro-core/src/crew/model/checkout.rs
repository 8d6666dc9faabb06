//! What is remembered of checkouts. The JSON of these types is part of the store's format.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Lines, Worktree};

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

/// Two snapshots, between which the changes are a ticket's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::crew) struct Span {
    pub before: Snapshot,
    pub after: Snapshot,
}

impl Span {
    pub fn is_empty(&self) -> bool {
        self.before.tree == self.after.tree && self.before.unread == self.after.unread
    }
}

/// A ticket's own branch and checkout.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::crew) struct WorktreeRecord {
    pub path: PathBuf,
    pub branch: String,
    /// The project's directory within the repository.
    pub prefix: PathBuf,
    /// The name of its directory under `.git/worktrees`.
    pub admin: String,
    pub stage: Stage,
    /// The commit that its work is measured from, until some of it lands.
    pub base: String,
    /// Whether `base` is a commit of the user's uncommitted work, which must not be published.
    pub has_private_base: bool,
    /// The branch that its work is for. Without one, it is whichever the user has checked out.
    pub target: Option<String>,
    /// The ticket whose work it began with, until that lands.
    pub source: Option<Source>,
    /// Its merges since `base`, oldest first.
    pub landings: Vec<Landing>,
    /// The last commit that was asked for on each branch.
    pub exports: BTreeMap<String, Landing>,
    /// A sync that has begun, and whose files are not all written or whose conflicts are open.
    pub sync: Option<PendingSync>,
    /// Its work as last seen, for when the directory is gone or the work has landed.
    pub work: Option<Span>,
    pub standing: Standing,
}

impl WorktreeRecord {
    /// The project's directory in this worktree.
    pub fn dir(&self) -> PathBuf {
        self.path.iter().chain(&self.prefix).collect()
    }

    /// Whether its first turn has yet to create it.
    pub fn is_planned(&self) -> bool {
        self.stage == Stage::Planned
    }

    /// Whether it was created, and has not been removed.
    pub fn exists(&self) -> bool {
        !self.is_planned() && self.path.exists()
    }

    /// Whether nothing has moved its base since it was `earlier`.
    pub fn has_history_of(&self, earlier: &Self) -> bool {
        self.base == earlier.base && self.landings == earlier.landings && self.work == earlier.work
    }

    /// The commit at which its branch is created.
    pub fn start(&self) -> &str {
        self.source
            .as_ref()
            .map_or(&self.base, |source| &source.commit)
    }

    pub fn public(&self) -> Worktree {
        Worktree {
            path: self.path.clone(),
            branch: self.branch.clone(),
        }
    }
}

/// How far a worktree is from being ready for a worker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::crew) enum Stage {
    /// Its first turn has yet to create it.
    Planned,
    /// It has its files, and its set-up has yet to succeed.
    CheckedOut,
    #[default]
    Ready,
}

/// Another ticket's files, as a commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::crew) struct Source {
    pub ticket: String,
    pub commit: String,
}

/// A commit that brought a worktree's work to a branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::crew) struct Landing {
    pub commit: String,
    /// The worktree's files then, from which later work is measured. For a merge it is a commit.
    pub files: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::crew) struct PendingSync {
    /// The ticket's work before the sync.
    pub before: Span,
    /// The tree that the worktree gets.
    pub tree: String,
    /// The commit that its branch gets.
    pub head: String,
    pub is_written: bool,
    pub conflicts: Vec<String>,
    /// What the worker is told of the conflicts.
    pub account: String,
}

/// How a worktree stood to its target when that was last looked at. A list reads only this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::crew) struct Standing {
    /// The commit that its work was measured from.
    pub base: Option<String>,
    /// How many commits of the target it lacked.
    pub behind: u32,
    /// Changes whenever the target moves.
    pub stamp: String,
}

/// A look at a worktree, as it is stored on its ticket.
#[derive(Clone, Debug)]
pub(in crate::crew) struct Observation {
    /// Whether it has work that the target lacks.
    pub is_pending: bool,
    /// The commit that last landed its work.
    pub landed: Option<String>,
    pub work: Span,
    pub standing: Standing,
    pub lines: Option<Lines>,
}

/// What a ticket's turns add up to.
#[derive(Clone, Debug)]
pub(in crate::crew) enum Tally {
    Worktree(Box<Observation>),
    Shared(Option<Lines>),
}
