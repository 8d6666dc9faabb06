//! Following one prompt's updates to its result. There is no I/O here.

use std::collections::HashMap;

use cc_bro_core::jiff::{SpanTotal, Timestamp, Unit};
use cc_bro_core::process::{RpcError, provider_error};
use cc_bro_core::{
    ErrorKind, Event, Live, QuotaWindow, Result, Step, StepState, Usage, json, text,
};
use serde_json::Value;

use crate::connection::failure;
use crate::quirks::{Make, Notice};
use crate::wire::{
    Notification, Pool, PromptResult, ThreadStatus, Tokens, ToolCall, ToolContent, ToolStatus,
    Update,
};

pub struct Turn<'a> {
    session: &'a str,
    make: Make,
    usage_is_last_step: bool,
    /// The latest message, if no tool call has followed it. At the end, that is the reply.
    message: String,
    message_id: Option<String>,
    /// Text without an ID, from an agent that gives one to each message of the model's.
    aside: String,
    /// Calls that have not ended.
    calls: HashMap<String, Step>,
    used_tools: bool,
    /// Whether the agent gave a sign that the turn failed, whatever its result will say.
    has_failed: bool,
    /// When the spent allowance is renewed.
    resets_at: Option<Timestamp>,
    /// The session's cost in dollars before this turn, if known, and as last reported in it.
    pub cost_before: Option<f64>,
    pub cost_after: Option<f64>,
}

impl<'a> Turn<'a> {
    pub fn new(session: &'a str, make: Make, usage_is_last_step: bool) -> Self {
        Self {
            session,
            make,
            usage_is_last_step,
            message: String::new(),
            message_id: None,
            aside: String::new(),
            calls: HashMap::new(),
            used_tools: false,
            has_failed: false,
            resets_at: None,
            cost_before: None,
            cost_after: None,
        }
    }

    pub fn handle(&mut self, notification: Notification, live: &mut Live) -> Result<()> {
        match notification {
            Notification::Update { session_id, update } if session_id == self.session => {
                self.update(*update, live)?;
            }
            Notification::Quota { pools } => {
                report_quota(&pools, live);
                self.resets_at = renewal(&pools);
            }
            Notification::Update { .. } | Notification::Other => {}
        }
        Ok(())
    }

    fn update(&mut self, update: Update, live: &mut Live) -> Result<()> {
        match update {
            Update::AgentMessageChunk {
                message_id,
                content,
            } => match self.make.notice(&content.text) {
                None => self.chunk(message_id, &content.text, live)?,
                Some(Notice::Retry) => {
                    // What the failed attempt streamed is no part of the reply.
                    self.message.clear();
                    live.emit(Event::retry(content.text));
                    return Ok(());
                }
                Some(Notice::Status) => return Ok(()),
            },
            Update::ToolCall(call) => {
                self.begin_call(&call, live);
                self.report(&call, live);
            }
            Update::ToolCallUpdate(call) => self.report(&call, live),
            Update::AgentThoughtChunk => {}
            Update::UsageUpdate { used, size, cost } => {
                live.report_context(used, size);
                if let Some(cost) = cost.filter(|cost| cost.currency == "USD") {
                    self.cost_after = Some(cost.amount);
                }
                return Ok(());
            }
            Update::SessionInfoUpdate { meta } => {
                match meta.map(|meta| meta.codex.thread_status) {
                    Some(ThreadStatus::SystemError) => self.has_failed = true,
                    Some(ThreadStatus::Active) => self.has_failed = false,
                    Some(ThreadStatus::Other) | None => {}
                }
                return Ok(());
            }
            Update::Other => return Ok(()),
        }
        live.report_progress();
        // A session that the model has not answered in may be impossible to load.
        live.report_session(self.session)
    }

    fn chunk(&mut self, id: Option<String>, text: &str, live: &mut Live) -> Result<()> {
        if id.is_none() && self.message_id.is_some() {
            return text::append(&mut self.aside, text);
        }
        if id != self.message_id {
            // A message that is only white space does not displace the reply.
            if text.trim().is_empty() {
                return Ok(());
            }
            self.end_message(live);
            self.message_id = id;
        }
        live.emit(Event::delta(text));
        text::append(&mut self.message, text)
    }

    fn end_message(&mut self, live: &mut Live) {
        live.emit(Event::text(std::mem::take(&mut self.message)));
        live.emit(Event::text(std::mem::take(&mut self.aside)));
        self.message_id = None;
    }

    fn begin_call(&mut self, call: &ToolCall, live: &mut Live) {
        if !self.calls.contains_key(&call.tool_call_id) {
            self.end_message(live);
        }
    }

    /// A call as a step, with what its earlier updates said.
    pub fn describe(&self, call: &ToolCall) -> Step {
        let known = self.calls.get(&call.tool_call_id);
        let tool = call.kind.as_ref().or(known.map(|step| &step.tool));
        let detail = call.title.as_ref().or(known.map(|step| &step.detail));
        let state = match call.status {
            Some(ToolStatus::Completed) => StepState::Done,
            Some(ToolStatus::Failed) => StepState::Failed,
            Some(ToolStatus::Other) | None => StepState::Running,
        };
        let mut output = String::new();
        for block in call.content.iter().flatten() {
            if let ToolContent::Content { content } = block {
                output.push_str(&content.text);
            }
        }
        let tool = tool.map_or("tool", String::as_str);
        let detail = detail.map_or("", String::as_str);
        Step::new(&call.tool_call_id, tool, detail, state).with_output(&output)
    }

    /// Reports a call whose permission request was answered.
    pub fn decided(&mut self, call: &ToolCall, state: StepState, live: &mut Live) {
        self.begin_call(call, live);
        let mut step = self.describe(call);
        step.state = state;
        self.emit(step, live);
    }

    fn report(&mut self, call: &ToolCall, live: &mut Live) {
        // A refusal is reported once, not again when the agent marks the call as failed.
        let known = self.calls.get(&call.tool_call_id);
        if known.is_some_and(|step| step.state == StepState::Denied) {
            return;
        }
        let step = self.describe(call);
        let is_done = step.state == StepState::Done;
        self.emit(step, live);
        for block in call.content.iter().flatten() {
            if is_done && let ToolContent::Diff { path } = block {
                live.emit(Event::file_change(path.to_string_lossy()));
            }
        }
    }

    fn emit(&mut self, step: Step, live: &mut Live) {
        self.used_tools = true;
        if matches!(step.state, StepState::Running | StepState::Denied) {
            self.calls.insert(step.id.clone(), step.clone());
        } else {
            self.calls.remove(&step.id);
        }
        live.emit(step);
    }

    pub fn finish(self, response: Result<Value, RpcError>, live: &mut Live) -> Result<String> {
        let resets_at = self.resets_at;
        self.outcome(response, live)
            .map_err(|error| match error.kind {
                ErrorKind::Quota => error.with_reset(resets_at),
                _ => error,
            })
    }

    fn outcome(self, response: Result<Value, RpcError>, live: &mut Live) -> Result<String> {
        let result: PromptResult = json::decode(&response.map_err(failure)?)?;
        // The last step's count is not the turn's, and no figure is better than a wrong one.
        if let Some(tokens) = &result.usage
            && !(self.usage_is_last_step && self.used_tools)
        {
            let costs = self.cost_before.zip(self.cost_after);
            live.emit(usage(tokens).with_cost(costs.map(|(before, after)| after - before)));
        }
        if self.has_failed {
            let words = [self.aside.trim(), self.message.trim()];
            let words = words.into_iter().find(|text| !text.is_empty());
            let words = words.unwrap_or("the agent reported a failure");
            return Err(provider_error(None, text::tail(words, 2000)));
        }
        live.emit(Event::text(&self.message));
        live.emit(Event::text(&self.aside));
        if result.stop_reason != "end_turn" {
            return Err(ErrorKind::WorkerFailed.because(format!(
                "the agent stopped with {:?}: {}",
                result.stop_reason,
                text::tail(&self.message, 500)
            )));
        }
        live.report_session(self.session)?;
        Ok(self.message)
    }
}

fn report_quota(pools: &[Pool], live: &mut Live) {
    for pool in pools {
        for meter in &pool.meters {
            let in_minutes = SpanTotal::from(Unit::Minute).days_are_24_hours();
            let minutes = meter.window.and_then(|span| span.total(in_minutes).ok());
            live.emit(
                QuotaWindow::new(&format!("{} {}", pool.pool_id, meter.meter_id))
                    .with_used_percent(meter.used_percent)
                    .with_minutes(minutes.map(|minutes| minutes as u64))
                    .with_reset(meter.resets_at),
            );
        }
    }
}

/// When the last of the spent meters is renewed.
fn renewal(pools: &[Pool]) -> Option<Timestamp> {
    let meters = pools.iter().flat_map(|pool| &pool.meters);
    let spent = meters.filter(|meter| meter.used_percent >= Some(100.0));
    spent.filter_map(|meter| meter.resets_at).max()
}

/// Agents disagree on whether input includes the cache, and output the thoughts. The reading that
/// adds up to their total is the right one. With none, the counts are taken as they are.
pub fn usage(tokens: &Tokens) -> Usage {
    let cached = tokens.cached_read_tokens;
    let plain = Usage::new(tokens.input_tokens, cached, tokens.output_tokens);
    let with_cache = Usage::from_parts(
        plain.input,
        cached,
        tokens.cached_write_tokens,
        plain.output,
    );
    let thoughts = Usage::new(0, None, tokens.thought_tokens.unwrap_or(0));
    let readings = [
        plain,
        with_cache,
        plain.plus(thoughts),
        with_cache.plus(thoughts),
    ];
    readings
        .into_iter()
        .find(|usage| usage.input.checked_add(usage.output) == tokens.total_tokens)
        .unwrap_or(plain)
}
