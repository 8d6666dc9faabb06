//! What the sender of a message is told.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Spent;
use crate::QuotaWindow;

/// What became of a message when it was accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Delivery {
    /// It began a turn.
    Started,
    /// It joined the running turn, which will not complete before the model has seen it.
    Injected,
    /// It waits for a turn of its own.
    Queued,
}

/// A ticket's own checkout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Worktree {
    /// Its top directory.
    pub path: PathBuf,
    /// Its branch.
    pub branch: String,
}

/// The proof that a message is on disk, and what will happen to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Receipt {
    /// The ticket.
    pub name: String,
    /// The turn that carries the message.
    pub turn: u32,
    /// Whether it started, joined a turn or waits.
    pub outcome: Delivery,
    /// Why it waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The worker.
    pub worker: String,
    /// The exact model, if known.
    pub model: Option<String>,
    /// The effort, if one was chosen.
    pub effort: Option<String>,
    /// The user's note about this worker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The user's rules for delegating.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<String>,
    /// The worktree, if this message asked for one. It is made when the turn starts, so its path
    /// may not exist yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<Worktree>,
    /// The windows of the worker's allowance, as last reported.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quota: Vec<QuotaWindow>,
    /// Set while that allowance is known to be spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spent: Option<Spent>,
    /// Where the worker runs, if the project was found from a directory below its top.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dir: Option<PathBuf>,
    /// What the sender should know, such as uncommitted changes that the worktree lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// How much a crew has in hand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Activity {
    /// Turns that are queued or running, or whose result a failing store has not taken yet.
    pub turns: usize,
    /// Those of `turns` whose result is in memory only. A shutdown loses it unless the store works
    /// again by then.
    pub unstored: usize,
    /// Tickets that have an unfinished turn or a warm worker.
    pub tickets: usize,
}
