//! Describing and starting one program.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;

use super::{Host, MARKER, Output, Process};
use crate::{ErrorKind, Result, ResultExt, platform};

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
        Self {
            dir: host.dir().to_owned(),
            host,
            program: program.to_owned(),
            args: Vec::new(),
            env: Vec::new(),
        }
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
        command
            .env_clear()
            .envs(self.host.env().inherited())
            .envs(self.env)
            .env("PWD", &self.dir)
            .env(MARKER, &marker);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        platform::isolate(&mut command);
        let doing = format!("cannot start `{}` in {}", self.program, self.dir.display());
        let child = command.spawn().or_fail(ErrorKind::WorkerFailed, doing)?;
        Process::adopt(child, self.program, marker, self.host)
    }

    /// Runs the program to its end with nothing on stdin.
    pub async fn output(self) -> Result<Output> {
        self.output_with(Vec::new()).await
    }

    /// Runs the program to its end with `stdin` as its input. It may print up to 64 MiB.
    pub async fn output_with(self, stdin: impl Into<Vec<u8>>) -> Result<Output> {
        let mut process = self.spawn()?;
        process.send_last(stdin);
        let stdout = process.read_to_end().await?;
        Ok(Output {
            stdout,
            ..process.finish().await?
        })
    }
}
