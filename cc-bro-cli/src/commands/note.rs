//! `cc-bro note`

use cc_bro_core::Result;
use cc_bro_core::crew::Note;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::Exit;
use crate::request::{Context, Mode, Request};

/// Propose a note about a worker, for a person to accept
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = example!("note codex \"Good at migrations; slow on large diffs.\""))]
#[serde(deny_unknown_fields)]
pub struct ProposeNote {
    /// The worker
    #[schemars(description = "")]
    worker: String,
    /// The note
    #[schemars(description = "")]
    text: String,
}

impl Request for ProposeNote {
    type Answer = Note;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Note> {
        context.project()?.propose_note(&self.worker, &self.text)
    }
}

impl Command for ProposeNote {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        app.show(self, |Note { id, .. }| {
            format!(
                "Proposed. The user can accept it on the board, or with \
                 `cc-bro notes --accept {id}`."
            )
        })
    }
}

impl ToolArguments for ProposeNote {
    const NAME: &'static str = "note";
    const DESCRIPTION: &'static str = "Propose a note about a worker. Only the user can accept it.";
    const EFFECT: Effect = Effect::Records;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        manager.forward(self)
    }
}
