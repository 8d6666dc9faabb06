//! The one place where a turn ends.

use std::sync::Arc;

use jiff::Timestamp;

use super::outbox::Write;
use super::{Engine, State};
use crate::crew::store::{Ending, Store, TicketId, TicketRecord, TurnRecord};
use crate::crew::{Happening, TurnResult, TurnStatus, review, roster};
use crate::{Error, ErrorKind, Result};

impl Engine {
    pub(super) fn end_turn(
        self: &Arc<Self>,
        state: &mut State,
        ticket: &TicketRecord,
        mut turn: TurnRecord,
        outcome: Result<()>,
    ) {
        // Which follow-ups were delivered may still be in the outbox.
        self.flush(state);
        let result = &mut turn.result;
        result.status = TurnStatus::Completed;
        if let Err(error) = outcome {
            fail(result, error);
            let messages = state.store.messages(ticket.id, result.turn).unwrap_or_default().into_iter();
            result.undelivered = messages.filter(|sent| sent.delivered == Some(false)).map(|sent| sent.text).collect();
        }
        let (number, finished) =
            (result.turn, Happening::Finished { status: result.status, succeeded: result.succeeded() });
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
        ErrorKind::NotLoggedIn => {
            error.or_hint(format!("Run `cc-bro worker login {worker}`, then `cc-bro retry {name}`."))
        }
        ErrorKind::Blocked => error.or_hint(format!(
            "If it needs wider access, the user can run `cc-bro config set allow_full true`; then `cc-bro say {name} MESSAGE --access full`."
        )),
        ErrorKind::SessionLost => {
            error.or_hint(format!("Start a new ticket. `cc-bro show {name} --all` has what was said in this one."))
        }
        _ => error.or_hint(format!("`cc-bro retry {name}` sends it again.")),
    });
}

/// Stores a result, and all that follows from it.
pub(super) fn save(store: &Store, ticket: TicketId, turn: &mut TurnRecord) -> Result<()> {
    let result = &mut turn.result;
    let ticket = store.edit_ticket(ticket, |ticket| {
        ticket.session = result.session.take().or(ticket.session.take());
        result.session.clone_from(&ticket.session);
        ticket.updated_at = Timestamp::now();
        for change in result.changes.iter().flatten() {
            let lines = ticket.lines.get_or_insert_default();
            lines.added += change.added.unwrap_or(0);
            lines.removed += change.removed.unwrap_or(0);
            ticket.merged = None;
        }
        review::mark_outdated(ticket, result);
        if result.turn == ticket.last_turn {
            ticket.ending = Ending::of(result);
        }
    })?;
    review::record_verdict(store, &ticket, result)?;
    roster::record_turn(store, result)?;
    store.put_turn(ticket.id, turn)
}
