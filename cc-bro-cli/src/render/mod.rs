//! Text that several commands print. Whatever came from a worker or a file passes through
//! `harmless` or `one_line`.

mod events;
mod quota;
mod turns;

use console::{Alignment, measure_text_width, pad_str, style};
pub use events::{event, update};
pub use quota::quota;
use serde_json::Value;
pub use turns::{change, hidden_unanswered, question, remarks, review, status, worktree};

use crate::output::harmless;

/// Columns aligned with spaces, under a dim header. A column that is empty throughout is left out.
pub fn table<const N: usize>(header: [&str; N], rows: &[[String; N]]) -> String {
    let widest = |column: usize| {
        rows.iter()
            .map(|row| measure_text_width(&row[column]))
            .max()
            .filter(|width| *width > 0)
    };
    let widths: Vec<(usize, usize)> = (0..N)
        .filter_map(|column| Some((column, widest(column)?.max(header[column].len()))))
        .collect();
    let line = |row: &[String; N]| {
        let cells: Vec<_> = widths
            .iter()
            .map(|(column, width)| pad_str(&row[*column], *width, Alignment::Left, None))
            .collect();
        cells.join("  ").trim_end().to_owned()
    };
    let header = style(line(&header.map(String::from))).dim().to_string();
    std::iter::once(header)
        .chain(rows.iter().map(line))
        .collect::<Vec<_>>()
        .join("\n")
}

/// A setting's value as `config set` takes it.
pub fn value(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => harmless(text).into_owned(),
        Value::Array(items) => items.iter().map(self::value).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

pub fn duration(milliseconds: u64) -> String {
    match milliseconds / 1000 {
        0..10 => format!("{:.1}s", milliseconds as f64 / 1000.0),
        seconds => format!(
            "{:#}",
            indicatif::HumanDuration(std::time::Duration::from_secs(seconds))
        ),
    }
}

/// With commas between thousands.
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
