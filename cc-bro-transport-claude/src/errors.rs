//! What each of the CLI's failures means.

use cc_bro_core::transport::jiff::Timestamp;
use cc_bro_core::transport::{Error, ErrorKind, Phrase, text};

use crate::wire::{ApiError, StartupFailure, TurnResult};

/// A bad flag shows only on stderr.
const PHRASES: &[Phrase] = &[Phrase::new(
    ErrorKind::NotInstalled,
    &["error: unknown option"],
)];

/// The error for a process that ended before it answered `initialize`.
pub(crate) fn early_exit(error: Error) -> Error {
    Phrase::classify(PHRASES, error)
}

/// Whether the CLI would not start because its validator cannot compile the schema.
pub(crate) fn is_refused_schema(error: &Error) -> bool {
    error.message.contains("--json-schema")
}

/// The error for a result that came in place of the answer to `initialize`.
pub(crate) fn failed_start(result: &TurnResult) -> Error {
    let words = words(result);
    match result.startup_failure_reason {
        Some(StartupFailure::ResumeTargetNotFound) => ErrorKind::SessionLost.because(words),
        Some(StartupFailure::SandboxRequiredUnavailable) => no_sandbox(&words),
        Some(StartupFailure::BypassRoot) => ErrorKind::Blocked.because(words).with_hint(
            "Claude Code refuses full access to root. Use another user or edit access; in a \
             container that you can afford to lose, set IS_SANDBOX=1.",
        ),
        Some(StartupFailure::Other) | None => ErrorKind::WorkerFailed.because(words),
    }
}

/// Whether a command failed because its sandbox did not start.
///
/// The CLI says so only for the causes that it knows. For others there is bubblewrap's one line.
pub(crate) fn is_sandbox_failure(command: &str, output: &str) -> bool {
    let Some(cause) = output.strip_prefix("Exit code 1\nbwrap: ") else {
        return false;
    };
    cause.contains("The sandbox couldn't start")
        || (cause.lines().count() == 1 && !command.contains("bwrap"))
}

pub(crate) fn no_sandbox(words: &str) -> Error {
    let words = text::head(words, 1000);
    ErrorKind::Blocked.because(format!("Claude Code's sandbox is unavailable: {words}"))
}

/// The error for a failed turn. `cause` is from its last message, and `resets_at` from a spent
/// allowance.
pub(crate) fn failed_turn(
    result: &TurnResult,
    cause: Option<ApiError>,
    resets_at: Option<Timestamp>,
) -> Error {
    let words = words(result);
    match cause {
        Some(ApiError::AuthenticationFailed) => ErrorKind::NotLoggedIn.because(words),
        Some(ApiError::RateLimit | ApiError::BillingError) => {
            ErrorKind::Quota.because(words).with_reset(resets_at)
        }
        Some(ApiError::ModelNotFound) => ErrorKind::WorkerFailed
            .because(words)
            .permanent()
            .with_hint("Choose another model."),
        _ if result.terminal_reason.as_deref() == Some("prompt_too_long") => {
            ErrorKind::WorkerFailed
                .because(words)
                .permanent()
                .with_hint("Send less, or start a new ticket.")
        }
        // A hook of the user's refused the prompt.
        _ if !result.is_error && result.terminal_reason.is_none() => ErrorKind::Blocked
            .because(words)
            .with_hint("Change the message, or the hook in Claude Code's settings."),
        _ => ErrorKind::WorkerFailed.because(words),
    }
}

fn words(result: &TurnResult) -> String {
    if !result.errors.is_empty() {
        return text::head(&result.errors.join("\n"), 2000);
    }
    if !result.result.trim().is_empty() {
        return text::head(&result.result, 2000);
    }
    let reason = result.terminal_reason.as_ref().or(result.subtype.as_ref());
    format!(
        "Claude Code ended the turn early: {}",
        reason.map_or("no reason", String::as_str)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commands_own_words_are_not_a_sandbox_failure() {
        let bare = "Exit code 1\nbwrap: No permissions to create new namespace";
        let explained = format!("{bare}\n\nThe sandbox couldn't start, so this didn't run.");
        assert!(is_sandbox_failure("make", bare) && is_sandbox_failure("make", &explained));
        assert!(!is_sandbox_failure("bwrap true", bare));
        assert!(!is_sandbox_failure(
            "make",
            "Exit code 1\nThe sandbox couldn't start"
        ));
    }
}
