//! Bringing the target into a worktree.
//!
//! The whole outcome is worked out and stored first. Writing it can then be done again and again,
//! so a sync that was cut short is simply finished.

use std::collections::BTreeMap;

use super::run::nul_ended;
use super::{Repo, Work};
use crate::crew::model::{PendingSync, Span, WorktreeRecord};
use crate::{Result, text};

/// How much of the target's side of the conflicts a worker is shown.
const MAX_ACCOUNT_BYTES: usize = 24_000;

impl Repo {
    /// Works out the merge of `tip` into `work`, and the base after it.
    ///
    /// `None` if the worktree already has that commit.
    pub async fn plan_sync(
        &self,
        worktree: &WorktreeRecord,
        work: &Work,
        tip: &str,
    ) -> Result<Option<(PendingSync, String)>> {
        if work.base == tip {
            return Ok(None);
        }
        let mut base = tip.to_owned();
        if worktree.has_private_base {
            base = self.rebase_uncommitted(work, tip).await?;
        }
        let tip = base.as_str();
        let Span { before, after } = &work.span;
        let theirs = self.tree_of(tip).await?;
        let merge = self.merge(&before.tree, &after.tree, &theirs).await?;
        // Commits on the ticket's branch may have been pushed, so they stay in its history.
        let mut head = tip.to_owned();
        if let Some(own) = &work.head
            && *own != work.base
            && !self.is_ancestor(own, tip).await?
        {
            let committed = self
                .merge(&before.tree, &self.tree_of(own).await?, &theirs)
                .await?;
            let tree = if committed.conflicts.is_empty() {
                &committed.tree
            } else {
                &theirs
            };
            head = self
                .user_commit(tree, &[own, tip], "Merge the ticket's target\n")
                .await?;
        }
        // The worktree's index will name these files, so the user's repository must have them.
        let both = self
            .internal_commit(&after.tree, &[&head], "Before")
            .await?;
        self.publish(&self.internal_commit(&merge.tree, &[&both], "After").await?)
            .await?;

        let mut account = String::new();
        if !merge.conflicts.is_empty() {
            account = self
                .account(work, tip, &merge.conflicts, &merge.remarks)
                .await?;
        }
        let sync = PendingSync {
            before: work.span.clone(),
            tree: merge.tree,
            head,
            is_written: false,
            conflicts: merge.conflicts,
            account,
        };
        Ok(Some((sync, base)))
    }

    /// `tip` with the user's uncommitted work from the base, which the ticket's may rest on.
    ///
    /// If that conflicts, the user has committed another version of it since, and `tip` is all.
    async fn rebase_uncommitted(&self, work: &Work, tip: &str) -> Result<String> {
        let Some(fork) = self.fork_point(&work.base, tip).await? else {
            return Ok(tip.to_owned());
        };
        let (fork, theirs) = tokio::try_join!(self.tree_of(&fork), self.tree_of(tip))?;
        let merge = self.merge(&fork, &work.span.before.tree, &theirs).await?;
        if !merge.conflicts.is_empty() || merge.tree == theirs {
            return Ok(tip.to_owned());
        }
        self.internal_commit(&merge.tree, &[tip], "Uncommitted work")
            .await
    }

    /// What the conflicts are, and what the other side did to those files.
    async fn account(
        &self,
        work: &Work,
        tip: &str,
        paths: &[String],
        remarks: &[String],
    ) -> Result<String> {
        let paths: Vec<&str> = paths.iter().take(200).map(String::as_str).collect();
        let log = [
            "log",
            "--max-count=20",
            "--format=- %h %s",
            tip,
            "--not",
            &work.base,
            "--",
        ];
        let git = self.overlay(&self.checkout()?);
        let commits = git.run(&[&log[..], &paths].concat()).await?;
        let diff = ["diff-tree", "-r", "-p", "-M", &work.base, tip, "--"];
        let patch = self.shadow().run(&[&diff[..], &paths].concat()).await?;
        let account = format!(
            "{}\n\nThe other side's commits to these files:\n\n{commits}\n\n\
             What they changed:\n\n{patch}",
            remarks.join("\n")
        );
        Ok(text::head(&account, MAX_ACCOUNT_BYTES))
    }

    /// Gives the worktree the files and the commit of a planned sync.
    pub async fn write_sync(
        &self,
        worktree: &WorktreeRecord,
        sync: &PendingSync,
    ) -> Result<Vec<String>> {
        self.replace_files(worktree, &sync.before.after.tree, &sync.tree)
            .await?;
        let checkout = self.checkout_of(worktree)?;
        if !sync.conflicts.is_empty() {
            // A sparse checkout must show a conflict, wherever it is. A deleted file fails here.
            let args = [
                "checkout-index",
                "-q",
                "--ignore-skip-worktree-bits",
                "-z",
                "--stdin",
            ];
            let git = checkout.git_for_files(&self.host);
            git.attempt(&args, nul_ended(&sync.conflicts)).await?;
        }
        self.move_branch(&worktree.branch, &sync.head, "sync")
            .await?;
        let mut provided = self.provided(worktree)?;
        self.update_submodules(&self.checkout()?, &checkout, &mut provided)
            .await
    }

    /// Rewrites the files that differ between two trees, and stages all of the second.
    pub async fn replace_files(
        &self,
        worktree: &WorktreeRecord,
        old: &str,
        new: &str,
    ) -> Result<()> {
        let git = self.checkout_of(worktree)?.git_for_files(&self.host);
        git.run(&["reset", "--quiet", "--no-refresh", old, "--", "."])
            .await?;
        git.run(&["read-tree", "-u", "--reset", old, new]).await?;
        Ok(())
    }

    /// The files in `work` with more conflict markers than they had before the sync.
    pub async fn markers_left(&self, work: &Work, sync: &PendingSync) -> Result<Vec<String>> {
        let (now, before) = tokio::try_join!(self.markers(&work.span), self.markers(&sync.before))?;
        let left = now
            .into_iter()
            .filter(|(path, count)| before.get(path) < Some(count));
        Ok(left.map(|(path, _)| path).collect())
    }

    /// How many of the lines that `span` adds to each file are conflict markers.
    async fn markers(&self, span: &Span) -> Result<BTreeMap<String, usize>> {
        let args = [
            "diff-tree",
            "-r",
            "-M",
            "--check",
            &span.before.tree,
            &span.after.tree,
        ];
        let git = self
            .shadow()
            .setting("core.whitespace=-trailing-space,-space-before-tab")
            .with("LC_ALL", "C");
        let output = git.attempt(&args, Vec::new()).await?;
        if !matches!(output.status.code(), Some(0 | 2)) {
            return Err(git.failure(&args, &output));
        }
        let mut counts = BTreeMap::new();
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            if let Some(place) = line.strip_suffix(": leftover conflict marker")
                && let Some((path, _line)) = place.rsplit_once(':')
            {
                *counts.entry(path.to_owned()).or_default() += 1;
            }
        }
        Ok(counts)
    }
}
