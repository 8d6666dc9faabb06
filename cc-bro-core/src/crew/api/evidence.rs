//! Noticing that a check or a review is about other files than a ticket has now.

use std::collections::HashSet;

use super::Project;
use crate::Result;
use crate::crew::model::Snapshot;
use crate::crew::store::TicketRecord;

/// The snapshots that a ticket's files no longer match.
#[derive(Default)]
pub(super) struct Outdated(Vec<Snapshot>);

impl Outdated {
    /// Marks the check and the reviews that saw one of them.
    pub fn apply(&self, ticket: &mut TicketRecord) {
        let is_outdated =
            |seen: &Option<Snapshot>| seen.as_ref().is_some_and(|seen| self.0.contains(seen));
        for review in &mut ticket.reviews {
            review.link.outdated |= is_outdated(&review.seen);
        }
        if let Some(check) = &mut ticket.checked {
            check.outdated |= is_outdated(&check.seen);
        }
    }
}

/// What the ticket's check and reviews saw, of those that are not known to be out of date.
fn current_evidence(ticket: &TicketRecord) -> Vec<&Snapshot> {
    let reviews = ticket.reviews.iter().filter(|review| !review.link.outdated);
    let mut seen: Vec<&Snapshot> = reviews.flat_map(|review| &review.seen).collect();
    if let Some(check) = &ticket.checked
        && !check.outdated
    {
        seen.extend(&check.seen);
    }
    seen.dedup();
    seen
}

impl Project {
    /// Notices edits that were made to a ticket's files by hand, and stores what they outdate.
    pub(super) async fn refresh_evidence(&self, ticket: &TicketRecord) -> Result<Outdated> {
        let writer = match &ticket.review_of {
            Some(name) => self.ticket(name)?,
            None => ticket.clone(),
        };
        let mut outdated = Outdated::default();
        let current = current_evidence(&writer);
        if current.is_empty() {
            return Ok(outdated);
        }
        let Ok(Some(now)) = self.snapshot(&writer).await else {
            return Ok(outdated);
        };
        for seen in current {
            if self.work_differs(&writer, seen, &now).await? {
                outdated.0.push(seen.clone());
            }
        }
        if !outdated.0.is_empty()
            && let Err(error) = self
                .store()
                .edit_ticket(writer.id, |writer| outdated.apply(writer))
        {
            tracing::debug!(%error, "the next reader must notice the same edits again");
        }
        Ok(outdated)
    }

    /// A shared checkout changes for many reasons, so there only the ticket's own files count.
    async fn work_differs(
        &self,
        ticket: &TicketRecord,
        seen: &Snapshot,
        now: &Snapshot,
    ) -> Result<bool> {
        if seen == now {
            return Ok(false);
        }
        let repo = self.repo_of(ticket)?;
        // Git may have pruned what was seen, and then nothing says that it is the same.
        let Ok(mut touched) = repo.changed_paths(&seen.tree, &now.tree).await else {
            return Ok(true);
        };
        for path in seen.unread.keys().chain(now.unread.keys()) {
            if seen.unread.get(path) != now.unread.get(path) {
                touched.push(path.clone());
            }
        }
        if ticket.worktree.is_some() {
            return Ok(!touched.is_empty());
        }
        let written = self.written_paths(ticket)?;
        Ok(touched.iter().any(|path| written.contains(path)))
    }

    fn written_paths(&self, ticket: &TicketRecord) -> Result<HashSet<String>> {
        let store = self.store();
        let mut paths = HashSet::new();
        for number in 1..=ticket.last_turn {
            let outcome = store.turn(ticket.id, number)?.outcome.unwrap_or_default();
            paths.extend(
                outcome
                    .changes
                    .into_iter()
                    .flatten()
                    .map(|change| change.path),
            );
        }
        Ok(paths)
    }
}
