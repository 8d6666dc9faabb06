//! `cc-bro commit`

use cc_bro_core::Result;
use cc_bro_core::crew::{CommitOptions, Committed};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::advice::Advise;
use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::{self, Exit, harmless};
use crate::render::count;
use crate::request::{Context, Mode, Request};

/// Commit a ticket's work on its branch, or on another, ready to push
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[command(after_help = example!("commit auth-fix --branch fix/login -m \"Fix the login\""))]
#[serde(deny_unknown_fields)]
pub struct Commit {
    /// The ticket
    #[schemars(description = "")]
    name: String,
    /// The commit's message (default: the ticket's title)
    #[arg(short, long)]
    #[schemars(description = "")]
    message: Option<String>,
    /// Commit on this branch, which is created if need be (default: cc-bro/NAME)
    #[arg(long)]
    #[schemars(description = "")]
    branch: Option<String>,
    /// Skip the pre-commit and commit-msg hooks
    #[arg(long)]
    #[serde(default)]
    #[schemars(skip)]
    no_verify: bool,
}

impl Advise for Committed {}

impl Request for Commit {
    type Answer = Committed;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Committed> {
        let mut options = CommitOptions::default().skip_hooks(self.no_verify);
        if let Some(branch) = self.branch {
            options = options.branch(branch);
        }
        if let Some(message) = self.message {
            options = options.message(message);
        }
        context.project()?.commit(&self.name, options).await
    }
}

impl Command for Commit {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        app.show(self, |committed| harmless(&render(&committed)).into_owned())
    }
}

impl ToolArguments for Commit {
    const NAME: &'static str = "commit";
    const DESCRIPTION: &'static str = "Commit a worktree ticket on a branch to push.";
    const EFFECT: Effect = Effect::Alters;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        manager.forward(self)
    }
}

fn render(committed: &Committed) -> String {
    for warning in &committed.warnings {
        output::warn(warning);
    }
    let Committed {
        name,
        branch,
        commit,
        ..
    } = committed;
    if committed.files.is_empty() {
        return format!("{branch} already has all of {name}.");
    }
    let files = count(committed.files.len(), "file");
    format!("Committed {name} on {branch} as {commit:.10}: {files}.")
}
