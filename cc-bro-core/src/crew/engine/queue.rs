//! Which turns wait, which run, and which workers stay warm.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{mpsc, oneshot};

use super::Engine;
use super::lane::{self, Order};
use super::outbox::Outbox;
use super::recorder::Recorder;
use super::scheduler::{self, Limits, Waiting};
use crate::crew::model::{Activity, Choice, GLOBAL, Happening, ProjectId, TicketId, TurnStatus};
use crate::crew::store::{TicketRecord, TurnRecord};
use crate::{Access, Env, Error, Input, Live, Remote, Result};

#[derive(Default)]
pub(super) struct State {
    pub lanes: HashMap<TicketId, Lane>,
    pub outbox: Outbox,
    /// Counts accepted turns, which start in that order.
    arrivals: u64,
}

/// An accepted turn, with all that it needs to run. The environment is never stored.
pub(super) struct Job {
    pub turn: TurnRecord,
    pub input: Input,
    /// Messages that joined the turn which this one repeats.
    pub steers: Vec<String>,
    pub env: Env,
    pub checkout: PathBuf,
    /// The ticket that must be idle before this can start.
    pub after: Option<TicketId>,
}

/// A ticket that has an unfinished turn or a warm worker.
pub(super) struct Lane {
    /// As it was when the lane opened; only what never changes is read from it.
    pub ticket: Arc<TicketRecord>,
    orders: mpsc::UnboundedSender<Order>,
    /// Each job with its place among all arrivals.
    pub queue: VecDeque<(u64, Job)>,
    pub running: Option<Running>,
    /// Set while a warm worker has nothing to do.
    pub idle_since: Option<Instant>,
}

pub(super) struct Running {
    pub number: u32,
    pub choice: Choice,
    pub remote: Remote,
    pub started: Instant,
    pub step: Option<String>,
    /// Set once no further message can reach the model in this turn.
    pub sealed: bool,
    /// How many messages have joined it.
    pub joined: usize,
    /// The other tickets that could write to its checkout while it ran.
    pub overlap: BTreeSet<String>,
    /// Why it is being stopped.
    pub stop_cause: Option<Error>,
    checkout: PathBuf,
}

impl Running {
    /// Has the turn end with `cause`, unless it is already stopping.
    pub fn stop(&mut self, cause: Error) {
        self.sealed = true;
        self.stop_cause.get_or_insert(cause);
        self.remote.stop();
    }

    pub fn elapsed_ms(&self) -> u64 {
        u64::try_from(self.started.elapsed().as_millis()).unwrap_or(u64::MAX)
    }

    fn writes(&self) -> bool {
        self.choice.access != Access::ReadOnly
    }

    pub fn undelivered(&self) -> Vec<String> {
        let steers = self.remote.undelivered();
        steers.into_iter().map(|steer| steer.text).collect()
    }
}

impl Lane {
    fn open(engine: &Arc<Engine>, ticket: &TicketRecord) -> Self {
        let (orders, receiver) = mpsc::unbounded_channel();
        let ticket = Arc::new(ticket.clone());
        lane::spawn(Arc::clone(engine), Arc::clone(&ticket), receiver);
        Self {
            ticket,
            orders,
            queue: VecDeque::new(),
            running: None,
            idle_since: None,
        }
    }

    /// The numbers of the running and queued turns, in order.
    fn unfinished(&self) -> impl Iterator<Item = u32> {
        let running = self.running.iter().map(|running| running.number);
        running.chain(self.queue.iter().map(|(_, job)| job.turn.number))
    }

    /// Its next turn, if only a limit could keep that from starting.
    fn waiting(&self, state: &State) -> Option<Waiting> {
        if self.running.is_some() {
            return None;
        }
        let (arrival, job) = self.queue.front()?;
        if state.is_busy(job.after) {
            return None;
        }
        Some(Waiting {
            arrival: *arrival,
            ticket: self.ticket.id,
            project: self.ticket.project,
        })
    }

    fn send(&self, order: Order) {
        // This fails only if the task went with its runtime, and `abandon` then ends the turns.
        let _ = self.orders.send(order);
    }

    /// Ends the worker once it is idle. The receiver resolves when it has gone.
    fn close(&mut self) -> oneshot::Receiver<()> {
        let (closed, receiver) = oneshot::channel();
        self.idle_since = None;
        self.send(Order::Close(Some(closed)));
        receiver
    }
}

impl State {
    pub fn unfinished(&self, ticket: TicketId) -> Vec<u32> {
        let lane = self.lanes.get(&ticket);
        lane.into_iter().flat_map(Lane::unfinished).collect()
    }

    /// Whether there is a ticket, and it has a turn that waits or runs.
    pub fn is_busy(&self, ticket: Option<TicketId>) -> bool {
        let lane = ticket.and_then(|ticket| self.lanes.get(&ticket));
        lane.is_some_and(|lane| lane.unfinished().next().is_some())
    }

    pub fn running(&self, ticket: TicketId) -> Option<&Running> {
        self.lanes.get(&ticket)?.running.as_ref()
    }

    pub fn running_mut(&mut self, ticket: TicketId) -> Option<&mut Running> {
        self.lanes.get_mut(&ticket)?.running.as_mut()
    }

    pub fn activity(&self) -> Activity {
        let unfinished: usize = self
            .lanes
            .values()
            .map(|lane| lane.queue.len() + usize::from(lane.running.is_some()))
            .sum();
        let ended: Vec<_> = self
            .outbox
            .ended_turns()
            .filter_map(|(_, turn)| turn.ending())
            .collect();
        // The next crew marks a turn with no stored outcome interrupted, so such a one loses
        // nothing.
        let unstored = ended
            .iter()
            .filter(|ending| ending.status != TurnStatus::Interrupted);
        Activity {
            turns: unfinished + ended.len(),
            unstored: unstored.count(),
            tickets: self.lanes.len(),
        }
    }

    /// A turn that waits for an answer gives up its place, and goes on without one.
    fn running_projects(&self) -> Vec<ProjectId> {
        let works = |running: &Running| running.remote.question().is_none();
        let busy = self
            .lanes
            .values()
            .filter(|lane| lane.running.as_ref().is_some_and(works));
        busy.map(|lane| lane.ticket.project).collect()
    }

    /// Tells a starting turn and those that run in the same checkout of each other.
    fn note_overlap(&mut self, name: &str, starting: &mut Running) {
        for lane in self.lanes.values_mut() {
            let Some(other) = &mut lane.running else {
                continue;
            };
            if other.checkout != starting.checkout {
                continue;
            }
            if other.writes() {
                starting.overlap.insert(lane.ticket.name.clone());
            }
            if starting.writes() {
                other.overlap.insert(name.to_owned());
            }
        }
    }
}

impl Engine {
    /// Refuses an action that needs the ticket's files and results to stand still.
    pub fn require_idle(&self, ticket: &TicketRecord) -> Result<()> {
        self.read().require_idle(ticket)
    }

    /// Stops a ticket's turns and its worker, and returns the numbers of those that were
    /// unfinished.
    pub async fn stop(self: &Arc<Self>, ticket: TicketId) -> Vec<u32> {
        let turns;
        let closed;
        {
            let mut state = self.lock();
            turns = state.unfinished(ticket);
            closed = self.stop_lane(&mut state, ticket, Error::stopped());
        }
        wait_for_close(closed).await;
        self.sync_outcomes().await;
        turns
    }

    /// Ends an idle ticket's warm worker.
    pub async fn close_worker(&self, ticket: TicketId) {
        let closed = self.lock().lanes.get_mut(&ticket).map(Lane::close);
        wait_for_close(closed).await;
    }

    /// Applies a change of `concurrency` or `max_warm`.
    pub fn reschedule(self: &Arc<Self>) {
        self.schedule(&mut self.lock());
    }

    /// Queues a turn that is already stored.
    pub(super) fn enqueue(self: &Arc<Self>, state: &mut State, ticket: &TicketRecord, job: Job) {
        self.feed.post(ticket, job.turn.number, Happening::Accepted);
        state.arrivals += 1;
        let lane = state
            .lanes
            .entry(ticket.id)
            .or_insert_with(|| Lane::open(self, ticket));
        lane.queue.push_back((state.arrivals, job));
        self.schedule(state);
    }

    /// Ends a ticket's queued turns with `cause`, stops its running turn and closes its worker.
    pub(super) fn stop_lane(
        self: &Arc<Self>,
        state: &mut State,
        ticket: TicketId,
        cause: Error,
    ) -> Option<oneshot::Receiver<()>> {
        let lane = state.lanes.get_mut(&ticket)?;
        if let Some(running) = &mut lane.running {
            running.stop(cause.clone());
        }
        let closed = lane.close();
        let ticket = Arc::clone(&lane.ticket);
        for (_, job) in std::mem::take(&mut lane.queue) {
            self.cut_short(state, &ticket, job.turn, job.steers, cause.clone());
        }
        // Another ticket may have been waiting for this one.
        self.schedule(state);
        Some(closed)
    }

    /// Whether a turn of this ticket that is accepted now would start at once.
    pub(super) fn can_start(&self, state: &State, ticket: &TicketRecord) -> bool {
        if state.is_busy(Some(ticket.id)) || state.is_busy(ticket.awaited_ticket()) {
            return false;
        }
        let newcomer = Waiting {
            arrival: state.arrivals + 1,
            ticket: ticket.id,
            project: ticket.project,
        };
        self.turns_to_start(state, Some(newcomer))
            .contains(&ticket.id)
    }

    /// Starts the turns that can start, and closes the warm workers past the cap.
    pub(super) fn schedule(self: &Arc<Self>, state: &mut State) {
        // While the store is failing, a new turn could neither load its session nor save its
        // result.
        if !state.outbox.is_failing() && self.require_open().is_ok() {
            for ticket in self.turns_to_start(state, None) {
                self.start(state, ticket);
            }
        }
        let max_warm = self.settings(GLOBAL).map_or(0, |global| global.max_warm);
        let idle = state
            .lanes
            .iter()
            .filter_map(|(id, lane)| Some((*id, lane.idle_since?)));
        for ticket in scheduler::workers_to_close(idle.collect(), max_warm) {
            if let Some(lane) = state.lanes.get_mut(&ticket) {
                lane.close();
            }
        }
        self.announce(state);
    }

    fn turns_to_start(&self, state: &State, newcomer: Option<Waiting>) -> Vec<TicketId> {
        let waiting: Vec<Waiting> = state
            .lanes
            .values()
            .filter_map(|lane| lane.waiting(state))
            .chain(newcomer)
            .collect();
        let running = state.running_projects();
        let at_work = waiting
            .iter()
            .map(|turn| turn.project)
            .chain(running.iter().copied());
        let limits = self.limits(at_work.collect());
        scheduler::turns_to_start(waiting, &running, &limits)
    }

    /// Unreadable settings must not strand a turn: it starts by itself, and fails with that error.
    fn limits(&self, projects: BTreeSet<ProjectId>) -> Limits {
        let store = self.store.lock();
        let limit = |project| {
            store
                .settings(project)
                .map_or(1, |settings| settings.concurrency)
        };
        Limits {
            total: limit(GLOBAL),
            total_is_fixed: store
                .settings(GLOBAL)
                .is_ok_and(|global| global.has_global_concurrency()),
            projects: projects.into_iter().map(|id| (id, limit(id))).collect(),
        }
    }

    fn start(self: &Arc<Self>, state: &mut State, id: TicketId) {
        let Some(lane) = state.lanes.get_mut(&id) else {
            return;
        };
        let Some((_, mut job)) = lane.queue.pop_front() else {
            return;
        };
        let ticket = Arc::clone(&lane.ticket);
        let number = job.turn.number;
        let mut recorder = Recorder::new(Arc::clone(self), Arc::clone(&ticket), number);
        let mut live = Live::new(move |event| recorder.record(event));
        if job.turn.plan.choice.ask {
            live = live.with_questions();
        }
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
            choice: job.turn.plan.choice.clone(),
        };
        for text in job.steers.drain(..) {
            running.remote.add_steer(text);
        }
        state.note_overlap(&ticket.name, &mut running);
        self.feed.post(&ticket, number, Happening::Started);
        if let Some(lane) = state.lanes.get_mut(&id) {
            lane.running = Some(running);
            lane.idle_since = None;
            lane.send(Order::Run(Box::new((job, live))));
        }
    }
}

async fn wait_for_close(closed: Option<oneshot::Receiver<()>>) {
    if let Some(closed) = closed {
        // The lane answers by dropping the sender.
        let _ = closed.await;
    }
}
