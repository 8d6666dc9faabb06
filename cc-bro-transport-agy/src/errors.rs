//! agy's failures, which only their words tell apart.

use cc_bro_core::{Error, ErrorKind};
use jiff::{SignedDuration, Timestamp};

pub(crate) fn sandbox_is_unavailable(message: &str) -> bool {
    let message = message.to_lowercase();
    message.contains("sandbox")
        && [
            "user namespace",
            "not available",
            "unavailable",
            "failed to start",
        ]
        .iter()
        .any(|sign| message.contains(sign))
}

pub(crate) fn failure(message: &str, otherwise: ErrorKind) -> Error {
    let has = |signs: &[&str]| signs.iter().any(|sign| message.contains(sign));
    let kind = match () {
        () if has(&["quota reached", "RESOURCE_EXHAUSTED"]) => ErrorKind::Quota,
        () if has(&["authentication failed", "Authentication required"]) => ErrorKind::NotLoggedIn,
        () if has(&["invalid model selection"]) => ErrorKind::Invalid,
        () if has(&["flags provided but not defined"]) => ErrorKind::NotInstalled,
        () if sandbox_is_unavailable(message) => ErrorKind::Blocked,
        () => otherwise,
    };
    let wait = message
        .split_once("Resets in ")
        .and_then(|(_, rest)| rest.split_whitespace().next());
    let wait = wait.and_then(|wait| {
        wait.trim_end_matches(|it: char| !it.is_alphanumeric())
            .parse::<SignedDuration>()
            .ok()
    });
    kind.because(message)
        .with_reset(wait.and_then(|wait| Timestamp::now().checked_add(wait).ok()))
}
