//! `cc-bro done`

use cc_bro_core::Result;
use cc_bro_core::crew::TicketSummary;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::advice::Advise;
use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::{self, Exit};
use crate::request::{Context, Mode, Request};

/// Accept tickets; nothing is deleted
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[command(after_help = example!("done auth-fix docs"))]
#[serde(deny_unknown_fields)]
pub struct Done {
    /// The ticket
    #[schemars(description = "")]
    name: String,
    /// More tickets
    #[arg(value_name = "NAME")]
    #[serde(default)]
    #[schemars(description = "")]
    more: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
pub enum Accepted {
    Several { tickets: Vec<TicketSummary> },
    One(Box<TicketSummary>),
}

impl Advise for Accepted {}

impl Request for Done {
    type Answer = Accepted;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Accepted> {
        let project = context.project()?;
        if self.more.is_empty() {
            return Ok(Accepted::One(Box::new(
                project.mark_done(&self.name).await?,
            )));
        }
        let names = [vec![self.name], self.more].concat();
        // A mistyped name refuses them all.
        for name in &names {
            let _last_turn = project.turn(name, None)?;
        }
        let mut tickets = Vec::new();
        for name in &names {
            tickets.push(project.mark_done(name).await?);
        }
        Ok(Accepted::Several { tickets })
    }
}

impl Command for Done {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        app.show(self, |accepted| match accepted {
            Accepted::One(ticket) => render(&ticket),
            Accepted::Several { tickets } => {
                tickets.iter().map(render).collect::<Vec<_>>().join("\n")
            }
        })
    }
}

fn render(ticket: &TicketSummary) -> String {
    let name = &ticket.name;
    if ticket.unmerged {
        output::warn(&format!(
            "the work of {name} is not merged; `cc-bro merge {name}` lands it, and \
             `cc-bro drop {name}` gives it up"
        ));
    }
    format!("{name} is done.")
}

impl ToolArguments for Done {
    const NAME: &'static str = "done";
    const DESCRIPTION: &'static str = "Accept a ticket. Nothing is deleted.";
    const EFFECT: Effect = Effect::Records;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        manager.forward(self)
    }
}
