//! Starting `codex app-server`, and reading its errors.

use cc_bro_core::json::at;
use cc_bro_core::process::{Host, Peer};
use cc_bro_core::{Error, ErrorKind, Result};
use serde_json::{Value, json};

/// Starts a server and shakes hands. Also returns Codex's version.
pub(crate) async fn connect(host: &Host, program: &str) -> Result<(Peer, Option<String>)> {
    let mut peer = Peer::new(host.launch(program).arg("app-server").spawn()?);
    let hello = json!({
        "clientInfo": {"name": "cc-bro", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {"optOutNotificationMethods": ["turn/diff/updated", "thread/started", "thread/status/changed"]},
    });
    let answer = peer.call("initialize", hello).await??;
    peer.notify("initialized", json!({}));
    let version = at(&answer, "/userAgent")
        .split(['/', ' '])
        .nth(1)
        .map(Into::into);
    Ok((peer, version))
}

/// Nearly all of Codex's refusals share one code, so only their words tell them apart.
pub(crate) fn refusal(message: &str) -> Error {
    let has = |words: &[&str]| words.iter().any(|words| message.contains(words));
    let kind = match () {
        () if has(&["no rollout found", "invalid session id", "thread not found"]) => {
            ErrorKind::SessionLost
        }
        () if has(&["active writer"]) => ErrorKind::Busy,
        () if has(&["status 401"]) => ErrorKind::NotLoggedIn,
        () if has(&["usage limit", "status: 429"]) => ErrorKind::Quota,
        () => ErrorKind::WorkerFailed,
    };
    kind.because(message)
}

/// The error of a failed turn.
pub(crate) fn turn_error(error: &Value) -> Error {
    let info = &error["codexErrorInfo"];
    let status = info
        .as_object()
        .and_then(|cause| cause.values().next()?["httpStatusCode"].as_i64());
    let kind = match info.as_str().unwrap_or_default() {
        "unauthorized" => ErrorKind::NotLoggedIn,
        "tooManyDenials" | "sandboxError" => ErrorKind::Blocked,
        name if name.ends_with("LimitExceeded") => ErrorKind::Quota,
        _ => ErrorKind::of_http_status(status.unwrap_or_default()),
    };
    kind.because(error_text(error))
}

pub(crate) fn error_text(error: &Value) -> String {
    match (at(error, "/message"), at(error, "/additionalDetails")) {
        ("", "") => "Codex ended the turn without completing it".to_owned(),
        (message, "") => message.to_owned(),
        (message, details) => format!("{message} ({details})"),
    }
}
