//! The plain values that every other layer shares. Nothing here does I/O.
//!
//! The public ones serialize to the JSON that the command line prints.

mod answer;
mod change;
mod check;
mod checkout;
mod landing;
pub(super) mod listing;
mod message;
pub(super) mod names;
mod plan;
mod receipt;
mod review;
pub(super) mod settings;
mod spending;
mod ticket;
mod turn;
mod update;

pub(super) use answer::Schema;
pub use change::{Change, ChangeKind};
pub use check::CheckResult;
pub(super) use checkout::{
    Landing, Observation, PendingSync, Snapshot, Source, Span, Stage, Standing, Tally,
    WorktreeRecord,
};
pub use landing::{CommitOptions, Committed, Dropped, MergeOptions, Merged};
pub use message::Message;
pub(super) use plan::{Choice, Plan, SyncRequest};
pub use receipt::{Activity, Delivery, Receipt, Worktree};
pub use review::{ReviewLink, Verdict};
pub(super) use settings::Settings;
pub use settings::{Setting, SettingSource};
pub use spending::{ModelUsage, Spent, UsageReport, UsageTotal, WorkerUsage};
pub use ticket::{Lines, ListQuery, Ticket, TicketList, TicketState, TicketSummary};
pub use turn::{Entry, SentMessage, TurnResult, TurnStatus};
pub use update::{Happening, Update};

pub(super) type ProjectId = i64;
pub(super) type TicketId = i64;

/// Stands for no project, as the owner of the global settings. Real projects count from 1.
pub(super) const GLOBAL: ProjectId = 0;

displayed_as_in_json!(Delivery, TurnStatus, TicketState, Verdict);
