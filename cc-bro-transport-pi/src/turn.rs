//! Following one turn: from the prompt until pi has settled and holds no steer. There is no I/O.

use std::collections::{HashMap, VecDeque};

use cc_bro_core::transport::Control;
use cc_bro_core::{ErrorKind, Event, Live, Result, Steer, Step, StepState, Usage, json, text};

use crate::rpc;
use crate::wire::{
    Accepted, Answer, Command, Content, Fragment, Message, Output, Response, StopReason, Tokens,
    UiMethod, UiRequest,
};

#[derive(Default)]
pub struct Turn {
    /// An abort before the prompt's response succeeds, and the turn runs anyway.
    accepted: bool,
    settled: bool,
    stopping: bool,
    /// How many images the echo of the prompt must hold; `None` once that has been seen.
    images: Option<usize>,
    /// Steers that pi was sent and has not echoed, oldest first.
    steers: VecDeque<Steer>,
    unanswered_steers: usize,
    /// The arguments of running tools, which their end events lack.
    details: HashMap<String, String>,
    last_answer: Option<Answer>,
    /// The model's context window, unless pi only assumes one.
    pub context_size: Option<u64>,
}

/// A leading slash could run a command or expand a template.
pub fn escape_slash(text: &str) -> String {
    if text.starts_with('/') {
        format!(" {text}")
    } else {
        text.to_owned()
    }
}

impl Turn {
    /// A turn whose prompt has this many images.
    pub fn new(images: usize) -> Self {
        Self {
            images: Some(images),
            ..Self::default()
        }
    }

    pub fn takes_control(&self) -> bool {
        self.accepted && !self.settled
    }

    pub fn is_over(&self) -> bool {
        self.settled && self.unanswered_steers == 0
    }

    /// The commands that carry out a request.
    pub fn control(&mut self, control: Control) -> Vec<Command> {
        match control {
            Control::Steer(steer) => {
                let command = Command::Steer {
                    id: steer.id.to_string(),
                    message: escape_slash(&steer.text),
                };
                self.unanswered_steers += 1;
                self.steers.push_back(steer);
                vec![command]
            }
            Control::Stop => {
                self.stopping = true;
                // An abort alone would move queued steers into the history, unseen by the model.
                vec![Command::ClearQueue { id: "stop" }, Command::Abort]
            }
        }
    }

    /// Returns the dialog, if `output` is one. It blocks the turn, and even an abort.
    pub fn handle(&mut self, output: Output, live: &mut Live) -> Result<Option<UiRequest>> {
        match output {
            Output::Response(response) => self.response(&response)?,
            Output::MessageEnd { message } => match message {
                Message::User { content } => self.echo(&content, live)?,
                Message::Assistant(answer) => {
                    if answer.stop_reason != StopReason::Error {
                        live.emit(Event::text(answer.content.text()));
                    }
                    let usage = report_usage(&answer.usage, live);
                    if let Some(size) = self.context_size {
                        live.report_context(usage.input.saturating_add(usage.output), size);
                    }
                    self.last_answer = Some(answer);
                }
                Message::Other => {}
            },
            Output::ToolExecutionStart {
                tool_call_id,
                tool_name,
                args,
            } => {
                let detail = args.command.or(args.pattern).or(args.path);
                let detail = detail.unwrap_or_default();
                let step = Step::new(&tool_call_id, &tool_name, &detail, StepState::Running);
                self.details.insert(tool_call_id, step.detail.clone());
                live.emit(step);
            }
            Output::ToolExecutionEnd {
                tool_call_id,
                tool_name,
                is_error,
                result,
            } => {
                let output = result.content.map(|content| content.text());
                let output = output.unwrap_or_default();
                self.tool_ended(tool_call_id, &tool_name, is_error, &output, live);
            }
            Output::MessageUpdate {
                assistant_message_event: Fragment::TextDelta { delta },
            } => live.emit(Event::delta(delta)),
            Output::MessageUpdate { .. } | Output::ToolExecutionUpdate => live.report_progress(),
            Output::AutoRetryStart { error_message } => live.emit(Event::retry(error_message)),
            Output::CompactionStart => live.emit(compaction(StepState::Running)),
            Output::CompactionEnd { result: None } => live.emit(compaction(StepState::Failed)),
            Output::CompactionEnd {
                result: Some(result),
            } => {
                live.emit(compaction(StepState::Done));
                report_usage(&result.usage, live);
            }
            Output::AgentSettled => self.settled = self.accepted,
            Output::ExtensionUiRequest(dialog) if dialog.method != UiMethod::Notice => {
                return Ok(Some(dialog));
            }
            Output::ExtensionUiRequest(_) | Output::Other => {}
        }
        Ok(None)
    }

    fn response(&mut self, response: &Response) -> Result<()> {
        let disposition = || json::decode(&response.data).map(|it: Accepted| it.disposition);
        match response.command.as_str() {
            "prompt" | "parse" if !response.success => return Err(rpc::failure(&response.error)),
            "prompt" => {
                let disposition = disposition()?;
                if disposition != "started" {
                    return Err(ErrorKind::WorkerFailed.because(format!(
                        "pi did not give the prompt to the model: it was {disposition}"
                    )));
                }
                self.accepted = true;
            }
            "steer" => {
                self.unanswered_steers = self.unanswered_steers.saturating_sub(1);
                if !response.success || disposition()? != "queued" {
                    let refused = response.id.as_ref().and_then(|id| id.parse().ok());
                    self.steers.retain(|steer| Some(steer.id) != refused);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// pi echoes the prompt, and each steer as it reaches the model.
    fn echo(&mut self, content: &Content, live: &mut Live) -> Result<()> {
        let echoed = content.text();
        if let Some(sent) = self.images.take() {
            if content.images() < sent {
                let note = text::tail(&echoed, 200);
                let message = format!("pi dropped an image: {note}");
                return Err(ErrorKind::UnsupportedInput.because(message));
            }
            return Ok(());
        }
        // There is no ID to match by: only order, and the start of the text.
        let is_echoed = |steer: &mut Steer| echoed.trim_start().starts_with(steer.text.trim());
        if !self.stopping
            && let Some(steer) = self.steers.pop_front_if(is_echoed)
        {
            live.confirm_steer(steer.id);
        }
        Ok(())
    }

    fn tool_ended(&mut self, id: String, tool: &str, failed: bool, output: &str, live: &mut Live) {
        let state = if !failed {
            StepState::Done
        } else if output == format!("Tool {tool} not found") {
            StepState::Denied
        } else {
            StepState::Failed
        };
        let detail = self.details.remove(&id).unwrap_or_default();
        live.emit(Step::new(id, tool, &detail, state).with_output(output));
        if state == StepState::Done && matches!(tool, "write" | "edit") {
            live.emit(Event::file_change(detail));
        }
    }

    /// Whether pi may still hold a steer, which would ride along with the next prompt.
    pub fn has_late_steers(&self) -> bool {
        !self.steers.is_empty() && !self.stopping
    }

    /// Confirms the steers that were never echoed, all but the last `left`, which pi gave back.
    pub fn confirm_all_but(&self, left: usize, live: &mut Live) {
        let taken = self.steers.len().saturating_sub(left);
        for steer in self.steers.iter().take(taken) {
            live.confirm_steer(steer.id);
        }
    }

    /// A failed model call settles like any other, so only the last message tells.
    pub fn outcome(self) -> Result<String> {
        let Some(answer) = self.last_answer else {
            return Ok(String::new());
        };
        match answer.stop_reason {
            StopReason::Stop => Ok(answer.content.text()),
            StopReason::Length => Err(ErrorKind::WorkerFailed.because(format!(
                "the answer hit the model's output limit: {}",
                text::tail(&answer.content.text(), 500)
            ))),
            StopReason::Error => {
                let message = answer.error_message.as_deref();
                Err(rpc::failure(message.unwrap_or("pi gave up on the turn")))
            }
            StopReason::Other => Ok(String::new()),
        }
    }
}

fn compaction(state: StepState) -> Step {
    Step::new("compaction", "compact", "", state)
}

fn report_usage(tokens: &Tokens, live: &mut Live) -> Usage {
    let usage = Usage::from_parts(
        tokens.input,
        tokens.cache_read,
        tokens.cache_write,
        tokens.output,
    )
    .with_cost(tokens.cost.total);
    // A call that failed or was cut off reports zeros, which are not a measurement.
    if usage.input > 0 || usage.output > 0 {
        live.emit(usage);
    }
    usage
}
