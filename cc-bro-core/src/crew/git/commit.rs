//! Making commits in the user's name, and moving branches that only cc-bro has checked out.

use super::run::Git;
use super::{Repo, Work};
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
        let mut git = self.overlay(&self.checkout()?).with_trusted_path();
        let mut args = vec!["commit-tree", tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        if git.is_enabled("commit.gpgSign").await? {
            args.push("-S");
            if names_own_signer(&git).await? {
                let keys = self.host.config_dir("GNUPGHOME", ".gnupg");
                git = git.confined([self.shadow_objects(), keys]);
            }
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
        git.run(&["reset", "--quiet", "--no-refresh", commit, "--", "."])
            .await?;
        Ok(())
    }

    /// The commit on which a new one for the worktree's own branch goes.
    ///
    /// The worker's own commits are replaced, unless they were pushed: they passed no hook of the
    /// user's, and may hold files that are no part of the work.
    pub async fn own_parent(&self, worktree: &WorktreeRecord, work: &Work) -> Result<String> {
        let head = work.head.as_ref().unwrap_or(&work.base);
        let mut args = vec![
            "rev-list",
            "--first-parent",
            "--ignore-missing",
            "--parents",
            head,
        ];
        args.extend(["--not", "--remotes", &work.base]);
        let earlier = worktree.exports.get(&worktree.branch);
        args.extend(earlier.map(|earlier| earlier.commit.as_str()));
        let unpublished = self.overlay(&self.checkout()?).run(&args).await?;
        let Some(below) = unpublished
            .lines()
            .last()
            .and_then(|line| line.split(' ').nth(1))
        else {
            return Ok(head.clone());
        };
        if self.is_ancestor(&work.base, below).await? {
            Ok(below.to_owned())
        } else if self.is_ancestor(below, &work.base).await?
            && self.is_ancestor(&work.base, head).await?
        {
            Ok(work.base.clone())
        } else {
            Ok(head.clone())
        }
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

/// Whether the repository's own settings, which a worker in the user's checkout can write, name a
/// program that signs.
async fn names_own_signer(git: &Git) -> Result<bool> {
    let args = [
        "config",
        "--show-scope",
        "--name-only",
        "--get-regexp",
        r"^gpg\..*(program|command)$",
    ];
    let names = git.ask(&args).await?.unwrap_or_default();
    Ok(names
        .lines()
        .any(|line| line.starts_with("local") || line.starts_with("worktree")))
}
