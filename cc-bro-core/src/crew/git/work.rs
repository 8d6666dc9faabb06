//! A worktree's work: what leads from its base to its files.
//!
//! The diff, the line counts, the review, `commit`, `merge` and `clean` all take it from here.

use std::collections::BTreeSet;
use std::path::Path;

use super::Repo;
use super::checkout::read_pointer;
use super::memo::is_object_id;
use super::provided::Provided;
use super::run::nul_ended;
use super::tracker::Subject;
use crate::Result;
use crate::crew::model::{Snapshot, Source, Span, WorktreeRecord};

/// How many of the target's commits are examined for a squashed or rebased copy of some work.
const MAX_CANDIDATES: &str = "--max-count=40";

/// A worktree at one moment.
#[derive(Clone)]
pub(in crate::crew) struct Work {
    /// The commit that the work is measured from.
    pub base: String,
    /// From the tree of `base` to the files.
    pub span: Span,
    /// The commit and the branch that the worktree has checked out.
    pub head: Option<String>,
    pub branch: Option<String>,
    /// The commit that last landed its work, if the target still has that work.
    pub landed: Option<String>,
    /// How many of its landings the target still has.
    pub landings: usize,
    pub ignored: BTreeSet<String>,
    /// Files that no rule ignores, and that are no part of the work all the same.
    pub withheld: Vec<String>,
}

impl Work {
    /// What a diff shows: the work or, if all of it has reached the target, that work.
    pub fn shown(&self, worktree: &WorktreeRecord) -> Span {
        match &worktree.work {
            _ if !self.span.is_empty() => self.span.clone(),
            Some(earlier) if earlier.before.tree != self.span.before.tree => earlier.clone(),
            // Its work was never recorded, so all that has landed came after its first base.
            None if self.base != worktree.base => Span {
                before: Snapshot::of(&worktree.base),
                after: self.span.after.clone(),
            },
            _ => self.span.clone(),
        }
    }
}

impl Repo {
    /// The branch that a worktree's work is for.
    pub async fn target_of(&self, worktree: &WorktreeRecord) -> Result<Option<String>> {
        match &worktree.target {
            Some(target) => Ok(Some(target.clone())),
            None => self.current_branch().await,
        }
    }

    /// The last commit of the target or, if that branch is gone, of the user's checkout.
    pub(super) async fn target_tip(&self, worktree: &WorktreeRecord) -> Result<Option<String>> {
        if let Some(target) = &worktree.target
            && let Some(tip) = self.tip(target).await?
        {
            return Ok(Some(tip));
        }
        match self.current_branch().await? {
            Some(branch) if branch != worktree.branch => self.tip(&branch).await,
            _ => Ok(None),
        }
    }

    /// The work in a worktree that exists. `into` is the tip of a branch to take for its target.
    pub async fn work(&self, worktree: &WorktreeRecord, into: Option<&str>) -> Result<Work> {
        let checkout = self.checkout_of(worktree)?;
        let provided = self.provided(worktree)?;
        let subject = Subject {
            checkout: &checkout,
            dir: None,
            provided: &provided,
        };
        let scan = self.scan(subject).await?;
        let mut heads = Vec::from_iter(scan.head.clone());
        heads.extend(read_pointer(&checkout.git_dir.join("MERGE_HEAD")));
        heads.retain(|head| is_object_id(head));
        let mut own_tip = None;
        if !worktree.landings.is_empty() || heads.iter().any(|head| *head != worktree.base) {
            own_tip = self.target_tip(worktree).await?;
        }
        let (mut base, landings) = self
            .after_landings(worktree, into.or(own_tip.as_deref()))
            .await?;
        let is_syncing = worktree.sync.as_ref().is_some_and(|sync| !sync.is_written);
        for tip in own_tip.as_deref().into_iter().chain(into) {
            base = self.absorb(base, &heads, tip).await?;
        }
        let mut work = Work {
            span: Span {
                before: Snapshot::of(&self.tree_of(&base).await?),
                after: scan.snapshot,
            },
            base,
            head: scan.head,
            branch: scan.branch,
            landed: last_landing(worktree, landings),
            landings,
            ignored: scan.ignored,
            withheld: scan.withheld,
        };
        if let (true, Some(sync)) = (is_syncing, &worktree.sync) {
            // The files are part old and part new. This is what they will be.
            work.span.after.tree.clone_from(&sync.tree);
        }
        self.withhold(&mut work, &provided, &checkout.top).await?;
        Ok(work)
    }

    /// Like [`work`](Self::work), also for a worktree that is gone or has yet to be created.
    pub async fn work_or_last_seen(&self, worktree: &WorktreeRecord) -> Result<Work> {
        if worktree.exists() {
            return self.work(worktree, None).await;
        }
        self.open_shadow().await?;
        let tip = self.target_tip(worktree).await?;
        let (mut base, landings) = self.after_landings(worktree, tip.as_deref()).await?;
        if worktree.landings.is_empty() {
            base = worktree.standing.base.clone().unwrap_or(base);
        }
        let after = match &worktree.work {
            Some(work) => work.after.clone(),
            None => Snapshot::of(&self.tree_of(worktree.start()).await?),
        };
        Ok(Work {
            span: Span {
                before: Snapshot::of(&self.tree_of(&base).await?),
                after,
            },
            base,
            head: self.tip(&worktree.branch).await?,
            branch: Some(worktree.branch.clone()),
            landed: last_landing(worktree, landings),
            landings,
            ignored: BTreeSet::new(),
            withheld: Vec::new(),
        })
    }

    /// The base as far as landings have moved it, and how many they are.
    ///
    /// One that the user has taken off the target again does not count.
    async fn after_landings(
        &self,
        worktree: &WorktreeRecord,
        tip: Option<&str>,
    ) -> Result<(String, usize)> {
        let base_after = |count: usize| match worktree.landings[..count].last() {
            Some(landing) => landing.files.clone(),
            None => worktree.base.clone(),
        };
        for (earlier, landing) in worktree.landings.iter().enumerate().rev() {
            let mut holds = true;
            if let Some(tip) = tip
                && !self.git()?.is_ancestor(&landing.commit, tip).await?
            {
                // Either commit may have been pruned since, and then nothing says that it landed.
                let copy = self
                    .find_copy(&base_after(earlier), &landing.files, tip)
                    .await;
                holds = matches!(copy, Ok(Some(_)));
            }
            if holds {
                return Ok((base_after(earlier + 1), earlier + 1));
            }
        }
        Ok((base_after(0), 0))
    }

    /// Moves `base` past the commits of `tip` that were merged into the worktree by hand.
    async fn absorb(&self, base: String, heads: &[String], tip: &str) -> Result<String> {
        if heads.iter().all(|head| *head == base) {
            return Ok(base);
        }
        let git = self.overlay(&self.checkout()?);
        let mut args = vec!["merge-base", tip];
        args.extend(heads.iter().map(String::as_str));
        let Some(common) = git.ask(&args).await? else {
            return Ok(base);
        };
        if git.is_ancestor(&common, &base).await? {
            return Ok(base);
        }
        if git.is_ancestor(&base, &common).await? || !git.is_ancestor(&base, &heads[0]).await? {
            return Ok(common);
        }
        // The base has commits that the target lacks. They are still not the ticket's work.
        let Some(fork) = git.ask(&["merge-base", &base, &common]).await? else {
            return Ok(common);
        };
        let (fork_tree, ours, theirs) = tokio::try_join!(
            self.tree_of(&fork),
            self.tree_of(&base),
            self.tree_of(&common)
        )?;
        let merge = self.merge(&fork_tree, &ours, &theirs).await?;
        if !merge.conflicts.is_empty() || merge.tree == theirs {
            return Ok(common);
        }
        self.internal_commit(&merge.tree, &[&base, &common], "Base")
            .await
    }

    /// Takes the provided files out of the work, in case the worker has staged or committed them.
    async fn withhold(&self, work: &mut Work, provided: &Provided, top: &Path) -> Result<()> {
        if provided.is_empty() {
            return Ok(());
        }
        let Span { before, after } = &mut work.span;
        let mut entries = self.shadow().delta(&before.tree, &after.tree).await?;
        entries.retain(|entry| !entry.new.is_submodule() && provided.covers(top, &entry.path));
        after.tree = self.revert(&after.tree, &entries).await?;
        work.withheld
            .extend(entries.iter().map(|entry| entry.name()));
        // That the set-up leaves files which no rule ignores is not worth a word in each turn.
        work.withheld
            .retain(|path| provided.private.contains(path) || !provided.prepared.contains(path));
        Ok(())
    }

    /// A commit up to `tip` that has all the changes from `base` to `files`, as after a squash.
    pub async fn find_copy(&self, base: &str, files: &str, tip: &str) -> Result<Option<String>> {
        let (before, after) = tokio::try_join!(self.tree_of(base), self.tree_of(files))?;
        let entries = self.shadow().delta(&before, &after).await?;
        // The commit that completed the work changed one of its files. Later ones may again.
        let mut input = format!("{tip}\n^{base}\n--\n").into_bytes();
        let paths = nul_ended(entries.iter().map(|entry| &entry.path));
        input.extend(
            paths
                .iter()
                .map(|byte| if *byte == 0 { b'\n' } else { *byte }),
        );
        let git = self
            .overlay(&self.checkout()?)
            .confined([self.shadow_objects()]);
        let log = git
            .feed(&["rev-list", MAX_CANDIDATES, "--stdin"], input)
            .await?;
        for commit in log.lines() {
            let tree = self.tree_of(commit).await?;
            let merge = self.merge(&before, &tree, &after).await?;
            if merge.conflicts.is_empty() && merge.tree == tree {
                return Ok(Some(commit.to_owned()));
            }
        }
        Ok(None)
    }

    /// The tree that a worktree's work is measured from once its `source` has landed.
    pub async fn inherited_base(
        &self,
        worktree: &WorktreeRecord,
        source: &Source,
    ) -> Result<String> {
        let mut moved = worktree.clone();
        moved.base.clone_from(&source.commit);
        Ok(self.work(&moved, None).await?.span.before.tree)
    }

    /// The commit of the target's history that `work` rests on.
    pub async fn public_base(&self, worktree: &WorktreeRecord, work: &Work) -> Result<String> {
        let mut fork = None;
        if let Some(tip) = self.target_tip(worktree).await? {
            fork = self.fork_point(&work.base, &tip).await?;
        }
        match (&work.landed, fork) {
            (Some(landed), _) => Ok(landed.clone()),
            (None, Some(fork)) if worktree.has_private_base => Ok(fork),
            (None, None) if worktree.has_private_base => {
                self.git()?
                    .run(&["rev-parse", "--verify", &format!("{}^", work.base)])
                    .await
            }
            (None, _) => Ok(work.base.clone()),
        }
    }
}

fn last_landing(worktree: &WorktreeRecord, count: usize) -> Option<String> {
    Some(worktree.landings[..count].last()?.commit.clone())
}
