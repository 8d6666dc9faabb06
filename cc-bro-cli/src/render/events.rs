//! What happens in a turn, a line at a time.

use cc_bro_core::crew::{Happening, Update};
use cc_bro_core::{Event, StepState};
use console::style;

use super::turns::status;
use crate::output::one_line;

/// One line for an event, if it is worth one.
pub fn event(event: &Event) -> Option<String> {
    let line = match event {
        Event::Step(step) => match step.state {
            StepState::Done => format!("✓ {step}"),
            StepState::Failed => format!("✗ {step}"),
            StepState::Denied => format!("✗ {step} (denied)"),
            _ => format!("… {step}"),
        },
        Event::Text { text } => format!("“{}”", text.trim()),
        Event::Retry { reason } => format!("retrying: {reason}"),
        Event::Warning { message } => format!("warning: {message}"),
        Event::Question(question) => format!("asks: {question}"),
        Event::Answered { answer, .. } => format!("answer: {answer}"),
        Event::Delivered { steer, .. } => format!("follow-up {steer} reached the model"),
        _ => return None,
    };
    Some(one_line(&line, 160))
}

/// One line for an update, if it is worth one.
pub fn update(update: &Update) -> Option<String> {
    let what = match &update.what {
        Happening::Worker(reported) => event(reported)?,
        Happening::Finished { status: ending, .. } => status(*ending),
        Happening::Lagged { missed } => return Some(format!("({missed} updates were missed)")),
        other => format!("{other:?}").to_lowercase(),
    };
    Some(format!(
        "{} {what}",
        style(format!("{} #{}", update.name, update.turn)).bold()
    ))
}
