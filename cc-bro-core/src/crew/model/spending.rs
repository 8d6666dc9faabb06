//! What turns have used, and whether a worker has anything left.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Dollars;

/// What some turns have used. A figure that none of them reported is `None`, never 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct UsageTotal {
    /// The turns that began and have ended, well or badly.
    pub turns: u64,
    /// Tokens read, cached ones included.
    pub input: Option<u64>,
    /// The part of `input` that came from a cache.
    pub cached: Option<u64>,
    /// Tokens written.
    pub output: Option<u64>,
    /// The cost that the CLIs reported. Under a subscription it is not what is billed.
    pub cost: Option<Dollars>,
    /// How many of the turns reported no tokens, and so are missing from those figures.
    pub turns_without_tokens: u64,
    /// How many reported no cost.
    pub turns_without_cost: u64,
}

/// What one model of a worker has used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct ModelUsage {
    /// The model, or `None` for a default that the CLI does not name.
    pub model: Option<String>,
    /// Its total.
    #[serde(flatten)]
    pub total: UsageTotal,
}

/// What one worker has used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct WorkerUsage {
    /// The worker's ID.
    pub worker: String,
    /// Its total.
    #[serde(flatten)]
    pub total: UsageTotal,
    /// Its models, in order of ID.
    pub models: Vec<ModelUsage>,
}

/// What a project's turns have used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct UsageReport {
    /// Turns that ended before this are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<String>"))]
    pub since: Option<Timestamp>,
    /// All of them together.
    pub total: UsageTotal,
    /// Each worker that ran any, in order of ID.
    pub workers: Vec<WorkerUsage>,
}

/// The mark of a worker whose allowance is spent. It can still be sent to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Spent {
    /// When that was reported.
    #[cfg_attr(feature = "typescript", ts(as = "String"))]
    pub as_of: Timestamp,
    /// When it is renewed, if the worker said.
    #[cfg_attr(feature = "typescript", ts(as = "Option<String>"))]
    pub resets_at: Option<Timestamp>,
}
