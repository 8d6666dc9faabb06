//! `cc-bro drop`

use cc_bro_core::Result;
use cc_bro_core::crew::Dropped;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::advice::Advise;
use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::{self, Exit, harmless};
use crate::request::{Context, Mode, Request};

/// Stop tickets, and remove their worktrees and branches; history and diffs stay
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[command(after_help = example!("drop auth-fix"))]
#[serde(deny_unknown_fields)]
pub struct DropTickets {
    /// The tickets
    #[arg(required = true, value_name = "NAME")]
    #[schemars(description = "")]
    names: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct AllDropped {
    tickets: Vec<Dropped>,
}

impl Advise for AllDropped {}

impl Request for DropTickets {
    type Answer = AllDropped;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<AllDropped> {
        let project = context.project()?;
        // A mistyped name refuses them all.
        for name in &self.names {
            let _last_turn = project.turn(name, None)?;
        }
        let mut tickets = Vec::new();
        for name in &self.names {
            tickets.push(project.drop_ticket(name).await?);
        }
        Ok(AllDropped { tickets })
    }
}

impl Command for DropTickets {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        app.show(self, |all| {
            let lines: Vec<String> = all.tickets.iter().map(render).collect();
            harmless(&lines.join("\n")).into_owned()
        })
    }
}

impl ToolArguments for DropTickets {
    const NAME: &'static str = "drop";
    const DESCRIPTION: &'static str = "Give tickets up, and remove their worktrees. Diffs stay.";
    const EFFECT: Effect = Effect::Alters;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        manager.forward(self)
    }
}

fn render(dropped: &Dropped) -> String {
    for warning in &dropped.warnings {
        output::warn(warning);
    }
    let name = &dropped.name;
    if !dropped.removed {
        return format!("Dropped {name}. No file was touched.");
    }
    let mut text = format!("Dropped {name}. `cc-bro diff {name}` still has its work.");
    if let Some(dir) = &dropped.saved {
        text += &format!(" Files outside that diff are in {}.", dir.display());
    }
    text
}
