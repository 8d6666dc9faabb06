//! A deadline for each test, so that a hang is a failure with a name.

use std::io::Write;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use nix::sys::signal::Signal;

use super::processes::{processes_under, signal};

const DEADLINE: Duration = Duration::from_secs(300);

/// How long a test has to fail by itself once its processes are gone.
const GRACE: Duration = Duration::from_secs(70);

/// Dropping it calls the deadline off.
pub(super) struct Watchdog {
    _alive: mpsc::Sender<()>,
}

impl Watchdog {
    /// Watches the calling test, whose world is at `root`.
    pub fn start(root: PathBuf) -> Self {
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        let (alive, dropped) = mpsc::channel();
        std::thread::spawn(move || {
            if dropped.recv_timeout(DEADLINE) != Err(RecvTimeoutError::Timeout) {
                return;
            }
            // `eprintln!` would be captured, and lost if the run is aborted.
            #[expect(clippy::explicit_write)]
            writeln!(std::io::stderr(), "{test} is past its deadline").unwrap();
            for (pid, _) in processes_under(&root) {
                signal(pid, Signal::SIGKILL);
            }
            if dropped.recv_timeout(GRACE) == Err(RecvTimeoutError::Timeout) {
                std::process::abort();
            }
        });
        Self { _alive: alive }
    }
}
