//! What a review concluded.

use serde::{Deserialize, Serialize};

use super::TurnStatus;

/// A reviewer's conclusion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The work can be merged.
    Approve,
    /// It needs changes.
    Changes,
    /// The reviewer answered without a clear verdict.
    Unknown,
}

/// A review, as its writer's ticket sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct ReviewLink {
    /// The review's own ticket.
    pub name: String,
    /// The reviewer.
    pub worker: String,
    /// How its last turn ended; `None` before one has.
    pub status: Option<TurnStatus>,
    /// Its conclusion. A turn that fails gives none, and leaves only `Changes` standing.
    pub verdict: Option<Verdict>,
    /// Whether the writer's files have changed since it was asked for.
    pub outdated: bool,
    /// Whether the reviewer is the worker that wrote the work, so that it is not independent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub same_worker: bool,
}
