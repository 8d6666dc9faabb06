//! A ticket, alone or in a list.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ReviewLink, TurnResult, TurnStatus, Worktree};
use crate::Access;

/// Where a ticket stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TicketState {
    /// Its next turn waits for a free place, or for the ticket that it starts from.
    Queued,
    /// A turn is running.
    Working,
    /// Its turns have ended, and it waits for the manager.
    Review,
    /// It was marked done, or dropped.
    Done,
}

/// A ticket at a glance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct TicketSummary {
    /// Its name.
    pub name: String,
    /// Its worker.
    pub worker: String,
    /// Where it stands.
    pub state: TicketState,
    /// The number of its last accepted turn.
    pub turn: u32,
    /// How far that turn has got.
    pub status: TurnStatus,
    /// Its title.
    pub title: String,
    /// Its model, if known.
    pub model: Option<String>,
    /// When it last got a message or ended a turn.
    #[cfg_attr(feature = "typescript", ts(as = "String"))]
    pub updated_at: Timestamp,
    /// How long its running turn has run, or its last one ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elapsed_ms: Option<u64>,
    /// How long its running turn has shown no progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quiet_ms: Option<u64>,
    /// What its running turn is doing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    /// What its running turn waits to be told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<crate::Question>,
    /// The lines that its diff adds and removes, if it changes any file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<Lines>,
    /// Why its last turn did not complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Whether its check passed on the files as they are. `None` if no check has seen those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check_passed: Option<bool>,
    /// Whether its files have changed since its check last ran.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub check_outdated: bool,
    /// The turns that failed or were interrupted. Each stays here until it is retried, or until the
    /// ticket is merged or marked done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unanswered: Vec<u32>,
    /// For a review, the ticket that it reviews.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_of: Option<String>,
    /// Its latest review or, for a review, itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewLink>,
    /// The commit that merged its work, unless it has changed again since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merged: Option<String>,
    /// What its last merge overrode, if that was forced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forced: Vec<String>,
    /// Whether its diff has work that is only in its worktree, or was when that was removed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unmerged: bool,
    /// The branch that the work in its worktree is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The commit that this work is measured from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// How many of the target's commits its worktree lacks. `None` once it is done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behind: Option<u32>,
}

/// Counts of changed lines. In JSON: `[added, removed]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(from = "[u64; 2]", into = "[u64; 2]")]
#[cfg_attr(feature = "typescript", ts(type = "[number, number]"))]
pub struct Lines {
    /// The lines added.
    pub added: u64,
    /// The lines removed.
    pub removed: u64,
}

impl Lines {
    /// The sum over `changes`, if there are any.
    pub(in crate::crew) fn of(changes: &[super::Change]) -> Option<Self> {
        changes.first()?;
        Some(Self {
            added: changes.iter().filter_map(|change| change.added).sum(),
            removed: changes.iter().filter_map(|change| change.removed).sum(),
        })
    }
}

impl From<[u64; 2]> for Lines {
    fn from([added, removed]: [u64; 2]) -> Self {
        Self { added, removed }
    }
}

impl From<Lines> for [u64; 2] {
    fn from(lines: Lines) -> Self {
        [lines.added, lines.removed]
    }
}

/// A project's tickets, newest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct TicketList {
    /// The tickets.
    pub tickets: Vec<TicketSummary>,
    /// Whether the limit left older ones out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub more: bool,
}

/// A ticket with its turns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Ticket {
    /// The ticket at a glance.
    #[serde(flatten)]
    pub summary: TicketSummary,
    /// The worker's own ID for the conversation.
    pub session: Option<String>,
    /// The effort, if one was chosen.
    pub effort: Option<String>,
    /// What the worker may do.
    pub access: Access,
    /// Its own checkout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<Worktree>,
    /// Whether that checkout is gone, as after a drop or a clean-up, or has not been made yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub worktree_absent: bool,
    /// Its reviews, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reviews: Vec<ReviewLink>,
    /// Its last turn, or every turn.
    pub turns: Vec<TurnResult>,
}

/// Which tickets to list. The default is the newest 250 that are not done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
#[must_use]
pub struct ListQuery {
    /// Only tickets that are, or are not, done. `None` for both.
    pub done: Option<bool>,
    /// Only tickets that have, or have not, a queued or running turn. `None` for both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub busy: Option<bool>,
    /// The most to return. `None` for no limit.
    pub limit: Option<usize>,
}

impl Default for ListQuery {
    fn default() -> Self {
        Self {
            done: Some(false),
            busy: None,
            limit: Some(250),
        }
    }
}

impl ListQuery {
    /// Every ticket.
    pub const ALL: Self = Self {
        done: None,
        busy: None,
        limit: None,
    };

    /// Only tickets that are, or are not, done.
    pub fn done(self, done: bool) -> Self {
        Self {
            done: Some(done),
            ..self
        }
    }

    /// Only tickets that have, or have not, a queued or running turn.
    pub fn busy(self, busy: bool) -> Self {
        Self {
            busy: Some(busy),
            ..self
        }
    }

    /// At most this many.
    pub fn limit(self, limit: usize) -> Self {
        Self {
            limit: Some(limit),
            ..self
        }
    }
}
