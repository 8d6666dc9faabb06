//! One conversation with one worker, under the rules that hold for every transport.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::input::validate_text;
use crate::process::Host;
use crate::process::tree::GRACE;
use crate::sync::without_panic;
use crate::transport::{Descriptor, Probe, Session, SessionSpec, Transport};
use crate::{Error, ErrorKind, Input, Live, Result};

/// How long a turn may go without progress, unless told otherwise.
pub(crate) const DEFAULT_STALL: Duration = Duration::from_secs(1800);

/// A conversation with a worker, with no crew and no database.
///
/// The worker starts with the first turn and stays warm. A turn succeeds only with a final answer,
/// from the same session, after every follow-up has reached the model. After a failure or a stop no
/// process is left, and the next turn resumes the session. Keep [`session`](Self::session) to
/// resume it in another program.
///
/// Dropping a turn half way, as a timeout does, or dropping the conversation, kills the worker at
/// once, and blocks for the few milliseconds that this takes. [`Remote::stop`](crate::Remote::stop)
/// and [`close`](Self::close) ask first.
///
/// ```no_run
/// use cc_bro_core::process::Host;
/// use cc_bro_core::transport::{SessionSpec, Transport};
/// use cc_bro_core::{Conversation, Env};
///
/// # async fn example(transport: impl Transport) -> cc_bro_core::Result<()> {
/// let host = Host::new(Env::current(), "my-repo", "my-data");
/// let mut chat = Conversation::new(transport, SessionSpec::new(host));
/// println!("{}", chat.say("What does this repository do?").await?);
/// chat.close().await;
/// # Ok(()) }
/// ```
pub struct Conversation {
    transport: Box<dyn Transport>,
    descriptor: Descriptor,
    spec: SessionSpec,
    id: Arc<OnceLock<String>>,
    /// A turn takes it away while it runs, so that dropping the turn ends the worker.
    warm: Option<Worker>,
    stall: Option<Duration>,
}

/// A session, once it has opened, and the processes behind it.
struct Worker {
    session: Option<Box<dyn Session>>,
    host: Host,
}

impl Drop for Worker {
    fn drop(&mut self) {
        // The session goes last: a closed stdin could end the CLI before its descendants are
        // listed.
        self.host.kill_processes();
        if std::panic::catch_unwind(AssertUnwindSafe(|| drop(self.session.take()))).is_err() {
            tracing::error!("a transport panicked while its session was dropped");
        }
    }
}

impl Conversation {
    /// Prepares a conversation. Nothing is started yet.
    pub fn new(transport: impl Transport, spec: SessionSpec) -> Self {
        Self {
            descriptor: transport.describe(),
            transport: Box::new(transport),
            id: Arc::new(spec.resume.clone().map(OnceLock::from).unwrap_or_default()),
            spec,
            warm: None,
            stall: Some(DEFAULT_STALL),
        }
    }

    /// Fails a turn that shows no progress for this long. The default is 30 minutes; `None` waits
    /// for ever.
    pub fn set_stall_limit(&mut self, limit: Option<Duration>) {
        self.stall = limit;
    }

    /// The worker's ID for this conversation, once it has one.
    pub fn session(&self) -> Option<&str> {
        self.id.get().map(String::as_str)
    }

    /// Sends a prompt and returns the final answer.
    pub async fn say(&mut self, input: impl Into<Input>) -> Result<String> {
        self.turn(input, &mut Live::default()).await
    }

    /// Like [`say`](Self::say), with events, steering and stop through `live`.
    ///
    /// Attachments are checked against the transport and against what the CLI says of the model.
    pub async fn turn(&mut self, input: impl Into<Input>, live: &mut Live) -> Result<String> {
        let input = input.into();
        self.descriptor
            .validate_access(self.spec.access, self.spec.host.sandbox().is_enabled())?;
        self.descriptor
            .validate_choice(self.spec.model.as_deref(), self.spec.effort.as_deref())?;
        self.descriptor
            .validate_network(self.spec.network, self.spec.access)?;
        validate_text(&input.text)?;
        self.descriptor.validate_argument(&input.text)?;
        self.validate_attachments(&input).await?;
        self.run(input, None, live).await
    }

    /// Ends the worker's processes. A later turn resumes the conversation.
    pub async fn close(&mut self) {
        if let Some(worker) = self.warm.take() {
            worker.host.end_processes().await;
        }
    }

    /// Lets a worker that [can](Descriptor::with_early_start) start before its turn, `live`, does.
    #[cfg(feature = "crew")]
    pub(crate) async fn start_early(&mut self, live: &Live) -> Result<()> {
        if self.warm.is_none() {
            self.spec.takes_questions = live.takes_questions();
            let mut worker = self.new_worker();
            let opening = self.transport.open(self.spec_for(&worker));
            worker.session = Some(without_panic(opening).await?);
            self.warm = Some(worker);
        }
        Ok(())
    }

    /// Whether a session is open, and so may hold processes.
    #[cfg(feature = "crew")]
    pub(crate) fn is_warm(&self) -> bool {
        self.warm.is_some()
    }

    /// Whether cc-bro, rather than the CLI or nothing, bounds what the worker writes.
    #[cfg(feature = "crew")]
    pub(crate) fn is_confined_by_host(&self) -> bool {
        let confine = self.spec.host.sandbox().is_enabled();
        self.descriptor.is_confined_by_host(confine)
    }

    /// The names of the programs that the worker left running, which closing would end.
    #[cfg(feature = "crew")]
    pub(crate) async fn background_programs(&mut self) -> Vec<String> {
        match self.warm.as_ref().map(|worker| worker.host.clone()) {
            Some(host) => host.background_programs().await,
            None => Vec::new(),
        }
    }

    fn new_worker(&self) -> Worker {
        let spec = &self.spec;
        Worker {
            session: None,
            host: spec.host.for_worker(&self.descriptor, spec.access),
        }
    }

    fn spec_for(&self, worker: &Worker) -> SessionSpec {
        SessionSpec {
            host: worker.host.clone(),
            resume: self.id.get().cloned(),
            access: self.descriptor.level_for_cli(self.spec.access),
            ..self.spec.clone()
        }
    }

    async fn validate_attachments(&mut self, input: &Input) -> Result<()> {
        if input.attachments.is_empty() {
            return Ok(());
        }
        crate::attachment::validate_sizes(
            input
                .attachments
                .iter()
                .map(|file| (file.name.as_str(), file.bytes)),
        )?;
        let probe = Probe::of(&*self.transport, &self.spec.host).await?;
        let model = self.spec.model.as_deref().or(probe.default_model());
        for file in &input.attachments {
            self.descriptor.validate_attachment(
                file,
                probe
                    .inputs
                    .unwrap_or(self.descriptor.inputs)
                    .get(file.modality),
            )?;
            file.validate_for_model(model, probe.inputs_of(model).get(file.modality))?;
        }
        Ok(())
    }

    /// Runs an input that was already validated, then any follow-up that the worker did not take,
    /// in order.
    ///
    /// `carried` is the steer that `input` stands for, if it is one.
    pub(crate) async fn run(
        &mut self,
        mut input: Input,
        mut carried: Option<u32>,
        live: &mut Live,
    ) -> Result<String> {
        crate::attachment::warn_of_shrinking(&self.descriptor, &input.attachments, live).await;
        let schema = input.schema.clone();
        loop {
            let reply = self.exchange(input, carried, live).await?;
            if let Some(steer) = carried {
                live.confirm_steer(steer);
            }
            let Some(late) = live.remote().undelivered().into_iter().next() else {
                return Ok(reply);
            };
            input = late.text.into();
            input.schema.clone_from(&schema);
            carried = Some(late.id);
        }
    }

    async fn exchange(
        &mut self,
        input: Input,
        carried: Option<u32>,
        live: &mut Live,
    ) -> Result<String> {
        let remote = live.remote();
        let stall = self.stall;
        let has_died = self
            .warm
            .iter()
            .flat_map(|worker| &worker.session)
            .any(|session| !session.is_alive());
        let was_taking_questions = self.spec.takes_questions;
        self.spec.takes_questions = live.takes_questions();
        if has_died || remote.is_stopped() || was_taking_questions != live.takes_questions() {
            self.close().await;
        }
        if remote.is_stopped() {
            return Err(Error::stopped());
        }
        let mut worker = self.warm.take().unwrap_or_else(|| self.new_worker());
        let spec = self.spec_for(&worker);
        live.begin_exchange(Arc::clone(&self.id), carried);
        live.set_worker(worker.host.clone());
        let work = async {
            let session = match &mut worker.session {
                Some(session) => session,
                closed => closed.insert(self.transport.open(spec).await?),
            };
            session.turn(input, live).await
        };
        let stop = async {
            remote.stopped().await;
            if remote.is_heard() {
                tokio::time::sleep(GRACE).await;
            }
        };
        let outcome = tokio::select! {
            outcome = without_panic(work) => outcome,
            never = worker.host.track_descendants() => match never {},
            () = stop => Err(Error::stopped()),
            () = remote.stalled(stall) => {
                let seconds = stall.unwrap_or_default().as_secs_f32();
                let cause = format!("the worker made no progress for {seconds} s");
                Err(ErrorKind::Stalled.because(cause))
            }
        };
        let outcome = match (outcome, live.end_exchange()) {
            _ if remote.is_stopped() => Err(Error::stopped()),
            (Err(error), _) | (_, Err(error)) => Err(error),
            (Ok(reply), Ok(())) if reply.trim().is_empty() => Err(no_reply(live.denied())),
            (Ok(reply), Ok(())) => Ok(reply),
        };
        match outcome {
            Ok(_) => self.warm = Some(worker),
            Err(_) => worker.host.end_processes().await,
        }
        outcome.map_err(|error| self.descriptor.with_sign_in_hint(error))
    }
}

impl std::fmt::Debug for Conversation {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Conversation")
            .field("spec", &self.spec)
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}

fn no_reply(denied: &[String]) -> Error {
    match denied.last() {
        Some(tool) => ErrorKind::Blocked.because(format!(
            "the turn ended without a reply after a refused tool: {tool}"
        )),
        None => ErrorKind::WorkerFailed.because("the turn ended without a reply"),
    }
}
