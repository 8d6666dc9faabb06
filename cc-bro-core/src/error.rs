//! The one error type of the library.

use std::fmt::{self, Display};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use crate::Remedy;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the terms that a caller acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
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
    /// A check, a set-up command or a Git hook failed.
    CheckFailed,
    /// The settings forbid the request, the worker cannot enforce it, or it came from a worker.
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
/// let error = ErrorKind::NotLoggedIn
///     .because("the token expired")
///     .with_hint("Run `my-agent login`.");
/// assert_eq!(error.to_string(), "the token expired");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Error {
    /// The class of failure.
    pub kind: ErrorKind,
    /// The cause, with the worker's own words where there are any.
    pub message: String,
    /// The next step. Where a program could take it, there is also a [`remedy`](Self::remedy).
    pub hint: Option<String>,
    /// When a spent quota is renewed, if the worker said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<String>"))]
    pub resets_at: Option<Timestamp>,
    /// Each faulty field of a document.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "known_remedy")]
    remedy: Option<Box<Remedy>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    permanent: bool,
    #[serde(skip)]
    source: Source,
}

type BoxedError = Box<dyn std::error::Error + Send + Sync>;

/// The error underneath. It is neither stored nor compared, as the message has its words.
#[derive(Clone, Debug, Default)]
struct Source(Option<Arc<BoxedError>>);

impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Source {}

/// A remedy that another version wrote may be unknown to this one. The hint still says it.
fn known_remedy<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Box<Remedy>>, D::Error> {
    let remedy = serde_json::Value::deserialize(input)?;
    Ok(serde_json::from_value(remedy).ok())
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        let source = self.source.0.as_deref()?;
        Some(source.as_ref())
    }
}

/// One faulty field of a document, such as a template.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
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
            remedy: None,
            permanent: false,
            source: Source::default(),
        }
    }
}

impl Error {
    /// What a turn returns when it was asked to stop.
    pub fn stopped() -> Self {
        ErrorKind::Stopped.because("the turn was stopped")
    }

    /// What every request gets once the crew has shut down.
    #[cfg(feature = "crew")]
    pub(crate) fn closed() -> Self {
        ErrorKind::Closed
            .because("cc-bro has been shut down")
            .with_hint("Run the command again.")
    }

    /// Whether the same request may succeed later, with nothing changed but the time.
    ///
    /// ```
    /// use cc_bro_core::ErrorKind;
    ///
    /// assert!(ErrorKind::Quota.because("the allowance is spent").is_retryable());
    /// assert!(!ErrorKind::NotLoggedIn.because("the token expired").is_retryable());
    /// ```
    pub fn is_retryable(&self) -> bool {
        let may_pass = matches!(
            self.kind,
            ErrorKind::Quota
                | ErrorKind::Stalled
                | ErrorKind::Protocol
                | ErrorKind::WorkerFailed
                | ErrorKind::Busy
                | ErrorKind::Stopped
                | ErrorKind::Interrupted
        );
        may_pass && !self.permanent
    }

    /// Whether it was marked [`permanent`](Self::permanent).
    #[cfg(feature = "crew")]
    pub(crate) fn is_permanent(&self) -> bool {
        self.permanent
    }

    /// The next step as data, where there is one that a program could take or offer.
    pub fn remedy(&self) -> Option<&Remedy> {
        self.remedy.as_deref()
    }

    /// Replaces the remedy with a hint in the calling program's own terms.
    pub fn reword_remedy(&mut self, wording: impl FnOnce(&Remedy) -> String) {
        if let Some(remedy) = self.remedy.take() {
            self.hint = Some(wording(&remedy));
        }
    }

    /// Names the next step.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self.remedy = None;
        self
    }

    /// Names the next step, unless the error already has one.
    #[must_use]
    pub fn or_hint(self, hint: impl Into<String>) -> Self {
        if self.hint.is_some() {
            return self;
        }
        self.with_hint(hint)
    }

    /// Names the next step as data, and in words as the hint.
    #[must_use]
    pub fn with_remedy(mut self, remedy: Remedy) -> Self {
        self.hint = Some(remedy.to_string());
        self.remedy = Some(Box::new(remedy));
        self
    }

    /// Like [`with_remedy`](Self::with_remedy), unless the error already names a next step.
    #[must_use]
    pub fn or_remedy(self, remedy: Remedy) -> Self {
        if self.hint.is_some() {
            return self;
        }
        self.with_remedy(remedy)
    }

    /// Says that the same request would fail again, as it does once a model's context is full.
    #[must_use]
    pub fn permanent(mut self) -> Self {
        self.permanent = true;
        self
    }

    /// Keeps the error underneath, for [`source`](std::error::Error::source).
    #[must_use]
    pub fn with_source(mut self, source: impl Into<BoxedError>) -> Self {
        self.source = Source(Some(Arc::new(source.into())));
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
/// let port = "eighty"
///     .parse::<u16>()
///     .or_fail(ErrorKind::Invalid, "cannot read the port")
///     .with_hint("Give a number.");
/// assert_eq!(port.unwrap_err().message, "cannot read the port: invalid digit found in string");
/// ```
pub trait ResultExt<T, E> {
    /// Makes an error of this kind, with `doing` before the words of the other, which is its
    /// source.
    fn or_fail(self, kind: ErrorKind, doing: impl Display) -> Result<T>
    where
        E: Into<BoxedError>;

    /// Like [`Error::with_hint`].
    fn with_hint(self, hint: impl Into<String>) -> Result<T>
    where
        E: Into<Error>;

    /// Like [`Error::with_remedy`].
    fn with_remedy(self, remedy: Remedy) -> Result<T>
    where
        E: Into<Error>;
}

impl<T, E> ResultExt<T, E> for Result<T, E> {
    fn or_fail(self, kind: ErrorKind, doing: impl Display) -> Result<T>
    where
        E: Into<BoxedError>,
    {
        self.map_err(|error| {
            let source = error.into();
            kind.because(format!("{doing}: {source}"))
                .with_source(source)
        })
    }

    fn with_hint(self, hint: impl Into<String>) -> Result<T>
    where
        E: Into<Error>,
    {
        self.map_err(|error| error.into().with_hint(hint))
    }

    fn with_remedy(self, remedy: Remedy) -> Result<T>
    where
        E: Into<Error>,
    {
        self.map_err(|error| error.into().with_remedy(remedy))
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;
    use std::io;

    use super::*;

    #[test]
    fn the_error_underneath_is_kept() {
        let failed: io::Result<()> = Err(io::ErrorKind::StorageFull.into());
        let error = failed
            .or_fail(ErrorKind::Store, "cannot write")
            .unwrap_err();
        let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
        assert_eq!(source.kind(), io::ErrorKind::StorageFull);
    }

    #[test]
    fn a_permanent_failure_stays_so_when_stored() {
        let error = ErrorKind::WorkerFailed.because("the context is full");
        assert!(error.is_retryable());
        let json = serde_json::to_string(&error.permanent()).unwrap();
        assert!(!serde_json::from_str::<Error>(&json).unwrap().is_retryable());
    }

    #[test]
    fn an_unknown_remedy_leaves_its_hint() {
        let json = r#"{"kind":"busy","message":"m","hint":"h","remedy":{"action":"dance"}}"#;
        let error: Error = serde_json::from_str(json).unwrap();
        assert_eq!(error, ErrorKind::Busy.because("m").with_hint("h"));
    }
}
