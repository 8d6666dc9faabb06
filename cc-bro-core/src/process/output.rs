//! How a program ended, and what it said of its version.

use std::process::ExitStatus;

use crate::{Error, ErrorKind, Remedy, Result, text};

/// How a program ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// Its name.
    pub program: String,
    /// Its exit status.
    pub status: ExitStatus,
    /// What it printed, unless that was read while it ran.
    pub stdout: Vec<u8>,
    /// The end of its stderr, as plain text.
    pub stderr: String,
}

impl Output {
    /// Stdout as plain text, trimmed.
    pub fn text(&self) -> String {
        text::plain(&self.stdout).trim().to_owned()
    }

    /// This output if the program succeeded, else [`error`](Self::error).
    pub fn success(self) -> Result<Self> {
        if self.status.success() {
            Ok(self)
        } else {
            Err(self.error())
        }
    }

    /// Reports this ending as a failure, in the program's own words.
    pub fn error(&self) -> Error {
        let words = if self.stderr.is_empty() {
            self.text()
        } else {
            self.stderr.clone()
        };
        let separator = if words.is_empty() { "" } else { ": " };
        let message = format!(
            "`{}` ended ({}){separator}{}",
            self.program,
            self.status,
            text::tail(&words, 2000)
        );
        ErrorKind::WorkerFailed.because(message)
    }

    /// The first word that looks like a version, such as `0.7.2` in `agent v0.7.2 (linux)`.
    pub fn version(&self) -> Option<String> {
        let text = format!("{} {}", self.text(), self.stderr);
        let mut words = text
            .split([' ', '\n', '\t', '/', ','])
            .map(|word| word.trim_start_matches('v'));
        words
            .find(|word| {
                word.starts_with(|first: char| first.is_ascii_digit()) && word.contains('.')
            })
            .map(Into::into)
    }

    /// The version that a successful `--version` printed, if it passes [`require_version`].
    pub fn require_version(self, minimum: &str) -> Result<String> {
        let output = self.success()?;
        let program = &output.program;
        let found = output
            .version()
            .ok_or_else(|| ErrorKind::Protocol.because(format!("`{program}` gave no version")))?;
        require_version(program, found, minimum)
    }
}

/// Returns `found`, or a `NotInstalled` error if it is older than `minimum`.
///
/// Only versions of the form `1.2.3` are compared. Any other passes.
pub fn require_version(program: &str, found: String, minimum: &str) -> Result<String> {
    match (
        semver::Version::parse(&found),
        semver::Version::parse(minimum),
    ) {
        (Ok(found), Ok(minimum)) if found < minimum => Err(ErrorKind::NotInstalled
            .because(format!(
                "`{program}` {found} is too old: cc-bro needs {minimum} or later"
            ))
            .with_remedy(Remedy::UpgradeProgram {
                program: program.to_owned(),
            })),
        _ => Ok(found),
    }
}
