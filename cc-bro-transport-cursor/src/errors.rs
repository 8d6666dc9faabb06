//! Cursor's failures, which are plain text on stderr.

use cc_bro_core::process::Phrase;
use cc_bro_core::{Error, ErrorKind, Remedy, text};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use crate::ID;

/// Two launches raced to replace the configuration file.
pub const COLLISION: Phrase = Phrase::new(ErrorKind::Busy, &["rename"]).beside("cli-config.json");

pub const SIGNED_OUT: Phrase = Phrase::new(
    ErrorKind::NotLoggedIn,
    &["Authentication required", "No models available"],
);

const PHRASES: &[Phrase] = &[
    SIGNED_OUT,
    Phrase::new(ErrorKind::Quota, &["usage limit"]),
    // The rest of such a line is the server's, and says nothing of this installation.
    Phrase::new(ErrorKind::WorkerFailed, &["RetriableError"]),
    Phrase::new(ErrorKind::NotLoggedIn, &["keychain is locked"])
        .advising(|error| error.with_hint("Unlock the login keychain, then retry the ticket.")),
    Phrase::new(ErrorKind::Invalid, &["Cannot use this model"])
        .advising(|error| error.with_remedy(Remedy::RefreshModels { worker: ID.into() })),
    Phrase::new(ErrorKind::NotAllowed, &["Named models unavailable"]).advising(|error| {
        error.with_remedy(Remedy::UseModel {
            model: "auto".into(),
        })
    }),
    Phrase::new(ErrorKind::NotAllowed, &["administrator has disabled"])
        .advising(|error| error.with_hint("Ask your Cursor team's administrator.")),
    Phrase::new(ErrorKind::NotInstalled, &["error: unknown option '-"])
        .advising(|error| error.with_remedy(Remedy::Upgrade { worker: ID.into() })),
    Phrase::new(
        ErrorKind::Blocked,
        &["Sandbox mode is enabled but not available"],
    ),
];

/// Types a failure by its words, or returns `untyped`.
///
/// Only the start of the telling line is kept, as a list of every model may follow.
pub fn classify(stderr: &str, untyped: Error) -> Error {
    for phrase in PHRASES {
        let Some(line) = stderr.lines().find(|line| phrase.matches(line)) else {
            continue;
        };
        let error = phrase.apply(untyped.kind.because(text::head(line.trim(), 400)));
        if error.kind == ErrorKind::Quota {
            return error.with_reset(renewal(stderr));
        }
        return error;
    }
    untyped
}

/// The first date, written as `2/14/2027`.
fn renewal(message: &str) -> Option<Timestamp> {
    let date = message
        .split_whitespace()
        .map(|word| word.trim_matches(|letter: char| !letter.is_ascii_digit()))
        .find_map(|word| Date::strptime("%m/%d/%Y", word).ok())?;
    Offset::UTC.to_timestamp(date.into()).ok()
}
