//! Passing on the dialogs of pi's extensions.

use cc_bro_core::{Answer, Live, Question, Step, StepState};

use crate::wire::{Command, UiAnswer, UiMethod, UiRequest};

pub async fn answer(dialog: UiRequest, live: &mut Live) -> Command {
    let text = format!("{}\n{}", dialog.title, dialog.message);
    let text = text.trim();
    let question = match dialog.method {
        UiMethod::Confirm => Question::permission(text),
        UiMethod::Select => Question::choice(text, dialog.options).options_only(),
        _ => Question::choice(text, dialog.options),
    };
    let answer = match live.ask(question).await {
        Answer::Allow => UiAnswer::Confirmed(true),
        Answer::Text(text) => UiAnswer::Value(text),
        _ => {
            if dialog.method == UiMethod::Confirm {
                let state = StepState::Denied;
                live.emit(Step::new(&dialog.id, "confirm", &dialog.title, state));
            }
            UiAnswer::Cancelled(true)
        }
    };
    Command::ExtensionUiResponse {
        id: dialog.id,
        answer,
    }
}
