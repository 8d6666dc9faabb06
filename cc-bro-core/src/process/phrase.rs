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

/// What model providers say of failures that sending the message again will not mend.
const PROVIDER_PHRASES: &[Phrase] = &[
    Phrase::new(
        ErrorKind::Quota,
        &[
            "usage limit",
            "usage_limit",
            "insufficient_quota",
            "your current quota",
            "daily quota",
            "quota reached",
            "credit balance",
            "spend limit",
        ],
    ),
    Phrase::CONTEXT_OVERFLOW,
    Phrase::UNKNOWN_MODEL,
];

impl Phrase {
    /// The conversation no longer fits the model's context window.
    pub const CONTEXT_OVERFLOW: Self = Self::new(
        ErrorKind::WorkerFailed,
        &[
            "context window",
            "context_length_exceeded",
            "maximum context length",
            "prompt is too long",
        ],
    )
    .advising(|error| {
        error.permanent().with_hint(
            "The conversation does not fit the model's context window. \
             Send a shorter message, or go on in a new ticket.",
        )
    });

    /// The provider does not have the model, or does not offer it to this account.
    pub const UNKNOWN_MODEL: Self = Self::new(
        ErrorKind::Invalid,
        &[
            "model_not_found",
            "model not found",
            "unknown model",
            "model is not supported",
            "does not exist or you do not have access",
        ],
    )
    .advising(|error| {
        error.with_hint("The provider does not offer this model. Choose another one.")
    });
}

/// Types a model provider's failure by its words, and by its HTTP status where that is known.
///
/// A 429 is `Quota` only if the words say that an allowance is spent. Any other is a rate limit,
/// which passes.
///
/// ```
/// use cc_bro_core::ErrorKind;
/// use cc_bro_core::process::provider_error;
///
/// assert_eq!(provider_error(Some(429), "You hit your usage limit").kind, ErrorKind::Quota);
/// assert_eq!(provider_error(Some(429), "Too Many Requests").kind, ErrorKind::WorkerFailed);
/// assert_eq!(provider_error(Some(404), "Not Found").kind, ErrorKind::Invalid);
/// ```
pub fn provider_error(status: Option<i64>, message: impl Into<String>) -> Error {
    let error = ErrorKind::WorkerFailed.because(message);
    let phrase = PROVIDER_PHRASES
        .iter()
        .find(|phrase| phrase.matches(&error.message));
    match (status, phrase) {
        (Some(401), _) => error.with_kind(ErrorKind::NotLoggedIn),
        (_, Some(phrase)) => phrase.apply(error),
        (Some(402), None) => error.with_kind(ErrorKind::Quota),
        (Some(404), None) => error.with_kind(ErrorKind::Invalid).with_hint(
            "The provider has no such model or address. Choose another model, \
             or correct the provider in the worker's own configuration.",
        ),
        _ => error,
    }
}
