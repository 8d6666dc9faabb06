#![doc = include_str!("../README.md")]

mod attachment;
mod capability;
#[cfg(feature = "conformance")]
pub mod conformance;
mod conversation;
#[cfg(feature = "crew")]
pub mod crew;
mod env;
mod error;
mod event;
mod input;
mod live;
mod platform;
pub mod process;
mod sync;
pub mod template;
pub mod text;
pub mod transport;

pub use attachment::Attachment;
pub use capability::{Inputs, Modality, Support};
pub use conversation::Conversation;
#[cfg(feature = "crew")]
pub use crew::{Crew, Message};
pub use env::Env;
pub use error::{Context, Error, ErrorKind, Problem, Result};
pub use event::{Event, Step, StepState, Usage};
pub use input::{Access, Input, MAX_PROMPT_BYTES};
pub use live::{Live, Remote};

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
