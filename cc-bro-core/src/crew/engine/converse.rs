//! A turn's second phase: one prompt to the worker, and its reply.

use super::turn::Turn;
use crate::crew::model::Schema;
use crate::{Conversation, Input, Result, Steer};

/// What a turn sends next.
pub(super) enum Prompt {
    /// The message that began the turn.
    First(Input),
    /// cc-bro's own request to mend an answer or a failed check.
    Request(String),
    /// A follow-up that came after the worker had replied.
    Steer(Steer),
}

impl Prompt {
    pub fn first(mut input: Input, schema: Option<&Schema>) -> Self {
        if let Some(schema) = schema {
            input.text += &schema.request();
        }
        Self::First(input)
    }
}

impl Turn<'_> {
    pub async fn converse(
        &mut self,
        conversation: &mut Conversation,
        prompt: Prompt,
        schema: Option<&Schema>,
    ) -> Result<()> {
        let (mut input, steer) = match prompt {
            Prompt::First(input) => (input, None),
            Prompt::Request(text) => (text.into(), None),
            Prompt::Steer(steer) => (steer.text.into(), Some(steer.id)),
        };
        input.schema = schema.map(|schema| schema.value().clone());
        // The worker may now change what these were about.
        self.outcome.reply = None;
        self.outcome.answer = None;
        self.outcome.check = None;
        let reply = conversation.run(input, steer, &mut self.live).await?;
        self.outcome.reply = Some(reply);
        Ok(())
    }

    /// Closes the turn to further messages.
    pub fn seal(&self) {
        if let Some(running) = self.engine.lock().running_mut(self.ticket.id) {
            running.sealed = true;
        }
    }

    /// Returns a message that has yet to reach the model or, if there is none, seals the turn.
    ///
    /// Messages join under the same lock, so each is either returned here or gets a turn of its own.
    pub fn seal_or_take_steer(&self) -> Option<Steer> {
        let mut state = self.engine.lock();
        let running = state.running_mut(self.ticket.id)?;
        let steer = running.remote.undelivered().into_iter().next();
        if steer.is_none() {
            running.sealed = true;
        }
        steer
    }
}
