//! `cc-bro sync`

use cc_bro_core::Result;
use cc_bro_core::crew::Receipt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wait::Waiting;
use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::Exit;
use crate::request::{Context, Mode, Request};

/// Bring the target into a ticket's worktree; its worker resolves any conflict
#[derive(clap::Args, Deserialize, JsonSchema)]
#[command(after_help = example!("sync auth-fix \"Keep both tests.\""))]
pub struct SyncTicket {
    /// The ticket
    #[schemars(description = "")]
    name: String,
    /// What the worker should know if there is a conflict
    #[schemars(description = "")]
    message: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    waiting: Waiting,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct StartSync {
    name: String,
    message: String,
}

impl Request for StartSync {
    type Answer = Receipt;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Receipt> {
        Ok(context
            .project()?
            .sync(&self.name, &self.message)
            .await?
            .receipt)
    }
}

impl SyncTicket {
    fn request(self) -> StartSync {
        StartSync {
            name: self.name,
            message: self.message.unwrap_or_default(),
        }
    }
}

impl Command for SyncTicket {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        self.waiting.run(app, self.request())
    }
}

impl ToolArguments for SyncTicket {
    const NAME: &'static str = "sync";
    const DESCRIPTION: &'static str =
        "After a merge conflict: bring in the target and have the worker resolve it. Then merge.";
    const EFFECT: Effect = Effect::Delegates;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        self.waiting.call(manager, self.request())
    }
}
