//! The model's output as each API's stream. Every response counts 100 input tokens, 40 of them
//! cached, and 10 output.

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::anthropic;
use super::request::{Api, Request};

pub(super) enum Output {
    Narration(String),
    Answer(String),
    /// An answer that hits the output limit.
    Unfinished,
    Call(String, Value),
    /// A call whose input is text, not JSON.
    FreeCall(String, String),
}

pub(super) fn id(prefix: &str) -> String {
    format!("{prefix}_{:x}", fastrand::u64(..))
}

pub(super) fn respond(request: &Request, outputs: &[Output]) -> Response {
    let events = match request.api {
        Api::Responses => responses(outputs),
        Api::Chat => chat(outputs),
        Api::Gemini { streams: true } => vec![gemini(outputs)],
        Api::Gemini { streams: false } => return axum::Json(gemini(outputs)).into_response(),
        Api::Anthropic { streams: true } => anthropic::events(request, outputs),
        Api::Anthropic { streams: false } => {
            return axum::Json(anthropic::message(request, outputs)).into_response();
        }
    };
    let frame = |event: &Value| match event["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    let end = if request.api == Api::Chat {
        "data: [DONE]\n\n"
    } else {
        ""
    };
    // Gemini's reader takes a raw U+2028 for the end of a line.
    let body = events
        .iter()
        .map(frame)
        .collect::<String>()
        .replace('\u{2028}', "\\u2028")
        + end;
    ([("content-type", "text/event-stream")], body).into_response()
}

fn responses(outputs: &[Output]) -> Vec<Value> {
    let mut response = json!({"id": id("resp"), "status": "in_progress", "output": []});
    let mut events = vec![json!({"type": "response.created", "response": response})];
    let message = |text: &str, phase| {
        let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
        json!({
            "type": "message", "id": id("msg"), "role": "assistant",
            "phase": phase, "content": content,
        })
    };
    for (index, output) in outputs.iter().enumerate() {
        let item = match output {
            Output::Answer(text) if text.is_empty() => continue,
            Output::Answer(text) => message(text, "final_answer"),
            Output::Narration(text) => message(text, "commentary"),
            Output::Unfinished => message("half an ans", "final_answer"),
            Output::FreeCall(name, input) => {
                json!({
                    "type": "custom_tool_call", "id": id("ctc"), "call_id": id("call"),
                    "name": name, "input": input,
                })
            }
            Output::Call(name, arguments) => {
                let (namespace, name) = name
                    .rsplit_once('.')
                    .map_or((None, name.as_str()), |(space, name)| (Some(space), name));
                json!({
                    "type": "function_call", "id": id("fc"), "call_id": id("call"),
                    "namespace": namespace, "name": name, "arguments": arguments.to_string(),
                })
            }
        };
        let mut begun = item.clone();
        if let Some(content) = begun.get_mut("content") {
            *content = json!([]);
        }
        events.push(
            json!({"type": "response.output_item.added", "output_index": index, "item": begun}),
        );
        if let Some(text) = item["content"][0].get("text") {
            let part = json!({"type": "output_text", "text": ""});
            events.push(json!({
                "type": "response.content_part.added",
                "output_index": index, "item_id": item["id"], "part": part,
            }));
            events.push(json!({
                "type": "response.output_text.delta",
                "output_index": index, "item_id": item["id"], "delta": text,
            }));
        }
        events.push(
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        );
    }
    let status = if matches!(outputs.last(), Some(Output::Unfinished)) {
        "incomplete"
    } else {
        "completed"
    };
    response["status"] = json!(status);
    if status == "incomplete" {
        response["incomplete_details"] = json!({"reason": "max_output_tokens"});
    }
    response["usage"] = json!({
        "input_tokens": 100, "input_tokens_details": {"cached_tokens": 40},
        "output_tokens": 10, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 110,
    });
    events.push(json!({"type": format!("response.{status}"), "response": response}));
    events
}

fn chat(outputs: &[Output]) -> Vec<Value> {
    let chunk = |delta: Value, finish: Option<&str>| {
        json!({
            "id": "chat", "object": "chat.completion.chunk", "created": 1,
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        })
    };
    let mut events = Vec::new();
    let mut finish = "stop";
    for output in outputs {
        match output {
            Output::Narration(text) | Output::Answer(text) => {
                events.push(chunk(json!({"role": "assistant", "content": text}), None))
            }
            Output::Call(name, arguments) => {
                let call = json!({
                    "index": 0, "id": id("call"), "type": "function",
                    "function": {"name": name, "arguments": arguments.to_string()},
                });
                events.push(chunk(
                    json!({"role": "assistant", "tool_calls": [call]}),
                    None,
                ));
                finish = "tool_calls";
            }
            Output::Unfinished | Output::FreeCall(..) => finish = "length",
        }
    }
    let mut last = chunk(json!({}), Some(finish));
    last["usage"] = json!({
        "prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 40},
        "completion_tokens": 10, "total_tokens": 110,
    });
    events.push(last);
    events
}

fn gemini(outputs: &[Output]) -> Value {
    let part = |output: &Output| match output {
        Output::Narration(text) | Output::Answer(text) => json!({"text": text}),
        Output::Call(name, arguments) => {
            json!({"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "c2ln"})
        }
        Output::Unfinished | Output::FreeCall(..) => json!({"text": ""}),
    };
    let parts: Value = outputs.iter().map(part).collect();
    json!({
        "candidates": [
            {"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"},
        ],
        "usageMetadata": {
            "promptTokenCount": 100, "cachedContentTokenCount": 40,
            "candidatesTokenCount": 10, "totalTokenCount": 110,
        },
    })
}
