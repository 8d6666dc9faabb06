//! `cc-bro mcp`

use cc_bro_core::Result;

use crate::app::{App, Command};
use crate::mcp::Tool;
use crate::output::Exit;

/// Serve the tickets to an MCP client on stdin and stdout
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude mcp add --scope user cc-bro -- cc-bro mcp")]
pub struct Mcp {}

impl Command for Mcp {
    const TOOL: Option<Tool> = None;

    fn run(self, app: &App) -> Result<Exit> {
        crate::mcp::serve(app.client()?.clone(), super::tools())?;
        Ok(Exit::Done)
    }
}
