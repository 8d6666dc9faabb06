//! Starting the CLI, and making sure that it applied what was asked for.

use std::path::{Path, PathBuf};

use cc_bro_core::transport::{
    Access, ErrorKind, Host, Launch, Process, Result, SessionSpec, json, require_version,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::questions::QUESTION_TOOL;
use crate::wire::{Incoming, Initialized, Outgoing, Request, Settings};
use crate::{MINIMUM_VERSION, errors};

/// The tools are named because allow rules apply in every mode, and because the default set has
/// schedulers, and a tool that moves the session to another directory.
const READ_TOOLS: &str = "Read,Grep,Glob";
const EDIT_TOOLS: &str = "Read,Grep,Glob,Bash,Edit,Write,NotebookEdit,Agent,Skill";
const FULL_TOOLS: &str =
    "Read,Grep,Glob,Bash,Edit,Write,NotebookEdit,Agent,Skill,WebFetch,WebSearch";

/// Linux takes 128 KiB in one argument.
const MAX_SCHEMA_BYTES: usize = 100_000;

/// A process that has answered `initialize`.
pub(crate) struct Started {
    pub process: Process,
    pub initialized: Initialized,
    pub settings: Settings,
}

/// The CLI on stream-json, with none of the repository's settings, hooks or MCP servers.
pub(crate) fn base(host: &Host, program: &str) -> Launch {
    host.launch(program)
        .args(["-p", "--verbose"])
        .args(["--input-format", "stream-json"])
        .args(["--output-format", "stream-json"])
        .args(["--permission-prompts", "none"])
        .args(["--setting-sources", "user"])
        .env("CLAUDE_CODE_STARTUP_FAILURE_RESULTS", "1")
}

/// A launch with the model, effort and access of `spec`. A resume remembers only the model.
pub(crate) fn for_session(program: &str, spec: &SessionSpec) -> Launch {
    let dir = spec.host.dir();
    let mut launch = base(&spec.host, program)
        .arg("--include-partial-messages")
        // Background work would outlive the turn, and then start a turn of its own.
        .env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")
        .env("CLAUDE_CODE_NO_MODEL_FALLBACK", "1")
        // With only the user's settings, `CLAUDE.md` is read from added directories alone.
        .env("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1")
        .option("--add-dir", Some(dir))
        .option("--model", spec.model.as_ref())
        .option("--effort", spec.effort.as_ref())
        .args(["--permission-mode", permission_mode(spec.access)])
        .args(["--settings", &settings(spec).to_string()]);
    if uses_agents_md(dir) {
        launch = launch.option("--append-system-prompt-file", Some(dir.join("AGENTS.md")));
    }
    let mut tools = match spec.access {
        Access::ReadOnly => READ_TOOLS,
        Access::Edit => EDIT_TOOLS,
        Access::Full => FULL_TOOLS,
    }
    .to_owned();
    if spec.takes_questions {
        tools = format!("{tools},{QUESTION_TOOL}");
        launch = launch
            .args(["--permission-prompts", "host"])
            .args(["--permission-prompt-tool", "stdio"]);
    }
    let launch = launch.args(["--tools", &tools]);
    // An MCP server runs outside the sandbox, so only full access has the user's.
    match spec.access {
        Access::ReadOnly => launch
            .args(["--allowedTools", READ_TOOLS])
            .arg("--strict-mcp-config"),
        Access::Edit => launch
            .args(["--allowedTools", "Read,Grep,Glob,Bash"])
            .arg("--strict-mcp-config"),
        Access::Full => launch,
    }
}

fn permission_mode(access: Access) -> &'static str {
    match access {
        Access::ReadOnly => "dontAsk",
        Access::Edit => "acceptEdits",
        Access::Full => "bypassPermissions",
    }
}

/// Settings that outrank the user's.
fn settings(spec: &SessionSpec) -> Value {
    let mut settings = match spec.access {
        Access::Edit => json!({
            "sandbox": {
                "enabled": true,
                // Otherwise commands run unconfined where the sandbox is missing.
                "failIfUnavailable": true,
                "allowUnsandboxedCommands": false,
                "filesystem": filesystem(&spec.host),
            },
            // Otherwise a user's allow rule for `Write` reaches outside the checkout.
            "permissions": {"blockWritesOutsideWorkingDirectories": true},
        }),
        Access::ReadOnly | Access::Full => json!({"sandbox": {"enabled": false}}),
    };
    if spec.access == Access::Edit && spec.network {
        settings["sandbox"]["network"] = json!({"allowedDomains": ["*"]});
    }
    if spec.access == Access::Edit && spec.takes_questions {
        // A rule that asks beats those that allow, the user's included.
        settings["permissions"]["ask"] = json!(["Bash(dangerouslyDisableSandbox:true)"]);
        settings["sandbox"]["allowUnsandboxedCommands"] = true.into();
    }
    if let Some(effort) = &spec.effort {
        // This variable beats `--effort`, from the environment or from the user's settings.
        settings["env"] = json!({"CLAUDE_CODE_EFFORT_LEVEL": effort});
    }
    settings
}

/// What commands may write beyond the checkout.
///
/// From a linked worktree the sandbox opens the whole repository, with everyone's branches.
fn filesystem(host: &Host) -> Value {
    let mut writable = host.writable_paths();
    let Some(repository) = host.shared_repository() else {
        return json!({"allowWrite": texts(writable)});
    };
    // In the place of a missing one, the sandbox would put an empty file that Git cannot read.
    let existing = |names: &[&str]| {
        let paths = names.iter().map(|name| repository.git_dir.join(name));
        texts(paths.filter(|path| path.exists()))
    };
    // `denyWrite` would also cover the worktree's own branch. A directory that is hidden and then
    // shown again is read-only, but for what `allowWrite` names in it.
    let read_only = existing(&["refs", "logs"]);
    let denied = existing(&["HEAD", "index", "packed-refs"]);
    writable.extend(repository.writable);
    json!({
        "allowWrite": texts(writable),
        "denyWrite": denied,
        "denyRead": read_only,
        "allowRead": read_only,
    })
}

/// A path that is not Unicode has no JSON form, and is left out.
fn texts(paths: impl IntoIterator<Item = PathBuf>) -> Vec<String> {
    paths
        .into_iter()
        .filter_map(|path| path.into_os_string().into_string().ok())
        .collect()
}

/// The CLI's own rule: `AGENTS.md` stands in for a missing `CLAUDE.md`.
fn uses_agents_md(dir: &Path) -> bool {
    let has = |name| dir.join(name).is_file();
    has("AGENTS.md") && !has("CLAUDE.md") && !has(".claude/CLAUDE.md")
}

/// The value of `--json-schema`, if the schema can be the input of a tool, which is how the CLI
/// enforces it.
pub(crate) fn schema_argument(schema: &Value) -> Option<String> {
    let mut keywords = schema.as_object()?.clone();
    let has_alternatives = ["oneOf", "anyOf", "allOf"]
        .iter()
        .any(|keyword| keywords.contains_key(*keyword));
    if has_alternatives || keywords.get("type")? != "object" {
        return None;
    }
    // The CLI knows one draft by name. It refuses to start on a keyword that this one lacks.
    keywords.remove("$schema");
    Some(Value::Object(keywords).to_string()).filter(|text| text.len() <= MAX_SCHEMA_BYTES)
}

/// Starts the CLI and asks what it has applied. No model is called.
pub(crate) async fn start(launch: Launch) -> Result<Started> {
    let mut process = launch.spawn()?;
    let initialized: Initialized = call(&mut process, Request::Initialize).await?;
    require_version(
        "claude",
        initialized.claude_code_version.clone(),
        MINIMUM_VERSION,
    )?;
    // The user's settings may set variables, keys among them.
    process.conceal_output(true);
    let settings = call(&mut process, Request::GetSettings).await?;
    process.conceal_output(false);
    Ok(Started {
        process,
        initialized,
        settings,
    })
}

async fn call<T: DeserializeOwned>(process: &mut Process, request: Request) -> Result<T> {
    let request_id = "start";
    process.send_json(&Outgoing::ControlRequest {
        request_id,
        request,
    });
    loop {
        match process.expect().await.map_err(errors::early_exit)? {
            Incoming::ControlResponse { response } if response.request_id == request_id => {
                return match response.error {
                    Some(words) => Err(ErrorKind::WorkerFailed.because(words)),
                    None => json::decode(&response.response),
                };
            }
            Incoming::ControlRequest { request_id, .. } => {
                process.send_json(&Outgoing::refusal(request_id));
            }
            Incoming::Result(result) if result.is_error => {
                return Err(errors::failed_start(&result));
            }
            _ => {}
        }
    }
}

/// The CLI ignores a bad effort, and lets an organization's policy override flags, without failing.
pub(crate) fn verify(spec: &SessionSpec, started: &Started) -> Result<()> {
    let applied = &started.settings.applied;
    let wanted_mode = permission_mode(spec.access);
    if let Some(mode) = &started.initialized.current_permission_mode
        && mode != wanted_mode
    {
        return Err(ErrorKind::Blocked
            .because(format!(
                "Claude Code is in the mode {mode}, and not in {wanted_mode}"
            ))
            .with_hint("Its managed settings may forbid this access level. Choose another."));
    }
    if spec.access == Access::Edit && started.initialized.sandbox_enabled == Some(false) {
        return Err(errors::no_sandbox("its settings turn it off"));
    }
    if let Some(wanted) = &spec.model
        && !is_same_model(wanted, &applied.model)
    {
        let message = format!("asked for {wanted}, Claude Code chose {}", applied.model);
        return Err(ErrorKind::Invalid.because(message));
    }
    if let Some(wanted) = &spec.effort
        && applied.effort.as_ref() != Some(wanted)
    {
        let message = format!("Claude Code has no effort {wanted} for {}", applied.model);
        return Err(ErrorKind::Invalid.because(message));
    }
    Ok(())
}

/// An alias may stand for any model. An ID may lose its options, or gain a provider's prefix.
fn is_same_model(wanted: &str, applied: &str) -> bool {
    let id = wanted.split_once('[').map_or(wanted, |(id, _options)| id);
    !id.starts_with("claude-") || applied.contains(id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_object_schema_is_enforced_natively() {
        let derived =
            json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object"});
        assert_eq!(schema_argument(&derived).unwrap(), r#"{"type":"object"}"#);
        for other in [
            json!(true),
            json!({}),
            json!({"type": "array"}),
            json!({"type": "object", "anyOf": []}),
            json!({"type": "object", "description": "x".repeat(MAX_SCHEMA_BYTES)}),
        ] {
            assert_eq!(schema_argument(&other), None);
        }
    }

    #[test]
    fn another_model_is_noticed() {
        assert!(is_same_model("opus", "claude-opus-5-6"));
        assert!(is_same_model(
            "claude-opus-5-6[1m]",
            "us.anthropic.claude-opus-5-6"
        ));
        assert!(!is_same_model("claude-opus-5-6", "claude-sonnet-5-6"));
    }
}
