//! A ticket's changes as a patch.

use serde::{Deserialize, Serialize};

use super::{Project, tickets};
use crate::crew::model::{Change, Snapshot};
use crate::crew::store::TicketRecord;
use crate::{ErrorKind, Result};

const MAX_PATCH_BYTES: usize = 16 << 20;

/// What a ticket, or one of its turns, changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Diff {
    /// The ticket.
    pub name: String,
    /// The turn, if one was asked for.
    pub turn: Option<u32>,
    /// The changed files.
    pub changes: Vec<Change>,
    /// A unified diff. Binary files are only named in it, and untracked files over 4 MiB are left out.
    pub patch: String,
    /// Whether the patch was cut at its limit of 16 MiB.
    pub truncated: bool,
}

/// # From a reply to a merge
impl Project {
    /// What one turn changed or, without a number, the whole ticket. A running turn counts as far as it has got.
    ///
    /// For a ticket with a worktree, the whole is everything there since it was made. In a shared checkout it is what
    /// changed while the ticket's turns ran, so a file that others touched in between appears once for each stretch.
    pub async fn diff(&self, name: &str, turn: Option<u32>) -> Result<Diff> {
        self.diff_within(&self.ticket(name)?, turn, MAX_PATCH_BYTES)
            .await
    }

    pub(super) async fn diff_within(
        &self,
        ticket: &TicketRecord,
        turn: Option<u32>,
        limit: usize,
    ) -> Result<Diff> {
        let snapshots = self.snapshots();
        let mut diff = Diff {
            name: ticket.name.clone(),
            turn,
            ..Diff::default()
        };
        for (before, after) in self.stretches(ticket, turn).await? {
            diff.changes
                .extend(snapshots.changes(&before, &after).await?);
            if !diff.truncated && before.tree != after.tree {
                diff.truncated = !snapshots
                    .patch(&before, &after, &mut diff.patch, limit)
                    .await?;
            }
        }
        Ok(diff)
    }

    /// The checkout as it is now; `None` if it is gone or outside Git.
    pub(super) async fn snapshot(&self, ticket: &TicketRecord) -> Result<Option<Snapshot>> {
        let checkout = self.checkout(ticket);
        if checkout.exists() {
            self.snapshots().take(&checkout).await
        } else {
            Ok(None)
        }
    }

    /// Pairs of snapshots, between which the changes are the ticket's.
    async fn stretches(
        &self,
        ticket: &TicketRecord,
        turn: Option<u32>,
    ) -> Result<Vec<(Snapshot, Snapshot)>> {
        let now = self.snapshot(ticket).await?;
        if let (Some(worktree), None, Some(now)) = (ticket.own_worktree(), turn, &now) {
            return Ok(vec![(Snapshot::of(&worktree.base), now.clone())]);
        }
        let last = tickets::turn_number(ticket, turn)?;
        let mut stretches: Vec<(Snapshot, Snapshot)> = Vec::new();
        let mut open_ended = false;
        for number in turn.unwrap_or(1)..=last {
            let record = self.store().turn(ticket.id, number)?;
            // A turn that is running, or that a crash cut short, has no end of its own.
            let unended = record.after.is_none();
            let Some((before, after)) = record.before.zip(record.after.or_else(|| now.clone()))
            else {
                continue;
            };
            let continues =
                std::mem::replace(&mut open_ended, unended) || ticket.own_worktree().is_some();
            match stretches.last_mut() {
                Some((_, end)) if continues || *end == before => *end = after,
                _ => stretches.push((before, after)),
            }
        }
        if stretches.is_empty() && now.is_none() {
            return Err(ErrorKind::Invalid
                .because(format!(
                    "{} did not run in a Git repository, so its changes are unknown",
                    ticket.name
                ))
                .with_hint("Run `git init` in the project; later turns are then tracked."));
        }
        Ok(stretches)
    }
}
