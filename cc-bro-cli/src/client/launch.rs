//! Starting exactly one runner, however many commands need it at once.

use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use cc_bro_core::process::MARKER;
use cc_bro_core::{Env, Error, ErrorKind, Result};

use super::Client;
use crate::platform::{self, Stream};
use crate::{home, log};

/// Long enough for a runner that is ending to finish with its workers.
const HANDOVER_DEADLINE: Duration = Duration::from_secs(20);

/// Moves this process into the home, creating it if need be.
pub(super) fn enter_home(client: &Client) -> Result<()> {
    platform::create_private_dir(&client.home)
        .and_then(|()| std::env::set_current_dir(&client.home))
        .map_err(|error| unreachable_home(client, &error))
}

/// Connects, first starting a runner if there is none. The working directory must be the home.
pub(super) fn connect(client: &Client) -> Result<Stream> {
    let failed = |error| unreachable_home(client, &error);
    match Stream::connect(home::SOCKET) {
        Ok(stream) => return Ok(stream),
        // No other runner could be reached either.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(failed(error)),
        Err(_) => {}
    }
    // A long-lived client may be in a home that has since been deleted.
    enter_home(client)?;
    let start_lock = platform::open_private(home::START_LOCK).map_err(failed)?;
    start_lock.lock().map_err(failed)?;
    let deadline = Instant::now() + HANDOVER_DEADLINE;
    let mut pause = Duration::from_millis(1);
    loop {
        if let Ok(stream) = Stream::connect(home::SOCKET) {
            return Ok(stream);
        }
        if Instant::now() > deadline {
            return Err(unresponsive());
        }
        match runner_pid() {
            // It is ending, or its socket was deleted. Nothing tells which, so look again shortly.
            Some(pid) => {
                platform::ask_to_listen(pid);
                std::thread::sleep(pause);
                pause = (pause * 2).min(Duration::from_millis(50));
            }
            None => start(client)?,
        }
    }
}

/// The ID of the living runner, if there is one; 0 if it has not written it yet.
pub(super) fn runner_pid() -> Option<u32> {
    let lock = std::fs::File::open(home::RUNNER_LOCK).ok()?;
    if lock.try_lock_shared().is_ok() {
        return None;
    }
    let pid = io::read_to_string(lock).unwrap_or_default();
    Some(pid.parse().unwrap_or(0))
}

/// Returns once the runner listens, or with the reason why it cannot.
fn start(client: &Client) -> Result<()> {
    let report = spawn(client).map_err(|error| unreachable_home(client, &error))?;
    serde_json::from_str(&report)
        .unwrap_or_else(|_| Err(client.fault("the runner ended as it started")))
}

/// Returns the runner's first line, which says whether it started.
fn spawn(client: &Client) -> io::Result<String> {
    let mut command = Command::new(&client.executable);
    // The runner serves every sender, so it keeps no sender's environment.
    command.arg("runner").env_clear().envs(platform::RUNNER_ENV);
    if let Some(filter) = client.env.get(log::VARIABLE) {
        command.env(log::VARIABLE, filter);
    }
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(platform::open_private(home::LOG)?)
        .spawn()?;
    let mut report = String::new();
    if let Some(stdout) = child.stdout.take() {
        BufReader::new(stdout).read_line(&mut report)?;
    }
    child.wait()?;
    Ok(report)
}

/// Tells a sandbox around this command from a fault of the home itself.
fn unreachable_home(client: &Client, error: &io::Error) -> Error {
    if client.env.get(MARKER).is_some() {
        return ErrorKind::NotAllowed
            .because(format!("a confined worker cannot use cc-bro ({error})"))
            .with_hint("Do the work yourself.");
    }
    let is_refusal = matches!(
        error.kind(),
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem
    );
    match manager_sandbox(&client.env) {
        Some(sandbox) if is_refusal => ErrorKind::Blocked
            .because(format!(
                "this command runs in {sandbox}, which keeps it from cc-bro's runner ({error})"
            ))
            .with_hint(
                "Use cc-bro's MCP tools, which run outside the sandbox. The user can add them \
                 with `claude mcp add --scope user cc-bro -- cc-bro mcp`, or \
                 `codex mcp add cc-bro -- cc-bro mcp`.",
            ),
        _ => home::unusable(&client.home, error),
    }
}

/// Each agent marks the commands that it confines with a variable.
fn manager_sandbox(env: &Env) -> Option<&'static str> {
    let signs = [
        ("SANDBOX_RUNTIME", "Claude Code's Bash sandbox"),
        ("CODEX_SANDBOX", "Codex's sandbox"),
        ("CODEX_SANDBOX_NETWORK_DISABLED", "Codex's sandbox"),
    ];
    let found = signs.iter().find(|(name, _)| env.get(name).is_some());
    found.map(|(_, sandbox)| *sandbox)
}

pub(super) fn unresponsive() -> Error {
    let error = ErrorKind::Internal.because("the runner does not answer");
    match runner_pid() {
        None | Some(0) => error.with_hint("Run the command again."),
        Some(pid) => error.with_hint(format!(
            "End it with `kill -9 {pid}`; the next command recovers its tickets."
        )),
    }
}
