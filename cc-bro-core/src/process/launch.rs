//! Describing and starting one program.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

use super::{Host, MARKER, Process};
use crate::{Context, Error, ErrorKind, Result, platform, text};

/// A program to start, from [`Host::launch`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Launch {
    host: Host,
    program: String,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    dir: PathBuf,
}

impl Launch {
    pub(super) fn new(host: Host, program: &str) -> Self {
        Self { dir: host.dir().to_owned(), host, program: program.to_owned(), args: Vec::new(), env: Vec::new() }
    }

    /// Adds an argument.
    pub fn arg(self, arg: impl Into<OsString>) -> Self {
        self.args([arg])
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Adds `flag` and its value, if there is a value.
    pub fn option(self, flag: &str, value: Option<impl Into<OsString>>) -> Self {
        match value {
            Some(value) => self.arg(flag).arg(value),
            None => self,
        }
    }

    /// Sets a variable on top of the host's environment.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Starts the program somewhere other than the host's directory.
    pub fn dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.dir = dir.into();
        self
    }

    /// Starts the program, with its three standard streams piped.
    pub fn spawn(self) -> Result<Process> {
        let marker = self.host.scope.next_marker();
        let mut command = tokio::process::Command::new(self.host.find(&self.program)?);
        command.args(&self.args).current_dir(&self.dir);
        command.env_clear().envs(self.host.env().inherited()).envs(self.env).env("PWD", &self.dir).env(MARKER, &marker);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        platform::isolate(&mut command);
        let doing = format!("cannot start `{}` in {}", self.program, self.dir.display());
        let child = command.spawn().context(ErrorKind::WorkerFailed, doing)?;
        Process::adopt(child, self.program, marker, self.host)
    }

    /// Runs the program to its end with nothing on stdin.
    pub async fn output(self) -> Result<Output> {
        self.output_with(Vec::new()).await
    }

    /// Runs the program to its end with `stdin` as its input. It may print up to [`super::MAX_LINE_BYTES`].
    pub async fn output_with(self, stdin: impl Into<Vec<u8>>) -> Result<Output> {
        let mut process = self.spawn()?;
        process.send_last(stdin);
        let stdout = process.read_to_end().await?;
        Ok(Output { stdout, ..process.finish().await? })
    }
}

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
        if self.status.success() { Ok(self) } else { Err(self.error()) }
    }

    /// Reports this ending as a failure, in the program's own words.
    pub fn error(&self) -> Error {
        let words = if self.stderr.is_empty() { self.text() } else { self.stderr.clone() };
        let separator = if words.is_empty() { "" } else { ": " };
        let message = format!("`{}` ended ({}){separator}{}", self.program, self.status, text::tail(&words, 2000));
        ErrorKind::WorkerFailed.because(message)
    }

    /// The first word of the output that looks like a version, such as `0.7.2` in `agent v0.7.2 (linux)`.
    pub fn version(&self) -> Option<String> {
        let text = format!("{} {}", self.text(), self.stderr);
        let mut words = text.split([' ', '\n', '\t', '/', ',']).map(|word| word.trim_start_matches('v'));
        words.find(|word| word.starts_with(|first: char| first.is_ascii_digit()) && word.contains('.')).map(Into::into)
    }

    /// The version that a successful `--version` printed, or an error if it is older than `minimum`.
    pub fn version_from(self, minimum: &str) -> Result<String> {
        let output = self.success()?;
        let program = &output.program;
        let found =
            output.version().ok_or_else(|| ErrorKind::Protocol.because(format!("`{program}` gave no version")))?;
        match (semver::Version::parse(&found), semver::Version::parse(minimum)) {
            (Ok(found), Ok(minimum)) if found < minimum => Err(ErrorKind::NotInstalled
                .because(format!("`{program}` {found} is too old: cc-bro needs {minimum} or later"))
                .with_hint(format!("Upgrade `{program}`; `cc-bro doctor` shows how."))),
            _ => Ok(found),
        }
    }
}
