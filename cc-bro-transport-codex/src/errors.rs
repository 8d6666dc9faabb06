//! Codex's failures as typed errors.

use cc_bro_core::process::{Phrase, RpcError, provider_error};
use cc_bro_core::{Error, ErrorKind};

use crate::wire::{ErrorInfo, TurnError};

/// Nearly all of Codex's refusals share one code, so only their words tell them apart.
const REFUSALS: &[Phrase] = &[
    Phrase::new(
        ErrorKind::SessionLost,
        &["no rollout found", "invalid session id", "thread not found"],
    ),
    Phrase::new(ErrorKind::Busy, &["active writer"]),
];

/// The error of a request that the server refused.
pub fn refused(error: RpcError) -> Error {
    from_words(&error.message)
}

/// The error of a failure that comes with no code.
pub fn from_words(message: &str) -> Error {
    Phrase::classify(REFUSALS, provider_error(status_in(message), message))
}

/// Codex writes `unexpected status 401 Unauthorized` and `last status: 429 Too Many Requests`.
fn status_in(message: &str) -> Option<i64> {
    let (_, rest) = message.split_once(" status")?;
    rest.trim_start_matches([':', ' ']).get(..3)?.parse().ok()
}

/// The error of a failed turn.
pub fn of_turn(error: &TurnError) -> Error {
    let failed = ErrorKind::WorkerFailed.because(describe(error));
    let name = match &error.codex_error_info {
        Some(ErrorInfo::Named(name)) => name,
        Some(ErrorInfo::Http(failure)) => {
            let status = failure.values().find_map(|it| it.http_status_code);
            return provider_error(status, failed.message);
        }
        None => return from_words(&failed.message),
    };
    match name.as_str() {
        "unauthorized" => failed.with_kind(ErrorKind::NotLoggedIn),
        "tooManyDenials" | "sandboxError" => failed.with_kind(ErrorKind::Blocked),
        "contextWindowExceeded" => Phrase::CONTEXT_OVERFLOW.apply(failed),
        "modelNotFound" => Phrase::UNKNOWN_MODEL.apply(failed),
        // This limit passes by itself, unlike those on usage and spending.
        "rateLimitExceeded" => failed,
        name if name.ends_with("LimitExceeded") => failed.with_kind(ErrorKind::Quota),
        _ => from_words(&failed.message),
    }
}

pub fn describe(error: &TurnError) -> String {
    match error.additional_details.as_deref() {
        Some(details) if !details.is_empty() => format!("{} ({details})", error.message),
        _ if error.message.is_empty() => "Codex ended the turn without completing it".to_owned(),
        _ => error.message.clone(),
    }
}

#[cfg(test)]
mod tests {
    use cc_bro_core::json::decode;
    use serde_json::json;

    use super::*;

    /// The names are those of Codex 0.177.4's schema.
    #[test]
    fn only_a_spent_allowance_is_quota() {
        let kind = |info| {
            let error = json!({"message": "no", "codexErrorInfo": info});
            of_turn(&decode(&error).unwrap()).kind
        };
        assert_eq!(kind(json!("usageLimitExceeded")), ErrorKind::Quota);
        assert_eq!(kind(json!("projectSpendLimitExceeded")), ErrorKind::Quota);
        assert_eq!(kind(json!("rateLimitExceeded")), ErrorKind::WorkerFailed);
        assert_eq!(kind(json!("modelNotFound")), ErrorKind::Invalid);
        assert_eq!(kind(json!({"new": [1]})), ErrorKind::WorkerFailed);
    }
}
