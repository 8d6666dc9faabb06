//! Running a worker's CLI: launch, line framing, JSON-RPC, and ending a process tree.
//!
//! A transport starts every program through the [`Host`] that it was given. That is what lets core
//! find and end the program and all its descendants later, so a transport has no clean-up code of
//! its own.
//!
//! ```
//! use cc_bro_core::Env;
//! use cc_bro_core::process::Host;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> cc_bro_core::Result<()> {
//! let host = Host::new(Env::current(), ".", std::env::temp_dir());
//! let output = host.launch("echo").arg("hello").output().await?;
//! assert_eq!(output.text(), "hello");
//! # Ok(()) }
//! ```

mod child;
#[cfg(fuzzing)]
pub mod fuzzing;
mod host;
mod launch;
mod lines;
mod output;
mod phrase;
pub(crate) mod program;
mod rpc;
pub(crate) mod tag;
pub(crate) mod tree;

pub use child::Process;
pub use host::{Host, SessionLock};
pub use launch::Launch;
pub(crate) use lines::validate_output_size;
pub use output::{Output, require_version};
pub use phrase::{Phrase, provider_error};
pub use rpc::{Incoming, Method, Peer, RpcError};
pub use tree::inherited_marker;

/// The environment variable that marks a launched program and its descendants.
pub const MARKER: &str = "CC_BRO_RUN";
