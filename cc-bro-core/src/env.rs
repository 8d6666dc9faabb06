//! The environment that a turn runs in.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;

use crate::process::MARKER;

/// Variables that name the manager's own conversation. A worker that saw them would take it for its own.
const MANAGER: [&str; 7] = [
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CODEX_THREAD_ID",
    "CODEX_SESSION_ID",
    MARKER,
];

/// Variables that differ between two commands typed in one shell.
const SHELL_NOISE: [&str; 6] = ["PWD", "OLDPWD", "SHLVL", "_", "COLUMNS", "LINES"];

/// A set of environment variables. It is held in memory only, and `Debug` shows no values.
///
/// ```
/// let env = cc_bro_core::Env::current().with("RUST_LOG", "debug");
/// assert_eq!(env.get("RUST_LOG"), Some("debug".as_ref()));
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Env(std::sync::Arc<BTreeMap<OsString, OsString>>);

impl Env {
    /// The environment of this process.
    pub fn current() -> Self {
        std::env::vars_os().collect()
    }

    /// Sets one variable.
    #[must_use]
    pub fn with(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        std::sync::Arc::make_mut(&mut self.0).insert(name.into(), value.into());
        self
    }

    /// The value of one variable, unless it is unset or empty.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0
            .get(OsStr::new(name))
            .map(OsString::as_os_str)
            .filter(|value| !value.is_empty())
    }

    /// Every variable, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0
            .iter()
            .map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    /// The variables that a launched program inherits. Two environments that agree on them are interchangeable.
    pub(crate) fn inherited(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.iter().filter(|(name, _)| {
            !MANAGER
                .iter()
                .chain(&SHELL_NOISE)
                .any(|dropped| name == dropped)
        })
    }
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        Self(std::sync::Arc::new(
            variables
                .into_iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        ))
    }
}

impl fmt::Debug for Env {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}
