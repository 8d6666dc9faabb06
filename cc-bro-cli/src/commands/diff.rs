//! `cc-bro diff`

use std::io::{IsTerminal, Write};

use cc_bro_core::crew::{Diff, DiffQuery};
use cc_bro_core::{ErrorKind, Result, ResultExt};
use console::style;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::{self, Exit, harmless};
use crate::render;
use crate::request::{Context, Mode, Request};

/// With the lists of files, this stays under the 25,000 tokens that Claude Code takes of a tool.
const MAX_TOOL_PATCH_BYTES: usize = 40_000;

/// Print what a ticket changed, according to Git
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[command(after_help = example!(
    "diff auth-fix --turn 2 --stat -- src",
    "diff auth-fix | git apply"
))]
#[serde(deny_unknown_fields)]
pub struct ShowDiff {
    /// The ticket
    #[schemars(description = "")]
    name: String,
    /// Only this turn
    #[arg(long, value_name = "N")]
    #[schemars(description = "")]
    turn: Option<u32>,
    /// Only list the files, with their line counts
    #[arg(long)]
    #[serde(default)]
    #[schemars(description = "")]
    stat: bool,
    /// Only these files and directories, from the top of the repository
    #[arg(last = true, value_name = "PATH")]
    #[serde(default)]
    #[schemars(description = "")]
    paths: Vec<String>,
    /// Whether the patch must be fit to apply.
    #[arg(skip)]
    #[serde(default)]
    #[schemars(skip)]
    exact: bool,
    /// Whether the answer must fit a manager's context.
    #[arg(skip)]
    #[serde(default)]
    #[schemars(skip)]
    abridged: bool,
}

impl Request for ShowDiff {
    type Answer = Diff;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<Diff> {
        let query = DiffQuery::default()
            .turn(self.turn)
            .stat(self.stat)
            .exact(self.exact);
        let mut query = self.paths.into_iter().fold(query, DiffQuery::path);
        if self.abridged {
            query = query.abridged(MAX_TOOL_PATCH_BYTES);
        }
        context.project()?.diff_with(&self.name, query).await
    }
}

impl Command for ShowDiff {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(mut self, app: &App) -> Result<Exit> {
        if self.stat {
            return app.show(self, stat);
        }
        if app.output.json || std::io::stdout().is_terminal() {
            return app.show(self, render);
        }
        self.exact = true;
        pipe(&app.call(self)?)
    }
}

impl ToolArguments for ShowDiff {
    const NAME: &'static str = "diff";
    const DESCRIPTION: &'static str = "What a ticket, or one turn, changed according to Git. \
        Ask for omitted files by paths.";
    const EFFECT: Effect = Effect::Reads;

    fn call(mut self, manager: &Manager) -> Result<ToolAnswer> {
        self.abridged = true;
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
    diff.patch.lines().map(colour).collect()
}

fn stat(diff: Diff) -> String {
    if diff.changes.is_empty() {
        output::remark("No changes.");
    }
    let lines: Vec<String> = diff.changes.iter().map(render::change).collect();
    lines.join("\n")
}

/// A pipe gets the patch itself, byte for byte. Part of one could be applied unnoticed.
fn pipe(diff: &Diff) -> Result<Exit> {
    if diff.truncated {
        return Err(ErrorKind::Invalid
            .because("the patch is over its limit of 16 MiB")
            .with_hint(
                "List the files with `--stat`, and ask for some at a time with `-- PATH`.",
            ));
    }
    if diff.changes.is_empty() {
        output::remark("No changes.");
    }
    let mut stdout = std::io::stdout().lock();
    match stdout
        .write_all(&diff.bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(error).or_fail(ErrorKind::Internal, "cannot write the patch")
        }
        _ => Ok(Exit::Done),
    }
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
