//! Following a turn's steps, and deciding from them how it ended. Neither `SUCCESS` nor `ERROR` can be taken at its word.

use cc_bro_core::json::{at, items};
use cc_bro_core::{ErrorKind, Event, Live, Result, Step, StepState, Usage, text};
use serde_json::Value;

use crate::errors::{failure, sandbox_is_unavailable};

#[derive(Default)]
pub(crate) struct Turn {
    /// The response step that is being written, and its text.
    writing: (Option<u64>, String),
    /// The last finished response that is not blank.
    reply: Option<String>,
    /// Whether a tool step came after it.
    tool_is_last: bool,
    last_tool: Option<Step>,
    saw_error: bool,
}

impl Turn {
    pub fn step(&mut self, step: &Value, live: &mut Live) -> Result<()> {
        live.report_progress();
        let done = step["state"] == "DONE";
        // The result's own usage is for the whole conversation.
        let count = |name: &str| step["usage"][name].as_u64();
        if let (true, Some(input), Some(output)) =
            (done, count("input_tokens"), count("output_tokens"))
        {
            live.emit(Usage::from_parts(
                input,
                count("cache_read_tokens"),
                None,
                output,
            ));
        }
        match at(step, "/step_type") {
            "agent_response" => return self.response(step, done, live),
            "tool" | "subagent" => return self.tool(step, live),
            "error_message" => self.saw_error = true,
            _ => {}
        }
        Ok(())
    }

    fn response(&mut self, step: &Value, done: bool, live: &mut Live) -> Result<()> {
        if self.writing.0 != step["step_index"].as_u64() {
            self.writing = (step["step_index"].as_u64(), String::new());
        }
        text::append(&mut self.writing.1, at(step, "/text_delta"))?;
        if done && !self.writing.1.trim().is_empty() {
            live.emit(Event::text(self.writing.1.trim_end()));
            (self.reply, self.tool_is_last) = (Some(std::mem::take(&mut self.writing.1)), false);
        }
        Ok(())
    }

    fn tool(&mut self, step: &Value, live: &mut Live) -> Result<()> {
        let (info, problem) = (&step["tool_info"], at(step, "/tool_info/error/message"));
        let state = match at(step, "/state") {
            "ERROR" if problem.contains("permission") => StepState::Denied,
            "ERROR" => StepState::Failed,
            "DONE" => StepState::Done,
            _ => StepState::Running,
        };
        let detail = ["CommandLine", "TargetFile", "AbsolutePath", "Path"]
            .iter()
            .find_map(|name| info["parameters"][name].as_str());
        let tool = step["tool_name"].as_str().unwrap_or(at(step, "/step_type"));
        let report = Step::new(
            step["step_index"].to_string(),
            tool,
            detail.unwrap_or_default(),
            state,
        );
        live.emit(
            report
                .clone()
                .with_output(info["output"].as_str().unwrap_or(problem)),
        );
        if let Some(path) = info["parameters"]["TargetFile"]
            .as_str()
            .filter(|_| state == StepState::Done)
        {
            live.emit(Event::file_change(path));
        }
        (self.last_tool, self.tool_is_last) = (Some(report), true);
        let confined = info["parameters"]["CommandLine"].is_string();
        if confined && sandbox_is_unavailable(problem) {
            Err(ErrorKind::Blocked.because(problem))
        } else {
            Ok(())
        }
    }

    pub fn finish(
        self,
        result: &Value,
        denials_seen: &mut Vec<Value>,
        live: &mut Live,
    ) -> Result<String> {
        let (status, error, response) = (
            at(result, "/status"),
            at(result, "/error"),
            at(result, "/response"),
        );
        let ended_on_reply =
            self.reply.is_some() && !self.tool_is_last && self.writing.1.trim().is_empty();
        let denials = items(&result["denied_actions"]);
        let has_new_denial = denials != denials_seen;
        denials.clone_into(denials_seen);
        match (at(result, "/finished_reason"), status) {
            ("", "ERROR") if ended_on_reply && !self.saw_error => {
                live.emit(Event::warning(format!(
                    "agy repeated an earlier error, though this turn ended well: {error}"
                )));
            }
            ("", "SUCCESS") => {}
            (reason, _) if error.is_empty() => {
                let (reason, partial) = (
                    if reason.is_empty() { status } else { reason },
                    text::tail(response.trim(), 1000),
                );
                return Err(ErrorKind::WorkerFailed.because(format!(
                    "agy ended the turn with {reason}; its text so far: {partial:?}"
                )));
            }
            _ => return Err(failure(error, ErrorKind::WorkerFailed)),
        }
        if !denials.is_empty() && !ended_on_reply && (self.tool_is_last || has_new_denial) {
            let actions: Vec<&str> = denials.iter().map(|denial| at(denial, "/action")).collect();
            let mut step = self
                .last_tool
                .unwrap_or_else(|| Step::new("denied", &actions.join(", "), "", StepState::Denied));
            step.state = StepState::Denied;
            live.emit(step.clone());
            return Err(ErrorKind::Blocked.because(format!(
                "agy refused a tool that needs approval ({}), and stopped: {step}",
                actions.join(", ")
            )));
        }
        let unfinished = Some(self.writing.1).filter(|text| !text.trim().is_empty());
        Ok(unfinished
            .or(self.reply)
            .as_deref()
            .unwrap_or(response)
            .trim_end_matches(['\n', '\r'])
            .to_owned())
    }
}
