//! Named, persistent tickets: projects, the queue, the roster, and the way from a reply to a merge.
//!
//! A [`Crew`] owns one home directory. A [`Project`] is a directory in which some workers are
//! allowed. Saying a [`Message`] to a name there makes a ticket, or adds a turn to it, and gives a
//! [`TurnHandle`] once that is on disk.
//!
//! ```no_run
//! use cc_bro_core::transport::Transport;
//! use cc_bro_core::{Crew, Message};
//!
//! # async fn example(agent: impl Transport) -> cc_bro_core::Result<()> {
//! let crew = Crew::builder("my-data").transport(agent).open().await?;
//! let project = crew.init("my-repo", ["my-agent"]).await?;
//! let message = Message::new("Fix the login test.").worktree().check("cargo test");
//! if project.say("auth-fix", message).await?.await?.succeeded() {
//!     project.merge("auth-fix").await?;
//! }
//! crew.shutdown().await;
//! # Ok(()) }
//! ```

// Each layer imports only from those below it.
mod api;

mod engine;

mod workers;

mod review;

mod git;

mod store;

mod model;

#[cfg(test)]
mod tests;

/// Private parsers, for the targets in `fuzz/`.
#[cfg(fuzzing)]
pub mod fuzzing {
    pub use super::git::fuzzing::*;

    /// What a reviewer's reply concludes.
    pub fn verdict(reply: &str) -> super::Verdict {
        super::review::verdict(reply)
    }
}

pub use api::*;
pub use model::{
    Activity, Change, ChangeKind, CheckResult, CommitOptions, Committed, Delivery, Dropped, Entry,
    Happening, Lines, ListQuery, MergeOptions, Merged, Message, ModelUsage, Receipt, ReviewLink,
    SentMessage, Setting, SettingSource, Spent, Ticket, TicketList, TicketState, TicketSummary,
    TurnResult, TurnStatus, Update, UsageReport, UsageTotal, Verdict, WorkerUsage, Worktree,
};
pub use workers::notes::Note;
pub use workers::{Trial, TrialStep};

/// The roster: which workers and models a project can use, and what each can receive.
///
/// ```no_run
/// use cc_bro_core::Support;
/// use cc_bro_core::crew::roster::RosterQuery;
///
/// # async fn example(project: cc_bro_core::Project) -> cc_bro_core::Result<()> {
/// let roster = project.roster(RosterQuery::default()).await?;
/// for details in roster.workers.iter().flat_map(|worker| &worker.details) {
///     for model in &details.models {
///         if model.capabilities.input.image == Support::Yes {
///             println!("{} takes images", model.id);
///         }
///     }
/// }
/// # Ok(()) }
/// ```
pub mod roster {
    pub use super::workers::TrackRecord;
    pub use super::workers::report::*;
}
