//! Reading tickets, waiting for their turns, stopping them and marking them done.

use super::Project;
use crate::crew::engine::Reader;
use crate::crew::model::{
    Happening, ListQuery, Ticket, TicketList, TicketSummary, TurnResult, WorktreeRecord,
};
use crate::crew::store::TicketRecord;
use crate::crew::workers;
use crate::{ErrorKind, Remedy, Result};

/// # Reading, waiting and closing
impl Project {
    /// Lists tickets, the one with the newest message first.
    pub fn list(&self, query: ListQuery) -> Result<TicketList> {
        let reader = self.engine().read();
        let limit = query.limit.unwrap_or(usize::MAX);
        // One transaction spares taking SQLite's lock for each ticket.
        reader.store.transaction(|store| {
            let mut records = store.list_tickets(self.id, query.limit(limit.saturating_add(1)))?;
            let more = records.len() > limit;
            records.truncate(limit);
            let tickets = records
                .into_iter()
                .map(|ticket| reader.summary(&reader.as_it_stands(ticket)))
                .collect::<Result<_>>()?;
            Ok(TicketList { tickets, more })
        })
    }

    /// A ticket with its last turn.
    pub async fn show(&self, name: &str) -> Result<Ticket> {
        self.describe(name, |reader, ticket| {
            Ok(vec![reader.result(ticket, ticket.last_turn)?])
        })
        .await
    }

    /// A ticket with every turn, each with its messages and steps.
    pub async fn history(&self, name: &str) -> Result<Ticket> {
        self.describe(name, |reader, ticket| {
            (1..=ticket.last_turn)
                .map(|number| reader.history(ticket, number))
                .collect()
        })
        .await
    }

    /// A turn as it stands now; without a number, the last one accepted.
    pub fn turn(&self, name: &str, turn: Option<u32>) -> Result<TurnResult> {
        let ticket = self.ticket(name)?;
        let number = turn_number(&ticket, turn)?;
        self.engine().read().result(&ticket, number)
    }

    /// Waits for the end of a turn; without a number, of the last one accepted. Cancel safe.
    ///
    /// A turn that fails is still `Ok`: see [`TurnResult::success`]. A turn with a question does
    /// not end until that is answered: see [`wait_any_or_question`](Self::wait_any_or_question).
    pub async fn wait(&self, name: &str, turn: Option<u32>) -> Result<TurnResult> {
        self.wait_any(&[(name, turn)]).await
    }

    /// Waits until any of these turns has ended. Of several that have, the first is returned.
    pub async fn wait_any(&self, turns: &[(&str, Option<u32>)]) -> Result<TurnResult> {
        self.wait_until(turns, false).await
    }

    /// Like [`wait_any`](Self::wait_any), and also returns a turn that waits for an answer.
    ///
    /// That turn is still running, and has a [`question`](TurnResult::question). It is one of
    /// `turns`, or an earlier turn of the same ticket that holds one of them up.
    pub async fn wait_any_or_question(&self, turns: &[(&str, Option<u32>)]) -> Result<TurnResult> {
        self.wait_until(turns, true).await
    }

    async fn wait_until(
        &self,
        turns: &[(&str, Option<u32>)],
        or_question: bool,
    ) -> Result<TurnResult> {
        if turns.is_empty() {
            return Err(ErrorKind::Invalid.because("there is no ticket to wait for"));
        }
        let mut activity = self.engine().watch_activity();
        let mut awaited = Vec::new();
        for (name, turn) in turns {
            let ticket = self.ticket(name)?;
            let number = turn_number(&ticket, *turn)?;
            awaited.push((ticket, number));
        }
        loop {
            if let Some(mut result) = self.first_ended(&awaited)? {
                if let Err(error) = self.engine().store.sync().await {
                    result.warn_unstored(&error);
                }
                return Ok(result);
            }
            if or_question && let Some(result) = self.first_asking(&awaited)? {
                return Ok(result);
            }
            // The engine holds the sender, so this cannot fail.
            let _ = activity.changed().await;
        }
    }

    /// Waits until all of these turns have ended, and returns their results in the same order.
    ///
    /// It returns sooner, with each turn as it stands, if one of them waits on a question.
    pub async fn wait_all(&self, turns: &[(&str, Option<u32>)]) -> Result<Vec<TurnResult>> {
        let mut numbered = Vec::new();
        for (name, turn) in turns {
            numbered.push((*name, Some(turn_number(&self.ticket(name)?, *turn)?)));
        }
        let mut unfinished = numbered.clone();
        while !unfinished.is_empty() {
            let result = self.wait_any_or_question(&unfinished).await?;
            if !result.status.is_finished() {
                // The turn that asks stands in for one that is queued behind it.
                let asking = (result.name.as_str(), Some(result.turn));
                if !numbered.contains(&asking)
                    && let Some(queued) = numbered.iter_mut().rfind(|it| it.0 == asking.0)
                {
                    queued.1 = asking.1;
                }
                break;
            }
            unfinished.retain(|turn| *turn != (result.name.as_str(), Some(result.turn)));
        }
        numbered
            .into_iter()
            .map(|(name, turn)| self.turn(name, turn))
            .collect()
    }

    /// Stops the running turn, cancels the queued ones and ends all of the worker's processes.
    ///
    /// Returns the numbers of the turns that were unfinished, once they have ended. The next
    /// message resumes the ticket.
    pub async fn stop(&self, name: &str) -> Result<Vec<u32>> {
        self.crew
            .require_may_manage(&*self.settings()?, "stop a ticket")?;
        let ticket = self.ticket(name)?;
        Ok(self.engine().stop(ticket.id).await)
    }

    /// Marks a ticket done, with its finished reviews, and ends their workers.
    ///
    /// Nothing is deleted, and a message reopens it. A ticket with an unfinished turn is `Busy`.
    pub async fn mark_done(&self, name: &str) -> Result<TicketSummary> {
        self.crew
            .require_may_manage(&*self.settings()?, "accept a ticket")?;
        let ticket = self.ticket(name)?;
        self.refresh_worktree(&ticket).await;
        self.close_ticket(&ticket).await?;
        for review in &ticket.reviews {
            let review = self.ticket(&review.link.name)?;
            if let Err(error) = self.close_ticket(&review).await
                && error.kind != ErrorKind::Busy
            {
                return Err(error);
            }
        }
        let ticket = self.ticket(name)?;
        self.engine().read().summary(&ticket)
    }

    async fn close_ticket(&self, ticket: &TicketRecord) -> Result<()> {
        let engine = self.engine();
        {
            let reader = engine.read();
            reader.require_idle(ticket)?;
            reader.store.commit(|store| {
                workers::record_acceptance(store, &store.ticket(ticket.id)?)?;
                store.settle(ticket.id)?;
                store.edit_ticket(ticket.id, |ticket| {
                    ticket.done = true;
                    ticket.accepted = true;
                })
            })?;
        }
        engine.feed.post(ticket, ticket.last_turn, Happening::Done);
        engine.close_worker(ticket.id).await;
        engine.store.sync().await
    }

    fn first_ended(&self, turns: &[(TicketRecord, u32)]) -> Result<Option<TurnResult>> {
        let reader = self.engine().read();
        for (ticket, number) in turns {
            if !reader.is_unfinished(ticket.id, *number) {
                return reader.result(ticket, *number).map(Some);
            }
        }
        // While the store fails, none of them would ever start.
        if !turns
            .iter()
            .any(|(ticket, number)| reader.is_running(ticket.id, *number))
        {
            reader.require_working_store()?;
        }
        Ok(None)
    }

    fn first_asking(&self, turns: &[(TicketRecord, u32)]) -> Result<Option<TurnResult>> {
        let reader = self.engine().read();
        for (ticket, awaited) in turns {
            if let Some((number, question)) = reader.question(ticket.id)
                && number <= *awaited
            {
                let mut result = reader.result(ticket, number)?;
                result.question = Some(question);
                return Ok(Some(result));
            }
        }
        Ok(None)
    }

    async fn describe(
        &self,
        name: &str,
        read_turns: impl FnOnce(&Reader, &TicketRecord) -> Result<Vec<TurnResult>>,
    ) -> Result<Ticket> {
        let found = self.ticket(name)?;
        self.refresh_if_stale(&found).await;
        let outdated = self.refresh_evidence(&found).await?;
        let reader = self.engine().read();
        let mut ticket = reader.as_it_stands(reader.store.ticket(found.id)?);
        outdated.apply(&mut ticket);
        Ok(Ticket {
            summary: reader.summary(&ticket)?,
            turns: read_turns(&reader, &ticket)?,
            worktree: ticket.own_worktree().map(WorktreeRecord::public),
            worktree_absent: ticket.own_worktree().is_some_and(|it| !it.exists()),
            session: ticket.session,
            effort: ticket.choice.effort,
            access: ticket.choice.access,
            reviews: ticket
                .reviews
                .into_iter()
                .map(|review| review.link)
                .collect(),
        })
    }
}

/// The number of the turn that was asked for; by default the last.
pub(super) fn turn_number(ticket: &TicketRecord, wanted: Option<u32>) -> Result<u32> {
    let last = ticket.last_turn;
    let number = wanted.unwrap_or(last);
    if (1..=last).contains(&number) {
        return Ok(number);
    }
    let name = &ticket.name;
    Err(ErrorKind::NotFound
        .because(format!("{name} has no turn {number}; its last is {last}"))
        .with_remedy(Remedy::ListTurns {
            ticket: name.clone(),
        }))
}
