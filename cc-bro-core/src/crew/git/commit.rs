//! Making commits in the user's name, and moving branches that only cc-bro has checked out.

use super::Repo;
use crate::crew::model::WorktreeRecord;
use crate::{ErrorKind, Result};

impl Repo {
    /// Refuses if Git would not know whom to name in a commit.
    pub async fn require_identity(&self) -> Result<()> {
        let git = self.git()?;
        let (author, committer) = tokio::try_join!(
            git.ask(&["var", "GIT_AUTHOR_IDENT"]),
            git.ask(&["var", "GIT_COMMITTER_IDENT"]),
        )?;
        if author.is_some() && committer.is_some() {
            return Ok(());
        }
        Err(ErrorKind::Invalid
            .because("Git has no identity to commit with")
            .with_hint(
                "Run `git config --global user.name NAME` and \
                 `git config --global user.email ADDRESS`.",
            ))
    }

    /// A commit in the shadow, by the user, and signed if their Git signs commits.
    pub async fn user_commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let git = self.overlay(&self.checkout()?).with_trusted_path();
        let mut args = vec!["commit-tree", tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        if git.is_enabled("commit.gpgSign").await? {
            args.push("-S");
        }
        git.feed(&args, message.replace('\0', "").into_bytes())
            .await
    }

    /// A commit of a worktree's files on top of `head`, which may itself be one.
    pub async fn files_commit(&self, tree: &str, head: &str, message: &str) -> Result<String> {
        if self.tree_of(head).await? == tree {
            return Ok(head.to_owned());
        }
        let git = self.overlay(&self.checkout()?);
        let args = ["commit-tree", tree, "-p", head];
        git.feed(&args, message.replace('\0', "").into_bytes())
            .await
    }

    pub(super) async fn move_branch(&self, branch: &str, commit: &str, reason: &str) -> Result<()> {
        let reference = format!("refs/heads/{branch}");
        let reason = format!("cc-bro: {reason}");
        self.git()?
            .run(&["update-ref", "-m", &reason, &reference, commit])
            .await?;
        Ok(())
    }

    /// Moves a worktree's branch and index to a published commit. Its files stay as they are.
    pub async fn settle_on(&self, worktree: &WorktreeRecord, commit: &str) -> Result<()> {
        self.move_branch(&worktree.branch, commit, "commit").await?;
        let git = self.checkout_of(worktree)?.git_for_files(&self.host);
        git.run(&["reset", "--quiet", commit, "--", "."]).await?;
        Ok(())
    }

    /// Whether Git allows a branch of this name.
    pub async fn is_branch_name(&self, name: &str) -> Result<bool> {
        let answer = self
            .git()?
            .ask(&["check-ref-format", "--branch", name])
            .await?;
        Ok(answer.as_deref() == Some(name))
    }

    pub async fn is_ancestor(&self, earlier: &str, later: &str) -> Result<bool> {
        self.overlay(&self.checkout()?)
            .is_ancestor(earlier, later)
            .await
    }

    /// The last commit that two others have in common, if they have any.
    pub async fn fork_point(&self, one: &str, other: &str) -> Result<Option<String>> {
        self.overlay(&self.checkout()?)
            .ask(&["merge-base", one, other])
            .await
    }
}
