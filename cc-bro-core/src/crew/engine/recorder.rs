//! Storing and publishing a running turn's events.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::Engine;
use crate::crew::store::{Store, TicketRecord};
use crate::crew::{Entry, Happening};
use crate::sync::lock;
use crate::{Event, Result, StepState, text};

/// How much of each message from the model is kept as an entry. The reply is stored whole, apart.
const MAX_TEXT_BYTES: usize = 16 << 10;

/// Steps that begin and never end must not pile up.
const MAX_OPEN_STEPS: usize = 1000;

pub(super) struct Recorder {
    engine: Arc<Engine>,
    ticket: Arc<TicketRecord>,
    turn: u32,
    entries: i64,
    /// The entry of each step that has begun.
    open_steps: HashMap<String, i64>,
}

impl Recorder {
    pub fn new(engine: Arc<Engine>, ticket: Arc<TicketRecord>, turn: u32) -> Self {
        Self { engine, ticket, turn, entries: 0, open_steps: HashMap::new() }
    }

    pub fn record(&mut self, mut event: Event) {
        if let Event::Text { text } | Event::Retry { reason: text } | Event::Warning { message: text } = &mut event {
            *text = text::head(text, MAX_TEXT_BYTES);
        }
        let engine = Arc::clone(&self.engine);
        let mut state = lock(&engine.state);
        // A full disk must not cost the worker its turn. The session ID is stored again with the result.
        let _ = self.store(&state.store, &event);
        let doing = match &event {
            Event::Step(step) => Some(step.to_string()),
            Event::Retry { reason } => Some(format!("retrying: {reason}")),
            _ => None,
        };
        if let (Some(doing), Some(running)) = (doing, state.running_mut(self.ticket.id)) {
            running.step = Some(text::head(&doing, 160));
        }
        engine.post(&self.ticket, self.turn, Happening::Worker(event));
    }

    fn store(&mut self, store: &Store, event: &Event) -> Result<()> {
        let (ticket, turn) = (self.ticket.id, self.turn);
        let entry = Entry { at: Timestamp::now(), event: event.clone() };
        match event {
            Event::Usage(_) => return Ok(()),
            Event::Session { id } => {
                return store.edit_ticket(ticket, |ticket| ticket.session = Some(id.clone())).map(drop);
            }
            Event::Delivered { steer } => store.mark_delivered(ticket, turn, *steer)?,
            Event::Step(step) => {
                let earlier = self.open_steps.remove(&step.id);
                if step.state == StepState::Running && self.open_steps.len() < MAX_OPEN_STEPS {
                    self.open_steps.insert(step.id.clone(), earlier.unwrap_or(self.entries));
                }
                if let Some(place) = earlier {
                    return store.replace_entry(ticket, turn, place, &entry);
                }
            }
            _ => {}
        }
        self.entries += 1;
        store.add_entry(ticket, turn, self.entries - 1, &entry)
    }
}
