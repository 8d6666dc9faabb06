//! Following one run's events.

use std::collections::HashMap;

use cc_bro_core::{ErrorKind, Event, Live, Result, Step, StepState, Usage};

use crate::errors;
use crate::wire::{Details, Message, System, ToolCall, TurnResult};

#[derive(Default)]
pub struct Turn {
    /// The messages since the last tool call, or failing those the ones before it.
    messages: Vec<String>,
    /// The state of the last tool call, if no message has followed it.
    trailing_tool: Option<StepState>,
    /// What each running call was given, which the end of a refused one lacks.
    subjects: HashMap<String, String>,
}

impl Turn {
    /// Returns the reply once the result has come.
    pub fn handle(&mut self, message: Message, live: &mut Live) -> Result<Option<String>> {
        match message {
            Message::System(System::Init { session_id }) => live.report_session(&session_id)?,
            Message::Assistant { message } => {
                let text = message.content.into_iter().map(|block| block.text);
                self.message(text.collect(), live);
            }
            Message::ToolCall {
                subtype,
                call_id,
                tool_call,
            } => self.tool(call_id, *tool_call, subtype == "completed", live),
            Message::Thinking => live.report_progress(),
            Message::Retry { subtype, attempt }
                if matches!(subtype.as_str(), "reconnecting" | "starting") =>
            {
                let attempt = attempt.unwrap_or(1);
                live.emit(Event::retry(format!("reconnecting, attempt {attempt}")));
            }
            Message::Result(result) => return self.finish(result, live).map(Some),
            Message::System(System::Other) | Message::Retry { .. } | Message::Other => {}
        }
        Ok(None)
    }

    fn message(&mut self, text: String, live: &mut Live) {
        if text.trim().is_empty() {
            return;
        }
        if self.trailing_tool.take().is_some() {
            self.messages.clear();
        }
        live.emit(Event::text(&text));
        self.messages.push(text);
    }

    fn tool(
        &mut self,
        id: String,
        ToolCall { tool, call }: ToolCall,
        ended: bool,
        live: &mut Live,
    ) {
        let result = call.result;
        let (state, outcome) = match (result.rejected, result.failure, result.success) {
            (Some(outcome), ..) => (StepState::Denied, outcome.0),
            (_, Some(outcome), _) => (StepState::Failed, outcome.0),
            (.., Some(outcome)) => (StepState::Done, outcome.0),
            // Only `success` is one. Cursor has many other outcomes, and adds to them.
            _ if ended => (StepState::Failed, Details::default()),
            _ => (StepState::Running, Details::default()),
        };
        let subject = match self.subjects.remove(&id) {
            Some(subject) => subject,
            None => subject(&call.args)
                .or(subject(&outcome))
                .unwrap_or_default(),
        };
        let output = [outcome.stdout, outcome.stderr, outcome.error].concat();
        let step = Step::new(&id, &tool, &subject, state).with_output(&output);
        if state == StepState::Running {
            self.subjects.insert(id, step.detail.clone());
        }
        live.emit(step);
        if state == StepState::Done && matches!(tool.as_str(), "edit" | "write" | "delete") {
            live.emit(Event::file_change(subject));
        }
        // Calls overlap, so the refused one need not be the last to end.
        if self.trailing_tool != Some(StepState::Denied) {
            self.trailing_tool = Some(state);
        }
    }

    fn finish(&mut self, result: TurnResult, live: &mut Live) -> Result<String> {
        if let Some(id) = &result.session_id {
            live.report_session(id)?;
        }
        let tokens = result.usage;
        if let (Some(input), Some(output)) = (tokens.input_tokens, tokens.output_tokens) {
            live.emit(Usage::from_parts(
                input,
                tokens.cache_read_tokens,
                tokens.cache_write_tokens,
                output,
            ));
        }
        if result.subtype != "success" || result.is_error {
            let message = format!("Cursor reported a failure: {}", result.result);
            let untyped = ErrorKind::WorkerFailed.because(message);
            return Err(errors::classify(&result.result, untyped));
        }
        Ok(match (self.trailing_tool, self.messages.last()) {
            // What came before a refused call announces work that was not done.
            (Some(StepState::Denied), _) => String::new(),
            (Some(_), Some(last)) => last.clone(),
            (None, Some(_)) => self.messages.join("\n\n"),
            // This has the narration glued to the answer, so it is the last resort.
            (_, None) => result.result,
        })
    }
}

fn subject(details: &Details) -> Option<String> {
    let candidates = [
        &details.command,
        &details.path,
        &details.pattern,
        &details.glob_pattern,
    ];
    candidates.into_iter().find_map(Option::clone)
}
