//! Passing on what Codex asks of a person.

use std::collections::BTreeMap;

use cc_bro_core::json::decode_call;
use cc_bro_core::{Answer, Event, Live, Question, Result, Step, StepState};
use serde_json::{Map, Value};

use crate::items::without_shell;
use crate::turn::Turn;
use crate::wire::{Decision, InputAnswer, InputQuestion, McpApproval, Request, Response};

/// The response to a request, or `None` for an error, which Codex takes as a refusal of any kind.
///
/// A declined command, patch or MCP call ends as a refused item, and is reported with the others.
pub async fn answer(
    method: &str,
    params: Value,
    turn: &Turn<'_>,
    live: &mut Live,
) -> Result<Option<Response>> {
    Ok(Some(match decode_call(method, params)? {
        Request::Command {
            command: Some(command),
            cwd,
            reason,
        } => {
            let mut text = format!("Run outside the sandbox: {}", without_shell(&command));
            if let Some(cwd) = cwd {
                text += &format!("\nIn: {cwd}");
            }
            let decision = decide(text, reason, live).await;
            Response::Approval { decision }
        }
        Request::FileChange { item_id, reason } if turn.patches.contains_key(&item_id) => {
            let text = format!("Edit outside the sandbox: {}", turn.patches[&item_id]);
            let decision = decide(text, reason, live).await;
            Response::Approval { decision }
        }
        Request::Elicitation {
            message,
            approval: Some(McpApproval::McpToolCall { tool_params }),
            ..
        } => Response::Elicitation {
            action: decide(format!("{message}\nWith: {tool_params}"), None, live).await,
            content: Map::new(),
        },
        Request::Elicitation {
            server_name,
            message,
            approval: None,
        } => {
            let detail = format!("{server_name}: {message}");
            live.emit(Step::new("form", "form", &detail, StepState::Denied));
            return Ok(None);
        }
        Request::Permissions {
            item_id,
            permissions,
            reason,
        } => {
            let wanted = permissions.to_string();
            let text = format!("Widen the sandbox for the rest of this turn: {wanted}");
            if let Decision::Decline = decide(text, reason, live).await {
                live.emit(Step::new(
                    item_id,
                    "permissions",
                    &wanted,
                    StepState::Denied,
                ));
                return Ok(None);
            }
            Response::Permissions { permissions }
        }
        Request::UserInput { questions } => Response::UserInput {
            answers: ask_each(questions, live).await,
        },
        // Nobody is asked to allow what cannot be shown.
        Request::Command { .. } | Request::FileChange { .. } | Request::Other => {
            live.emit(Event::warning(format!(
                "Codex asked for a person ({method}), and was refused"
            )));
            return Ok(None);
        }
    }))
}

async fn decide(mut text: String, reason: Option<String>, live: &mut Live) -> Decision {
    if let Some(reason) = reason {
        text += &format!("\nIts reason: {reason}");
    }
    match live.ask(Question::permission(text)).await {
        Answer::Allow => Decision::Accept,
        _ => Decision::Decline,
    }
}

async fn ask_each(questions: Vec<InputQuestion>, live: &mut Live) -> BTreeMap<String, InputAnswer> {
    let mut answers = BTreeMap::new();
    for asked in questions {
        // Answers are stored, so a secret is never asked for.
        if asked.is_secret {
            let state = StepState::Denied;
            live.emit(Step::new(asked.id, "question", &asked.question, state));
            continue;
        }
        let options = asked.options.into_iter().map(|option| option.label);
        if let Answer::Text(text) = live.ask(Question::choice(asked.question, options)).await {
            answers.insert(asked.id, InputAnswer { answers: [text] });
        }
    }
    answers
}
