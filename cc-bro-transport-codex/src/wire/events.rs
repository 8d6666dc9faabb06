//! What Codex sends while a turn runs.

use std::collections::BTreeMap;

use cc_bro_core::Usage;
use cc_bro_core::json::lenient;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Identified;

/// Sub-agents share the stream, under thread IDs of their own.
#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum Notification {
    #[serde(rename = "turn/started")]
    TurnStarted { thread_id: String, turn: Identified },
    #[serde(rename = "turn/completed")]
    TurnCompleted { thread_id: String, turn: EndedTurn },
    #[serde(rename = "item/started")]
    ItemStarted(ItemEvent),
    #[serde(rename = "item/completed")]
    ItemCompleted(ItemEvent),
    #[serde(rename = "item/agentMessage/delta")]
    Delta { turn_id: String, delta: String },
    #[serde(rename = "thread/tokenUsage/updated")]
    TokenUsage {
        thread_id: String,
        turn_id: String,
        token_usage: TokenUsage,
    },
    #[serde(rename = "account/rateLimits/updated")]
    RateLimits { rate_limits: RateLimits },
    #[serde(rename = "mcpServer/startupStatus/updated")]
    McpStartup {
        name: String,
        status: String,
        error: Option<String>,
    },
    #[serde(rename = "warning")]
    Warning {
        thread_id: Option<String>,
        message: String,
    },
    #[serde(rename = "error")]
    Error {
        turn_id: String,
        will_retry: bool,
        error: TurnError,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct EndedTurn {
    pub id: String,
    pub status: Status,
    #[serde(default)]
    pub items: Vec<Item>,
    pub error: Option<TurnError>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnError {
    pub message: String,
    pub additional_details: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    pub codex_error_info: Option<ErrorInfo>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum ErrorInfo {
    Named(String),
    /// One key, which names the way in which the request failed.
    Http(BTreeMap<String, HttpFailure>),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HttpFailure {
    pub http_status_code: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ItemEvent {
    pub thread_id: String,
    pub turn_id: String,
    pub item: Item,
}

#[derive(Deserialize)]
pub struct Item {
    pub id: String,
    #[serde(default, deserialize_with = "lenient")]
    pub status: Option<Status>,
    #[serde(flatten)]
    pub kind: ItemKind,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    Completed,
    Failed,
    Declined,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum ItemKind {
    UserMessage {
        client_id: Option<String>,
    },
    #[serde(alias = "agent_message")]
    AgentMessage {
        text: String,
        phase: Option<String>,
        #[serde(default, deserialize_with = "lenient")]
        questions: Vec<LeftQuestion>,
    },
    #[serde(alias = "command_execution")]
    CommandExecution {
        command: String,
        #[serde(alias = "aggregated_output")]
        aggregated_output: Option<String>,
    },
    #[serde(alias = "file_change")]
    FileChange {
        changes: Vec<Change>,
    },
    #[serde(alias = "mcp_tool_call")]
    McpToolCall {
        server: String,
        tool: String,
        error: Option<Message>,
    },
    #[serde(alias = "web_search")]
    WebSearch {
        #[serde(default, deserialize_with = "lenient")]
        query: String,
    },
    ImageView {
        path: String,
    },
    #[serde(alias = "dynamicToolCall")]
    CollabAgentToolCall {
        tool: String,
        prompt: Option<String>,
        #[serde(default)]
        receiver_thread_ids: Vec<String>,
    },
    SubAgentActivity {
        kind: String,
        agent_thread_id: String,
        agent_path: String,
    },
    ContextCompaction,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Change {
    pub path: String,
    #[serde(default, deserialize_with = "lenient")]
    pub kind: ChangeKind,
}

#[derive(Default, Deserialize)]
pub struct ChangeKind {
    #[serde(alias = "movePath")]
    pub move_path: Option<String>,
}

#[derive(Deserialize)]
pub struct Message {
    pub message: String,
}

#[derive(Deserialize)]
pub struct TokenUsage {
    /// For the thread's whole life.
    pub total: Tokens,
    /// For the latest model request.
    pub last: Tokens,
    #[serde(default, rename = "modelContextWindow", deserialize_with = "lenient")]
    pub context_window: Option<u64>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Tokens {
    #[serde(alias = "inputTokens")]
    input_tokens: u64,
    #[serde(alias = "cachedInputTokens")]
    cached_input_tokens: Option<u64>,
    #[serde(alias = "outputTokens")]
    output_tokens: u64,
}

impl From<Tokens> for Usage {
    fn from(tokens: Tokens) -> Self {
        Self::new(
            tokens.input_tokens,
            tokens.cached_input_tokens,
            tokens.output_tokens,
        )
    }
}

#[derive(Deserialize)]
pub struct RateLimits {
    /// `codex`, or the name of an allowance that some models have apart.
    #[serde(default, rename = "limitId", deserialize_with = "lenient")]
    pub limit_id: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    pub primary: Option<RateWindow>,
    #[serde(default, deserialize_with = "lenient")]
    pub secondary: Option<RateWindow>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RateWindow {
    pub used_percent: f64,
    pub window_duration_mins: Option<u64>,
    /// Unix seconds.
    pub resets_at: Option<i64>,
}

/// A line of `codex exec --json`.
#[derive(Deserialize)]
#[serde(tag = "type")]
pub enum ExecEvent {
    #[serde(rename = "thread.started")]
    ThreadStarted { thread_id: String },
    #[serde(rename = "item.started")]
    ItemStarted { item: Item },
    #[serde(rename = "item.completed")]
    ItemCompleted { item: Item },
    #[serde(rename = "error")]
    Retry(Message),
    #[serde(rename = "turn.failed")]
    TurnFailed { error: Message },
    #[serde(rename = "turn.completed")]
    TurnCompleted {
        #[serde(default, deserialize_with = "lenient")]
        usage: Option<Tokens>,
    },
    #[serde(other)]
    Other,
}

/// A request from the server, which blocks the turn until it is answered.
#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum Request {
    #[serde(rename = "item/commandExecution/requestApproval")]
    Command {
        command: Option<String>,
        cwd: Option<String>,
        reason: Option<String>,
    },
    /// Only its item has the paths.
    #[serde(rename = "item/fileChange/requestApproval")]
    FileChange {
        item_id: String,
        reason: Option<String>,
    },
    #[serde(rename = "mcpServer/elicitation/request")]
    Elicitation {
        server_name: String,
        #[serde(default, deserialize_with = "lenient")]
        message: String,
        /// Absent if the server itself asks, with a form or a link.
        #[serde(default, rename = "_meta", deserialize_with = "lenient")]
        approval: Option<McpApproval>,
    },
    #[serde(rename = "item/permissions/requestApproval")]
    Permissions {
        item_id: String,
        permissions: Value,
        reason: Option<String>,
    },
    #[serde(rename = "item/tool/requestUserInput")]
    UserInput { questions: Vec<InputQuestion> },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "codex_approval_kind", rename_all = "snake_case")]
pub enum McpApproval {
    McpToolCall {
        #[serde(default)]
        tool_params: Value,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InputQuestion {
    pub id: String,
    pub question: String,
    #[serde(default)]
    pub is_secret: bool,
    #[serde(default, deserialize_with = "lenient")]
    pub options: Vec<InputOption>,
}

#[derive(Deserialize)]
pub struct InputOption {
    pub label: String,
}

/// A question in a message, which blocks nothing.
#[derive(Deserialize)]
pub struct LeftQuestion {
    pub title: String,
    #[serde(default, deserialize_with = "lenient")]
    pub options: Vec<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Response {
    Approval {
        decision: Decision,
    },
    Elicitation {
        action: Decision,
        content: Map<String, Value>,
    },
    /// They last for the turn.
    Permissions {
        permissions: Value,
    },
    UserInput {
        answers: BTreeMap<String, InputAnswer>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Decision {
    Accept,
    Decline,
}

#[derive(Serialize)]
pub struct InputAnswer {
    pub answers: [String; 1],
}
