//! A changed file.

use serde::{Deserialize, Serialize};

/// One changed file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Change {
    /// Its path from the top of the repository.
    pub path: String,
    /// The lines added; `None` for a binary or very large file.
    pub added: Option<u64>,
    /// The lines removed; `None` for a binary or very large file.
    pub removed: Option<u64>,
    /// What happened to it.
    pub kind: ChangeKind,
    /// Its earlier path, if it was renamed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
}

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ChangeKind {
    /// It is new, whether or not Git tracks it.
    Added,
    /// Its content, mode or type changed.
    Edited,
    /// It is gone.
    Deleted,
    /// It moved, and may have been edited too.
    Renamed,
}
