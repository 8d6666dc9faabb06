//! Sending pi a command between turns, and reading its errors.

use cc_bro_core::process::{Phrase, Process, provider_error};
use cc_bro_core::{Error, ErrorKind, Result, json};
use serde::de::DeserializeOwned;

use crate::wire::{AvailableModels, ClearedQueue, Command, Output, State, UiAnswer, UiMethod};

/// The ID of the one command that is being waited for.
const AWAITED: &str = "awaited";

const PHRASES: &[Phrase] = &[Phrase::new(ErrorKind::NotLoggedIn, &["No API key"])];

pub async fn state(process: &mut Process) -> Result<State> {
    call(process, Command::GetState { id: AWAITED }).await
}

pub async fn available_models(process: &mut Process) -> Result<AvailableModels> {
    call(process, Command::GetAvailableModels { id: AWAITED }).await
}

pub async fn clear_queue(process: &mut Process) -> Result<ClearedQueue> {
    call(process, Command::ClearQueue { id: AWAITED }).await
}

/// Returns the data of a command's response. Events meanwhile are dropped.
async fn call<T: DeserializeOwned>(process: &mut Process, command: Command) -> Result<T> {
    process.send_json(&command);
    // A model is described with its provider's headers, which may hold a key.
    process.conceal_output(true);
    loop {
        match process.expect().await? {
            Output::Response(response) if response.id.as_deref() == Some(AWAITED) => {
                process.conceal_output(false);
                if !response.success {
                    return Err(failure(&response.error));
                }
                return json::decode(&response.data);
            }
            // An extension's dialog would block every command.
            Output::ExtensionUiRequest(dialog) if dialog.method != UiMethod::Notice => {
                process.send_json(&Command::ExtensionUiResponse {
                    id: dialog.id,
                    answer: UiAnswer::Cancelled(true),
                });
            }
            _ => {}
        }
    }
}

/// pi's errors are free text, with the provider's status near the start: `API error (401): …`.
pub fn failure(message: &str) -> Error {
    let status = message
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .take(12)
        .filter_map(|word| word.parse().ok())
        .find(|number| (400..600).contains(number));
    Phrase::classify(PHRASES, provider_error(status, message))
}
