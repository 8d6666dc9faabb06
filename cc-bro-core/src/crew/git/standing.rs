//! How a worktree stands to its target.

use super::{Repo, Work};
use crate::Result;
use crate::crew::model::{Lines, Observation, Span, Standing, WorktreeRecord};
use crate::sync::lock;

impl Repo {
    /// What is stored of `work`, so that a list, or a diff of a worktree that is gone, has it.
    pub async fn observe(&self, worktree: &WorktreeRecord, work: &Work) -> Result<Observation> {
        let shown = work.shown(worktree);
        let spans = [shown.clone()];
        let standing = async {
            if worktree.standing.base.as_ref() == Some(&work.base) && !self.is_stale(worktree) {
                return Ok(worktree.standing.clone());
            }
            self.standing(worktree, &work.base, work.landed.as_deref())
                .await
        };
        let (lines, standing) = tokio::try_join!(self.lines(&spans), standing)?;
        if worktree.work.as_ref() != Some(&shown) {
            self.keep(&shown).await?;
        }
        let mut is_pending = !work.span.is_empty();
        let mut landed = work.landed.clone();
        if is_pending && standing.behind > 0 {
            landed = self.landed_copy(worktree, work).await?;
            is_pending = landed.is_none();
        } else if landed.is_none() && !shown.is_empty() {
            // If it has landed, then by a merge of the user's own.
            landed = Some(work.base.clone());
        }
        Ok(Observation {
            is_pending,
            landed,
            work: shown,
            standing,
            lines,
        })
    }

    /// The lines added and removed in `spans`, if they change any file.
    pub async fn lines(&self, spans: &[Span]) -> Result<Option<Lines>> {
        let mut changes = Vec::new();
        for span in spans {
            changes.extend(self.changes(span, &[]).await?);
        }
        Ok(Lines::of(&changes))
    }

    /// Whether the commits on the branch of a worktree that is gone are on the target.
    pub async fn is_branch_landed(&self, worktree: &WorktreeRecord) -> Result<bool> {
        let Some(own) = self.tip(&worktree.branch).await? else {
            return Ok(true);
        };
        let base = self.work_or_last_seen(worktree).await?.base;
        if own == worktree.start() || self.tree_of(&own).await? == self.tree_of(&base).await? {
            return Ok(true);
        }
        let Some(tip) = self.target_tip(worktree).await? else {
            return Ok(false);
        };
        Ok(self.is_ancestor(&own, &tip).await?
            || self.find_copy(&base, &own, &tip).await?.is_some())
    }

    /// Whether all of `work` is on the target, by whatever way it got there.
    pub async fn is_landed(&self, worktree: &WorktreeRecord, work: &Work) -> Result<bool> {
        Ok(work.span.is_empty() || self.landed_copy(worktree, work).await?.is_some())
    }

    async fn landed_copy(&self, worktree: &WorktreeRecord, work: &Work) -> Result<Option<String>> {
        match self.target_tip(worktree).await? {
            Some(tip) => {
                self.find_copy(&work.base, &work.span.after.tree, &tip)
                    .await
            }
            None => Ok(None),
        }
    }

    fn target_stamp(&self, target: &str) -> String {
        let stamp = self
            .checkout()
            .map(|checkout| checkout.branch_stamp(target));
        stamp.unwrap_or_default()
    }

    /// Whether the worktree's target may have moved since its standing was worked out.
    pub fn is_stale(&self, worktree: &WorktreeRecord) -> bool {
        let target = worktree.target.as_ref();
        target.is_some_and(|target| self.target_stamp(target) != worktree.standing.stamp)
    }

    /// Whether `target` may have moved since this was last asked.
    pub fn notice_move(&self, target: &str) -> bool {
        let stamp = self.target_stamp(target);
        let key = (self.data.clone(), target.to_owned());
        lock(&self.shared.targets).insert(key, stamp.clone()) != Some(stamp)
    }

    /// How a worktree with this base stands to its target. `landed` is its last commit there.
    pub async fn standing(
        &self,
        worktree: &WorktreeRecord,
        base: &str,
        landed: Option<&str>,
    ) -> Result<Standing> {
        let mut standing = Standing {
            base: Some(base.to_owned()),
            ..Standing::default()
        };
        if let Some(target) = &worktree.target {
            standing.stamp = self.target_stamp(target);
            let target = format!("refs/heads/{target}");
            let mut args = vec![
                "rev-list",
                "--count",
                "--ignore-missing",
                &target,
                "--not",
                base,
            ];
            args.extend(landed.into_iter().chain(["--"]));
            let count = self.overlay(&self.checkout()?).run(&args).await?;
            standing.behind = count.parse().unwrap_or_default();
        }
        Ok(standing)
    }
}
