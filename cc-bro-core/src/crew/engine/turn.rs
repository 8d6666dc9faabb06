//! One turn, phase by phase.
//!
//! It is [prepared](super::prepare). Then it [converses](super::converse) with the worker and
//! [verifies](super::verify) the reply, again and again until nothing is left to ask.
//!
//! The phases that use Git are boxed. Their futures are large, and a turn would otherwise hold the
//! largest for as long as it waits for its worker.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::Engine;
use super::converse::Prompt;
use super::outbox::Write;
use super::prepare::Warm;
use super::queue::Job;
use super::sync::Synced;
use super::verify::Verifier;
use super::workspace::Workspace;
use crate::crew::review;
use crate::crew::store::{Outcome, TicketRecord, TurnRecord};
use crate::sync::catch_panic;
use crate::{Conversation, Env, Input, Live, Result};

pub(super) struct Turn<'a> {
    pub engine: &'a Arc<Engine>,
    /// As it was when its lane opened. Read what may have changed from the store.
    pub ticket: &'a TicketRecord,
    /// The sender's.
    pub env: Env,
    pub checkout: PathBuf,
    pub record: TurnRecord,
    /// As much of it as is known so far.
    pub outcome: Outcome,
    pub live: Live,
}

impl<'a> Turn<'a> {
    /// Runs a turn to its end. The outcome has an `error` unless it completed.
    pub async fn run(
        engine: &'a Arc<Engine>,
        ticket: &'a TicketRecord,
        job: Job,
        live: Live,
        warm: &mut Option<Warm>,
    ) -> (TurnRecord, Outcome) {
        let mut turn = Self {
            engine,
            ticket,
            env: job.env,
            checkout: job.checkout,
            record: job.turn,
            outcome: Outcome::default(),
            live,
        };
        turn.record.started_at = Some(Timestamp::now());
        let mut workspace = None;
        let phases = Box::pin(turn.run_phases(job.input, warm, &mut workspace));
        let result = catch_panic("cc-bro", phases).await;
        turn.seal();
        if let Some(warm) = warm {
            if result.is_err() {
                warm.conversation.close().await;
            }
            turn.outcome.session = warm.conversation.session().map(str::to_owned);
        }
        turn.outcome.error = result.err();
        // Also after a failure: what a worker left half done is what the manager most needs to see.
        if let Some(workspace) = &workspace {
            Box::pin(turn.note_changes(workspace)).await;
        }
        turn.outcome.usage = turn.live.usage();
        turn.outcome.context = turn.live.context();
        turn.outcome.denied = turn.live.denied().to_vec();
        turn.outcome.left_questions = turn.live.left_questions().to_vec();
        turn.outcome.warnings = turn.live.warnings().to_vec();
        (turn.record, turn.outcome)
    }

    async fn run_phases(
        &mut self,
        mut input: Input,
        warm: &mut Option<Warm>,
        workspace: &mut Option<Workspace>,
    ) -> Result<()> {
        let settings = self.validate(&input)?;
        let workspace = workspace.insert(Box::pin(self.open_workspace(&settings, warm)).await?);
        Box::pin(self.finish_sync(workspace, &settings)).await?;
        if let Some(request) = self.record.plan.sync.clone() {
            match Box::pin(self.sync(workspace, &request, &settings)).await? {
                Synced::Request(text) => input.text = text,
                Synced::Reply(text) => self.outcome.reply = Some(text),
            }
        }
        self.introduce_predecessors(&mut input)?;
        let (conversation, verifier) = Box::pin(self.prepare(workspace, &settings, warm)).await?;
        self.converse_and_verify(conversation, verifier, workspace, input)
            .await?;
        if self.ticket.is_review() {
            self.outcome.verdict = self.outcome.reply.as_deref().map(review::verdict);
        }
        Ok(())
    }

    async fn converse_and_verify(
        &mut self,
        conversation: &mut Conversation,
        mut verifier: Verifier,
        workspace: &mut Workspace,
        input: Input,
    ) -> Result<()> {
        let mut prompt = Prompt::first(input, verifier.schema());
        // A sync without a conflict has its reply already, and calls no model for a failed check.
        if self.outcome.reply.is_some() {
            let _unsent_request = Box::pin(verifier.verify(self, workspace)).await?;
            match self.seal_or_take_steer() {
                Some(steer) => prompt = Prompt::Steer(steer),
                None => return Ok(()),
            }
        }
        loop {
            self.converse(conversation, prompt, verifier.schema())
                .await?;
            prompt = if let Some(request) = Box::pin(verifier.verify(self, workspace)).await? {
                request
            } else if let Some(steer) = self.seal_or_take_steer() {
                Prompt::Steer(steer)
            } else {
                return Ok(());
            };
        }
    }

    /// Sends the record, as it stands, on its way to the store.
    pub fn save(&self) {
        let write = Write::Turn(Box::new(self.record.clone()));
        self.engine.lock().outbox.push(self.ticket.id, write);
    }
}
