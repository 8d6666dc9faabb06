//! What running turns have yet to get into the store.
//!
//! It is written before a turn's task sleeps and before anyone reads, so a burst of steps takes one transaction. If
//! the store fails, as on a full disk, it stays here: no turn starts, results are read from here, and writing is
//! tried again until it works.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::{Engine, State, ending};
use crate::crew::store::{Store, TicketId, TurnRecord};
use crate::crew::{Entry, TurnResult};
use crate::{Error, Result};

/// Past this many writes they are flushed at once, and if that fails further entries are dropped.
const CAPACITY: usize = 500;

/// No event tells that a disk has room again.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

pub(super) enum Write {
    Begin(Box<TurnRecord>),
    Session(String),
    Delivered {
        turn: u32,
        steer: u32,
    },
    Entry {
        turn: u32,
        place: i64,
        is_new: bool,
        entry: Entry,
    },
    End(Box<TurnRecord>),
}

impl Write {
    fn apply(&mut self, store: &Store, ticket: TicketId) -> Result<()> {
        match self {
            Self::Begin(turn) => store.put_turn(ticket, turn),
            Self::Session(id) => store
                .edit_ticket(ticket, |ticket| ticket.session = Some(id.clone()))
                .map(drop),
            Self::Delivered { turn, steer } => store.mark_delivered(ticket, *turn, *steer),
            Self::Entry {
                turn,
                place,
                is_new: true,
                entry,
            } => store.add_entry(ticket, *turn, *place, entry),
            Self::Entry {
                turn, place, entry, ..
            } => store.replace_entry(ticket, *turn, *place, entry),
            Self::End(turn) => ending::save(store, ticket, turn),
        }
    }
}

#[derive(Default)]
pub(in crate::crew) struct Outbox {
    writes: Vec<(TicketId, Write)>,
    /// Why the last flush failed, if it did.
    failure: Option<Error>,
    /// The tickets whose running turn has had an entry dropped.
    gaps: HashSet<TicketId>,
}

impl Outbox {
    pub(super) fn push(&mut self, ticket: TicketId, write: Write) {
        match write {
            Write::Entry { .. } if self.is_full() && self.failure.is_some() => {
                _ = self.gaps.insert(ticket)
            }
            write => self.writes.push((ticket, write)),
        }
    }

    /// Whether an entry of the ticket was dropped since this was last asked.
    pub(super) fn take_gap(&mut self, ticket: TicketId) -> bool {
        self.gaps.remove(&ticket)
    }

    pub(super) fn has_delivery(&self, ticket: TicketId, number: u32, place: u32) -> bool {
        let is_it = |write: &Write| matches!(write, Write::Delivered { turn, steer } if (*turn, *steer) == (number, place));
        self.writes
            .iter()
            .any(|(id, write)| *id == ticket && is_it(write))
    }

    pub(super) fn is_full(&self) -> bool {
        self.writes.len() >= CAPACITY
    }

    /// The store's error, while it is failing.
    pub fn require_flushed(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// The result of a turn that has ended, if the store does not have it.
    pub fn result(&self, ticket: TicketId, number: u32) -> Option<&TurnResult> {
        self.results()
            .find(|(id, result)| *id == ticket && result.turn == number)
            .map(|(_, result)| result)
    }

    pub(super) fn results(&self) -> impl Iterator<Item = (TicketId, &TurnResult)> {
        self.writes
            .iter()
            .filter_map(|(ticket, write)| match write {
                Write::End(turn) => Some((*ticket, &turn.result)),
                _ => None,
            })
    }
}

impl Engine {
    pub(super) fn flush(self: &Arc<Self>, state: &mut State) {
        let State { store, outbox, .. } = state;
        if outbox.writes.is_empty() {
            return;
        }
        let has_results = outbox.results().next().is_some();
        let write = |store: &Store| {
            outbox
                .writes
                .iter_mut()
                .try_for_each(|(id, write)| write.apply(store, *id))
        };
        let outcome = if has_results {
            store.synced(write)
        } else {
            store.atomically(write)
        };
        if outcome.is_ok() {
            outbox.writes = Vec::new();
        }
        match (
            std::mem::replace(&mut outbox.failure, outcome.err()),
            &outbox.failure,
        ) {
            (Some(_), None) => self.schedule(state),
            (None, Some(_)) => {
                let engine = Arc::downgrade(self);
                let _ = std::thread::Builder::new().spawn(move || retry(&engine));
                self.announce(state);
            }
            _ => {}
        }
    }

    /// A failing store is asked again by readers and by the clock, but not at each step.
    pub(super) fn flush_unless_failing(self: &Arc<Self>, state: &mut State) {
        if state.outbox.failure.is_none() {
            self.flush(state);
        }
    }
}

fn retry(engine: &Weak<Engine>) {
    loop {
        std::thread::sleep(RETRY_INTERVAL);
        let Some(engine) = engine.upgrade().filter(|engine| !engine.is_closed()) else {
            return;
        };
        if engine.state().outbox.failure.is_none() {
            return;
        }
    }
}
