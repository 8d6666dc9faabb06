//! Whether a message may be sent, and whether it may join the running turn.

use super::Message;
use super::answer::Schema;
use super::engine::State;
use super::roster::Worker;
use super::settings::Settings;
use super::store::{Choice, Plan, TicketRecord};
use crate::input::admit_text;
use crate::{Access, ErrorKind, Remedy, Result};

const MAX_FIX_ROUNDS: u32 = 20;

/// Messages past this many wait for a turn of their own.
const MAX_JOINED: usize = 1000;

pub(super) fn admit_follow_up(
    ticket: TicketRecord,
    message: &Message,
    is_new_review: bool,
) -> Result<TicketRecord> {
    let name = &ticket.name;
    let cause = match &message.worker {
        _ if is_new_review => format!("there is already a ticket named {name}"),
        Some(other) if *other != ticket.worker => {
            format!("{name} belongs to {}, not {other}", ticket.worker)
        }
        _ if message.worktree => {
            format!("{name} has begun, and only a ticket's first message can ask for a worktree")
        }
        _ if ticket.review_of.is_some()
            && message
                .access
                .is_some_and(|access| access != Access::ReadOnly) =>
        {
            format!("{name} is a review, which stays read-only")
        }
        _ => return Ok(ticket),
    };
    Err(ErrorKind::Invalid
        .because(cause)
        .with_hint("Leave that option out, or use a new ticket name."))
}

/// Everything about the turn that needs no word from the CLI.
pub(super) fn plan(
    message: &Message,
    ticket: &TicketRecord,
    worker: &Worker,
    settings: &Settings,
) -> Result<Plan> {
    let access = message.access.unwrap_or(ticket.choice.access);
    settings.admit(&worker.id, access)?;
    worker.descriptor.admit_access(access)?;
    admit_text(&message.text)?;
    let schema = message.schema.as_ref().map(Schema::compile).transpose()?;
    worker.descriptor.admit_argument(
        &(message.text.clone() + &schema.map(|it| it.request()).unwrap_or_default()),
    )?;
    let usual_check = || {
        settings
            .check
            .clone()
            .filter(|_| access != Access::ReadOnly)
    };
    let check = message
        .check
        .clone()
        .or_else(usual_check)
        .filter(|command| !command.trim().is_empty());
    if message.fix > MAX_FIX_ROUNDS || (message.fix > 0 && check.is_none()) {
        return Err(ErrorKind::Invalid
            .because(format!(
                "fixing needs a check, and at most {MAX_FIX_ROUNDS} rounds"
            ))
            .with_remedy(Remedy::AddCheck));
    }
    Ok(Plan {
        choice: Choice {
            access,
            ..Choice::default()
        },
        check,
        fix: message.fix,
        schema: message.schema.clone(),
        definition: worker.definition.clone(),
    })
}

/// Why the message cannot join the running turn, if it cannot.
pub(super) fn obstacle(
    state: &State,
    ticket: &TicketRecord,
    worker: &Worker,
    message: &Message,
    plan: &Plan,
) -> Option<&'static str> {
    Some(match state.running(ticket.id) {
        _ if !message.attach.is_empty() => "attachments wait for the next turn",
        Some(running) if running.number == ticket.last_turn => match running {
            _ if message.queue => "it was asked to wait for the next turn",
            _ if !worker.descriptor.steering => "this worker cannot be steered during a turn",
            _ if plan.choice != ticket.choice => "another model, effort or access needs a new turn",
            _ if message.check.is_some() || message.fix > 0 || message.schema.is_some() => {
                "a check or a schema needs a new turn"
            }
            running if running.sealed || running.joined >= MAX_JOINED => {
                "the running turn is ending"
            }
            _ => return None,
        },
        _ => "earlier messages are waiting",
    })
}
