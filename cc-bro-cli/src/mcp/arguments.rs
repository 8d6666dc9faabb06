//! From a tool's arguments to a call.

use std::path::PathBuf;
use std::time::Duration;

use cc_bro_core::{ErrorKind, Message, Result, ResultExt, text_file};
use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::Value;

use super::tools::TOOLS;
use crate::api::{Call, list_query, roster_call};
use crate::runner::Client;

/// Clients commonly give up on a call after 60 s.
const MAX_WAIT: Duration = Duration::from_secs(50);

/// The arguments of every tool. Its entry in [`TOOLS`] says which it may be given.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    name: String,
    #[serde(alias = "text", alias = "focus")]
    message: String,
    #[serde(alias = "by")]
    worker: Option<String>,
    model: Option<String>,
    effort: Option<String>,
    attach: Vec<PathBuf>,
    title: Option<String>,
    access: Option<cc_bro_core::Access>,
    schema: Option<Value>,
    any: Vec<String>,
    turn: Option<u32>,
    limit: Option<usize>,
    timeout: Option<f64>,
    fix: u32,
    worktree: bool,
    queue: bool,
    bg: bool,
    all: bool,
    full: bool,
    refresh: bool,
}

/// A call and, if it gives a receipt whose turn is to be awaited, for how long.
pub(super) fn plan(
    tool: &str,
    mut given: JsonObject,
    client: &Client,
) -> Result<(Call, Option<Duration>)> {
    let misuse = |cause: String| {
        ErrorKind::Invalid
            .because(cause)
            .with_hint("Follow the tool's input schema.")
    };
    let spec = TOOLS
        .iter()
        .find(|spec| spec.name == tool)
        .ok_or_else(|| misuse(format!("there is no tool {tool:?}")))?;
    given.retain(|_, value| !value.is_null());
    if let Some(key) = given.keys().find(|key| {
        !spec
            .required
            .iter()
            .chain(spec.optional)
            .any(|known| known == key)
    }) {
        return Err(misuse(format!("{tool} has no argument {key:?}")));
    }
    if let Some(key) = spec.required.iter().find(|key| !given.contains_key(**key)) {
        return Err(misuse(format!("{tool} needs the argument {key:?}")));
    }
    let it: Arguments =
        serde_json::from_value(given.into()).map_err(|error| misuse(error.to_string()))?;
    let timeout = it
        .timeout
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .map_or(MAX_WAIT, |it| it.min(MAX_WAIT));
    let mut message = Box::new(Message::new(it.message));
    (message.worker, message.model, message.effort) = (it.worker, it.model, it.effort);
    (message.title, message.access, message.fix) = (it.title, it.access, it.fix);
    (message.worktree, message.queue) = (it.worktree, it.queue);
    message.attach = it.attach.iter().map(|file| client.path(file)).collect();
    message.schema = match it.schema {
        Some(Value::String(json)) if json.trim_start().starts_with('{') => Some(
            json.parse()
                .or_fail(ErrorKind::Invalid, "the schema is not JSON")?,
        ),
        Some(Value::String(path)) => Some(text_file::read_json(&client.path(path))?),
        inline => inline,
    };
    let (name, turn) = (it.name, it.turn);
    let call = match tool {
        "roster" => roster_call(message.worker, it.full, it.refresh),
        "say" => Call::Say { name, message },
        "review" => Call::Review {
            name,
            request: message,
        },
        "retry" => Call::Retry { name },
        "wait" if it.any.is_empty() => Call::Wait {
            turns: vec![(name, turn)],
            timeout: Some(timeout),
            follow: true,
        },
        "wait" => Call::Wait {
            turns: it.any.into_iter().map(|name| (name, None)).collect(),
            timeout: Some(timeout),
            follow: true,
        },
        "show" => Call::Show { name, all: it.all },
        "ls" => Call::List(list_query(it.all, it.limit)),
        "diff" => Call::Diff { name, turn },
        "stop" => Call::Stop { name },
        "merge" => Call::Merge { name },
        "done" => Call::Done { name },
        _ => Call::Note {
            worker: message.worker.unwrap_or_default(),
            text: message.text,
        },
    };
    Ok((
        call,
        (spec.optional.contains(&"bg") && !it.bg).then_some(timeout),
    ))
}
