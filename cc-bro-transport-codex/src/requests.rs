//! Answering what Codex asks of a person.

use cc_bro_core::json::decode_call;
use cc_bro_core::{Event, Live, Result, Step, StepState};
use serde_json::Value;

use crate::wire::{Decision, Request, Response};

/// The answer to a request, or `None` for an error, which Codex takes as a refusal of any kind.
pub fn answer(method: &str, params: Value, live: &mut Live) -> Result<Option<Response>> {
    Ok(match decode_call(method, params)? {
        // The item then ends as refused, and is reported like any other.
        Request::Command | Request::FileChange => Some(Response::Decision(Decision::Decline)),
        Request::Elicitation => Some(Response::Action(Decision::Decline)),
        Request::Permissions {
            item_id,
            permissions,
        } => {
            let wanted = permissions.to_string();
            live.emit(Step::new(
                item_id,
                "permissions",
                &wanted,
                StepState::Denied,
            ));
            None
        }
        Request::Other => {
            live.emit(Event::warning(format!(
                "Codex asked for a person ({method}), and was refused"
            )));
            None
        }
    })
}
