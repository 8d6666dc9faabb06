//! Starting exactly one runner, however many commands need it at once.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use cc_bro_core::{Error, ErrorKind, Result};

use super::RUNNER_LOCK;
use crate::platform::{self, Stream};

pub(super) const LOG: &str = "runner.log";
const MAX_LOG_BYTES: u64 = 1 << 20;

/// Long enough for a runner that is ending to finish with its workers.
const HANDOVER_DEADLINE: Duration = Duration::from_secs(20);

/// Moves this process into the home, creating it if need be.
pub(super) fn enter(home: &Path) -> Result<()> {
    let entered = platform::create_private_dir(home).and_then(|()| std::env::set_current_dir(home));
    entered.map_err(|error| unusable(home, &error))
}

/// Connects, first starting a runner if there is none. The working directory must be the home.
pub(super) fn connect(executable: &Path, home: &Path) -> Result<Stream> {
    if let Ok(stream) = platform::connect() {
        return Ok(stream);
    }
    // A long-lived client may be in a home that has since been deleted.
    enter(home)?;
    let failed = |error| unusable(home, &error);
    let starting = platform::open_private("start.lock").map_err(failed)?;
    starting.lock().map_err(failed)?;
    let (asked, mut pause) = (Instant::now(), Duration::from_millis(1));
    loop {
        if let Ok(stream) = platform::connect() {
            return Ok(stream);
        }
        if asked.elapsed() > HANDOVER_DEADLINE {
            return Err(unresponsive());
        }
        match runner_pid() {
            // It is ending, or its socket was deleted. Nothing tells which, so look again shortly.
            Some(pid) => {
                platform::ask_to_listen(pid);
                std::thread::sleep(pause);
                pause = (pause * 2).min(Duration::from_millis(50));
            }
            None => start(executable, home)?,
        }
    }
}

/// The ID of the living runner, if there is one; 0 if it has not written it yet.
pub(super) fn runner_pid() -> Option<u32> {
    let lock = std::fs::File::open(RUNNER_LOCK).ok()?;
    lock.try_lock_shared().err()?;
    Some(
        std::io::read_to_string(lock)
            .ok()
            .and_then(|pid| pid.parse().ok())
            .unwrap_or(0),
    )
}

/// Returns once the runner listens, or with the reason why it cannot.
fn start(executable: &Path, home: &Path) -> Result<()> {
    let launch = || {
        let log = platform::open_private(LOG)?;
        if log.metadata()?.len() > MAX_LOG_BYTES {
            log.set_len(0)?;
        }
        // It serves every sender, so it keeps none's environment.
        let mut command = Command::new(executable);
        command.arg("runner").env_clear().envs(platform::RUNNER_ENV);
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(log)
            .spawn()?;
        let report = child
            .stdout
            .take()
            .and_then(|stdout| BufReader::new(stdout).lines().next());
        child.wait()?;
        report.transpose()
    };
    let report = launch().map_err(|error| unusable(home, &error))?;
    serde_json::from_str(&report.unwrap_or_default()).unwrap_or_else(|_| {
        Err(ErrorKind::Internal
            .because("the runner ended as it started")
            .with_hint(format!("See {}.", home.join(LOG).display())))
    })
}

pub(super) fn unusable(home: &Path, error: &std::io::Error) -> Error {
    ErrorKind::Store
        .because(format!("cannot use {} as the home: {error}", home.display()))
        .with_hint("Make it writable and free some space on its disk, or set CC_BRO_HOME to another directory.")
}

pub(super) fn unresponsive() -> Error {
    let hint = runner_pid()
        .filter(|pid| *pid > 0)
        .map(|pid| format!("End it with `kill -9 {pid}`; the next command recovers its tickets."));
    ErrorKind::Internal
        .because("the runner does not answer")
        .with_hint(hint.unwrap_or("Run the command again.".into()))
}
