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
mod answer;
mod check;
mod clean;
mod definitions;
mod diff;
mod engine;
mod feed;
mod git;
mod home;
mod merge;
mod message;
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

pub use accept::Accepted;
pub use check::CheckResult;
pub use clean::{Cleaned, CleanedTicket};
pub use diff::Diff;
use engine::Engine;
pub use feed::{Happening, Update, Updates};
pub use git::{Change, ChangeKind};
pub use merge::Merged;
pub use message::Message;
pub use notes::Note;
pub use project::Project;
pub use report::{
    Activity, Entry, Outcome, Receipt, SentMessage, State, Status, Ticket, TicketList, TicketSummary, TurnResult,
    Verdict, Worktree,
};
pub use review::ReviewLink;
pub use roster::{
    Capabilities, Installation, Limit, Limits, ModelRow, Roster, RosterQuery, Source, Sources, TrackRecord,
    WorkerDetails, WorkerRow,
};
pub use settings::{Config, Setting, SettingSource};
pub use tickets::ListQuery;
pub use trial::{Trial, TrialStep};

use crate::transport::{Factory, Registry, Transport};
use crate::{Env, Result, sync};

/// The engine behind tickets. Clones share it.
///
/// Only one crew can have a home open at a time. Call [`shutdown`](Self::shutdown) before the program ends: dropping
/// the last handle begins the same work, but nothing waits for it.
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

    /// Opens the home, creating it if need be.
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

    /// Follows what happens in every project from now on.
    pub fn updates(&self) -> Updates {
        Updates::new(&self.engine, None, None)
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
    pub async fn shutdown(&self) {
        self.engine.begin_shutdown();
        self.until(|activity| activity.tickets == 0).await;
        let engine = Arc::clone(&self.engine);
        let _ = sync::blocking(move || {
            engine.close();
            Ok(())
        })
        .await;
    }
}

impl std::fmt::Debug for Crew {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Crew").field("home", &self.home()).finish_non_exhaustive()
    }
}

/// A short, stable name for some content.
fn digest(content: impl AsRef<[u8]>) -> String {
    blake3::hash(content.as_ref()).to_hex()[..32].to_owned()
}

/// The few `choices` that are most like `wanted`, best first, as a list for a message.
fn nearest<'a>(wanted: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let wanted = crate::text::head(wanted, 200).to_lowercase();
    let mut ranked: Vec<(f64, &str)> =
        choices.into_iter().map(|choice| (strsim::jaro_winkler(&wanted, &choice.to_lowercase()), choice)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.dedup_by_key(|(_, choice)| *choice);
    ranked.iter().take(4).map(|(_, choice)| *choice).collect::<Vec<_>>().join(", ")
}

/// Refuses a name for a ticket or a worker unless it is safe in a path, a branch and a command line.
fn admit_name(what: &str, name: &str) -> Result<()> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if plain && name.len() <= 64 && name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
        return Ok(());
    }
    Err(crate::ErrorKind::Invalid
        .because(format!("{:?} is not a valid {what} name", crate::text::head(name, 80)))
        .with_hint("Use 1 to 64 letters, digits, `-`, `_` or `.`, starting with a letter or digit."))
}
