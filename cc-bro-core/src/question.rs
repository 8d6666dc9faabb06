//! What a worker asks its sender, and the answer.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::token::random_word;
use crate::{ErrorKind, Result};

/// Something that a worker cannot decide for itself. See [`Live::ask`](crate::Live::ask).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Question {
    /// Tells it from every other question, so that a late answer cannot be taken for the next's.
    pub id: String,
    /// Which answers it takes.
    pub kind: QuestionKind,
    /// What is asked. These are the worker's words, and may quote anything.
    pub text: String,
    /// The answers that the worker suggests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// Whether the answer must be one of the options.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub options_only: bool,
}

/// Which answers a [`Question`] takes. Any can be denied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum QuestionKind {
    /// May it do something that its access does not cover? It takes [`Answer::Allow`].
    Permission,
    /// It takes [`Answer::Text`].
    Choice,
}

/// The answer to a [`Question`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answer {
    /// Yes, this once. What is allowed may run outside the worker's sandbox.
    Allow,
    /// No, or no answer. The worker goes on without.
    Deny,
    /// One of the options, or words of the sender's own.
    Text(String),
}

impl Question {
    /// A request to do one thing, which `text` must state in full.
    pub fn permission(text: impl Into<String>) -> Self {
        Self {
            id: random_word("q"),
            kind: QuestionKind::Permission,
            text: text.into(),
            options: Vec::new(),
            options_only: false,
        }
    }

    /// A question that is answered in words. There need be no options.
    pub fn choice(
        text: impl Into<String>,
        options: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            kind: QuestionKind::Choice,
            options: options.into_iter().map(Into::into).collect(),
            ..Self::permission(text)
        }
    }

    /// Takes no other words than one of the options.
    #[must_use]
    pub fn options_only(mut self) -> Self {
        self.options_only = true;
        self
    }

    /// Refuses an answer that does not fit.
    pub fn validate(&self, answer: &Answer) -> Result<()> {
        let misfit =
            |cause: &str, hint: String| Err(ErrorKind::Invalid.because(cause).with_hint(hint));
        match (self.kind, answer) {
            (_, Answer::Deny) | (QuestionKind::Permission, Answer::Allow) => Ok(()),
            (QuestionKind::Permission, Answer::Text(_)) => misfit(
                "the worker asks for permission, and takes no words",
                "Allow it or deny it.".into(),
            ),
            (QuestionKind::Choice, Answer::Allow) => misfit(
                "the worker asks a question, and not for permission",
                "Answer in words, or deny it an answer.".into(),
            ),
            (QuestionKind::Choice, Answer::Text(text)) => {
                if self.options_only && !self.options.contains(text) {
                    let hint = format!("Answer one of: {}.", self.options.join(", "));
                    return misfit("the worker takes only one of its options", hint);
                }
                crate::input::validate_text(text)
            }
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.text.len() + self.options.iter().map(String::len).sum::<usize>()
    }
}

impl fmt::Display for Question {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)?;
        if !self.options.is_empty() {
            write!(formatter, " ({})", self.options.join(" / "))?;
        }
        Ok(())
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Allow => "allowed",
            Self::Deny => "denied",
            Self::Text(text) => text,
        })
    }
}
