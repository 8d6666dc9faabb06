//! Tickets, receipts and results as text.

use cc_bro_core::crew::{
    Change, ChangeKind, Delivery, Receipt, ReviewLink, Ticket, TicketList, TicketSummary,
    TurnResult, TurnStatus,
};
use console::style;

use super::{duration, event, table};
use crate::output::{describe, harmless, labelled, one_line};

pub fn receipt(receipt: Receipt) -> String {
    let Receipt {
        name, turn, worker, ..
    } = &receipt;
    let mut lines = vec![match receipt.outcome {
        Delivery::Started => format!("{name}: turn {turn} started on {worker}"),
        Delivery::Injected => format!("{name}: the message joined turn {turn}"),
        _ => format!(
            "{name}: turn {turn} is queued; {}",
            receipt.reason.as_deref().unwrap_or_default()
        ),
    }];
    lines.extend(
        receipt
            .worktree
            .map(|it| format!("Worktree: {} ({})", it.path.display(), it.branch)),
    );
    lines.extend(receipt.note.map(|note| format!("Note: {note}")));
    lines.extend(receipt.rules.map(|rules| format!("Rules: {rules}")));
    harmless(&lines.join("\n")).into_owned()
}

/// What a result says beside its reply.
pub fn remarks(result: &TurnResult) -> Vec<String> {
    let mut lines: Vec<String> = result
        .warnings
        .iter()
        .map(|warning| labelled("warning", warning))
        .collect();
    lines.extend(result.denied.iter().map(|tool| labelled("denied", tool)));
    lines.extend(
        result
            .undelivered
            .iter()
            .map(|text| labelled("undelivered", &one_line(text, 100))),
    );
    if let Some(changes @ [_, ..]) = result.changes.as_deref() {
        let more = changes
            .len()
            .checked_sub(11)
            .map(|more| format!("{} more", more + 1));
        lines.push(labelled(
            "changed",
            &changes
                .iter()
                .take(10)
                .map(change)
                .chain(more)
                .collect::<Vec<_>>()
                .join(", "),
        ));
    }
    if !result.overlap.is_empty() {
        lines.push(labelled(
            "warning",
            &format!(
                "some changes may be from {}, which ran here too",
                result.overlap.join(", ")
            ),
        ));
    }
    lines.extend(result.check.as_ref().map(|check| {
        match check.passed {
            true => labelled("check", &format!("passed on attempt {}", check.attempts)),
            false => labelled(
                "error",
                format!(
                    "the check failed on attempt {}\n{}",
                    check.attempts, check.output
                )
                .trim_end(),
            ),
        }
    }));
    lines.extend(
        result
            .verdict
            .map(|verdict| labelled("verdict", &verdict.to_string())),
    );
    lines.extend(result.error.as_ref().map(describe));
    lines
}

fn change(change: &Change) -> String {
    let path = change.path.escape_debug();
    match (change.kind, &change.from, change.added.zip(change.removed)) {
        (ChangeKind::Deleted, ..) => format!("{path} (deleted)"),
        (_, Some(from), _) => format!("{path} (from {})", from.escape_debug()),
        (_, _, Some((added, removed))) => format!("{path} (+{added} -{removed})"),
        (_, _, None) => format!("{path} (binary or large)"),
    }
}

pub(super) fn status(status: TurnStatus) -> String {
    let word = style(status);
    match status {
        TurnStatus::Completed => word.green(),
        _ if status.is_finished() => word.red(),
        _ => word.cyan(),
    }
    .to_string()
}

fn review(link: &ReviewLink) -> String {
    let outcome = link
        .verdict
        .map(|it| it.to_string())
        .or(link.status.map(|it| it.to_string()))
        .unwrap_or("pending".into());
    format!(
        "{outcome}{}",
        if link.outdated { " (out of date)" } else { "" }
    )
}

pub fn list(list: TicketList) -> String {
    if list.tickets.is_empty() {
        return "No open tickets. Start one with `cc-bro say NAME MESSAGE`.".into();
    }
    let row = |ticket: &TicketSummary| {
        [
            ticket.name.clone(),
            one_line(&ticket.worker, 40),
            ticket.state.to_string(),
            format!("{} {}", ticket.turn, status(ticket.status)),
            ticket
                .lines
                .map(|lines| format!("+{} -{}", lines.added, lines.removed))
                .unwrap_or_default(),
            ticket
                .check_passed
                .map(|passed| if passed { "passed" } else { "failed" })
                .unwrap_or_default()
                .to_owned(),
            ticket.review.as_ref().map(review).unwrap_or_default(),
            one_line(&ticket.title, 50),
        ]
    };
    let rows: Vec<_> = list.tickets.iter().map(row).collect();
    let more = if list.more {
        "\nThere are more: `--limit 0` lists them all."
    } else {
        ""
    };
    table(
        [
            "NAME", "WORKER", "STATE", "TURN", "LINES", "CHECK", "REVIEW", "TITLE",
        ],
        &rows,
    ) + more
}

pub fn ticket(ticket: Ticket) -> String {
    let summary = &ticket.summary;
    let facts = [
        Some(summary.worker.clone()),
        summary.model.clone(),
        ticket.effort.clone(),
        Some(format!("{} access", ticket.access)),
    ];
    let mut lines = vec![
        format!(
            "{} [{}] {}",
            style(&summary.name).bold(),
            summary.state,
            one_line(&summary.title, 100)
        ),
        one_line(
            &facts.into_iter().flatten().collect::<Vec<_>>().join(", "),
            200,
        ),
    ];
    lines.extend(ticket.worktree.map(|it| {
        harmless(&format!("Worktree: {} ({})", it.path.display(), it.branch)).into_owned()
    }));
    lines.extend(
        summary
            .merged
            .as_ref()
            .map(|commit| format!("Merged as {commit:.10}")),
    );
    lines.extend(
        summary
            .review_of
            .as_ref()
            .map(|writer| format!("Reviews {writer}")),
    );
    lines.extend(
        ticket
            .reviews
            .iter()
            .map(|link| format!("Review {} by {}: {}", link.name, link.worker, review(link))),
    );
    lines.extend(
        summary
            .step
            .as_ref()
            .map(|step| format!("Now: {}", one_line(step, 100))),
    );
    for turn in &ticket.turns {
        let mut heading = format!(
            "\n{} {}",
            style(format!("Turn {}", turn.turn)).bold(),
            status(turn.status)
        );
        heading.extend(
            turn.duration_ms
                .map(|time| format!(" in {}", duration(time))),
        );
        heading.extend(
            turn.usage
                .map(|usage| format!(", {} tokens in, {} out", usage.input, usage.output)),
        );
        heading.extend(
            turn.retried_as
                .map(|number| format!(", retried as turn {number}")),
        );
        lines.push(heading);
        for sent in turn.messages.iter().flatten() {
            lines.extend(harmless(&sent.text).lines().map(|line| format!("> {line}")));
            lines.extend(
                sent.attachments
                    .iter()
                    .map(|file| format!("> [{}]", one_line(&file.name, 100))),
            );
        }
        lines.extend(
            turn.steps_dropped
                .map(|dropped| format!("  ({dropped} earlier steps were not kept)")),
        );
        lines.extend(
            turn.steps
                .iter()
                .flatten()
                .filter_map(|entry| event(&entry.event))
                .map(|line| format!("  {line}")),
        );
        lines.extend(
            turn.reply
                .as_ref()
                .map(|reply| harmless(reply).into_owned()),
        );
        // Remarks are styled for stderr, and this goes to stdout.
        lines.extend(remarks(turn).iter().map(|line| harmless(line).into_owned()));
    }
    lines.join("\n")
}
