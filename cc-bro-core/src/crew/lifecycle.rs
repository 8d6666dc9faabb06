//! Opening a crew, and shutting it down.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::engine::Engine;
use super::{Activity, Crew};
use crate::transport::{Factory, Registry, Transport};
use crate::{Env, ErrorKind, Result, ResultExt, sync};

/// How long a shutdown waits for a merge or a clean-up.
const CHORE_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct ShutdownOnDrop(Arc<Engine>);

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
    /// If its last crew crashed, this ends the processes that were left and marks unfinished turns `interrupted`.
    /// A store that is damaged, or from a newer version, is an error and is left as it is.
    pub async fn open(self) -> Result<Crew> {
        let Self {
            home,
            registry,
            env,
        } = self;
        let engine = sync::blocking(move || Engine::open(&home, registry)).await?;
        let _last_handle = Arc::new(ShutdownOnDrop(Arc::clone(&engine)));
        Ok(Crew {
            engine,
            env: env.unwrap_or_else(Env::current),
            _last_handle,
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
        &self.engine.registry
    }

    /// How much the crew has in hand.
    pub fn activity(&self) -> Activity {
        drop(self.engine.state());
        *self.engine.activity.borrow()
    }

    /// Waits until `test` holds for the crew's activity.
    pub async fn until(&self, test: impl Fn(Activity) -> bool) {
        // The engine holds the sender, so this cannot fail.
        let _ = self
            .engine
            .activity
            .subscribe()
            .wait_for(|activity| test(*activity))
            .await;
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
    pub(super) async fn to_the_end<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let chore = Arc::clone(&self.engine.chores).read_owned().await;
        let work = async move { (work.await, chore).0 };
        tokio::spawn(work)
            .await
            .or_fail(ErrorKind::Internal, "a background task failed")?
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
