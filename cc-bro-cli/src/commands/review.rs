//! `cc-bro review`

use cc_bro_core::crew::Receipt;
use cc_bro_core::{Message, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::say::ModelChoice;
use super::wait::Waiting;
use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments, misuse};
use crate::output::Exit;
use crate::request::{Context, Mode, Request};

/// Have a worker review a ticket, or your own changes, read-only
#[derive(clap::Args, Deserialize, JsonSchema)]
#[command(after_help = example!(
    "review auth-fix --by pi:anthropic",
    "review --by codex --base main"
))]
pub struct Review {
    /// The ticket to review (default: your uncommitted changes)
    #[schemars(description = "Leave out for the user's own changes")]
    name: Option<String>,
    /// Without a ticket: review all your changes since this ref
    #[arg(long, value_name = "REF", conflicts_with = "name")]
    #[schemars(description = "Those since this ref")]
    base: Option<String>,
    /// The reviewer; best another worker than the one that wrote the work
    #[arg(long, value_name = "ID")]
    #[schemars(description = "A worker's ID")]
    by: String,
    /// What the reviewer should look at most
    #[arg(long, value_name = "TEXT")]
    #[schemars(description = "")]
    focus: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    model: ModelChoice,
    #[command(flatten)]
    #[serde(flatten)]
    waiting: Waiting,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct StartReview {
    name: Option<String>,
    #[serde(default)]
    base: Option<String>,
    /// Its worker is the reviewer, and its text the focus.
    #[cfg_attr(test, ts(type = "Partial<Message>"))]
    request: Message,
}

impl Request for StartReview {
    type Answer = Receipt;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Receipt> {
        let project = context.project()?;
        let reviewer = self.request.worker.clone().unwrap_or_default();
        let turn = match (self.name, self.base.as_deref()) {
            (Some(name), None) => project.review(&name, &reviewer, self.request).await?,
            (None, base) => {
                project
                    .review_changes(base, &reviewer, self.request)
                    .await?
            }
            (Some(_), Some(_)) => return Err(misuse("a ticket's review takes no base")),
        };
        Ok(turn.receipt)
    }
}

impl Review {
    fn request(self) -> StartReview {
        let mut request = Message::new(self.focus.unwrap_or_default()).worker(self.by);
        self.model.apply_to(&mut request);
        StartReview {
            name: self.name,
            base: self.base,
            request,
        }
    }
}

impl Command for Review {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        self.waiting.run(app, self.request())
    }
}

impl ToolArguments for Review {
    const NAME: &'static str = "review";
    const DESCRIPTION: &'static str = "Have a worker review a ticket, read-only. Gives \
        findings and a verdict.";
    const EFFECT: Effect = Effect::Consults;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        self.waiting.call(manager, self.request())
    }
}
