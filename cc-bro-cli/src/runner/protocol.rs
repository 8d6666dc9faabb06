//! What client and runner say to each other.
//!
//! The runner greets with a [`Build`] line, and the client sends one [`Request`] line. The runner then sends lines
//! that start with a [`Tag`]: any number of updates, and one line that ends the exchange.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cc_bro_core::transport::Registry;
use serde::{Deserialize, Serialize};

use crate::api::Call;
use crate::platform;

/// A message of 4 MiB in which every byte needs an escape, and an environment.
pub const MAX_REQUEST_BYTES: u64 = 32 << 20;

/// What tells one cc-bro executable from another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    version: String,
    modified: Option<SystemTime>,
    workers: Vec<String>,
}

impl Build {
    pub fn current(registry: &Registry) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            modified: std::env::current_exe()
                .ok()
                .and_then(|path| modified(&path)),
            workers: registry.names().map(Into::into).collect(),
        }
    }

    /// Whether this is the build that is now at `executable`.
    pub fn is_of(&self, executable: &Path) -> bool {
        self.modified == modified(executable)
    }

    /// Whether a runner of the build `other` should make way for this one.
    pub fn supersedes(&self, other: &Self) -> bool {
        let age = |build: &Self| (semver::Version::parse(&build.version).ok(), build.modified);
        age(self) > age(other)
            || (self.version == other.version
                && self
                    .workers
                    .iter()
                    .any(|name| !other.workers.contains(name)))
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|file| file.modified()).ok()
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub dir: PathBuf,
    pub env: Vec<(OsText, OsText)>,
    pub ask: Ask,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    Crew(Call),
    /// Answered with [`RunnerInfo`].
    Info,
    /// Answered with the board's URL.
    Board,
    /// End once no turn is unfinished. Answered with whether that is now.
    Retire,
    /// Answered with the number of turns that were cut short.
    Shutdown,
}

impl From<Call> for Ask {
    fn from(call: Call) -> Self {
        Self::Crew(call)
    }
}

impl Ask {
    pub fn can_repeat(&self) -> bool {
        !matches!(self, Self::Crew(call) if !call.only_reads())
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RunnerInfo {
    pub pid: u32,
    pub version: String,
    pub unfinished_turns: usize,
    /// Whether it ends, for a newer binary, once they have finished.
    pub retiring: bool,
}

/// The first byte of a line from the runner.
pub struct Tag;

impl Tag {
    pub const UPDATE: char = '~';
    pub const ANSWER: char = '=';
    pub const ERROR: char = '!';
    /// The runner is ending and did not act. The client starts another.
    pub const AGAIN: char = '?';
}

/// A variable's name or value, which need not be UTF-8.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum OsText {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<&OsStr> for OsText {
    fn from(text: &OsStr) -> Self {
        text.to_str().map_or_else(
            || Self::Bytes(platform::to_bytes(text)),
            |text| Self::Text(text.to_owned()),
        )
    }
}

impl From<OsText> for OsString {
    fn from(text: OsText) -> Self {
        match text {
            OsText::Text(text) => text.into(),
            OsText::Bytes(bytes) => platform::from_bytes(bytes),
        }
    }
}
