//! Telling subscribers what happens. A slow one misses updates, and never holds up a worker.

use std::sync::Arc;

use tokio::sync::broadcast;

use crate::crew::model::{Happening, ProjectId, Update};
use crate::crew::store::TicketRecord;

/// How far a subscriber may fall behind before it misses updates.
const BACKLOG: usize = 1024;

/// `None` ends the stream.
pub(in crate::crew) type Post = Option<(ProjectId, Arc<Update>)>;

pub(in crate::crew) struct Feed {
    all: broadcast::Sender<Post>,
}

impl Default for Feed {
    fn default() -> Self {
        Self {
            all: broadcast::Sender::new(BACKLOG),
        }
    }
}

impl Feed {
    pub fn subscribe(&self) -> broadcast::Receiver<Post> {
        self.all.subscribe()
    }

    pub fn post(&self, ticket: &TicketRecord, turn: u32, what: Happening) {
        if self.all.receiver_count() == 0 {
            return;
        }
        let update = Update {
            name: ticket.name.clone(),
            turn,
            what,
        };
        // Sending fails only if nobody listens.
        let _ = self.all.send(Some((ticket.project, Arc::new(update))));
    }

    pub(super) fn close(&self) {
        // Sending fails only if nobody listens.
        let _ = self.all.send(None);
    }
}
