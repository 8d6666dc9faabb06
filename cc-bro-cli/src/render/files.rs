//! Diffs and clean-ups as text.

use cc_bro_core::crew::{Cleaned, Diff};
use console::style;
use indicatif::HumanBytes;

use super::table;
use crate::output::{harmless, one_line};

/// For a terminal. A pipe gets the patch itself, which must stay fit to apply.
pub fn diff(diff: Diff) -> String {
    let paint = |line: &str| {
        let text = style(harmless(line).into_owned());
        let text = match line.as_bytes() {
            [b'd', ..] | [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => text.bold(),
            [b'+', ..] => text.green(),
            [b'-', ..] => text.red(),
            [b'@', ..] => text.cyan(),
            _ => text,
        };
        format!("{text}\n")
    };
    diff.patch.lines().map(paint).collect()
}

pub fn cleaned(cleaned: Cleaned) -> String {
    let size = |bytes| {
        if bytes == 0 {
            String::new()
        } else {
            HumanBytes(bytes).to_string()
        }
    };
    let (removed, freed) = if cleaned.dry_run {
        ("would be removed", "Would free")
    } else {
        ("removed", "Freed")
    };
    let row = |ticket: cc_bro_core::crew::CleanedTicket| {
        let fate = ticket.kept.map_or(removed.to_owned(), |why| {
            format!("kept: {}", one_line(&why, 200))
        });
        [
            ticket.name,
            size(ticket.worktree_bytes),
            size(ticket.attachment_bytes),
            fate,
        ]
    };
    match cleaned
        .tickets
        .into_iter()
        .map(row)
        .collect::<Vec<_>>()
        .as_slice()
    {
        [] => "Nothing to clean: no done ticket has a worktree or attachments.".into(),
        rows => format!(
            "{}\n{freed} {}.",
            table(["NAME", "WORKTREE", "ATTACHMENTS", "RESULT"], rows),
            HumanBytes(cleaned.bytes)
        ),
    }
}
