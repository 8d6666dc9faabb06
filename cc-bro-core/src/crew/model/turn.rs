//! A turn, and what was said and done in it.

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Change, CheckResult, Delivery, Verdict, Worktree};
use crate::{Attachment, ContextUse, Error, ErrorKind, Event, Remedy, Result, ResultExt, Usage};

/// How far a turn has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TurnStatus {
    /// It has not begun.
    #[default]
    Queued,
    /// The worker or the check is running.
    Running,
    /// The worker gave its answer. Its check may still have failed: see [`TurnResult::succeeded`].
    Completed,
    /// It ended with an error.
    Failed,
    /// It was stopped on request.
    Stopped,
    /// The crew ended before it did.
    Interrupted,
}

impl TurnStatus {
    /// Whether the turn has ended, well or badly.
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }

    pub(in crate::crew) fn is_success(self, check: Option<&CheckResult>) -> bool {
        self == Self::Completed && check.is_none_or(|check| check.passed)
    }
}

/// One turn: how far it got and, once it has ended, what came of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default)]
#[non_exhaustive]
#[must_use = "a turn that failed is still `Ok`; see `success` and `into_reply`"]
pub struct TurnResult {
    /// The ticket.
    pub name: String,
    /// The turn's number, from 1.
    pub turn: u32,
    /// How far it got.
    pub status: TurnStatus,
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
    #[cfg_attr(feature = "typescript", ts(as = "Option<String>"))]
    pub started_at: Option<Timestamp>,
    /// How long it ran, its checks included.
    pub duration_ms: Option<u64>,
    /// The tokens of this turn alone, if the worker reports any.
    pub usage: Option<Usage>,
    /// How full the conversation's context was at its end, if the worker says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<ContextUse>,
    /// The files that changed while it ran, according to Git. `None` outside a repository.
    pub changes: Option<Vec<Change>>,
    /// New paths that the worker made and Git ignores. No diff or commit has them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    /// How many files a long `changes` leaves out. The ticket's diff has them all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes_omitted: Option<usize>,
    /// Why it did not complete.
    pub error: Option<Error>,
    /// The tool calls that were refused.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<String>,
    /// What it waits to be told, while it runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<crate::Question>,
    /// What the worker asked without waiting. A follow-up answers these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_questions: Vec<crate::Question>,
    /// Injected messages that a stop or a failure overtook.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undelivered: Vec<String>,
    /// What else the sender should know.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Tickets that could write to the same checkout meanwhile, so that some `changes` may be
    /// theirs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overlap: Vec<String>,
    /// The last run of the check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckResult>,
    /// What the worker said in its last fix round. `reply` stays the one that described the work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix_reply: Option<String>,
    /// The answer as JSON, if the message had a schema.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub answer: Option<Value>,
    /// The conclusion, if this is a completed review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// For a review, the ticket that it reviews.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_of: Option<String>,
    /// For a review of a ticket, whether its worker is another than the one that wrote the work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub independent: Option<bool>,
    /// The next step after a turn that completed, where there is one. A failure's is in `error`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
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
        self.status.is_success(self.check.as_ref())
    }

    /// What [`hint`](Self::hint) says, as data.
    pub fn remedy(&self) -> Option<Remedy> {
        if self.verdict != Some(Verdict::Changes) {
            return None;
        }
        let ticket = self.review_of.clone()?;
        Some(Remedy::SendFindings { ticket })
    }

    /// How long it ran, once it has ended.
    pub fn duration(&self) -> Option<std::time::Duration> {
        self.duration_ms.map(std::time::Duration::from_millis)
    }

    /// This result if the turn [succeeded](Self::succeeded), else the reason why not.
    pub fn success(self) -> Result<Self> {
        self.require_success()?;
        Ok(self)
    }

    /// The reply if the turn [succeeded](Self::succeeded), else the reason why not.
    pub fn into_reply(self) -> Result<String> {
        Ok(self.success()?.reply.unwrap_or_default())
    }

    /// The answer to a message with a [schema](crate::Message::schema), as a Rust value.
    ///
    /// ```no_run
    /// # async fn example(project: cc_bro_core::Project) -> cc_bro_core::Result<()> {
    /// let schema = serde_json::json!({"type": "array", "items": {"type": "string"}});
    /// let message = cc_bro_core::Message::new("List the failing tests.").schema(schema);
    /// let failing: Vec<String> = project.say("triage", message).await?.wait().await?.answer_as()?;
    /// # Ok(()) }
    /// ```
    pub fn answer_as<T: DeserializeOwned>(&self) -> Result<T> {
        self.require_success()?;
        let answer = self
            .answer
            .as_ref()
            .ok_or_else(|| ErrorKind::Invalid.because("the message had no schema"))?;
        T::deserialize(answer).or_fail(
            ErrorKind::Invalid,
            "the answer fits its schema but not this type",
        )
    }

    pub(in crate::crew) fn warn_unstored(&mut self, cause: &Error) {
        self.warnings
            .push(format!("this result is not safely stored yet: {cause}"));
    }

    fn require_success(&self) -> Result<()> {
        if self.succeeded() {
            return Ok(());
        }
        if let Some(error) = &self.error {
            return Err(error.clone());
        }
        if let Some(check) = &self.check {
            let cause = format!("the check failed: {}", check.output);
            let error = ErrorKind::CheckFailed.because(cause);
            return Err(match &check.remedy {
                Some(remedy) => error.with_remedy(remedy.clone()),
                None => error,
            });
        }
        Err(ErrorKind::Busy.because(format!("the turn is still {}", self.status)))
    }
}

/// A message in a ticket's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct SentMessage {
    /// Its text.
    pub text: String,
    /// When it was accepted.
    #[cfg_attr(feature = "typescript", ts(as = "String"))]
    pub at: Timestamp,
    /// What its receipt said.
    pub outcome: Delivery,
    /// For an injected message, whether it has reached the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivered: Option<bool>,
    /// Its files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
}

/// A stored event of a turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Entry {
    /// When it was last reported.
    #[cfg_attr(feature = "typescript", ts(as = "String"))]
    pub at: Timestamp,
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
}
