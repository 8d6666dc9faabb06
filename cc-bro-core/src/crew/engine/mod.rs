//! The state that a crew's handles and tasks share.

mod ending;
mod lane;
mod locks;
mod outbox;
mod queue;
mod recorder;
mod turn;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, Once};

use ending::interrupted;
pub(super) use queue::{Job, Lane};
use tokio::sync::{broadcast, watch};
pub(super) use turn::require_checkout;

use super::feed::{self, Post};
use super::home::Home;
use super::settings::Settings;
use super::store::{ProjectId, Store, TicketId, TicketRecord};
use super::{Activity, Happening, TurnStatus, Update, git, roster};
use crate::Result;
use crate::process::tree;
use crate::sync::lock;
use crate::transport::Registry;

pub(super) struct Engine {
    pub home: Home,
    pub registry: Registry,
    pub feed: broadcast::Sender<Post>,
    /// Sent after every change to the queue, so it also wakes those who wait for a turn.
    pub activity: watch::Sender<Activity>,
    pub locks: locks::Locks,
    pub probes: roster::Probes,
    pub trackers: git::Trackers,
    /// Held shared by work that a shutdown must not cut short.
    pub chores: Arc<tokio::sync::RwLock<()>>,
    state: Mutex<State>,
    closed: Once,
}

/// The store and the queue are under one lock, so that they never disagree. It is never held across an await.
pub(super) struct State {
    pub store: Store,
    pub lanes: HashMap<TicketId, Lane>,
    pub closing: bool,
    /// Counts accepted turns, which start in that order.
    arrivals: u64,
    pub outbox: outbox::Outbox,
    settings: HashMap<ProjectId, Arc<Settings>>,
}

impl State {
    pub fn settings(&mut self, project: ProjectId) -> Result<Arc<Settings>> {
        if let Some(settings) = self.settings.get(&project) {
            return Ok(Arc::clone(settings));
        }
        let settings = Arc::new(Settings::load(&self.store, project)?);
        self.settings.insert(project, Arc::clone(&settings));
        Ok(settings)
    }
}

impl Engine {
    pub fn open(home: &Path, registry: Registry) -> Result<Arc<Self>> {
        let home = Home::open(home)?;
        // Whoever launched these held the lock that this crew now has, so it is gone.
        tree::end(home.marker(), &[], tree::GRACE);
        crate::transport::Placeholders::sweep(&home.root().join("workers"));
        let store = Store::open(home.root())?;
        let unfinished = store.unfinished_turns()?;
        let (lanes, outbox, settings) = Default::default();
        let state = State {
            store,
            lanes,
            closing: false,
            arrivals: 0,
            outbox,
            settings,
        };
        let engine = Arc::new(Self {
            home,
            registry,
            feed: broadcast::Sender::new(feed::BACKLOG),
            activity: watch::Sender::default(),
            locks: locks::Locks::default(),
            probes: roster::Probes::default(),
            trackers: git::Trackers::default(),
            chores: Arc::default(),
            state: Mutex::new(state),
            closed: Once::new(),
        });
        for (ticket, turn) in unfinished {
            let mut state = lock(&engine.state);
            let ticket = state.store.ticket(ticket)?;
            engine.end_turn(&mut state, &ticket, turn, Err(interrupted()));
        }
        engine.announce(&engine.state());
        Ok(engine)
    }

    /// Locks the state, with the store as up to date as it can be made.
    pub fn state(self: &Arc<Self>) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        self.flush(&mut state);
        state
    }

    pub fn settings(self: &Arc<Self>, project: ProjectId) -> Result<Arc<Settings>> {
        self.state().settings(project)
    }

    pub fn change_settings<T>(
        self: &Arc<Self>,
        change: impl FnOnce(&Store) -> Result<T>,
    ) -> Result<T> {
        let mut state = self.state();
        let value = state.store.durably(change)?;
        state.settings.clear();
        self.schedule(&mut state);
        Ok(value)
    }

    pub fn post(&self, ticket: &TicketRecord, turn: u32, what: Happening) {
        if self.feed.receiver_count() > 0 {
            let _ = self.feed.send(Some((
                ticket.project,
                Arc::new(Update {
                    name: ticket.name.clone(),
                    turn,
                    what,
                }),
            )));
        }
    }

    pub fn begin_shutdown(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        state.closing = true;
        for ticket in Vec::from_iter(state.lanes.keys().copied()) {
            self.stop(&mut state, ticket, interrupted());
        }
    }

    /// The last step of a shutdown, once no ticket has a worker. A trial or a probe still may.
    pub fn close(self: &Arc<Self>) {
        // Only the first time: by a second, the home and its marker may be another crew's.
        self.closed.call_once(|| {
            tree::end(self.home.marker(), &[], tree::GRACE);
            self.state().store.close();
            self.home.release();
        });
        let _ = self.feed.send(None);
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_completed()
    }

    fn announce(&self, state: &State) {
        let turns = state
            .lanes
            .values()
            .map(|lane| lane.unfinished().count())
            .sum::<usize>()
            + state.outbox.results().count();
        // A turn that is lost from the outbox is found interrupted, so for such a turn nothing is lost.
        let unstored = state
            .outbox
            .results()
            .filter(|(_, it)| it.status != TurnStatus::Interrupted)
            .count();
        self.activity.send_replace(Activity {
            turns,
            unstored,
            tickets: state.lanes.len(),
        });
    }
}
