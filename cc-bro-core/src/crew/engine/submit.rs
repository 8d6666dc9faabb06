//! Taking in a message that was validated: it is stored, and joins the running turn or gets its
//! own.
//!
//! Both happen under the lock on the queue, under which a turn is also sealed. So a message that
//! races the end of a turn is either seen by that turn or given the next one.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::Engine;
use super::queue::{Job, State};
use crate::crew::model::{Delivery, Happening, Message, Plan, Receipt, SentMessage, Settings};
use crate::crew::store::{Store, TicketRecord, TurnRecord};
use crate::{Answer, Attachment, Env, ErrorKind, Input, Remedy, Result, text};

const MAX_QUEUED_PER_TICKET: usize = 100;
const MAX_UNFINISHED: usize = 10_000;

/// Messages past this many wait for a turn of their own.
const MAX_JOINED: usize = 1000;

const MAX_TITLE_BYTES: usize = 100;

/// Where a sender's turns run.
pub(in crate::crew) struct Sender {
    pub env: Env,
    pub checkout: PathBuf,
}

pub(in crate::crew) struct Submission {
    /// A new ticket's ID is 0.
    pub ticket: TicketRecord,
    pub message: Message,
    /// The copies of the message's files.
    pub attachments: Vec<Attachment>,
    pub plan: Plan,
    /// Whether the worker takes a message during a turn.
    pub steering: bool,
    pub sender: Sender,
}

/// A turn that got no answer, with its messages.
pub(in crate::crew) struct Unanswered {
    pub number: u32,
    /// How it is to run this time.
    pub plan: Plan,
    pub messages: Vec<SentMessage>,
}

impl Engine {
    /// Refuses a further turn for a ticket that, or a crew that, can take no more.
    pub fn require_room(self: &Arc<Self>, ticket: &TicketRecord) -> Result<()> {
        self.require_room_in(&mut self.lock(), ticket)
    }

    /// Stores a message, and hands it to the running turn or to the queue. The caller then syncs.
    ///
    /// `also_store` runs in the transaction that stores a new turn.
    pub fn submit(
        self: &Arc<Self>,
        mut submission: Submission,
        also_store: impl FnOnce(&Store, &TicketRecord) -> Result<()>,
    ) -> Result<Receipt> {
        let mut state = self.lock();
        self.require_room_in(&mut state, &submission.ticket)?;
        if submission.ticket.id != 0 {
            // A turn may have ended since the ticket was read.
            submission.ticket = self.store.lock().ticket(submission.ticket.id)?;
        }
        let settings = self.settings(submission.ticket.project)?;
        let obstacle = submission.obstacle(&state);
        let Submission {
            mut ticket,
            message,
            attachments,
            plan,
            sender,
            ..
        } = submission;
        if let Some(text) = &message.title {
            ticket.title = title(text);
        } else if ticket.id == 0 {
            ticket.title = title(&message.text);
        }
        ticket.keep_options_of(&message);
        ticket.messages += 1;
        let mut sent = SentMessage {
            text: message.text,
            at: Timestamp::now(),
            outcome: Delivery::Queued,
            delivered: None,
            attachments,
        };

        let Some(obstacle) = obstacle else {
            self.inject(&mut state, &mut ticket, sent)?;
            return Ok(receipt(&ticket, &settings, Delivery::Injected));
        };
        if self.can_start(&state, &ticket) {
            sent.outcome = Delivery::Started;
        }
        ticket.choice = plan.choice.clone();
        let job = self.store.lock().commit(|store| {
            also_store(store, &ticket)?;
            add_turn(store, &mut ticket, plan, vec![sent], &sender)
        })?;
        self.enqueue(&mut state, &ticket, job);
        Ok(receipt_of_turn(&state, &ticket, &settings, obstacle))
    }

    /// Stores and queues a new turn for each of these. The caller then syncs.
    pub fn resubmit(
        self: &Arc<Self>,
        ticket: &TicketRecord,
        turns: Vec<Unanswered>,
        sender: &Sender,
    ) -> Result<Receipt> {
        let mut state = self.lock();
        self.require_room_in(&mut state, ticket)?;
        let settings = self.settings(ticket.project)?;
        let mut ticket = self.store.lock().ticket(ticket.id)?;
        let jobs: Vec<Job> = self.store.lock().commit(|store| {
            turns
                .into_iter()
                .map(|turn| repeat_turn(store, &mut ticket, turn, sender))
                .collect()
        })?;
        for job in jobs {
            self.enqueue(&mut state, &ticket, job);
        }
        let reason = "it follows the other repeated turns";
        Ok(receipt_of_turn(&state, &ticket, &settings, reason))
    }

    /// Gives an answer to the running turn; without `question`, to whichever it waits on.
    pub fn answer(
        &self,
        ticket: &TicketRecord,
        question: Option<&str>,
        answer: Answer,
    ) -> Result<Receipt> {
        let settings = self.settings(ticket.project)?;
        let state = self.lock();
        let running = state.running(ticket.id);
        let waiting = running.and_then(|running| running.remote.question());
        let (Some(running), Some(waiting)) = (running, waiting) else {
            return Err(ErrorKind::Invalid
                .because(format!("{} waits for no answer", ticket.name))
                .with_remedy(Remedy::FollowUp {
                    ticket: ticket.name.clone(),
                }));
        };
        running
            .remote
            .answer(question.unwrap_or(&waiting.id), answer)?;
        Ok(Receipt {
            turn: running.number,
            model: running.choice.model.clone(),
            effort: running.choice.effort.clone(),
            ..receipt(ticket, &settings, Delivery::Injected)
        })
    }

    fn require_room_in(self: &Arc<Self>, state: &mut State, ticket: &TicketRecord) -> Result<()> {
        self.require_open()?;
        self.flush(state);
        state.outbox.require_flushed()?;
        let busy = |cause| {
            ErrorKind::Busy
                .because(cause)
                .with_hint("Send the message again later.")
        };
        if state.unfinished(ticket.id).len() > MAX_QUEUED_PER_TICKET {
            let name = &ticket.name;
            return Err(busy(format!(
                "{name} has {MAX_QUEUED_PER_TICKET} turns queued"
            )));
        }
        if self.activity.borrow().turns >= MAX_UNFINISHED {
            return Err(busy(format!("{MAX_UNFINISHED} turns are unfinished")));
        }
        Ok(())
    }

    fn inject(
        &self,
        state: &mut State,
        ticket: &mut TicketRecord,
        mut sent: SentMessage,
    ) -> Result<()> {
        sent.outcome = Delivery::Injected;
        sent.delivered = Some(false);
        ticket.updated_at = sent.at;
        self.store.lock().commit(|store| {
            store.put_newest_ticket(ticket)?;
            store.add_message(ticket.id, ticket.last_turn, &sent)
        })?;
        if let Some(running) = state.running_mut(ticket.id) {
            running.joined += 1;
            running.remote.add_steer(sent.text);
        }
        self.feed
            .post(ticket, ticket.last_turn, Happening::Injected);
        Ok(())
    }
}

impl Submission {
    /// Why the message cannot join the running turn, if it cannot.
    fn obstacle(&self, state: &State) -> Option<&'static str> {
        let Self {
            ticket, message, ..
        } = self;
        if !self.attachments.is_empty() {
            return Some("attachments wait for the next turn");
        }
        let running = state.running(ticket.id);
        let Some(running) = running.filter(|running| running.number == ticket.last_turn) else {
            return Some("earlier messages are waiting");
        };
        if message.queue {
            Some("it was asked to wait for the next turn")
        } else if !self.steering {
            Some("this worker cannot be steered during a turn")
        } else if self.plan.choice.ask != running.choice.ask {
            Some("a change to whether the worker may ask needs a new turn")
        } else if self.plan.choice.network != running.choice.network {
            Some("a change to the network needs a new turn")
        } else if self.plan.choice != running.choice {
            Some("another model, effort or access needs a new turn")
        } else if message.check.is_some() || message.fix.is_some() || message.schema.is_some() {
            Some("a check or a schema needs a new turn")
        } else if running.sealed || running.joined >= MAX_JOINED {
            Some("the running turn is ending")
        } else {
            None
        }
    }
}

/// Stores the ticket's next turn. The first of `messages` begins it, and the others join it.
fn add_turn(
    store: &Store,
    ticket: &mut TicketRecord,
    plan: Plan,
    messages: Vec<SentMessage>,
    sender: &Sender,
) -> Result<Job> {
    ticket.last_turn += 1;

    ticket.done = false;
    ticket.updated_at = Timestamp::now();
    store.put_newest_ticket(ticket)?;
    let turn = TurnRecord {
        number: ticket.last_turn,
        plan,
        ..TurnRecord::default()
    };
    store.put_turn(ticket.id, &turn)?;
    for sent in &messages {
        store.add_message(ticket.id, turn.number, sent)?;
    }
    let mut messages = messages.into_iter();
    let first = messages
        .next()
        .ok_or_else(|| ErrorKind::Store.because("the turn's message is missing"))?;
    let mut input = Input::from(first.text);
    input.attachments = first.attachments;
    Ok(Job {
        turn,
        input,
        steers: messages.map(|sent| sent.text).collect(),
        env: sender.env.clone(),
        checkout: sender.checkout.clone(),
        after: ticket.awaited_ticket(),
    })
}

fn repeat_turn(
    store: &Store,
    ticket: &mut TicketRecord,
    unanswered: Unanswered,
    sender: &Sender,
) -> Result<Job> {
    let Unanswered {
        number,
        plan,
        mut messages,
    } = unanswered;
    for sent in &mut messages {
        sent.at = Timestamp::now();
        if sent.delivered.is_some() {
            sent.delivered = Some(false);
        }
    }
    let job = add_turn(store, ticket, plan, messages, sender)?;
    let mut turn = store.turn(ticket.id, number)?;
    turn.retried_as = Some(job.turn.number);
    store.put_turn(ticket.id, &turn)?;
    Ok(job)
}

fn title(text: &str) -> String {
    let first_line = text.trim().lines().next().unwrap_or_default();
    text::head(first_line, MAX_TITLE_BYTES)
}

/// The receipt for the ticket's last turn. `obstacle` says why it waits, if it is behind another.
fn receipt_of_turn(
    state: &State,
    ticket: &TicketRecord,
    settings: &Settings,
    obstacle: &str,
) -> Receipt {
    let reason = if state.unfinished(ticket.id).len() > 1 {
        obstacle
    } else if state.is_busy(ticket.awaited_ticket()) {
        "it waits for the ticket that it starts from"
    } else if state.running(ticket.id).is_none() {
        "the limit on running turns, `concurrency`, is reached"
    } else {
        return receipt(ticket, settings, Delivery::Started);
    };
    Receipt {
        reason: Some(reason.to_owned()),
        ..receipt(ticket, settings, Delivery::Queued)
    }
}

fn receipt(ticket: &TicketRecord, settings: &Settings, outcome: Delivery) -> Receipt {
    Receipt {
        name: ticket.name.clone(),
        turn: ticket.last_turn,
        outcome,
        reason: None,
        worker: ticket.worker.clone(),
        model: ticket.choice.model.clone(),
        effort: ticket.choice.effort.clone(),
        note: settings.of_worker(&ticket.worker, "note"),
        rules: settings.rules.clone(),
        worktree: None,
        dir: None,
        quota: Vec::new(),
        spent: None,
        warnings: Vec::new(),
    }
}
