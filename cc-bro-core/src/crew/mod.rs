//! Named, persistent tickets: projects, the queue, the roster, and the way from a reply to a merge.
//!
//! A [`Crew`] owns one home directory. A [`Project`] is a directory in which some workers are allowed. Saying a
//! [`Message`] to a name there makes a ticket, or adds a turn to it, and gives a [`Receipt`] once that is on disk.
//!
//! ```no_run
//! use cc_bro_core::transport::Transport;
//! use cc_bro_core::{Crew, Message};
//!
//! # async fn example(agent: impl Transport) -> cc_bro_core::Result<()> {
//! let crew = Crew::builder("my-data").transport(agent).open().await?;
//! let project = crew.init("my-repo", ["my-agent"]).await?;
//! let turn = project.say("auth-fix", Message::new("Fix the login test.").worktree().check("cargo test")).await?;
//! if turn.wait().await?.succeeded() {
//!     project.merge("auth-fix").await?;
//! }
//! crew.shutdown().await;
//! # Ok(()) }
//! ```

// Rustdoc lists methods in the order of these, which is the order of use. The blank lines keep rustfmt from sorting them.
mod lifecycle;
mod project;

mod accept;
mod tickets;

mod feed;

mod control;
mod retry;

mod diff;
mod review;

mod merge;

mod clean;
pub mod roster;
mod settings;

mod definitions;
mod notes;
mod trial;

mod admission;
mod answer;
mod check;
mod draft;
mod engine;
mod git;
mod handle;
mod home;
mod message;
mod names;
mod report;
mod store;

use std::sync::Arc;

pub use check::CheckResult;
pub use clean::{Cleaned, CleanedTicket};
pub use diff::Diff;
use engine::Engine;
pub use feed::{Happening, Update, Updates};
pub use git::{Change, ChangeKind};
pub use handle::TurnHandle;
pub use lifecycle::CrewBuilder;
pub use merge::Merged;
pub use message::Message;
pub use notes::Note;
pub use project::Project;
pub use report::{
    Activity, Delivery, Entry, Lines, Receipt, SentMessage, Ticket, TicketList, TicketState,
    TicketSummary, TurnResult, TurnStatus, Verdict, Worktree,
};
pub use review::ReviewLink;
pub use settings::{Config, Setting, SettingSource};
pub use tickets::ListQuery;
pub use trial::{Trial, TrialStep};

use crate::Env;

/// The engine behind tickets. Clones share it.
///
/// Only one crew can have a home open at a time. Call [`shutdown`](Self::shutdown) before the program ends: dropping
/// the last handle begins the same work, but nothing waits for it. A [`Project`], a [`TurnHandle`] and a [`Config`]
/// each count as a handle.
///
/// - **Runtime.** A ticket's turns run on the Tokio runtime that started its worker, which must go on being driven.
///   If that is dropped, they are `interrupted`.
/// - **Blocking.** Methods call SQLite on the caller's thread. A write waits for the disk, and a read takes time in
///   proportion to what it returns.
/// - **Cancelling.** Any future of a crew or a project may be dropped. A message is either stored and run or not
///   sent at all, and a merge, a stop or a clean-up that has begun goes on.
/// - **Inside a worker.** Where the environment has [`MARKER`](crate::process::MARKER), setting up, delegating and
///   merging are `NotAllowed`. A program whose tests an agent runs should give its own [`env`](CrewBuilder::env).
#[derive(Clone)]
pub struct Crew {
    engine: Arc<Engine>,
    env: Env,
    _last_handle: Arc<lifecycle::ShutdownOnDrop>,
}
