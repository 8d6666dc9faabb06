//! Telling a program's failures apart by their words.

use crate::{Error, ErrorKind};

/// Words by which a CLI's error message shows its kind.
///
/// Keep a table of them, with the most specific first. Case is ignored.
///
/// ```
/// use cc_bro_core::ErrorKind;
/// use cc_bro_core::process::Phrase;
///
/// const PHRASES: &[Phrase] = &[
///     Phrase::new(ErrorKind::NotLoggedIn, &["please sign in", "token expired"]),
///     Phrase::new(ErrorKind::Blocked, &["unavailable"]).beside("sandbox"),
/// ];
///
/// let kind = |text| Phrase::classify(PHRASES, ErrorKind::WorkerFailed.because(text)).kind;
/// assert_eq!(kind("Error: Token expired"), ErrorKind::NotLoggedIn);
/// assert_eq!(kind("the sandbox is unavailable"), ErrorKind::Blocked);
/// assert_eq!(kind("the model is unavailable"), ErrorKind::WorkerFailed);
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Phrase {
    kind: ErrorKind,
    any_of: &'static [&'static str],
    beside: &'static str,
    advise: Option<fn(Error) -> Error>,
}

impl Phrase {
    /// A message that contains any of these phrases is of this kind.
    pub const fn new(kind: ErrorKind, any_of: &'static [&'static str]) -> Self {
        Self {
            kind,
            any_of,
            beside: "",
            advise: None,
        }
    }

    /// The message must also contain `words`.
    pub const fn beside(self, words: &'static str) -> Self {
        Self {
            beside: words,
            ..self
        }
    }

    /// Passes a matching error through `advise`, which adds its next step.
    pub const fn advising(self, advise: fn(Error) -> Error) -> Self {
        Self {
            advise: Some(advise),
            ..self
        }
    }

    /// Whether `message` has this phrase.
    pub fn matches(&self, message: &str) -> bool {
        let message = message.to_lowercase();
        let has = |words: &str| message.contains(&words.to_lowercase());
        has(self.beside) && self.any_of.iter().any(|words| has(words))
    }

    /// Gives `error` this phrase's kind and advice, and keeps its words.
    pub fn apply(&self, error: Error) -> Error {
        let error = error.with_kind(self.kind);
        match self.advise {
            Some(advise) => advise(error),
            None => error,
        }
    }

    /// Applies the first of `phrases` that the error's message has. With none, it is unchanged.
    pub fn classify(phrases: &[Self], error: Error) -> Error {
        match phrases.iter().find(|phrase| phrase.matches(&error.message)) {
            Some(phrase) => phrase.apply(error),
            None => error,
        }
    }
}
