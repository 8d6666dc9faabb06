//! A turn's second phase: one prompt to the worker, and its reply.

use super::turn::Turn;
use crate::crew::model::Schema;
use crate::{Conversation, Input, Result, Steer};

/// What a turn sends next.
pub(super) enum Prompt {
    /// The message that began the turn.
    First(Input),
    /// cc-bro's own request for an answer that fits the schema.
    Repair(String),
    /// cc-bro's own request to mend what failed the check.
    Fix(String),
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
        let is_fix = matches!(prompt, Prompt::Fix(_));
        let (mut input, steer) = match prompt {
            Prompt::First(input) => (input, None),
            Prompt::Repair(text) | Prompt::Fix(text) => (text.into(), None),
            Prompt::Steer(steer) => (steer.text.into(), Some(steer.id)),
        };
        // The worker may now change the files that the check saw.
        self.outcome.check = None;
        self.outcome.fix_reply = None;
        if !is_fix {
            input.schema = schema.map(|schema| schema.value().clone());
            self.outcome.reply = None;
            self.outcome.answer = None;
        }
        let remote = self.live.remote();
        let delivered = remote.delivered();
        let reply = conversation.run(input, steer, &mut self.live).await?;
        // "Fixed it" must not replace the reply that described the work. An answer to the user
        // does.
        if is_fix && remote.delivered() == delivered {
            self.outcome.fix_reply = Some(reply);
        } else {
            self.outcome.reply = Some(reply);
            self.outcome.answer = None;
        }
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
    /// Messages join under the same lock, so each is either returned here or gets a turn of its
    /// own.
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
