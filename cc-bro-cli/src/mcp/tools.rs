//! The MCP tools and their arguments. None changes policy, accepts a note or runs a command of the caller's choosing.

use std::path::PathBuf;
use std::time::Duration;

use cc_bro_core::crew::RosterQuery;
use cc_bro_core::{Context, ErrorKind, Message, Result, text};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{Call, list_query};
use crate::runner::Client;

/// Clients commonly give up on a call after 60 s.
const MAX_WAIT: Duration = Duration::from_secs(50);

struct Spec {
    name: &'static str,
    description: &'static str,
    required: &'static [&'static str],
    optional: &'static [&'static str],
}

const fn tool(
    name: &'static str,
    description: &'static str,
    required: &'static [&'static str],
    optional: &'static [&'static str],
) -> Spec {
    Spec { name, description, required, optional }
}

const TOOLS: [Spec; 12] = [
    tool(
        "roster",
        "List workers and models, what each can receive, and the user's notes and rules. Read it first.",
        &[],
        &["worker", "full", "refresh"],
    ),
    tool(
        "say",
        "Send a message to a ticket, creating it if need be. It joins a running turn where it can. If status is queued or running, call wait.",
        &["name", "message"],
        &[
            "worker", "model", "effort", "attach", "title", "access", "worktree", "queue", "fix", "schema", "bg",
            "timeout",
        ],
    ),
    tool(
        "wait",
        "Wait for a turn to end. If status is queued or running, call again; the work goes on.",
        &[],
        &["name", "turn", "any", "timeout"],
    ),
    tool(
        "show",
        "Show a ticket and its last turn, or with all, every turn with its messages and steps.",
        &["name"],
        &["all"],
    ),
    tool("ls", "List open tickets, newest first; with all, done ones too.", &[], &["all", "limit"]),
    tool("diff", "What a ticket, or one turn, changed according to Git.", &["name"], &["turn"]),
    tool(
        "review",
        "Have another worker review a ticket, read-only. Gives findings and a verdict.",
        &["name", "by"],
        &["focus", "model", "effort", "bg", "timeout"],
    ),
    tool("stop", "Stop a ticket's running turn and cancel its queued ones.", &["name"], &[]),
    tool(
        "retry",
        "Send a ticket's trailing failed, stopped or interrupted turns again.",
        &["name"],
        &["bg", "timeout"],
    ),
    tool(
        "merge",
        "Commit a ticket's worktree and merge it into the current branch. A conflict changes nothing.",
        &["name"],
        &[],
    ),
    tool("done", "Accept a ticket. Nothing is deleted.", &["name"], &[]),
    tool("note", "Propose a note about a worker. Only the user can accept it.", &["worker", "text"], &[]),
];

fn property(name: &str) -> Value {
    let (kind, description) = match name {
        "access" => return json!({"type": "string", "enum": cc_bro_core::Access::ALL}),
        "attach" => {
            return json!({"type": "array", "items": {"type": "string"}, "description": "Paths of image, audio or PDF files"});
        }
        "any" => {
            return json!({"type": "array", "items": {"type": "string"}, "description": "In place of name: the first of these to finish"});
        }
        "schema" => ("string", "A JSON Schema that the answer must fit, or the path of one"),
        "name" => ("string", "The ticket"),
        "worker" | "by" => ("string", "A worker's ID from the roster"),
        "focus" => ("string", "What to look at most"),
        "worktree" => ("boolean", "Give a new ticket its own branch and checkout"),
        "queue" => ("boolean", "Wait for the running turn instead of joining it"),
        "bg" => ("boolean", "Return a receipt at once"),
        "fix" => ("integer", "How often the project's failed check goes back to the worker"),
        "timeout" => ("number", "Seconds to wait; at most 50"),
        "turn" | "limit" => return json!({"type": "integer"}),
        "all" | "full" | "refresh" => return json!({"type": "boolean"}),
        _ => return json!({"type": "string"}),
    };
    json!({"type": kind, "description": description})
}

pub(super) fn list() -> Vec<Tool> {
    let describe = |spec: &Spec| {
        let properties: JsonObject =
            spec.required.iter().chain(spec.optional).map(|name| ((*name).to_owned(), property(name))).collect();
        let schema = [("type", json!("object")), ("properties", json!(properties)), ("required", json!(spec.required))];
        let schema: JsonObject = schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        let reads = matches!(spec.name, "roster" | "wait" | "show" | "ls" | "diff");
        Tool::new(spec.name, spec.description, schema).with_annotations(ToolAnnotations::new().read_only(reads))
    };
    TOOLS.iter().map(describe).collect()
}

/// The arguments of every tool. Each tool's [`Spec`] says which it may be given.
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
pub(super) fn plan(tool: &str, mut given: JsonObject, client: &Client) -> Result<(Call, Option<Duration>)> {
    let misuse = |cause: String| ErrorKind::Invalid.because(cause).with_hint("Follow the tool's input schema.");
    let spec =
        TOOLS.iter().find(|spec| spec.name == tool).ok_or_else(|| misuse(format!("there is no tool {tool:?}")))?;
    given.retain(|_, value| !value.is_null());
    if let Some(key) = given.keys().find(|key| !spec.required.iter().chain(spec.optional).any(|known| known == key)) {
        return Err(misuse(format!("{tool} has no argument {key:?}")));
    }
    if let Some(key) = spec.required.iter().find(|key| !given.contains_key(**key)) {
        return Err(misuse(format!("{tool} needs the argument {key:?}")));
    }
    let it: Arguments = serde_json::from_value(given.into()).map_err(|error| misuse(error.to_string()))?;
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
        Some(Value::String(json)) if json.trim_start().starts_with('{') => {
            Some(json.parse().context(ErrorKind::Invalid, "the schema is not JSON")?)
        }
        Some(Value::String(path)) => Some(text::read_json(&client.path(path))?),
        inline => inline,
    };
    let (name, turn) = (it.name, it.turn);
    let call = match tool {
        "roster" => Call::Roster {
            query: RosterQuery { worker: message.worker, full: it.full, refresh: it.refresh, hidden: false },
            global: false,
        },
        "say" => Call::Say { name, message },
        "review" => Call::Review { name, request: message },
        "retry" => Call::Retry { name },
        "wait" if it.any.is_empty() => Call::Wait { turns: vec![(name, turn)], timeout: Some(timeout), follow: true },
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
        _ => Call::Note { worker: message.worker.unwrap_or_default(), text: message.text },
    };
    Ok((call, (spec.optional.contains(&"bg") && !it.bg).then_some(timeout)))
}
