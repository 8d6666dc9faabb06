//! Stopping tickets, and marking them done.

use super::store::TicketRecord;
use super::tickets::summarize;
use super::{Happening, Project, TicketSummary, roster};
use crate::{Error, ErrorKind, Result};

/// # Stopping, closing and retrying
impl Project {
    /// Stops the running turn, cancels the queued ones and ends the worker's processes, background commands included.
    ///
    /// Returns the numbers of the turns that were unfinished, once they have ended. The next message resumes the ticket.
    pub async fn stop(&self, name: &str) -> Result<Vec<u32>> {
        let (engine, id) = (&self.crew.engine, self.ticket(name)?.id);
        let (turns, closed) = {
            let mut state = engine.state();
            (
                state.unfinished(id),
                engine.stop(&mut state, id, Error::stopped()),
            )
        };
        if let Some(closed) = closed {
            let _ = closed.await;
        }
        Ok(turns)
    }

    /// Marks a ticket done, with its finished reviews, and ends their workers. Nothing is deleted; a message reopens it.
    pub async fn mark_done(&self, name: &str) -> Result<TicketSummary> {
        let ticket = self.ticket(name)?;
        self.close_ticket(&ticket).await?;
        for review in &ticket.reviews {
            match self.close_ticket(&self.ticket(&review.link.name)?).await {
                Err(error) if error.kind != ErrorKind::Busy => return Err(error),
                _ => {}
            }
        }
        let state = self.crew.engine.state();
        summarize(&state, &state.store.ticket(ticket.id)?)
    }

    async fn close_ticket(&self, ticket: &TicketRecord) -> Result<()> {
        let engine = &self.crew.engine;
        {
            let state = engine.state();
            state.require_idle(ticket)?;
            state.store.durably(|store| {
                roster::record_acceptance(store, &store.ticket(ticket.id)?)?;
                store.edit_ticket(ticket.id, |ticket| {
                    (ticket.done, ticket.accepted) = (true, true)
                })
            })?;
        }
        engine.post(ticket, ticket.last_turn, Happening::Done);
        self.close_worker(ticket).await
    }

    /// Ends an idle ticket's warm worker.
    pub(super) async fn close_worker(&self, ticket: &TicketRecord) -> Result<()> {
        let closed = self
            .crew
            .engine
            .state()
            .lanes
            .get_mut(&ticket.id)
            .map(|lane| lane.close());
        if let Some(closed) = closed {
            let _ = closed.await;
        }
        Ok(())
    }
}
