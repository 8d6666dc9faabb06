//! A turn that begins by bringing the target into the ticket's worktree.

use super::turn::Turn;
use super::workspace::Workspace;
use crate::crew::git::some_of;
use crate::crew::model::{PendingSync, Settings, SyncRequest, WorktreeRecord};
use crate::{ErrorKind, Event, Remedy, Result};

/// How a sync goes on once Git has done its part.
pub(super) enum Synced {
    /// The worker is asked this.
    Request(String),
    /// No model is needed, and this is the turn's reply.
    Reply(String),
}

impl Turn<'_> {
    /// Finishes a sync that was cut short while it wrote the files, if there is one.
    pub async fn finish_sync(
        &mut self,
        workspace: &mut Workspace,
        settings: &Settings,
    ) -> Result<()> {
        let Some(worktree) = self.ticket.own_worktree().and(workspace.worktree.as_ref()) else {
            return Ok(());
        };
        let Some(sync) = worktree.sync.as_ref().filter(|sync| !sync.is_written) else {
            return Ok(());
        };
        let target = worktree.target.as_deref().unwrap_or_default();
        let writing = workspace.repo.write_sync(worktree, sync);
        for warning in self.git_step("sync", target, settings, writing).await? {
            self.live.emit(Event::warning(warning));
        }
        let finish = |worktree: &mut WorktreeRecord| {
            worktree.sync.take_if(|sync| sync.conflicts.is_empty());
            if let Some(sync) = &mut worktree.sync {
                sync.is_written = true;
            }
        };
        self.edit_worktree(workspace, finish).await
    }

    /// Merges the target into the worktree, unless the conflicts of an earlier sync are still open.
    pub async fn sync(
        &mut self,
        workspace: &mut Workspace,
        request: &SyncRequest,
        settings: &Settings,
    ) -> Result<Synced> {
        let mut target = request.target.clone();
        let mut is_new = false;
        if let Some(worktree) = workspace.worktree.clone()
            && !self.has_open_conflicts(workspace, &worktree).await?
        {
            is_new = self
                .begin_sync(workspace, &worktree, &target, settings)
                .await?;
            self.finish_sync(workspace, settings).await?;
        } else if let Some(earlier) = workspace.worktree.as_ref().and_then(|it| it.target.clone()) {
            target = earlier;
        }

        let open = workspace.worktree.as_ref().and_then(|it| it.sync.as_ref());
        let mut parts = Vec::from_iter(open.map(|sync| conflict_request(&target, sync)));
        if let Some(failure) = &request.failure {
            parts.push(format!(
                "Your work could not be merged. The latest {target} is now in your checkout. Fix \
                 the cause, and leave the check as it is.\n\n{failure}"
            ));
        }
        if !parts.is_empty() {
            parts.extend(request.message.clone());
            return Ok(Synced::Request(parts.join("\n\n")));
        }
        if request.message.is_some() {
            let warning = "there was no conflict, so the message was not sent to the worker";
            self.live.emit(Event::warning(warning));
        }
        if is_new {
            Ok(Synced::Reply(format!(
                "Brought in {target}, without a conflict."
            )))
        } else {
            Ok(Synced::Reply(format!("Already up to date with {target}.")))
        }
    }

    /// Conflicts that someone has resolved by hand are not open.
    async fn has_open_conflicts(
        &self,
        workspace: &Workspace,
        worktree: &WorktreeRecord,
    ) -> Result<bool> {
        let Some(sync) = &worktree.sync else {
            return Ok(false);
        };
        let work = workspace.repo.work(worktree, None).await?;
        let is_untouched = work.span.after.tree == sync.tree;
        Ok(is_untouched || !workspace.repo.markers_left(&work, sync).await?.is_empty())
    }

    /// Stores the outcome of the merge, and moves the base. False if there is nothing to merge.
    async fn begin_sync(
        &mut self,
        workspace: &mut Workspace,
        worktree: &WorktreeRecord,
        target: &str,
        settings: &Settings,
    ) -> Result<bool> {
        let repo = &workspace.repo;
        let Some(tip) = repo.branch_tip(target).await? else {
            let ticket = self.ticket.name.clone();
            return Err(ErrorKind::NotFound
                .because(format!("the branch {target} no longer exists"))
                .with_remedy(Remedy::NameTarget { ticket }));
        };
        let planning = async {
            let work = repo.work(worktree, Some(&tip)).await?;
            repo.require_whole(worktree, &work).await?;
            repo.plan_sync(worktree, &work, &tip).await
        };
        let plan = self.git_step("sync", target, settings, planning).await?;
        let is_new = plan.is_some();
        let begin = |worktree: &mut WorktreeRecord| {
            worktree.target = Some(target.to_owned());
            worktree.sync = None;
            if let Some((sync, base)) = plan {
                worktree.sync = Some(sync);
                worktree.has_private_base &= base != tip;
                worktree.base = base;
                worktree.landings.clear();
            }
        };
        self.edit_worktree(workspace, begin).await?;
        Ok(is_new)
    }
}

fn conflict_request(target: &str, sync: &PendingSync) -> String {
    format!(
        "The latest {target} was merged into your checkout, and conflicts with your work in: \
         {}.\n\nEdit those files so that they keep what both sides meant, and remove every \
         conflict marker. Between markers, the first part is yours and the second is that of \
         {target}. Where one side deleted a file, the other's version is there: delete it if it \
         should go. Of a binary file you have your own version. Run no Git command to finish the \
         merge.\n\n{}",
        some_of(&sync.conflicts),
        sync.account
    )
}
