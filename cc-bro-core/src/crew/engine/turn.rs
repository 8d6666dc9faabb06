//! One turn, phase by phase.
//!
//! It is [prepared](super::prepare). Then it [converses](super::converse) with the worker and
//! [verifies](super::verify) the reply, again and again until nothing is left to ask.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Engine;
use super::converse::Prompt;
use super::outbox::Write;
use super::prepare::Warm;
use super::queue::Job;
use super::verify::Verifier;
use crate::crew::git::Snapshots;
use crate::crew::model::Snapshot;
use crate::crew::review;
use crate::crew::store::{Outcome, TicketRecord, TurnRecord};
use crate::sync::catch_panic;
use crate::{Access, Conversation, Env, ErrorKind, Event, Input, Live, Result};

const GIT_DEADLINE: Duration = Duration::from_secs(120);

/// How long Git may go on once the turn has been stopped.
const GIT_GRACE: Duration = Duration::from_secs(3);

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
        let result = catch_panic("cc-bro", turn.run_phases(job.input, warm)).await;
        turn.seal();
        if let Some(warm) = warm {
            if result.is_err() {
                warm.conversation.close().await;
            }
            turn.outcome.session = warm.conversation.session().map(str::to_owned);
        }
        turn.outcome.error = result.err();
        // Also after a failure: what a worker left half done is what the manager most needs to see.
        turn.note_changes().await;
        turn.outcome.usage = turn.live.usage();
        turn.outcome.denied = turn.live.denied().to_vec();
        turn.outcome.warnings = turn.live.warnings().to_vec();
        (turn.record, turn.outcome)
    }

    async fn run_phases(&mut self, input: Input, warm: &mut Option<Warm>) -> Result<()> {
        let (conversation, verifier) = self.prepare(&input, warm).await?;
        self.converse_and_verify(conversation, verifier, input)
            .await?;
        if self.ticket.review_of.is_some() {
            self.outcome.verdict = self.outcome.reply.as_deref().map(review::verdict);
        }
        Ok(())
    }

    async fn converse_and_verify(
        &mut self,
        conversation: &mut Conversation,
        mut verifier: Verifier,
        input: Input,
    ) -> Result<()> {
        let mut prompt = Prompt::first(input, verifier.schema());
        loop {
            self.converse(conversation, prompt, verifier.schema())
                .await?;
            prompt = if let Some(request) = verifier.verify(self).await? {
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

    fn snapshots(&self) -> Snapshots {
        self.engine.snapshots(self.ticket.project, &self.env)
    }

    pub async fn snapshot(&mut self) -> Option<Snapshot> {
        let snapshots = self.snapshots();
        let checkout = self.checkout.clone();
        self.ask_git(snapshots.take(&checkout)).await.flatten()
    }

    async fn note_changes(&mut self) {
        let Some(before) = self.record.before.clone() else {
            return;
        };
        let Some(after) = self.snapshot().await else {
            return;
        };
        let snapshots = self.snapshots();
        self.outcome.changes = self.ask_git(snapshots.changes(&before, &after)).await;
        if after.has_submodules && self.record.plan.choice.access != Access::ReadOnly {
            let warning = "`changes` does not list files inside submodules";
            self.live.emit(Event::warning(warning));
        }
        self.record.after = Some(after);
    }

    /// Trouble with Git costs a turn its evidence, not its work, and never its ending.
    async fn ask_git<T>(&mut self, question: impl Future<Output = Result<T>>) -> Option<T> {
        let remote = self.live.remote();
        let deadline = async {
            tokio::select! {
                () = remote.stopped() => tokio::time::sleep(GIT_GRACE).await,
                () = tokio::time::sleep(GIT_DEADLINE) => {}
            }
        };
        let answer = tokio::select! {
            answer = catch_panic("cc-bro", question) => answer,
            () = deadline => Err(ErrorKind::Stalled.because("Git took too long")),
        };
        if let Err(error) = &answer {
            let warning = format!("changes are unknown: {error}");
            self.live.emit(Event::warning(warning));
        }
        answer.ok()
    }
}
