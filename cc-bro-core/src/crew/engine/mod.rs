//! The state that a crew's handles and tasks share, and the one place where a turn ends.

mod lane;
mod locks;
mod queue;
mod recorder;
mod turn;

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, Once};

use jiff::Timestamp;
pub(super) use queue::{Job, Lane};
use tokio::sync::{broadcast, watch};
pub(super) use turn::require_checkout;

use super::feed::{self, Post};
use super::home::Home;
use super::settings::Settings;
use super::store::{Ending, ProjectId, Store, TicketId, TicketRecord, TurnRecord};
use super::{Activity, Happening, Status, Update, git, review, roster};
use crate::process::tree;
use crate::sync::lock;
use crate::transport::Registry;
use crate::{Error, ErrorKind, Result, text};

pub(super) struct Engine {
    pub home: Home,
    pub registry: Registry,
    pub feed: broadcast::Sender<Post>,
    /// Sent after every change to the queue, so it also wakes those who wait for a turn.
    pub activity: watch::Sender<Activity>,
    pub locks: locks::Locks,
    pub probes: roster::Probes,
    pub trackers: git::Trackers,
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
    /// Turns that have ended and that the store has yet to take, as on a full disk.
    unsaved: VecDeque<(TicketId, TurnRecord)>,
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
        let store = Store::open(home.root())?;
        let mut unsaved: VecDeque<_> = store.unfinished_turns()?.into();
        unsaved.iter_mut().for_each(|(_, turn)| fail(turn, interrupted()));
        let state =
            State { store, lanes: HashMap::new(), closing: false, arrivals: 0, unsaved, settings: HashMap::new() };
        let engine = Arc::new(Self {
            home,
            registry,
            feed: broadcast::Sender::new(feed::BACKLOG),
            activity: watch::Sender::default(),
            locks: locks::Locks::default(),
            probes: roster::Probes::default(),
            trackers: git::Trackers::default(),
            state: Mutex::new(state),
            closed: Once::new(),
        });
        drop(engine.state()?);
        Ok(engine)
    }

    /// Locks the state. While the store lacks the end of a turn this fails, so that no reader sees a stale status.
    pub fn state(&self) -> Result<MutexGuard<'_, State>> {
        let mut state = lock(&self.state);
        if !state.unsaved.is_empty() {
            self.save_endings(&mut state)?;
            self.announce(&state);
        }
        Ok(state)
    }

    pub fn settings(&self, project: ProjectId) -> Result<Arc<Settings>> {
        self.state()?.settings(project)
    }

    pub fn change_settings<T>(self: &Arc<Self>, change: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        let mut state = self.state()?;
        let value = state.store.durably(change)?;
        state.settings.clear();
        self.schedule(&mut state);
        Ok(value)
    }

    pub fn post(&self, ticket: &TicketRecord, turn: u32, what: Happening) {
        if self.feed.receiver_count() > 0 {
            let _ = self.feed.send(Some((ticket.project, Arc::new(Update { name: ticket.name.clone(), turn, what }))));
        }
    }

    pub fn begin_shutdown(&self) {
        let mut state = lock(&self.state);
        state.closing = true;
        for ticket in Vec::from_iter(state.lanes.keys().copied()) {
            self.stop(&mut state, ticket, interrupted());
        }
    }

    /// The last step of a shutdown, once no ticket has a worker. A trial or a probe still may.
    pub fn close(&self) {
        // Only the first time: by a second, the home and its marker may be another crew's.
        self.closed.call_once(|| {
            tree::end(self.home.marker(), &[], tree::GRACE);
            let _ = self.feed.send(None);
            self.home.release();
        });
    }

    /// Ends a turn. If the store fails now, the next reader tries again and gets the error.
    fn end_turn(&self, state: &mut State, ticket: TicketId, turn: TurnRecord) {
        state.unsaved.push_back((ticket, turn));
        let _ = self.save_endings(state);
    }

    fn save_endings(&self, state: &mut State) -> Result<()> {
        while let Some((ticket, turn)) = state.unsaved.front_mut() {
            let ticket = state.store.durably(|store| save_ending(store, *ticket, turn))?;
            self.post(&ticket, turn.result.turn, Happening::Finished { status: turn.result.status });
            state.unsaved.pop_front();
        }
        Ok(())
    }

    fn announce(&self, state: &State) {
        let turns = state.lanes.values().map(|lane| lane.unfinished().count()).sum::<usize>() + state.unsaved.len();
        self.activity.send_replace(Activity { turns, tickets: state.lanes.len() });
    }
}

fn interrupted() -> Error {
    ErrorKind::Interrupted.because("cc-bro ended before this turn did")
}

/// Marks a turn as ended by `error`.
fn fail(turn: &mut TurnRecord, error: Error) {
    let result = &mut turn.result;
    result.status = match error.kind {
        ErrorKind::Stopped => Status::Stopped,
        ErrorKind::Interrupted => Status::Interrupted,
        _ => Status::Failed,
    };
    let (name, worker) = (&result.name, &result.worker);
    result.error = Some(match error.kind {
        ErrorKind::NotLoggedIn => {
            error.or_hint(format!("Run `cc-bro worker login {worker}`, then `cc-bro retry {name}`."))
        }
        ErrorKind::Blocked => error.or_hint(format!(
            "If it needs wider access, the user can run `cc-bro config set allow_full true`; then `cc-bro say {name} MESSAGE --access full`."
        )),
        ErrorKind::SessionLost => {
            error.or_hint(format!("Start a new ticket. `cc-bro show {name} --all` has what was said in this one."))
        }
        _ => error.or_hint(format!("`cc-bro retry {name}` sends it again.")),
    });
}

fn save_ending(store: &Store, ticket: TicketId, turn: &mut TurnRecord) -> Result<TicketRecord> {
    let result = &mut turn.result;
    if result.status != Status::Completed {
        let overtaken = store.messages(ticket, result.turn)?.into_iter().filter(|sent| sent.delivered == Some(false));
        result.undelivered = overtaken.map(|sent| sent.text).collect();
    }
    let ticket = store.edit_ticket(ticket, |ticket| {
        ticket.session = result.session.take().or(ticket.session.take());
        result.session.clone_from(&ticket.session);
        ticket.updated_at = Timestamp::now();
        for change in result.changes.iter().flatten() {
            let [added, removed] = ticket.lines.get_or_insert_default();
            *added += change.added.unwrap_or(0);
            *removed += change.removed.unwrap_or(0);
            ticket.merged = None;
        }
        review::mark_outdated(ticket, result);
        if result.turn == ticket.last_turn {
            ticket.ending = Ending {
                status: result.status,
                duration_ms: result.duration_ms,
                error: result.error.as_ref().map(|error| text::head(&error.message, 160)),
                check_passed: result.check.as_ref().map(|check| check.passed),
            };
        }
    })?;
    review::record_verdict(store, &ticket, result)?;
    roster::record_turn(store, result)?;
    store.put_turn(ticket.id, turn)?;
    Ok(ticket)
}
