//! Reading tickets, and waiting for their turns.

use serde::{Deserialize, Serialize};

use super::engine::State;
use super::store::TicketRecord;
use super::{
    Entry, Project, Ticket, TicketList, TicketState, TicketSummary, TurnResult, TurnStatus, git,
    review,
};
use crate::{ErrorKind, Event, Remedy, Result};

/// Which tickets to list. The default is the newest 250 that are not done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
#[must_use]
pub struct ListQuery {
    /// Only tickets that are, or are not, done. `None` for both.
    pub done: Option<bool>,
    /// The most to return. `None` for no limit.
    pub limit: Option<usize>,
}

impl Default for ListQuery {
    fn default() -> Self {
        Self {
            done: Some(false),
            limit: Some(250),
        }
    }
}

impl ListQuery {
    /// Every ticket.
    pub const ALL: Self = Self {
        done: None,
        limit: None,
    };

    /// Only tickets that are, or are not, done.
    pub fn done(self, done: bool) -> Self {
        Self {
            done: Some(done),
            ..self
        }
    }

    /// At most this many.
    pub fn limit(self, limit: usize) -> Self {
        Self {
            limit: Some(limit),
            ..self
        }
    }
}

/// # Reading and waiting
impl Project {
    /// Lists tickets, the one with the newest message first.
    pub fn list(&self, query: ListQuery) -> Result<TicketList> {
        let state = self.crew.engine.state();
        let mut records = state.store.tickets(
            self.id,
            query.done,
            query.limit.map(|limit| limit.saturating_add(1)),
        )?;
        let more = query.limit.is_some_and(|limit| records.len() > limit);
        records.truncate(query.limit.unwrap_or(usize::MAX));
        let tickets = records
            .into_iter()
            .map(|ticket| summarize(&state, &state.as_it_stands(ticket)))
            .collect::<Result<_>>()?;
        Ok(TicketList { tickets, more })
    }

    /// A ticket with its last turn.
    pub async fn show(&self, name: &str) -> Result<Ticket> {
        self.describe(name, false).await
    }

    /// A ticket with every turn, each with its messages and steps.
    pub async fn history(&self, name: &str) -> Result<Ticket> {
        self.describe(name, true).await
    }

    /// A turn as it stands now; without a number, the last one accepted.
    pub fn turn(&self, name: &str, turn: Option<u32>) -> Result<TurnResult> {
        let ticket = self.ticket(name)?;
        result(
            &self.crew.engine.state(),
            &ticket,
            turn_number(&ticket, turn)?,
        )
    }

    /// Waits for the end of a turn; without a number, of the last one accepted. Cancel safe.
    pub async fn wait(&self, name: &str, turn: Option<u32>) -> Result<TurnResult> {
        self.wait_any(&[(name, turn)]).await
    }

    /// Waits until any of these turns has ended. Of several that have, the first in `turns` is returned.
    pub async fn wait_any(&self, turns: &[(&str, Option<u32>)]) -> Result<TurnResult> {
        let mut changes = self.crew.engine.activity.subscribe();
        let resolve = |(name, turn): &(&str, Option<u32>)| {
            let ticket = self.ticket(name)?;
            Ok((turn_number(&ticket, *turn)?, ticket))
        };
        let turns = turns.iter().map(resolve).collect::<Result<Vec<_>>>()?;
        if turns.is_empty() {
            return Err(ErrorKind::Invalid.because("there is no ticket to wait for"));
        }
        loop {
            {
                let state = self.crew.engine.state();
                let ended = turns
                    .iter()
                    .find(|(number, ticket)| !state.unfinished(ticket.id).contains(number));
                if let Some((number, ticket)) = ended {
                    return result(&state, ticket, *number);
                }
                // While the store fails, none of them would ever start.
                if turns.iter().all(|(number, ticket)| {
                    state
                        .running(ticket.id)
                        .is_none_or(|it| it.number != *number)
                }) {
                    state.outbox.require_flushed()?;
                }
            }
            // The engine holds the sender, so this cannot fail.
            let _ = changes.changed().await;
        }
    }

    async fn describe(&self, name: &str, whole: bool) -> Result<Ticket> {
        let found = self.ticket(name)?;
        let outdated = self.refresh_reviews(&found).await?;
        let state = self.crew.engine.state();
        let mut ticket = state.as_it_stands(state.store.ticket(found.id)?);
        review::mark_named(&mut ticket, &outdated);
        let read = |number| {
            let mut turn = result(&state, &ticket, number)?;
            if whole {
                let (mut entries, dropped) = state.store.entries(ticket.id, number)?;
                drop_echo(&mut entries, turn.reply.as_deref());
                (turn.steps, turn.steps_dropped) =
                    (Some(entries), (dropped > 0).then_some(dropped));
                turn.messages = Some(state.store.messages(ticket.id, number)?);
            }
            Ok(turn)
        };
        Ok(Ticket {
            summary: summarize(&state, &ticket)?,
            session: ticket.session.clone(),
            effort: ticket.choice.effort.clone(),
            access: ticket.choice.access,
            worktree: ticket.own_worktree().map(git::WorktreeRecord::public),
            reviews: ticket
                .reviews
                .iter()
                .map(|review| review.link.clone())
                .collect(),
            turns: (if whole { 1 } else { ticket.last_turn }..=ticket.last_turn)
                .map(read)
                .collect::<Result<_>>()?,
        })
    }
}

pub(super) fn turn_number(ticket: &TicketRecord, wanted: Option<u32>) -> Result<u32> {
    let (name, last) = (&ticket.name, ticket.last_turn);
    match wanted.unwrap_or(last) {
        number if (1..=last).contains(&number) => Ok(number),
        number => Err(ErrorKind::NotFound
            .because(format!("{name} has no turn {number}; its last is {last}"))
            .with_remedy(Remedy::ListTurns {
                ticket: name.to_owned(),
            })),
    }
}

fn result(state: &State, ticket: &TicketRecord, number: u32) -> Result<TurnResult> {
    let (mut result, stored) = match state.outbox.result(ticket.id, number) {
        Some(result) => (result.clone(), state.outbox.require_flushed()),
        None => (
            state.store.turn(ticket.id, number)?.result,
            state.store.require_in_place(),
        ),
    };
    result.warnings.extend(
        stored
            .err()
            .map(|error| format!("this result is not safely stored yet: {error}")),
    );
    if state
        .running(ticket.id)
        .is_some_and(|running| running.number == number)
    {
        result.status = TurnStatus::Running;
    }
    if !result.status.is_finished() {
        result.session.clone_from(&ticket.session);
    }
    Ok(result)
}

/// The model's last message is usually the reply, which the result already has.
fn drop_echo(entries: &mut Vec<Entry>, reply: Option<&str>) {
    let last = entries
        .iter()
        .enumerate()
        .rev()
        .find_map(|(index, entry)| match &entry.event {
            Event::Text { text } => Some((index, text.trim().trim_end_matches('…'))),
            _ => None,
        });
    if let Some((index, _)) =
        last.filter(|(_, text)| reply.is_some_and(|reply| reply.trim().starts_with(text)))
    {
        entries.remove(index);
    }
}

pub(super) fn summarize(state: &State, ticket: &TicketRecord) -> Result<TicketSummary> {
    let running = state.running(ticket.id);
    let milliseconds =
        |time: std::time::Duration| u64::try_from(time.as_millis()).unwrap_or(u64::MAX);
    Ok(TicketSummary {
        name: ticket.name.clone(),
        worker: ticket.worker.clone(),
        state: match running {
            Some(_) => TicketState::Working,
            None if ticket.done => TicketState::Done,
            None if ticket.ending.status.is_finished() => TicketState::Review,
            None => TicketState::Queued,
        },
        turn: ticket.last_turn,
        status: running
            .filter(|running| running.number == ticket.last_turn)
            .map_or(ticket.ending.status, |_| TurnStatus::Running),
        title: ticket.title.clone(),
        model: ticket.choice.model.clone(),
        updated_at: ticket.updated_at,
        elapsed_ms: running
            .map(|running| milliseconds(running.started.elapsed()))
            .or(ticket.ending.duration_ms),
        quiet_ms: running.map(|running| milliseconds(running.remote.quiet_for())),
        step: running.and_then(|running| running.step.clone()),
        lines: ticket.lines,
        error: ticket.ending.error.clone(),
        check_passed: ticket.ending.check_passed,
        review_of: ticket.review_of.clone(),
        review: review::latest(&state.store, ticket)?,
        merged: ticket.merged.clone(),
    })
}
