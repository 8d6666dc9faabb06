#![doc = include_str!("../README.md")]

macro_rules! displayed_as_in_json {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, formatter)
            }
        }
    )*};
}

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
pub mod json;
mod live;
mod meter;
#[cfg(feature = "crew")]
mod named_locks;
mod platform;
pub mod process;
mod question;
mod remedy;
pub mod sandbox;
#[cfg(feature = "crew")]
mod scratch;
mod sync;
pub mod template;
pub mod text;
pub mod text_file;
mod token;
pub mod transport;

pub use attachment::Attachment;
pub use capability::{InputSupport, Modality, Support};
pub use conversation::Conversation;
#[cfg(feature = "crew")]
pub use crew::{Crew, Message, Project, TurnResult};
pub use env::Env;
pub use error::{Error, ErrorKind, Problem, Result, ResultExt};
pub use event::{Event, Step, StepState, Usage};
pub use input::{Access, Input, MAX_PROMPT_BYTES};
pub use jiff;
pub use live::{Live, Remote, Steer};
pub use meter::{ContextUse, Dollars, QuotaWindow};
pub use question::{Answer, Question, QuestionKind};
pub use remedy::Remedy;
#[cfg(feature = "schemars")]
pub use schemars;
pub use serde_json;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
