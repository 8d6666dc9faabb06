//! Checking names, and finding what a mistyped one may have meant.

use crate::{ErrorKind, Result, text};

const MAX_NAME_BYTES: usize = 64;
const MAX_SUGGESTIONS: usize = 4;

/// A clause to end an error with: the `choices` most like `wanted`. Empty if there are none.
pub(in crate::crew) fn nearest<'a>(
    wanted: &str,
    choices: impl IntoIterator<Item = &'a str>,
) -> String {
    let wanted = text::head(wanted, 200).to_lowercase();
    let similarity = |choice: &str| strsim::jaro_winkler(&wanted, &choice.to_lowercase());
    let mut ranked: Vec<(f64, &str)> = choices
        .into_iter()
        .map(|choice| (similarity(choice), choice))
        .collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut best: Vec<&str> = ranked.into_iter().map(|(_, choice)| choice).collect();
    best.dedup();
    best.truncate(MAX_SUGGESTIONS);
    match best[..] {
        [] => String::new(),
        [only] => format!("; the nearest is {only}"),
        _ => format!("; the nearest are {}", best.join(", ")),
    }
}

/// Refuses a ticket's or a worker's name unless it is safe in a path, a branch and a command line.
pub(in crate::crew) fn validate_name(what: &str, name: &str) -> Result<()> {
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphanumeric());
    if is_plain && starts_well && name.len() <= MAX_NAME_BYTES {
        return Ok(());
    }
    let name = text::head(name, 80);
    let hint = "Use 1 to 64 letters, digits, `-`, `_` or `.`, starting with a letter or digit.";
    Err(ErrorKind::Invalid
        .because(format!("{name:?} is not a valid {what} name"))
        .with_hint(hint))
}
