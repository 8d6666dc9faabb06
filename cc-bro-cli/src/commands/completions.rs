//! `cc-bro completions`

use cc_bro_core::Result;
use clap::CommandFactory;
use serde_json::json;

use super::Cli;
use crate::app::{App, Command};
use crate::mcp::Tool;
use crate::output::Exit;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = example!(
    "completions bash > ~/.local/share/bash-completion/completions/cc-bro"
))]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Command for Completions {
    const TOOL: Option<Tool> = None;

    fn run(self, app: &App) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "cc-bro", &mut script);
        let script = String::from_utf8_lossy(&script);
        app.output.show(json!({"script": script}), &script)
    }
}
