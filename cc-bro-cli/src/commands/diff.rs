//! `cc-bro diff`

use std::io::IsTerminal;

use cc_bro_core::Result;
use cc_bro_core::crew::Diff;
use console::style;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::{self, Exit, harmless};
use crate::request::{Context, Mode, Request};

/// Print what a ticket changed, according to Git
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = example!("diff auth-fix --turn 2"))]
#[serde(deny_unknown_fields)]
pub struct ShowDiff {
    /// The ticket
    #[schemars(description = "")]
    name: String,
    /// Only this turn
    #[arg(long, value_name = "N")]
    #[schemars(description = "")]
    turn: Option<u32>,
}

impl Request for ShowDiff {
    type Answer = Diff;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<Diff> {
        context.project()?.diff(&self.name, self.turn).await
    }
}

impl Command for ShowDiff {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        app.show(self, render)
    }
}

impl ToolArguments for ShowDiff {
    const NAME: &'static str = "diff";
    const DESCRIPTION: &'static str = "What a ticket, or one turn, changed according to Git.";
    const EFFECT: Effect = Effect::Reads;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        manager.forward(self)
    }
}

fn render(diff: Diff) -> String {
    if diff.changes.is_empty() {
        output::remark("No changes.");
    }
    if diff.truncated {
        output::warn("the diff was cut at 16 MiB; `--json` lists every changed file");
    }
    // A pipe gets the patch itself, which must stay fit to apply.
    if !std::io::stdout().is_terminal() {
        return diff.patch;
    }
    diff.patch.lines().map(colour).collect()
}

fn colour(line: &str) -> String {
    let text = style(harmless(line));
    let text = match line.as_bytes() {
        [b'd', ..] | [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => text.bold(),
        [b'+', ..] => text.green(),
        [b'-', ..] => text.red(),
        [b'@', ..] => text.cyan(),
        _ => text,
    };
    format!("{text}\n")
}
