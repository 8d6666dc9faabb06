//! Cursor's failures, which are plain text on stderr.

use cc_bro_core::{Error, ErrorKind, text};
use jiff::civil::Date;
use jiff::tz::Offset;

const SIGNS: [(&str, ErrorKind, Option<&str>); 8] = [
    ("Authentication required", ErrorKind::NotLoggedIn, None),
    (
        "keychain is locked",
        ErrorKind::NotLoggedIn,
        Some("Unlock the login keychain, then retry the ticket."),
    ),
    (
        "Cannot use this model",
        ErrorKind::Invalid,
        Some("Choose from `cc-bro roster --worker cursor-agent --refresh`."),
    ),
    ("usage limit", ErrorKind::Quota, None),
    (
        "Named models unavailable",
        ErrorKind::NotAllowed,
        Some("This plan can use only `--model auto`."),
    ),
    (
        "administrator has disabled",
        ErrorKind::NotAllowed,
        Some("Ask your Cursor team's administrator."),
    ),
    (
        "unknown option",
        ErrorKind::NotInstalled,
        Some("Run `cc-bro worker upgrade cursor-agent`."),
    ),
    (
        "Sandbox mode is enabled but not available",
        ErrorKind::Blocked,
        None,
    ),
];

/// Types a failure by its words. The list of models that follows one of them is very long, so each is cut at its sign.
pub(crate) fn failure(stderr: &str, untyped: Error) -> Error {
    let found = SIGNS.iter().find_map(|(sign, kind, hint)| {
        Some((stderr.lines().find(|line| line.contains(sign))?, kind, hint))
    });
    let Some((line, kind, hint)) = found else {
        return untyped;
    };
    let mut error = kind.because(text::head(line.trim(), 400));
    error.hint = hint.map(Into::into);
    let mut words = stderr
        .split_whitespace()
        .map(|word| word.trim_matches(|letter: char| !letter.is_ascii_digit()));
    let date = words
        .find_map(|word| Date::strptime("%m/%d/%Y", word).ok())
        .filter(|_| *kind == ErrorKind::Quota);
    error.with_reset(date.and_then(|date| Offset::UTC.to_timestamp(date.into()).ok()))
}

/// Two launches raced to replace the configuration file.
pub(crate) fn is_collision(stderr: &str) -> bool {
    stderr.contains("rename") && stderr.contains("cli-config.json")
}
