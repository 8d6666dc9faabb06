//! How a turn is to be run. It is decided when the message is accepted.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Access;

/// The settings that a worker's process is started with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::crew) struct Choice {
    pub model: Option<String>,
    pub effort: Option<String>,
    pub access: Access,
    /// Whether its questions wait for an answer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ask: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub network: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::crew) struct Plan {
    pub choice: Choice,
    pub check: Option<String>,
    /// How many times a failed check goes back to the worker.
    pub fix: u32,
    /// The answer's JSON Schema, as text, so that its depth does not add to that of a stored row.
    pub schema: Option<String>,
    /// A user-defined worker's definition, as it was when the turn was accepted.
    pub definition: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sync: Option<SyncRequest>,
}

/// Makes a turn begin by merging a branch into the ticket's worktree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::crew) struct SyncRequest {
    pub target: String,
    /// What the sender has to say of any conflicts.
    pub message: Option<String>,
    /// Why a merge failed. With it, the worker is asked even if there is no conflict.
    pub failure: Option<String>,
}
