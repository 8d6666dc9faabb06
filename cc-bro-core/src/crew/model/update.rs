//! What happens to tickets.

use serde::{Deserialize, Serialize};

use super::TurnStatus;
use crate::Event;

/// Something that happened to a ticket.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Update {
    /// The ticket. Empty for [`Happening::Lagged`].
    pub name: String,
    /// The turn.
    pub turn: u32,
    /// What happened.
    #[serde(flatten)]
    pub what: Happening,
}

/// The kinds of [`Update`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Happening {
    /// A turn was accepted.
    Accepted,
    /// A message joined the running turn.
    Injected,
    /// The turn began to run.
    Started,
    /// The turn ended. Its result can be read.
    #[non_exhaustive]
    Finished {
        /// How.
        status: TurnStatus,
        /// Whether it completed and its check, if any, passed.
        succeeded: bool,
    },
    /// The ticket was marked done, or dropped.
    Done,
    /// The ticket's work was merged.
    Merged,
    /// This subscriber read too slowly. The store has what it missed.
    Lagged {
        /// How many updates it missed, at most.
        missed: u64,
    },
    /// The worker reported something.
    #[serde(untagged)]
    Worker(Event),
}
