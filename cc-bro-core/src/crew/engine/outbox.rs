//! What running turns have yet to get into the store.
//!
//! It is written before a turn's task sleeps and before anyone reads, so a burst of steps takes one
//! transaction. If the store fails, as on a full disk, it stays here: no turn starts, results are
//! read from here, and writing is tried again until it works.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::{Engine, State, ending};
use crate::crew::model::{Entry, TicketId};
use crate::crew::store::{Store, TurnRecord, is_unreadable_record};
use crate::crew::workers::Allowance;
use crate::{Error, QuotaWindow, Result};

/// Past this many writes they are flushed at once, and if that fails further entries are dropped.
const CAPACITY: usize = 500;

/// No event tells that a disk has room again.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

pub(super) enum Write {
    /// A turn as it stands, with its outcome if it has ended.
    Turn(Box<TurnRecord>),
    Session(String),
    Quota {
        worker: String,
        window: QuotaWindow,
    },
    Delivered {
        turn: u32,
        steer: u32,
    },
    NewEntry {
        turn: u32,
        place: i64,
        entry: Entry,
    },
    ChangedEntry {
        turn: u32,
        place: i64,
        entry: Entry,
    },
}

impl Write {
    fn apply(&self, store: &Store, ticket: TicketId) -> Result<()> {
        match self {
            Self::Turn(turn) => ending::save(store, ticket, turn),
            Self::Session(id) => {
                store.edit_ticket(ticket, |ticket| ticket.session = Some(id.clone()))?;
                Ok(())
            }
            Self::Quota { worker, window } => {
                Allowance::edit(store, worker, |allowance| allowance.report(window.clone()))
            }
            Self::Delivered { turn, steer } => store.mark_delivered(ticket, *turn, *steer),
            Self::NewEntry { turn, place, entry } => store.add_entry(ticket, *turn, *place, entry),
            Self::ChangedEntry { turn, place, entry } => {
                store.replace_entry(ticket, *turn, *place, entry)
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Outbox {
    writes: Vec<(TicketId, Write)>,
    /// Why the store did not take the writes, until it does.
    failure: Option<Error>,
    /// The tickets whose running turn has had an entry dropped.
    gaps: HashSet<TicketId>,
}

impl Outbox {
    pub fn push(&mut self, ticket: TicketId, write: Write) {
        let is_entry = matches!(
            write,
            Write::NewEntry { .. } | Write::ChangedEntry { .. } | Write::Quota { .. }
        );
        if is_entry && self.is_full() && self.is_failing() {
            self.gaps.insert(ticket);
        } else {
            self.writes.push((ticket, write));
        }
    }

    /// Whether an entry of the ticket was dropped since this was last asked.
    pub fn take_gap(&mut self, ticket: TicketId) -> bool {
        self.gaps.remove(&ticket)
    }

    pub fn is_full(&self) -> bool {
        self.writes.len() >= CAPACITY
    }

    pub fn is_failing(&self) -> bool {
        self.failure.is_some()
    }

    /// The store's error, while it is failing.
    pub fn require_flushed(&self) -> Result<()> {
        match &self.failure {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }

    /// The turns that have ended, though the store does not say so yet.
    pub fn ended_turns(&self) -> impl Iterator<Item = (TicketId, &TurnRecord)> {
        self.writes
            .iter()
            .filter_map(|(ticket, write)| match write {
                Write::Turn(turn) if turn.outcome.is_some() => Some((*ticket, &**turn)),
                _ => None,
            })
    }

    pub fn ended_turns_of(&self, ticket: TicketId) -> impl Iterator<Item = &TurnRecord> {
        self.ended_turns()
            .filter(move |(id, _)| *id == ticket)
            .map(|(_, turn)| turn)
    }

    /// Writes everything in one transaction, or nothing.
    pub fn write_to(&mut self, store: &Store) -> Result<()> {
        if self.writes.is_empty() {
            return Ok(());
        }
        store.transaction(|store| {
            for (ticket, write) in &self.writes {
                match write.apply(store, *ticket) {
                    // Trying again could never help, and every other ticket would wait for it.
                    Err(error) if is_unreadable_record(&error) => {
                        tracing::warn!(ticket, %error, "a write was skipped");
                    }
                    outcome => outcome?,
                }
            }
            Ok(())
        })?;
        if self.ended_turns().next().is_some() {
            store.request_sync();
        }
        self.writes = Vec::new();
        self.failure = None;
        Ok(())
    }
}

impl Engine {
    /// Writes the outbox. When that first fails, it starts a thread that goes on trying.
    pub(super) fn flush(self: &Arc<Self>, state: &mut State) {
        let Err(error) = state.outbox.write_to(&self.store.lock()) else {
            return;
        };
        if !state.outbox.is_failing() {
            tracing::warn!(%error, "the store is failing; no turn starts until it works again");
            // A task would end with its runtime, which the crew may outlive.
            let engine = Arc::downgrade(self);
            if let Err(error) = std::thread::Builder::new().spawn(move || await_recovery(&engine)) {
                tracing::error!(%error, "cannot start the thread that waits for the store");
            }
        }
        state.outbox.failure = Some(error);
        self.announce(state);
    }

    /// A failing store is asked again by readers and by the clock, but not at each step.
    pub(super) fn flush_unless_failing(self: &Arc<Self>, state: &mut State) {
        if !state.outbox.is_failing() {
            self.flush(state);
        }
    }

    /// Puts the outcomes that the store has taken on the disk.
    pub(super) async fn sync_outcomes(&self) {
        if let Err(error) = self.store.sync().await {
            tracing::warn!(%error, "a turn's result may not be on the disk");
        }
    }
}

/// Tries the store until it takes the outbox, and then starts the turns that were held back.
fn await_recovery(engine: &Weak<Engine>) {
    loop {
        std::thread::sleep(RETRY_INTERVAL);
        let Some(engine) = engine.upgrade().filter(|engine| !engine.is_closed()) else {
            return;
        };
        let mut state = engine.lock();
        engine.flush(&mut state);
        if state.outbox.is_failing() {
            continue;
        }
        engine.schedule(&mut state);
        drop(state);
        if let Err(error) = engine.store.sync_blocking() {
            tracing::warn!(%error, "a turn's result may not be on the disk");
        }
        return;
    }
}
