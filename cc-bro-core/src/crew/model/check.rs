//! How a check went.

use serde::{Deserialize, Serialize};

use crate::Remedy;

/// The last run of a turn's check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct CheckResult {
    /// Whether it exited with 0 before its deadline.
    pub passed: bool,
    /// Its exit code; `None` if a signal or the deadline ended it.
    pub exit_code: Option<i32>,
    /// The last 8 KB of its stdout and stderr.
    pub output: String,
    /// How many times it ran in this turn.
    pub attempts: u32,
    /// The next step, if it failed on a path that confinement refused it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// That step as data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<Remedy>,
}
