//! The background process that hosts the crew, and serves the socket and the board.

mod connection;
mod server;

use std::sync::Arc;

pub use server::serve;

use crate::board;
use crate::log::Log;
use crate::service::Service;

/// What the runner's tasks share.
struct Runner {
    service: Arc<Service>,
    board: board::Slot,
    log: Log,
    greeting: String,
}
