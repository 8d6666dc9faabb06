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

mod accept;
mod admission;
mod answer;
mod check;
mod clean;
mod control;
mod definitions;
mod diff;
mod draft;
mod engine;
mod feed;
mod git;
mod handle;
mod home;
mod merge;
mod message;
mod names;
mod notes;
mod project;
mod report;
mod retry;
mod review;
mod roster;
mod settings;
mod store;
mod tickets;
mod trial;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use check::CheckResult;
pub use clean::{Cleaned, CleanedTicket};
pub use diff::Diff;
use engine::Engine;
pub use feed::{Happening, Update, Updates};
pub use git::{Change, ChangeKind};
pub use handle::TurnHandle;
pub use merge::Merged;
pub use message::Message;
pub use notes::Note;
pub use project::Project;
pub use report::{
    Activity, Delivery, Entry, Lines, Receipt, SentMessage, Ticket, TicketList, TicketState, TicketSummary, TurnResult,
    TurnStatus, Verdict, Worktree,
};
pub use review::ReviewLink;
pub use roster::{
    Capabilities, Installation, Limit, Limits, ModelRow, Roster, RosterMode, RosterQuery, Source, Sources, TrackRecord,
    WorkerDetails, WorkerRow,
};
pub use settings::{Config, Setting, SettingSource};
pub use tickets::ListQuery;
pub use trial::{Trial, TrialStep};

use crate::transport::{Factory, Registry, Transport};
use crate::{Env, ErrorKind, Result, ResultExt, sync};

/// How long a shutdown waits for a merge or a clean-up.
const CHORE_PATIENCE: Duration = Duration::from_secs(10);

/// The engine behind tickets. Clones share it.
///
/// Only one crew can have a home open at a time. Call [`shutdown`](Self::shutdown) before the program ends: dropping
/// the last handle begins the same work, but nothing waits for it. A [`Project`], a [`TurnHandle`] and a [`Config`]
/// each count as a handle.
///
/// - **Runtime.** A turn runs on the Tokio runtime that sent it, and is `interrupted` if that is dropped.
/// - **Blocking.** Methods call SQLite on the caller's thread. A write waits for the disk, and a read takes time in
///   proportion to what it returns.
/// - **Cancelling.** Any future of a crew or a project may be dropped. Nothing is left half done: a message is either
///   stored and run or not sent at all, and a merge, a stop or a clean-up that has begun goes on.
/// - **Inside a worker.** Where the environment has [`MARKER`](crate::process::MARKER), setting up, delegating and
///   merging are `NotAllowed`. A program whose tests an agent runs should give its own [`env`](CrewBuilder::env).
#[derive(Clone)]
pub struct Crew {
    engine: Arc<Engine>,
    env: Env,
    _last_handle: Arc<ShutdownOnDrop>,
}

struct ShutdownOnDrop(Arc<Engine>);

impl Drop for ShutdownOnDrop {
    fn drop(&mut self) {
        self.0.begin_shutdown();
    }
}

/// Sets up a [`Crew`].
#[derive(Debug)]
#[must_use]
pub struct CrewBuilder {
    home: PathBuf,
    registry: Registry,
    env: Option<Env>,
}

impl CrewBuilder {
    /// Adds a transport.
    pub fn transport(self, transport: impl Transport) -> Self {
        Self { registry: self.registry.transport(transport), ..self }
    }

    /// Adds a factory for workers that users define.
    pub fn factory(self, factory: impl Factory) -> Self {
        Self { registry: self.registry.factory(factory), ..self }
    }

    /// Replaces the transports and factories.
    pub fn registry(self, registry: Registry) -> Self {
        Self { registry, ..self }
    }

    /// Sets the environment of the turns, in place of this process's.
    pub fn env(self, env: Env) -> Self {
        Self { env: Some(env), ..self }
    }

    /// Opens the home, creating it if need be, and makes it private to this user.
    ///
    /// If its last crew crashed, this ends the processes that were left and marks unfinished turns `interrupted`.
    /// A store that is damaged, or from a newer version, is an error and is left as it is.
    pub async fn open(self) -> Result<Crew> {
        let Self { home, registry, env } = self;
        let engine = sync::blocking(move || Engine::open(&home, registry)).await?;
        let _last_handle = Arc::new(ShutdownOnDrop(Arc::clone(&engine)));
        Ok(Crew { engine, env: env.unwrap_or_else(Env::current), _last_handle })
    }
}

impl Crew {
    /// Begins to set up a crew that keeps its state in `home`.
    pub fn builder(home: impl Into<PathBuf>) -> CrewBuilder {
        CrewBuilder { home: home.into(), registry: Registry::default(), env: None }
    }

    /// The same crew for another sender: turns sent through the new handle run in `env`.
    #[must_use]
    pub fn with_env(&self, env: Env) -> Self {
        Self { env, ..self.clone() }
    }

    /// The home directory.
    pub fn home(&self) -> &Path {
        self.engine.home.root()
    }

    /// The transports and factories.
    pub fn registry(&self) -> &Registry {
        &self.engine.registry
    }

    /// How much the crew has in hand.
    pub fn activity(&self) -> Activity {
        *self.engine.activity.borrow()
    }

    /// Waits until `test` holds for the crew's activity.
    pub async fn until(&self, test: impl Fn(Activity) -> bool) {
        // The engine holds the sender, so this cannot fail.
        let _ = self.engine.activity.subscribe().wait_for(|activity| test(*activity)).await;
    }

    /// Marks unfinished turns `interrupted`, ends every worker, and frees the home for another crew.
    ///
    /// Afterwards tickets can still be read, and anything that would change one is [`Closed`](ErrorKind::Closed).
    pub async fn shutdown(&self) {
        self.engine.begin_shutdown();
        let _chores = tokio::time::timeout(CHORE_PATIENCE, self.engine.chores.write()).await;
        self.until(|activity| activity.tickets == 0).await;
        let engine = Arc::clone(&self.engine);
        let _ = sync::blocking(move || {
            engine.close();
            Ok(())
        })
        .await;
    }

    /// Runs `work` to its end even if the caller stops waiting. Dropping it would kill Git half way through a write.
    async fn to_the_end<T: Send + 'static>(&self, work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
        let chore = Arc::clone(&self.engine.chores).read_owned().await;
        let work = async move { (work.await, chore).0 };
        tokio::spawn(work).await.or_fail(ErrorKind::Internal, "a background task failed")?
    }
}

impl std::fmt::Debug for Crew {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Crew").field("home", &self.home()).finish_non_exhaustive()
    }
}
