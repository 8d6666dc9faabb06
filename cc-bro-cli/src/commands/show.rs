//! `cc-bro show`

use cc_bro_core::Result;
use cc_bro_core::crew::{Ticket, TurnResult};
use console::style;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::{Exit, harmless, one_line};
use crate::render;
use crate::request::{Context, Mode, Request};

/// Show a ticket and its last turn
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[command(after_help = example!("show auth-fix --all"))]
#[serde(deny_unknown_fields)]
pub struct Show {
    /// The ticket
    #[schemars(description = "")]
    name: String,
    /// Show every turn, with its messages and steps
    #[arg(long)]
    #[serde(default)]
    #[schemars(description = "")]
    all: bool,
}

impl Request for Show {
    type Answer = Ticket;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<Ticket> {
        let project = context.project()?;
        if self.all {
            project.history(&self.name).await
        } else {
            project.show(&self.name).await
        }
    }
}

impl Command for Show {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        app.show(self, |ticket| {
            let mut lines = overview(&ticket);
            lines.extend(ticket.turns.iter().flat_map(turn));
            lines.join("\n")
        })
    }
}

impl ToolArguments for Show {
    const NAME: &'static str = "show";
    const DESCRIPTION: &'static str = "A ticket and its last turn; with all, every turn and step.";
    const EFFECT: Effect = Effect::Reads;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        manager.forward(self)
    }
}

fn overview(ticket: &Ticket) -> Vec<String> {
    let summary = &ticket.summary;
    let name = style(&summary.name).bold();
    let title = one_line(&summary.title, 100);
    let mut facts = vec![summary.worker.clone()];
    facts.extend(summary.model.clone());
    facts.extend(ticket.effort.clone());
    facts.push(format!("{} access", ticket.access));
    let mut lines = vec![
        format!("{name} [{}] {title}", summary.state),
        one_line(&facts.join(", "), 200),
    ];
    if let Some(worktree) = &ticket.worktree {
        lines.push(render::worktree(worktree));
    }
    if let Some(target) = &summary.target {
        let mut line = format!("Target {}", one_line(target, 100));
        if let Some(behind @ 1..) = summary.behind {
            line += &format!(", {} behind", render::count(behind as usize, "commit"));
        }
        lines.push(line);
    }
    if let Some(commit) = &summary.merged {
        let mut line = format!("Merged as {commit:.10}");
        if !summary.forced.is_empty() {
            line += &format!(", by force: {}", summary.forced.join("; "));
        }
        lines.push(line);
    }
    if let Some(writer) = &summary.review_of {
        lines.push(format!("Reviews {writer}"));
    }
    for link in &ticket.reviews {
        let outcome = render::review(link);
        lines.push(format!(
            "Review {} by {}: {outcome}",
            link.name, link.worker
        ));
    }
    if summary.check_outdated {
        lines.push("Check: out of date; the files have changed since it ran".to_owned());
    }
    if let Some(turns) = render::hidden_unanswered(summary) {
        let name = &summary.name;
        lines.push(format!(
            "Unanswered: turn {turns}. `cc-bro retry {name}` sends that again."
        ));
    }
    if let Some(question) = &summary.question {
        lines.push(format!("Asks: {}", one_line(&question.to_string(), 100)));
    } else if let Some(step) = &summary.step {
        lines.push(format!("Now: {}", one_line(step, 100)));
    }
    lines
}

fn turn(turn: &TurnResult) -> Vec<String> {
    let mut lines = vec![heading(turn)];
    for message in turn.messages.iter().flatten() {
        for line in harmless(&message.text).lines() {
            lines.push(format!("> {line}"));
        }
        for file in &message.attachments {
            lines.push(format!("> [{}]", one_line(&file.name, 100)));
        }
    }
    if let Some(dropped) = turn.steps_dropped {
        lines.push(format!("  ({dropped} earlier steps were not kept)"));
    }
    for entry in turn.steps.iter().flatten() {
        if let Some(line) = render::event(&entry.event) {
            lines.push(format!("  {line}"));
        }
    }
    if let Some(reply) = &turn.reply {
        lines.push(harmless(reply).into_owned());
    }
    // Remarks are styled for stderr, and this goes to stdout.
    for remark in render::remarks(turn) {
        lines.push(harmless(&remark).into_owned());
    }
    lines
}

fn heading(turn: &TurnResult) -> String {
    let title = style(format!("Turn {}", turn.turn)).bold();
    let mut heading = format!("\n{title} {}", render::status(turn.status));
    if let Some(milliseconds) = turn.duration_ms {
        heading += &format!(" in {}", render::duration(milliseconds));
    }
    if let Some(usage) = turn.usage {
        heading += &format!(", {} tokens in, {} out", usage.input, usage.output);
        if let Some(cost) = usage.cost {
            heading += &format!(", {cost}");
        }
    }
    if let Some(context) = turn.context {
        let percent = context.used as f64 * 100.0 / context.size as f64;
        heading += &format!(", context {percent:.0}% full");
    }
    if let Some(number) = turn.retried_as {
        heading += &format!(", retried as turn {number}");
    }
    heading
}
