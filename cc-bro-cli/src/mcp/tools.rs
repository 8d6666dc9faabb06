//! The MCP tools. None changes policy, accepts a note or runs a command of the caller's choosing.

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

pub(super) struct Spec {
    pub name: &'static str,
    description: &'static str,
    pub required: &'static [&'static str],
    pub optional: &'static [&'static str],
}

const fn tool(
    name: &'static str,
    description: &'static str,
    required: &'static [&'static str],
    optional: &'static [&'static str],
) -> Spec {
    Spec {
        name,
        description,
        required,
        optional,
    }
}

pub(super) const TOOLS: [Spec; 12] = [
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
            "worker", "model", "effort", "attach", "title", "access", "worktree", "queue", "fix",
            "schema", "bg", "timeout",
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
    tool(
        "ls",
        "List open tickets, newest first; with all, done ones too.",
        &[],
        &["all", "limit"],
    ),
    tool(
        "diff",
        "What a ticket, or one turn, changed according to Git.",
        &["name"],
        &["turn"],
    ),
    tool(
        "review",
        "Have another worker review a ticket, read-only. Gives findings and a verdict.",
        &["name", "by"],
        &["focus", "model", "effort", "bg", "timeout"],
    ),
    tool(
        "stop",
        "Stop a ticket's running turn and cancel its queued ones.",
        &["name"],
        &[],
    ),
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
    tool(
        "done",
        "Accept a ticket. Nothing is deleted.",
        &["name"],
        &[],
    ),
    tool(
        "note",
        "Propose a note about a worker. Only the user can accept it.",
        &["worker", "text"],
        &[],
    ),
];

fn property(name: &str) -> Value {
    let list = |description| json!({"type": "array", "items": {"type": "string"}, "description": description});
    let (kind, description) = match name {
        "access" => return json!({"type": "string", "enum": cc_bro_core::Access::ALL}),
        "attach" => return list("Paths of image, audio or PDF files"),
        "any" => return list("In place of name: the first of these to finish"),
        "schema" => (
            "string",
            "A JSON Schema that the answer must fit, or the path of one",
        ),
        "name" => ("string", "The ticket"),
        "worker" | "by" => ("string", "A worker's ID from the roster"),
        "focus" => ("string", "What to look at most"),
        "worktree" => ("boolean", "Give a new ticket its own branch and checkout"),
        "queue" => ("boolean", "Wait for the running turn instead of joining it"),
        "bg" => ("boolean", "Return a receipt at once"),
        "fix" => (
            "integer",
            "How often the project's failed check goes back to the worker",
        ),
        "timeout" => ("number", "Seconds to wait; at most 50"),
        "turn" | "limit" => return json!({"type": "integer"}),
        "all" | "full" | "refresh" => return json!({"type": "boolean"}),
        _ => return json!({"type": "string"}),
    };
    json!({"type": kind, "description": description})
}

pub(super) fn list() -> Vec<Tool> {
    let describe = |spec: &Spec| {
        let properties: JsonObject = spec
            .required
            .iter()
            .chain(spec.optional)
            .map(|name| ((*name).to_owned(), property(name)))
            .collect();
        let schema = [
            ("type", json!("object")),
            ("properties", json!(properties)),
            ("required", json!(spec.required)),
        ];
        let schema: JsonObject = schema
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value))
            .collect();
        let reads = matches!(spec.name, "roster" | "wait" | "show" | "ls" | "diff");
        Tool::new(spec.name, spec.description, schema)
            .with_annotations(ToolAnnotations::new().read_only(reads))
    };
    TOOLS.iter().map(describe).collect()
}
