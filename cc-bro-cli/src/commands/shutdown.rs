//! `cc-bro shutdown`

use cc_bro_core::Result;
use serde_json::json;

use crate::app::{App, Command};
use crate::mcp::Tool;
use crate::output::Exit;
use crate::render::count;

/// End the runner and its workers; unfinished turns become interrupted
#[derive(clap::Args)]
#[command(after_help = example!("shutdown"))]
pub struct Shutdown {}

impl Command for Shutdown {
    const TOOL: Option<Tool> = None;

    fn run(self, app: &App) -> Result<Exit> {
        let interrupted = app.client()?.shutdown()?;
        let text = match interrupted {
            None => "No runner was running.".to_owned(),
            Some(0) => "The runner has ended.".to_owned(),
            Some(turns) => format!(
                "The runner has ended, interrupting {}. `cc-bro retry NAME` sends them again.",
                count(turns, "turn")
            ),
        };
        let json = json!({
            "was_running": interrupted.is_some(),
            "interrupted": interrupted.unwrap_or(0),
        });
        app.output.show(json, &text)
    }
}
