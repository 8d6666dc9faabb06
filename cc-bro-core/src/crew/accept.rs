//! Accepting a message: every refusal comes first, then it is stored, then it is acknowledged.

use std::time::Duration;

use jiff::Timestamp;

use super::answer::Schema;
use super::engine::{Job, State, require_checkout};
use super::roster::Worker;
use super::settings::Settings;
use super::store::{Choice, Ending, Plan, Store, TicketRecord, TurnRecord};
use super::{Happening, Message, Outcome, Project, Receipt, SentMessage, TurnResult, admit_name, git, home, review};
use crate::{Access, Attachment, ErrorKind, Result, text};

const MAX_FIX_ROUNDS: u32 = 20;

/// Messages past this many wait for a turn of their own.
const MAX_JOINED: usize = 1000;

/// A message that is on disk. Dropping this does not stop its turn.
#[derive(Clone, Debug)]
pub struct Accepted {
    /// What will happen to it.
    pub receipt: Receipt,
    pub(super) project: Project,
}

impl Accepted {
    /// Waits for the end of the turn that carries the message. A turn that fails is still a result.
    pub async fn wait(&self) -> Result<TurnResult> {
        self.project.wait(&self.receipt.name, Some(self.receipt.turn)).await
    }

    /// Like [`wait`](Self::wait), but after `limit` returns the turn as it then stands.
    pub async fn wait_for(&self, limit: Duration) -> Result<TurnResult> {
        let unfinished = |_| self.project.turn(&self.receipt.name, Some(self.receipt.turn));
        tokio::time::timeout(limit, self.wait()).await.unwrap_or_else(unfinished)
    }
}

impl Project {
    /// Sends a message to the ticket `name`, creating it or reopening it if need be.
    ///
    /// The message joins the running turn if the worker can be steered, and otherwise waits for a turn of its own.
    /// On an error nothing was stored and no worker got the prompt.
    pub async fn say(&self, name: &str, message: impl Into<Message>) -> Result<Accepted> {
        self.accept(name, message.into(), None).await
    }

    /// With `review`, the new ticket reviews that writer.
    pub(super) async fn accept(
        &self,
        name: &str,
        message: Message,
        review: Option<review::Request>,
    ) -> Result<Accepted> {
        admit_name("ticket", name)?;
        let _in_order = self.hold_ticket(name).await;
        let (engine, settings) = (&self.crew.engine, self.settings()?);
        settings.admit_sender(&self.crew.env)?;
        let existing = engine.state()?.store.ticket_named(self.id, name)?;
        let mut ticket = match existing {
            Some(ticket) => admit_follow_up(ticket, &message, review.is_some())?,
            None => self.draft(name, &message, &settings, review.as_ref())?,
        };
        let worker = engine.worker(&ticket.worker)?;
        let mut plan = plan(&message, &ticket, &worker, &settings)?;
        require_checkout(&self.checkout(&ticket))?;
        let chosen = self.choose(&worker, &message, &ticket.choice, &settings).await?;
        plan.choice = Choice { access: plan.choice.access, ..chosen.choice.clone() };

        let (mut attachments, mut copies) = (Vec::new(), None);
        if !message.attach.is_empty() {
            let dir = copies.insert(home::scratch_dir(&engine.home.dir(self.attachments_dir())?, "files-")?);
            attachments = Attachment::snapshot(&message.attach, dir.path()).await?;
            self.admit_attachments(&worker, &chosen, &attachments).await?;
        }
        let mut warnings = Vec::new();
        if message.worktree {
            let _one_at_a_time = self.hold_repository().await;
            let parent = engine.home.project_dir(self.id, "worktrees")?;
            ticket.worktree = Some(git::WorktreeRecord::create(&self.git(), &parent, name, &mut warnings).await?);
        }
        let created = ticket.worktree.clone().filter(|_| message.worktree);
        let stored = self.commit(ticket, &worker, message, attachments, plan, review);
        if let (Err(_), Some(worktree)) = (&stored, &created) {
            let _ = worktree.remove(&self.git()).await;
        }
        let receipt = Receipt { warnings, worktree: created.map(|worktree| worktree.public()), ..stored? };
        let _ = copies.map(tempfile::TempDir::keep);
        Ok(Accepted { receipt, project: self.clone() })
    }

    fn draft(
        &self,
        name: &str,
        message: &Message,
        settings: &Settings,
        review: Option<&review::Request>,
    ) -> Result<TicketRecord> {
        let worker = message.worker.clone().or_else(|| settings.default_worker()).ok_or_else(|| {
            let allowed = settings.allowed().join(", ");
            ErrorKind::Invalid
                .because(format!("a new ticket needs a worker, and this project has no default; it allows: {allowed}"))
                .with_hint("Add `--worker ID`, or run `cc-bro config set default_worker ID`.")
        })?;
        Ok(TicketRecord {
            project: self.id,
            name: name.to_owned(),
            title: title(&message.text),
            worker,
            choice: Choice { access: settings.access(), ..Choice::default() },
            worktree: review.and_then(|review| review.writer.worktree.clone()),
            review_of: review.map(|review| review.writer.name.clone()),
            ..TicketRecord::default()
        })
    }

    /// Stores the message, and hands it to the running turn or to the queue.
    fn commit(
        &self,
        mut ticket: TicketRecord,
        worker: &Worker,
        message: Message,
        attachments: Vec<Attachment>,
        plan: Plan,
        review: Option<review::Request>,
    ) -> Result<Receipt> {
        let engine = &self.crew.engine;
        let mut state = engine.state()?;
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
            outcome: Outcome::Queued,
            delivered: None,
            attachments,
        };
        let Some(obstacle) = obstacle else {
            (sent.outcome, sent.delivered, ticket.updated_at) = (Outcome::Injected, Some(false), sent.at);
            state.store.durably(|store| {
                store.put_newest_ticket(&mut ticket)?;
                store.add_message(ticket.id, ticket.last_turn, &sent)
            })?;
            if let Some(running) = state.running_mut(ticket.id) {
                running.joined += 1;
                running.remote.steer(sent.text);
            }
            engine.post(&ticket, ticket.last_turn, Happening::Injected);
            return Ok(Receipt { outcome: Outcome::Injected, ..receipt(&ticket, &settings, None) });
        };
        if state.can_start(&ticket, &settings) {
            sent.outcome = Outcome::Started;
        }
        let job = state.store.durably(|store| {
            review.map_or(Ok(()), |review| review.link(store, &ticket))?;
            self.add_turn(store, &mut ticket, plan, &[sent])
        })?;
        engine.enqueue(&mut state, &ticket, job);
        Ok(receipt(&ticket, &settings, wait_reason(&state, &ticket, obstacle)))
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
        let turn = TurnRecord { plan, result, before: None, after: None };
        store.put_turn(ticket.id, &turn)?;
        messages.iter().try_for_each(|sent| store.add_message(ticket.id, ticket.last_turn, sent))?;
        let steers = messages.iter().skip(1).map(|sent| sent.text.clone()).collect();
        Ok(Job { turn, env: self.crew.env.clone(), checkout: self.checkout(ticket), steers })
    }
}

fn title(text: &str) -> String {
    text::head(text.trim().lines().next().unwrap_or_default(), 100)
}

fn admit_follow_up(ticket: TicketRecord, message: &Message, is_new_review: bool) -> Result<TicketRecord> {
    let name = &ticket.name;
    let cause = match &message.worker {
        _ if is_new_review => format!("there is already a ticket named {name}"),
        Some(other) if *other != ticket.worker => format!("{name} belongs to {}, not {other}", ticket.worker),
        _ if message.worktree => format!("{name} has begun, and only a ticket's first message can ask for a worktree"),
        _ if ticket.review_of.is_some() && message.access.is_some_and(|access| access != Access::ReadOnly) => {
            format!("{name} is a review, which stays read-only")
        }
        _ => return Ok(ticket),
    };
    Err(ErrorKind::Invalid.because(cause).with_hint("Leave that option out, or use a new ticket name."))
}

/// Everything about the turn that needs no word from the CLI.
fn plan(message: &Message, ticket: &TicketRecord, worker: &Worker, settings: &Settings) -> Result<Plan> {
    let access = message.access.unwrap_or(ticket.choice.access);
    settings.admit(&worker.id, access)?;
    worker.descriptor.admit_access(access)?;
    worker.descriptor.admit_prompt(&message.text)?;
    let schema = message.schema.as_ref().map(Schema::compile).transpose()?;
    if let Some(schema) = schema.filter(|_| worker.descriptor.max_argument_bytes.is_some()) {
        worker.descriptor.admit_prompt(&schema.ask(message.text.as_str().into()).text)?;
    }
    let usual_check = || settings.text("check").filter(|_| access != Access::ReadOnly);
    let check = message.check.clone().or_else(usual_check).filter(|command| !command.trim().is_empty());
    if message.fix > MAX_FIX_ROUNDS || (message.fix > 0 && check.is_none()) {
        return Err(ErrorKind::Invalid
            .because(format!("fixing needs a check, and at most {MAX_FIX_ROUNDS} rounds"))
            .with_hint("Add `--check COMMAND`, or run `cc-bro config set check COMMAND`."));
    }
    Ok(Plan {
        choice: Choice { access, ..Choice::default() },
        check,
        fix: message.fix,
        schema: message.schema.clone(),
        definition: worker.definition.clone(),
    })
}

/// Why the message cannot join the running turn, if it cannot.
fn obstacle(
    state: &State,
    ticket: &TicketRecord,
    worker: &Worker,
    message: &Message,
    plan: &Plan,
) -> Option<&'static str> {
    Some(match state.running(ticket.id) {
        _ if !message.attach.is_empty() => "attachments wait for the next turn",
        Some(running) if running.number == ticket.last_turn => match running {
            _ if message.queue => "it was asked to wait for the next turn",
            _ if !worker.descriptor.steering => "this worker cannot be steered during a turn",
            _ if plan.choice != ticket.choice => "another model, effort or access needs a new turn",
            _ if message.check.is_some() || message.fix > 0 || message.schema.is_some() => {
                "a check or a schema needs a new turn"
            }
            running if running.sealed || running.joined >= MAX_JOINED => "the running turn is ending",
            _ => return None,
        },
        _ => "earlier messages are waiting",
    })
}

/// Why the ticket's last turn has not started, if it has not.
pub(super) fn wait_reason(state: &State, ticket: &TicketRecord, behind_another: &str) -> Option<String> {
    match state.unfinished(ticket.id).len() {
        1 if state.running(ticket.id).is_some() => None,
        1 => Some("the limit on running turns, `concurrency`, is reached".to_owned()),
        _ => Some(behind_another.to_owned()),
    }
}

pub(super) fn receipt(ticket: &TicketRecord, settings: &Settings, reason: Option<String>) -> Receipt {
    Receipt {
        name: ticket.name.clone(),
        turn: ticket.last_turn,
        outcome: if reason.is_some() { Outcome::Queued } else { Outcome::Started },
        reason,
        worker: ticket.worker.clone(),
        model: ticket.choice.model.clone(),
        effort: ticket.choice.effort.clone(),
        note: settings.of_worker(&ticket.worker, "note"),
        rules: settings.text("rules"),
        worktree: None,
        warnings: Vec::new(),
    }
}
