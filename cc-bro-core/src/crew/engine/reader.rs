//! Tickets and turns as they stand: what is stored, with what the queue and the outbox add to it.

use std::sync::MutexGuard;

use tokio::sync::broadcast;

use super::{Engine, State, ending};
use crate::crew::model::listing::{self, MAX_LISTED_CHANGES};
use crate::crew::model::{
    Activity, Entry, Happening, ProjectId, Schema, TicketId, TicketState, TicketSummary,
    TurnResult, TurnStatus, WorktreeRecord,
};
use crate::crew::review;
use crate::crew::store::{Ending, Store, TicketRecord, TurnRecord};
use crate::{ErrorKind, Event, Question, Remedy, Result};

/// Holds the queue and the store still. Never hold it across an await.
pub(in crate::crew) struct Reader<'a> {
    pub store: MutexGuard<'a, Store>,
    engine: &'a Engine,
    state: MutexGuard<'a, State>,
}

impl Engine {
    /// Begins to read, once the store has been offered what the outbox holds. It starts nothing.
    pub fn read(&self) -> Reader<'_> {
        let mut state = self.lock();
        let store = self.store.lock();
        if let Err(error) = state.outbox.write_to(&store) {
            tracing::debug!(%error, "reading with writes still in the outbox");
        }
        Reader {
            store,
            engine: self,
            state,
        }
    }
}

impl Reader<'_> {
    pub fn activity(&self) -> Activity {
        self.state.activity()
    }

    /// Whether the turn waits or runs.
    pub fn is_unfinished(&self, ticket: TicketId, number: u32) -> bool {
        self.state.unfinished(ticket).contains(&number)
    }

    pub fn first_unfinished(&self, ticket: TicketId) -> Option<u32> {
        self.state.unfinished(ticket).first().copied()
    }

    pub fn is_running(&self, ticket: TicketId, number: u32) -> bool {
        self.state
            .running(ticket)
            .is_some_and(|running| running.number == number)
    }

    /// The question that a ticket's running turn waits on, with that turn's number.
    pub fn question(&self, ticket: TicketId) -> Option<(u32, Question)> {
        let running = self.state.running(ticket)?;
        Some((running.number, running.remote.question()?))
    }

    /// The store's error while it is failing, during which no turn starts.
    pub fn require_working_store(&self) -> Result<()> {
        self.state.outbox.require_flushed()
    }

    /// Refuses an action that needs the ticket's files and results to stand still.
    pub fn require_idle(&self, ticket: &TicketRecord) -> Result<()> {
        self.require_finished(ticket)?;
        self.engine.require_not_held(ticket)
    }

    /// Refuses a ticket that has an unfinished turn.
    pub fn require_finished(&self, ticket: &TicketRecord) -> Result<()> {
        self.engine.require_open()?;
        if self.state.outbox.ended_turns_of(ticket.id).next().is_some() {
            self.require_working_store()?;
        }
        let Some(turn) = self.first_unfinished(ticket.id) else {
            return Ok(());
        };
        let name = &ticket.name;
        Err(ErrorKind::Busy
            .because(format!("{name} has not finished turn {turn}"))
            .with_remedy(Remedy::WaitOrStop {
                ticket: name.clone(),
            }))
    }

    /// A stored ticket, with the outcomes that the store has yet to take.
    pub fn as_it_stands(&self, mut ticket: TicketRecord) -> TicketRecord {
        for turn in self.state.outbox.ended_turns_of(ticket.id) {
            ending::update_ticket(&mut ticket, turn);
        }
        ticket
    }

    pub fn summary(&self, ticket: &TicketRecord) -> Result<TicketSummary> {
        let running = self.state.running(ticket.id);
        let ending = self.ending(ticket.id, ticket.last_turn)?;
        let state = if running.is_some() {
            TicketState::Working
        } else if ticket.done {
            TicketState::Done
        } else if ending.is_some() {
            TicketState::Review
        } else {
            TicketState::Queued
        };
        let status = match &ending {
            Some(ending) => ending.status,
            None => self.unfinished_status(ticket.id, ticket.last_turn),
        };
        let elapsed_ms = match running {
            Some(running) => Some(running.elapsed_ms()),
            None => ending.as_ref().and_then(|ending| ending.duration_ms),
        };
        let quiet = running.map(|running| running.remote.quiet_for());
        // While a turn is unfinished, no check speaks for the ticket.
        let checked = ending.as_ref().and(ticket.checked.as_ref());
        let current_check = checked.filter(|check| !check.outdated);
        let worktree = ticket.own_worktree();
        let open_worktree = worktree.filter(|it| it.target.is_some() && !ticket.done);
        Ok(TicketSummary {
            name: ticket.name.clone(),
            worker: ticket.worker.clone(),
            state,
            turn: ticket.last_turn,
            status,
            title: ticket.title.clone(),
            model: ticket.choice.model.clone(),
            updated_at: ticket.updated_at,
            elapsed_ms,
            quiet_ms: quiet.and_then(|quiet| quiet.as_millis().try_into().ok()),
            step: running.and_then(|running| running.step.clone()),
            question: running.and_then(|running| running.remote.question()),
            lines: ticket.lines,
            error: ending.and_then(|ending| ending.error),
            check_passed: current_check.map(|check| check.passed),
            check_outdated: checked.is_some_and(|check| check.outdated),
            unanswered: self.unanswered(ticket.id)?,
            review_of: ticket.review_of.clone(),
            review: review::latest(&self.store, ticket)?,
            merged: ticket.merged.clone(),
            forced: ticket.forced.clone(),
            unmerged: worktree.is_some() && ticket.lines.is_some() && ticket.merged.is_none(),
            target: worktree.and_then(|it| it.target.clone()),
            base: worktree.map(|it| it.standing.base.as_ref().unwrap_or(&it.base).clone()),
            behind: open_worktree.map(|it| it.standing.behind),
        })
    }

    pub fn result(&self, ticket: &TicketRecord, number: u32) -> Result<TurnResult> {
        let (turn, safely_stored) = match self.unstored(ticket.id, number) {
            Some(turn) => (turn.clone(), self.require_working_store()),
            None => (
                self.store.turn(ticket.id, number)?,
                self.store.require_in_place(),
            ),
        };
        let is_finished = turn.outcome.is_some();
        let mut result = public_result(ticket, turn);
        result.hint = result.remedy().map(|remedy| remedy.to_string());
        if !is_finished {
            result.status = self.unfinished_status(ticket.id, number);
            result.session.clone_from(&ticket.session);
            if let Some((turn, question)) = self.question(ticket.id)
                && turn == number
            {
                result.question = Some(question);
            }
        }
        if let Err(error) = safely_stored {
            result.warn_unstored(&error);
        }
        Ok(result)
    }

    /// Like [`result`](Self::result), with the turn's messages and steps.
    pub fn history(&self, ticket: &TicketRecord, number: u32) -> Result<TurnResult> {
        let mut result = self.result(ticket, number)?;
        let (mut entries, dropped) = self.store.entries(ticket.id, number)?;
        if let Some(reply) = result.fix_reply.as_ref().or(result.reply.as_ref()) {
            drop_echo(&mut entries, reply);
        }
        result.steps = Some(entries);
        if dropped > 0 {
            result.steps_dropped = Some(dropped);
        }
        result.messages = Some(self.store.messages(ticket.id, number)?);
        Ok(result)
    }

    /// What has happened in a turn so far and, unless it has ended, a channel for the rest.
    pub fn follow(
        &self,
        project: ProjectId,
        name: &str,
        number: u32,
    ) -> (Vec<Happening>, Option<broadcast::Receiver<Happening>>) {
        let mut rest = None;
        let mut read = || {
            let Some(ticket) = self.store.ticket_named(project, name)? else {
                return Ok(Vec::new());
            };
            if self.is_unfinished(ticket.id, number) {
                rest = Some(self.engine.feed.listen(ticket.id, number));
            }
            self.past(ticket.id, number)
        };
        let past = read().unwrap_or_else(|error| {
            tracing::warn!(%error, "a turn's earlier events cannot be read");
            vec![Happening::Lagged { missed: u64::MAX }]
        });
        (past, rest)
    }

    fn past(&self, ticket: TicketId, number: u32) -> Result<Vec<Happening>> {
        let turn = match self.unstored(ticket, number) {
            Some(turn) => turn.clone(),
            None => self.store.turn(ticket, number)?,
        };
        let mut past = Vec::new();
        if turn.started_at.is_some() || self.is_running(ticket, number) {
            past.push(Happening::Started);
        }
        let (entries, missed) = self.store.entries(ticket, number)?;
        if missed > 0 {
            past.push(Happening::Lagged { missed });
        }
        past.extend(
            entries
                .into_iter()
                .map(|entry| Happening::Worker(entry.event)),
        );
        if let Some(outcome) = turn.outcome {
            past.push(Happening::Finished {
                status: outcome.status,
                succeeded: outcome.succeeded(),
            });
        }
        Ok(past)
    }

    /// How a turn ended; `None` if it has not.
    pub fn ending(&self, ticket: TicketId, number: u32) -> Result<Option<Ending>> {
        match self.unstored(ticket, number) {
            Some(turn) => Ok(turn.ending()),
            None => self.store.ending(ticket, number),
        }
    }

    /// The turns that failed or were interrupted, and were not retried or settled since.
    pub fn unanswered(&self, ticket: TicketId) -> Result<Vec<u32>> {
        let mut numbers = self.store.unanswered_turns(ticket)?;
        let unstored = self.state.outbox.ended_turns_of(ticket);
        numbers.extend(
            unstored
                .filter(|turn| turn.is_unanswered())
                .map(|turn| turn.number),
        );
        Ok(numbers)
    }

    fn unstored(&self, ticket: TicketId, number: u32) -> Option<&TurnRecord> {
        self.state
            .outbox
            .ended_turns_of(ticket)
            .find(|turn| turn.number == number)
    }

    fn unfinished_status(&self, ticket: TicketId, number: u32) -> TurnStatus {
        if self.is_running(ticket, number) {
            TurnStatus::Running
        } else {
            TurnStatus::Queued
        }
    }
}

fn public_result(ticket: &TicketRecord, turn: TurnRecord) -> TurnResult {
    let mut outcome = turn.outcome.unwrap_or_default();
    let mut answer = None;
    if let Some(json) = &outcome.answer {
        match Schema::parse_answer(json) {
            Ok(value) => answer = Some(value),
            Err(error) => outcome
                .warnings
                .push(format!("{error}, so only the reply has it")),
        }
    }
    let changes_omitted = outcome
        .changes
        .as_mut()
        .map(|changes| listing::shorten(changes, MAX_LISTED_CHANGES));
    TurnResult {
        name: ticket.name.clone(),
        turn: turn.number,
        status: outcome.status,
        reply: outcome.reply,
        worker: ticket.worker.clone(),
        model: turn.plan.choice.model,
        session: outcome.session,
        started_at: turn.started_at,
        duration_ms: outcome.duration_ms,
        usage: outcome.usage,
        context: outcome.context,
        changes: outcome.changes,
        ignored: outcome.ignored,
        changes_omitted: changes_omitted.filter(|omitted| *omitted > 0),
        error: outcome.error,
        denied: outcome.denied,
        question: None,
        left_questions: outcome.left_questions,
        undelivered: outcome.undelivered,
        warnings: outcome.warnings,
        overlap: outcome.overlap,
        check: outcome.check,
        fix_reply: outcome.fix_reply,
        answer,
        verdict: outcome.verdict,
        review_of: ticket.review_of.clone(),
        independent: ticket.review_of.as_ref().map(|_| !ticket.reviews_itself),
        hint: None,
        worktree: ticket.own_worktree().map(WorktreeRecord::public),
        retried_as: turn.retried_as,
        messages: None,
        steps: None,
        steps_dropped: None,
    }
}

/// The model's last message is usually the reply, which the result already has.
fn drop_echo(entries: &mut Vec<Entry>, reply: &str) {
    let is_text = |entry: &Entry| matches!(entry.event, Event::Text { .. });
    if let Some(last) = entries.iter().rposition(is_text)
        && let Event::Text { text } = &entries[last].event
        && reply.trim().starts_with(text.trim().trim_end_matches('…'))
    {
        entries.remove(last);
    }
}
