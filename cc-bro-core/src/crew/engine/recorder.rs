//! Storing and publishing a running turn's events.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::Engine;
use super::outbox::{Outbox, Write};
use crate::crew::model::{Entry, Happening};
use crate::crew::store::TicketRecord;
use crate::{Event, StepState, text};

/// How much of each message from the model is kept as an entry. The reply is stored whole, apart.
const MAX_TEXT_BYTES: usize = 16 << 10;

/// How much of the current step a list shows.
const MAX_LISTED_STEP_BYTES: usize = 160;

/// Steps that begin and never end must not pile up.
const MAX_OPEN_STEPS: usize = 1000;

pub(super) struct Recorder {
    engine: Arc<Engine>,
    ticket: Arc<TicketRecord>,
    turn: u32,
    /// How many entries the turn has made.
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
        if let Event::Delta { .. } = event {
            self.engine
                .feed
                .post_delta(self.ticket.id, self.turn, event);
            return;
        }
        if let Event::Text { text }
        | Event::Retry { reason: text }
        | Event::Warning { message: text } = &mut event
        {
            *text = text::head(text, MAX_TEXT_BYTES);
        }
        let engine = Arc::clone(&self.engine);
        let mut state = engine.lock();
        if state.outbox.is_full() {
            engine.flush_unless_failing(&mut state);
        }
        self.store(&mut state.outbox, &event);
        if let Some(step) = listed_step(&event)
            && let Some(running) = state.running_mut(self.ticket.id)
        {
            running.step = Some(text::head(&step, MAX_LISTED_STEP_BYTES));
        }
        let changes_queue = matches!(event, Event::Question(_) | Event::Answered { .. });
        engine
            .feed
            .post(&self.ticket, self.turn, Happening::Worker(event));
        if changes_queue {
            engine.schedule(&mut state);
        }
    }

    fn store(&mut self, outbox: &mut Outbox, event: &Event) {
        let ticket = self.ticket.id;
        match event {
            // The outcome has the total.
            Event::Usage(_) => {}
            Event::Quota(window) => {
                let worker = self.ticket.worker.clone();
                let window = window.clone();
                outbox.push(ticket, Write::Quota { worker, window });
            }
            Event::Session { id } => outbox.push(ticket, Write::Session(id.clone())),
            Event::Delivered { steer } => {
                outbox.push(
                    ticket,
                    Write::Delivered {
                        turn: self.turn,
                        steer: *steer,
                    },
                );
                outbox.push(ticket, self.entry(event, None));
            }
            Event::Step(step) => {
                let earlier = self.open_steps.remove(&step.id);
                if step.state == StepState::Running && self.open_steps.len() < MAX_OPEN_STEPS {
                    let place = earlier.unwrap_or(self.entries);
                    self.open_steps.insert(step.id.clone(), place);
                }
                outbox.push(ticket, self.entry(event, earlier));
            }
            _ => outbox.push(ticket, self.entry(event, None)),
        }
    }

    /// The write that adds an entry, or that replaces the one at `earlier`.
    fn entry(&mut self, event: &Event, earlier: Option<i64>) -> Write {
        let turn = self.turn;
        let entry = Entry {
            at: Timestamp::now(),
            event: event.clone(),
        };
        if let Some(place) = earlier {
            return Write::ChangedEntry { turn, place, entry };
        }
        let place = self.entries;
        self.entries += 1;
        Write::NewEntry { turn, place, entry }
    }
}

fn listed_step(event: &Event) -> Option<String> {
    match event {
        Event::Step(step) => Some(step.to_string()),
        Event::Retry { reason } => Some(format!("retrying: {reason}")),
        _ => None,
    }
}
