//! `cc-bro retry`

use cc_bro_core::Result;
use cc_bro_core::crew::Receipt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wait::Waiting;
use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::Exit;
use crate::request::{Context, Mode, Request};

/// Send a ticket's failed, interrupted or just stopped turns again
#[derive(clap::Args, Deserialize, JsonSchema)]
#[command(after_help = example!("retry auth-fix"))]
pub struct Retry {
    /// The ticket
    #[schemars(description = "")]
    name: String,
    #[command(flatten)]
    #[serde(flatten)]
    waiting: Waiting,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct RetryTurns {
    name: String,
}

impl Request for RetryTurns {
    type Answer = Receipt;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Receipt> {
        Ok(context.project()?.retry(&self.name).await?.receipt)
    }
}

impl Command for Retry {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        self.waiting.run(app, RetryTurns { name: self.name })
    }
}

impl ToolArguments for Retry {
    const NAME: &'static str = "retry";
    const DESCRIPTION: &'static str =
        "Send a ticket's last failed, stopped or interrupted turns again.";
    const EFFECT: Effect = Effect::Delegates;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        self.waiting.call(manager, RetryTurns { name: self.name })
    }
}
