//! `cc-bro roster`

use cc_bro_core::crew::roster::{
    Capabilities, Limit, ModelRow, Roster, RosterQuery, Source, TrackRecord, WorkerDetails,
    WorkerRow,
};
use cc_bro_core::transport::{Level, Network};
use cc_bro_core::{Modality, Result, Support};
use console::style;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::{Exit, harmless, one_line};
use crate::render::{count, duration, quota, table, value};
use crate::request::{Context, Mode, Request};

/// List the workers and their models, with what each can receive
#[derive(clap::Args, Deserialize, JsonSchema)]
#[command(after_help = example!("roster --worker codex --full"))]
pub struct ShowRoster {
    /// Show only this worker
    #[arg(long, value_name = "ID")]
    #[schemars(description = "")]
    worker: Option<String>,
    /// Show every variant, with limits and their sources
    #[arg(long)]
    #[serde(default)]
    #[schemars(description = "")]
    full: bool,
    /// Ask the CLIs again
    #[arg(long)]
    #[serde(default)]
    #[schemars(description = "")]
    refresh: bool,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct GetRoster {
    #[cfg_attr(test, ts(type = "Partial<RosterQuery>"))]
    pub query: RosterQuery,
    /// Whether to go by the global settings even inside a project.
    pub global: bool,
}

impl GetRoster {
    pub fn new(query: RosterQuery) -> Self {
        Self {
            query,
            global: false,
        }
    }
}

impl Request for GetRoster {
    type Answer = Roster;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<Roster> {
        match context.project() {
            Ok(project) if !self.global => project.roster(self.query).await,
            _ => context.crew.roster(self.query).await,
        }
    }
}

impl ShowRoster {
    fn request(self) -> GetRoster {
        let mut query = RosterQuery::default();
        query.worker = self.worker;
        query.full = self.full;
        query.refresh = self.refresh;
        GetRoster::new(query)
    }
}

impl Command for ShowRoster {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        app.show(self.request(), render)
    }
}

impl ToolArguments for ShowRoster {
    const NAME: &'static str = "roster";
    const DESCRIPTION: &'static str = "List workers and models, what each can receive, and the \
        user's notes and rules. Read it first.";
    const EFFECT: Effect = Effect::Reads;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        manager.forward(self.request())
    }
}

fn render(roster: Roster) -> String {
    let mut paragraphs = Vec::new();
    if let Some(rules) = &roster.rules {
        paragraphs.push(format!("Rules: {}", harmless(rules).trim_end()));
    }
    let mut not_allowed = Vec::new();
    for row in &roster.workers {
        let id = style(one_line(&row.id, 80)).bold();
        let Some(details) = &row.details else {
            not_allowed.push(format!("{id}  not allowed"));
            continue;
        };
        let facts = facts(row, details, &roster).join(", ");
        let mut paragraph = format!("{id}  {}", one_line(&facts, 200));
        for line in body(details).join("\n").lines() {
            paragraph += &format!("\n  {}", line.trim_end());
        }
        paragraphs.push(paragraph);
    }
    if !not_allowed.is_empty() {
        paragraphs.push(not_allowed.join("\n"));
    }
    if !roster.workers.iter().any(|row| row.allowed) {
        let advice = "Allow workers with `cc-bro init --allow ID`. `cc-bro doctor` shows which \
                      are installed.";
        paragraphs.push(advice.into());
    }
    paragraphs.join("\n\n")
}

/// What follows a worker's ID on its first line.
fn facts<'a>(row: &WorkerRow, details: &'a WorkerDetails, roster: &Roster) -> Vec<&'a str> {
    let mut facts = Vec::new();
    if let Some(installation) = &details.installation {
        facts.extend(installation.version.as_deref());
    }
    if !row.allowed {
        facts.push("not allowed");
    }
    if roster.default_worker.as_ref() == Some(&row.id) {
        facts.push("default");
    }
    facts.push(match details.login {
        Support::Yes => "signed in",
        Support::No => "signed out",
        Support::Unknown => "login unknown",
    });
    if details.spent.is_some() {
        facts.push("allowance spent");
    }
    if details.level == Level::Degraded {
        facts.push("degraded");
    }
    facts.push(if details.steering {
        "can be steered"
    } else {
        "follow-ups queue"
    });
    facts.push(if details.confined {
        "confined"
    } else {
        "not confined"
    });
    facts.push(match details.network {
        Network::Open => "has the network",
        Network::OnRequest => "network on request",
        _ => "network sandboxed",
    });
    facts
}

fn body(details: &WorkerDetails) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(error) = &details.error {
        let cause = style(format!("{}.", one_line(&error.message, 300))).red();
        let hint = harmless(error.hint.as_deref().unwrap_or_default());
        lines.push(format!("{cause} {hint}"));
    }
    if let Some(note) = &details.note {
        lines.push(format!("Note: {}", harmless(note).trim_end()));
    }
    if let Some(time) = details.spent.and_then(|spent| spent.resets_at) {
        lines.push(style(format!("Spent until {time}.")).red().to_string());
    }
    lines.extend(quota(&details.quota));
    if let Some(record) = &details.record {
        lines.push(format!("Record: {}", track_record(record)));
    }
    if let Some(effort) = &details.default_effort {
        lines.push(format!("Default effort: {}", one_line(effort, 40)));
    }
    if let Some(capabilities) = &details.capabilities
        && details.error.is_none()
    {
        lines.push(format!("Takes: {}", inputs(capabilities)));
    }
    if !details.models.is_empty() {
        let header = [
            "MODEL", "TAKES", "EFFORTS", "CONTEXT", "OUTPUT", "PRICE", "RECORD", "NOTES",
        ];
        let models = details.models.iter();
        let rows: Vec<_> = models.map(|model| model_row(model, details)).collect();
        lines.push(table(header, &rows));
    }
    if let Some(older) = details.superseded {
        lines.push(format!("and {} (--full)", count(older, "older model")));
    }
    lines
}

fn model_row(model: &ModelRow, worker: &WorkerDetails) -> [String; 8] {
    let mut context = String::new();
    let mut output = String::new();
    if let Some(limits) = &model.capabilities.limits {
        context = limit(limits.context_tokens, limits.sources.context_tokens);
        output = limit(limits.max_output_tokens, limits.sources.max_output_tokens);
    }
    [
        one_line(&model.id, 80),
        inputs(&model.capabilities),
        one_line(&model.efforts.join(" "), 80),
        context,
        output,
        one_line(model.price_tier.as_deref().unwrap_or_default(), 20),
        model.record.as_ref().map(track_record).unwrap_or_default(),
        one_line(&model_notes(model, worker).join(", "), 120),
    ]
}

fn limit(Limit(tokens): Limit, source: Source) -> String {
    match tokens {
        None => "unknown".to_owned(),
        Some(tokens) if source == Source::Cli => tokens.to_string(),
        Some(tokens) => format!("{tokens} (API)"),
    }
}

fn model_notes(model: &ModelRow, worker: &WorkerDetails) -> Vec<String> {
    let mut notes = Vec::new();
    if worker.default_model.as_ref() == Some(&model.id) {
        notes.push("default".to_owned());
    }
    for pick in &model.picks {
        notes.push(pick.replace('_', " "));
    }
    for (subject, grade) in &model.grades {
        notes.push(format!("{subject} {}", value(grade)));
    }
    if let Some(newer) = &model.superseded_by {
        notes.push(format!("superseded by {newer}"));
    }
    if model.stale {
        notes.push("catalog entry is stale".to_owned());
    }
    notes
}

/// What is unknown gets a question mark, and what is false is left out.
fn inputs(capabilities: &Capabilities) -> String {
    let mut kinds = Vec::new();
    for kind in Modality::ALL {
        match capabilities.input.get(kind) {
            Support::Yes => kinds.push(kind.to_string()),
            Support::Unknown => kinds.push(format!("{kind}?")),
            Support::No => {}
        }
    }
    kinds.join(" ")
}

fn track_record(record: &TrackRecord) -> String {
    let completed = record.completed * 100.0;
    let mut text = format!("{} turns, {completed:.0}% completed", record.turns);
    if let Some(share) = record.accepted_first_try {
        text += &format!(", {:.0}% accepted first try", share * 100.0);
    }
    if let Some(median) = record.median_ms {
        text += &format!(", median {}", duration(median));
    }
    text
}
