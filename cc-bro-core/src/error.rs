//! The one error type of the library.

use std::fmt::Display;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the terms that a caller acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The program is missing, or too old to use.
    NotInstalled,
    /// The worker has no valid login.
    NotLoggedIn,
    /// The account's allowance is spent. See [`Error::resets_at`].
    Quota,
    /// The worker no longer has the conversation.
    SessionLost,
    /// A refused tool or an unavailable sandbox cut the turn short.
    Blocked,
    /// Nothing happened before the deadline.
    Stalled,
    /// The worker's output broke its protocol or a limit.
    Protocol,
    /// The worker or its model failed, or gave no usable answer.
    WorkerFailed,
    /// The worker answered, and the check of its work failed.
    CheckFailed,
    /// The project's settings forbid the request.
    NotAllowed,
    /// An attachment would not reach the model.
    UnsupportedInput,
    /// The request is malformed.
    Invalid,
    /// No such project, ticket, turn or worker.
    NotFound,
    /// Something else is using the ticket, the session or the home. Try again later.
    Busy,
    /// A merge would overwrite or conflict with other work.
    Conflict,
    /// The turn was stopped on request.
    Stopped,
    /// The crew ended before the turn did.
    Interrupted,
    /// The crew has been shut down, and takes no more requests.
    Closed,
    /// The store cannot be read or written.
    Store,
    /// A fault in cc-bro.
    Internal,
}

/// A failure: its kind, its cause, and what to do next.
///
/// ```
/// use cc_bro_core::ErrorKind;
///
/// let error = ErrorKind::NotLoggedIn.because("the token expired").with_hint("Run `my-agent login`.");
/// assert_eq!(error.to_string(), "the token expired");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// The class of failure.
    pub kind: ErrorKind,
    /// The cause, with the worker's own words where there are any.
    pub message: String,
    /// The next step, as a user of the command line would take it.
    pub hint: Option<String>,
    /// When a spent quota is renewed, if the worker said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Timestamp>,
    /// Each faulty field of a document.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

/// One faulty field of a document, such as a template.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// The field's path, such as `resumeArgs[2]`.
    pub field: String,
    /// What is wrong with it.
    pub message: String,
}

displayed_as_in_json!(ErrorKind);

impl ErrorKind {
    /// Makes an error of this kind.
    pub fn because(self, message: impl Into<String>) -> Error {
        Error {
            kind: self,
            message: message.into(),
            hint: None,
            resets_at: None,
            problems: Vec::new(),
        }
    }

    /// The kind that a model provider's HTTP status stands for.
    pub fn of_http_status(status: i64) -> Self {
        match status {
            401 => Self::NotLoggedIn,
            402 | 429 => Self::Quota,
            _ => Self::WorkerFailed,
        }
    }
}

impl Error {
    /// What a turn returns when it was asked to stop.
    pub fn stopped() -> Self {
        ErrorKind::Stopped.because("the turn was stopped")
    }

    /// Names the next step.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Names the next step, unless the error already has one.
    #[must_use]
    pub fn or_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint.get_or_insert_with(|| hint.into());
        self
    }

    /// Changes the kind and keeps the words.
    #[must_use]
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.kind = kind;
        self
    }

    /// Records when the quota is renewed.
    #[must_use]
    pub fn with_reset(mut self, at: Option<Timestamp>) -> Self {
        self.resets_at = at;
        self
    }
}

/// Turns other errors into an [`Error`].
///
/// ```
/// use cc_bro_core::{ErrorKind, ResultExt};
///
/// let port = "eighty".parse::<u16>().or_fail(ErrorKind::Invalid, "cannot read the port").with_hint("Give a number.");
/// assert_eq!(port.unwrap_err().message, "cannot read the port: invalid digit found in string");
/// ```
pub trait ResultExt<T, E> {
    /// Makes an error of this kind, with `doing` before the other error's words.
    fn or_fail(self, kind: ErrorKind, doing: impl Display) -> Result<T>
    where
        E: Display;

    /// Like [`Error::with_hint`].
    fn with_hint(self, hint: impl Into<String>) -> Result<T>
    where
        E: Into<Error>;
}

impl<T, E> ResultExt<T, E> for Result<T, E> {
    fn or_fail(self, kind: ErrorKind, doing: impl Display) -> Result<T>
    where
        E: Display,
    {
        self.map_err(|error| kind.because(format!("{doing}: {error}")))
    }

    fn with_hint(self, hint: impl Into<String>) -> Result<T>
    where
        E: Into<Error>,
    {
        self.map_err(|error| error.into().with_hint(hint))
    }
}
