//! What is asked of a merge or a commit, and what came of it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// How to merge. The default runs the hooks and the check, and lands on each ticket's target.
///
/// ```
/// let options = cc_bro_core::crew::MergeOptions::default().target("release").dry_run(true);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct MergeOptions {
    pub(in crate::crew) target: Option<String>,
    pub(in crate::crew) message: Option<String>,
    pub(in crate::crew) sync: bool,
    pub(in crate::crew) dry_run: bool,
    pub(in crate::crew) force: bool,
    pub(in crate::crew) skip_hooks: bool,
}

impl MergeOptions {
    /// Lands on this branch, which becomes each ticket's target.
    pub fn target(mut self, branch: impl Into<String>) -> Self {
        self.target = Some(branch.into());
        self
    }

    /// The commit's message, in place of the ticket's title. It is for a single ticket.
    pub fn message(mut self, message: impl Into<String>) -> Self {
        self.message = Some(message.into());
        self
    }

    /// Gives a ticket that conflicts, or fails the check, back to its worker once.
    pub fn sync(mut self, sync: bool) -> Self {
        self.sync = sync;
        self
    }

    /// Does everything but move the branch.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// Lands a ticket that is not fit to land.
    ///
    /// That is one whose last turn did not complete, whose own check failed, or whose review asks
    /// for changes. The commit's message records that. Any other check must still pass.
    pub fn force(mut self, force: bool) -> Self {
        self.force = force;
        self
    }

    /// Skips the `pre-commit` and `commit-msg` hooks.
    pub fn skip_hooks(mut self, skip_hooks: bool) -> Self {
        self.skip_hooks = skip_hooks;
        self
    }
}

/// A finished merge.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default)]
#[non_exhaustive]
pub struct Merged {
    /// The ticket.
    pub name: String,
    /// The branch that now has its work.
    pub into: String,
    /// The ticket's commit there or, if the branch already had the work, the one it was put on.
    pub commit: String,
    /// The files that changed there. Empty if the branch already had the work.
    pub files: Vec<String>,
    /// The commands that passed on the files with this commit in them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
    /// Ignored paths that only the worktree has, and that the commit leaves out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    /// What would have stopped the merge, had it not been forced.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forced: Vec<String>,
    /// Whether the branch was left where it was. Then `commit` is not in the repository.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// What else the user should know, such as trouble after the branch had moved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// How to commit. The default runs the hooks, and commits on the ticket's own branch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct CommitOptions {
    pub(in crate::crew) branch: Option<String>,
    pub(in crate::crew) message: Option<String>,
    pub(in crate::crew) skip_hooks: bool,
}

impl CommitOptions {
    /// Commits on this branch, which is created if need be. It must not be checked out.
    pub fn branch(mut self, branch: impl Into<String>) -> Self {
        self.branch = Some(branch.into());
        self
    }

    /// The commit's message, in place of the ticket's title.
    pub fn message(mut self, message: impl Into<String>) -> Self {
        self.message = Some(message.into());
        self
    }

    /// Skips the `pre-commit` and `commit-msg` hooks.
    pub fn skip_hooks(mut self, skip_hooks: bool) -> Self {
        self.skip_hooks = skip_hooks;
        self
    }
}

/// A branch that has a ticket's work, ready to push.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default)]
#[non_exhaustive]
pub struct Committed {
    /// The ticket.
    pub name: String,
    /// The branch.
    pub branch: String,
    /// Its last commit.
    pub commit: String,
    /// The files that the new commit changed. Empty if the branch already had the work.
    pub files: Vec<String>,
    /// What else the user should know.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// A ticket that was given up.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default)]
#[non_exhaustive]
pub struct Dropped {
    /// The ticket.
    pub name: String,
    /// Whether a worktree and its branch were removed.
    pub removed: bool,
    /// Where the files were saved that only the worktree had, and that its diff lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<PathBuf>,
    /// What else the user should know.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}
