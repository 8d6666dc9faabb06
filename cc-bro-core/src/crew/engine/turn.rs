//! Running one turn: exchanges with the worker until the turn's conditions hold.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::outbox::Write;
use super::{Engine, Job};
use crate::crew::answer::Schema;
use crate::crew::git::{Snapshot, Snapshots};
use crate::crew::settings::Settings;
use crate::crew::store::{TicketRecord, TurnRecord};
use crate::crew::{TurnStatus, check, review};
use crate::process::Host;
use crate::sync::{lock, without_panic};
use crate::token::digest;
use crate::transport::SessionSpec;
use crate::{Conversation, ErrorKind, Event, Input, Live, Remedy, Result, Steer, platform};

const GIT_DEADLINE: Duration = Duration::from_secs(120);

/// How long Git may go on once the turn has been stopped.
const GIT_GRACE: Duration = Duration::from_secs(3);

/// A ticket's conversation, kept between turns.
pub(super) struct Warm {
    pub conversation: Conversation,
    /// A digest of everything that its process was started with.
    setup: String,
}

pub(super) struct Run<'a> {
    pub engine: &'a Arc<Engine>,
    pub ticket: &'a TicketRecord,
    pub job: Job,
    pub live: Live,
}

impl Run<'_> {
    pub async fn perform(mut self, warm: &mut Option<Warm>) -> (TurnRecord, Result<()>) {
        let outcome = without_panic(self.attempt(warm)).await;
        self.seal(true);
        // Also after a failure: what a worker left half done is what the manager most needs to see.
        self.note_changes().await;
        let result = &mut self.job.turn.result;
        result.session = warm
            .as_ref()
            .and_then(|warm| warm.conversation.session())
            .map(Into::into);
        result.usage = self.live.usage();
        result.denied = self.live.denied().to_vec();
        result.warnings = self.live.warnings().to_vec();
        (self.job.turn, outcome)
    }

    async fn attempt(&mut self, warm: &mut Option<Warm>) -> Result<()> {
        self.job.turn.result.status = TurnStatus::Running;
        self.job.turn.result.started_at = Some(Timestamp::now());
        let settings = self.engine.settings(self.ticket.project)?;
        settings.admit(&self.ticket.worker, self.job.turn.plan.choice.access)?;
        require_checkout(&self.job.checkout)?;
        let input = self.first_input()?;
        let host = self.engine.home.host(&self.job.env, &self.job.checkout);
        let conversation = self.conversation(&host, warm).await?;
        conversation.set_stall_limit(
            Some(Duration::from_secs(settings.stall_seconds)).filter(|limit| !limit.is_zero()),
        );
        self.job.turn.before = self.snapshot().await;
        self.engine.state().outbox.push(
            self.ticket.id,
            Write::Begin(Box::new(self.job.turn.clone())),
        );
        let outcome = self.converse(conversation, input, &host, &settings).await;
        if outcome.is_err() {
            conversation.close().await;
        }
        outcome
    }

    fn first_input(&self) -> Result<Input> {
        let messages = self
            .engine
            .state()
            .store
            .messages(self.ticket.id, self.job.turn.result.turn)?;
        let first = messages
            .into_iter()
            .next()
            .ok_or_else(|| ErrorKind::Store.because("the turn's message is missing"))?;
        if let Some(gone) = first.attachments.iter().find(|file| {
            !file
                .path
                .metadata()
                .is_ok_and(|copy| copy.len() == file.bytes)
        }) {
            let error = ErrorKind::UnsupportedInput
                .because(format!("the stored copy of {} is gone", gone.name));
            return Err(error.with_remedy(Remedy::AttachAgain));
        }
        Ok(Input {
            attachments: first.attachments,
            ..first.text.into()
        })
    }

    /// The warm conversation if it was started just as this turn would start it, else a new one that resumes it.
    async fn conversation<'w>(
        &self,
        host: &Host,
        warm: &'w mut Option<Warm>,
    ) -> Result<&'w mut Conversation> {
        let plan = &self.job.turn.plan;
        let worker = self
            .engine
            .worker_as(&self.ticket.worker, plan.definition.clone())?;
        let program = worker.find(host)?;
        let env: Vec<_> = host.env().inherited().collect();
        // A process stays in its directory when that is moved and another takes the path.
        let dir = (host.dir(), platform::file_identity(host.dir()).ok());
        let setup = (
            platform::file_stamp(&program),
            program,
            dir,
            env,
            &plan.choice,
            &plan.definition,
        );
        let setup = digest(format!("{setup:?}"));
        if let Some(outdated) = warm.as_mut().filter(|warm| warm.setup != setup) {
            outdated.conversation.close().await;
            *warm = None;
        }
        let resume = self.engine.state().store.ticket(self.ticket.id)?.session;
        let warm = warm.get_or_insert_with(|| {
            let choice = plan.choice.clone();
            let spec = SessionSpec {
                host: host.clone(),
                resume,
                model: choice.model,
                effort: choice.effort,
                access: choice.access,
            };
            Warm {
                conversation: Conversation::new(worker.transport, spec),
                setup,
            }
        });
        Ok(&mut warm.conversation)
    }

    async fn converse(
        &mut self,
        conversation: &mut Conversation,
        mut first: Input,
        host: &Host,
        settings: &Settings,
    ) -> Result<()> {
        let plan = self.job.turn.plan.clone();
        let schema = plan.schema.as_ref().map(Schema::compile).transpose()?;
        first.text.extend(schema.as_ref().map(Schema::request));
        let mut next = (first, None);
        let (mut repaired, mut fixes, mut checks) = (false, 0, 0);
        loop {
            let (input, carried) = next;
            let result = &mut self.job.turn.result;
            (result.reply, result.answer, result.check) = (None, None, None);
            let reply = conversation
                .run(
                    Input {
                        schema: plan.schema.clone(),
                        ..input
                    },
                    carried,
                    &mut self.live,
                )
                .await?;
            let reply = result.reply.insert(reply);
            match schema.as_ref().map(|schema| schema.read(reply)).transpose() {
                Ok(answer) => result.answer = answer,
                Err(misfit) if repaired => return Err(misfit),
                Err(misfit) => {
                    (repaired, next) = (true, (Schema::repair_request(&misfit).into(), None));
                    continue;
                }
            }
            if let Some(command) = &plan.check {
                checks += 1;
                let deadline = Duration::from_secs(settings.check_seconds);
                let check = result
                    .check
                    .insert(check::run(host, command, deadline, checks, &mut self.live).await?);
                if !check.passed && fixes < plan.fix {
                    (fixes, next) = (fixes + 1, (check.fix_request(command).into(), None));
                    continue;
                }
            }
            match self.seal(false) {
                Some(late) => next = (late.text.into(), Some(late.id)),
                None => break,
            }
        }
        let result = &mut self.job.turn.result;
        result.verdict = self
            .ticket
            .review_of
            .as_ref()
            .and(result.reply.as_deref())
            .map(review::verdict);
        Ok(())
    }

    /// Closes the turn to further messages, unless one has yet to reach the model and the turn can go on.
    ///
    /// Messages are injected under the same lock, so each is either returned here or given a turn of its own.
    fn seal(&self, regardless: bool) -> Option<Steer> {
        let mut state = lock(&self.engine.state);
        let late = self.live.remote().undelivered().into_iter().next();
        state.running_mut(self.ticket.id)?.sealed |= regardless || late.is_none();
        late
    }

    fn snapshots(&self) -> Snapshots {
        Snapshots::new(self.engine, self.ticket.project, &self.job.env)
    }

    async fn snapshot(&mut self) -> Option<Snapshot> {
        let (snapshots, checkout) = (self.snapshots(), self.job.checkout.clone());
        self.ask_git(snapshots.take(&checkout)).await.flatten()
    }

    async fn note_changes(&mut self) {
        let Some(before) = self.job.turn.before.clone() else {
            return;
        };
        let Some(after) = self.snapshot().await else {
            return;
        };
        let snapshots = self.snapshots();
        self.job.turn.result.changes = self.ask_git(snapshots.changes(&before, &after)).await;
        if after.has_submodules && self.job.turn.plan.choice.access != crate::Access::ReadOnly {
            self.live.emit(Event::warning(
                "`changes` does not list files inside submodules",
            ));
        }
        self.job.turn.after = Some(after);
    }

    /// Trouble with Git costs a turn its evidence, not its work, and never its ending.
    async fn ask_git<T>(&mut self, question: impl Future<Output = Result<T>>) -> Option<T> {
        let remote = self.live.remote();
        let patience = async {
            let _ = tokio::time::timeout(GIT_DEADLINE, remote.stopped()).await;
            tokio::time::sleep(GIT_GRACE).await;
        };
        let outcome = tokio::select! {
            outcome = question => outcome,
            () = patience => Err(ErrorKind::Stalled.because("Git took too long")),
        };
        outcome
            .inspect_err(|error| {
                self.live
                    .emit(Event::warning(format!("changes are unknown: {error}")))
            })
            .ok()
    }
}

pub(in crate::crew) fn require_checkout(dir: &Path) -> Result<()> {
    let error = || {
        ErrorKind::NotFound.because(format!(
            "the ticket's checkout, {}, no longer exists",
            dir.display()
        ))
    };
    dir.is_dir()
        .then_some(())
        .ok_or_else(|| error().with_hint("Restore the directory, or start a new ticket."))
}
