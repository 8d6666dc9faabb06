//! The two-way link with a running turn: events out; follow-ups and stop in.

mod questions;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use crate::input::validate_text;
use crate::sync::lock;
use crate::{ContextUse, ErrorKind, Event, Result, StepState, Usage, text};

/// How many refused tool calls, and how many warnings, a turn keeps.
const MAX_REMARKS: usize = 50;

/// A follow-up for a running turn.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Steer {
    /// Its place among the turn's follow-ups, from 1.
    pub id: u32,
    /// The message, as opaque text.
    pub text: String,
}

/// A request to a running turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Control {
    /// Pass this message to the model.
    Steer(Steer),
    /// Ask the CLI to abandon the turn. Core ends its processes a second later at most.
    Stop,
}

#[derive(Debug, Default)]
struct Requests {
    /// Follow-ups that have not reached the model.
    steers: BTreeMap<u32, String>,
    last_steer: u32,
    stop: bool,
    pending: Option<questions::Pending>,
    /// How long the turn waited on its earlier questions.
    waited: Duration,
}

#[derive(Debug)]
struct Activity {
    last: Instant,
    /// Whether the transport acts on [`Control`], and so deserves time to stop politely.
    listening: bool,
}

/// Steers or stops a turn from another task.
#[derive(Clone, Debug)]
pub struct Remote {
    requests: Arc<watch::Sender<Requests>>,
    activity: Arc<Mutex<Activity>>,
}

impl Remote {
    /// Adds a follow-up, and returns its number. The turn does not succeed before the model has
    /// seen it.
    ///
    /// An empty or overlong one is refused. One that comes after the turn has returned stays in
    /// [`undelivered`](Self::undelivered).
    pub fn steer(&self, text: impl Into<String>) -> Result<u32> {
        let text = text.into();
        validate_text(&text)?;
        Ok(self.add_steer(text))
    }

    /// Like [`steer`](Self::steer), for a message that was already validated.
    pub(crate) fn add_steer(&self, text: String) -> u32 {
        let mut id = 0;
        self.requests.send_modify(|requests| {
            requests.last_steer += 1;
            id = requests.last_steer;
            requests.steers.insert(id, text);
        });
        id
    }

    /// Stops the turn and ends the worker's processes.
    pub fn stop(&self) {
        self.requests.send_modify(|requests| requests.stop = true);
    }

    /// Whether [`stop`](Self::stop) was called.
    pub fn is_stopped(&self) -> bool {
        self.requests.borrow().stop
    }

    /// The follow-ups that are not known to have reached the model, in order.
    pub fn undelivered(&self) -> Vec<Steer> {
        self.requests
            .borrow()
            .steers
            .iter()
            .map(|(id, text)| Steer {
                id: *id,
                text: text.clone(),
            })
            .collect()
    }

    /// Like [`Live::report_progress`], for a transport whose `Live` is borrowed elsewhere.
    pub fn report_progress(&self) {
        lock(&self.activity).last = Instant::now();
    }

    /// The time since the worker last showed progress, or zero while it waits for an answer.
    pub fn quiet_for(&self) -> Duration {
        if self.requests.borrow().pending.is_some() {
            return Duration::ZERO;
        }
        lock(&self.activity).last.elapsed()
    }

    /// How many follow-ups have reached the model.
    #[cfg(feature = "crew")]
    pub(crate) fn delivered(&self) -> usize {
        let requests = self.requests.borrow();
        requests.last_steer as usize - requests.steers.len()
    }

    pub(crate) fn is_heard(&self) -> bool {
        lock(&self.activity).listening
    }

    pub(crate) async fn stopped(&self) {
        // `self` holds the sender, so this cannot fail.
        let _ = self
            .requests
            .subscribe()
            .wait_for(|requests| requests.stop)
            .await;
    }

    /// Returns once there has been no progress for `limit`.
    pub(crate) async fn stalled(&self, limit: Option<Duration>) {
        let Some(limit) = limit else {
            return std::future::pending().await;
        };
        while let Some(left) = limit.checked_sub(self.quiet_for()) {
            tokio::time::sleep(left).await;
        }
    }
}

/// The link with one turn. Its sender makes it; the transport reports through it.
///
/// Make a new one for each turn: its usage adds up, and a stop is final.
///
/// ```
/// let live = cc_bro_core::Live::new(|event| println!("{event:?}"));
/// let remote = live.remote();
/// remote.steer("Also update the changelog.")?;
/// assert_eq!(remote.undelivered().len(), 1);
/// # Ok::<(), cc_bro_core::Error>(())
/// ```
pub struct Live {
    remote: Remote,
    /// The lock is never contended. It spares the closure from being `Sync`.
    sink: Mutex<Box<dyn FnMut(Event) + Send>>,
    /// The last steer that the transport was given in this exchange.
    handed: u32,
    stop_handed: bool,
    /// Shared with the conversation, which so learns it even if the turn is dropped.
    session: Arc<OnceLock<String>>,
    /// What became of the session ID in this exchange; `None` until the transport reports one.
    session_check: Option<Result<()>>,
    usage: Option<Usage>,
    context: Option<ContextUse>,
    denied: Vec<String>,
    warnings: Vec<String>,
    questions: questions::Questions,
}

impl Default for Live {
    fn default() -> Self {
        Self::new(drop)
    }
}

impl Live {
    /// Calls `on_event` for each event, on the turn's own task, so it must not block.
    pub fn new(on_event: impl FnMut(Event) + Send + 'static) -> Self {
        let activity = Arc::new(Mutex::new(Activity {
            last: Instant::now(),
            listening: false,
        }));
        Self {
            remote: Remote {
                requests: Arc::default(),
                activity,
            },
            sink: Mutex::new(Box::new(on_event)),
            handed: 0,
            stop_handed: false,
            session: Arc::default(),
            session_check: None,
            usage: None,
            context: None,
            denied: Vec::new(),
            warnings: Vec::new(),
            questions: questions::Questions::default(),
        }
    }

    /// A handle that steers or stops this turn.
    pub fn remote(&self) -> Remote {
        self.remote.clone()
    }

    /// The ID of the conversation, once it has one. A CLI that runs once for each turn resumes
    /// this.
    pub fn session(&self) -> Option<&str> {
        self.session.get().map(String::as_str)
    }

    /// The tokens used so far, if the worker reports any.
    pub fn usage(&self) -> Option<Usage> {
        self.usage
    }

    /// How full the context was when the worker last said.
    pub fn context(&self) -> Option<ContextUse> {
        self.context
    }

    /// Reports that the conversation takes up `used` of the model's `size` tokens.
    pub fn report_context(&mut self, used: u64, size: u64) {
        if used > 0 && size > 0 {
            self.context = Some(ContextUse { used, size });
        }
    }

    /// The tool calls that were refused.
    pub fn denied(&self) -> &[String] {
        &self.denied
    }

    /// The warnings so far.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Reports an event.
    pub fn emit(&mut self, event: impl Into<Event>) {
        let remark = |list: &mut Vec<String>, remark: String| {
            if list.len() < MAX_REMARKS && !list.contains(&remark) {
                list.push(remark);
            }
        };
        let event = event.into();
        match &event {
            Event::Text { text } if text.trim().is_empty() => return,
            Event::Delta { text } if text.is_empty() => return,
            Event::Usage(more) => self.usage = Some(self.usage.unwrap_or_default().plus(*more)),
            Event::Step(step) if step.state == StepState::Denied => {
                remark(&mut self.denied, step.to_string())
            }
            Event::Warning { message } => remark(&mut self.warnings, text::head(message, 1000)),
            _ => {}
        }
        if !matches!(
            event,
            Event::Retry { .. } | Event::Warning { .. } | Event::Usage(_) | Event::Quota(_)
        ) {
            self.report_progress();
        }
        lock(&self.sink)(event);
    }

    /// Reports a sign of life that is not worth an event, such as a fragment of reasoning. It
    /// defers the stall deadline.
    pub fn report_progress(&self) {
        self.remote.report_progress();
    }

    /// Reports the ID of the conversation.
    ///
    /// It fails, and fails the turn, if the ID is not the one that was being continued, or could
    /// not be passed to a CLI: one that is blank, starts with `-` or is over 1,000 bytes.
    pub fn report_session(&mut self, id: &str) -> Result<()> {
        let check = match self.session() {
            Some(known) if known == id => Ok(()),
            // An ID goes on a command line, where these would pick another session or act as a
            // flag.
            _ if id.trim().is_empty() || id.starts_with('-') || id.len() > 1000 => {
                Err(ErrorKind::Protocol.because(format!(
                    "the worker gave no usable session ID: {:?}",
                    text::head(id, 80)
                )))
            }
            Some(known) => Err(ErrorKind::SessionLost.because(format!(
                "asked to continue session {known}, the worker started session {id} instead"
            ))),
            None => {
                self.session.get_or_init(|| id.to_owned());
                self.emit(Event::Session { id: id.to_owned() });
                Ok(())
            }
        };
        if !matches!(self.session_check, Some(Err(_))) {
            self.session_check = Some(check.clone());
        }
        check
    }

    /// Reports that the model has a follow-up.
    pub fn confirm_steer(&mut self, steer: u32) {
        if self
            .remote
            .requests
            .send_if_modified(|requests| requests.steers.remove(&steer).is_some())
        {
            self.emit(Event::Delivered { steer });
        }
    }

    /// Waits for the next request. Cancel safe.
    ///
    /// Each is given once, and none follows [`Control::Stop`].
    pub async fn control(&mut self) -> Control {
        lock(&self.remote.activity).listening = true;
        let mut changes = self.remote.requests.subscribe();
        loop {
            if let Some(control) = self.next_control() {
                return control;
            }
            // `self` holds the sender, so this cannot fail.
            let _ = changes.changed().await;
        }
    }

    /// Waits until the turn is to stop. For a transport that can cancel a turn but not steer it.
    /// Cancel safe.
    pub async fn stop_requested(&mut self) {
        while self.control().await != Control::Stop {}
    }

    fn next_control(&mut self) -> Option<Control> {
        let requests = self.remote.requests.borrow();
        if requests.stop {
            if self.stop_handed {
                return None;
            }
            self.stop_handed = true;
            return Some(Control::Stop);
        }
        let (id, text) = requests.steers.range(self.handed + 1..).next()?;
        self.handed = *id;
        Some(Control::Steer(Steer {
            id: *id,
            text: text.clone(),
        }))
    }

    /// Prepares for one call of a transport, whose prompt is the steer `carried` if there is one.
    pub(crate) fn begin_exchange(&mut self, session: Arc<OnceLock<String>>, carried: Option<u32>) {
        self.session = session;
        self.session_check = None;
        self.handed = carried.unwrap_or(0);
        *lock(&self.remote.activity) = Activity {
            last: Instant::now(),
            listening: false,
        };
    }

    /// Names the processes on whose behalf questions are asked, until the exchange ends.
    pub(crate) fn set_worker(&mut self, worker: crate::process::Host) {
        self.questions.worker = Some(worker);
    }

    /// Fails unless the transport reported the right session ID in this exchange.
    pub(crate) fn end_exchange(&mut self) -> Result<()> {
        self.questions.worker = None;
        self.session_check
            .take()
            .unwrap_or_else(|| Err(ErrorKind::Protocol.because("the worker gave no session ID")))
    }
}

impl std::fmt::Debug for Live {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Live")
            .field("session", &self.session)
            .finish_non_exhaustive()
    }
}
