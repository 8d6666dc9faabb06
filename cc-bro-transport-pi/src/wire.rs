//! The commands and events of `pi --mode rpc`. They look like JSON-RPC, and are not.

use std::collections::BTreeMap;
use std::path::PathBuf;

use cc_bro_core::json::lenient;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The key that names each message.
pub const TAG: &str = "type";

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Command {
    GetState {
        id: &'static str,
    },
    GetAvailableModels {
        id: &'static str,
    },
    ClearQueue {
        id: &'static str,
    },
    Prompt {
        message: String,
        images: Vec<Image>,
    },
    Steer {
        id: String,
        message: String,
    },
    Abort,
    ExtensionUiResponse {
        id: String,
        #[serde(flatten)]
        answer: UiAnswer,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum UiAnswer {
    Cancelled(bool),
    Confirmed(bool),
    Value(String),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "image", rename_all = "camelCase")]
pub struct Image {
    /// Base64.
    pub data: String,
    pub mime_type: String,
}

#[derive(Deserialize)]
#[serde(
    tag = "type",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
pub enum Output {
    Response(Response),
    MessageUpdate {
        #[serde(default, deserialize_with = "lenient")]
        assistant_message_event: Fragment,
    },
    MessageEnd {
        message: Message,
    },
    ToolExecutionStart {
        tool_call_id: String,
        tool_name: String,
        #[serde(default, deserialize_with = "lenient")]
        args: ToolArgs,
    },
    ToolExecutionUpdate,
    ToolExecutionEnd {
        tool_call_id: String,
        tool_name: String,
        is_error: bool,
        #[serde(default, deserialize_with = "lenient")]
        result: ToolResult,
    },
    AutoRetryStart {
        #[serde(default, deserialize_with = "lenient")]
        error_message: String,
    },
    CompactionStart,
    CompactionEnd {
        /// Absent if the compaction failed.
        #[serde(default, deserialize_with = "lenient")]
        result: Option<Compaction>,
    },
    /// The end of a turn. `agent_end` can come several times, with more work after it.
    AgentSettled,
    ExtensionUiRequest(UiRequest),
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Fragment {
    TextDelta {
        delta: String,
    },
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Response {
    pub id: Option<String>,
    pub command: String,
    pub success: bool,
    #[serde(default)]
    pub data: Value,
    #[serde(default, deserialize_with = "lenient")]
    pub error: String,
}

/// The data of the response to a prompt or a steer.
#[derive(Deserialize)]
pub struct Accepted {
    pub disposition: String,
}

#[derive(Deserialize)]
pub struct ClearedQueue {
    pub steering: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub model: Option<ListedModel>,
    pub thinking_level: String,
    pub session_id: String,
    pub session_file: Option<PathBuf>,
    pub message_count: u64,
}

#[derive(Deserialize)]
pub struct AvailableModels {
    pub models: Vec<ListedModel>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedModel {
    pub provider: String,
    pub id: String,
    #[serde(default)]
    pub input: Value,
    #[serde(default, deserialize_with = "lenient")]
    pub reasoning: bool,
    #[serde(default, deserialize_with = "lenient")]
    pub thinking_level_map: BTreeMap<String, Option<IgnoredAny>>,
    #[serde(default, deserialize_with = "lenient")]
    pub context_window: Option<u64>,
    #[serde(default, deserialize_with = "lenient")]
    pub max_tokens: Option<u64>,
    #[serde(default, deserialize_with = "lenient")]
    pub cost: Option<Prices>,
}

impl ListedModel {
    /// The model's ID as cc-bro names it.
    pub fn full_id(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }
}

#[derive(Deserialize)]
pub struct Prices {
    pub output: f64,
}

#[derive(Deserialize)]
#[serde(tag = "role", rename_all = "camelCase")]
pub enum Message {
    User {
        content: Content,
    },
    Assistant(Answer),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub content: Content,
    pub stop_reason: StopReason,
    pub error_message: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    pub usage: Tokens,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StopReason {
    Stop,
    Length,
    #[serde(alias = "aborted")]
    Error,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

impl Content {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Blocks(blocks) => blocks.iter().filter_map(Block::text).collect(),
        }
    }

    pub fn images(&self) -> usize {
        match self {
            Self::Text(_) => 0,
            Self::Blocks(blocks) => blocks.iter().filter(|it| **it == Block::Image).count(),
        }
    }
}

#[derive(PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Block {
    Text {
        text: String,
    },
    Image,
    #[serde(other)]
    Other,
}

impl Block {
    fn text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            _ => None,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    /// Without either count of the cache.
    pub input: u64,
    pub output: u64,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    #[serde(default, deserialize_with = "lenient")]
    pub cost: Cost,
}

/// In dollars.
#[derive(Default, Deserialize)]
pub struct Cost {
    pub total: Option<f64>,
}

#[derive(Default, Deserialize)]
pub struct ToolArgs {
    pub command: Option<String>,
    pub pattern: Option<String>,
    pub path: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct ToolResult {
    pub content: Option<Content>,
}

#[derive(Deserialize)]
pub struct Compaction {
    #[serde(default, deserialize_with = "lenient")]
    pub usage: Tokens,
}

#[derive(Deserialize)]
pub struct UiRequest {
    pub id: String,
    pub method: UiMethod,
    #[serde(default, deserialize_with = "lenient")]
    pub title: String,
    #[serde(default, deserialize_with = "lenient")]
    pub message: String,
    #[serde(default, deserialize_with = "lenient")]
    pub options: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum UiMethod {
    Confirm,
    Select,
    Input,
    Editor,
    /// The rest, such as `notify`, need no answer.
    #[serde(other)]
    Notice,
}

/// The part of `settings.json` that bears on what pi carries.
#[derive(Deserialize)]
pub struct Settings {
    pub images: Option<ImageSettings>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ImageSettings {
    #[serde(default)]
    pub block_images: bool,
}
