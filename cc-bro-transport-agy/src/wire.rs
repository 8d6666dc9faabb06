//! The messages of `agy --input-format stream-json --output-format stream-json`.

use cc_bro_core::json::lenient;
use serde::{Deserialize, Serialize};

/// The key that names each message.
pub const TAG: &str = "event";

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Request<'a> {
    User { message: Prompt<'a> },
}

#[derive(Serialize)]
pub struct Prompt<'a> {
    pub content: &'a str,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Message {
    /// It comes once for each process, and not at all after an early failure.
    Init {
        conversation_id: String,
    },
    StepUpdate {
        step_update: Box<StepUpdate>,
    },
    Result {
        result: TurnResult,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct StepUpdate {
    /// Pairs the updates of one step.
    pub step_index: u64,
    pub state: State,
    pub step_type: StepType,
    #[serde(default, deserialize_with = "lenient")]
    pub text_delta: String,
    #[serde(default, deserialize_with = "lenient")]
    pub tool_name: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    pub tool_info: ToolInfo,
    #[serde(default, deserialize_with = "lenient")]
    pub usage: Option<Tokens>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum State {
    Done,
    Error,
    #[serde(other)]
    Active,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepType {
    AgentResponse,
    Tool,
    Subagent,
    ErrorMessage,
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolInfo {
    #[serde(deserialize_with = "lenient")]
    pub parameters: Parameters,
    #[serde(deserialize_with = "lenient")]
    pub output: String,
    #[serde(deserialize_with = "lenient")]
    pub error: ToolError,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Parameters {
    pub command_line: Option<String>,
    /// The file that the tool writes.
    pub target_file: Option<String>,
    pub absolute_path: Option<String>,
    pub path: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct ToolError {
    pub message: String,
}

#[derive(Deserialize)]
pub struct Tokens {
    /// Without those read from the cache.
    pub input_tokens: u64,
    pub cache_read_tokens: Option<u64>,
    pub output_tokens: u64,
}

/// Its `usage` is left out, being the whole conversation's.
#[derive(Deserialize)]
pub struct TurnResult {
    /// Empty after an early failure.
    #[serde(default, deserialize_with = "lenient")]
    pub conversation_id: String,
    pub status: String,
    /// All the turn's text, narration included.
    #[serde(default, deserialize_with = "lenient")]
    pub response: String,
    #[serde(default, deserialize_with = "lenient")]
    pub error: String,
    /// Present only if the turn was cut short.
    pub finished_reason: Option<String>,
    /// Every refusal in the life of the process.
    pub denied_actions: Option<Vec<DeniedAction>>,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct DeniedAction {
    pub action: String,
}

/// The output of `agy -p /model --output-format json`.
#[derive(Deserialize)]
pub struct ModelAnswer {
    pub command: ModelCommand,
}

#[derive(Deserialize)]
pub struct ModelCommand {
    pub data: CurrentModel,
}

#[derive(Deserialize)]
pub struct CurrentModel {
    pub id: String,
}
