//! The events of `cursor-agent --print --output-format stream-json`.

use cc_bro_core::json::lenient;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

/// The key that names each event.
pub const TAG: &str = "type";

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    System(System),
    Assistant {
        message: Content,
    },
    ToolCall {
        subtype: String,
        /// It can contain a newline.
        call_id: String,
        tool_call: Box<ToolCall>,
    },
    Thinking,
    #[serde(alias = "connection")]
    Retry {
        #[serde(default, deserialize_with = "lenient")]
        subtype: String,
        #[serde(default, deserialize_with = "count")]
        attempt: Option<u64>,
    },
    Result(TurnResult),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum System {
    Init {
        session_id: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Content {
    pub content: Vec<Block>,
}

#[derive(Deserialize)]
pub struct Block {
    #[serde(default)]
    pub text: String,
}

#[derive(Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct ToolCall {
    pub tool: String,
    pub call: Call,
}

/// The tool is named by the one key that ends in `ToolCall`, or else inside `function`.
impl TryFrom<Map<String, Value>> for ToolCall {
    type Error = serde_json::Error;

    fn try_from(fields: Map<String, Value>) -> Result<Self, Self::Error> {
        let named = fields
            .iter()
            .find_map(|(key, call)| Some((key.strip_suffix("ToolCall")?, call)));
        let call = match named.map(|(_, call)| call).or(fields.get("function")) {
            Some(call) => Call::deserialize(call)?,
            None => Call::default(),
        };
        let tool = named.map(|(tool, _)| tool).or(call.name.as_deref());
        Ok(Self {
            tool: tool.unwrap_or("tool").to_owned(),
            call,
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Call {
    name: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub args: Details,
    #[serde(deserialize_with = "lenient")]
    pub result: CallResult,
}

/// One of these is present, unless the outcome is of a kind that is not known here.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CallResult {
    pub success: Option<Outcome>,
    #[serde(alias = "error")]
    pub failure: Option<Outcome>,
    #[serde(
        alias = "spawnError",
        alias = "permissionDenied",
        alias = "writePermissionDenied"
    )]
    pub rejected: Option<Outcome>,
}

#[derive(Deserialize)]
pub struct Outcome(#[serde(deserialize_with = "lenient")] pub Details);

/// What a call's arguments or its outcome say.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Details {
    pub command: Option<String>,
    pub path: Option<String>,
    pub pattern: Option<String>,
    pub glob_pattern: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub stdout: String,
    #[serde(deserialize_with = "lenient")]
    pub stderr: String,
    #[serde(deserialize_with = "lenient")]
    pub error: String,
}

#[derive(Deserialize)]
pub struct TurnResult {
    pub subtype: String,
    pub is_error: bool,
    /// Every message of the turn, glued together.
    #[serde(default, deserialize_with = "lenient")]
    pub result: String,
    pub session_id: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    pub usage: Tokens,
}

/// The input does not include either count of the cache.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    #[serde(deserialize_with = "count")]
    pub input_tokens: Option<u64>,
    #[serde(deserialize_with = "count")]
    pub output_tokens: Option<u64>,
    #[serde(deserialize_with = "count")]
    pub cache_read_tokens: Option<u64>,
    #[serde(deserialize_with = "count")]
    pub cache_write_tokens: Option<u64>,
}

/// Cursor writes some numbers as strings.
fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Count {
        Number(u64),
        Text(String),
        Other(IgnoredAny),
    }
    Ok(match Count::deserialize(deserializer)? {
        Count::Number(number) => Some(number),
        Count::Text(text) => text.parse().ok(),
        Count::Other(_) => None,
    })
}
