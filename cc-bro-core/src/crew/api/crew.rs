//! Opening a crew, and shutting it down.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::RwLock;

use crate::crew::engine::Engine;
use crate::crew::model::{Activity, Settings};
use crate::named_locks::NamedLocks;
use crate::process::MARKER;
use crate::transport::{Factory, Registry, Transport};
use crate::{Env, ErrorKind, Remedy, Result, ResultExt, sync};

/// How long a shutdown waits for a merge or a clean-up.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);

/// The engine behind tickets. Clones share it.
///
/// Only one crew can have a home open at a time. Call [`shutdown`](Self::shutdown) before the
/// program ends: dropping the last handle begins the same work, but nothing waits for it. A
/// [`Project`](crate::Project), a [`TurnHandle`](crate::crew::TurnHandle) and a
/// [`Config`](crate::crew::Config) each count as a handle.
///
/// - **Runtime.** A ticket's turns run on the Tokio runtime that started its worker, which must go
///   on being driven. If that is dropped, they are `interrupted`.
/// - **Blocking.** Methods read and write SQLite's cache on the caller's thread. An async method
///   waits for the disk on Tokio's blocking pool; one that is not async, and writes, waits in
///   place.
/// - **Cancelling.** Any future of a crew or a project may be dropped. A message is either stored
///   and run or not sent at all, and a merge, a stop or a clean-up that has begun goes on.
/// - **Inside a worker.** Where the environment has [`MARKER`](crate::process::MARKER), setting up,
///   delegating and merging are `NotAllowed`. A program whose tests an agent runs should give its
///   own [`env`](CrewBuilder::env).
#[derive(Clone)]
pub struct Crew {
    pub(super) engine: Arc<Engine>,
    /// The sender's environment.
    pub(super) env: Env,
    pub(super) shared: Arc<Shared>,
}

/// What a crew's handles share, and its running turns do not. The last handle drops it.
pub(super) struct Shared {
    pub locks: NamedLocks,
    /// Held for reading by work that a shutdown must not cut short.
    uninterruptible: Arc<RwLock<()>>,
    engine: Arc<Engine>,
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.engine.begin_shutdown();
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
        Self {
            registry: self.registry.transport(transport),
            ..self
        }
    }

    /// Adds a factory for workers that users define.
    pub fn factory(self, factory: impl Factory) -> Self {
        Self {
            registry: self.registry.factory(factory),
            ..self
        }
    }

    /// Replaces the transports and factories.
    pub fn registry(self, registry: Registry) -> Self {
        Self { registry, ..self }
    }

    /// Sets the environment of the turns, in place of this process's.
    pub fn env(self, env: Env) -> Self {
        Self {
            env: Some(env),
            ..self
        }
    }

    /// Opens the home, creating it if need be, and makes it private to this user.
    ///
    /// If its last crew crashed, this ends the processes that were left and marks unfinished turns
    /// `interrupted`. A home that another crew has open is `Busy`. A store that is damaged, or from
    /// a newer version, is a `Store` error and is left as it is.
    pub async fn open(self) -> Result<Crew> {
        let Self {
            home,
            registry,
            env,
        } = self;
        let engine = sync::blocking(move || Engine::open(&home, registry)).await?;
        let shared = Shared {
            locks: NamedLocks::default(),
            uninterruptible: Arc::default(),
            engine: Arc::clone(&engine),
        };
        Ok(Crew {
            engine,
            env: env.unwrap_or_else(Env::current),
            shared: Arc::new(shared),
        })
    }
}

/// # Opening and closing
impl Crew {
    /// Begins to set up a crew that keeps its state in `home`.
    pub fn builder(home: impl Into<PathBuf>) -> CrewBuilder {
        CrewBuilder {
            home: home.into(),
            registry: Registry::default(),
            env: None,
        }
    }

    /// The same crew for another sender: turns sent through the new handle run in `env`.
    #[must_use]
    pub fn with_env(&self, env: Env) -> Self {
        Self {
            env,
            ..self.clone()
        }
    }

    /// The home directory.
    pub fn home(&self) -> &Path {
        self.engine.home.root()
    }

    /// The transports and factories.
    pub fn registry(&self) -> &Registry {
        &self.engine.workers.registry
    }

    /// How much the crew has in hand.
    pub fn activity(&self) -> Activity {
        self.engine.read().activity()
    }

    /// Waits until `test` holds for the crew's activity.
    pub async fn until(&self, test: impl Fn(Activity) -> bool) {
        let mut activity = self.engine.watch_activity();
        // The engine holds the sender, so this cannot fail.
        let _ = activity.wait_for(|activity| test(*activity)).await;
    }

    /// Marks unfinished turns `interrupted`, ends every worker, and frees the home.
    ///
    /// It waits up to 10 seconds for a merge, a commit or a clean-up that is under way.
    ///
    /// Afterwards tickets can still be read, and anything that would change one is
    /// [`Closed`](ErrorKind::Closed).
    pub async fn shutdown(&self) {
        self.engine.begin_shutdown();
        let exclusive = self.shared.uninterruptible.write();
        let exclusive = tokio::time::timeout(SHUTDOWN_GRACE, exclusive).await;
        if exclusive.is_err() {
            tracing::warn!("shutting down in the middle of a merge or a clean-up");
        }
        self.until(|activity| activity.tickets == 0).await;
        let engine = Arc::clone(&self.engine);
        if let Err(error) = tokio::task::spawn_blocking(move || engine.close()).await {
            tracing::error!(%error, "the home was not closed");
        }
    }

    /// Runs `work` to its end even if the caller stops waiting, which could kill Git mid-write.
    pub(super) async fn run_to_completion<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let guard = Arc::clone(&self.shared.uninterruptible).read_owned().await;
        let task = tokio::spawn(async move {
            let _guard = guard;
            work.await
        });
        task.await
            .or_fail(ErrorKind::Internal, "a background task failed")?
    }

    /// Refuses a request that comes from inside a worker.
    pub(super) fn refuse_worker(&self, action: &str) -> Result<()> {
        if self.env.get(MARKER).is_none() {
            return Ok(());
        }
        let cause = format!(
            "a worker may not {action}, and {MARKER} shows that this request comes from one"
        );
        Err(ErrorKind::NotAllowed
            .because(cause)
            .with_hint("Ask the user to run it."))
    }

    /// Refuses to let a worker act on tickets, unless the project lets workers delegate.
    pub(super) fn require_may_manage(&self, settings: &Settings, action: &str) -> Result<()> {
        if settings.allow_nested {
            return Ok(());
        }
        self.refuse_worker(action)
    }

    /// Refuses a message from inside a worker, unless the project lets workers delegate.
    pub(super) fn require_may_delegate(&self, settings: &Settings) -> Result<()> {
        self.require_may_manage(settings, "delegate")
            .with_remedy(Remedy::DoItYourself)
    }
}

impl std::fmt::Debug for Crew {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Crew")
            .field("home", &self.home())
            .finish_non_exhaustive()
    }
}
