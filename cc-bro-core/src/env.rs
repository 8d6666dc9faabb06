//! The environment that a turn runs in.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::platform;
use crate::process::MARKER;

/// Variables of the manager's own conversation, which a worker would take for its own.
const MANAGER: &[&str] = &[
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_*",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_LAUNCHED_BY_*",
    "CLAUDE_CODE_MESSAGING_*",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_EFFORT",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    MARKER,
];

/// Variables that locate a repository or a part of one. Git sets them for its hooks.
const REPOSITORY: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Variables that differ between two commands typed in one shell.
const SHELL_NOISE: &[&str] = &["PWD", "OLDPWD", "SHLVL", "_", "COLUMNS", "LINES"];

/// Variables that say which terminal, pane or login a command was typed in.
const TERMINAL: &[&str] = &[
    "ALACRITTY_*",
    "ATUIN_*",
    "COLORFGBG",
    "COLORTERM",
    "GHOSTTY_*",
    "GNOME_TERMINAL_*",
    "GPG_TTY",
    "ITERM_*",
    "KITTY_*",
    "KONSOLE_*",
    "LC_TERMINAL*",
    "SECURITYSESSIONID",
    "SHELL_SESSION_ID",
    "SSH_CLIENT",
    "SSH_CONNECTION",
    "SSH_TTY",
    "STARSHIP_SESSION_KEY",
    "STY",
    "TERM",
    "TERMCAP",
    "TERMINATOR_*",
    "TERM_*",
    "TILIX_ID",
    "TMUX",
    "TMUX_PANE",
    "VSCODE_*",
    "VTE_VERSION",
    "WARP_*",
    "WEZTERM_*",
    "WINDOW",
    "WINDOWID",
    "WT_PROFILE_ID",
    "WT_SESSION",
    "XDG_SESSION_ID",
    "XDG_VTNR",
    "ZELLIJ*",
];

/// A set of environment variables, and a umask.
///
/// It is held in memory only, and `Debug` shows no values.
///
/// ```
/// let env = cc_bro_core::Env::current().with("RUST_LOG", "debug");
/// assert_eq!(env.get("RUST_LOG"), Some("debug".as_ref()));
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Env {
    variables: Arc<BTreeMap<OsString, OsString>>,
    umask: Option<u32>,
}

impl Env {
    /// The environment and the umask of this process.
    pub fn current() -> Self {
        let env: Self = std::env::vars_os().collect();
        env.with_umask(platform::umask())
    }

    /// Sets one variable.
    #[must_use]
    pub fn with(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        Arc::make_mut(&mut self.variables).insert(name.into(), value.into());
        self
    }

    /// Sets the umask of launched programs, such as `0o022`.
    #[must_use]
    pub fn with_umask(mut self, umask: u32) -> Self {
        self.umask = Some(umask & 0o777);
        self
    }

    /// The umask of launched programs. With `None` they inherit that of this process.
    pub fn umask(&self) -> Option<u32> {
        self.umask
    }

    /// The value of one variable, unless it is unset or empty.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.variables
            .get(OsStr::new(name))
            .map(OsString::as_os_str)
            .filter(|value| !value.is_empty())
    }

    /// Every variable, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.variables
            .iter()
            .map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    /// The variables that a launched program is given.
    pub(crate) fn passed_on(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        let dropped = [MANAGER, REPOSITORY, SHELL_NOISE];
        self.iter()
            .filter(move |(name, _)| !dropped.iter().any(|list| is_listed(name, list)))
    }

    /// The variables that bear on a program's work: those passed on, less the terminal's. Two
    /// environments that agree on them and on the umask are interchangeable.
    #[cfg_attr(not(feature = "crew"), allow(dead_code))]
    pub(crate) fn significant(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.passed_on()
            .filter(|(name, _)| !is_listed(name, TERMINAL))
    }

    /// The canonical path of the user's home directory.
    pub(crate) fn home(&self) -> Option<PathBuf> {
        Path::new(self.get("HOME")?).canonicalize().ok()
    }

    /// The canonical paths of the directories that any program may use for temporary files.
    pub(crate) fn temp_dirs(&self) -> Vec<PathBuf> {
        let dirs = [self.temp_dir(), "/tmp".into()];
        dirs.iter()
            .filter_map(|dir| dir.canonicalize().ok())
            .collect()
    }

    /// The directory for temporary files.
    pub(crate) fn temp_dir(&self) -> PathBuf {
        match self.get("TMPDIR").map(Path::new) {
            Some(dir) if dir.is_absolute() && dir.is_dir() => dir.to_owned(),
            _ => "/tmp".into(),
        }
    }
}

/// Whether `list` has this name. A final `*` matches any ending.
fn is_listed(name: &OsStr, list: &[&str]) -> bool {
    list.iter().any(|entry| match entry.strip_suffix('*') {
        Some(start) => name.as_encoded_bytes().starts_with(start.as_bytes()),
        None => name == *entry,
    })
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        let variables = variables
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()));
        Self {
            variables: Arc::new(variables.collect()),
            umask: None,
        }
    }
}

impl fmt::Debug for Env {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_set()
            .entries(self.variables.keys())
            .finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_is_passed_on_but_makes_no_difference() {
        let names = [
            "CLAUDE_CODE_MESSAGING_TOKEN",
            "CLAUDE_CODE_USE_BEDROCK",
            "GIT_CONFIG_GLOBAL",
            "GIT_DIR",
            "TMUX_PANE",
        ];
        let env: Env = names.into_iter().map(|name| (name, "1")).collect();
        let passed: Vec<_> = env.passed_on().map(|(name, _)| name).collect();
        assert_eq!(passed, [names[1], names[2], names[4]]);
        let compared: Vec<_> = env.significant().map(|(name, _)| name).collect();
        assert_eq!(compared, [names[1], names[2]]);
    }
}
