//! The task that owns one ticket's worker. It does one thing at a time, so a ticket never has two processes.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{mpsc, oneshot};

use super::turn::{Run, Warm};
use super::{Engine, Job, fail};
use crate::crew::Status;
use crate::crew::store::TicketRecord;
use crate::sync::lock;
use crate::{ErrorKind, Live};

pub(super) enum Order {
    Run(Box<(Job, Live)>),
    /// The sender is dropped once the worker has gone.
    Close(Option<oneshot::Sender<()>>),
}

pub(super) async fn drive(engine: Arc<Engine>, ticket: Arc<TicketRecord>, mut orders: mpsc::UnboundedReceiver<Order>) {
    let mut warm: Option<Warm> = None;
    let mut expiry = None;
    loop {
        let order = match expiry.take() {
            Some(idle) => tokio::time::timeout(idle, orders.recv()).await.unwrap_or(Some(Order::Close(None))),
            None => orders.recv().await,
        };
        match order {
            Some(Order::Run(order)) => expiry = Some(Box::pin(run(&engine, &ticket, *order, &mut warm)).await),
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
) -> std::time::Duration {
    let (mut turn, outcome) = Run { engine, ticket, job, live }.perform(warm).await;
    let is_warm = warm.as_mut().is_some_and(|warm| warm.conversation.is_warm());
    let mut state = lock(&engine.state);
    let running = state.lanes.get_mut(&ticket.id).and_then(|lane| {
        lane.idle_since = is_warm.then(Instant::now);
        lane.running.take()
    });
    let mut stop_cause = None;
    if let Some(running) = running {
        turn.result.duration_ms = running.started.elapsed().as_millis().try_into().ok();
        if turn.result.changes.as_ref().is_some_and(|changes| !changes.is_empty()) {
            turn.result.overlap = running.overlap.into_iter().collect();
        }
        stop_cause = running.stop_cause;
    }
    match outcome {
        Ok(()) => turn.result.status = Status::Completed,
        Err(error) if error.kind == ErrorKind::Stopped => fail(&mut turn, stop_cause.unwrap_or(error)),
        Err(error) => fail(&mut turn, error),
    }
    engine.end_turn(&mut state, ticket.id, turn);
    engine.schedule(&mut state);
    let settings = state.settings(ticket.project).ok().filter(|_| is_warm);
    settings.map(|settings| settings.seconds("idle_seconds")).unwrap_or_default()
}
