//! The stored forms of tickets and turns. Their JSON is part of the store's format.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::crew::model::{
    Change, CheckResult, Choice, Lines, Message, Observation, Plan, ProjectId, ReviewLink,
    Snapshot, Tally, TicketId, TurnStatus, Verdict, WorktreeRecord,
};
use crate::{ContextUse, Error, Usage, text};

/// How much of an error's message a list shows.
const MAX_LISTED_ERROR_BYTES: usize = 160;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::crew) struct TicketRecord {
    /// 0 until the ticket is stored.
    #[serde(skip)]
    pub id: TicketId,
    pub project: ProjectId,
    pub name: String,
    pub title: String,
    pub worker: String,
    pub session: Option<String>,
    /// That of the last message. Repeating an earlier turn does not change it.
    pub choice: Choice,
    /// The check that a message last named; empty if it asked for none. Without one, the project's.
    pub check: Option<String>,
    /// The fix rounds that a message last named. Without any, the project's.
    pub fix: Option<u32>,
    /// Whether its worker's questions wait for an answer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ask: bool,
    pub last_turn: u32,
    pub messages: u32,
    pub updated_at: Timestamp,
    pub done: bool,
    /// Whether it was ever done, and so is in its worker's track record.
    pub accepted: bool,
    /// The project's directory in the checkout that it was made from, if not in the usual one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dir: Option<std::path::PathBuf>,
    /// A review has its writer's.
    pub worktree: Option<WorktreeRecord>,
    /// Whether `clean` has removed its worktree.
    pub cleaned: bool,
    pub review_of: Option<String>,
    /// For a review, whether its worker also wrote the work.
    pub reviews_itself: bool,
    /// Whether it reviews the user's own changes, which no ticket wrote.
    pub reviews_user: bool,
    pub reviews: Vec<ReviewRecord>,
    /// The ticket that it was started from.
    pub predecessor: Option<Predecessor>,
    /// The last run of its check, in whichever turn that was.
    pub checked: Option<CheckRecord>,
    pub merged: Option<String>,
    /// What its last merge overrode.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forced: Vec<String>,
    pub lines: Option<Lines>,
}

impl TicketRecord {
    /// Keeps the lasting options that a message names, for its turn and later ones.
    pub fn keep_options_of(&mut self, message: &Message) {
        if message.check.is_some() {
            self.check.clone_from(&message.check);
        }
        if message.fix.is_some() {
            self.fix = message.fix;
        }
        self.ask = message.ask.unwrap_or(self.ask);
    }

    /// Takes in a look at its worktree.
    pub fn observe(&mut self, observation: &Observation) {
        if observation.is_pending {
            self.merged = None;
        } else if self.merged.is_none() {
            self.merged.clone_from(&observation.landed);
        }
        self.lines = observation.lines;
        if let Some(worktree) = &mut self.worktree {
            worktree.work = Some(observation.work.clone());
            worktree.standing = observation.standing.clone();
        }
    }

    pub fn is_review(&self) -> bool {
        self.review_of.is_some() || self.reviews_user
    }

    /// The ticket that must finish before this one can start.
    pub fn awaited_ticket(&self) -> Option<TicketId> {
        let predecessor = self.predecessor?;
        predecessor.awaited.map(|_| predecessor.id)
    }

    /// The worktree that belongs to this ticket, as opposed to one that it reviews.
    pub fn own_worktree(&self) -> Option<&WorktreeRecord> {
        if self.review_of.is_some() {
            return None;
        }
        self.worktree.as_ref()
    }
}

/// The ticket whose work another takes over.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(in crate::crew) struct Predecessor {
    pub id: TicketId,
    /// The first of its turns that had yet to end. Cleared once its files have been taken.
    pub awaited: Option<u32>,
}

/// What a check showed of a ticket's files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::crew) struct CheckRecord {
    pub passed: bool,
    /// The turn that ran it, which has its output.
    pub turn: u32,
    /// The files as it left them.
    pub seen: Option<Snapshot>,
    /// Whether the ticket's files have changed since.
    pub outdated: bool,
}

/// A review, on its writer's ticket.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::crew) struct ReviewRecord {
    pub link: ReviewLink,
    /// The files that the reviewer was shown.
    pub seen: Option<Snapshot>,
    /// The writer's last turn at that time.
    pub turn: u32,
}

/// A turn. Whether one with no outcome waits or runs is known only to the engine's queue.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::crew) struct TurnRecord {
    #[serde(skip)]
    pub number: u32,
    pub plan: Plan,
    pub started_at: Option<Timestamp>,
    pub before: Option<Snapshot>,
    pub after: Option<Snapshot>,
    /// What the ticket adds up to after this turn. It is stored on the ticket.
    #[serde(skip)]
    pub tally: Option<Tally>,
    /// The turn that sent this one's messages again.
    pub retried_as: Option<u32>,
    pub outcome: Option<Outcome>,
}

impl TurnRecord {
    pub fn ending(&self) -> Option<Ending> {
        let outcome = self.outcome.as_ref()?;
        let error = outcome.error.as_ref();
        Some(Ending {
            status: outcome.status,
            duration_ms: outcome.duration_ms,
            error: error.map(|error| text::head(&error.message, MAX_LISTED_ERROR_BYTES)),
        })
    }

    /// Whether it failed or was interrupted, and was not sent again.
    pub fn is_unanswered(&self) -> bool {
        let status = self.outcome.as_ref().map(|outcome| outcome.status);
        matches!(status, Some(TurnStatus::Failed | TurnStatus::Interrupted))
            && self.retried_as.is_none()
    }
}

/// What came of a turn. `TurnResult` says what each field means.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::crew) struct Outcome {
    pub status: TurnStatus,
    pub reply: Option<String>,
    pub fix_reply: Option<String>,
    pub session: Option<String>,
    pub duration_ms: Option<u64>,
    pub usage: Option<Usage>,
    pub context: Option<ContextUse>,
    pub changes: Option<Vec<Change>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    pub error: Option<Error>,
    pub denied: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_questions: Vec<crate::Question>,
    pub undelivered: Vec<String>,
    pub warnings: Vec<String>,
    pub overlap: Vec<String>,
    pub check: Option<CheckResult>,
    /// JSON as text, so that its depth does not add to that of the row.
    pub answer: Option<String>,
    pub verdict: Option<Verdict>,
}

impl Outcome {
    pub fn succeeded(&self) -> bool {
        self.status.is_success(self.check.as_ref())
    }
}

/// As much of an outcome as a list shows.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::crew) struct Ending {
    pub status: TurnStatus,
    pub duration_ms: Option<u64>,
    pub error: Option<String>,
}
