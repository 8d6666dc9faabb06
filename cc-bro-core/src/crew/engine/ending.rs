//! The one place where a turn ends.

use std::sync::Arc;

use jiff::Timestamp;

use super::outbox::Write;
use super::{Engine, State, spending};
use crate::crew::model::{Happening, Tally, TicketId, TurnStatus};
use crate::crew::store::{CheckRecord, Outcome, Store, TicketRecord, TurnRecord};
use crate::crew::{review, workers};
use crate::{Access, Error, ErrorKind, Remedy, Result};

pub(super) fn interrupted() -> Error {
    ErrorKind::Interrupted.because("cc-bro ended before this turn did")
}

impl Engine {
    /// Ends a turn. Its status follows from the outcome's `error`.
    pub(super) fn end_turn(
        self: &Arc<Self>,
        state: &mut State,
        ticket: &TicketRecord,
        mut turn: TurnRecord,
        mut outcome: Outcome,
    ) {
        outcome.status = match outcome.error.as_ref().map(|error| error.kind) {
            None => TurnStatus::Completed,
            Some(ErrorKind::Stopped) => TurnStatus::Stopped,
            Some(ErrorKind::Interrupted) => TurnStatus::Interrupted,
            Some(_) => TurnStatus::Failed,
        };
        if let Some(error) = &mut outcome.error
            && error.kind == ErrorKind::Quota
            && let Ok(explained) =
                spending::explain_quota(&self.store.lock(), ticket, error.clone())
        {
            *error = explained;
        }
        outcome.error = outcome.error.map(|error| with_next_step(error, ticket));
        if outcome.session.is_none()
            && let Ok(stored) = self.store.lock().ticket(ticket.id)
        {
            outcome.session = stored.session;
        }
        if state.outbox.take_gap(ticket.id) {
            let warning = "some of this turn's steps were not kept, because the store was failing";
            outcome.warnings.push(warning.to_owned());
        }
        let number = turn.number;
        let status = outcome.status;
        let succeeded = outcome.succeeded();
        tracing::debug!(ticket = ticket.name, turn = number, %status, "a turn ended");
        turn.outcome = Some(outcome);
        state.outbox.push(ticket.id, Write::Turn(Box::new(turn)));
        self.flush(state);
        self.feed
            .post(ticket, number, Happening::Finished { status, succeeded });
    }

    /// Ends a turn that has no task to end it.
    pub(super) fn cut_short(
        self: &Arc<Self>,
        state: &mut State,
        ticket: &TicketRecord,
        turn: TurnRecord,
        undelivered: Vec<String>,
        cause: Error,
    ) {
        let outcome = Outcome {
            error: Some(cause),
            undelivered,
            ..Outcome::default()
        };
        self.end_turn(state, ticket, turn, outcome);
    }

    /// Ends the turns that the last crew left unfinished. Nothing is sent again by itself.
    pub(super) fn interrupt_leftovers(self: &Arc<Self>) -> Result<()> {
        let mut state = self.lock();
        let unfinished = self.store.lock().unfinished_turns()?;
        for (id, number) in unfinished {
            let store = self.store.lock();
            let ticket = store.ticket(id)?;
            let turn = store.turn(id, number)?;
            let messages = store.messages(id, number)?;
            drop(store);
            let undelivered = messages
                .into_iter()
                .filter(|sent| sent.delivered == Some(false))
                .map(|sent| sent.text);
            self.cut_short(
                &mut state,
                &ticket,
                turn,
                undelivered.collect(),
                interrupted(),
            );
        }
        self.announce(&state);
        Ok(())
    }

    /// Ends the turns of a lane whose task was dropped with its runtime.
    pub(super) fn abandon(self: &Arc<Self>, id: TicketId) {
        let mut state = self.lock();
        let Some(lane) = state.lanes.remove(&id) else {
            return;
        };
        self.flush(&mut state);
        if let Some(running) = lane.running {
            let stored = self.store.lock().turn(id, running.number);
            match stored {
                Ok(turn) => self.cut_short(
                    &mut state,
                    &lane.ticket,
                    turn,
                    running.undelivered(),
                    interrupted(),
                ),
                Err(error) => tracing::warn!(%error, "cannot mark an abandoned turn interrupted"),
            }
        }
        for (_, job) in lane.queue {
            self.cut_short(
                &mut state,
                &lane.ticket,
                job.turn,
                job.steers,
                interrupted(),
            );
        }
        self.schedule(&mut state);
    }
}

fn with_next_step(error: Error, ticket: &TicketRecord) -> Error {
    let worker = ticket.worker.clone();
    let ticket = ticket.name.clone();
    let remedy = match error.kind {
        ErrorKind::NotLoggedIn => Remedy::SignInAndRetry { worker, ticket },
        ErrorKind::Blocked => Remedy::WidenAccess { ticket },
        ErrorKind::SessionLost => Remedy::StartOver { ticket },
        ErrorKind::Stalled => Remedy::RaiseStallLimit { ticket },
        _ if error.is_permanent() => Remedy::FollowUp { ticket },
        _ => Remedy::Retry { ticket },
    };
    error.or_remedy(remedy)
}

/// Stores a turn and, if it has ended, all that follows from that.
pub(super) fn save(store: &Store, ticket: TicketId, turn: &TurnRecord) -> Result<()> {
    store.put_turn(ticket, turn)?;
    let Some(outcome) = &turn.outcome else {
        return Ok(());
    };
    let ticket = store.edit_ticket(ticket, |ticket| update_ticket(ticket, turn))?;
    spending::record(store, &ticket, turn)?;
    workers::record_turn(store, &ticket.worker, &turn.plan.choice, outcome)?;
    review::record_verdict(store, &ticket, outcome)
}

/// Brings a ticket up to date with a turn that has ended.
pub(super) fn update_ticket(ticket: &mut TicketRecord, turn: &TurnRecord) {
    let Some(outcome) = &turn.outcome else {
        return;
    };
    if outcome.session.is_some() {
        ticket.session.clone_from(&outcome.session);
    }
    ticket.updated_at = Timestamp::now();
    match (&turn.tally, &mut ticket.worktree) {
        (Some(Tally::Worktree(observation)), _) => ticket.observe(observation),
        (Some(Tally::Shared(lines)), _) => ticket.lines = *lines,
        // Nobody has looked at the worktree since the turn, so the next reader will.
        (None, Some(worktree)) => worktree.standing.stamp.clear(),
        (None, None) => {}
    }
    let may_have_changed = match &outcome.changes {
        Some(changes) => !changes.is_empty(),
        None => turn.started_at.is_some(),
    };
    if may_have_changed {
        review::outdate_by_turn(ticket, turn.number);
    }
    let check_is_off = turn.plan.check.is_none() && turn.plan.choice.access != Access::ReadOnly;
    if let Some(check) = &outcome.check {
        ticket.checked = Some(CheckRecord {
            passed: check.passed,
            turn: turn.number,
            seen: turn.after.clone(),
            outdated: false,
        });
    } else if check_is_off && outcome.status == TurnStatus::Completed {
        ticket.checked = None;
    } else if may_have_changed && let Some(checked) = &mut ticket.checked {
        checked.outdated = true;
    }
}
