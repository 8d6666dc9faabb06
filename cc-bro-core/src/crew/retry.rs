//! Sending unanswered turns again.

use jiff::Timestamp;

use super::accept::{receipt, wait_reason};
use super::engine::{Job, require_checkout};
use super::roster::Wish;
use super::settings::Settings;
use super::store::{Store, TicketRecord, TurnRecord};
use super::{Project, SentMessage, TurnHandle, TurnStatus};
use crate::{ErrorKind, Remedy, Result};

/// A turn that got no answer, with its messages.
type Unanswered = (TurnRecord, Vec<SentMessage>);

impl Project {
    /// Sends the ticket's trailing failed, stopped or interrupted turns again, in order, as new turns.
    ///
    /// The receipt is that of the last of them.
    pub async fn retry(&self, name: &str) -> Result<TurnHandle> {
        let _in_order = self.hold_ticket(name).await;
        let (engine, settings, ticket) = (&self.crew.engine, self.settings()?, self.ticket(name)?);
        self.crew.admit_sender(&settings)?;
        require_checkout(&self.checkout(&ticket))?;
        let unanswered = self.unanswered(&ticket)?;
        for turn in &unanswered {
            self.admit_again(&ticket, turn, &settings).await?;
        }

        let mut state = engine.state();
        let mut ticket = state.store.ticket(ticket.id)?;
        engine.admit_turn(&state, &ticket)?;
        let mut repeat = |store: &Store, (mut old, mut messages): Unanswered| {
            for sent in &mut messages {
                (sent.at, sent.delivered) = (Timestamp::now(), sent.delivered.and(Some(false)));
            }
            let job = self.add_turn(store, &mut ticket, old.plan.clone(), &messages)?;
            old.result.retried_as = Some(ticket.last_turn);
            store.put_turn(ticket.id, &old).map(|()| job)
        };
        let jobs: Vec<Job> = state.store.durably(|store| {
            unanswered
                .into_iter()
                .map(|turn| repeat(store, turn))
                .collect()
        })?;
        jobs.into_iter()
            .for_each(|job| engine.enqueue(&mut state, &ticket, job));
        let reason = wait_reason(&state, &ticket, "it follows the other repeated turns");
        Ok(TurnHandle {
            receipt: receipt(&ticket, &settings, reason),
            project: self.clone(),
        })
    }

    fn unanswered(&self, ticket: &TicketRecord) -> Result<Vec<Unanswered>> {
        let (state, name) = (self.crew.engine.state(), &ticket.name);
        state.require_idle(ticket)?;
        let mut unanswered = Vec::new();
        for number in (1..=ticket.last_turn).rev() {
            match state.store.turn(ticket.id, number)? {
                turn if turn.result.status == TurnStatus::Completed
                    || turn.result.retried_as.is_some() =>
                {
                    break;
                }
                turn => unanswered.insert(0, (turn, state.store.messages(ticket.id, number)?)),
            }
        }
        if unanswered.is_empty() {
            return Err(ErrorKind::Invalid
                .because(format!(
                    "the last turn of {name} completed, so there is nothing to retry"
                ))
                .with_remedy(Remedy::FollowUp {
                    ticket: name.to_owned(),
                }));
        }
        Ok(unanswered)
    }

    /// The settings and the CLI may have changed since the turn was first accepted.
    async fn admit_again(
        &self,
        ticket: &TicketRecord,
        (turn, messages): &Unanswered,
        settings: &Settings,
    ) -> Result<()> {
        settings.admit(&ticket.worker, turn.plan.choice.access)?;
        let worker = self
            .crew
            .engine
            .worker_as(&ticket.worker, turn.plan.definition.clone())?;
        let files = messages.first().map_or(&[][..], |sent| &sent.attachments);
        let wish = Wish {
            model: None,
            effort: None,
            has_files: !files.is_empty(),
        };
        let chosen = self
            .choose(&worker, wish, &turn.plan.choice, settings)
            .await?;
        if files.is_empty() {
            Ok(())
        } else {
            self.admit_attachments(&worker, &chosen, files).await
        }
    }
}
