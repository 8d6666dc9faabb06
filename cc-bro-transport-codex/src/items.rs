//! Codex's items as events. The server spells their fields in camelCase, and `exec` in snake_case.

use cc_bro_core::json::{at, items};
use cc_bro_core::{Event, Live, Step, StepState, Usage};
use serde_json::Value;

pub(crate) fn report(item: &Value, completed: bool, live: &mut Live) {
    let state = match at(item, "/status") {
        "declined" => StepState::Denied,
        "failed" => StepState::Failed,
        _ if completed => StepState::Done,
        _ => StepState::Running,
    };
    let step = |tool, detail| Step::new(at(item, "/id"), tool, detail, state);
    match at(item, "/type") {
        "agentMessage" | "agent_message" if completed => live.emit(Event::text(at(item, "/text"))),
        "commandExecution" | "command_execution" => {
            let output = item["aggregatedOutput"]
                .as_str()
                .unwrap_or(at(item, "/aggregated_output"));
            live.emit(step("shell", without_shell(at(item, "/command"))).with_output(output));
        }
        "fileChange" | "file_change" => {
            let paths: Vec<&str> = items(&item["changes"])
                .iter()
                .map(|change| at(change, "/path"))
                .collect();
            live.emit(step("edit", &paths.join(", ")));
            for path in paths.into_iter().filter(|_| state == StepState::Done) {
                live.emit(Event::file_change(path));
            }
        }
        "mcpToolCall" | "mcp_tool_call" => live.emit(step(
            "mcp",
            &format!("{}.{}", at(item, "/server"), at(item, "/tool")),
        )),
        "webSearch" | "web_search" => live.emit(step("search", at(item, "/query"))),
        "imageView" => live.emit(step("view", at(item, "/path"))),
        "collabAgentToolCall" | "dynamicToolCall" => {
            live.emit(step(at(item, "/tool"), at(item, "/prompt")))
        }
        "subAgentActivity" => live.emit(step("sub-agent", at(item, "/agentPath"))),
        "contextCompaction" => live.emit(step("compact", "")),
        _ => live.report_progress(),
    }
}

/// Every command comes wrapped as `/bin/bash -lc '…'`. Where the quoting is plain, people see what is inside.
fn without_shell(command: &str) -> &str {
    let inner = command
        .split_once(" -lc '")
        .and_then(|(_, quoted)| quoted.strip_suffix('\''));
    inner
        .filter(|inner| !inner.contains('\''))
        .unwrap_or(command)
}

/// The text of an item that is an answer rather than narration.
pub(crate) fn answer(item: &Value) -> Option<&str> {
    let is_message = matches!(at(item, "/type"), "agentMessage" | "agent_message");
    (is_message && matches!(at(item, "/phase"), "final_answer" | "")).then(|| at(item, "/text"))
}

/// A total for the thread's whole life.
pub(crate) fn total(counts: &Value) -> Option<Usage> {
    let count = |camel: &str, snake: &str| counts[camel].as_u64().or(counts[snake].as_u64());
    let (input, output) = (
        count("inputTokens", "input_tokens")?,
        count("outputTokens", "output_tokens")?,
    );
    Some(Usage::new(
        input,
        count("cachedInputTokens", "cached_input_tokens"),
        output,
    ))
}
