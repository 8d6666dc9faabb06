//! Answering an agent's permission requests.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use cc_bro_core::transport::SessionSpec;
use cc_bro_core::{Access, Answer, Live, Question, Step, StepState};

use crate::turn::Turn;
use crate::wire::{Outcome, PermissionRequest, ToolCall, ToolContent};

/// Allows what the access level covers, and asks about the rest. Nothing is allowed for more than
/// this once, so that the agent saves no rule.
pub async fn decide(
    request: &PermissionRequest,
    spec: &SessionSpec,
    turn: &mut Turn<'_>,
    live: &mut Live,
) -> Outcome {
    let call = &request.tool_call;
    let option = |kind: &str| {
        let option = request.options.iter().find(|option| option.kind == kind)?;
        Some(Outcome::Selected {
            option_id: option.option_id.clone(),
        })
    };
    let announced = turn.describe(call);
    if !live.remote().is_stopped()
        && let Some(allow) = option("allow_once")
        && (is_within(spec, &announced.tool, call)
            || live.ask(question(&announced, call)).await == Answer::Allow)
    {
        turn.decided(call, StepState::Running, live);
        let id = format!("permission-{}", call.tool_call_id);
        live.emit(Step::new(
            id,
            "permitted",
            &announced.detail,
            StepState::Done,
        ));
        return allow;
    }
    turn.decided(call, StepState::Denied, live);
    if live.remote().is_stopped() {
        return Outcome::Cancelled;
    }
    option("reject_once").unwrap_or(Outcome::Cancelled)
}

fn question(announced: &Step, call: &ToolCall) -> Question {
    // A step's detail is cut short, and a title is not.
    let title = call.title.as_ref().unwrap_or(&announced.detail);
    let mut text = format!("Use a tool ({}): {title}", announced.tool);
    if announced.tool == "execute"
        && let Some(input) = &call.raw_input
    {
        text += &format!("\nWith: {input}");
    }
    for path in paths(call).collect::<BTreeSet<_>>() {
        text += &format!("\nOn: {}", path.display());
    }
    Question::permission(text)
}

/// Whether the access level permits a call of this kind.
fn is_within(spec: &SessionSpec, kind: &str, call: &ToolCall) -> bool {
    match spec.access {
        Access::Full => true,
        _ if matches!(kind, "read" | "search" | "think") => true,
        Access::ReadOnly => false,
        Access::Edit => {
            kind != "switch_mode" && paths(call).all(|path| is_inside(spec.host.dir(), path))
        }
    }
}

fn paths(call: &ToolCall) -> impl Iterator<Item = &Path> {
    let located = call.locations.iter().flatten().map(|it| it.path.as_path());
    let changed = call.content.iter().flatten().filter_map(|it| match it {
        ToolContent::Diff { path } => Some(path.as_path()),
        _ => None,
    });
    located.chain(changed)
}

/// Follows links as far as the path exists.
fn is_inside(checkout: &Path, path: &Path) -> bool {
    let path = checkout.join(path);
    if path.components().any(|part| part == Component::ParentDir) {
        return false;
    }
    let existing = path.ancestors().find(|it| it.symlink_metadata().is_ok());
    match (existing.map(Path::canonicalize), checkout.canonicalize()) {
        (Some(Ok(real)), Ok(checkout)) => real.starts_with(checkout),
        _ => false,
    }
}
