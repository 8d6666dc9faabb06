//! `cc-bro merge`

use cc_bro_core::Result;
use cc_bro_core::crew::Merged;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::{self, Exit};
use crate::render::count;
use crate::request::{Context, Mode, Request};

/// Commit a ticket's worktree and merge it into the current branch
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = example!("merge auth-fix"))]
#[serde(deny_unknown_fields)]
pub struct Merge {
    /// The ticket
    #[schemars(description = "")]
    name: String,
}

impl Request for Merge {
    type Answer = Merged;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Merged> {
        context.project()?.merge(&self.name).await
    }
}

impl Command for Merge {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        app.show(self, render)
    }
}

impl ToolArguments for Merge {
    const NAME: &'static str = "merge";
    const DESCRIPTION: &'static str = "Commit a ticket's worktree and merge it into the current \
        branch. A conflict changes nothing.";
    const EFFECT: Effect = Effect::Alters;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        manager.forward(self)
    }
}

fn render(merged: Merged) -> String {
    for warning in &merged.warnings {
        output::warn(warning);
    }
    let Merged {
        name, into, commit, ..
    } = &merged;
    if merged.files.is_empty() {
        return format!("{into} already has all of {name}.");
    }
    let files = count(merged.files.len(), "file");
    format!("Merged {name} into {into} as {commit:.10}: {files}.")
}
