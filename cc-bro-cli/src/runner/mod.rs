//! The background process that hosts the crew, and the client that reaches it.

mod client;
mod connection;
mod launch;
mod load;
mod protocol;
mod server;

pub use client::{Client, Reply};
pub use connection::conclude;
pub use load::Runner;
pub use protocol::{Ask, RunnerInfo};
pub use server::serve;

/// Held by the runner for as long as it lives. It holds the runner's process ID.
const RUNNER_LOCK: &str = "runner.lock";
