//! One prompt's updates, permission requests and result.

use std::collections::HashMap;
use std::path::{Component, Path};

use cc_bro_core::json::{at, items};
use cc_bro_core::transport::SessionSpec;
use cc_bro_core::{Access, ErrorKind, Event, Live, Result, Step, StepState, Usage, text};
use serde_json::{Value, json};

pub(crate) struct Turn<'a> {
    spec: &'a SessionSpec,
    /// The text since the last tool call. At the end, that is the reply.
    text: String,
    /// Calls that have not ended. An update carries only what changed.
    calls: HashMap<String, Step>,
    used_tools: bool,
}

impl<'a> Turn<'a> {
    pub fn new(spec: &'a SessionSpec) -> Self {
        Self {
            spec,
            text: String::new(),
            calls: HashMap::new(),
            used_tools: false,
        }
    }

    /// Returns whether the update came from the model.
    pub fn update(&mut self, update: &Value, live: &mut Live) -> Result<bool> {
        match at(update, "/sessionUpdate") {
            "agent_message_chunk" => text::append(&mut self.text, at(update, "/content/text"))?,
            "tool_call" | "tool_call_update" => self.call(update, None, live),
            "agent_thought_chunk" | "plan" => {}
            _ => return Ok(false),
        }
        live.report_progress();
        Ok(true)
    }

    fn call(&mut self, call: &Value, decided: Option<StepState>, live: &mut Live) {
        let id = at(call, "/toolCallId");
        let known = self.calls.remove(id);
        if known.is_none() && call["sessionUpdate"] != "tool_call_update" {
            live.emit(Event::text(std::mem::take(&mut self.text)));
        }
        self.used_tools = true;
        let state = match (
            decided.or(known.as_ref().map(|step| step.state)),
            at(call, "/status"),
        ) {
            (Some(StepState::Denied), _) => StepState::Denied,
            (_, "completed") => StepState::Done,
            (_, "failed") => StepState::Failed,
            _ => StepState::Running,
        };
        let tool = call["kind"]
            .as_str()
            .or(known.as_ref().map(|step| step.tool.as_str()))
            .unwrap_or("tool");
        let detail = call["title"]
            .as_str()
            .or(known.as_ref().map(|step| step.detail.as_str()))
            .unwrap_or_default();
        let output: String = items(&call["content"])
            .iter()
            .map(|block| at(block, "/content/text"))
            .collect();
        let step = Step::new(id, tool, detail, state).with_output(&output);
        // A refusal is reported once, not again when the agent marks the call as failed.
        if known.is_none_or(|known| known.state != StepState::Denied) {
            live.emit(step.clone());
        }
        for diff in items(&call["content"])
            .iter()
            .filter(|block| block["type"] == "diff" && state == StepState::Done)
        {
            live.emit(Event::file_change(at(diff, "/path")));
        }
        if matches!(state, StepState::Running | StepState::Denied) {
            self.calls.insert(id.to_owned(), step);
        }
    }

    /// Answers a permission request by the access level, once only, so that the agent saves no rule.
    pub fn decide(&mut self, request: &Value, live: &mut Live) -> Value {
        let call = &request["toolCall"];
        let known = self
            .calls
            .get(at(call, "/toolCallId"))
            .map(|step| step.tool.as_str());
        let kind = call["kind"].as_str().or(known).unwrap_or_default();
        let mut paths = items(&call["locations"])
            .iter()
            .chain(items(&call["content"]))
            .filter_map(|it| it["path"].as_str());
        let permitted = match self.spec.access {
            _ if live.remote().is_stopped() => false,
            Access::Full => true,
            _ if matches!(kind, "read" | "search" | "think") => true,
            Access::ReadOnly => false,
            Access::Edit => {
                kind != "switch_mode"
                    && paths.all(|path| is_inside(self.spec.host.dir(), Path::new(path)))
            }
        };
        let pick = |kind: &str| {
            items(&request["options"])
                .iter()
                .find(|option| option["kind"] == kind)
        };
        let allowed = pick("allow_once").filter(|_| permitted);
        self.call(
            call,
            Some(if allowed.is_some() {
                StepState::Running
            } else {
                StepState::Denied
            }),
            live,
        );
        if allowed.is_some() {
            live.emit(Step::new(
                format!("permission-{}", at(call, "/toolCallId")),
                "permitted",
                at(call, "/title"),
                StepState::Done,
            ));
        }
        match allowed.or_else(|| pick("reject_once").filter(|_| !live.remote().is_stopped())) {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        }
    }

    pub fn finish(
        self,
        result: &Value,
        usage_is_last_step: bool,
        live: &mut Live,
    ) -> Result<String> {
        // The last step's count is not the turn's, and no figure is better than a wrong one.
        usage(&result["usage"])
            .filter(|_| !(usage_is_last_step && self.used_tools))
            .into_iter()
            .for_each(|usage| live.emit(usage));
        live.emit(Event::text(&self.text));
        match at(result, "/stopReason") {
            "end_turn" => Ok(self.text),
            reason => Err(ErrorKind::WorkerFailed.because(format!(
                "the agent stopped with {reason:?}: {}",
                text::tail(&self.text, 500)
            ))),
        }
    }
}

/// Follows links as far as the path exists.
fn is_inside(checkout: &Path, path: &Path) -> bool {
    let path = checkout.join(path);
    let real = path
        .ancestors()
        .find(|part| part.symlink_metadata().is_ok())
        .and_then(|part| part.canonicalize().ok());
    let inside = real
        .zip(checkout.canonicalize().ok())
        .is_some_and(|(real, checkout)| real.starts_with(checkout));
    inside && !path.components().any(|part| part == Component::ParentDir)
}

/// Agents disagree on whether input includes the cache. Their total shows which.
fn usage(counts: &Value) -> Option<Usage> {
    let count = |name: &str| counts[name].as_u64();
    let (input, cached, output) = (
        count("inputTokens")?,
        count("cachedReadTokens"),
        count("outputTokens")?,
    );
    let thought = count("thoughtTokens").unwrap_or(0);
    let apart = Usage::from_parts(input, cached, count("cachedWriteTokens"), output);
    let total = count("totalTokens").unwrap_or(0);
    let input = if [0, thought]
        .iter()
        .any(|extra| total.checked_sub(apart.input) == output.checked_add(*extra))
    {
        apart.input
    } else {
        input
    };
    Some(Usage::new(
        input,
        cached,
        total.saturating_sub(input).max(output),
    ))
}
