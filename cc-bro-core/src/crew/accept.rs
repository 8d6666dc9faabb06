//! Accepting a message: every refusal comes first, then it is stored, then it is acknowledged.

use jiff::Timestamp;

use super::admission::{admit_follow_up, obstacle, plan};
use super::draft::Draft;
use super::engine::{Job, State, require_checkout};
use super::roster::{Wish, Worker};
use super::settings::Settings;
use super::store::{Choice, Ending, Plan, Store, TicketRecord, TurnRecord};
use super::{
    Delivery, Happening, Message, Project, Receipt, SentMessage, TurnHandle, TurnResult, git, home,
    review,
};
use crate::crew::names::admit_name;
use crate::{Attachment, ErrorKind, Remedy, Result, text};

/// # Sending
impl Project {
    /// Sends a message to the ticket `name`, creating it or reopening it if need be.
    ///
    /// The message joins the running turn if the worker can be steered, and otherwise waits for a turn of its own.
    /// On an error nothing was stored and no worker got the prompt.
    pub async fn say(&self, name: &str, message: impl Into<Message>) -> Result<TurnHandle> {
        self.accept(name, message.into(), None).await
    }

    /// With `review`, the new ticket reviews that writer.
    pub(super) async fn accept(
        &self,
        name: &str,
        message: Message,
        review: Option<review::Request>,
    ) -> Result<TurnHandle> {
        admit_name("ticket", name)?;
        let _in_order = self.hold_ticket(name).await;
        let (engine, settings) = (&self.crew.engine, self.settings()?);
        self.crew.admit_sender(&settings)?;
        let existing = engine.state().store.ticket_named(self.id, name)?;
        let mut ticket = match existing {
            Some(ticket) => admit_follow_up(ticket, &message, review.is_some())?,
            None => self.new_ticket(name, &message, &settings, review.as_ref())?,
        };
        let worker = engine.worker(&ticket.worker)?;
        let mut plan = plan(&message, &ticket, &worker, &settings)?;
        engine.admit_turn(&engine.state(), &ticket)?;
        require_checkout(&self.checkout(&ticket))?;
        let chosen = self
            .choose(&worker, Wish::of(&message), &ticket.choice, &settings)
            .await?;
        plan.choice = Choice {
            access: plan.choice.access,
            ..chosen.choice.clone()
        };

        let (mut attachments, mut copies) = (Vec::new(), None);
        if !message.attach.is_empty() {
            let dir = copies.insert(home::scratch_dir(
                &engine.home.dir(self.attachments_dir())?,
                "files-",
            )?);
            attachments = Attachment::snapshot(&message.attach, dir.path()).await?;
            self.admit_attachments(&worker, &chosen, &attachments)
                .await?;
        }
        let draft = if message.worktree {
            Some(self.draft_worktree(name).await?)
        } else {
            None
        };
        ticket.worktree = draft
            .as_ref()
            .map(|draft| draft.worktree.clone())
            .or(ticket.worktree);
        let link = |store: &Store, ticket: &TicketRecord| {
            review
                .map(|review| review.link(store, ticket))
                .transpose()?;
            draft.iter().try_for_each(|draft| draft.claim(store))
        };
        let stored = self.commit(ticket, &worker, message, attachments, plan, link);
        if stored.is_err() && draft.is_some() {
            let _ = self.discard_draft().await;
        }
        let mut receipt = stored?;
        if let Some(Draft {
            worktree, warnings, ..
        }) = draft
        {
            (receipt.worktree, receipt.warnings) = (Some(worktree.public()), warnings);
        }
        let _ = copies.map(tempfile::TempDir::keep);
        Ok(TurnHandle {
            receipt,
            project: self.clone(),
        })
    }

    fn new_ticket(
        &self,
        name: &str,
        message: &Message,
        settings: &Settings,
        review: Option<&review::Request>,
    ) -> Result<TicketRecord> {
        let worker = message.worker.clone().or_else(|| settings.usual_worker()).ok_or_else(|| {
            let allowed = settings.allow.join(", ");
            ErrorKind::Invalid
                .because(format!("a new ticket needs a worker, and this project has no default; it allows: {allowed}"))
                .with_remedy(Remedy::NameWorker)
        })?;
        Ok(TicketRecord {
            project: self.id,
            name: name.to_owned(),
            title: title(&message.text),
            worker,
            choice: Choice {
                access: settings.access,
                ..Choice::default()
            },
            worktree: review.and_then(|review| review.writer.worktree.clone()),
            review_of: review.map(|review| review.writer.name.clone()),
            ..TicketRecord::default()
        })
    }

    /// Stores the message, and hands it to the running turn or to the queue. `link` stores what a new ticket brings.
    fn commit(
        &self,
        mut ticket: TicketRecord,
        worker: &Worker,
        message: Message,
        attachments: Vec<Attachment>,
        plan: Plan,
        link: impl FnOnce(&Store, &TicketRecord) -> Result<()>,
    ) -> Result<Receipt> {
        let engine = &self.crew.engine;
        let mut state = engine.state();
        let settings = state.settings(self.id)?;
        if ticket.id != 0 {
            // A turn may have ended since the ticket was read.
            ticket = state.store.ticket(ticket.id)?;
        }
        engine.admit_turn(&state, &ticket)?;
        ticket.title = message.title.as_deref().map_or(ticket.title, title);
        ticket.messages += 1;
        let obstacle = obstacle(&state, &ticket, worker, &message, &plan);
        let mut sent = SentMessage {
            text: message.text,
            at: Timestamp::now(),
            outcome: Delivery::Queued,
            delivered: None,
            attachments,
        };
        let Some(obstacle) = obstacle else {
            (sent.outcome, sent.delivered, ticket.updated_at) =
                (Delivery::Injected, Some(false), sent.at);
            state.store.durably(|store| {
                store.put_newest_ticket(&mut ticket)?;
                store.add_message(ticket.id, ticket.last_turn, &sent)
            })?;
            if let Some(running) = state.running_mut(ticket.id) {
                running.joined += 1;
                running.remote.add_steer(sent.text);
            }
            engine.post(&ticket, ticket.last_turn, Happening::Injected);
            return Ok(Receipt {
                outcome: Delivery::Injected,
                ..receipt(&ticket, &settings, None)
            });
        };
        if state.can_start(&ticket, &settings) {
            sent.outcome = Delivery::Started;
        }
        let job = state.store.durably(|store| {
            link(store, &ticket)?;
            self.add_turn(store, &mut ticket, plan, &[sent])
        })?;
        engine.enqueue(&mut state, &ticket, job);
        Ok(receipt(
            &ticket,
            &settings,
            wait_reason(&state, &ticket, obstacle),
        ))
    }

    pub(super) fn add_turn(
        &self,
        store: &Store,
        ticket: &mut TicketRecord,
        plan: Plan,
        messages: &[SentMessage],
    ) -> Result<Job> {
        ticket.last_turn += 1;
        (ticket.choice, ticket.ending) = (plan.choice.clone(), Ending::default());
        (ticket.done, ticket.updated_at) = (false, Timestamp::now());
        store.put_newest_ticket(ticket)?;
        let result = TurnResult {
            name: ticket.name.clone(),
            turn: ticket.last_turn,
            worker: ticket.worker.clone(),
            model: plan.choice.model.clone(),
            worktree: ticket.own_worktree().map(git::WorktreeRecord::public),
            ..TurnResult::default()
        };
        let turn = TurnRecord {
            plan,
            result,
            before: None,
            after: None,
        };
        store.put_turn(ticket.id, &turn)?;
        messages
            .iter()
            .try_for_each(|sent| store.add_message(ticket.id, ticket.last_turn, sent))?;
        let steers = messages
            .iter()
            .skip(1)
            .map(|sent| sent.text.clone())
            .collect();
        Ok(Job {
            turn,
            env: self.crew.env.clone(),
            checkout: self.checkout(ticket),
            steers,
        })
    }
}

fn title(text: &str) -> String {
    text::head(text.trim().lines().next().unwrap_or_default(), 100)
}

/// Why the ticket's last turn has not started, if it has not.
pub(super) fn wait_reason(
    state: &State,
    ticket: &TicketRecord,
    behind_another: &str,
) -> Option<String> {
    match state.unfinished(ticket.id).len() {
        1 if state.running(ticket.id).is_some() => None,
        1 => Some("the limit on running turns, `concurrency`, is reached".to_owned()),
        _ => Some(behind_another.to_owned()),
    }
}

pub(super) fn receipt(
    ticket: &TicketRecord,
    settings: &Settings,
    reason: Option<String>,
) -> Receipt {
    Receipt {
        name: ticket.name.clone(),
        turn: ticket.last_turn,
        outcome: if reason.is_some() {
            Delivery::Queued
        } else {
            Delivery::Started
        },
        reason,
        worker: ticket.worker.clone(),
        model: ticket.choice.model.clone(),
        effort: ticket.choice.effort.clone(),
        note: settings.of_worker(&ticket.worker, "note"),
        rules: settings.rules.clone(),
        worktree: None,
        warnings: Vec::new(),
    }
}
