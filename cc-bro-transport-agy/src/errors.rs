//! agy's failures, which only their words tell apart.

use cc_bro_core::process::Phrase;
use cc_bro_core::{Error, ErrorKind};
use jiff::{SignedDuration, Timestamp};

pub const NO_SANDBOX: Phrase = Phrase::new(
    ErrorKind::Blocked,
    &[
        "user namespace",
        "not available",
        "unavailable",
        "failed to start",
    ],
)
.beside("sandbox");

pub const SIGNED_OUT: Phrase = Phrase::new(
    ErrorKind::NotLoggedIn,
    &[
        "authentication failed",
        "authentication required",
        "please sign in",
    ],
);

/// A start that failed before any turn began, and is worth repeating.
pub const TRANSIENT_START: Phrase =
    Phrase::new(ErrorKind::WorkerFailed, &["Eligibility check failed"]).beside("503");

/// `RESOURCE_EXHAUSTED` is not among them, as a passing lack of capacity has it too.
const PHRASES: &[Phrase] = &[
    Phrase::new(ErrorKind::Quota, &["quota reached"]),
    SIGNED_OUT,
    Phrase::new(ErrorKind::Invalid, &["invalid model selection"]),
    Phrase::new(ErrorKind::NotInstalled, &["flags provided but not defined"]),
    NO_SANDBOX,
    Phrase::CONTEXT_OVERFLOW,
];

pub fn classify(error: Error) -> Error {
    let resets_at = renewal(&error.message);
    Phrase::classify(PHRASES, error).with_reset(resets_at)
}

/// Reads `Resets in 167h59m3s.`
fn renewal(message: &str) -> Option<Timestamp> {
    let (_, rest) = message.split_once("Resets in ")?;
    let word = rest.split_whitespace().next()?;
    let wait: SignedDuration = word
        .trim_end_matches(|letter: char| !letter.is_alphanumeric())
        .parse()
        .ok()?;
    Timestamp::now().checked_add(wait).ok()
}
