//! What an agent sends while a prompt is open.

use std::path::PathBuf;

use cc_bro_core::jiff::{Span, Timestamp};
use cc_bro_core::json::lenient;
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum Notification {
    #[serde(rename = "session/update")]
    Update {
        session_id: String,
        update: Box<Update>,
    },
    #[serde(rename = "quota/status_update")]
    Quota {
        #[serde(default, deserialize_with = "lenient")]
        pools: Vec<Pool>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pool {
    #[serde(default, deserialize_with = "lenient")]
    pub pool_id: String,
    pub meters: Vec<Meter>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Meter {
    #[serde(default, deserialize_with = "lenient")]
    pub meter_id: String,
    #[serde(default, deserialize_with = "lenient")]
    pub window: Option<Span>,
    pub used_percent: Option<f64>,
    pub resets_at: Option<Timestamp>,
}

#[derive(Deserialize)]
#[serde(
    tag = "sessionUpdate",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
#[expect(clippy::enum_variant_names, reason = "the protocol names them")]
pub enum Update {
    AgentMessageChunk {
        /// A new one starts a new message. Not every agent gives any.
        message_id: Option<String>,
        content: Text,
    },
    ToolCall(ToolCall),
    ToolCallUpdate(ToolCall),
    #[serde(alias = "plan")]
    AgentThoughtChunk,
    UsageUpdate {
        #[serde(default, deserialize_with = "lenient")]
        used: u64,
        #[serde(default, deserialize_with = "lenient")]
        size: u64,
        #[serde(default, deserialize_with = "lenient")]
        cost: Option<Cost>,
    },
    SessionInfoUpdate {
        #[serde(default, rename = "_meta", deserialize_with = "lenient")]
        meta: Option<SessionMeta>,
    },
    #[serde(other)]
    Other,
}

/// What the whole session has cost so far.
#[derive(Deserialize)]
pub struct Cost {
    pub amount: f64,
    pub currency: String,
}

/// A content block. Those of other types have no text.
#[derive(Default, Deserialize)]
pub struct Text {
    #[serde(default)]
    pub text: String,
}

/// What codex-acp adds to a session's information.
#[derive(Deserialize)]
pub struct SessionMeta {
    pub codex: CodexMeta,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CodexMeta {
    pub thread_status: ThreadStatus,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ThreadStatus {
    Active,
    SystemError,
    #[serde(other)]
    Other,
}

/// An update carries only what changed. The paths decide permission, so they are not lenient.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub tool_call_id: String,
    pub kind: Option<String>,
    pub title: Option<String>,
    pub status: Option<ToolStatus>,
    pub content: Option<Vec<ToolContent>>,
    pub locations: Option<Vec<Location>>,
    pub raw_input: Option<serde_json::Value>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Completed,
    Failed,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToolContent {
    Content {
        #[serde(default, deserialize_with = "lenient")]
        content: Text,
    },
    Diff {
        path: PathBuf,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Location {
    pub path: PathBuf,
}

#[derive(Deserialize)]
#[serde(tag = "method", content = "params")]
pub enum Request {
    #[serde(rename = "session/request_permission")]
    Permission(Box<PermissionRequest>),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionRequest {
    pub tool_call: ToolCall,
    pub options: Vec<PermissionOption>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionOption {
    pub option_id: String,
    pub kind: String,
}

#[derive(Serialize)]
pub struct PermissionResponse {
    pub outcome: Outcome,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(
    tag = "outcome",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum Outcome {
    Selected { option_id: String },
    Cancelled,
}
