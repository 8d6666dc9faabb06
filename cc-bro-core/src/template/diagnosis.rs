//! Saying why a selector missed, or lost part of a reply, and what would work.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use regex::Regex;
use serde_json::{Value, json};

use super::selector::{Document, Selector, compile};
use crate::{json, text};

/// How the warning of a lossy selector begins.
pub(crate) const LOSS_WARNING: &str = "the reply selector dropped text";

/// How many documents are kept from each end of the output.
const KEPT_AT_EACH_END: usize = 8;
const MAX_DOCUMENT_BYTES: usize = 1 << 20;
const MAX_LISTED: usize = 40;

/// The first and the last documents of an output, which is where a session and a reply are.
#[derive(Debug, Default)]
pub(super) struct Sample {
    first: Vec<String>,
    last: VecDeque<String>,
}

impl Sample {
    pub fn add(&mut self, document: &str) {
        if document.len() > MAX_DOCUMENT_BYTES {
            return;
        }
        if self.first.len() < KEPT_AT_EACH_END {
            self.first.push(document.to_owned());
            return;
        }
        let mut buffer = String::new();
        if self.last.len() == KEPT_AT_EACH_END {
            buffer = self.last.pop_front().unwrap_or_default();
            buffer.clear();
        }
        buffer.push_str(document);
        self.last.push_back(buffer);
    }

    /// What the output has in place of what `selector` looks for. `None` if it was empty.
    pub fn explain_miss(&self, selector: &Selector) -> Option<String> {
        let mut paths = BTreeSet::new();
        for document in self.documents() {
            collect_paths(&json::parse(document).ok()?, "", &mut paths);
        }
        if paths.is_empty() {
            return None;
        }
        let mut words = format!(
            "nothing is at `{}`. The output has: {}",
            selector.source,
            list(paths)
        );
        for condition in &selector.when {
            let values = self
                .documents()
                .filter_map(|document| condition.found_in(&Document::parse(document).ok()?));
            let values: BTreeSet<String> = values.map(|value| text::head(&value, 60)).collect();
            if !values.is_empty() {
                words += &format!(". `{}` is {}", condition.source, list(values));
            }
        }
        Some(words)
    }

    fn documents(&self) -> impl Iterator<Item = &String> {
        self.first.iter().chain(&self.last)
    }
}

/// The dotted path of each scalar. Of an array, only the first and the last item are entered.
fn collect_paths(value: &Value, path: &str, paths: &mut BTreeSet<String>) {
    let mut enter = |key: &str, item: &Value| {
        let separator = if path.is_empty() { "" } else { "." };
        collect_paths(item, &format!("{path}{separator}{key}"), paths);
    };
    match value {
        Value::Object(members) => {
            for (key, item) in members {
                enter(&text::head(key, 60), item);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for index in [0, items.len() - 1] {
                enter(&index.to_string(), &items[index]);
                if items.len() == 1 {
                    break;
                }
            }
        }
        _ => {
            paths.insert(path.to_owned());
        }
    }
}

/// The shallowest entries, as those are the likeliest to be wanted.
fn list(entries: BTreeSet<String>) -> String {
    let mut entries: Vec<String> = entries.into_iter().collect();
    entries.sort_by_key(|entry| entry.matches('.').count());
    if entries.len() > MAX_LISTED {
        entries.truncate(MAX_LISTED);
        entries.push("…".to_owned());
    }
    entries.join(", ")
}

/// What text `output` has in place of a match. `None` if it was empty.
pub(super) fn explain_text_miss(selector: &Selector, output: &str) -> Option<String> {
    let output = output.trim();
    if output.is_empty() {
        return None;
    }
    Some(format!(
        "nothing matches `{}`. The output is: {}",
        selector.source,
        text::tail(output, 1000)
    ))
}

/// A warning, if `reply` took only some lines of a reply. `others` are the template's other
/// regexes.
///
/// Text that adjoins the value counts as lost unless the regex itself names what bounds the reply
/// on that side, or another selector claims the line.
pub(super) fn explain_loss(reply: &Regex, others: &[&Regex], output: &str) -> Option<String> {
    let found = reply.captures(output)?;
    let whole = found.get(0)?.range();
    let value = found.get(1)?.range();
    let claimed: Vec<(&Regex, Range<usize>)> = others
        .iter()
        .filter_map(|other| Some((*other, lines_around(output, other.find(output)?.range()))))
        .collect();
    let previous = claimed
        .iter()
        .filter(|(_, lines)| lines.end <= value.start)
        .max_by_key(|(_, lines)| lines.end);
    let next = claimed
        .iter()
        .filter(|(_, lines)| lines.start >= value.end)
        .min_by_key(|(_, lines)| lines.start);

    let is_blank = |range: Range<usize>| output[range].trim().is_empty();
    let own_lines = lines_around(output, value.clone());
    let mut full = value.clone();
    if is_blank(whole.start..value.start) && is_blank(own_lines.start..value.start) {
        full.start = previous.map_or(0, |(_, lines)| lines.end);
    }
    if is_blank(value.end..whole.end) && is_blank(value.end..own_lines.end) {
        full.end = next.map_or(output.len(), |(_, lines)| lines.start);
    }
    let lost = [full.start..value.start, value.end..full.end].map(|range| output[range].trim());
    let lost = lost.join("\n");
    if lost.trim().is_empty() {
        return None;
    }

    let mut opening = before_group(reply.as_str()).to_owned();
    if let Some((other, _)) = previous
        && opening.trim_start_matches('^').is_empty()
    {
        opening = format!(r"{}.*\s+", before_group(other.as_str()));
    }
    let closing = next.map_or_else(String::new, |(other, _)| {
        format!(r"\s+{}", before_group(other.as_str()))
    });
    let better = format!(r"{opening}((?s).*\S){closing}");
    let taken = compile(&better).ok();
    let taken = taken.and_then(|regex| Some(regex.captures(output)?.get(1)?.as_str()));
    let advice = if taken.is_some_and(|taken| taken.trim() == output[full].trim()) {
        format!("This one keeps it: {}", json!({"regex": better}))
    } else {
        "To span lines, its group needs (?s), as in ((?s).+)".to_owned()
    };
    Some(format!(
        "{LOSS_WARNING}: {:?}. {advice}",
        text::head(lost.trim(), 200)
    ))
}

/// `range`, widened to whole lines without the last one's ending.
fn lines_around(output: &str, range: Range<usize>) -> Range<usize> {
    let start = output[..range.start].rfind('\n').map_or(0, |at| at + 1);
    if output[range.clone()].ends_with('\n') {
        return start..range.end;
    }
    let rest = output[range.end..].find('\n');
    start..rest.map_or(output.len(), |at| range.end + at)
}

/// The part of a regex before its first capture group.
fn before_group(source: &str) -> &str {
    let is_group = |at: &usize| {
        let rest = &source[at + 1..];
        let captures = !rest.starts_with('?') || rest.starts_with("?<") || rest.starts_with("?P<");
        captures && !source[..*at].ends_with('\\')
    };
    let group = source.match_indices('(').map(|(at, _)| at).find(is_group);
    &source[..group.unwrap_or_default()]
}
