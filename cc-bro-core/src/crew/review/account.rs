//! What a ticket was asked and what it replied, for another worker to read.

use crate::crew::store::{Store, TicketRecord};
use crate::{Result, text};

const MAX_SECTION_BYTES: usize = 12_000;

pub(in crate::crew) struct Account {
    /// Every message, in order.
    pub instructions: String,
    /// The last reply, and why any later turn gave none.
    pub reply: String,
}

impl Account {
    pub fn of(store: &Store, ticket: &TicketRecord) -> Result<Self> {
        let mut instructions = Vec::new();
        let mut reply = String::new();
        let mut failure = None;
        for number in 1..=ticket.last_turn {
            let turn = store.turn(ticket.id, number)?;
            // A sync is neither the user's instruction, nor an account of the work.
            if turn.retried_as.is_some() || turn.plan.sync.is_some() {
                continue;
            }
            for sent in store.messages(ticket.id, number)? {
                instructions.push(sent.text);
                for file in sent.attachments {
                    instructions.push(format!("({} was attached, and is not here.)", file.name));
                }
            }
            let outcome = turn.outcome.unwrap_or_default();
            reply = outcome.reply.unwrap_or(reply);
            failure = outcome.error;
        }
        let mut reply = capped(&reply);
        if let Some(error) = failure {
            reply += &format!(
                "\n\n(Its last turn did not complete: {}.)",
                text::head(&error.message, 500)
            );
        }
        Ok(Self {
            instructions: capped(&instructions.join("\n\n")),
            reply: reply.trim_start().to_owned(),
        })
    }
}

pub(super) fn capped(section: &str) -> String {
    if section.len() <= MAX_SECTION_BYTES {
        return section.to_owned();
    }
    text::head(section, MAX_SECTION_BYTES) + " (cut short)"
}
