//! What a CLI sent, in one shape for every API.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use cc_bro_core::json::{at, items};
use serde_json::{Value, json};

use super::anthropic;
use super::response::Output;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Api {
    Responses,
    Chat,
    Gemini { streams: bool },
    Anthropic { streams: bool },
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
    /// The names of the tools that the CLI offered.
    pub tools: Vec<String>,
    /// The whole conversation as JSON text, with what the CLI added.
    pub transcript: Arc<str>,
    /// Set for a call that is not part of the conversation: a title, a summary, or a choice of
    /// model.
    pub(super) side_answer: Option<String>,
}

pub(super) fn text_of(content: &Value) -> String {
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

pub(super) fn media_of(part: &Value) -> Option<Media> {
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
    let source = || {
        Some((
            part["source"]["media_type"].as_str()?,
            part["source"]["data"].as_str()?,
        ))
    };
    let (mime, data) = from_url.or_else(inline).or_else(source)?;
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

/// Collects the names in a list of tools, which may be grouped or wrapped.
fn add_tool_names(tools: &Value, names: &mut Vec<String>) {
    for tool in items(tools) {
        let name = tool["name"].as_str().or(tool["function"]["name"].as_str());
        names.extend(name.map(Into::into));
        add_tool_names(&tool["tools"], names);
        add_tool_names(&tool["functionDeclarations"], names);
    }
}

impl Request {
    pub(super) fn read(path: &str, mut body: Value) -> Option<Self> {
        let (api, key, model) = match path.rsplit('/').next()? {
            "responses" => (Api::Responses, "input", at(&body, "/model")),
            "completions" => (Api::Chat, "messages", at(&body, "/model")),
            "messages" => (
                Api::Anthropic {
                    streams: body["stream"] == true,
                },
                "messages",
                at(&body, "/model"),
            ),
            call => (
                Api::Gemini {
                    streams: call.contains(":stream"),
                },
                "contents",
                call.split_once(':')?.0,
            ),
        };
        let model = model.to_owned();
        let conversation = body[key].take();
        let mut tools = Vec::new();
        add_tool_names(&body["tools"].take(), &mut tools);
        for item in items(&conversation) {
            add_tool_names(&item["tools"], &mut tools);
        }
        body["instructions"].take();
        let mut request = Self {
            api,
            path: path.to_owned(),
            model,
            prompts: Vec::new(),
            media: Vec::new(),
            tool_results: Vec::new(),
            tools,
            transcript: conversation.to_string().into(),
            side_answer: None,
            options: Arc::new(body),
        };
        for item in items(&conversation) {
            match api {
                Api::Anthropic { .. } => anthropic::add_message(&mut request, item),
                _ => request.add(item),
            }
        }
        let config = &request.options["generationConfig"];
        request.side_answer = match config
            .get("responseJsonSchema")
            .or(config.get("responseSchema"))
        {
            Some(schema) => Some(fitting(schema).to_string()),
            None if request.prompt().contains("generate a very short title") => {
                Some(json!({"title": "A title"}).to_string())
            }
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

    /// Whether the CLI offered a tool of this name.
    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }

    /// The call that does what a directive says, with the tools of the CLI that is asking.
    pub(super) fn tool_call(&self, verb: &str, argument: &str) -> Output {
        let (first, rest) = argument.split_once(' ').unwrap_or((argument, ""));
        let content = format!("{rest}\n");
        // Most Codex models reach their tools only through JavaScript.
        let code_mode = self.offers("exec");
        let is_codex = code_mode || self.offers("exec_command");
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
            ("write", Api::Anthropic { .. }) => {
                ("Write", json!({"file_path": first, "content": content}))
            }
            ("background", Api::Anthropic { .. }) => (
                "Bash",
                json!({"command": argument, "run_in_background": true}),
            ),
            (_, Api::Anthropic { .. }) => ("Bash", json!({"command": argument})),
            (_, Api::Responses) if is_codex => {
                let patience = if verb == "background" { 250 } else { 30_000 };
                (
                    "exec_command",
                    json!({"cmd": argument, "yield_time_ms": patience}),
                )
            }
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
            _ if code_mode => Output::FreeCall(
                "exec".into(),
                format!("text(await tools.{name}({arguments}))"),
            ),
            Value::String(patch) => Output::FreeCall(name.to_owned(), patch),
            arguments => Output::Call(name.to_owned(), arguments),
        }
    }
}
