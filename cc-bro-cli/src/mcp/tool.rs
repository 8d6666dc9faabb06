//! From a command's arguments to an MCP tool.

use std::time::Instant;

use cc_bro_core::{Error, ErrorKind, Result};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::watch;

use crate::client::Client;
use crate::request::Request;

/// Arguments that a manager can give through MCP.
///
/// The input schema is derived, with each field's doc comment as its description. Every manager
/// pays for that text in context, so shorten it with `#[schemars(description = "…")]`, which may
/// be empty. A field with `#[schemars(skip)]` is refused.
pub trait ToolArguments: JsonSchema + DeserializeOwned {
    const NAME: &'static str;
    const DESCRIPTION: &'static str;
    const EFFECT: Effect;

    fn call(self, manager: &Manager) -> Result<ToolAnswer>;
}

/// The most that a tool can do. Clients decide from this whether to ask the user first.
#[derive(Clone, Copy)]
pub enum Effect {
    /// It changes nothing.
    Reads,
    /// It adds to cc-bro's own records.
    Records,
    /// It can end work or overwrite files, on this machine.
    Alters,
    /// It calls a worker's model, which may change no file.
    Consults,
    /// It calls a worker's model, which may change files.
    Delegates,
}

impl Effect {
    /// Without a hint, a tool counts as writing, destructive and open to the world.
    fn annotations(self) -> ToolAnnotations {
        let hints = ToolAnnotations::new();
        match self {
            Self::Reads => hints.read_only(true).open_world(false),
            Self::Records => hints.destructive(false).open_world(false),
            Self::Alters => hints.destructive(true).open_world(false),
            Self::Consults => hints.destructive(false).open_world(true),
            Self::Delegates => hints.destructive(true).open_world(true),
        }
    }
}

/// The caller of a tool.
pub struct Manager {
    pub client: Client,
    /// When the call arrived.
    pub called_at: Instant,
    /// The line that the manager's progress notifications show.
    pub progress: watch::Sender<String>,
}

impl Manager {
    /// Sends a request, and makes its answer the tool's.
    pub fn forward<R: Request>(&self, request: R) -> Result<ToolAnswer> {
        Ok(ToolAnswer {
            json: self.client.call(request)?.text().to_owned(),
            is_error: false,
        })
    }
}

pub struct ToolAnswer {
    pub json: String,
    /// Whether the work ran and did not succeed.
    pub is_error: bool,
}

/// A tool of any type, as the server holds it.
#[derive(Clone, Copy)]
pub struct Tool {
    pub(super) name: &'static str,
    pub(super) describe: fn() -> rmcp::model::Tool,
    pub(super) call: fn(JsonObject, &Manager) -> Result<ToolAnswer>,
}

impl Tool {
    pub const fn of<A: ToolArguments>() -> Self {
        Self {
            name: A::NAME,
            describe: || {
                rmcp::model::Tool::new(A::NAME, A::DESCRIPTION, input_schema::<A>())
                    .with_annotations(A::EFFECT.annotations())
            },
            call: |given, manager| parse::<A>(given)?.call(manager),
        }
    }
}

fn input_schema<A: JsonSchema>() -> JsonObject {
    let mut settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(shorten));
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<A>();
    schema.remove("description");
    std::mem::take(schema.ensure_object())
}

/// Leaves out what tells a model nothing.
fn shorten(schema: &mut Schema) {
    for keyword in [
        "title",
        "default",
        "format",
        "minimum",
        "additionalProperties",
    ] {
        schema.remove(keyword);
    }
    if schema.get("description").is_some_and(|text| text == "") {
        schema.remove("description");
    }
    // An optional argument is left out, not given as null.
    if let Some(types) = schema.get_mut("type")
        && let Some([only, null]) = types.as_array().map(Vec::as_slice)
        && null == "null"
    {
        *types = only.clone();
    }
}

fn parse<A: ToolArguments>(mut given: JsonObject) -> Result<A> {
    let tool = A::NAME;
    let schema = Value::Object(input_schema::<A>());
    given.retain(|_, value| !value.is_null());
    for key in given.keys() {
        if schema["properties"].get(key).is_none() {
            return Err(misuse(format!("{tool} has no argument {key:?}")));
        }
    }
    for key in schema["required"].as_array().into_iter().flatten() {
        if !given.contains_key(key.as_str().unwrap_or_default()) {
            return Err(misuse(format!("{tool} needs the argument {key}")));
        }
    }
    serde_json::from_value(given.into()).map_err(|error| misuse(error.to_string()))
}

/// The error for arguments that do not fit a tool.
pub fn misuse(cause: impl Into<String>) -> Error {
    ErrorKind::Invalid
        .because(cause)
        .with_hint("Follow the tool's input schema.")
}
