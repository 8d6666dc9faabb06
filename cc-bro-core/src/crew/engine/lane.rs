//! The task that owns one ticket's worker. It does one thing at a time, so a ticket never has two processes.

use std::sync::Arc;
use std::task::Context;
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};

use super::turn::{Run, Warm};
use super::{Engine, Job};
use crate::crew::store::TicketRecord;
use crate::sync::lock;
use crate::{ErrorKind, Live};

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
    let mut watch = Abandonment(Some((Arc::clone(&engine), Arc::clone(&ticket))));
    tokio::spawn(async move {
        drive(engine, ticket, orders).await;
        watch.call_off();
    });
}

/// A task is dropped with its runtime, which a crew may outlive. Its turns must not stay running.
struct Abandonment(Option<(Arc<Engine>, Arc<TicketRecord>)>);

impl Abandonment {
    fn call_off(&mut self) {
        self.0 = None;
    }
}

impl Drop for Abandonment {
    fn drop(&mut self) {
        let Some((engine, ticket)) = self.0.take() else {
            return;
        };
        if engine.state.try_lock().is_ok() {
            return engine.abandon(&ticket);
        }
        // A runtime that is ending drops a new task inside `spawn`, whose caller has the state locked.
        let _ = std::thread::Builder::new().spawn(move || engine.abandon(&ticket));
    }
}

async fn drive(
    engine: Arc<Engine>,
    ticket: Arc<TicketRecord>,
    mut orders: mpsc::UnboundedReceiver<Order>,
) {
    let mut warm: Option<Warm> = None;
    let mut expiry = None;
    loop {
        let order = match expiry.take() {
            Some(idle) => tokio::time::timeout(idle, orders.recv())
                .await
                .unwrap_or(Some(Order::Close(None))),
            None => orders.recv().await,
        };
        match order {
            Some(Order::Run(order)) => {
                expiry = Some(Box::pin(run(&engine, &ticket, *order, &mut warm)).await)
            }
            Some(Order::Close(closed)) => {
                if let Some(mut warm) = warm.take() {
                    warm.conversation.close().await;
                }
                let mut state = lock(&engine.state);
                let idle = state.unfinished(ticket.id).is_empty();
                if idle {
                    state.lanes.remove(&ticket.id);
                    engine.announce(&state);
                    return;
                }
                drop(closed);
            }
            None => return,
        }
    }
}

/// Runs a turn to its end, and returns how long its worker may then stay warm.
async fn run(
    engine: &Arc<Engine>,
    ticket: &TicketRecord,
    (job, live): (Job, Live),
    warm: &mut Option<Warm>,
) -> Duration {
    let (mut turn, outcome) = {
        let mut work = std::pin::pin!(
            Run {
                engine,
                ticket,
                job,
                live
            }
            .perform(warm)
        );
        let work_then_flush = |context: &mut Context| {
            let poll = work.as_mut().poll(context);
            engine.flush_unless_failing(&mut lock(&engine.state));
            poll
        };
        std::future::poll_fn(work_then_flush).await
    };
    let is_warm = warm
        .as_ref()
        .is_some_and(|warm| warm.conversation.is_warm());
    let mut state = lock(&engine.state);
    let running = state.lanes.get_mut(&ticket.id).and_then(|lane| {
        lane.idle_since = is_warm.then(Instant::now);
        lane.running.take()
    });
    let mut stop_cause = None;
    if let Some(running) = running {
        turn.result.duration_ms = running.started.elapsed().as_millis().try_into().ok();
        if turn
            .result
            .changes
            .as_ref()
            .is_some_and(|changes| !changes.is_empty())
        {
            turn.result.overlap = running.overlap.into_iter().collect();
        }
        stop_cause = running.stop_cause;
    }
    let outcome = outcome.map_err(|error| {
        stop_cause
            .filter(|_| error.kind == ErrorKind::Stopped)
            .unwrap_or(error)
    });
    engine.end_turn(&mut state, ticket, turn, outcome);
    engine.schedule(&mut state);
    let settings = state.settings(ticket.project).ok().filter(|_| is_warm);
    settings
        .map(|settings| Duration::from_secs(settings.idle_seconds))
        .unwrap_or_default()
}
