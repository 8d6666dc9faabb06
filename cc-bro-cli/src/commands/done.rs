//! `cc-bro done`

use cc_bro_core::Result;
use cc_bro_core::crew::TicketSummary;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::Exit;
use crate::request::{Context, Mode, Request};

/// Accept a ticket; nothing is deleted
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = example!("done auth-fix"))]
#[serde(deny_unknown_fields)]
pub struct Done {
    /// The ticket
    #[schemars(description = "")]
    name: String,
}

impl Request for Done {
    type Answer = TicketSummary;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<TicketSummary> {
        context.project()?.mark_done(&self.name).await
    }
}

impl Command for Done {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        app.show(self, |ticket| format!("{} is done.", ticket.name))
    }
}

impl ToolArguments for Done {
    const NAME: &'static str = "done";
    const DESCRIPTION: &'static str = "Accept a ticket. Nothing is deleted.";
    const EFFECT: Effect = Effect::Records;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        manager.forward(self)
    }
}
