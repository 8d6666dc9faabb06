//! Sending a message: every refusal comes first, then it is stored, then it is acknowledged.

use std::collections::BTreeSet;

use tempfile::TempDir;

use super::{Project, TurnHandle, validate};
use crate::crew::engine::{Sender, Submission, Unanswered};
use crate::crew::model::names::validate_name;
use crate::crew::model::{Choice, Message, Receipt, Settings, TurnStatus, WorktreeRecord};
use crate::crew::review::{self, NewReview};
use crate::crew::store::TicketRecord;
use crate::crew::workers::{Chosen, ModelRequest, Worker};
use crate::{Attachment, ErrorKind, Remedy, Result, scratch};

/// The copies of a message's files. They are removed again unless they are kept.
#[derive(Default)]
struct Copies {
    files: Vec<Attachment>,
    dir: Option<TempDir>,
}

/// # Sending
impl Project {
    /// Sends a message to the ticket `name`, creating it or reopening it if need be.
    ///
    /// The message joins the running turn if the worker can be steered, and otherwise waits for a
    /// turn of its own. This returns once the message is on disk; await the handle for the result.
    ///
    /// On an error nothing was stored and no worker got the prompt. The error is `NotAllowed` if
    /// the settings forbid the worker or its access, `UnsupportedInput` if a file would not reach
    /// the model, `Busy` if the queue is full or the ticket is [held](Self::open), and `Invalid`
    /// for a bad name, text or option. A name is 1 to 64 ASCII letters, digits, `-`, `_` or `.`,
    /// and starts with a letter or a digit.
    pub async fn say(&self, name: &str, message: impl Into<Message>) -> Result<TurnHandle> {
        let mut message = message.into();
        if message.findings {
            let writer = self.ticket(name)?;
            message.text = review::findings(&self.store(), &writer, &message.text)?;
        }
        self.send(name, message, None).await
    }

    /// Sends a message, waits for its turn, and returns the answer as a `T`.
    ///
    /// The worker is given `T`'s JSON Schema, with its doc comments. A turn that does not
    /// [succeed](crate::TurnResult::succeeded) is an error. This needs the feature `schemars`.
    ///
    /// ```no_run
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Triage {
    ///     /// The names of the tests that fail.
    ///     failing: Vec<String>,
    /// }
    ///
    /// # async fn example(project: cc_bro_core::Project) -> cc_bro_core::Result<()> {
    /// let triage: Triage = project.ask("triage", "Run the tests.").await?;
    /// # Ok(()) }
    /// ```
    #[cfg(feature = "schemars")]
    pub async fn ask<T>(&self, name: &str, message: impl Into<Message>) -> Result<T>
    where
        T: schemars::JsonSchema + serde::de::DeserializeOwned,
    {
        let message = message.into().schema(schemars::schema_for!(T).to_value());
        self.say(name, message).await?.await?.answer_as()
    }

    /// Sends the ticket's [unanswered](crate::crew::TicketSummary::unanswered) turns again.
    ///
    /// Turns that were stopped since the last one that completed are sent again too. Each becomes a
    /// new turn, in order, with the ticket's present check. The handle is that of the last of them.
    ///
    /// The error is `Busy` while the ticket has an unfinished turn, and `Invalid` if there is
    /// nothing to send.
    pub async fn retry(&self, name: &str) -> Result<TurnHandle> {
        let _guard = self.hold_ticket(name).await;
        let ticket = self.ticket(name)?;
        self.crew.require_may_delegate(&*self.settings()?)?;
        self.require_checkout(&ticket)?;
        self.settle_interrupted(&ticket).await;
        let mut turns = self.unanswered(&ticket)?;
        for turn in &mut turns {
            validate::plan_check(&mut turn.plan, &ticket, &*self.settings()?);
            self.validate_again(&ticket, turn).await?;
        }
        let receipt = self
            .engine()
            .resubmit(&ticket, turns, &self.sender(&ticket))?;
        Ok(self.acknowledge(receipt).await)
    }

    /// With `review`, the ticket is new, and reviews that writer.
    pub(super) async fn send(
        &self,
        name: &str,
        message: Message,
        review: Option<NewReview>,
    ) -> Result<TurnHandle> {
        validate_name("ticket", name)?;
        let _guard = self.hold_ticket(name).await;
        let engine = self.engine();
        let settings = self.settings()?;
        self.crew.require_may_delegate(&settings)?;
        let mut ticket = self.addressee(name, &message, &settings, review.as_ref())?;
        let start = self.start_of(&message).await?;
        if let Some(start) = &start {
            start.pass_on(&mut ticket);
        }
        let worker = engine.workers.get(&ticket.worker)?;
        let mut plan = validate::plan(&message, &ticket, &worker, &settings)?;
        engine.require_room(&ticket)?;
        engine.require_not_held(&ticket)?;
        self.require_checkout(&ticket)?;
        self.settle_interrupted(&ticket).await;
        let request = ModelRequest::of(&message);
        let chosen = self
            .workers()?
            .choose(&worker, request, &ticket.choice)
            .await?;
        plan.choice.model.clone_from(&chosen.choice.model);
        plan.choice.effort.clone_from(&chosen.choice.effort);
        let copies = self.copy_files(&message, &worker, &chosen).await?;
        let mut warnings = Vec::new();
        let mut worktree = None;
        if let Some(start) = &start {
            warnings.extend(self.plan_worktree(&mut ticket, start).await?);
            worktree = ticket.worktree.as_ref().map(WorktreeRecord::public);
        }
        let checkout = self.checkout(&ticket);

        let submission = Submission {
            sender: self.sender(&ticket),
            ticket,
            message,
            attachments: copies.files,
            plan,
            steering: worker.descriptor.steering,
        };
        let mut receipt = engine.submit(submission, |store, ticket| {
            if let Some(review) = review {
                review.link(store, ticket)?;
            }
            Ok(())
        })?;
        // The stored message now refers to these copies.
        if let Some(dir) = copies.dir {
            let _path = dir.keep();
        }
        receipt.worktree = worktree;
        if self.is_found_from_below {
            receipt.dir = Some(checkout);
        }
        receipt.warnings.extend(warnings);
        Ok(self.acknowledge(receipt).await)
    }

    /// The ticket that a message is for. A new one is not stored yet.
    fn addressee(
        &self,
        name: &str,
        message: &Message,
        settings: &Settings,
        review: Option<&NewReview>,
    ) -> Result<TicketRecord> {
        if let Some(ticket) = self.store().ticket_named(self.id, name)? {
            if review.is_some() {
                return Err(ErrorKind::Busy
                    .because(format!("a ticket named {name} was made meanwhile"))
                    .with_hint("Ask for the review again."));
            }
            validate::follow_up(&ticket, message)?;
            return Ok(ticket);
        }
        let Some(worker) = message.worker.clone().or_else(|| settings.usual_worker()) else {
            let cause = format!(
                "a new ticket needs a worker, and this project has no default; it allows: {}",
                settings.allow.join(", ")
            );
            return Err(ErrorKind::Invalid
                .because(cause)
                .with_remedy(Remedy::NameWorker));
        };
        let mut ticket = TicketRecord {
            project: self.id,
            name: name.to_owned(),
            worker,
            choice: Choice {
                access: settings.access,
                ..Choice::default()
            },
            ..TicketRecord::default()
        };
        if self.root != self.usual_root {
            ticket.dir = Some(self.root.clone());
        }
        if let Some(review) = review {
            review.shape(&mut ticket);
        }
        Ok(ticket)
    }

    async fn copy_files(
        &self,
        message: &Message,
        worker: &Worker,
        chosen: &Chosen,
    ) -> Result<Copies> {
        if message.attach.is_empty() {
            return Ok(Copies::default());
        }
        let parent = self.engine().home.dir(self.attachments_dir())?;
        let dir = scratch::dir(&parent, "files-")?;
        let files = Attachment::snapshot(&message.attach, dir.path()).await?;
        self.workers()?
            .validate_attachments(worker, chosen, &files)
            .await?;
        Ok(Copies {
            files,
            dir: Some(dir),
        })
    }

    fn sender(&self, ticket: &TicketRecord) -> Sender {
        Sender {
            env: self.crew.env.clone(),
            checkout: self.checkout(ticket),
        }
    }

    /// Waits until the message is on the disk. Its turn may have begun, so this cannot refuse.
    async fn acknowledge(&self, mut receipt: Receipt) -> TurnHandle {
        self.add_allowance(&mut receipt);
        if let Err(error) = self.engine().store.sync().await {
            let warning = format!("the message was sent, but may not survive a power cut: {error}");
            receipt.warnings.push(warning);
        }
        TurnHandle {
            receipt,
            project: self.clone(),
        }
    }

    fn unanswered(&self, ticket: &TicketRecord) -> Result<Vec<Unanswered>> {
        let reader = self.engine().read();
        reader.require_idle(ticket)?;
        let mut numbers = BTreeSet::from_iter(reader.unanswered(ticket.id)?);
        for number in (1..=ticket.last_turn).rev() {
            let turn = reader.store.turn(ticket.id, number)?;
            let completed = turn
                .ending()
                .is_some_and(|ending| ending.status == TurnStatus::Completed);
            if completed || turn.retried_as.is_some() {
                break;
            }
            numbers.insert(number);
        }
        let mut turns = Vec::new();
        for number in numbers {
            turns.push(Unanswered {
                number,
                plan: reader.store.turn(ticket.id, number)?.plan,
                messages: reader.store.messages(ticket.id, number)?,
            });
        }
        if turns.is_empty() {
            let name = &ticket.name;
            return Err(ErrorKind::Invalid
                .because(format!(
                    "the last turn of {name} completed, so there is nothing to retry"
                ))
                .with_remedy(Remedy::FollowUp {
                    ticket: name.clone(),
                }));
        }

        Ok(turns)
    }

    /// The settings and the CLI may have changed since the turn was first accepted.
    async fn validate_again(&self, ticket: &TicketRecord, unanswered: &Unanswered) -> Result<()> {
        let plan = &unanswered.plan;
        self.settings()?
            .require_allowed(&ticket.worker, &plan.choice)?;
        let worker = self
            .engine()
            .workers
            .with_definition(&ticket.worker, plan.definition.clone())?;
        let files = unanswered
            .messages
            .first()
            .map_or(&[][..], |sent| &sent.attachments);
        let request = ModelRequest {
            has_files: !files.is_empty(),
            ..ModelRequest::default()
        };
        let workers = self.workers()?;
        let chosen = workers.choose(&worker, request, &plan.choice).await?;
        workers.validate_attachments(&worker, &chosen, files).await
    }
}
