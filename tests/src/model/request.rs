//! What a CLI sent, in one shape for all three APIs.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use cc_bro_core::json::{at, items};
use serde_json::{Value, json};

use super::response::Output;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Api {
    Responses,
    Chat,
    Gemini { streams: bool },
}

/// A file as the model received it.
#[derive(Clone, Debug, PartialEq)]
pub struct Media {
    /// The type that it was labelled with.
    pub mime: String,
    /// Its content.
    pub bytes: Vec<u8>,
}

/// One request to the model.
#[derive(Clone, Debug)]
pub struct Request {
    pub(super) api: Api,
    /// The URL's path, which tells the provider.
    pub path: String,
    /// The model.
    pub model: String,
    /// Every user message, oldest first, without what the CLI added.
    pub prompts: Vec<String>,
    /// The files in the newest one.
    pub media: Vec<Media>,
    /// The results of the tool calls since then.
    pub tool_results: Vec<String>,
    /// The request's options: everything but the conversation, the instructions and the tools.
    pub options: Arc<Value>,
    /// Most Codex models reach their tools only through JavaScript.
    code_mode: bool,
    has_exec_command: bool,
    /// Set for a call that is not part of the conversation: a title, a summary, or a choice of model.
    pub(super) side_answer: Option<String>,
}

fn text_of(content: &Value) -> String {
    let added_by_cli = |text: &&str| {
        let tags = [
            "<environment_context",
            "<image",
            "</image",
            "<audio",
            "</audio",
            "<session_context",
            "<turn_aborted",
            "# AGENTS.md",
        ];
        tags.iter().any(|tag| text.trim_start().starts_with(tag))
    };
    let parts = content.as_str().into_iter().chain(
        items(content)
            .iter()
            .filter_map(|part| part["text"].as_str()),
    );
    parts
        .filter(|text| !added_by_cli(text))
        .collect::<Vec<_>>()
        .join("\n")
}

fn media_of(part: &Value) -> Option<Media> {
    let urls = [
        "/image_url",
        "/image_url/url",
        "/audio_url",
        "/file/file_data",
        "/file_data",
    ];
    let from_url = urls.iter().find_map(|pointer| {
        at(part, pointer)
            .strip_prefix("data:")?
            .split_once(";base64,")
    });
    let inline = || {
        Some((
            part["inlineData"]["mimeType"].as_str()?,
            part["inlineData"]["data"].as_str()?,
        ))
    };
    let (mime, data) = from_url.or_else(inline)?;
    Some(Media {
        mime: mime.to_owned(),
        bytes: BASE64_STANDARD.decode(data).unwrap(),
    })
}

/// The smallest value that fits a schema.
fn fitting(schema: &Value) -> Value {
    match at(schema, "/type").to_lowercase().as_str() {
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        "object" => schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, it)| (key.clone(), fitting(it)))
            .collect(),
        "integer" | "number" => json!(1),
        "boolean" => json!(false),
        _ => json!("scripted"),
    }
}

impl Request {
    pub(super) fn read(path: &str, mut body: Value) -> Option<Self> {
        let (api, key, model) = match path.rsplit('/').next()? {
            "responses" => (Api::Responses, "input", at(&body, "/model")),
            "completions" => (Api::Chat, "messages", at(&body, "/model")),
            call => (
                Api::Gemini {
                    streams: call.contains(":stream"),
                },
                "contents",
                call.split_once(':')?.0,
            ),
        };
        let model = model.to_owned();
        let (conversation, tools) = (body[key].take(), body["tools"].take());
        let offered = items(&conversation)
            .iter()
            .map(|item| &item["tools"])
            .chain([&tools]);
        let offered: String = offered
            .filter(|tools| tools.is_array())
            .map(ToString::to_string)
            .collect();
        body["instructions"].take();
        let mut request = Self {
            api,
            path: path.to_owned(),
            model,
            prompts: Vec::new(),
            media: Vec::new(),
            tool_results: Vec::new(),
            code_mode: offered.contains(r#""name":"exec""#),
            has_exec_command: offered.contains("exec_command"),
            side_answer: None,
            options: Arc::new(body),
        };
        items(&conversation)
            .iter()
            .for_each(|item| request.add(item));
        let config = &request.options["generationConfig"];
        request.side_answer = match config
            .get("responseJsonSchema")
            .or(config.get("responseSchema"))
        {
            Some(schema) => Some(fitting(schema).to_string()),
            None if text_of(&conversation[0]["content"]).contains("title generator") => {
                Some("A title".into())
            }
            None if text_of(&conversation[0]["content"]).contains("summarization assistant") => {
                Some("A summary.".into())
            }
            None => None,
        };
        Some(request)
    }

    fn add(&mut self, item: &Value) {
        let content = item.get("parts").unwrap_or(&item["content"]);
        let results = items(content)
            .iter()
            .filter_map(|part| Some(part.get("functionResponse")?["response"].to_string()));
        let results: Vec<String> = results.collect();
        match (at(item, "/role"), at(item, "/type")) {
            _ if !results.is_empty() => self.tool_results.extend(results),
            ("tool", _) => self.tool_results.push(text_of(content)),
            (_, kind) if kind.ends_with("call_output") => {
                self.tool_results.push(text_of(&item["output"]))
            }
            // What a Codex sub-agent is asked.
            (_, "agent_message") if content.to_string().contains("NEW_TASK") => {
                self.prompts.push(
                    items(content)
                        .iter()
                        .map(|part| [at(part, "/text"), at(part, "/encrypted_content")].concat())
                        .collect(),
                );
                self.tool_results.clear();
            }
            ("user", _) if !text_of(content).is_empty() => {
                self.prompts.push(text_of(content));
                self.media = items(content).iter().filter_map(media_of).collect();
                self.tool_results.clear();
            }
            _ => {}
        }
    }

    /// The newest user message.
    pub fn prompt(&self) -> &str {
        self.prompts.last().map_or("", String::as_str)
    }

    /// The call that does what a directive says, with the tools of the CLI that is asking.
    pub(super) fn tool_call(&self, verb: &str, argument: &str) -> Output {
        let (first, rest) = argument.split_once(' ').unwrap_or((argument, ""));
        let content = format!("{rest}\n");
        let is_codex = self.code_mode || self.has_exec_command;
        let (name, arguments) = match (verb, self.api) {
            ("call", _) if first == "exec" => {
                return Output::FreeCall(first.to_owned(), rest.to_owned());
            }
            ("call", _) => return Output::Call(first.to_owned(), rest.parse().unwrap()),
            ("write", Api::Responses) if is_codex => (
                "apply_patch",
                json!(format!(
                    "*** Begin Patch\n*** Add File: {first}\n+{rest}\n*** End Patch\n"
                )),
            ),
            ("write", Api::Responses) => ("write", json!({"path": first, "content": content})),
            ("write", Api::Chat) => ("write", json!({"filePath": first, "content": content})),
            ("write", Api::Gemini { .. }) => (
                "write_file",
                json!({"file_path": first, "content": content}),
            ),
            (_, Api::Responses) if is_codex => (
                "exec_command",
                json!({"cmd": argument, "yield_time_ms": if verb == "background" { 250 } else { 30_000 }}),
            ),
            (_, Api::Responses) => ("bash", json!({"command": argument})),
            (_, Api::Chat) => (
                "bash",
                json!({"command": argument, "description": "scripted"}),
            ),
            (_, Api::Gemini { .. }) => (
                "run_shell_command",
                json!({"command": argument, "description": "scripted"}),
            ),
        };
        match arguments {
            _ if self.code_mode => Output::FreeCall(
                "exec".into(),
                format!("text(await tools.{name}({arguments}))"),
            ),
            Value::String(patch) => Output::FreeCall(name.to_owned(), patch),
            arguments => Output::Call(name.to_owned(), arguments),
        }
    }
}
