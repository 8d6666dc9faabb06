//! Freeing the disk space of done tickets.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Project;
use crate::crew::model::WorktreeRecord;
use crate::crew::store::TicketRecord;
use crate::{ErrorKind, Result, ResultExt, sync};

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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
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
}

impl Project {
    /// Removes the worktrees, branches and attachments of done tickets. Their history and diffs stay.
    ///
    /// A ticket is left alone unless all of its work is on the project's current branch. Ignored files go with the
    /// worktree. So does an untouched worktree that was made for a message which was then never stored.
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
        if !dry_run {
            let _repository = self.hold_repository().await;
            self.discard_draft().await?;
        }
        let mut cleaned = Cleaned {
            dry_run,
            ..Cleaned::default()
        };
        let done = self.store().tickets(self.id, Some(true), None)?;
        for name in done.into_iter().map(|ticket| ticket.name) {
            let _ticket = self.hold_ticket(&name).await;
            let ticket = self.ticket(&name)?;
            let attachments = self.attachment_dirs(&ticket)?;
            let worktree = ticket.own_worktree().filter(|_| !ticket.cleaned);
            if !ticket.done || (attachments.is_empty() && worktree.is_none()) {
                continue;
            }
            let _repository = self.hold_repository().await;
            let kept = match worktree {
                Some(worktree) => self
                    .reason_to_keep(&ticket, worktree)
                    .await
                    .unwrap_or_else(|error| Some(error.message)),
                None => None,
            };
            let worktree_bytes = size(Vec::from_iter(
                worktree.map(|worktree| worktree.path.clone()),
            ))
            .await?;
            let attachment_bytes = size(attachments.clone()).await?;
            if kept.is_none() {
                cleaned.bytes += worktree_bytes + attachment_bytes;
                if !dry_run {
                    self.remove_files(&ticket, worktree, &attachments).await?;
                }
            }
            cleaned.tickets.push(CleanedTicket {
                name,
                worktree_bytes,
                attachment_bytes,
                kept,
            });
        }
        Ok(cleaned)
    }

    fn attachment_dirs(&self, ticket: &TicketRecord) -> Result<Vec<PathBuf>> {
        let store = self.store();
        let mut dirs = Vec::new();
        for turn in 1..=ticket.last_turn {
            let files = store
                .messages(ticket.id, turn)?
                .into_iter()
                .flat_map(|sent| sent.attachments);
            dirs.extend(files.filter_map(|file| file.path.parent().map(Path::to_owned)));
        }
        // The store of a copied home still names the original's files.
        dirs.retain(|dir| dir.starts_with(self.crew.home()) && dir.exists());
        dirs.sort();
        dirs.dedup();
        Ok(dirs)
    }

    async fn reason_to_keep(
        &self,
        ticket: &TicketRecord,
        worktree: &WorktreeRecord,
    ) -> Result<Option<String>> {
        for review in &ticket.reviews {
            let review = self.ticket(&review.link.name)?;
            self.engine().require_idle(&review)?;
        }
        let git = self.git();
        if git.branch().await?.is_none() {
            return Ok(Some(
                "the project has a detached HEAD, so no branch is known to have its work".into(),
            ));
        }
        let mut commits = Vec::from_iter(worktree.tip(&git).await?);
        if worktree.path.exists() {
            let work = worktree.open(&git).await?.work().await?;
            if work.uncommitted {
                return Ok(Some("its worktree has changes that are not merged".into()));
            }
            commits.push(work.head);
        }
        for commit in commits {
            if !git.is_ancestor(&commit, "HEAD").await? {
                return Ok(Some(format!(
                    "{} has commits that are not merged",
                    worktree.branch
                )));
            }
        }
        Ok(None)
    }

    async fn remove_files(
        &self,
        ticket: &TicketRecord,
        worktree: Option<&WorktreeRecord>,
        attachments: &[PathBuf],
    ) -> Result<()> {
        if let Some(worktree) = worktree {
            for review in &ticket.reviews {
                let review = self.ticket(&review.link.name)?;
                self.engine().close_worker(review.id).await;
            }
            worktree.remove(&self.git()).await?;
            self.snapshots().forget(&worktree.dir());
            self.store()
                .edit_ticket(ticket.id, |ticket| ticket.cleaned = true)?;
        }
        for dir in attachments {
            tokio::fs::remove_dir_all(dir)
                .await
                .or_fail(ErrorKind::Store, format!("cannot remove {}", dir.display()))?;
        }
        Ok(())
    }
}

async fn size(dirs: Vec<PathBuf>) -> Result<u64> {
    sync::blocking(move || {
        let entries = dirs
            .iter()
            .flat_map(walkdir::WalkDir::new)
            .filter_map(|entry| entry.ok()?.metadata().ok());
        Ok(entries
            .filter(std::fs::Metadata::is_file)
            .map(|file| file.len())
            .sum())
    })
    .await
}
