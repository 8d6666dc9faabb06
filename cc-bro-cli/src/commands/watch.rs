//! `cc-bro watch`

use cc_bro_core::Result;
use cc_bro_core::crew::Update;
use serde::{Deserialize, Serialize};

use crate::app::{App, Command};
use crate::mcp::Tool;
use crate::output::{self, Exit};
use crate::render;
use crate::request::{Context, Mode, Request, Streaming};

/// Print what happens as it happens, one line each
#[derive(clap::Args, Serialize, Deserialize)]
#[command(after_help = example!("watch auth-fix"))]
#[serde(deny_unknown_fields)]
pub struct Watch {
    /// Only this ticket
    name: Option<String>,
}

impl Request for Watch {
    type Answer = ();
    const MODE: Mode = Mode::Subscribe;

    async fn answer(self, context: &Context) -> Result<()> {
        let project = context.project()?;
        let mut updates = project.updates();
        if let Some(name) = &self.name {
            updates = updates.of_ticket(name);
            // This refuses a ticket that does not exist.
            let _last_turn = project.turn(name, None)?;
        }
        context.send::<Self>(None).await?;
        while let Some(update) = updates.next().await {
            context.send::<Self>(Some(update)).await?;
        }
        Ok(())
    }
}

impl Streaming for Watch {
    /// `None` says that the watch has begun.
    type Update = Option<Update>;
}

impl Command for Watch {
    const TOOL: Option<Tool> = None;

    fn run(self, app: &App) -> Result<Exit> {
        app.client()?.stream(self, |json| {
            let Ok(Some(update)) = json.parse() else {
                return true;
            };
            if app.output.json {
                return output::print_json(json.text());
            }
            render::update(&update).is_none_or(|line| output::print(&line))
        })?;
        Ok(Exit::Done)
    }
}
