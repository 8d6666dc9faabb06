//! The Messages API, as Claude Code uses it.

use std::sync::LazyLock;

use cc_bro_core::json::{at, items};
use regex::Regex;
use serde_json::{Value, json};

use super::request::{Request, media_of, text_of};
use super::response::{Output, id};

/// How the text blocks begin that the CLI adds to a user message.
const ADDED_BY_CLI: [&str; 4] = [
    "[Request interrupted",
    "[Image",
    "[structured-output",
    "Base directory for this skill",
];

static REMINDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)<system-reminder>.*?</system-reminder>\n?").unwrap());

/// The CLI quotes each follow-up that joins a turn between two paragraphs of its own.
static STEER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)new message while you were working:\n(.*?)\n\nThis is how Claude").unwrap()
});

/// Adds one message of the conversation to `request`.
///
/// After a failed turn the CLI joins the next prompt to the same message, so each text block is a
/// prompt of its own, with the files before it.
pub(super) fn add_message(request: &mut Request, message: &Value) {
    let role = at(message, "/role");
    if role == "assistant" {
        return;
    }
    let blocks = match &message["content"] {
        Value::String(text) => vec![json!({"type": "text", "text": text})],
        blocks => items(blocks).to_vec(),
    };
    let mut media = Vec::new();
    for block in &blocks {
        media.extend(media_of(block));
        let is_result = block["type"] == "tool_result";
        let text = text_of(&block[if is_result { "content" } else { "text" }]);
        let own = REMINDER.replace_all(&text, "");
        if is_result {
            request.tool_results.push(own.trim().to_owned());
        }
        let is_typed = role == "user"
            && !is_result
            && !own.trim().is_empty()
            && !ADDED_BY_CLI.iter().any(|start| own.starts_with(start));
        let steers = STEER.captures_iter(&text);
        let mut prompts: Vec<String> = steers.map(|steer| steer[1].to_owned()).collect();
        if prompts.is_empty() && is_typed {
            prompts.push(own.into_owned());
        }
        if prompts.is_empty() {
            continue;
        }
        request.prompts.extend(prompts);
        request.media = std::mem::take(&mut media);
        request.tool_results.clear();
    }
}

/// A whole response.
pub(super) fn message(request: &Request, outputs: &[Output]) -> Value {
    let mut content = Vec::new();
    let mut stop = "end_turn";
    for output in outputs {
        match output {
            Output::Answer(text) if let Some(answer) = structured_answer(request, text) => {
                content.push(call("StructuredOutput", &answer));
                stop = "tool_use";
            }
            Output::Answer(text) if text.is_empty() => {}
            Output::Answer(text) | Output::Narration(text) => {
                content.push(json!({"type": "text", "text": text}));
            }
            Output::Call(name, input) => {
                content.push(call(name, input));
                stop = "tool_use";
            }
            Output::Unfinished | Output::FreeCall(..) => stop = "max_tokens",
        }
    }
    json!({
        "id": id("msg"), "type": "message", "role": "assistant", "model": request.model,
        "content": content, "stop_reason": stop, "stop_sequence": null,
        "usage": {
            "input_tokens": 55, "cache_read_input_tokens": 40, "cache_creation_input_tokens": 5,
            "output_tokens": 10,
        },
    })
}

fn call(name: &str, input: &Value) -> Value {
    json!({"type": "tool_use", "id": id("toolu"), "name": name, "input": input})
}

/// A model that is offered the tool for structured output gives it an answer that is an object.
fn structured_answer(request: &Request, answer: &str) -> Option<Value> {
    if !request.offers("StructuredOutput") {
        return None;
    }
    answer.parse().ok().filter(Value::is_object)
}

/// The same response as a stream.
pub(super) fn events(request: &Request, outputs: &[Output]) -> Vec<Value> {
    let mut message = message(request, outputs);
    let content = std::mem::replace(&mut message["content"], json!([]));
    let stop = message["stop_reason"].take();
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, block) in items(&content).iter().enumerate() {
        let mut start = block.clone();
        let delta = if block["type"] == "text" {
            start["text"] = json!("");
            json!({"type": "text_delta", "text": block["text"]})
        } else {
            start["input"] = json!({});
            json!({"type": "input_json_delta", "partial_json": block["input"].to_string()})
        };
        events.extend([
            json!({"type": "content_block_start", "index": index, "content_block": start}),
            json!({"type": "content_block_delta", "index": index, "delta": delta}),
            json!({"type": "content_block_stop", "index": index}),
        ]);
    }
    events.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": message["usage"]}),
        json!({"type": "message_stop"}),
    ]);
    events
}

/// The body of a failure.
pub(super) fn error(status: u16, message: &str) -> Value {
    let kind = match status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        403 => "permission_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        _ => "api_error",
    };
    let message = if message.contains("context_length_exceeded") {
        "prompt is too long: 1000001 tokens > 1000000 maximum"
    } else {
        message
    };
    json!({"type": "error", "error": {"type": kind, "message": message}})
}
