//! What client and runner say to each other.
//!
//! The runner greets with a [`Build`] line, and the client sends one [`Envelope`] line. The runner
//! then sends lines that start with a [`Tag`]: any number of updates, and one that ends the
//! exchange.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cc_bro_core::transport::Registry;
use cc_bro_core::{ErrorKind, Result, ResultExt};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::platform;
use crate::request::Request;

/// A message of 4 MiB in which every byte needs an escape, and an environment.
pub const MAX_ENVELOPE_BYTES: u64 = 32 << 20;

/// What tells one cc-bro executable from another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    version: String,
    path: Option<OsText>,
    modified: Option<SystemTime>,
    workers: Vec<String>,
}

impl Build {
    pub fn current(registry: &Registry) -> Self {
        let path = std::env::current_exe().ok();
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            modified: path.as_deref().and_then(modified),
            path: path.map(|path| path.as_os_str().into()),
            workers: registry.names().map(Into::into).collect(),
        }
    }

    /// Whether this is the build that is now at `executable`.
    pub fn is_at(&self, executable: &Path) -> bool {
        self.modified == modified(executable)
    }

    /// Whether a runner of the build `running` should make way for this one.
    ///
    /// Within a version, workers count before age. Otherwise a newer stock binary would take the
    /// runner from a custom one, which would take it back to get its own workers.
    pub fn supersedes(&self, running: &Self) -> bool {
        let version = |build: &Self| semver::Version::parse(&build.version).ok();
        match version(self).cmp(&version(running)) {
            Ordering::Greater => true,
            Ordering::Less => false,
            Ordering::Equal if self.has_worker_missing_from(running) => true,
            Ordering::Equal if running.has_worker_missing_from(self) => {
                self.path == running.path && self.modified > running.modified
            }
            Ordering::Equal => self.modified > running.modified,
        }
    }

    fn has_worker_missing_from(&self, other: &Self) -> bool {
        self.workers.iter().any(|id| !other.workers.contains(id))
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|file| file.modified()).ok()
}

/// What a client asks, and from where.
#[derive(Debug, Serialize, Deserialize)]
pub struct Envelope {
    pub dir: PathBuf,
    pub env: Vec<(OsText, OsText)>,
    pub umask: Option<u32>,
    /// See [`identity::claim`](crate::identity::claim).
    pub claim: Option<u32>,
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

/// A [`Request`] on the wire: an object whose one key is the request's name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call(BTreeMap<String, Box<RawValue>>);

impl Call {
    pub fn of<R: Request>(request: &R) -> Result<Self> {
        let arguments = to_raw_value(request)
            .or_fail(ErrorKind::Invalid, "cannot send the request")
            .with_hint("Give the file a UTF-8 name.")?;
        Ok(Self(BTreeMap::from([(R::NAME.to_owned(), arguments)])))
    }

    /// The request's name, and its arguments in JSON.
    pub fn parts(&self) -> (&str, &str) {
        match self.0.first_key_value() {
            Some((name, arguments)) if self.0.len() == 1 => (name, arguments.get()),
            _ => ("", ""),
        }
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

/// Text from the operating system, which need not be UTF-8.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum OsText {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<&OsStr> for OsText {
    fn from(text: &OsStr) -> Self {
        match text.to_str() {
            Some(text) => Self::Text(text.to_owned()),
            None => Self::Bytes(platform::to_bytes(text)),
        }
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn build(version: &str, path: &str, day: u64, workers: &[&str]) -> Build {
        Build {
            version: version.to_owned(),
            path: Some(OsText::Text(path.to_owned())),
            modified: Some(SystemTime::UNIX_EPOCH + Duration::from_secs(day * 86_400)),
            workers: workers.iter().map(ToString::to_string).collect(),
        }
    }

    #[track_caller]
    fn assert_only_first_supersedes(first: &Build, second: &Build) {
        assert!(first.supersedes(second));
        assert!(!second.supersedes(first));
    }

    #[test]
    fn an_older_custom_binary_keeps_the_runner_from_a_newer_stock_one() {
        let custom = build("0.1.0", "/custom", 1, &["codex", "mine"]);
        assert_only_first_supersedes(&custom, &build("0.1.0", "/stock", 2, &["codex"]));
    }

    #[test]
    fn a_later_version_or_a_later_build_takes_the_runner() {
        let custom = build("0.1.0", "/custom", 5, &["codex", "mine"]);
        assert!(!custom.supersedes(&custom));
        assert_only_first_supersedes(&build("0.2.0", "/stock", 1, &["codex"]), &custom);
        assert_only_first_supersedes(&build("0.1.0", "/copy", 6, &["codex", "mine"]), &custom);
        assert!(build("0.1.0", "/custom", 6, &["codex"]).supersedes(&custom));
    }
}
