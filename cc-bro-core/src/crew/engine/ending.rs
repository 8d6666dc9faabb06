//! The one place where a turn ends.

use std::sync::Arc;

use jiff::Timestamp;

use super::outbox::Write;
use super::{Engine, State};
use crate::crew::store::{Ending, Store, TicketId, TicketRecord, TurnRecord};
use crate::crew::{Happening, SentMessage, TurnResult, TurnStatus, review, roster};
use crate::{Error, ErrorKind, Remedy, Result, text};

impl Engine {
    pub(super) fn end_turn(
        self: &Arc<Self>,
        state: &mut State,
        ticket: &TicketRecord,
        mut turn: TurnRecord,
        outcome: Result<()>,
    ) {
        let result = &mut turn.result;
        result.status = TurnStatus::Completed;
        if let Err(error) = outcome {
            fail(result, error);
            let messages = state
                .store
                .messages(ticket.id, result.turn)
                .unwrap_or_default()
                .into_iter()
                .zip(0..);
            let overtaken = |(sent, place): &(SentMessage, u32)| {
                sent.delivered == Some(false)
                    && !state.outbox.has_delivery(ticket.id, result.turn, *place)
            };
            result.undelivered = messages
                .filter(overtaken)
                .map(|(sent, _)| sent.text)
                .collect();
        }
        if state.outbox.take_gap(ticket.id) {
            result.warnings.push(
                "some of this turn's steps were not kept, because the store was failing".to_owned(),
            );
        }
        let (number, finished) = (
            result.turn,
            Happening::Finished {
                status: result.status,
                succeeded: result.succeeded(),
            },
        );
        state.outbox.push(ticket.id, Write::End(Box::new(turn)));
        self.flush(state);
        self.post(ticket, number, finished);
    }
}

pub(super) fn interrupted() -> Error {
    ErrorKind::Interrupted.because("cc-bro ended before this turn did")
}

/// Marks a turn as ended by `error`.
fn fail(result: &mut TurnResult, error: Error) {
    result.status = match error.kind {
        ErrorKind::Stopped => TurnStatus::Stopped,
        ErrorKind::Interrupted => TurnStatus::Interrupted,
        _ => TurnStatus::Failed,
    };
    let (name, worker) = (&result.name, &result.worker);
    result.error = Some(match error.kind {
        ErrorKind::NotLoggedIn => error.or_remedy(Remedy::SignInAndRetry {
            worker: worker.clone(),
            ticket: name.clone(),
        }),
        ErrorKind::Blocked => error.or_remedy(Remedy::WidenAccess {
            ticket: name.to_owned(),
        }),
        ErrorKind::SessionLost => error.or_remedy(Remedy::StartOver {
            ticket: name.to_owned(),
        }),
        _ => error.or_remedy(Remedy::Retry {
            ticket: name.to_owned(),
        }),
    });
}

/// Stores a result, and all that follows from it.
pub(super) fn save(store: &Store, ticket: TicketId, turn: &mut TurnRecord) -> Result<()> {
    let result = &mut turn.result;
    let ticket = store.edit_ticket(ticket, |ticket| take_in(ticket, result))?;
    result.session.clone_from(&ticket.session);
    review::record_verdict(store, &ticket, result)?;
    roster::record_turn(store, result)?;
    store.put_turn(ticket.id, turn)
}

/// Brings a ticket up to date with one of its results.
fn take_in(ticket: &mut TicketRecord, result: &TurnResult) {
    ticket.session = result.session.clone().or(ticket.session.take());
    ticket.updated_at = Timestamp::now();
    for change in result.changes.iter().flatten() {
        let lines = ticket.lines.get_or_insert_default();
        lines.added += change.added.unwrap_or(0);
        lines.removed += change.removed.unwrap_or(0);
        ticket.merged = None;
    }
    review::mark_outdated(ticket, result);
    if result.turn == ticket.last_turn {
        ticket.ending = Ending {
            status: result.status,
            duration_ms: result.duration_ms,
            error: result
                .error
                .as_ref()
                .map(|error| text::head(&error.message, 160)),
            check_passed: result.check.as_ref().map(|check| check.passed),
        };
    }
}

impl State {
    /// A stored ticket, with the results that the store has yet to take.
    pub fn as_it_stands(&self, mut ticket: TicketRecord) -> TicketRecord {
        let id = ticket.id;
        self.outbox
            .results()
            .filter(|(of, _)| *of == id)
            .for_each(|(_, result)| take_in(&mut ticket, result));
        ticket
    }
}
