//! The refusals of a message that need no word from the worker's CLI.

use crate::crew::model::settings::MAX_FIX_ROUNDS;
use crate::crew::model::{Choice, Message, Plan, Schema, Settings};
use crate::crew::store::TicketRecord;
use crate::crew::workers::Worker;
use crate::input::validate_text;
use crate::{Access, ErrorKind, Remedy, Result};

/// Refuses options that only a ticket's first message may have.
pub(super) fn follow_up(ticket: &TicketRecord, message: &Message) -> Result<()> {
    let name = &ticket.name;
    let refuse = |cause: String| {
        let hint = "Leave that option out, or use a new ticket name.";
        Err(ErrorKind::Invalid.because(cause).with_hint(hint))
    };
    if let Some(other) = &message.worker
        && *other != ticket.worker
    {
        return refuse(format!("{name} belongs to {}, not {other}", ticket.worker));
    }
    if message.wants_worktree() {
        return refuse(format!(
            "{name} has begun, and only a ticket's first message can ask for a worktree"
        ));
    }
    if ticket.is_review() && asks_to_write(message) {
        return refuse(format!("{name} is a review, which stays read-only"));
    }
    Ok(())
}

pub(super) fn asks_to_write(message: &Message) -> bool {
    message
        .access
        .is_some_and(|access| access != Access::ReadOnly)
}

/// How the message's turn would run, but for its model and effort.
pub(super) fn plan(
    message: &Message,
    ticket: &TicketRecord,
    worker: &Worker,
    settings: &Settings,
) -> Result<Plan> {
    let access = message.access.unwrap_or(ticket.choice.access);
    let choice = Choice {
        access,
        network: message.network.unwrap_or(ticket.choice.network),
        ..Choice::default()
    };
    settings.require_allowed(&worker.id, &choice)?;
    worker.descriptor.validate_network(choice.network, access)?;
    worker
        .descriptor
        .validate_access(access, settings.confine)?;
    validate_text(&message.text)?;
    let mut prompt = message.text.clone();
    if let Some(schema) = &message.schema {
        prompt += &Schema::compile(schema.clone())?.request();
    }
    worker.descriptor.validate_argument(&prompt)?;

    let mut plan = Plan {
        choice,
        schema: message.schema.as_ref().map(ToString::to_string),
        definition: worker.definition.clone(),
        sync: message.sync.clone(),
        ..Plan::default()
    };
    let mut ticket = ticket.clone();
    ticket.keep_options_of(message);
    // A merge waits for its sync, and nobody would be there to answer.
    plan.choice.ask = ticket.ask && message.sync.is_none();
    plan_check(&mut plan, &ticket, settings);
    if message
        .fix
        .is_some_and(|fix| fix > MAX_FIX_ROUNDS || (fix > 0 && plan.check.is_none()))
    {
        return Err(ErrorKind::Invalid
            .because(format!(
                "fixing needs a check, and at most {MAX_FIX_ROUNDS} rounds"
            ))
            .with_remedy(Remedy::AddCheck));
    }
    Ok(plan)
}

/// Gives a turn the ticket's check and fix rounds, or else the project's.
pub(super) fn plan_check(plan: &mut Plan, ticket: &TicketRecord, settings: &Settings) {
    plan.check = check_of(ticket, settings);
    plan.fix = ticket.fix.unwrap_or(settings.fix);
    // A worker that cannot write can neither break the project's check nor mend any.
    if plan.choice.access == Access::ReadOnly {
        plan.fix = 0;
        if ticket.check.is_none() {
            plan.check = None;
        }
    }
}

/// The command that a ticket's work must pass: its own, or else the project's.
pub(super) fn check_of(ticket: &TicketRecord, settings: &Settings) -> Option<String> {
    let command = ticket.check.as_ref().or(settings.check.as_ref());
    command
        .filter(|command| !command.trim().is_empty())
        .cloned()
}
