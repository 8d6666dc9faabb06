//! Codex's items as events.

use cc_bro_core::process::Phrase;
use cc_bro_core::{ErrorKind, Event, Live, Question, Step, StepState};

use crate::wire::{Change, Item, ItemKind, Status};

/// An MCP call that was refused has the status `failed`, like one that ran.
const MCP_REFUSAL: Phrase = Phrase::new(
    ErrorKind::Blocked,
    &[
        "user rejected MCP tool call",
        "user cancelled MCP tool call",
        "MCP tool call requires approval",
    ],
);

pub fn report(item: &Item, completed: bool, live: &mut Live) {
    let Some(step) = step(item, completed) else {
        match &item.kind {
            ItemKind::AgentMessage {
                text, questions, ..
            } if completed => {
                live.emit(Event::text(text));
                for left in questions {
                    live.leave_question(Question::choice(&left.title, &left.options));
                }
            }
            _ => live.report_progress(),
        }
        return;
    };
    let is_done = step.state == StepState::Done;
    live.emit(step);
    if is_done && let ItemKind::FileChange { changes } = &item.kind {
        for change in changes {
            live.emit(Event::file_change(&change.path));
        }
    }
}

/// The tool call that an item stands for, if it is one.
pub fn step(item: &Item, completed: bool) -> Option<Step> {
    let state = match item.status {
        Some(Status::Declined) => StepState::Denied,
        Some(Status::Failed) => StepState::Failed,
        _ if completed => StepState::Done,
        _ => StepState::Running,
    };
    let step = |tool: &str, detail: &str| Step::new(&item.id, tool, detail, state);
    Some(match &item.kind {
        ItemKind::CommandExecution {
            command,
            aggregated_output,
        } => step("shell", without_shell(command))
            .with_output(aggregated_output.as_deref().unwrap_or_default()),
        ItemKind::FileChange { changes } => step("edit", &paths(changes)),
        ItemKind::McpToolCall {
            server,
            tool,
            error,
        } => {
            let problem = error.as_ref().map_or("", |error| &error.message);
            let mut step = step("mcp", &format!("{server}.{tool}")).with_output(problem);
            if MCP_REFUSAL.matches(problem) {
                step.state = StepState::Denied;
            }
            step
        }
        ItemKind::WebSearch { query } => step("search", query),
        ItemKind::ImageView { path } => step("view", path),
        ItemKind::CollabAgentToolCall { tool, prompt, .. } => {
            step(tool, prompt.as_deref().unwrap_or_default())
        }
        ItemKind::SubAgentActivity { agent_path, .. } => step("sub-agent", agent_path),
        ItemKind::ContextCompaction => step("compact", ""),
        ItemKind::UserMessage { .. } | ItemKind::AgentMessage { .. } | ItemKind::Other => {
            return None;
        }
    })
}

/// Every file that a patch writes, including those to which it moves one.
pub fn paths(changes: &[Change]) -> String {
    let mut paths = Vec::new();
    for change in changes {
        paths.push(change.path.as_str());
        paths.extend(change.kind.move_path.as_deref());
    }
    paths.join(", ")
}

/// Every command comes wrapped as `/bin/bash -lc '...'`. Where the quoting is plain, people see
/// what is inside. The model can name any program as the shell, so only the system's is left out.
pub fn without_shell(command: &str) -> &str {
    let Some((shell, script)) = command.split_once(" -lc ") else {
        return command;
    };
    let name = shell.strip_prefix("/usr").unwrap_or(shell);
    if !matches!(name, "/bin/sh" | "/bin/bash" | "/bin/zsh") {
        return command;
    }
    match script
        .strip_prefix('\'')
        .and_then(|it| it.strip_suffix('\''))
    {
        Some(inner) if !inner.contains('\'') => inner,
        None if !script.contains([' ', '\'', '"']) => script,
        _ => command,
    }
}

/// The text of an item that is an answer rather than narration.
pub fn answer(item: &Item) -> Option<&str> {
    match &item.kind {
        ItemKind::AgentMessage { text, phase, .. }
            if matches!(phase.as_deref(), None | Some("final_answer")) =>
        {
            Some(text)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::without_shell;

    #[test]
    fn only_the_systems_shell_is_left_out() {
        assert_eq!(without_shell("/usr/bin/zsh -lc 'ls -l'"), "ls -l");
        assert_eq!(without_shell("/bin/bash -lc ls"), "ls");
        for whole in ["./bash -lc 'ls -l'", "/bin/bash -lc 'a' 'b'"] {
            assert_eq!(without_shell(whole), whole);
        }
    }
}
