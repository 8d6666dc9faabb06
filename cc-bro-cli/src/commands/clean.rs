//! `cc-bro clean`

use cc_bro_core::Result;
use cc_bro_core::crew::{Cleaned, CleanedTicket};
use indicatif::HumanBytes;
use serde::{Deserialize, Serialize};

use crate::app::{App, Command};
use crate::mcp::Tool;
use crate::output::{Exit, one_line};
use crate::render::table;
use crate::request::{Context, Mode, Request};

/// Remove the worktrees and attachments of done tickets whose work is merged
#[derive(clap::Args, Serialize, Deserialize)]
#[command(after_help = example!("clean --dry-run"))]
#[serde(deny_unknown_fields)]
pub struct Clean {
    /// Only show what would be removed
    #[arg(long)]
    dry_run: bool,
}

impl Request for Clean {
    type Answer = Cleaned;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Cleaned> {
        let project = context.project()?;
        if self.dry_run {
            project.preview_clean().await
        } else {
            project.clean().await
        }
    }
}

impl Command for Clean {
    const TOOL: Option<Tool> = None;

    fn run(self, app: &App) -> Result<Exit> {
        app.show(self, render)
    }
}

fn render(cleaned: Cleaned) -> String {
    if cleaned.tickets.is_empty() {
        return "Nothing to clean: no done ticket has a worktree or attachments.".into();
    }
    let tickets = cleaned.tickets.iter();
    let rows: Vec<_> = tickets.map(|ticket| row(ticket, cleaned.dry_run)).collect();
    let table = table(["NAME", "WORKTREE", "ATTACHMENTS", "RESULT"], &rows);
    let verb = if cleaned.dry_run {
        "Would free"
    } else {
        "Freed"
    };
    format!("{table}\n{verb} {}.", HumanBytes(cleaned.bytes))
}

fn row(ticket: &CleanedTicket, dry_run: bool) -> [String; 4] {
    let mut result = match &ticket.kept {
        Some(reason) => format!("kept: {}", one_line(reason, 200)),
        None if dry_run => "would be removed".to_owned(),
        None => "removed".to_owned(),
    };
    if let Some(dir) = &ticket.saved {
        let paths = one_line(&ticket.ignored.join(", "), 200);
        let verb = if dry_run { "would be" } else { "is" };
        result += &format!("; the ignored {paths} {verb} saved in {}", dir.display());
    }
    [
        ticket.name.clone(),
        size(ticket.worktree_bytes),
        size(ticket.attachment_bytes),
        result,
    ]
}

fn size(bytes: u64) -> String {
    if bytes == 0 {
        String::new()
    } else {
        HumanBytes(bytes).to_string()
    }
}
