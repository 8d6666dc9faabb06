//! `cc-bro ls`

use cc_bro_core::Result;
use cc_bro_core::crew::{ListQuery, TicketList, TicketSummary};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::{Exit, one_line};
use crate::render;
use crate::request::{Context, Mode, Request};

/// List the project's tickets, newest first
#[derive(clap::Args, Deserialize, JsonSchema)]
#[command(after_help = example!("ls --all"))]
pub struct Ls {
    /// Include done tickets
    #[arg(long)]
    #[serde(default)]
    #[schemars(description = "")]
    all: bool,
    /// List at most this many; 0 for no limit (default: 250, or no limit with --all)
    #[arg(long, value_name = "N")]
    #[schemars(description = "")]
    limit: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct List(ListQuery);

impl Request for List {
    type Answer = TicketList;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<TicketList> {
        context.project()?.list_current(self.0).await
    }
}

impl Ls {
    fn request(self) -> List {
        let query = if self.all {
            ListQuery::ALL
        } else {
            ListQuery::default()
        };
        List(match self.limit {
            None => query,
            Some(0) => query.limit(usize::MAX),
            Some(limit) => query.limit(limit),
        })
    }
}

impl Command for Ls {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        app.show(self.request(), table)
    }
}

impl ToolArguments for Ls {
    const NAME: &'static str = "ls";
    const DESCRIPTION: &'static str = "List open tickets, newest first; with all, done ones too.";
    const EFFECT: Effect = Effect::Reads;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        manager.forward(self.request())
    }
}

fn table(list: TicketList) -> String {
    if list.tickets.is_empty() {
        return "No open tickets. Start one with `cc-bro say NAME MESSAGE`.".into();
    }
    let header = [
        "NAME", "WORKER", "STATE", "TURN", "LINES", "CHECK", "REVIEW", "TARGET", "TITLE",
    ];
    let rows: Vec<_> = list.tickets.iter().map(row).collect();
    let mut text = render::table(header, &rows);
    for ticket in &list.tickets {
        if let Some(question) = &ticket.question {
            let question = one_line(&question.to_string(), 100);
            text += &format!("\n{} asks: {question}", ticket.name);
        }
    }
    if list.more {
        text += "\nThere are more: `--limit 0` lists them all.";
    }
    text
}

fn row(ticket: &TicketSummary) -> [String; 9] {
    let lines = match ticket.lines {
        Some(lines) => format!("+{} -{}", lines.added, lines.removed),
        None => String::new(),
    };
    let check = match ticket.check_passed {
        Some(true) => "passed",
        Some(false) => "failed",
        None if ticket.check_outdated => "out of date",
        None => "",
    };
    let mut turn = format!("{} {}", ticket.turn, render::status(ticket.status));
    if ticket.question.is_some() {
        turn += ", asks";
    }
    if let Some(turns) = render::hidden_unanswered(ticket) {
        turn += &format!(", {turns} unanswered");
    }
    [
        ticket.name.clone(),
        one_line(&ticket.worker, 40),
        ticket.state.to_string(),
        turn,
        lines,
        check.to_owned(),
        ticket
            .review
            .as_ref()
            .map(render::review)
            .unwrap_or_default(),
        target(ticket),
        one_line(&ticket.title, 50),
    ]
}

fn target(ticket: &TicketSummary) -> String {
    let mut parts = Vec::from_iter(ticket.target.as_ref().map(|branch| one_line(branch, 30)));
    if ticket.merged.is_some() {
        parts.push("merged".into());
    } else if let Some(behind @ 1..) = ticket.behind {
        parts.push(format!("{behind} behind"));
    }
    parts.join(", ")
}
