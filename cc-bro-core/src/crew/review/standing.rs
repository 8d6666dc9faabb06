//! Keeping a review's verdict, and whether it still holds, on its writer's ticket.

use crate::Result;
use crate::crew::model::{ReviewLink, Snapshot, Verdict};
use crate::crew::store::{Outcome, ReviewRecord, Store, TicketRecord};

/// A review that is about to be accepted.
pub(in crate::crew) struct NewReview {
    /// `None` for the user's own changes.
    pub writer: Option<TicketRecord>,
    /// The files that the reviewer is shown.
    pub seen: Option<Snapshot>,
}

impl NewReview {
    /// Makes a new ticket this review. It runs where its writer does.
    pub fn shape(&self, ticket: &mut TicketRecord) {
        let Some(writer) = &self.writer else {
            ticket.reviews_user = true;
            return;
        };
        ticket.review_of = Some(writer.name.clone());
        ticket.reviews_itself = writer.worker == ticket.worker;
        ticket.dir.clone_from(&writer.dir);
        ticket.worktree.clone_from(&writer.worktree);
    }

    /// Adds the review's own ticket to its writer's.
    pub fn link(self, store: &Store, review: &TicketRecord) -> Result<()> {
        let Some(writer) = self.writer else {
            return Ok(());
        };
        let link = ReviewLink {
            name: review.name.clone(),
            worker: review.worker.clone(),
            status: None,
            verdict: None,
            outdated: false,
            same_worker: review.reviews_itself,
        };
        let record = ReviewRecord {
            link,
            seen: self.seen,
            turn: writer.last_turn,
        };
        store.edit_ticket(writer.id, |writer| writer.reviews.push(record))?;
        Ok(())
    }
}

/// Outdates the reviews that were asked for before `turn`, which changed files or may have.
pub(in crate::crew) fn outdate_by_turn(writer: &mut TicketRecord, turn: u32) {
    for review in &mut writer.reviews {
        if turn > review.turn {
            review.link.outdated = true;
        }
    }
}

/// Tells the writer's ticket how a review's turn ended. Only the latest reply counts.
pub(in crate::crew) fn record_verdict(
    store: &Store,
    ticket: &TicketRecord,
    outcome: &Outcome,
) -> Result<()> {
    let Some(writer) = writer_of(store, ticket)? else {
        return Ok(());
    };
    store.edit_ticket(writer.id, |writer| {
        let mut links = writer.reviews.iter_mut().map(|review| &mut review.link);
        if let Some(link) = links.find(|link| link.name == ticket.name) {
            link.status = Some(outcome.status);
            // A turn that failed is no reply, so it does not withdraw a request for changes.
            if outcome.verdict.is_some() || link.verdict != Some(Verdict::Changes) {
                link.verdict = outcome.verdict;
            }
        }
    })?;
    Ok(())
}

/// A writer's latest review, or a review's own link.
pub(in crate::crew) fn latest(store: &Store, ticket: &TicketRecord) -> Result<Option<ReviewLink>> {
    let Some(writer) = writer_of(store, ticket)? else {
        return Ok(ticket.reviews.last().map(|review| review.link.clone()));
    };
    let mut links = writer.reviews.into_iter().map(|review| review.link);
    Ok(links.find(|link| link.name == ticket.name))
}

fn writer_of(store: &Store, ticket: &TicketRecord) -> Result<Option<TicketRecord>> {
    match &ticket.review_of {
        Some(name) => store.ticket_named(ticket.project, name),
        None => Ok(None),
    }
}
