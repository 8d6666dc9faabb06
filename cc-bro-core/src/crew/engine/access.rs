//! Holding a ticket's worker to its access level.

use super::prepare::Warm;
use super::turn::Turn;
use crate::crew::model::{Change, ChangeKind};
use crate::crew::store::{Outcome, TurnRecord};
use crate::{Access, Conversation, ErrorKind, Event, text};

impl Turn<'_> {
    /// Ends a worker that was not started as this turn needs, and says what ends with it.
    pub async fn restart(&mut self, outdated: &mut Conversation) {
        let programs = outdated.background_programs().await;
        outdated.close().await;
        if !programs.is_empty() {
            self.live.emit(Event::warning(format!(
                "the worker was restarted, as its environment, program or settings had changed. \
                 That ended what it had left running: {}",
                programs.join(", ")
            )));
        }
    }
}

/// Fails a read-only turn that changed files. A verdict from such a reviewer is worth nothing.
pub(super) fn require_unchanged(turn: &TurnRecord, warm: Option<&Warm>, outcome: &mut Outcome) {
    // Another ticket's turn, or a check, may be what changed them.
    let had_company = !outcome.overlap.is_empty() || outcome.check.is_some();
    if turn.plan.choice.access != Access::ReadOnly || had_company || outcome.error.is_some() {
        return;
    }
    // The kernel refuses every change but that of a mode, so any other is the user's own.
    let is_bounded = warm.is_some_and(|warm| warm.conversation.is_confined_by_host());
    let changes = outcome.changes.iter().flatten();
    let paths: Vec<&str> = changes
        .filter(|change| !is_bounded || is_of_mode_only(change))
        .map(|change| change.path.as_str())
        .collect();
    if paths.is_empty() {
        return;
    }
    let paths = text::head(&paths.join(", "), 500);
    outcome.verdict = None;
    outcome.error = Some(
        ErrorKind::WorkerFailed
            .because(format!("files changed during this read-only turn: {paths}"))
            .with_hint(
                "If you changed them yourself, send the message again. Otherwise undo the \
                 changes, and use another worker for read-only work.",
            ),
    );
}

fn is_of_mode_only(change: &Change) -> bool {
    change.kind == ChangeKind::Edited && change.added == Some(0) && change.removed == Some(0)
}
