//! pi's commands and responses. They look like JSON-RPC, and are not.

use cc_bro_core::json::at;
use cc_bro_core::process::Process;
use cc_bro_core::{Error, ErrorKind, Result};
use serde_json::{Value, json};

/// Sends a command that has no arguments, and returns the data of its response. Events meanwhile are dropped.
pub(crate) async fn call(process: &mut Process, command: &str) -> Result<Value> {
    process.send_json(&json!({"id": command, "type": command}));
    loop {
        let mut message = process.expect_json().await?;
        cancel_dialog(process, &message);
        if message["type"] == "response" && message["id"] == command {
            return if message["success"] == true {
                Ok(message["data"].take())
            } else {
                Err(failure(at(&message, "/error")))
            };
        }
    }
}

/// Cancels `message` if it is an extension's dialog, which would block the turn and even an abort.
pub(crate) fn cancel_dialog(process: &Process, message: &Value) -> bool {
    let blocks = message["type"] == "extension_ui_request"
        && matches!(
            at(message, "/method"),
            "confirm" | "select" | "input" | "editor"
        );
    if blocks {
        process.send_json(
            &json!({"type": "extension_ui_response", "id": message["id"], "cancelled": true}),
        );
    }
    blocks
}

/// pi's errors are free text, with the provider's status near the start: `fake API error (401): …`.
pub(crate) fn failure(message: &str) -> Error {
    let mut words = message
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .take(12);
    let status = words.find_map(|word| {
        word.parse()
            .ok()
            .filter(|status| (400..600).contains(status))
    });
    match status {
        _ if message.contains("No API key") => ErrorKind::NotLoggedIn,
        _ if message.contains("usage limit") => ErrorKind::Quota,
        status => ErrorKind::of_http_status(status.unwrap_or_default()),
    }
    .because(message)
}

/// A model's ID as cc-bro names it.
pub(crate) fn model_id(model: &Value) -> String {
    format!("{}/{}", at(model, "/provider"), at(model, "/id"))
}
