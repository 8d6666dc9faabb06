//! Following one turn through the CLI's messages. There is no I/O here.

#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use cc_bro_core::transport::{Error, ErrorKind, Event, Live, Result, Steer, Step, StepState};
use uuid::Uuid;

use crate::errors;
use crate::meters::Meters;
use crate::questions::Decision;
use crate::wire::{
    ApiError, Assistant, Block, CommandState, Delta, Incoming, InputBlock, Outgoing, StreamEvent,
    System, TurnResult,
};

/// The tool through which the model gives an answer that has a schema. Its calls are not steps.
const ANSWER_TOOL: &str = "StructuredOutput";

const EDITING_TOOLS: [&str; 3] = ["Edit", "NotebookEdit", "Write"];

pub(crate) struct Turn {
    prompt_id: String,
    outgoing: Vec<Outgoing>,
    /// The messages that no result has answered, each with its number if it is a steer.
    unanswered: HashMap<String, Option<u32>>,
    /// Steers that wait for a tool call.
    held: Vec<Steer>,
    /// The tool calls that have begun and have no result.
    calls: HashMap<String, Call>,
    denied: HashSet<String>,
    api_error: Option<ApiError>,
    meters: Meters,
    reply: String,
    failure: Option<Error>,
}

#[derive(Default)]
struct Call {
    tool: String,
    detail: String,
}

impl Turn {
    pub fn new(content: Vec<InputBlock>) -> Self {
        let prompt_id = Uuid::new_v4().to_string();
        Self {
            outgoing: vec![Outgoing::user(&prompt_id, content)],
            unanswered: HashMap::from([(prompt_id.clone(), None)]),
            prompt_id,
            held: Vec::new(),
            calls: HashMap::new(),
            denied: HashSet::new(),
            api_error: None,
            meters: Meters::default(),
            reply: String::new(),
            failure: None,
        }
    }

    pub fn prompt_id(&self) -> &str {
        &self.prompt_id
    }

    /// The messages to send now.
    pub fn take_outgoing(&mut self) -> Vec<Outgoing> {
        std::mem::take(&mut self.outgoing)
    }

    /// How the turn ended, once every message that was sent is answered or cancelled.
    pub fn outcome(&mut self) -> Option<Result<String>> {
        if !self.unanswered.is_empty() {
            return None;
        }
        Some(match self.failure.take() {
            Some(error) => Err(error),
            None => Ok(std::mem::take(&mut self.reply)),
        })
    }

    pub fn steer(&mut self, steer: Steer) {
        self.held.push(steer);
        self.release_steers();
    }

    /// Sends the decision on a tool call that the CLI asked about.
    pub fn decided(&mut self, request_id: String, tool_use_id: String, decision: Decision) {
        if let Decision::Deny { .. } = decision {
            self.denied.insert(tool_use_id);
        }
        self.outgoing.push(Outgoing::decision(request_id, decision));
    }

    pub fn stop(&mut self) {
        self.failure = Some(Error::stopped());
        self.outgoing.push(Outgoing::interrupt());
    }

    pub fn receive(&mut self, message: Incoming, live: &mut Live) -> Result<()> {
        match message {
            Incoming::ControlRequest { request_id, .. } => {
                self.outgoing.push(Outgoing::refusal(request_id));
            }
            Incoming::CommandLifecycle {
                command_uuid,
                state,
            } => match state {
                CommandState::Started => {
                    if let Some(Some(steer)) = self.unanswered.get(&command_uuid) {
                        live.confirm_steer(*steer);
                    }
                }
                CommandState::Cancelled => {
                    self.unanswered.remove(&command_uuid);
                }
                CommandState::Other => {}
            },
            Incoming::System(system) => self.on_system(system, live)?,
            Incoming::StreamEvent {
                event,
                parent_tool_use_id,
            } => {
                live.report_progress();
                if parent_tool_use_id.is_none() {
                    self.on_stream_event(event, live);
                }
            }
            Incoming::Assistant(assistant) => self.on_assistant(assistant, live),
            Incoming::User { message } => {
                for block in message.content.into_blocks() {
                    self.on_tool_result(block, live);
                }
            }
            Incoming::RateLimitEvent { rate_limit_info } => {
                self.meters.on_rate_limit(rate_limit_info, live);
            }
            Incoming::Result(result) => self.on_result(*result, live)?,
            Incoming::ControlResponse { .. } | Incoming::Other => {}
        }
        Ok(())
    }

    /// A message joins a turn only after a tool's result. At any other time it would start a turn
    /// of its own, even after a failure, so it is left for core to send.
    ///
    /// One that is sent can still just miss the result. That is why [`outcome`](Self::outcome)
    /// waits for every message.
    fn release_steers(&mut self) {
        if self.calls.is_empty() || self.failure.is_some() {
            return;
        }
        for steer in self.held.drain(..) {
            let id = Uuid::new_v4().to_string();
            let content = vec![InputBlock::Text { text: steer.text }];
            self.outgoing.push(Outgoing::user(&id, content));
            self.unanswered.insert(id, Some(steer.id));
        }
    }

    /// Keeps the first failure, and interrupts whatever the CLI has yet to answer.
    fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
        if !self.unanswered.is_empty() {
            self.outgoing.push(Outgoing::interrupt());
        }
    }

    fn on_system(&mut self, system: System, live: &mut Live) -> Result<()> {
        match system {
            // A new session is reported only once it is saved, which it is not yet.
            System::Init { session_id } if live.session().is_some() => {
                live.report_session(&session_id)?;
            }
            System::ApiRetry {
                error,
                error_status,
            } => {
                live.emit(Event::retry(match error_status {
                    Some(status) => format!("{error} ({status})"),
                    None => error,
                }));
            }
            System::PermissionDenied { tool_use_id } => {
                self.denied.insert(tool_use_id);
            }
            System::ModelFallback { content } => {
                let message = format!("Claude Code changed to another model: {content}");
                self.fail(ErrorKind::WorkerFailed.because(message));
            }
            System::Init { .. } | System::Other => {}
        }
        Ok(())
    }

    fn on_stream_event(&mut self, event: StreamEvent, live: &mut Live) {
        match event {
            StreamEvent::ContentBlockDelta {
                delta: Delta { text: Some(text) },
            } => {
                live.emit(Event::delta(text));
            }
            // Sent while the model writes the call, a steer gets in after even a quick tool.
            StreamEvent::ContentBlockStart {
                content_block: Block::ToolUse { id, name, .. },
            } if name != ANSWER_TOOL => {
                self.calls.entry(id).or_default();
                self.release_steers();
            }
            _ => {}
        }
    }

    fn on_assistant(&mut self, assistant: Assistant, live: &mut Live) {
        let is_main = assistant.parent_tool_use_id.is_none();
        if is_main {
            self.api_error = assistant.error;
        }
        if assistant.error.is_some() {
            return;
        }
        live.report_progress();
        if is_main {
            self.meters.on_message(&assistant.message);
        }
        for block in assistant.message.content.into_blocks() {
            match block {
                Block::Text { text } if is_main => live.emit(Event::text(text)),
                Block::ToolUse { id, name, input } if name != ANSWER_TOOL => {
                    let detail = input.into_detail();
                    live.emit(Step::new(&id, &name, &detail, StepState::Running));
                    self.calls.insert(id, Call { tool: name, detail });
                    self.release_steers();
                }
                _ => {}
            }
        }
    }

    fn on_tool_result(&mut self, block: Block, live: &mut Live) {
        let Block::ToolResult {
            tool_use_id: id,
            content,
            is_error,
        } = block
        else {
            return;
        };
        let Some(Call { tool, detail }) = self.calls.remove(&id) else {
            return;
        };
        let output = content
            .map(|content| content.into_text())
            .unwrap_or_default();
        // A tool that the access level leaves out is refused as if it did not exist.
        if is_error && output.starts_with("<tool_use_error>Error: No such tool available") {
            self.denied.insert(id.clone());
        }
        let state = if self.denied.contains(&id) {
            StepState::Denied
        } else if is_error {
            StepState::Failed
        } else {
            StepState::Done
        };
        live.emit(Step::new(id, &tool, &detail, state).with_output(&output));
        // The turn would go on, and end as a success in which no command ran.
        if is_error && tool == "Bash" && errors::is_sandbox_failure(&detail, &output) {
            self.fail(errors::no_sandbox(&output));
        }
        if state == StepState::Done && EDITING_TOOLS.contains(&tool.as_str()) {
            live.emit(Event::file_change(detail));
        }
    }

    fn on_result(&mut self, mut result: TurnResult, live: &mut Live) -> Result<()> {
        self.meters.on_result(&result, live);
        for denial in std::mem::take(&mut result.permission_denials) {
            if self.denied.insert(denial.tool_use_id.clone()) {
                let detail = denial.tool_input.into_detail();
                let tool = &denial.tool_name;
                live.emit(Step::new(
                    denial.tool_use_id,
                    tool,
                    &detail,
                    StepState::Denied,
                ));
            }
        }
        let ids = &result.user_message_uuids;
        if ids.is_empty() && result.is_error && result.origin.is_none() {
            // The CLI itself has failed, and will answer nothing more.
            self.unanswered.clear();
        } else if !ids.iter().any(|id| self.unanswered.contains_key(id)) {
            return Ok(());
        }
        for id in ids {
            if let Some(Some(steer)) = self.unanswered.remove(id) {
                live.confirm_steer(steer);
            }
        }
        self.calls.clear();
        let is_complete = matches!(result.terminal_reason.as_deref(), Some("completed"));
        if result.is_error || !is_complete {
            self.fail(errors::failed_turn(
                &result,
                self.api_error,
                self.meters.resets_at,
            ));
            return Ok(());
        }
        if let Some(session) = &result.session_id {
            live.report_session(session)?;
        }
        self.reply = result.result;
        Ok(())
    }
}
