//! Telling subscribers what happens. A slow one misses updates, and never holds up a worker.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::broadcast;

use crate::Event;
use crate::crew::model::{Happening, ProjectId, TicketId, Update};
use crate::crew::store::TicketRecord;
use crate::sync::lock;

/// How far a subscriber may fall behind before it misses updates.
const BACKLOG: usize = 1024;

/// `None` ends the stream.
pub(in crate::crew) type Post = Option<(ProjectId, Arc<Update>)>;

pub(in crate::crew) struct Feed {
    all: broadcast::Sender<Post>,
    /// The unfinished turns that have listeners of their own.
    turns: Mutex<HashMap<(TicketId, u32), broadcast::Sender<Happening>>>,
}

impl Default for Feed {
    fn default() -> Self {
        Self {
            all: broadcast::Sender::new(BACKLOG),
            turns: Mutex::default(),
        }
    }
}

impl Feed {
    pub fn subscribe(&self) -> broadcast::Receiver<Post> {
        self.all.subscribe()
    }

    /// Listens to a turn that has not ended. The channel closes after [`Happening::Finished`].
    pub(super) fn listen(&self, ticket: TicketId, turn: u32) -> broadcast::Receiver<Happening> {
        lock(&self.turns)
            .entry((ticket, turn))
            .or_insert_with(|| broadcast::Sender::new(BACKLOG))
            .subscribe()
    }

    pub fn post(&self, ticket: &TicketRecord, turn: u32, what: Happening) {
        let mut turns = lock(&self.turns);
        if let Some(listeners) = turns.get(&(ticket.id, turn)) {
            send(listeners, what.clone());
        }
        if matches!(what, Happening::Finished { .. }) {
            turns.remove(&(ticket.id, turn));
        }
        if self.all.receiver_count() > 0 {
            let update = Update {
                name: ticket.name.clone(),
                turn,
                what,
            };
            send(&self.all, Some((ticket.project, Arc::new(update))));
        }
    }

    /// Pieces of text are the first thing that a slow listener goes without.
    pub(super) fn post_delta(&self, ticket: TicketId, turn: u32, delta: Event) {
        if let Some(listeners) = lock(&self.turns).get(&(ticket, turn))
            && listeners.len() < BACKLOG / 2
        {
            send(listeners, Happening::Worker(delta));
        }
    }

    pub(super) fn close(&self) {
        send(&self.all, None);
    }
}

fn send<T>(channel: &broadcast::Sender<T>, value: T) {
    // This fails only if nobody listens.
    let _ = channel.send(value);
}
