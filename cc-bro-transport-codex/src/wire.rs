//! The messages of `codex app-server` and `codex exec --json`.
//!
//! The requests are here, and what Codex sends by itself is in [`events`].
//! The server spells its fields in camelCase, and `exec` and the configuration in snake_case.

mod events;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cc_bro_core::json::lenient;
pub use events::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

cc_bro_core::rpc_methods! {
    "initialize": Initialize => Initialized,
    "config/read": ReadConfig<'_> => ConfigRead,
    "account/read": ReadAccount => Account,
    "model/list": ListModels => ModelPage,
    "thread/start": StartThread<'_> => OpenedThread,
    "thread/resume": ResumeThread<'_> => OpenedThread,
    "turn/start": StartTurn<'_> => StartedTurn,
    "turn/steer": SteerTurn<'_> => IgnoredAny,
    "turn/interrupt": InterruptTurn<'_> => IgnoredAny,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialize {
    pub client_info: ClientInfo,
    pub capabilities: Capabilities,
}

#[derive(Serialize)]
pub struct ClientInfo {
    pub name: &'static str,
    pub version: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    pub experimental_api: bool,
    pub opt_out_notification_methods: &'static [&'static str],
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialized {
    /// The client's name and Codex's version: `cc-bro/0.177.4 (…)`.
    pub user_agent: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReadConfig<'a> {
    pub cwd: &'a Path,
    pub include_layers: bool,
}

#[derive(Deserialize)]
pub struct ConfigRead {
    pub config: Config,
    pub layers: Option<Vec<Layer>>,
}

#[derive(Deserialize)]
pub struct Layer {
    pub name: LayerSource,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LayerSource {
    pub file: Option<PathBuf>,
    pub dot_codex_folder: Option<PathBuf>,
}

/// The user's configuration. What bears on access is not lenient: a misreading could widen it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub model: Option<String>,
    pub model_reasoning_effort: Option<String>,
    pub default_permissions: Option<String>,
    pub permissions: Option<BTreeMap<String, Profile>>,
    pub sandbox_workspace_write: Option<WorkspaceWrite>,
    pub mcp_servers: Option<BTreeMap<String, IgnoredAny>>,
}

#[derive(Deserialize)]
pub struct Profile {
    pub extends: Option<String>,
    /// For each path, `read`, `write` or `deny`, or a table of those for paths below it.
    pub filesystem: Option<Map<String, Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WorkspaceWrite {
    pub writable_roots: Vec<String>,
    pub network_access: bool,
    pub exclude_slash_tmp: bool,
    pub exclude_tmpdir_env_var: bool,
}

#[derive(Serialize)]
pub struct ReadAccount {}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub account: Option<IgnoredAny>,
    pub requires_openai_auth: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListModels {
    pub include_hidden: bool,
    pub cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelPage {
    pub data: Vec<ListedModel>,
    pub next_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedModel {
    pub id: String,
    #[serde(default)]
    pub is_default: bool,
    #[serde(default)]
    pub hidden: bool,
    #[serde(default, deserialize_with = "lenient")]
    pub upgrade: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    pub supported_reasoning_efforts: Vec<Effort>,
    #[serde(default)]
    pub input_modalities: Value,
}

#[derive(Deserialize)]
pub struct Effort {
    #[serde(alias = "reasoningEffort")]
    pub effort: String,
}

/// The output of `codex debug models`.
#[derive(Default, Deserialize)]
pub struct ModelTable {
    pub models: Vec<ModelRow>,
}

#[derive(Deserialize)]
pub struct ModelRow {
    pub slug: String,
    #[serde(default, deserialize_with = "lenient")]
    pub visibility: String,
    #[serde(default, deserialize_with = "lenient")]
    pub context_window: Option<u64>,
    #[serde(default, deserialize_with = "lenient")]
    pub supported_reasoning_levels: Vec<Effort>,
    #[serde(default)]
    pub input_modalities: Value,
}

/// It has no `cwd`, so the server's own applies. Given one and a writable sandbox, Codex marks the
/// project as trusted in the user's `config.toml`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StartThread<'a> {
    pub model: Option<&'a str>,
    pub approval_policy: &'static str,
    pub approvals_reviewer: &'static str,
    pub permissions: &'static str,
    pub config: &'a Map<String, Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResumeThread<'a> {
    pub thread_id: &'a str,
    pub cwd: &'a Path,
    pub exclude_turns: bool,
    #[serde(flatten)]
    pub settings: StartThread<'a>,
}

#[derive(Deserialize)]
pub struct OpenedThread {
    pub thread: Identified,
    pub sandbox: Sandbox,
}

#[derive(Deserialize)]
pub struct Identified {
    pub id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Sandbox {
    ReadOnly,
    WorkspaceWrite,
    #[serde(other)]
    Other,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StartTurn<'a> {
    pub thread_id: &'a str,
    pub input: Vec<UserInput<'a>>,
    pub effort: Option<&'a str>,
    pub output_schema: Option<Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum UserInput<'a> {
    Text { text: &'a str },
    LocalImage { path: &'a Path },
    LocalAudio { path: &'a Path },
}

#[derive(Deserialize)]
pub struct StartedTurn {
    pub turn: Identified,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SteerTurn<'a> {
    pub thread_id: &'a str,
    pub expected_turn_id: &'a str,
    pub input: [UserInput<'a>; 1],
    pub client_user_message_id: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InterruptTurn<'a> {
    pub thread_id: &'a str,
    pub turn_id: &'a str,
}
