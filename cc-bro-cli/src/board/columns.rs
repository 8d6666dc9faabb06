//! The board's columns. Each has a limit of its own, so a long one crowds no other out.

use std::collections::HashSet;

use cc_bro_core::Result;
use cc_bro_core::crew::{ListQuery, TicketState, TicketSummary};
use serde::{Deserialize, Serialize};

use crate::advice::Advise;
use crate::request::{Context, Mode, Named, Request};

/// The Done column shows this many times fewer tickets than the others.
const DONE_DIVISOR: usize = 5;

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub(super) struct GetColumns {
    /// Words that must all be in a ticket's name, title, worker, model or error.
    search: String,
    /// Only this worker's tickets, unless empty.
    worker: String,
    only_failed: bool,
    /// The most tickets in a column.
    limit: usize,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct Columns {
    queued: Column,
    working: Column,
    review: Column,
    done: Column,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Column {
    tickets: Vec<TicketSummary>,
    /// Whether older ones were left out.
    more: bool,
}

impl Advise for Columns {}

impl Named for GetColumns {
    const NAME: &'static str = "columns";
}

impl Request for GetColumns {
    type Answer = Columns;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<Columns> {
        let project = context.project()?;
        let search = self.search.to_lowercase();
        let done_limit = self.limit / DONE_DIVISOR;
        let mut waiting = ListQuery::ALL.done(false).busy(false);
        let mut done = ListQuery::ALL.done(true);
        if search.trim().is_empty() && self.worker.is_empty() && !self.only_failed {
            waiting = waiting.limit(self.limit.saturating_add(1));
            done = done.limit(done_limit + 1);
        }
        let mut tickets = project.list(ListQuery::ALL.busy(true))?.tickets;
        tickets.extend(project.list_current(waiting).await?.tickets);
        tickets.extend(project.list(done)?.tickets);
        let mut columns = Columns::default();
        let mut seen = HashSet::new();
        for ticket in tickets {
            // A ticket that moved on between two of those lists is in both.
            if !seen.insert(ticket.name.clone()) {
                continue;
            }
            if !self.matches(&ticket, &search) {
                continue;
            }
            match ticket.state {
                TicketState::Queued => columns.queued.add(ticket, self.limit),
                TicketState::Working => columns.working.add(ticket, self.limit),
                TicketState::Done => columns.done.add(ticket, done_limit),
                _ => columns.review.add(ticket, self.limit),
            }
        }
        Ok(columns)
    }
}

impl GetColumns {
    fn matches(&self, ticket: &TicketSummary, search: &str) -> bool {
        let has_failed = ticket.error.is_some()
            || !ticket.unanswered.is_empty()
            || ticket.check_passed == Some(false);
        if self.only_failed && !has_failed {
            return false;
        }
        if !self.worker.is_empty() && self.worker != ticket.worker {
            return false;
        }
        if search.is_empty() {
            return true;
        }
        let model = ticket.model.as_deref().unwrap_or_default();
        let error = ticket.error.as_deref().unwrap_or_default();
        let text = [&ticket.name, &ticket.title, &ticket.worker, model, error].join(" ");
        let text = text.to_lowercase();
        search.split_whitespace().all(|word| text.contains(word))
    }
}

impl Column {
    fn add(&mut self, ticket: TicketSummary, limit: usize) {
        if self.tickets.len() < limit {
            self.tickets.push(ticket);
        } else {
            self.more = true;
        }
    }
}
