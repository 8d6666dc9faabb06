//! Following one turn's notifications. There is no I/O here.

use std::collections::{HashMap, HashSet};

use cc_bro_core::{ErrorKind, Event, Live, QuotaWindow, Result, StepState, Usage};
use jiff::Timestamp;

use crate::wire::{EndedTurn, ItemEvent, ItemKind, Notification, RateLimits, Status, TokenUsage};
use crate::{errors, items};

/// Begins the ID under which a steer is sent, and echoed once the model has it.
pub const STEER_PREFIX: &str = "cc-bro-steer-";

/// What outlasts a turn.
#[derive(Default)]
pub struct Thread {
    pub id: String,
    /// The tokens so far of this thread and of each sub-agent's.
    totals: HashMap<String, Usage>,
    /// When the spent allowance is renewed.
    resets_at: Option<Timestamp>,
}

impl Thread {
    pub fn new(id: String) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }
}

pub struct Turn<'a> {
    pub thread: &'a mut Thread,
    pub id: String,
    /// Codex refuses an interrupt before it has announced the turn.
    pub started: bool,
    /// The threads of the sub-agents that were given work and have not finished it.
    pub busy_agents: HashSet<String>,
    /// The files of each patch that has begun, which a request for its approval does not name.
    pub patches: HashMap<String, String>,
}

impl<'a> Turn<'a> {
    pub fn new(thread: &'a mut Thread, id: String) -> Self {
        Self {
            thread,
            id,
            started: false,
            busy_agents: HashSet::new(),
            patches: HashMap::new(),
        }
    }

    /// Returns the reply if the notification ends the turn.
    pub fn handle(
        &mut self,
        notification: Notification,
        live: &mut Live,
    ) -> Result<Option<String>> {
        match notification {
            Notification::TurnStarted { thread_id, turn } => {
                self.started |= turn.id == self.id;
                self.note_busy(&thread_id);
            }
            Notification::TurnCompleted { turn, .. } if turn.id == self.id => {
                return self.outcome(turn).map(Some);
            }
            Notification::TurnCompleted { thread_id, .. } => {
                self.busy_agents.remove(&thread_id);
            }
            Notification::ItemStarted(event) => self.item(&event, false, live)?,
            Notification::ItemCompleted(event) => self.item(&event, true, live)?,
            Notification::Delta { turn_id, delta } if turn_id == self.id => {
                live.emit(Event::delta(delta));
            }
            Notification::TokenUsage {
                thread_id,
                turn_id,
                token_usage,
            } => self.count(thread_id, &turn_id, &token_usage, live),
            Notification::RateLimits { rate_limits } => {
                report_quota(&rate_limits, live);
                self.thread.resets_at = renewal(rate_limits);
            }
            Notification::McpStartup {
                name,
                status,
                error,
            } if status == "failed" => {
                let cause = error.unwrap_or_default();
                live.emit(Event::warning(format!(
                    "Codex works without its MCP server {name}: {cause}"
                )));
            }
            Notification::Warning { thread_id, message }
                if thread_id.as_ref() == Some(&self.thread.id) =>
            {
                live.emit(Event::warning(message));
            }
            Notification::Error {
                turn_id,
                will_retry: true,
                error,
            } if turn_id == self.id => live.emit(Event::retry(errors::describe(&error))),
            _ => {}
        }
        Ok(None)
    }

    fn note_busy(&mut self, thread: &str) {
        if thread != self.thread.id {
            self.busy_agents.insert(thread.to_owned());
        }
    }

    fn item(&mut self, event: &ItemEvent, completed: bool, live: &mut Live) -> Result<()> {
        match &event.item.kind {
            ItemKind::FileChange { .. } if completed => {
                self.patches.remove(&event.item.id);
            }
            ItemKind::FileChange { changes } => {
                self.patches
                    .insert(event.item.id.clone(), items::paths(changes));
            }
            // A sub-agent's own turn may be announced only after its parent's has ended.
            ItemKind::SubAgentActivity {
                kind,
                agent_thread_id,
                ..
            } if matches!(kind.as_str(), "started" | "interacted") => {
                self.note_busy(agent_thread_id);
            }
            ItemKind::CollabAgentToolCall {
                tool,
                receiver_thread_ids,
                ..
            } if matches!(tool.as_str(), "spawnAgent" | "sendInput") => {
                for thread in receiver_thread_ids {
                    self.note_busy(thread);
                }
            }
            _ => {}
        }
        if event.turn_id != self.id {
            // Of a sub-agent's steps, the sender needs only those that were refused.
            if event.thread_id != self.thread.id
                && let Some(step) = items::step(&event.item, completed)
                && step.state == StepState::Denied
            {
                live.emit(step);
            }
            return Ok(());
        }
        if completed && let ItemKind::UserMessage { client_id } = &event.item.kind {
            // Only now would another process find the thread.
            live.report_session(&self.thread.id)?;
            if let Some(steer) = client_id.as_deref().and_then(steer_number) {
                live.confirm_steer(steer);
            }
        }
        items::report(&event.item, completed, live);
        Ok(())
    }

    fn count(&mut self, thread: String, turn: &str, usage: &TokenUsage, live: &mut Live) {
        // A resume replays the old total under an old turn's ID.
        let is_replay = thread == self.thread.id && turn != self.id;
        if thread == self.thread.id
            && let Some(size) = usage.context_window
        {
            let last = Usage::from(usage.last);
            live.report_context(last.input.saturating_add(last.output), size);
        }
        let total = Usage::from(usage.total);
        let added = match self.thread.totals.insert(thread, total) {
            Some(earlier) => total.since(earlier),
            // A sub-agent may begin with its parent's total.
            None => usage.last.into(),
        };
        if !is_replay {
            live.emit(added);
        }
    }

    fn outcome(&self, turn: EndedTurn) -> Result<String> {
        if turn.status == Status::Completed {
            let reply = turn.items.iter().rev().find_map(items::answer);
            return Ok(reply.unwrap_or_default().to_owned());
        }
        let error = errors::of_turn(&turn.error.unwrap_or_default());
        if error.kind == ErrorKind::Quota {
            return Err(error.with_reset(self.thread.resets_at));
        }
        Err(error)
    }
}

fn steer_number(client_id: &str) -> Option<u32> {
    client_id.strip_prefix(STEER_PREFIX)?.parse().ok()
}

/// An update leaves out the windows that it has no news of.
fn report_quota(limits: &RateLimits, live: &mut Live) {
    let limit = limits.limit_id.as_deref().unwrap_or("codex");
    for (name, window) in [
        ("primary", &limits.primary),
        ("secondary", &limits.secondary),
    ] {
        let Some(window) = window else {
            continue;
        };
        let resets_at = window.resets_at.map(Timestamp::from_second);
        live.emit(
            QuotaWindow::new(&format!("{limit} {name}"))
                .with_used_percent(Some(window.used_percent))
                .with_minutes(window.window_duration_mins)
                .with_reset(resets_at.and_then(Result::ok)),
        );
    }
}

/// When the last of the spent windows is renewed.
fn renewal(limits: RateLimits) -> Option<Timestamp> {
    let windows = [limits.primary, limits.secondary].into_iter().flatten();
    let spent = windows.filter(|window| window.used_percent >= 100.0);
    Timestamp::from_second(spent.filter_map(|window| window.resets_at).max()?).ok()
}
