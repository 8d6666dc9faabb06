//! `cc-bro review`

use cc_bro_core::crew::Receipt;
use cc_bro_core::{Message, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::say::ModelChoice;
use super::wait::Waiting;
use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::Exit;
use crate::request::{Context, Mode, Request};

/// Have a worker review a ticket, read-only
#[derive(clap::Args, Deserialize, JsonSchema)]
#[command(after_help = example!("review auth-fix --by pi:anthropic"))]
pub struct Review {
    /// The ticket to review
    #[schemars(description = "")]
    name: String,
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
#[serde(deny_unknown_fields)]
pub struct StartReview {
    name: String,
    /// Its worker is the reviewer, and its text the focus.
    request: Message,
}

impl Request for StartReview {
    type Answer = Receipt;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Receipt> {
        let project = context.project()?;
        let reviewer = self.request.worker.clone().unwrap_or_default();
        let turn = project.review(&self.name, &reviewer, self.request).await?;
        Ok(turn.receipt)
    }
}

impl Review {
    fn request(self) -> StartReview {
        let mut request = Message::new(self.focus.unwrap_or_default()).worker(self.by);
        self.model.apply_to(&mut request);
        StartReview {
            name: self.name,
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
    const DESCRIPTION: &'static str = "Have another worker review a ticket, read-only. Gives \
        findings and a verdict.";
    const EFFECT: Effect = Effect::Consults;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        self.waiting.call(manager, self.request())
    }
}
