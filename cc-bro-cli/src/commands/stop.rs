//! `cc-bro stop`

use cc_bro_core::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::advice::Advise;
use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::Exit;
use crate::request::{Context, Mode, Request};

/// Stop a ticket's running turn, cancel its queued ones and end its processes
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[command(after_help = example!("stop auth-fix"))]
#[serde(deny_unknown_fields)]
pub struct Stop {
    /// The ticket
    #[schemars(description = "")]
    name: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Stopped {
    name: String,
    /// The numbers of the turns that were unfinished.
    stopped: Vec<u32>,
}

impl Advise for Stopped {}

impl Request for Stop {
    type Answer = Stopped;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Stopped> {
        Ok(Stopped {
            stopped: context.project()?.stop(&self.name).await?,
            name: self.name,
        })
    }
}

impl Command for Stop {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        app.show(self, render)
    }
}

impl ToolArguments for Stop {
    const NAME: &'static str = "stop";
    const DESCRIPTION: &'static str = "Stop a ticket's running turn and cancel its queued ones.";
    const EFFECT: Effect = Effect::Alters;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        manager.forward(self)
    }
}

fn render(Stopped { name, stopped }: Stopped) -> String {
    if stopped.is_empty() {
        return format!("{name} had no unfinished turn.");
    }
    let numbers: Vec<String> = stopped.iter().map(u32::to_string).collect();
    let turns = numbers.join(",");
    format!("Stopped {name}, turn {turns}. `cc-bro retry {name}` sends it again.")
}
