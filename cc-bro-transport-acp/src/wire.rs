//! The messages of the Agent Client Protocol, version 1.
//!
//! The requests are here, and what an agent sends by itself is in [`events`].

mod events;

use std::collections::BTreeMap;
use std::path::Path;

use cc_bro_core::Modality;
use cc_bro_core::json::lenient;
pub use events::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

pub const PROTOCOL_VERSION: u64 = 1;
pub const AUTHENTICATION_REQUIRED: i64 = -32000;
pub const QUOTA_EXCEEDED: i64 = -32003;

// Some agents answer `null` where they have nothing to add.
cc_bro_core::rpc_methods! {
    "initialize": Initialize => Agent,
    "session/new": NewSession<'_> => CreatedSession,
    "session/load": LoadSession<'_> => Option<SessionOptions>,
    "session/resume": ResumeSession<'_> => Option<SessionOptions>,
    "session/set_config_option": SetOption<'_> => Option<SessionOptions>,
    "session/set_mode": SetMode<'_> => Option<SessionOptions>,
    "session/set_model": SetModel<'_> => Option<SessionOptions>,
    "session/prompt": Prompt<'_> => PromptResult,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialize {
    pub protocol_version: u64,
    pub client_capabilities: ClientCapabilities,
    pub client_info: Implementation,
}

#[derive(Serialize)]
pub struct ClientCapabilities {}

#[derive(Default, Deserialize, Serialize)]
pub struct Implementation {
    pub name: String,
    pub version: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub protocol_version: u64,
    #[serde(default, deserialize_with = "lenient")]
    pub agent_info: Implementation,
    #[serde(default, deserialize_with = "lenient")]
    pub agent_capabilities: Capabilities,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Capabilities {
    #[serde(deserialize_with = "lenient")]
    pub load_session: bool,
    #[serde(deserialize_with = "lenient")]
    pub prompt_capabilities: PromptCapabilities,
    #[serde(deserialize_with = "lenient")]
    pub session_capabilities: SessionCapabilities,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PromptCapabilities {
    pub image: bool,
    pub audio: bool,
    pub embedded_context: bool,
}

#[derive(Default, Deserialize)]
pub struct SessionCapabilities {
    pub resume: Option<BTreeMap<String, IgnoredAny>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewSession<'a> {
    cwd: &'a Path,
    mcp_servers: [(); 0],
}

impl<'a> NewSession<'a> {
    pub fn at(cwd: &'a Path) -> Self {
        Self {
            cwd,
            mcp_servers: [],
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LoadSession<'a> {
    pub session_id: &'a str,
    #[serde(flatten)]
    pub place: NewSession<'a>,
}

/// Like a load, without replaying the history.
#[derive(Serialize)]
pub struct ResumeSession<'a>(pub LoadSession<'a>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CreatedSession {
    pub session_id: String,
    #[serde(flatten)]
    pub options: SessionOptions,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SessionOptions {
    pub config_options: Option<Vec<ConfigOption>>,
    /// How agents listed their models before there were options.
    #[serde(deserialize_with = "lenient")]
    pub models: ModelList,
}

impl SessionOptions {
    /// The option of this category: `model`, `thought_level` or `mode`.
    pub fn get(&self, category: &str) -> Option<&ConfigOption> {
        let mut options = self.config_options.iter().flatten();
        options.find(|option| option.category == category)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConfigOption {
    pub id: String,
    #[serde(default, deserialize_with = "lenient")]
    pub category: String,
    /// Empty for an option that is not a choice among names.
    #[serde(default, deserialize_with = "lenient")]
    pub current_value: String,
    #[serde(default, deserialize_with = "lenient")]
    options: Vec<Choice>,
}

impl ConfigOption {
    pub fn values(&self) -> impl Iterator<Item = &str> {
        let choices = self.options.iter();
        let choices = choices.flat_map(|choice| std::iter::once(choice).chain(&choice.options));
        choices.filter_map(|choice| choice.value.as_deref())
    }
}

/// A value, or a group of them.
#[derive(Deserialize)]
struct Choice {
    value: Option<String>,
    #[serde(default)]
    options: Vec<Choice>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ModelList {
    pub available_models: Vec<ListedModel>,
    pub current_model_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedModel {
    pub model_id: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetOption<'a> {
    pub session_id: &'a str,
    pub config_id: &'a str,
    pub value: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetMode<'a> {
    pub session_id: &'a str,
    pub mode_id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetModel<'a> {
    pub session_id: &'a str,
    pub model_id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cancel<'a> {
    pub session_id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt<'a> {
    pub session_id: &'a str,
    pub prompt: Vec<Block>,
}

#[derive(Serialize)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum Block {
    Text { text: String },
    Image { mime_type: String, data: String },
    Audio { mime_type: String, data: String },
    Resource { resource: Resource },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub uri: String,
    pub mime_type: String,
    pub blob: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PromptResult {
    pub stop_reason: String,
    #[serde(default, deserialize_with = "lenient")]
    pub usage: Option<Tokens>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cached_read_tokens: Option<u64>,
    pub cached_write_tokens: Option<u64>,
    pub thought_tokens: Option<u64>,
    pub total_tokens: Option<u64>,
}

/// A model as `opencode models --verbose` describes it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ModelFacts {
    #[serde(deserialize_with = "lenient")]
    pub capabilities: ModelCapabilities,
    #[serde(deserialize_with = "lenient")]
    pub limit: ModelLimits,
    #[serde(deserialize_with = "lenient")]
    pub variants: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
pub struct ModelCapabilities {
    input: BTreeMap<String, bool>,
}

impl ModelCapabilities {
    pub fn takes(&self, kind: Modality) -> Option<bool> {
        self.input.get(kind.name()).copied()
    }
}

/// Zero where unknown.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ModelLimits {
    pub context: u64,
    pub output: u64,
}
