//! One conversation with one worker, under the rules that hold for every transport.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;

use crate::process::tree::GRACE;
use crate::transport::{Descriptor, Session, SessionSpec, Transport};
use crate::{Error, ErrorKind, Input, Live, Result};

/// How long a turn may go without progress, unless told otherwise.
pub(crate) const DEFAULT_STALL: Duration = Duration::from_secs(1800);

/// A conversation with a worker, with no crew and no database.
///
/// The worker starts with the first turn and stays warm. A turn succeeds only with a final answer, from the same
/// session, after every follow-up has reached the model. After a failure or a stop no process is left, and the next
/// turn resumes the session. Keep [`session`](Self::session) to resume it in another program.
///
/// ```no_run
/// use cc_bro_core::process::Host;
/// use cc_bro_core::transport::{SessionSpec, Transport};
/// use cc_bro_core::{Conversation, Env};
///
/// # async fn example(transport: impl Transport) -> cc_bro_core::Result<()> {
/// let mut chat = Conversation::new(transport, SessionSpec::new(Host::new(Env::current(), "my-repo", "my-data")));
/// println!("{}", chat.say("What does this repository do?").await?);
/// chat.close().await;
/// # Ok(()) }
/// ```
pub struct Conversation {
    transport: Arc<dyn Transport>,
    descriptor: Descriptor,
    spec: SessionSpec,
    open: Option<Box<dyn Session>>,
    /// Still true at the next turn if the caller dropped the last one half way.
    mid_turn: bool,
    stall: Option<Duration>,
}

impl Conversation {
    /// Prepares a conversation. Nothing is started yet.
    pub fn new(transport: impl Transport, spec: SessionSpec) -> Self {
        Self::shared(Arc::new(transport), spec)
    }

    /// Like [`new`](Self::new), for a transport that is shared or chosen at run time.
    pub fn shared(transport: Arc<dyn Transport>, mut spec: SessionSpec) -> Self {
        spec.host = spec.host.branch();
        Self {
            descriptor: transport.describe(),
            transport,
            spec,
            open: None,
            mid_turn: false,
            stall: Some(DEFAULT_STALL),
        }
    }

    /// Fails a turn that shows no progress for this long. The default is 30 minutes; `None` waits for ever.
    pub fn set_stall_limit(&mut self, limit: Option<Duration>) {
        self.stall = limit;
    }

    /// The worker's ID for this conversation, once it has one.
    pub fn session(&self) -> Option<&str> {
        self.spec.resume.as_deref()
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
        self.descriptor.admit_access(self.spec.access)?;
        self.descriptor.admit_choice(self.spec.model.as_deref(), self.spec.effort.as_deref())?;
        self.descriptor.admit_prompt(&input.text)?;
        self.admit_attachments(&input).await?;
        self.run(input, None, live).await
    }

    /// Ends the worker's processes. A later turn resumes the conversation.
    pub async fn close(&mut self) {
        // The session is dropped last: a closed stdin could end the CLI before its descendants are listed.
        self.spec.host.end_processes().await;
        let session = self.open.take();
        let _ = std::panic::catch_unwind(AssertUnwindSafe(|| drop(session)));
        self.mid_turn = false;
    }

    /// Whether a session is open, and so may hold processes.
    #[cfg(feature = "crew")]
    pub(crate) fn is_warm(&mut self) -> bool {
        self.open.is_some()
    }

    async fn admit_attachments(&mut self, input: &Input) -> Result<()> {
        if input.attachments.is_empty() {
            return Ok(());
        }
        crate::attachment::admit_sizes(input.attachments.iter().map(|file| (file.name.as_str(), file.bytes)))?;
        let probe = probe(&*self.transport, &self.spec.host).await?;
        let model = self.spec.model.as_deref().or(probe.default_model());
        for file in &input.attachments {
            self.descriptor
                .admit_attachment(file, probe.inputs.unwrap_or(self.descriptor.inputs).get(file.modality))?;
            file.admit_for_model(model, probe.inputs_of(model).get(file.modality))?;
        }
        Ok(())
    }

    /// Runs an input that was already admitted, then any follow-up that the worker did not take, in order.
    ///
    /// `carried` is the steer that `input` stands for, if it is one.
    pub(crate) async fn run(&mut self, mut input: Input, mut carried: Option<u32>, live: &mut Live) -> Result<String> {
        let schema = input.schema.clone();
        loop {
            if self.mid_turn || self.open.as_ref().is_some_and(|session| !session.is_alive()) {
                self.close().await;
            }
            self.mid_turn = true;
            let reply = match self.exchange(input, carried, live).await {
                Ok(reply) => reply,
                Err(error) => {
                    self.close().await;
                    return Err(error);
                }
            };
            self.mid_turn = false;
            carried.into_iter().for_each(|steer| live.delivered(steer));
            let Some(late) = live.remote().undelivered().into_iter().next() else { return Ok(reply) };
            (input, carried) = (Input { schema: schema.clone(), ..late.text.into() }, Some(late.id));
        }
    }

    async fn exchange(&mut self, input: Input, carried: Option<u32>, live: &mut Live) -> Result<String> {
        let (remote, stall) = (live.remote(), self.stall);
        if remote.is_stopped() {
            return Err(stopped());
        }
        live.begin_exchange(self.spec.resume.clone(), carried);
        let work = async {
            let session = match &mut self.open {
                Some(session) => session,
                closed => closed.insert(self.transport.open(self.spec.clone()).await?),
            };
            session.turn(input, live).await
        };
        let stop = async {
            remote.stopped().await;
            tokio::time::sleep(if remote.is_heard() { GRACE } else { Duration::ZERO }).await;
        };
        let outcome = tokio::select! {
            outcome = without_panic(work) => outcome,
            () = stop => Err(stopped()),
            () = remote.stalled(stall) => {
                let seconds = stall.unwrap_or_default().as_secs_f32();
                Err(ErrorKind::Stalled.because(format!("the worker made no progress for {seconds} s")))
            }
        };
        let (session, session_fault) = live.end_exchange();
        self.spec.resume = session;
        match (outcome, session_fault) {
            _ if remote.is_stopped() => Err(stopped()),
            (Err(error), _) | (_, Some(error)) => Err(error),
            (Ok(reply), None) if reply.trim().is_empty() => Err(no_reply(live.denied())),
            (Ok(reply), None) => Ok(reply),
        }
    }
}

impl std::fmt::Debug for Conversation {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Conversation").field("spec", &self.spec).finish_non_exhaustive()
    }
}

pub(crate) fn stopped() -> Error {
    ErrorKind::Stopped.because("the turn was stopped")
}

fn no_reply(denied: &[String]) -> Error {
    match denied.last() {
        Some(tool) => {
            ErrorKind::Blocked.because(format!("the turn ended without a reply after a refused tool: {tool}"))
        }
        None => ErrorKind::WorkerFailed.because("the turn ended without a reply"),
    }
}

/// A transport is other people's code. Its panic must end one turn, not leave it running for ever.
pub(crate) async fn without_panic<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.unwrap_or_else(|_| Err(ErrorKind::Internal.because("the transport panicked")))
}

/// Probes a CLI within a deadline, and leaves no process behind.
pub(crate) async fn probe(transport: &dyn Transport, host: &crate::process::Host) -> Result<crate::transport::Probe> {
    /// The slowest CLI that works has been seen to need 13 s.
    const DEADLINE: Duration = Duration::from_secs(25);
    let host = host.branch();
    let outcome = tokio::time::timeout(DEADLINE, without_panic(transport.probe(&host))).await;
    host.end_processes().await;
    outcome.unwrap_or_else(|_| {
        let program = transport.describe().program;
        Err(ErrorKind::Stalled.because(format!("`{program}` did not answer within {} s", DEADLINE.as_secs())))
    })
}
