//! What the methods on tickets' worktrees have in common, and keeping their standing current.

use std::collections::{BTreeSet, HashMap};

use tokio::sync::OwnedMutexGuard;

use super::Project;
use crate::crew::engine::git_deadline;
use crate::crew::git::Repo;
use crate::crew::model::{ListQuery, Standing, TicketList, WorktreeRecord};
use crate::crew::store::TicketRecord;
use crate::{Error, ErrorKind, Remedy, Result};

impl Project {
    /// Like [`list`](Self::list), after asking Git about each target that has moved.
    ///
    /// `list` gives `behind` and `merged` as they were at a ticket's last turn, merge or `show`.
    pub async fn list_current(&self, query: ListQuery) -> Result<TicketList> {
        let list = self.list(query)?;
        let open = list.tickets.iter().filter(|ticket| ticket.behind.is_some());
        let targets: BTreeSet<&String> = open.flat_map(|ticket| &ticket.target).collect();
        let repo = self.repo()?;
        if repo.has_journal() {
            self.recover_landing(&repo).await;
        }
        if targets
            .into_iter()
            .filter(|target| repo.notice_move(target))
            .count()
            == 0
        {
            return Ok(list);
        }
        let tickets = self.store().tickets(self.id, Some(false), None)?;
        let mut known = HashMap::new();
        for ticket in &tickets {
            if may_be_undone(&repo, ticket).await {
                self.refresh_worktree(ticket).await;
            } else if let Err(error) = self.refresh_standing(&repo, ticket, &mut known).await {
                tracing::debug!(%error, ticket.name, "cannot tell how far behind a ticket is");
            }
        }
        self.list(query)
    }

    /// Undoes a merge that a crash cut short, unless a merge is running now.
    async fn recover_landing(&self, repo: &Repo) {
        if let Some(_landing) = futures_util::FutureExt::now_or_never(self.hold_landing())
            && let Err(error) = repo.recover().await
        {
            tracing::warn!(%error, "cannot undo a merge that was cut short");
        }
    }

    /// `known` has the standings worked out so far, since many tickets share a base.
    async fn refresh_standing(
        &self,
        repo: &Repo,
        ticket: &TicketRecord,
        known: &mut HashMap<String, Standing>,
    ) -> Result<()> {
        let Some(worktree) = ticket.own_worktree().filter(|it| repo.is_stale(it)) else {
            return Ok(());
        };
        let base = worktree.standing.base.as_ref().unwrap_or(&worktree.base);
        let landed = worktree
            .landings
            .last()
            .map(|landing| landing.commit.as_str());
        let key = format!("{:?} {base} {landed:?}", worktree.target);
        let standing = match known.get(&key) {
            Some(standing) => standing.clone(),
            None => repo.standing(worktree, base, landed).await?,
        };
        known.insert(key, standing.clone());
        self.store().edit_ticket(ticket.id, |ticket| {
            if let Some(stored) = ticket
                .worktree
                .as_mut()
                .filter(|stored| *stored == worktree)
            {
                stored.standing = standing;
            }
        })?;
        Ok(())
    }

    /// Looks at the worktree again if its target has moved, or if it is said to be merged.
    pub(super) async fn refresh_if_stale(&self, ticket: &TicketRecord) {
        let is_stale = |worktree| {
            self.repo_of(ticket)
                .is_ok_and(|repo| repo.is_stale(worktree))
        };
        if ticket.merged.is_some() || ticket.own_worktree().is_some_and(is_stale) {
            self.refresh_worktree(ticket).await;
        }
    }

    /// Stores how an idle ticket's worktree stands now. If Git cannot say, the last answer stays.
    pub(super) async fn refresh_worktree(&self, ticket: &TicketRecord) {
        let Some(worktree) = ticket.own_worktree().filter(|it| it.exists()) else {
            return;
        };
        let refresh = async {
            self.engine().require_idle(ticket)?;
            self.observe(&self.repo_of(ticket)?, ticket, worktree).await
        };
        if let Err(error) = refresh.await {
            tracing::debug!(%error, ticket.name, "a worktree was not looked at");
        }
    }

    pub(super) async fn observe(
        &self,
        repo: &Repo,
        ticket: &TicketRecord,
        worktree: &WorktreeRecord,
    ) -> Result<()> {
        let observation = repo
            .observe(worktree, &repo.work(worktree, None).await?)
            .await?;
        self.store().edit_ticket(ticket.id, |stored| {
            // A turn or a merge that ended meanwhile knows better.
            if stored
                .worktree
                .as_ref()
                .is_some_and(|it| it.has_history_of(worktree))
            {
                stored.observe(&observation);
            }
        })?;
        Ok(())
    }

    /// The repository, as seen from the checkout that this handle is in.
    pub(super) fn repo(&self) -> Result<Repo> {
        self.engine().repo(self.id, &self.crew.env, &self.root)
    }

    /// The repository, as seen from the checkout that `ticket` belongs to.
    pub(super) fn repo_of(&self, ticket: &TicketRecord) -> Result<Repo> {
        let dir = self.engine().user_dir(ticket)?;
        self.engine().repo(self.id, &self.crew.env, &dir)
    }

    /// The ticket's own worktree, unless it has none or that is gone. It is needed to `verb` it.
    pub(super) fn require_worktree<'a>(
        &self,
        ticket: &'a TicketRecord,
        verb: &str,
    ) -> Result<&'a WorktreeRecord> {
        let name = ticket.name.clone();
        let Some(worktree) = ticket.own_worktree() else {
            return Err(ErrorKind::Invalid
                .because(format!(
                    "{name} has no worktree of its own, so there is nothing to {verb}"
                ))
                .with_remedy(Remedy::SeeDiff { ticket: name }));
        };
        if !ticket.cleaned && (worktree.is_planned() || worktree.path.exists()) {
            return Ok(worktree);
        }
        let path = worktree.path.display();
        Err(ErrorKind::NotFound
            .because(format!("the worktree of {name}, {path}, no longer exists"))
            .with_remedy(Remedy::ApplyDiff { ticket: name }))
    }

    /// Refuses a turn whose checkout is gone. A worktree that is only planned will be there.
    pub(super) fn require_checkout(&self, ticket: &TicketRecord) -> Result<()> {
        match ticket.own_worktree() {
            Some(worktree) if worktree.is_planned() && !ticket.cleaned => Ok(()),
            _ => crate::crew::engine::require_checkout(&self.checkout(ticket)),
        }
    }

    /// One merge or commit at a time uses the landing checkout. Take this before any ticket's lock.
    pub(super) async fn hold_landing(&self) -> OwnedMutexGuard<()> {
        let key = format!("landing {}", self.id);
        self.crew.shared.locks.hold(key).await
    }

    /// Ends when a shutdown begins, with the error for what that cuts short.
    pub(super) async fn shutting_down(&self) -> Error {
        self.engine().closing().await;
        Error::closed()
    }

    /// Ends when it is no use waiting for Git to write a checkout.
    pub(super) async fn give_up_on_git(&self) -> Error {
        let settings = match self.settings() {
            Ok(settings) => settings,
            Err(error) => return error,
        };
        tokio::select! {
            error = git_deadline(&settings) => error,
            error = self.shutting_down() => error,
        }
    }
}

/// Whether the ticket was merged, and its target no longer has that very commit.
async fn may_be_undone(repo: &Repo, ticket: &TicketRecord) -> bool {
    let worktree = ticket.own_worktree().filter(|it| repo.is_stale(it));
    let (Some(commit), Some(target)) = (&ticket.merged, worktree.and_then(|it| it.target.as_ref()))
    else {
        return false;
    };
    let has_commit = repo
        .is_ancestor(commit, &format!("refs/heads/{target}"))
        .await;
    !has_commit.unwrap_or(false)
}
