//! The task that owns one ticket's worker. It does one thing at a time, so a ticket never has two.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};
use tracing::Instrument;

use super::Engine;
use super::prepare::Warm;
use super::queue::Job;
use super::turn::Turn;
use crate::crew::model::TicketId;
use crate::crew::store::{Outcome, TicketRecord, TurnRecord};
use crate::{ErrorKind, Live, Remedy, Remote};

pub(super) enum Order {
    Run(Box<(Job, Live)>),
    /// The sender is dropped once the worker has gone.
    Close(Option<oneshot::Sender<()>>),
}

pub(super) fn spawn(
    engine: Arc<Engine>,
    ticket: Arc<TicketRecord>,
    orders: mpsc::UnboundedReceiver<Order>,
) {
    let guard = AbandonOnDrop {
        engine: Some(Arc::clone(&engine)),
        ticket: ticket.id,
    };
    let span = tracing::info_span!(parent: None, "ticket", name = ticket.name);
    let task = LaneTask {
        engine,
        ticket,
        warm: None,
    };
    let work = async move {
        task.serve(orders).await;
        guard.defuse();
    };
    tokio::spawn(work.instrument(span));
}

/// A task is dropped with its runtime, which a crew may outlive. Its turns must not stay running.
struct AbandonOnDrop {
    engine: Option<Arc<Engine>>,
    ticket: TicketId,
}

impl AbandonOnDrop {
    fn defuse(mut self) {
        self.engine = None;
    }
}

impl Drop for AbandonOnDrop {
    fn drop(&mut self) {
        let Some(engine) = self.engine.take() else {
            return;
        };
        let ticket = self.ticket;
        if engine.state.try_lock().is_ok() {
            engine.abandon(ticket);
            return;
        }
        // A runtime that is ending drops a new task inside `spawn`, whose caller holds the lock.
        if let Err(error) = std::thread::Builder::new().spawn(move || engine.abandon(ticket)) {
            tracing::error!(%error, "cannot end the turns of a task that was dropped");
        }
    }
}

/// Stops the ticket's running turn once `turn_seconds` have passed. Its queued turns stay.
async fn stop_when_overdue(engine: &Engine, ticket: &TicketRecord, remote: Remote) -> Infallible {
    // Settings that cannot be read fail the turn itself.
    if let Ok(settings) = engine.settings(ticket.project)
        && settings.turn_seconds > 0
    {
        let seconds = settings.turn_seconds;
        remote
            .sleep_while_working(Duration::from_secs(seconds))
            .await;
        let cause = ErrorKind::Stalled
            .because(format!("the turn was still running after {seconds} s"))
            .with_remedy(Remedy::RaiseTurnLimit {
                ticket: ticket.name.clone(),
            });
        if let Some(running) = engine.lock().running_mut(ticket.id) {
            running.stop(cause);
        }
    }
    std::future::pending().await
}

struct LaneTask {
    engine: Arc<Engine>,
    ticket: Arc<TicketRecord>,
    warm: Option<Warm>,
}

impl LaneTask {
    async fn serve(mut self, mut orders: mpsc::UnboundedReceiver<Order>) {
        let mut idle_limit = None;
        loop {
            let order = match idle_limit.take() {
                Some(limit) => tokio::time::timeout(limit, orders.recv())
                    .await
                    .unwrap_or(Some(Order::Close(None))),
                None => orders.recv().await,
            };
            match order {
                Some(Order::Run(order)) => {
                    let (job, live) = *order;
                    // Boxed, so that an idle lane does not hold the memory of a running turn.
                    Box::pin(self.run(job, live)).await;
                    idle_limit = Some(self.idle_limit());
                }
                Some(Order::Close(_closed)) => {
                    if let Some(mut warm) = self.warm.take() {
                        warm.conversation.close().await;
                    }
                    if self.retire_if_idle() {
                        return;
                    }
                }
                None => return,
            }
        }
    }

    async fn run(&mut self, job: Job, live: Live) {
        let (turn, outcome) = {
            let remote = live.remote();
            let work = Turn::run(&self.engine, &self.ticket, job, live, &mut self.warm);
            let mut work = std::pin::pin!(work);
            let work = std::future::poll_fn(|context| {
                let poll = work.as_mut().poll(context);
                self.engine.flush_unless_failing(&mut self.engine.lock());
                poll
            });
            tokio::select! {
                ended = work => ended,
                never = stop_when_overdue(&self.engine, &self.ticket, remote) => match never {},
            }
        };
        self.finish(turn, outcome);
        self.engine.sync_outcomes().await;
    }

    /// Takes the turn off the queue and ends it, in one step for every reader.
    fn finish(&self, turn: TurnRecord, mut outcome: Outcome) {
        let mut state = self.engine.lock();
        if let Some(lane) = state.lanes.get_mut(&self.ticket.id)
            && let Some(running) = lane.running.take()
        {
            if self.is_warm() {
                lane.idle_since = Some(Instant::now());
            }
            outcome.duration_ms = Some(running.elapsed_ms());
            outcome.undelivered = running.undelivered();
            if outcome
                .changes
                .as_ref()
                .is_some_and(|changes| !changes.is_empty())
            {
                outcome.overlap = running.overlap.into_iter().collect();
            }
            // A worker cannot tell a stop from a shutdown.
            if let Some(error) = &mut outcome.error
                && error.kind == ErrorKind::Stopped
                && let Some(cause) = running.stop_cause
            {
                *error = cause;
            }
        }
        super::access::require_unchanged(&turn, self.warm.as_ref(), &mut outcome);
        self.engine
            .end_turn(&mut state, &self.ticket, turn, outcome);
        self.engine.schedule(&mut state);
    }

    fn is_warm(&self) -> bool {
        self.warm
            .as_ref()
            .is_some_and(|warm| warm.conversation.is_warm())
    }

    /// How long the worker may stay warm with nothing to do.
    fn idle_limit(&self) -> Duration {
        match self.engine.settings(self.ticket.project) {
            Ok(settings) if self.is_warm() => Duration::from_secs(settings.idle_seconds),
            _ => Duration::ZERO,
        }
    }

    /// Removes the lane, unless it has been given another turn.
    fn retire_if_idle(&self) -> bool {
        let mut state = self.engine.lock();
        if !state.unfinished(self.ticket.id).is_empty() {
            return false;
        }
        state.lanes.remove(&self.ticket.id);
        self.engine.announce(&state);
        true
    }
}
