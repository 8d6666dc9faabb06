//! Freeing the disk space of tickets that are done, or given up.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Project;
use crate::crew::git::{self, Leftovers, Repo, some_of};
use crate::crew::model::{Dropped, Happening, WorktreeRecord};
use crate::crew::store::TicketRecord;
use crate::{ErrorKind, Result};

/// Ignored files of which a worktree has the only copy are saved up to this size in all.
const MAX_SAVED_BYTES: u64 = 16 << 20;

/// What [`Project::clean`] removed, or would remove.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Cleaned {
    /// Whether it only looked.
    pub dry_run: bool,
    /// The bytes freed.
    pub bytes: u64,
    /// The done tickets that have, or had, files in the home.
    pub tickets: Vec<CleanedTicket>,
}

/// One done ticket's files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default)]
#[non_exhaustive]
pub struct CleanedTicket {
    /// The ticket.
    pub name: String,
    /// The size of its worktree.
    pub worktree_bytes: u64,
    /// The size of its attachments.
    pub attachment_bytes: u64,
    /// Why its files stay, if they do.
    pub kept: Option<String>,
    /// The ignored paths with files that only its worktree had, and that nothing could rebuild.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    /// The directory in which those files were saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<PathBuf>,
}

impl Project {
    /// Removes the worktrees, branches and attachments of done tickets. History and diffs stay.
    ///
    /// A ticket is left alone unless all of its work is on its target, by a merge, a squash or a
    /// rebase. So is one whose worktree is locked, or has a process in it. Ignored files that
    /// nothing could rebuild are saved in the home; more than 16 MiB of them keep the worktree.
    pub async fn clean(&self) -> Result<Cleaned> {
        let project = self.clone();
        self.crew
            .run_to_completion(async move { project.sweep(false).await })
            .await
    }

    /// Says what [`clean`](Self::clean) would remove.
    pub async fn preview_clean(&self) -> Result<Cleaned> {
        self.sweep(true).await
    }

    async fn sweep(&self, dry_run: bool) -> Result<Cleaned> {
        self.crew.refuse_worker("clean")?;
        self.engine().require_open()?;
        let mut cleaned = Cleaned {
            dry_run,
            ..Cleaned::default()
        };
        let done = self.store().tickets(self.id, Some(true), None)?;
        for name in done.into_iter().map(|ticket| ticket.name) {
            let _ticket = self.hold_ticket(&name).await;
            let ticket = self.ticket(&name)?;
            let attachments = self.attachment_dirs(&ticket)?;
            let has_worktree = ticket.own_worktree().is_some() && !ticket.cleaned;
            if !ticket.done || (attachments.is_empty() && !has_worktree) {
                continue;
            }
            let mut entry = CleanedTicket {
                name,
                ..CleanedTicket::default()
            };
            match self
                .clean_ticket(&ticket, &attachments, &mut entry, dry_run)
                .await
            {
                Ok(()) => cleaned.bytes += entry.worktree_bytes + entry.attachment_bytes,
                Err(error) => entry.kept = Some(error.message),
            }
            cleaned.tickets.push(entry);
        }
        if !dry_run && let Err(error) = self.repo()?.compact().await {
            tracing::warn!(%error, "cannot compact the snapshots");
        }
        Ok(cleaned)
    }

    /// The error says why the ticket's files stay.
    async fn clean_ticket(
        &self,
        ticket: &TicketRecord,
        attachments: &[PathBuf],
        entry: &mut CleanedTicket,
        dry_run: bool,
    ) -> Result<()> {
        for dir in attachments {
            entry.attachment_bytes += git::size_of(dir).await?;
        }
        if let Some(worktree) = ticket.own_worktree()
            && !ticket.cleaned
        {
            entry.worktree_bytes = git::size_of(&worktree.path).await?;
            let repo = self.repo_of(ticket)?;
            for review in &ticket.reviews {
                let review = self.ticket(&review.link.name)?;
                self.engine().require_idle(&review)?;
                if !dry_run {
                    self.engine().close_worker(review.id).await;
                }
            }
            let leftovers = require_expendable(&repo, worktree).await?;
            entry.ignored.clone_from(&leftovers.entries);
            if leftovers.bytes > MAX_SAVED_BYTES {
                return Err(ErrorKind::Invalid.because(format!(
                    "its worktree has the only copy of {} MiB of ignored files: {}",
                    leftovers.bytes >> 20,
                    some_of(&leftovers.entries)
                )));
            }
            entry.saved = self.saved_dir(worktree, &leftovers);
            if !dry_run {
                self.remove_worktree(&repo, ticket, worktree, leftovers)
                    .await?;
            }
        }
        if !dry_run {
            for dir in attachments {
                git::remove_all(dir).await?;
            }
        }
        Ok(())
    }

    /// Stops a ticket and its reviews, closes them, and removes its worktree and branch.
    ///
    /// The work need not be merged: its history and [`diff`](Self::diff) stay. In a shared checkout
    /// no file is touched. Unlike [`mark_done`](Self::mark_done), this does not accept the work.
    ///
    /// What no diff holds and nothing could rebuild is saved in the home, the smallest first, up to
    /// 16 MiB: ignored files, and work inside a submodule. A ticket that is open in a terminal, or
    /// whose worktree is locked with `git worktree lock`, is `Busy`.
    pub async fn drop_ticket(&self, name: &str) -> Result<Dropped> {
        self.crew.refuse_worker("drop a ticket")?;
        let project = self.clone();
        let name = name.to_owned();
        self.crew
            .run_to_completion(async move { project.give_up(&name).await })
            .await
    }

    async fn give_up(&self, name: &str) -> Result<Dropped> {
        let _ticket = self.hold_ticket(name).await;
        let ticket = self.ticket(name)?;
        let repo = self.repo_of(&ticket)?;
        if let Some(worktree) = ticket.own_worktree()
            && let Some(reason) = repo.lock_reason(worktree)?
        {
            let unlock = format!("Run `git worktree unlock {:?}` first.", worktree.path);
            let error = ErrorKind::Busy.because(format!("cannot drop {name}: {reason}"));
            return Err(error.with_hint(unlock));
        }
        let mut tickets = vec![ticket.clone()];
        for review in &ticket.reviews {
            tickets.push(self.ticket(&review.link.name)?);
        }
        for ticket in &tickets {
            self.engine().require_not_held(ticket)?;
        }
        for ticket in &tickets {
            self.engine().stop(ticket.id).await;
        }
        let mut dropped = Dropped {
            name: name.to_owned(),
            ..Dropped::default()
        };
        let ticket = self.ticket(name)?;
        if let Some(worktree) = ticket.own_worktree()
            && !ticket.cleaned
        {
            let mut leftovers = Leftovers::default();
            if worktree.exists() {
                leftovers = repo.leftovers_of_dropped(worktree).await?;
            }
            if leftovers.bytes > MAX_SAVED_BYTES {
                let entries = leftovers.keep_smallest(MAX_SAVED_BYTES);
                dropped
                    .warnings
                    .push(format!("too large to save: {}", some_of(&entries)));
            }
            dropped.saved = self.saved_dir(worktree, &leftovers);
            self.remove_worktree(&repo, &ticket, worktree, leftovers)
                .await?;
            dropped.removed = true;
        }
        let close = self.engine().store.write(|store| {
            for ticket in &tickets {
                store.edit_ticket(ticket.id, |ticket| ticket.done = true)?;
            }
            Ok(())
        });
        close.await?;
        self.engine()
            .feed
            .post(&ticket, ticket.last_turn, Happening::Done);
        Ok(dropped)
    }

    fn saved_dir(&self, worktree: &WorktreeRecord, leftovers: &Leftovers) -> Option<PathBuf> {
        if leftovers.entries.is_empty() {
            return None;
        }
        Some(
            self.engine()
                .home
                .project_path(self.id, "saved")
                .join(worktree.path.file_name()?),
        )
    }

    /// Keeps the diff and the leftovers first.
    async fn remove_worktree(
        &self,
        repo: &Repo,
        ticket: &TicketRecord,
        worktree: &WorktreeRecord,
        leftovers: Leftovers,
    ) -> Result<()> {
        if worktree.exists() {
            self.observe(repo, ticket, worktree).await?;
        }
        if let Some(dir) = self.saved_dir(worktree, &leftovers) {
            leftovers.save(worktree, &dir).await?;
        }
        repo.remove_worktree(worktree).await?;
        let cleaned = |ticket: &mut TicketRecord| ticket.cleaned = true;
        self.engine()
            .store
            .write(|store| store.edit_ticket(ticket.id, cleaned))
            .await?;
        Ok(())
    }

    fn attachment_dirs(&self, ticket: &TicketRecord) -> Result<Vec<PathBuf>> {
        let store = self.store();
        let mut dirs = Vec::new();
        for turn in 1..=ticket.last_turn {
            let messages = store.messages(ticket.id, turn)?;
            let files = messages.into_iter().flat_map(|sent| sent.attachments);
            dirs.extend(files.filter_map(|file| file.path.parent().map(Path::to_owned)));
        }
        // The store of a copied home still names the original's files.
        dirs.retain(|dir| dir.starts_with(self.crew.home()) && dir.exists());
        dirs.sort();
        dirs.dedup();
        Ok(dirs)
    }
}

/// Refuses unless removing the worktree and its branch would lose nothing but the leftovers.
async fn require_expendable(repo: &Repo, worktree: &WorktreeRecord) -> Result<Leftovers> {
    let keep = |reason: String| Err(ErrorKind::Invalid.because(reason));
    if let Some(reason) = repo.reason_in_use(worktree).await? {
        return keep(reason);
    }
    if !worktree.exists() {
        if !repo.is_branch_landed(worktree).await? {
            return keep(format!(
                "{} has commits that are not merged",
                worktree.branch
            ));
        }
        return Ok(Leftovers::default());
    }
    let work = repo.work(worktree, None).await?;
    repo.require_whole(worktree, &work).await?;
    if !repo.is_landed(worktree, &work).await? {
        return keep("its worktree has changes that are not merged".into());
    }
    repo.leftovers(worktree, &work).await
}
