//! The user's own changes, which no ticket made.

use super::Repo;
use crate::crew::model::{Snapshot, Span};
use crate::{ErrorKind, Result};

impl Repo {
    /// From `HEAD`, or from where that parted from `base`, to the user's files as they are.
    pub async fn own_changes(&self, base: Option<&str>) -> Result<Span> {
        let head = self.commit_named("HEAD").await?;
        let Some(after) = self.snapshot().await? else {
            return Err(ErrorKind::Invalid.because("the project is not in a Git repository"));
        };
        let start = match (base, head) {
            (Some(base), Some(head)) => Some(self.parting(base, &head).await?),
            (_, head) => head,
        };
        let before = match start {
            Some(commit) => self.tree_of(&commit).await?,
            None => self.edit_tree(None, Vec::new()).await?,
        };
        Ok(Span {
            before: Snapshot::of(&before),
            after,
        })
    }

    async fn parting(&self, base: &str, head: &str) -> Result<String> {
        let refuse = |cause: String| {
            ErrorKind::Invalid
                .because(cause)
                .with_hint("See `git branch --all`.")
        };
        let Some(commit) = self.commit_named(base).await? else {
            return Err(refuse(format!("{base:?} names no commit")));
        };
        let fork = self.fork_point(&commit, head).await?;
        fork.ok_or_else(|| refuse(format!("{base} has no commit in common with your checkout")))
    }
}
