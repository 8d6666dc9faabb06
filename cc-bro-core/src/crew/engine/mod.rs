//! Running turns: the queue, the scheduler, and a task for each ticket that takes a turn through
//! its phases.
//!
//! Each fact has one owner. The queue knows which turns wait and which run, and the store knows how
//! a turn ended. Whoever needs both locks the queue first.

mod access;
mod converse;
mod ending;
mod feed;
mod handover;
mod hold;
mod lane;
mod outbox;
mod prepare;
mod queue;
mod reader;
mod recorder;
mod scheduler;
pub(super) mod script;
mod spending;
mod submit;
mod sync;
mod turn;
mod verify;
mod workspace;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, Once};

pub(super) use feed::{Feed, Post};
pub(super) use hold::held;
pub(super) use prepare::require_checkout;
use queue::State;
pub(super) use reader::Reader;
pub(super) use submit::{Sender, Submission, Unanswered};
use tokio::sync::watch;
pub(super) use workspace::git_deadline;

use super::git;
use super::model::{Activity, ProjectId, Settings};
use super::store::{Home, SharedStore};
use super::workers::Workers;
use crate::process::tree;
use crate::sync::lock;
use crate::transport::{Placeholders, Registry};
use crate::{Error, Result};

pub(super) struct Engine {
    pub home: Arc<Home>,
    pub store: SharedStore,
    pub workers: Workers,
    pub feed: Feed,
    git: Arc<git::Shared>,
    /// Never held across an await.
    state: Mutex<State>,
    /// Sent after every change to the queue, so it also wakes those who wait for a turn.
    activity: watch::Sender<Activity>,
    /// Set, under the lock on `state`, when a shutdown begins.
    closing: watch::Sender<bool>,
    closed: Once,
}

impl Engine {
    /// Opens a home, and ends what a crew that crashed there left behind. Blocks.
    pub fn open(home: &Path, registry: Registry) -> Result<Arc<Self>> {
        let home = Arc::new(Home::open(home)?);
        // Whoever launched these held the lock that this crew now has, so it is gone.
        tree::end(home.marker(), &[], tree::GRACE);
        Placeholders::sweep(&home.root().join("workers"));
        let store = SharedStore::open(home.root())?;
        let engine = Arc::new(Self {
            workers: Workers::new(registry, Arc::clone(&home), store.clone()),
            home,
            store,
            feed: Feed::default(),
            git: Arc::default(),
            state: Mutex::default(),
            activity: watch::Sender::default(),
            closing: watch::Sender::default(),
            closed: Once::new(),
        });
        engine.interrupt_leftovers()?;
        Ok(engine)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn settings(&self, project: ProjectId) -> Result<Arc<Settings>> {
        self.store.lock().settings(project)
    }

    /// Yields after every change to the queue.
    pub fn watch_activity(&self) -> watch::Receiver<Activity> {
        self.activity.subscribe()
    }

    fn announce(&self, state: &State) {
        self.activity.send_replace(state.activity());
    }

    /// Refuses once a shutdown has begun.
    pub fn require_open(&self) -> Result<()> {
        if *self.closing.borrow() {
            return Err(Error::closed());
        }
        Ok(())
    }

    /// Returns once a shutdown has begun.
    pub async fn closing(&self) {
        // The engine holds the sender, so this cannot fail.
        let _ = self.closing.subscribe().wait_for(|closing| *closing).await;
    }

    /// Interrupts every turn, and closes every worker.
    pub fn begin_shutdown(self: &Arc<Self>) {
        let mut state = self.lock();
        self.closing.send_replace(true);
        let tickets: Vec<_> = state.lanes.keys().copied().collect();
        for ticket in tickets {
            self.stop_lane(&mut state, ticket, ending::interrupted());
        }
    }

    /// The last step of a shutdown, once no ticket has a worker. A trial or a probe still may.
    /// Blocks.
    pub fn close(self: &Arc<Self>) {
        // Only the first time: by a second, the home and its marker may be another crew's.
        self.closed.call_once(|| {
            tree::end(self.home.marker(), &[], tree::GRACE);
            self.flush(&mut self.lock());
            self.store.close();
            self.home.release();
        });
        self.feed.close();
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_completed()
    }
}
