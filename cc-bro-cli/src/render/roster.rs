//! The roster as tables.

use cc_bro_core::crew::roster::{
    Capabilities, Limit, ModelRow, Roster, Source, TrackRecord, WorkerDetails, WorkerRow,
};
use cc_bro_core::transport::Level;
use cc_bro_core::{Modality, Support};
use console::style;

use super::{count, duration, table};
use crate::output::{harmless, one_line};

pub fn roster(roster: Roster) -> String {
    let (detailed, denied): (Vec<_>, Vec<_>) =
        roster.workers.iter().partition(|row| row.details.is_some());
    let mut parts = Vec::from_iter(
        roster
            .rules
            .as_ref()
            .map(|rules| format!("Rules: {}", harmless(rules))),
    );
    parts.extend(
        detailed
            .iter()
            .filter_map(|row| Some(worker(row, row.details.as_ref()?, &roster))),
    );
    parts.push(
        denied
            .iter()
            .map(|row| format!("{}  not allowed\n", style(one_line(&row.id, 80)).bold()))
            .collect(),
    );
    if !roster.workers.iter().any(|row| row.allowed) {
        parts.push("Allow workers with `cc-bro init --allow ID`. `cc-bro doctor` shows which are installed.".into());
    }
    parts
        .iter()
        .map(|part| part.trim_end())
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn worker(row: &WorkerRow, details: &WorkerDetails, roster: &Roster) -> String {
    let version = details
        .installation
        .as_ref()
        .and_then(|it| it.version.as_deref());
    let facts = [
        version,
        (!row.allowed).then_some("not allowed"),
        (roster.default_worker.as_ref() == Some(&row.id)).then_some("default"),
        Some(match details.login {
            Support::Yes => "signed in",
            Support::No => "signed out",
            Support::Unknown => "login unknown",
        }),
        (details.level == Level::Degraded).then_some("degraded"),
        Some(if details.steering {
            "can be steered"
        } else {
            "follow-ups queue"
        }),
        Some(if details.confined {
            "confined"
        } else {
            "not confined"
        }),
    ];
    let facts: Vec<&str> = facts.into_iter().flatten().collect();
    let mut lines = Vec::new();
    if let Some(error) = &details.error {
        lines.push(format!(
            "{} {}",
            style(format!("{}.", one_line(&error.message, 300))).red(),
            error.hint.as_deref().unwrap_or_default()
        ));
    }
    lines.extend(
        details
            .note
            .as_ref()
            .map(|note| format!("Note: {}", harmless(note))),
    );
    lines.extend(
        details
            .record
            .as_ref()
            .map(|it| format!("Record: {}", record(it))),
    );
    lines.extend(
        details
            .default_effort
            .as_ref()
            .map(|effort| format!("Default effort: {}", one_line(effort, 40))),
    );
    lines.extend(
        details
            .capabilities
            .as_ref()
            .filter(|_| details.error.is_none())
            .map(|it| format!("Takes: {}", inputs(it))),
    );
    if !details.models.is_empty() {
        let rows: Vec<_> = details.models.iter().map(|it| model(it, details)).collect();
        lines.push(table(
            [
                "MODEL", "TAKES", "EFFORTS", "CONTEXT", "OUTPUT", "PRICE", "RECORD", "NOTES",
            ],
            &rows,
        ));
    }
    lines.extend(
        details
            .superseded
            .map(|older| format!("and {} (--full)", count(older, "older model"))),
    );
    let body: String = lines
        .iter()
        .flat_map(|block| block.lines())
        .map(|line| format!("\n  {}", line.trim_end()))
        .collect();
    format!(
        "{}  {}{body}",
        style(one_line(&row.id, 80)).bold(),
        one_line(&facts.join(", "), 200)
    )
}

fn model(row: &ModelRow, worker: &WorkerDetails) -> [String; 8] {
    let limit = |Limit(tokens): Limit, source| match (tokens, source) {
        (None, _) => "unknown".to_owned(),
        (Some(tokens), Source::Cli) => format!("{tokens}"),
        (Some(tokens), _) => format!("{tokens} (API)"),
    };
    let limits = row.capabilities.limits.as_ref();
    let mut notes = Vec::from_iter(
        (worker.default_model.as_ref() == Some(&row.id)).then(|| "default".to_owned()),
    );
    notes.extend(row.picks.iter().map(|pick| pick.replace('_', " ")));
    notes.extend(
        row.grades
            .iter()
            .map(|(subject, grade)| format!("{subject} {}", super::value(grade))),
    );
    notes.extend(
        row.superseded_by
            .as_ref()
            .map(|newer| format!("superseded by {newer}")),
    );
    notes.extend(row.stale.then(|| "catalog entry is stale".to_owned()));
    [
        one_line(&row.id, 80),
        inputs(&row.capabilities),
        one_line(&row.efforts.join(" "), 80),
        limits
            .map(|it| limit(it.context_tokens, it.sources.context_tokens))
            .unwrap_or_default(),
        limits
            .map(|it| limit(it.max_output_tokens, it.sources.max_output_tokens))
            .unwrap_or_default(),
        one_line(row.price_tier.as_deref().unwrap_or_default(), 20),
        row.record.as_ref().map(record).unwrap_or_default(),
        one_line(&notes.join(", "), 120),
    ]
}

/// What is unknown gets a question mark, and what is false is left out.
fn inputs(capabilities: &Capabilities) -> String {
    let name = |kind: Modality| match capabilities.input.get(kind) {
        Support::Yes => Some(kind.to_string()),
        Support::Unknown => Some(format!("{kind}?")),
        Support::No => None,
    };
    Modality::ALL
        .into_iter()
        .filter_map(name)
        .collect::<Vec<_>>()
        .join(" ")
}

fn record(record: &TrackRecord) -> String {
    let mut text = format!(
        "{} turns, {:.0}% completed",
        record.turns,
        record.completed * 100.0
    );
    text.extend(
        record
            .accepted_first_try
            .map(|share| format!(", {:.0}% accepted first try", share * 100.0)),
    );
    text.extend(
        record
            .median_ms
            .map(|median| format!(", median {}", duration(median))),
    );
    text
}
