//! The messages of `--input-format stream-json` and `--output-format stream-json`.

use std::collections::BTreeMap;

use cc_bro_core::transport::json::lenient;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::questions::{Decision, HostRequest};

/// A line for the CLI. A malformed one would end its process.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Outgoing {
    User {
        /// It must be new: the CLI never answers one that the session has seen.
        uuid: String,
        /// Keeps the CLI from obeying `/command` and from sending the file that `@path` names.
        client_composed: bool,
        message: UserMessage,
    },
    ControlRequest {
        request_id: &'static str,
        request: Request,
    },
    ControlResponse {
        response: Refusal,
    },
    #[serde(rename = "control_response")]
    Decided {
        response: Decided,
    },
}

impl Outgoing {
    pub fn user(uuid: &str, content: Vec<InputBlock>) -> Self {
        Self::User {
            uuid: uuid.to_owned(),
            client_composed: true,
            message: UserMessage {
                role: "user",
                content,
            },
        }
    }

    /// Ends the running turn, and drops the messages that wait for it.
    pub fn interrupt() -> Self {
        Self::ControlRequest {
            request_id: "interrupt",
            request: Request::Interrupt {
                cancel_queued: true,
            },
        }
    }

    pub fn decision(request_id: String, response: Decision) -> Self {
        Self::Decided {
            response: Decided {
                request_id,
                response,
            },
        }
    }

    /// Declines a request of the CLI's, which would otherwise wait for ever.
    pub fn refusal(request_id: String) -> Self {
        Self::ControlResponse {
            response: Refusal {
                subtype: "error",
                request_id,
                error: "Nobody is here to answer.",
            },
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct UserMessage {
    role: &'static str,
    content: Vec<InputBlock>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum InputBlock {
    Text { text: String },
    Image { source: Source },
    Document { source: Source },
}

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Source {
    Base64 { media_type: String, data: String },
}

#[derive(Debug, Serialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(crate) enum Request {
    Initialize,
    GetSettings,
    Interrupt { cancel_queued: bool },
}

#[derive(Debug, Serialize)]
pub(crate) struct Refusal {
    subtype: &'static str,
    request_id: String,
    error: &'static str,
}

#[derive(Debug, Serialize)]
#[serde(tag = "subtype", rename = "success")]
pub(crate) struct Decided {
    request_id: String,
    response: Decision,
}

/// A line from the CLI.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Incoming {
    ControlResponse {
        response: Response,
    },
    ControlRequest {
        request_id: String,
        request: HostRequest,
    },
    CommandLifecycle {
        command_uuid: String,
        state: CommandState,
    },
    System(System),
    StreamEvent {
        event: StreamEvent,
        parent_tool_use_id: Option<String>,
    },
    Assistant(Assistant),
    User {
        message: Message,
    },
    RateLimitEvent {
        #[serde(default, deserialize_with = "lenient")]
        rate_limit_info: RateLimit,
    },
    Result(Box<TurnResult>),
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Response {
    pub request_id: String,
    #[serde(default)]
    pub response: Value,
    pub error: Option<String>,
}

/// How far a user message has got.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CommandState {
    /// It is in the conversation.
    Started,
    Cancelled,
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(crate) enum System {
    Init {
        session_id: String,
    },
    ApiRetry {
        #[serde(default, deserialize_with = "lenient")]
        error: String,
        #[serde(default, deserialize_with = "lenient")]
        error_status: Option<u16>,
    },
    PermissionDenied {
        tool_use_id: String,
    },
    ModelFallback {
        #[serde(default, deserialize_with = "lenient")]
        content: String,
    },
    #[serde(other)]
    Other,
}

/// A piece of a response that is still being written.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum StreamEvent {
    ContentBlockStart {
        content_block: Block,
    },
    ContentBlockDelta {
        delta: Delta,
    },
    #[serde(other)]
    Other,
}

/// Thoughts and a tool's input come in other fields.
#[derive(Debug, Deserialize)]
pub(crate) struct Delta {
    pub text: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Assistant {
    pub message: Message,
    /// Set on what a sub-agent says.
    pub parent_tool_use_id: Option<String>,
    /// Set where the message is the CLI's account of a failed request.
    pub error: Option<ApiError>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ApiError {
    AuthenticationFailed,
    BillingError,
    RateLimit,
    ModelNotFound,
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Message {
    pub content: Content,
    #[serde(default, deserialize_with = "lenient")]
    pub model: String,
    /// Of the request that the message is part of.
    #[serde(default, deserialize_with = "lenient")]
    pub usage: Option<Tokens>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub(crate) enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

impl Content {
    pub fn into_blocks(self) -> Vec<Block> {
        match self {
            Self::Text(text) => vec![Block::Text { text }],
            Self::Blocks(blocks) => blocks,
        }
    }

    pub fn into_text(self) -> String {
        let texts = self
            .into_blocks()
            .into_iter()
            .filter_map(|block| match block {
                Block::Text { text } => Some(text),
                _ => None,
            });
        texts.collect::<Vec<_>>().join("\n")
    }
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Block {
    Text {
        text: String,
    },
    ToolUse {
        id: String,
        name: String,
        #[serde(default, deserialize_with = "lenient")]
        input: Box<ToolInput>,
    },
    ToolResult {
        tool_use_id: String,
        #[serde(default, deserialize_with = "lenient")]
        content: Option<Content>,
        #[serde(default, deserialize_with = "lenient")]
        is_error: bool,
    },
    #[serde(other)]
    Other,
}

/// The arguments that say what a tool call is about.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct ToolInput {
    command: Option<String>,
    file_path: Option<String>,
    notebook_path: Option<String>,
    pattern: Option<String>,
    url: Option<String>,
    query: Option<String>,
    skill: Option<String>,
    description: Option<String>,
}

impl ToolInput {
    pub fn into_detail(self) -> String {
        self.command
            .or(self.file_path)
            .or(self.notebook_path)
            .or(self.pattern)
            .or(self.url)
            .or(self.query)
            .or(self.skill)
            .or(self.description)
            .unwrap_or_default()
    }
}

/// The state of a subscription's allowance.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RateLimit {
    /// `rejected` once it is spent.
    pub status: String,
    /// The window that `status` is about.
    pub rate_limit_type: Option<String>,
    #[serde(flatten)]
    pub window: RateWindow,
    /// Every window, by name.
    #[serde(deserialize_with = "lenient")]
    pub unified_windows: BTreeMap<String, RateWindow>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RateWindow {
    /// From 0 to 1.
    pub utilization: Option<f64>,
    /// In Unix seconds.
    pub resets_at: Option<i64>,
}

/// The end of one of the CLI's turns, or of a start that failed.
#[derive(Debug, Deserialize)]
pub(crate) struct TurnResult {
    /// The only sign of a failed request: `subtype` is then still `success`.
    pub is_error: bool,
    #[serde(default, deserialize_with = "lenient")]
    pub result: String,
    #[serde(default, deserialize_with = "lenient")]
    pub errors: Vec<String>,
    pub subtype: Option<String>,
    pub terminal_reason: Option<String>,
    pub startup_failure_reason: Option<StartupFailure>,
    pub session_id: Option<String>,
    /// The messages that this answers.
    #[serde(default)]
    pub user_message_uuids: Vec<String>,
    /// Set on a turn that the CLI began by itself.
    pub origin: Option<Value>,
    #[serde(default, deserialize_with = "lenient")]
    pub permission_denials: Vec<Denial>,
    /// This turn's tokens, without those of sub-agents.
    #[serde(default, deserialize_with = "lenient")]
    pub usage: Option<Tokens>,
    /// This turn's tokens by model, with those of sub-agents.
    #[serde(default, deserialize_with = "lenient")]
    pub model_usage_since_last_result: Option<BTreeMap<String, Tokens>>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StartupFailure {
    ResumeTargetNotFound,
    SandboxRequiredUnavailable,
    BypassRoot,
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Denial {
    pub tool_name: String,
    pub tool_use_id: String,
    #[serde(default, deserialize_with = "lenient")]
    pub tool_input: ToolInput,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Tokens {
    /// Without cache reads and writes.
    #[serde(alias = "inputTokens")]
    pub input_tokens: u64,
    #[serde(alias = "cacheReadInputTokens")]
    pub cache_read_input_tokens: Option<u64>,
    #[serde(alias = "cacheCreationInputTokens")]
    pub cache_creation_input_tokens: Option<u64>,
    #[serde(alias = "outputTokens")]
    pub output_tokens: u64,
    #[serde(rename = "costUSD")]
    pub cost: Option<f64>,
    #[serde(rename = "contextWindow")]
    pub context_window: Option<u64>,
}

/// The answer to `initialize`.
#[derive(Debug, Deserialize)]
pub(crate) struct Initialized {
    pub claude_code_version: String,
    #[serde(default, deserialize_with = "lenient")]
    pub models: Vec<ModelRow>,
    #[serde(default, deserialize_with = "lenient")]
    pub account: Account,
    pub current_permission_mode: Option<String>,
    pub sandbox_enabled: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ModelRow {
    /// An alias, such as `opus` or `default`, or an ID.
    pub value: String,
    pub resolved_model: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    pub supported_effort_levels: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Account {
    pub token_source: Option<String>,
    pub api_key_source: Option<String>,
    pub api_provider: Option<String>,
    pub subscription_type: Option<String>,
}

/// The answer to `get_settings`.
#[derive(Debug, Deserialize)]
pub(crate) struct Settings {
    pub applied: Applied,
    #[serde(default, deserialize_with = "lenient")]
    pub effective: Effective,
}

/// What the next request will use.
#[derive(Debug, Deserialize)]
pub(crate) struct Applied {
    pub model: String,
    #[serde(default, deserialize_with = "lenient")]
    pub effort: Option<String>,
}

/// The merged settings files.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Effective {
    pub sandbox: SandboxSettings,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SandboxSettings {
    /// Commands that run outside the sandbox.
    pub excluded_commands: Vec<String>,
}
