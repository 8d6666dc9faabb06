//! Which turns wait, which run, and which workers stay warm.

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{mpsc, oneshot};

use super::ending::interrupted;
use super::lane::{self, Order};
use super::recorder::Recorder;
use super::{Engine, State};
use crate::crew::Happening;
use crate::crew::settings::{GLOBAL, Settings};
use crate::crew::store::{ProjectId, TicketId, TicketRecord, TurnRecord};
use crate::{Access, Env, Error, ErrorKind, Live, Remedy, Remote, Result};

const MAX_QUEUED_PER_TICKET: usize = 100;
const MAX_UNFINISHED: usize = 10_000;

/// An accepted turn, with what the store must not hold.
pub(in crate::crew) struct Job {
    pub turn: TurnRecord,
    pub env: Env,
    pub checkout: PathBuf,
    /// Messages that joined the turn which this one repeats.
    pub steers: Vec<String>,
}

/// A ticket that has an unfinished turn or a warm worker.
pub(in crate::crew) struct Lane {
    /// As it was when the lane opened; only what never changes is read from it.
    ticket: Arc<TicketRecord>,
    orders: mpsc::UnboundedSender<Order>,
    queue: VecDeque<(u64, Job)>,
    pub running: Option<Running>,
    /// Set while a warm worker has nothing to do.
    pub(super) idle_since: Option<Instant>,
}

pub(in crate::crew) struct Running {
    pub number: u32,
    pub remote: Remote,
    pub started: Instant,
    pub step: Option<String>,
    /// Set once no further message can reach the model in this turn.
    pub sealed: bool,
    pub joined: usize,
    pub(super) overlap: BTreeSet<String>,
    /// Why it is being stopped.
    pub(super) stop_cause: Option<Error>,
    checkout: PathBuf,
    writes: bool,
}

impl Lane {
    /// The numbers of the running and queued turns, in order.
    pub fn unfinished(&self) -> impl Iterator<Item = u32> {
        let queued = self.queue.iter().map(|(_, job)| job.turn.result.turn);
        self.running
            .iter()
            .map(|running| running.number)
            .chain(queued)
    }

    /// Ends the worker once it is idle. The receiver resolves when it has gone.
    pub fn close(&mut self) -> oneshot::Receiver<()> {
        let (closed, receiver) = oneshot::channel();
        self.idle_since = None;
        let _ = self.orders.send(Order::Close(Some(closed)));
        receiver
    }
}

impl State {
    pub fn unfinished(&self, ticket: TicketId) -> Vec<u32> {
        self.lanes
            .get(&ticket)
            .map(|lane| lane.unfinished().collect())
            .unwrap_or_default()
    }

    pub fn running(&self, ticket: TicketId) -> Option<&Running> {
        self.lanes.get(&ticket)?.running.as_ref()
    }

    pub fn running_mut(&mut self, ticket: TicketId) -> Option<&mut Running> {
        self.lanes.get_mut(&ticket)?.running.as_mut()
    }

    /// Whether a turn that is accepted now would start at once.
    pub fn can_start(&self, ticket: &TicketRecord, settings: &Settings) -> bool {
        self.unfinished(ticket.id).is_empty() && self.has_room(ticket.project, settings)
    }

    fn has_room(&self, project: ProjectId, settings: &Settings) -> bool {
        let running = || self.lanes.values().filter(|lane| lane.running.is_some());
        running().count() < settings.total_concurrency
            && running()
                .filter(|lane| lane.ticket.project == project)
                .count()
                < settings.concurrency
    }

    pub fn require_open(&self) -> Result<()> {
        if self.closing {
            Err(Error::closed())
        } else {
            Ok(())
        }
    }

    /// Refuses an action that needs the ticket's files and results to stand still.
    pub fn require_idle(&self, ticket: &TicketRecord) -> Result<()> {
        self.require_open()?;
        if self.outbox.results().any(|(id, _)| id == ticket.id) {
            self.outbox.require_flushed()?;
        }
        let name = &ticket.name;
        match self.unfinished(ticket.id).first() {
            None => Ok(()),
            Some(turn) => Err(ErrorKind::Busy
                .because(format!("{name} has not finished turn {turn}"))
                .with_remedy(Remedy::WaitOrStop {
                    ticket: name.to_owned(),
                })),
        }
    }
}

impl Engine {
    /// Refuses a further turn for a ticket that, or a crew that, can take no more.
    pub fn admit_turn(&self, state: &State, ticket: &TicketRecord) -> Result<()> {
        state.require_open()?;
        state.outbox.require_flushed()?;
        let cause = match state.unfinished(ticket.id).len() {
            count if count > MAX_QUEUED_PER_TICKET => {
                format!("{} has {MAX_QUEUED_PER_TICKET} turns queued", ticket.name)
            }
            _ if self.activity.borrow().turns >= MAX_UNFINISHED => {
                format!("{MAX_UNFINISHED} turns are unfinished")
            }
            _ => return Ok(()),
        };
        Err(ErrorKind::Busy
            .because(cause)
            .with_hint("Send the message again later."))
    }

    /// Queues a turn that is already stored.
    pub fn enqueue(self: &Arc<Self>, state: &mut State, ticket: &TicketRecord, job: Job) {
        self.post(ticket, job.turn.result.turn, Happening::Accepted);
        state.arrivals += 1;
        let lane = state.lanes.entry(ticket.id).or_insert_with(|| {
            let (orders, receiver) = mpsc::unbounded_channel();
            let ticket = Arc::new(ticket.clone());
            lane::spawn(Arc::clone(self), Arc::clone(&ticket), receiver);
            Lane {
                ticket,
                orders,
                queue: VecDeque::new(),
                running: None,
                idle_since: None,
            }
        });
        lane.queue.push_back((state.arrivals, job));
        self.schedule(state);
    }

    /// Ends a ticket's queued turns with `cause`, stops its running turn and closes its worker.
    pub fn stop(
        self: &Arc<Self>,
        state: &mut State,
        ticket: TicketId,
        cause: Error,
    ) -> Option<oneshot::Receiver<()>> {
        let lane = state.lanes.get_mut(&ticket)?;
        if let Some(running) = &mut lane.running {
            running.sealed = true;
            running.stop_cause.get_or_insert(cause.clone());
            running.remote.stop();
        }
        let (closed, ticket) = (lane.close(), Arc::clone(&lane.ticket));
        for (_, job) in std::mem::take(&mut lane.queue) {
            self.end_turn(state, &ticket, job.turn, Err(cause.clone()));
        }
        self.announce(state);
        Some(closed)
    }

    /// Ends the turns of a lane whose task was dropped with its runtime.
    pub(super) fn abandon(self: &Arc<Self>, ticket: &TicketRecord) {
        let mut state = self.state();
        let Some(lane) = state.lanes.remove(&ticket.id) else {
            return;
        };
        let running = lane
            .running
            .and_then(|running| state.store.turn(ticket.id, running.number).ok());
        for turn in running
            .into_iter()
            .chain(lane.queue.into_iter().map(|(_, job)| job.turn))
        {
            self.end_turn(&mut state, ticket, turn, Err(interrupted()));
        }
        self.schedule(&mut state);
    }

    /// Starts the turns that can start, oldest first, and closes the warm workers past the cap.
    pub(super) fn schedule(self: &Arc<Self>, state: &mut State) {
        let next = |lane: &Lane| {
            Some((
                lane.queue.front().filter(|_| lane.running.is_none())?.0,
                Arc::clone(&lane.ticket),
            ))
        };
        let mut ready: Vec<_> = state.lanes.values().filter_map(next).collect();
        ready.sort_unstable_by_key(|(arrival, _)| *arrival);
        // Its result could not be stored either, nor its session found.
        ready.retain(|_| state.outbox.require_flushed().is_ok());
        let mut full = BTreeSet::new();
        for (_, ticket) in ready {
            // Unreadable settings must not strand a turn: it starts, and fails with that error.
            let has_room = |state: &mut State| {
                state
                    .settings(ticket.project)
                    .map_or(true, |settings| state.has_room(ticket.project, &settings))
            };
            if !full.contains(&ticket.project) && has_room(state) {
                self.start(state, ticket.id);
            } else {
                full.insert(ticket.project);
            }
        }
        let cap = state
            .settings(GLOBAL)
            .map_or(0, |settings| settings.max_warm);
        let mut idle: Vec<&mut Lane> = state
            .lanes
            .values_mut()
            .filter(|lane| lane.idle_since.is_some())
            .collect();
        idle.sort_unstable_by_key(|lane| std::cmp::Reverse(lane.idle_since));
        idle.into_iter()
            .skip(cap)
            .for_each(|lane| drop(lane.close()));
        self.announce(state);
    }

    fn start(self: &Arc<Self>, state: &mut State, id: TicketId) {
        let Some(lane) = state.lanes.get_mut(&id) else {
            return;
        };
        let Some((_, mut job)) = lane.queue.pop_front() else {
            return;
        };
        let (ticket, orders, number) = (
            Arc::clone(&lane.ticket),
            lane.orders.clone(),
            job.turn.result.turn,
        );
        let mut recorder = Recorder::new(Arc::clone(self), Arc::clone(&ticket), number);
        let live = Live::new(move |event| recorder.record(event));
        let mut running = Running {
            number,
            remote: live.remote(),
            started: Instant::now(),
            step: None,
            sealed: false,
            joined: job.steers.len(),
            overlap: BTreeSet::new(),
            stop_cause: None,
            checkout: job.checkout.clone(),
            writes: job.turn.plan.choice.access != Access::ReadOnly,
        };
        for text in job.steers.drain(..) {
            running.remote.add_steer(text);
        }
        for other in state.lanes.values_mut() {
            let Some(theirs) = other
                .running
                .as_mut()
                .filter(|theirs| theirs.checkout == running.checkout)
            else {
                continue;
            };
            running
                .overlap
                .extend(theirs.writes.then(|| other.ticket.name.clone()));
            theirs
                .overlap
                .extend(running.writes.then(|| ticket.name.clone()));
        }
        state
            .lanes
            .entry(id)
            .and_modify(|lane| (lane.running, lane.idle_since) = (Some(running), None));
        self.post(&ticket, number, Happening::Started);
        let _ = orders.send(Order::Run(Box::new((job, live))));
    }
}
