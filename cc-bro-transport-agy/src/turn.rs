//! Following a turn's steps, and deciding from them how it ended.
//!
//! Neither `SUCCESS` nor `ERROR` can be taken at its word.

use cc_bro_core::{ErrorKind, Event, Live, Result, Step, StepState, Usage, text};

use crate::errors::{self, NO_SANDBOX};
use crate::wire::{DeniedAction, Message, State, StepType, StepUpdate, TurnResult};

/// What a process said in earlier turns.
#[derive(Default)]
pub struct History {
    pub conversation: Option<String>,
    pub denials: Vec<DeniedAction>,
}

pub struct Turn<'a> {
    history: &'a mut History,
    /// The index of the response step that is being written.
    draft_index: Option<u64>,
    draft: String,
    /// The last finished response that is not blank.
    reply: Option<String>,
    /// Whether a tool step came after that response.
    tool_is_last: bool,
    /// A softly denied call ends as `DONE` with no output, and ends the turn. So such a call is
    /// reported only once the turn has gone on, or its result has come.
    unconfirmed: Option<Call>,
    used_sub_agent: bool,
    saw_error: bool,
}

struct Call {
    step: Step,
    written_file: Option<String>,
}

impl Call {
    fn report(self, live: &mut Live) {
        let is_done = self.step.state == StepState::Done;
        live.emit(self.step);
        if is_done && let Some(path) = self.written_file {
            live.emit(Event::file_change(path));
        }
    }
}

impl<'a> Turn<'a> {
    pub fn new(history: &'a mut History) -> Self {
        Self {
            history,
            draft_index: None,
            draft: String::new(),
            reply: None,
            tool_is_last: false,
            unconfirmed: None,
            used_sub_agent: false,
            saw_error: false,
        }
    }

    /// Returns the reply if the message ends the turn.
    pub fn handle(&mut self, message: Message, live: &mut Live) -> Result<Option<String>> {
        match message {
            // An unknown ID starts a new conversation. This is where that shows.
            Message::Init { conversation_id } => {
                live.report_session(self.history.conversation.insert(conversation_id))?;
            }
            Message::StepUpdate { step_update } => self.step(*step_update, live)?,
            Message::Result { result } => {
                let outcome = self.finish(result, live);
                self.confirm_call(live);
                return outcome.map(Some);
            }
            Message::Other => {}
        }
        Ok(None)
    }

    fn step(&mut self, step: StepUpdate, live: &mut Live) -> Result<()> {
        live.report_progress();
        if step.state == State::Done
            && let Some(tokens) = &step.usage
        {
            live.emit(Usage::from_parts(
                tokens.input_tokens,
                tokens.cache_read_tokens,
                None,
                tokens.output_tokens,
            ));
        }
        match step.step_type {
            StepType::AgentResponse => self.response(&step, live)?,
            StepType::Tool | StepType::Subagent => self.tool(step, live)?,
            StepType::ErrorMessage => self.saw_error = true,
            StepType::Other => {}
        }
        Ok(())
    }

    fn confirm_call(&mut self, live: &mut Live) {
        if let Some(call) = self.unconfirmed.take() {
            call.report(live);
        }
    }

    fn response(&mut self, step: &StepUpdate, live: &mut Live) -> Result<()> {
        if self.draft_index != Some(step.step_index) {
            self.draft_index = Some(step.step_index);
            self.draft.clear();
        }
        text::append(&mut self.draft, &step.text_delta)?;
        if self.draft.trim().is_empty() {
            return Ok(());
        }
        self.confirm_call(live);
        live.emit(Event::delta(&step.text_delta));
        if step.state == State::Done {
            live.emit(Event::text(self.draft.trim_end()));
            self.reply = Some(std::mem::take(&mut self.draft));
            self.tool_is_last = false;
        }
        Ok(())
    }

    fn tool(&mut self, step: StepUpdate, live: &mut Live) -> Result<()> {
        self.confirm_call(live);
        self.tool_is_last = true;
        let is_sub_agent = step.step_type == StepType::Subagent;
        self.used_sub_agent |= is_sub_agent;

        let info = step.tool_info;
        let problem = &info.error.message;
        let state = match step.state {
            State::Error if problem.contains("permission") => StepState::Denied,
            State::Error => StepState::Failed,
            State::Done if exit_code(&info.output).is_some_and(|code| code != 0) => {
                StepState::Failed
            }
            State::Done => StepState::Done,
            State::Active => StepState::Running,
        };
        let given = info.parameters;
        let detail = [
            &given.command_line,
            &given.target_file,
            &given.absolute_path,
            &given.path,
        ];
        let detail = detail.into_iter().find_map(Option::as_deref);
        let unnamed = if is_sub_agent { "subagent" } else { "tool" };
        let output = if info.output.is_empty() {
            problem
        } else {
            &info.output
        };
        let call = Call {
            step: Step::new(
                step.step_index.to_string(),
                step.tool_name.as_deref().unwrap_or(unnamed),
                detail.unwrap_or_default(),
                state,
            )
            .with_output(output),
            written_file: given.target_file,
        };
        if state == StepState::Done && output.is_empty() {
            self.unconfirmed = Some(call);
        } else {
            call.report(live);
        }
        if given.command_line.is_some() && NO_SANDBOX.matches(problem) {
            return Err(ErrorKind::Blocked.because(problem));
        }
        Ok(())
    }

    fn finish(&mut self, mut result: TurnResult, live: &mut Live) -> Result<String> {
        if !result.conversation_id.is_empty() {
            live.report_session(&result.conversation_id)?;
        }
        let denials = result.denied_actions.take().unwrap_or_default();
        let has_new_denial = denials != self.history.denials && !denials.is_empty();
        self.history.denials = denials;
        self.check_status(&result, live)?;
        self.check_denials(has_new_denial, live)?;
        let reply = if self.draft.trim().is_empty() {
            self.reply.as_ref().unwrap_or(&result.response)
        } else {
            &self.draft
        };
        Ok(reply.trim_end_matches(['\n', '\r']).to_owned())
    }

    fn ended_on_reply(&self) -> bool {
        self.reply.is_some() && !self.tool_is_last && self.draft.trim().is_empty()
    }

    fn check_status(&self, result: &TurnResult, live: &mut Live) -> Result<()> {
        let cut_short = result.finished_reason.as_deref().unwrap_or_default();
        match (cut_short, result.status.as_str()) {
            ("", "SUCCESS") => Ok(()),
            ("", "ERROR") if self.ended_on_reply() && !self.saw_error => {
                live.emit(Event::warning(format!(
                    "agy repeated an earlier error, though this turn ended well: {}",
                    result.error
                )));
                Ok(())
            }
            _ if !result.error.is_empty() => Err(errors::classify(
                ErrorKind::WorkerFailed.because(&result.error),
            )),
            ("", reason) | (reason, _) => {
                let partial = text::tail(result.response.trim(), 1000);
                Err(ErrorKind::WorkerFailed.because(format!(
                    "agy ended the turn with {reason}; its text so far: {partial:?}"
                )))
            }
        }
    }

    fn check_denials(&mut self, has_new_denial: bool, live: &mut Live) -> Result<()> {
        let denials = self.history.denials.iter();
        let actions: Vec<&str> = denials.map(|denial| denial.action.as_str()).collect();
        let stopped_at_tool = !actions.is_empty() && self.tool_is_last;
        if !has_new_denial && !stopped_at_tool {
            return Ok(());
        }
        let actions = actions.join(", ");
        let step = match self.unconfirmed.take() {
            Some(mut call) => {
                call.step.state = StepState::Denied;
                call.step
            }
            None => Step::new("denied", &actions, "", StepState::Denied),
        };
        live.emit(step.clone());
        if !self.ended_on_reply() {
            return Err(ErrorKind::Blocked.because(format!(
                "agy refused a tool that needs approval ({actions}), and stopped: {step}"
            )));
        }
        // The reply is then a promise to report on work that will never be done.
        if self.used_sub_agent {
            return Err(ErrorKind::Blocked.because(format!(
                "agy refused its sub-agent a tool that needs approval ({actions})"
            )));
        }
        Ok(())
    }
}

/// A command that fails is `DONE` like any other, and only its output tells.
fn exit_code(output: &str) -> Option<i32> {
    let rest = output
        .trim_start()
        .strip_prefix("Command exited with code ")?;
    rest.split(['.', ' ', '\r', '\n']).next()?.parse().ok()
}
