//! `cc-bro usage`

use cc_bro_core::crew::{UsageReport, UsageTotal};
use cc_bro_core::jiff::civil::Date;
use cc_bro_core::jiff::{Span, Timestamp, ZonedDateTime};
use cc_bro_core::{ErrorKind, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::advice::Advise;
use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::{Exit, one_line};
use crate::render::{grouped, table};
use crate::request::{Context, Mode, Request};

/// Total the project's turns, tokens and reported cost, by worker and model
#[derive(clap::Args, Deserialize, JsonSchema)]
#[command(after_help = example!("usage --since 7d"))]
#[serde(deny_unknown_fields)]
pub struct ShowUsage {
    /// Count only this last period, such as 12h or 7d, or from this date
    #[arg(long, value_name = "WHEN")]
    #[schemars(description = "Such as 7d")]
    since: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct GetUsage {
    #[cfg_attr(test, ts(as = "Option<String>"))]
    since: Option<Timestamp>,
}

impl Advise for UsageReport {}

impl Request for GetUsage {
    type Answer = UsageReport;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<UsageReport> {
        context.project()?.usage(self.since)
    }
}

impl ShowUsage {
    fn request(self) -> Result<GetUsage> {
        let Some(text) = self.since else {
            return Ok(GetUsage { since: None });
        };
        let since = parse_since(&text, &ZonedDateTime::now()).ok_or_else(|| {
            ErrorKind::Invalid
                .because(format!("{text:?} is not a period or a date"))
                .with_hint("Give one such as 30m, 12h, 7d, 2w or 2027-01-31.")
        })?;
        Ok(GetUsage { since: Some(since) })
    }
}

/// A date begins at midnight where the user is.
fn parse_since(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    if let Ok(period) = text.parse::<Span>() {
        return Some(now.checked_sub(period.abs()).ok()?.timestamp());
    }
    if let Ok(instant) = text.parse() {
        return Some(instant);
    }
    let date = Date::strptime("%F", text).ok()?;
    Some(
        date.to_zoned_datetime(now.time_zone().clone())
            .ok()?
            .timestamp(),
    )
}

impl Command for ShowUsage {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        app.show(self.request()?, render)
    }
}

impl ToolArguments for ShowUsage {
    const NAME: &'static str = "usage";
    const DESCRIPTION: &'static str = "Total turns, tokens and cost, by worker and model.";
    const EFFECT: Effect = Effect::Reads;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        manager.forward(self.request()?)
    }
}

fn render(report: UsageReport) -> String {
    if report.total.turns == 0 {
        let period = if report.since.is_some() {
            "in that time"
        } else {
            "yet"
        };
        return format!("No turn has ended {period}.");
    }
    let mut rows = Vec::new();
    for worker in &report.workers {
        for model in &worker.models {
            let name = model.model.as_deref().unwrap_or("default");
            rows.push(row(&worker.worker, name, &model.total));
        }
        if worker.models.len() > 1 && report.workers.len() > 1 {
            rows.push(row(&worker.worker, "all", &worker.total));
        }
    }
    if rows.len() > 1 {
        rows.push(row("total", "", &report.total));
    }
    let is_partial = rows
        .iter()
        .any(|row| row[2..].iter().any(|cell| cell.ends_with('+')));
    let header = [
        "WORKER", "MODEL", "TURNS", "INPUT", "CACHED", "OUTPUT", "COST",
    ];
    for (column, title) in header.iter().enumerate().skip(2) {
        let widest = rows.iter().map(|row| row[column].len()).max();
        let width = widest.unwrap_or(0).max(title.len());
        for row in &mut rows {
            row[column] = format!("{:>width$}", row[column]);
        }
    }
    let mut text = table(header, &rows);
    if is_partial {
        text += "\n\n+ marks a sum that lacks turns for which nothing was reported.";
    }
    text
}

fn row(worker: &str, model: &str, total: &UsageTotal) -> [String; 7] {
    let cell = |sum: Option<String>, missing: u64| match (sum, missing) {
        (None, _) => "unknown".to_owned(),
        (Some(sum), 0) => sum,
        (Some(sum), _) => sum + "+",
    };
    let tokens = |sum: Option<u64>| cell(sum.map(grouped), total.turns_without_tokens);
    [
        one_line(worker, 80),
        one_line(model, 80),
        grouped(total.turns),
        tokens(total.input),
        tokens(total.cached),
        tokens(total.output),
        cell(
            total.cost.map(|cost| cost.to_string()),
            total.turns_without_cost,
        ),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_counts_back_and_a_date_begins_at_local_midnight() {
        let now: ZonedDateTime = "2027-01-10T12:00[+02:00]".parse().unwrap();
        let since = |text| parse_since(text, &now).map(|time| time.to_string());
        assert_eq!(since("7d").unwrap(), "2027-01-03T10:00:00Z");
        assert_eq!(since("90m").unwrap(), "2027-01-10T08:30:00Z");
        assert_eq!(since("2027-01-05").unwrap(), "2027-01-04T22:00:00Z");
        assert_eq!(
            since("2027-01-05T01:00:00Z").unwrap(),
            "2027-01-05T01:00:00Z"
        );
        for bad in ["", "7", "soon", "99999999d", "01/02/2027"] {
            assert_eq!(since(bad), None, "{bad}");
        }
    }
}
