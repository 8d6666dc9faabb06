//! Checking names, and finding what a mistyped one may have meant.

use crate::{ErrorKind, Result, text};

/// A clause to end an error with: the few `choices` that are most like `wanted`, best first. Empty if there are none.
pub(super) fn nearest<'a>(wanted: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let wanted = text::head(wanted, 200).to_lowercase();
    let mut ranked: Vec<(f64, &str)> = choices
        .into_iter()
        .map(|choice| {
            (
                strsim::jaro_winkler(&wanted, &choice.to_lowercase()),
                choice,
            )
        })
        .collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.dedup_by_key(|(_, choice)| *choice);
    let best: Vec<&str> = ranked.iter().take(4).map(|(_, choice)| *choice).collect();
    match best[..] {
        [] => String::new(),
        [only] => format!("; the nearest is {only}"),
        _ => format!("; the nearest are {}", best.join(", ")),
    }
}

/// Refuses a name for a ticket or a worker unless it is safe in a path, a branch and a command line.
pub(super) fn admit_name(what: &str, name: &str) -> Result<()> {
    let plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if plain && name.len() <= 64 && name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
        return Ok(());
    }
    Err(ErrorKind::Invalid
        .because(format!(
            "{:?} is not a valid {what} name",
            text::head(name, 80)
        ))
        .with_hint(
            "Use 1 to 64 letters, digits, `-`, `_` or `.`, starting with a letter or digit.",
        ))
}
