//! What the crew answers. These types serialize to the JSON that the command line prints.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Change, CheckResult, ReviewLink};
use crate::{Access, Attachment, Context, Error, ErrorKind, Event, Result, Usage};

macro_rules! displayed_as_in_json {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.serialize(formatter)
            }
        }
    )*};
}

displayed_as_in_json!(Outcome, Status, State, Verdict);

/// What became of a message when it was accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It began a turn.
    Started,
    /// It joined the running turn, which will not complete before the model has seen it.
    Injected,
    /// It waits for a turn of its own.
    Queued,
}

/// How far a turn has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It has not begun.
    #[default]
    Queued,
    /// The worker or the check is running.
    Running,
    /// The worker gave its answer.
    Completed,
    /// It ended with an error.
    Failed,
    /// It was stopped on request.
    Stopped,
    /// The crew ended before it did.
    Interrupted,
}

impl Status {
    /// Whether the turn has ended, well or badly.
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

/// Where a ticket stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Its next turn waits for a free place.
    Queued,
    /// A turn is running.
    Working,
    /// Its turns have ended, and it waits for the manager.
    Review,
    /// The manager has accepted it.
    Done,
}

/// A reviewer's conclusion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The work can be merged.
    Approve,
    /// It needs changes.
    Changes,
    /// The reviewer answered without a clear verdict.
    Unknown,
}

/// A ticket's own checkout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Worktree {
    /// Its top directory.
    pub path: PathBuf,
    /// Its branch.
    pub branch: String,
}

/// The proof that a message is on disk, and what will happen to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Receipt {
    /// The ticket.
    pub name: String,
    /// The turn that carries the message.
    pub turn: u32,
    /// Whether it started, joined a turn or waits.
    pub outcome: Outcome,
    /// Why it waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The worker.
    pub worker: String,
    /// The exact model, if known.
    pub model: Option<String>,
    /// The effort, if one was chosen.
    pub effort: Option<String>,
    /// The user's note about this worker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The user's rules for delegating.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<String>,
    /// The worktree, if this message created one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<Worktree>,
    /// What the sender should know, such as uncommitted changes that the worktree lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// One turn: how far it got and, once it has ended, what came of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TurnResult {
    /// The ticket.
    pub name: String,
    /// The turn's number, from 1.
    pub turn: u32,
    /// How far it got.
    pub status: Status,
    /// The final answer, whole and without narration.
    pub reply: Option<String>,
    /// The worker.
    pub worker: String,
    /// The exact model, if known.
    pub model: Option<String>,
    /// The worker's own ID for the conversation.
    pub session: Option<String>,
    /// When it began to run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Timestamp>,
    /// How long it ran, its checks included.
    pub duration_ms: Option<u64>,
    /// The tokens of this turn alone, if the worker reports any.
    pub usage: Option<Usage>,
    /// The files that changed while it ran, according to Git. `None` outside a repository.
    pub changes: Option<Vec<Change>>,
    /// Why it did not complete.
    pub error: Option<Error>,
    /// The tool calls that were refused.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<String>,
    /// Injected messages that a stop or a failure overtook.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undelivered: Vec<String>,
    /// What else the sender should know.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Tickets that could write to the same checkout meanwhile, so that some `changes` may be theirs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overlap: Vec<String>,
    /// The last run of the check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckResult>,
    /// The answer as JSON, if the message had a schema.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub answer: Option<Value>,
    /// The conclusion, if this is a completed review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// The ticket's own checkout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<Worktree>,
    /// The turn that sent this one's messages again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retried_as: Option<u32>,
    /// What was said, in a ticket's full history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub messages: Option<Vec<SentMessage>>,
    /// What happened, in a ticket's full history: the last 5,000 entries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Entry>>,
    /// How many earlier entries were not kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps_dropped: Option<u64>,
}

/// `null` can be the answer itself.
fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl TurnResult {
    /// Whether the turn completed and its check, if any, passed.
    pub fn succeeded(&self) -> bool {
        self.status == Status::Completed && self.check.as_ref().is_none_or(|check| check.passed)
    }

    /// The reply if the turn [succeeded](Self::succeeded), else the reason why not.
    pub fn into_reply(self) -> Result<String> {
        self.require_success()?;
        Ok(self.reply.unwrap_or_default())
    }

    /// The answer to a message with a [schema](super::Message::schema), as a Rust value.
    ///
    /// ```no_run
    /// # async fn example(project: cc_bro_core::crew::Project) -> cc_bro_core::Result<()> {
    /// let schema = serde_json::json!({"type": "array", "items": {"type": "string"}});
    /// let message = cc_bro_core::Message::new("List the failing tests.").schema(schema);
    /// let failing: Vec<String> = project.say("triage", message).await?.wait().await?.answer_as()?;
    /// # Ok(()) }
    /// ```
    pub fn answer_as<T: DeserializeOwned>(&self) -> Result<T> {
        self.require_success()?;
        let answer = self.answer.as_ref().ok_or_else(|| ErrorKind::Invalid.because("the message had no schema"))?;
        T::deserialize(answer).context(ErrorKind::Invalid, "the answer fits its schema but not this type")
    }

    fn require_success(&self) -> Result<()> {
        match (&self.error, &self.check) {
            _ if self.succeeded() => Ok(()),
            (Some(error), _) => Err(error.clone()),
            (_, Some(check)) => Err(ErrorKind::WorkerFailed.because(format!("the check failed: {}", check.output))),
            _ => Err(ErrorKind::Busy.because(format!("the turn is still {}", self.status))),
        }
    }
}

/// A message in a ticket's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SentMessage {
    /// Its text.
    pub text: String,
    /// When it was accepted.
    pub at: Timestamp,
    /// What its receipt said.
    pub outcome: Outcome,
    /// For an injected message, whether it has reached the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivered: Option<bool>,
    /// Its files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
}

/// A stored event of a turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// When it was last reported.
    pub at: Timestamp,
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
}

/// A ticket at a glance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TicketSummary {
    /// Its name.
    pub name: String,
    /// Its worker.
    pub worker: String,
    /// Where it stands.
    pub state: State,
    /// The number of its last accepted turn.
    pub turn: u32,
    /// How far that turn has got.
    pub status: Status,
    /// Its title.
    pub title: String,
    /// Its model, if known.
    pub model: Option<String>,
    /// When it last got a message or ended a turn.
    pub updated_at: Timestamp,
    /// How long its running turn has run, or its last one ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elapsed_ms: Option<u64>,
    /// How long its running turn has shown no progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quiet_ms: Option<u64>,
    /// What its running turn is doing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    /// The lines that its turns added and removed, if they changed any file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<[u64; 2]>,
    /// Why its last turn did not complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Whether its last turn's check passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check_passed: Option<bool>,
    /// For a review, the ticket that it reviews.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_of: Option<String>,
    /// Its latest review or, for a review, itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewLink>,
    /// The commit that last merged its work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merged: Option<String>,
}

/// A project's tickets, newest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TicketList {
    /// The tickets.
    pub tickets: Vec<TicketSummary>,
    /// Whether the limit left older ones out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub more: bool,
}

/// A ticket with its turns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ticket {
    /// The ticket at a glance.
    #[serde(flatten)]
    pub summary: TicketSummary,
    /// The worker's own ID for the conversation.
    pub session: Option<String>,
    /// The effort, if one was chosen.
    pub effort: Option<String>,
    /// What the worker may do.
    pub access: Access,
    /// Its own checkout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<Worktree>,
    /// Its reviews, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reviews: Vec<ReviewLink>,
    /// Its last turn, or every turn.
    pub turns: Vec<TurnResult>,
}

/// How much a crew has in hand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Activity {
    /// Turns that are queued or running, or whose result a failing store has not taken yet.
    pub turns: usize,
    /// Tickets that have an unfinished turn or a warm worker.
    pub tickets: usize,
}
