//! What a worker reports while a turn runs.

use serde::{Deserialize, Serialize};

use crate::{Dollars, QuotaWindow, text};

/// Something that happened during a turn.
///
/// Events arrive in the order in which the worker reported them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The conversation now exists and can be resumed by this ID.
    /// [`Live::report_session`](crate::Live::report_session) makes it.
    #[non_exhaustive]
    Session {
        /// The worker's own ID for it.
        id: String,
    },
    /// A whole message from the model: narration, or an answer.
    Text {
        /// The message.
        text: String,
    },
    /// A piece of a message, as the model writes it. A whole [`Text`](Self::Text) follows.
    ///
    /// It is not stored, and only a turn's own listeners get it.
    Delta {
        /// The piece.
        text: String,
    },
    /// A tool call began or ended. Later events with the same [`Step::id`] replace earlier ones.
    Step(Step),
    /// The worker says that it changed a file. For evidence, use a result's `changes`, which come
    /// from Git.
    FileChange {
        /// The file, as the worker named it.
        path: String,
    },
    /// Tokens used since the last such event.
    Usage(Usage),
    /// How much of the account's allowance is used.
    Quota(QuotaWindow),
    /// A model request failed and the worker is trying again. This does not count as progress.
    Retry {
        /// The worker's words.
        reason: String,
    },
    /// Something that the sender should know, though the turn goes on. It is kept in the result.
    Warning {
        /// What to know.
        message: String,
    },
    /// The worker waits for an answer. [`Live::ask`](crate::Live::ask) makes it.
    Question(crate::Question),
    /// The worker no longer waits on a question.
    #[non_exhaustive]
    Answered {
        /// The question's ID.
        question: String,
        /// The answer, which is a denial also if the turn was stopped or the worker ended.
        answer: crate::Answer,
    },
    /// A follow-up reached the model. [`Live::confirm_steer`](crate::Live::confirm_steer) makes it.
    #[non_exhaustive]
    Delivered {
        /// Its place among the turn's follow-ups, from 1.
        steer: u32,
    },
}

impl Event {
    /// A message from the model.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    /// A piece of a message that the model is still writing.
    pub fn delta(text: impl Into<String>) -> Self {
        Self::Delta { text: text.into() }
    }

    /// The worker's word that it changed a file.
    pub fn file_change(path: impl Into<String>) -> Self {
        Self::FileChange { path: path.into() }
    }

    /// A notice of a new attempt.
    pub fn retry(reason: impl Into<String>) -> Self {
        Self::Retry {
            reason: reason.into(),
        }
    }

    /// A warning for the sender.
    pub fn warning(message: impl Into<String>) -> Self {
        Self::Warning {
            message: message.into(),
        }
    }
}

/// One tool call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Step {
    /// Pairs the start of a call with its end.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// The command, path or query that it was given.
    pub detail: String,
    /// How far it got.
    pub state: StepState,
    /// The end of what it printed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

impl Step {
    /// Describes a tool call, keeping the first 1 KB of `detail`.
    pub fn new(id: impl Into<String>, tool: &str, detail: &str, state: StepState) -> Self {
        Self {
            id: id.into(),
            tool: text::head(tool, 100),
            detail: text::head(detail, 1000),
            state,
            output: String::new(),
        }
    }

    /// Adds the last 2 KB of the tool's output.
    #[must_use]
    pub fn with_output(mut self, output: &str) -> Self {
        self.output = text::tail(output, 2000);
        self
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let separator = if self.detail.is_empty() { "" } else { ": " };
        write!(formatter, "{}{separator}{}", self.tool, self.detail)
    }
}

impl From<Step> for Event {
    fn from(step: Step) -> Self {
        Self::Step(step)
    }
}

/// How far a tool call got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StepState {
    /// It began. A step may stay so for good if the turn is cut short.
    Running,
    /// It succeeded.
    Done,
    /// It ran and failed.
    Failed,
    /// It was not permitted to run.
    Denied,
}

/// Token counts, and what they cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Usage {
    /// Tokens read, cached ones included.
    pub input: u64,
    /// The part of `input` that came from a cache, if the worker says.
    pub cached: Option<u64>,
    /// Tokens written, reasoning included.
    pub output: u64,
    /// What the CLI says that it cost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Dollars>,
}

impl Usage {
    /// From a worker whose count of input includes what was cached.
    pub fn new(input: u64, cached: Option<u64>, output: u64) -> Self {
        Self {
            input,
            cached,
            output,
            cost: None,
        }
    }

    /// From a worker that counts fresh input, cache reads and cache writes apart.
    pub fn from_parts(
        fresh: u64,
        cache_read: Option<u64>,
        cache_write: Option<u64>,
        output: u64,
    ) -> Self {
        let input = fresh
            .saturating_add(cache_read.unwrap_or(0))
            .saturating_add(cache_write.unwrap_or(0));
        Self::new(input, cache_read, output)
    }

    /// Adds the cost in dollars. CLIs say 0 for a model whose price they lack, so 0 is unknown.
    #[must_use]
    pub fn with_cost(mut self, dollars: Option<f64>) -> Self {
        self.cost = dollars.filter(|dollars| *dollars > 0.0).map(Dollars::from);
        self
    }

    /// What a running total gained since `earlier`.
    #[must_use]
    pub fn since(self, earlier: Self) -> Self {
        self.combine(earlier, u64::saturating_sub)
    }

    /// The sum of two counts.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    fn combine(self, other: Self, rule: fn(u64, u64) -> u64) -> Self {
        let if_known = |ours: Option<u64>, theirs: Option<u64>| match (ours, theirs) {
            (None, None) => None,
            _ => Some(rule(ours.unwrap_or(0), theirs.unwrap_or(0))),
        };
        let nanos = |usage: Self| usage.cost.map(|cost| cost.nanos);
        Self {
            input: rule(self.input, other.input),
            cached: if_known(self.cached, other.cached),
            output: rule(self.output, other.output),
            cost: if_known(nanos(self), nanos(other)).map(|nanos| Dollars { nanos }),
        }
    }
}

impl From<QuotaWindow> for Event {
    fn from(window: QuotaWindow) -> Self {
        Self::Quota(window)
    }
}

impl From<Usage> for Event {
    fn from(usage: Usage) -> Self {
        Self::Usage(usage)
    }
}
