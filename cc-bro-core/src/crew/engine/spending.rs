//! Counting what a turn used, and saying what to do when a worker's allowance is spent.

use jiff::Timestamp;

use crate::crew::store::{Store, TicketRecord, TurnRecord};
use crate::crew::workers::Allowance;
use crate::{Error, Remedy, Result};

/// Adds a turn that has ended to its project's totals and to its worker's allowance.
pub(super) fn record(store: &Store, ticket: &TicketRecord, turn: &TurnRecord) -> Result<()> {
    let (Some(outcome), Some(started_at)) = (&turn.outcome, turn.started_at) else {
        return Ok(());
    };
    let now = Timestamp::now();
    let model = turn.plan.choice.model.as_deref().unwrap_or_default();
    store.add_usage(ticket.project, &ticket.worker, model, now, outcome.usage)?;
    Allowance::edit(store, &ticket.worker, |allowance| {
        allowance.note_turn(outcome, started_at, now);
    })
}

/// Adds to a quota error when the allowance renews, and who could take over until then.
pub(super) fn explain_quota(store: &Store, ticket: &TicketRecord, error: Error) -> Result<Error> {
    let now = Timestamp::now();
    let spent = |worker| Allowance::load(store, worker).map(|allowance| allowance.spent(now));
    let reported = spent(&ticket.worker)?.and_then(|spent| spent.resets_at);
    let settings = store.settings(ticket.project)?;
    let mut workers = Vec::new();
    for worker in &settings.allow {
        if *worker != ticket.worker && spent(worker)?.is_none() {
            workers.push(worker.clone());
        }
    }
    let resets_at = error.resets_at.or(reported);
    Ok(error
        .with_reset(resets_at)
        .with_remedy(Remedy::WaitOrHandOver {
            ticket: ticket.name.clone(),
            workers,
        }))
}
