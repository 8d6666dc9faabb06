//! How each worker and model has done in the user's own tickets.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::crew::model::{Choice, TurnStatus};
use crate::crew::store::{Document, Outcome, Store, TicketRecord, is_unreadable_record};

/// Fewer turns, or accepted tickets, than this say nothing.
const ENOUGH: u32 = 5;
const TIMED_TURNS: usize = 99;

/// A worker's or a model's results. Turns that were stopped or interrupted do not count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct TrackRecord {
    /// The turns run.
    pub turns: u32,
    /// The share of them that completed, from 0 to 1.
    pub completed: f64,
    /// The share of done tickets that needed no follow-up; `None` until five are done.
    pub accepted_first_try: Option<f64>,
    /// The median time of the latest completed turns.
    pub median_ms: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Tally {
    turns: u32,
    completed: u32,
    accepted: u32,
    accepted_first_try: u32,
    latest_ms: VecDeque<u64>,
}

/// One worker's tallies, by model. They are kept up as turns end, so that the roster reads no
/// history.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Records(BTreeMap<String, Tally>);

impl Document for Records {
    const KIND: &'static str = "record";
}

impl Records {
    /// Statistics are not worth failing for, so those that cannot be read begin again.
    pub fn load(store: &Store, worker: &str) -> Result<Self> {
        match store.document(worker) {
            Err(error) if is_unreadable_record(&error) => {
                tracing::warn!(worker, %error, "a track record cannot be read, and begins again");
                Ok(Self::default())
            }
            records => Ok(records?.unwrap_or_default()),
        }
    }

    /// The record of the models that `counts` picks.
    pub fn total(&self, counts: impl Fn(&str) -> bool) -> Option<TrackRecord> {
        let tallies: Vec<&Tally> = self
            .0
            .iter()
            .filter(|(model, _)| counts(model))
            .map(|(_, tally)| tally)
            .collect();
        let sum = |field: fn(&Tally) -> u32| tallies.iter().map(|tally| field(tally)).sum::<u32>();
        let mut times: Vec<u64> = tallies
            .iter()
            .flat_map(|tally| &tally.latest_ms)
            .copied()
            .collect();
        times.sort_unstable();
        let turns = sum(|tally| tally.turns);
        Some(TrackRecord {
            turns,
            completed: share(sum(|tally| tally.completed), turns)?,
            accepted_first_try: share(
                sum(|tally| tally.accepted_first_try),
                sum(|tally| tally.accepted),
            ),
            median_ms: times.get(times.len() / 2).copied(),
        })
    }
}

/// To two places, if `whole` is enough to say anything.
fn share(part: u32, whole: u32) -> Option<f64> {
    if whole < ENOUGH {
        return None;
    }
    Some((100.0 * f64::from(part) / f64::from(whole)).round() / 100.0)
}

fn count(
    store: &Store,
    worker: &str,
    choice: &Choice,
    change: impl FnOnce(&mut Tally),
) -> Result<()> {
    let mut records = Records::load(store, worker)?;
    let model = choice.model.clone().unwrap_or_default();
    change(records.0.entry(model).or_default());
    store.put_document(worker, &records)
}

pub(in crate::crew) fn record_turn(
    store: &Store,
    worker: &str,
    choice: &Choice,
    outcome: &Outcome,
) -> Result<()> {
    if !matches!(outcome.status, TurnStatus::Completed | TurnStatus::Failed) {
        return Ok(());
    }
    count(store, worker, choice, |tally| {
        tally.turns += 1;
        if outcome.status == TurnStatus::Completed {
            tally.completed += 1;
            tally.latest_ms.push_front(outcome.duration_ms.unwrap_or(0));
            tally.latest_ms.truncate(TIMED_TURNS);
        }
    })
}

/// Counts a ticket the first time that it is marked done.
pub(in crate::crew) fn record_acceptance(store: &Store, ticket: &TicketRecord) -> Result<()> {
    if ticket.accepted || ticket.is_review() {
        return Ok(());
    }
    let ending = store.ending(ticket.id, ticket.last_turn)?;
    let completed = ending.is_some_and(|ending| ending.status == TurnStatus::Completed);
    let passed = ticket.checked.as_ref().is_none_or(|check| check.passed);
    count(store, &ticket.worker, &ticket.choice, |tally| {
        tally.accepted += 1;
        if completed && passed && ticket.messages == 1 {
            tally.accepted_first_try += 1;
        }
    })
}
