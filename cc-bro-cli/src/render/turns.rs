//! Turns and their results as text.

use cc_bro_core::crew::{
    Change, ChangeKind, CheckResult, ReviewLink, TicketSummary, TurnResult, TurnStatus, Worktree,
};
use cc_bro_core::{Question, QuestionKind};
use console::style;

use crate::output::{describe, harmless, labelled, one_line};

const MAX_CHANGES_SHOWN: usize = 10;

/// What a result says beside its reply, styled for stderr.
pub fn remarks(result: &TurnResult) -> Vec<String> {
    let mut lines = Vec::new();
    for warning in &result.warnings {
        lines.push(labelled("warning", warning));
    }
    for tool in &result.denied {
        lines.push(labelled("denied", tool));
    }
    for left in &result.left_questions {
        lines.push(question(left));
    }
    if let Some(waiting) = &result.question {
        lines.push(question(waiting));
        lines.push(labelled("hint", &how_to_answer(&result.name, waiting)));
    }
    for text in &result.undelivered {
        lines.push(labelled("undelivered", &one_line(text, 100)));
    }
    if let Some(changes @ [_, ..]) = result.changes.as_deref() {
        lines.push(labelled(
            "changed",
            &change_list(changes, result.changes_omitted.unwrap_or(0)),
        ));
    }
    if !result.ignored.is_empty() {
        let paths = one_line(&result.ignored.join(", "), 400);
        lines.push(labelled("ignored", &paths));
    }
    if !result.overlap.is_empty() {
        let others = result.overlap.join(", ");
        let text = format!("some changes may be from {others}, which ran here too");
        lines.push(labelled("warning", &text));
    }
    if let Some(reply) = &result.fix_reply {
        lines.push(labelled("fix", reply));
    }
    if let Some(result) = &result.check {
        lines.push(check(result));
        if let Some(hint) = &result.hint {
            lines.push(labelled("hint", hint));
        }
    }
    if let Some(verdict) = result.verdict {
        let mut text = verdict.to_string();
        if result.independent == Some(false) {
            text += &format!(" (not independent: {} also wrote the work)", result.worker);
        }
        lines.push(labelled("verdict", &text));
    }
    if let Some(hint) = &result.hint {
        lines.push(labelled("hint", hint));
    }
    if let Some(error) = &result.error {
        lines.push(describe(error));
    }
    lines
}

/// A question, whole. Its later lines are indented, so that none can pass for cc-bro's own.
pub fn question(question: &Question) -> String {
    labelled("question", &question.to_string().replace('\n', "\n    "))
}

fn how_to_answer(name: &str, question: &Question) -> String {
    let given = match question.kind {
        QuestionKind::Permission => "--allow",
        _ => "TEXT",
    };
    let id = &question.id;
    format!("Run `cc-bro answer {name} --question {id} {given}`, or the same with `--deny`.")
}

fn check(result: &CheckResult) -> String {
    let attempt = result.attempts;
    if result.passed {
        return labelled("check", &format!("passed on attempt {attempt}"));
    }
    let text = format!("the check failed on attempt {attempt}\n{}", result.output);
    labelled("error", text.trim_end())
}

fn change_list(changes: &[Change], omitted: usize) -> String {
    let mut shown: Vec<String> = changes.iter().take(MAX_CHANGES_SHOWN).map(change).collect();
    let more = changes.len() + omitted - shown.len();
    if more > 0 {
        shown.push(format!("{more} more"));
    }
    shown.join(", ")
}

pub fn change(change: &Change) -> String {
    let path = change.path.escape_debug();
    if change.kind == ChangeKind::Deleted {
        return format!("{path} (deleted)");
    }
    if let Some(from) = &change.from {
        return format!("{path} (from {})", from.escape_debug());
    }
    match change.added.zip(change.removed) {
        Some((added, removed)) => format!("{path} (+{added} -{removed})"),
        None => format!("{path} (binary or large)"),
    }
}

pub fn status(status: TurnStatus) -> String {
    let word = style(status);
    let coloured = if status == TurnStatus::Completed {
        word.green()
    } else if status.is_finished() {
        word.red()
    } else {
        word.cyan()
    };
    coloured.to_string()
}

/// The unanswered turns, unless the status of the last turn already shows the only one.
pub fn hidden_unanswered(ticket: &TicketSummary) -> Option<String> {
    if ticket.unanswered.iter().all(|turn| *turn == ticket.turn) {
        return None;
    }
    let turns: Vec<String> = ticket.unanswered.iter().map(u32::to_string).collect();
    Some(one_line(&turns.join(", "), 30))
}

pub fn review(link: &ReviewLink) -> String {
    let outcome = match (link.verdict, link.status) {
        (Some(verdict), _) => verdict.to_string(),
        (None, Some(status)) => status.to_string(),
        (None, None) => "pending".to_owned(),
    };
    if link.outdated {
        format!("{outcome} (out of date)")
    } else if link.same_worker {
        format!("{outcome} (not independent)")
    } else {
        outcome
    }
}

pub fn worktree(worktree: &Worktree) -> String {
    let path = worktree.path.display();
    harmless(&format!("Worktree: {path} ({})", worktree.branch)).into_owned()
}
