//! The stored forms of tickets and turns. Their JSON is part of the store format.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Access;
use crate::crew::git::{Snapshot, WorktreeRecord};
use crate::crew::review::ReviewRecord;
use crate::crew::{Lines, TurnResult, TurnStatus};

pub(in crate::crew) type ProjectId = i64;
pub(in crate::crew) type TicketId = i64;

/// The settings that a worker's process is started with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::crew) struct Choice {
    pub model: Option<String>,
    pub effort: Option<String>,
    pub access: Access,
}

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
    /// That of the last accepted turn.
    pub choice: Choice,
    pub last_turn: u32,
    pub messages: u32,
    pub updated_at: Timestamp,
    pub done: bool,
    /// Whether it was ever done, and so is in its worker's track record.
    pub accepted: bool,
    /// A review has its writer's.
    pub worktree: Option<WorktreeRecord>,
    /// Whether `clean` has removed its worktree.
    pub cleaned: bool,
    pub review_of: Option<String>,
    pub reviews: Vec<ReviewRecord>,
    pub merged: Option<String>,
    pub lines: Option<Lines>,
    pub ending: Ending,
}

/// How the last accepted turn ended. It is kept with the ticket so that a list reads no turns.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::crew) struct Ending {
    pub status: TurnStatus,
    pub duration_ms: Option<u64>,
    pub error: Option<String>,
    pub check_passed: Option<bool>,
}

impl TicketRecord {
    /// The worktree that belongs to this ticket, as opposed to one that it reviews.
    pub fn own_worktree(&self) -> Option<&WorktreeRecord> {
        self.worktree.as_ref().filter(|_| self.review_of.is_none())
    }
}

/// How a turn is to be run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::crew) struct Plan {
    pub choice: Choice,
    pub check: Option<String>,
    pub fix: u32,
    pub schema: Option<Value>,
    /// A user-defined worker's definition, as it was when the turn was accepted.
    pub definition: Option<Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::crew) struct TurnRecord {
    pub plan: Plan,
    pub before: Option<Snapshot>,
    pub after: Option<Snapshot>,
    pub result: TurnResult,
}
