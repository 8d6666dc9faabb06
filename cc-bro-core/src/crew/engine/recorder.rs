//! Storing and publishing a running turn's events.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::Engine;
use super::outbox::{Outbox, Write};
use crate::crew::store::TicketRecord;
use crate::crew::{Entry, Happening};
use crate::sync::lock;
use crate::{Event, StepState, text};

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
        Self {
            engine,
            ticket,
            turn,
            entries: 0,
            open_steps: HashMap::new(),
        }
    }

    pub fn record(&mut self, mut event: Event) {
        if let Event::Text { text }
        | Event::Retry { reason: text }
        | Event::Warning { message: text } = &mut event
        {
            *text = text::head(text, MAX_TEXT_BYTES);
        }
        let engine = Arc::clone(&self.engine);
        let mut state = lock(&engine.state);
        if state.outbox.is_full() {
            engine.flush_unless_failing(&mut state);
        }
        self.note(&mut state.outbox, &event);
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

    fn note(&mut self, outbox: &mut Outbox, event: &Event) {
        let (ticket, turn, mut earlier) = (self.ticket.id, self.turn, None);
        match event {
            Event::Usage(_) => return,
            Event::Session { id } => return outbox.push(ticket, Write::Session(id.clone())),
            Event::Delivered { steer } => outbox.push(
                ticket,
                Write::Delivered {
                    turn,
                    steer: *steer,
                },
            ),
            Event::Step(step) => {
                earlier = self.open_steps.remove(&step.id);
                if step.state == StepState::Running && self.open_steps.len() < MAX_OPEN_STEPS {
                    self.open_steps
                        .insert(step.id.clone(), earlier.unwrap_or(self.entries));
                }
            }
            _ => {}
        }
        let (place, is_new) = (earlier.unwrap_or(self.entries), earlier.is_none());
        self.entries += i64::from(is_new);
        let entry = Entry {
            at: Timestamp::now(),
            event: event.clone(),
        };
        outbox.push(
            ticket,
            Write::Entry {
                turn,
                place,
                is_new,
                entry,
            },
        );
    }
}
