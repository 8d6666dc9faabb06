//! Keeping a review's verdict, and whether it still holds, on its writer's ticket.

use super::{ReviewLink, ReviewRecord};
use crate::Result;
use crate::crew::store::{Store, TicketRecord};
use crate::crew::{Project, TurnResult, Verdict};

impl Project {
    /// Notices edits that were made to a reviewed worktree by hand, and returns the reviews that they outdate.
    ///
    /// A shared checkout changes for many reasons, so there only the files that the writer changed count.
    pub(in crate::crew) async fn refresh_reviews(
        &self,
        ticket: &TicketRecord,
    ) -> Result<Vec<String>> {
        let writer = ticket
            .review_of
            .as_ref()
            .map_or_else(|| Ok(ticket.clone()), |name| self.ticket(name))?;
        let current = |review: &&ReviewRecord| !review.link.outdated && review.seen.is_some();
        if !writer.reviews.iter().any(|review| current(&review)) {
            return Ok(Vec::new());
        }
        let Ok(Some(now)) = self.snapshot(&writer).await else {
            return Ok(Vec::new());
        };
        let (engine, mut outdated) = (&self.crew.engine, Vec::new());
        for review in writer.reviews.iter().filter(current) {
            let Some(seen) = review.seen.as_ref().filter(|seen| **seen != now) else {
                continue;
            };
            let changes = self.snapshots().changes(seen, &now).await?;
            let mut touched = changes
                .iter()
                .flat_map(|change| change.from.iter().chain([&change.path]));
            let written = self.written_paths(&writer)?;
            if touched.any(|path| writer.worktree.is_some() || written.contains(path)) {
                outdated.push(review.link.name.clone());
            }
        }
        if !outdated.is_empty() {
            // Reading goes on where writing cannot. The next reader then notices the same.
            let _ = engine
                .state()
                .store
                .edit_ticket(writer.id, |writer| mark_named(writer, &outdated));
        }
        Ok(outdated)
    }

    fn written_paths(&self, writer: &TicketRecord) -> Result<std::collections::HashSet<String>> {
        let state = self.crew.engine.state();
        let turns = (1..=writer.last_turn)
            .map(|number| state.store.turn(writer.id, number))
            .collect::<Result<Vec<_>>>()?;
        Ok(turns
            .into_iter()
            .filter_map(|turn| turn.result.changes)
            .flatten()
            .map(|change| change.path)
            .collect())
    }
}

pub(in crate::crew) fn mark_named(writer: &mut TicketRecord, outdated: &[String]) {
    writer
        .reviews
        .iter_mut()
        .for_each(|review| review.link.outdated |= outdated.contains(&review.link.name));
}

/// A later turn outdates the writer's reviews if it changed files, or might have.
pub(in crate::crew) fn mark_outdated(writer: &mut TicketRecord, result: &TurnResult) {
    let changed = result
        .changes
        .as_ref()
        .map_or(result.started_at.is_some(), |changes| !changes.is_empty());
    writer
        .reviews
        .iter_mut()
        .for_each(|review| review.link.outdated |= changed && result.turn > review.turn);
}

/// Tells the writer's ticket how a review's turn ended.
pub(in crate::crew) fn record_verdict(
    store: &Store,
    ticket: &TicketRecord,
    result: &TurnResult,
) -> Result<()> {
    let Some(writer) = writer_of(store, ticket)? else {
        return Ok(());
    };
    let update = |writer: &mut TicketRecord| {
        for review in writer
            .reviews
            .iter_mut()
            .filter(|review| review.link.name == ticket.name)
        {
            // A follow-up question to the reviewer leaves its verdict standing.
            let verdict = result.verdict.map(|new| {
                review
                    .link
                    .verdict
                    .filter(|_| new == Verdict::Unknown)
                    .unwrap_or(new)
            });
            (review.link.status, review.link.verdict) = (Some(result.status), verdict);
        }
    };
    store.edit_ticket(writer.id, update).map(drop)
}

/// A writer's latest review, or a review's own link.
pub(in crate::crew) fn latest(store: &Store, ticket: &TicketRecord) -> Result<Option<ReviewLink>> {
    Ok(match writer_of(store, ticket)? {
        Some(writer) => writer
            .reviews
            .into_iter()
            .map(|review| review.link)
            .find(|link| link.name == ticket.name),
        None => ticket.reviews.last().map(|review| review.link.clone()),
    })
}

fn writer_of(store: &Store, ticket: &TicketRecord) -> Result<Option<TicketRecord>> {
    ticket
        .review_of
        .as_ref()
        .map_or(Ok(None), |name| store.ticket_named(ticket.project, name))
}
