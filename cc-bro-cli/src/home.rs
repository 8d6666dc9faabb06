//! The runner's files in the home. Client and runner both work inside it, so paths are relative.

use std::path::Path;

use cc_bro_core::{Error, ErrorKind};

/// A socket's path may be only about 100 bytes long, which an absolute one could exceed.
pub const SOCKET: &str = "runner.sock";

/// Locked by the runner for as long as it lives. It holds the runner's process ID.
pub const RUNNER_LOCK: &str = "runner.lock";

/// Locked by the client that is starting a runner.
pub const START_LOCK: &str = "start.lock";

/// Each client that may write the home holds a lock on one byte of this.
pub const CLIENTS_LOCK: &str = "clients.lock";

pub const LOG: &str = "runner.log";

/// What the log held before it last reached its limit.
pub const OLD_LOG: &str = "runner.log.old";

/// Leads a browser to the board. It holds a token, so it is removed once a page has connected.
pub const LAUNCH_PAGE: &str = "board.html";

pub fn unusable(home: &Path, error: &std::io::Error) -> Error {
    let home = home.display();
    ErrorKind::Store
        .because(format!("cannot use {home} as the home: {error}"))
        .with_hint(
            "Make it writable and free some space on its disk, or set CC_BRO_HOME to another \
             directory.",
        )
}
