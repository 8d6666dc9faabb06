//! One run's events.

use std::collections::HashMap;

use cc_bro_core::json::{at, items};
use cc_bro_core::{ErrorKind, Event, Live, Result, Step, StepState, Usage};
use serde_json::Value;

use crate::errors::failure;

#[derive(Default)]
pub(crate) struct Turn {
    /// The messages since the last tool call, or failing those the ones before it.
    messages: Vec<String>,
    /// The state of the last tool call, if no message has followed it.
    trailing_tool: Option<StepState>,
    /// The end of a refused call lacks its arguments.
    details: HashMap<String, String>,
}

impl Turn {
    /// Returns the reply once the result has come.
    pub fn event(&mut self, event: &Value, live: &mut Live) -> Result<Option<String>> {
        match (at(event, "/type"), at(event, "/subtype")) {
            ("system", "init") => live.report_session(at(event, "/session_id"))?,
            ("assistant", _) => self.message(
                items(&event["message"]["content"])
                    .iter()
                    .map(|it| at(it, "/text"))
                    .collect(),
                live,
            ),
            ("tool_call", _) => self.tool(event, live),
            ("thinking", _) => live.report_progress(),
            ("connection", "reconnecting") | ("retry", "starting") => live.emit(Event::retry(
                format!("reconnecting, attempt {}", event["attempt"]),
            )),
            ("result", _) => return self.finish(event, live).map(Some),
            _ => {}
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

    fn tool(&mut self, event: &Value, live: &mut Live) {
        let (id, calls) = (at(event, "/call_id"), &event["tool_call"]);
        let named = calls
            .as_object()
            .into_iter()
            .flatten()
            .find_map(|(key, call)| Some((key.strip_suffix("ToolCall")?, call)));
        let (tool, call) = named.unwrap_or((at(calls, "/function/name"), &calls["function"]));
        let outcomes = [
            ("success", StepState::Done),
            ("rejected", StepState::Denied),
            ("spawnError", StepState::Denied),
            ("failure", StepState::Failed),
            ("error", StepState::Failed),
        ];
        let ended = outcomes
            .iter()
            .find_map(|(key, state)| Some((call["result"].get(key)?, *state)));
        let unsaid = if event["subtype"] == "completed" {
            StepState::Done
        } else {
            StepState::Running
        };
        let (result, state) = ended.unwrap_or((&Value::Null, unsaid));
        let keys = ["command", "path", "pattern", "globPattern"];
        let detail = [&call["args"], result]
            .iter()
            .find_map(|source| keys.iter().find_map(|key| source[key].as_str()));
        let detail = self
            .details
            .remove(id)
            .or(detail.map(Into::into))
            .unwrap_or_default();
        let step = Step::new(id, tool, &detail, state)
            .with_output(&[at(result, "/stdout"), at(result, "/stderr")].concat());
        if state == StepState::Running {
            self.details.insert(id.to_owned(), step.detail.clone());
        }
        live.emit(step);
        if state == StepState::Done && matches!(tool, "edit" | "write" | "delete") {
            live.emit(Event::file_change(detail));
        }
        // Calls overlap, so the refused one need not be the last to end.
        self.trailing_tool = self
            .trailing_tool
            .filter(|earlier| *earlier == StepState::Denied)
            .or(Some(state));
    }

    /// `result.result` glues the narration to the answer, so it is only the last resort.
    fn finish(&mut self, result: &Value, live: &mut Live) -> Result<String> {
        result["session_id"]
            .as_str()
            .map(|id| live.report_session(id))
            .transpose()?;
        let count = |name: &str| {
            result["usage"][name]
                .as_u64()
                .or_else(|| result["usage"][name].as_str()?.parse().ok())
        };
        if let (Some(input), Some(output)) = (count("inputTokens"), count("outputTokens")) {
            live.emit(Usage::from_parts(
                input,
                count("cacheReadTokens"),
                count("cacheWriteTokens"),
                output,
            ));
        }
        let words = at(result, "/result");
        if result["subtype"] != "success" || result["is_error"] != false {
            return Err(failure(
                words,
                ErrorKind::WorkerFailed.because(format!("Cursor reported a failure: {words}")),
            ));
        }
        Ok(match (self.trailing_tool, self.messages.pop()) {
            // What came before a refused call announces work that was not done.
            (Some(StepState::Denied), _) => String::new(),
            (Some(_), Some(last)) => last,
            (None, Some(last)) => self
                .messages
                .drain(..)
                .chain([last])
                .collect::<Vec<_>>()
                .join("\n\n"),
            (_, None) => words.to_owned(),
        })
    }
}
