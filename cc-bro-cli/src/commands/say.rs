//! `cc-bro say`

use std::path::PathBuf;

use cc_bro_core::crew::Receipt;
use cc_bro_core::{Access, ErrorKind, Message, Result, ResultExt, text_file};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::wait::Waiting;
use crate::app::{App, Command};
use crate::client::Client;
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::Exit;
use crate::request::{Context, Mode, Request};

/// Send a message to a ticket, creating it if need be, and print the reply
#[derive(clap::Args, Deserialize, JsonSchema)]
#[command(after_help = example!(
    "say auth-fix \"Make the login test pass.\" --worktree --check \"cargo test\" --fix 2"
))]
pub struct Say {
    /// The ticket: 1 to 64 letters, digits, `-`, `_` or `.`
    #[schemars(description = "The ticket")]
    name: String,
    /// The message, or `-` to read it from stdin; put `--` before one that starts with a dash
    #[arg(required_unless_present_any = ["file", "findings"], conflicts_with = "file")]
    #[schemars(description = "")]
    message: Option<String>,
    /// Read the message from a file
    #[arg(long, value_name = "PATH")]
    #[serde(skip)]
    file: Option<PathBuf>,
    /// Send the findings of the ticket's latest review, before any message
    #[arg(long)]
    #[serde(default)]
    #[schemars(description = "Send its latest review's findings")]
    findings: bool,
    /// The worker of a new ticket
    #[arg(long, value_name = "ID")]
    #[schemars(description = "An ID from the roster")]
    worker: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    model: ModelChoice,
    /// Send an image, audio or PDF file; up to 8 times
    #[arg(long, value_name = "FILE")]
    #[serde(default)]
    #[schemars(description = "Paths of image, audio or PDF files")]
    attach: Vec<PathBuf>,
    /// The ticket's title
    #[arg(long, value_name = "T")]
    #[schemars(description = "")]
    title: Option<String>,
    /// What the worker may do: read-only, edit or full
    #[arg(long, value_name = "LEVEL")]
    #[schemars(with = "Option<String>", description = "", extend("enum" = Access::ALL))]
    access: Option<Access>,
    /// Give a new ticket its own branch and worktree
    #[arg(long)]
    #[serde(default)]
    worktree: bool,
    /// Start that worktree from a Git ref, from another ticket, or with `.` from your files
    #[arg(long, value_name = "REF|TICKET|.")]
    #[schemars(description = "Start a worktree from a ref, a ticket, or . (uncommitted files)")]
    from: Option<String>,
    /// Let the worker's questions wait for `cc-bro answer`, from now on; --ask=false ends that
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", hide_possible_values = true)]
    #[schemars(description = "Let the worker ask questions")]
    ask: Option<bool>,
    /// Open the network in the worker's sandbox, from now on; this needs the setting allow_network
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", hide_possible_values = true)]
    #[schemars(description = "Needs the setting allow_network")]
    network: Option<bool>,
    /// Wait for the running turn instead of joining it
    #[arg(long)]
    #[serde(default)]
    queue: bool,
    /// Run this shell command in the checkout after each of the ticket's replies; "" for none
    #[arg(long, value_name = "COMMAND")]
    #[serde(skip)]
    check: Option<String>,
    /// Send a failed check back to the worker, at most N times
    #[arg(long, value_name = "N")]
    #[schemars(description = "How often a failed check goes back to the worker")]
    fix: Option<u32>,
    /// Require an answer that fits this JSON Schema
    #[arg(long, value_name = "FILE", value_parser = Say::path_as_value)]
    #[schemars(
        with = "Option<String>",
        description = "A JSON Schema for the answer, or its path"
    )]
    schema: Option<Value>,
    #[command(flatten)]
    #[serde(flatten)]
    waiting: Waiting,
}

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct ModelChoice {
    /// A model from the roster
    #[arg(long, value_name = "M")]
    #[schemars(description = "")]
    model: Option<String>,
    /// One of the model's efforts
    #[arg(long, value_name = "E")]
    #[schemars(description = "")]
    effort: Option<String>,
}

impl ModelChoice {
    pub fn apply_to(self, message: &mut Message) {
        message.model = self.model;
        message.effort = self.effort;
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SendMessage {
    name: String,
    message: Message,
}

impl Request for SendMessage {
    type Answer = Receipt;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Receipt> {
        let turn = context.project()?.say(&self.name, self.message).await?;
        Ok(turn.receipt)
    }
}

impl Say {
    /// Without this, clap would read the path itself as JSON.
    fn path_as_value(path: &str) -> Result<Value> {
        Ok(path.into())
    }

    fn request(self, client: &Client) -> Result<SendMessage> {
        let mut message = Message::new(self.message.unwrap_or_default());
        message.worker = self.worker;
        self.model.apply_to(&mut message);
        message.attach = self.attach.iter().map(|file| client.path(file)).collect();
        message.title = self.title;
        message.access = self.access;
        message.worktree = self.worktree;
        message.from = self.from;
        message.ask = self.ask;
        message.network = self.network;
        message.queue = self.queue;
        message.findings = self.findings;
        message.check = self.check;
        message.fix = self.fix;
        if let Some(schema) = self.schema {
            message.schema = Some(read_schema(schema, client)?);
        }
        Ok(SendMessage {
            name: self.name,
            message,
        })
    }
}

/// A schema may be given as a path, as JSON text, or through MCP as itself.
fn read_schema(given: Value, client: &Client) -> Result<Value> {
    match given {
        Value::String(json)
            if json.trim_start().starts_with('{') && !client.path(&json).exists() =>
        {
            json.parse()
                .or_fail(ErrorKind::Invalid, "the schema is not JSON")
        }
        Value::String(path) => text_file::read_json(&client.path(path)),
        schema => Ok(schema),
    }
}

impl Command for Say {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(mut self, app: &App) -> Result<Exit> {
        let client = app.client()?;
        if let Some(file) = &self.file {
            self.message = Some(text_file::read(&client.path(file))?);
        } else if self.message.as_deref() == Some("-") {
            self.message = Some(text_file::read_from(std::io::stdin(), "standard input")?);
        }
        self.waiting.run(app, self.request(client)?)
    }
}

impl ToolArguments for Say {
    const NAME: &'static str = "say";
    const DESCRIPTION: &'static str = "Send a message to a ticket, creating it if need be. It \
        joins a running turn where it can. If status is queued or running, call wait.";
    const EFFECT: Effect = Effect::Delegates;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        self.waiting.call(manager, self.request(&manager.client)?)
    }
}
