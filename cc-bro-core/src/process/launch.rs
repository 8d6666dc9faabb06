//! Describing and starting one program.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;

use super::tag::Tag;
use super::{Host, MARKER, Output, Process, program};
use crate::sandbox::{Rules, backend};
use crate::token::digest;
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
    trusted: bool,
}

impl Launch {
    pub(super) fn new(host: Host, program: &str) -> Self {
        Self {
            dir: host.dir().to_owned(),
            host,
            program: program.to_owned(),
            args: Vec::new(),
            env: Vec::new(),
            trusted: false,
        }
    }

    pub(super) fn trusted(mut self) -> Self {
        self.trusted = true;
        self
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
        let env = self.host.env();
        let rules = self.rules()?;

        let mut words = rules.as_ref().map(backend::wrapper).unwrap_or_default();
        words.extend(self.umask_wrapper());
        words.extend(self.executable()?);
        let mut command = tokio::process::Command::new(words.remove(0));
        command.args(words).args(&self.args).current_dir(&self.dir);
        command.env_clear().envs(env.passed_on());
        if let Some(bounds) = &self.host.bounds
            && rules.is_some()
        {
            command.env("TMPDIR", bounds.temp_dir(env)?);
        }
        if let Some(path) = self.guarded_path()? {
            command.env("PATH", path);
        }
        command
            .envs(self.env)
            .env("PWD", &self.dir)
            .env(MARKER, &marker)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        platform::isolate(&mut command);

        let tag = Tag::new(&marker);
        let mut spawn = || {
            let child = command.spawn()?;
            // At once, so that the program has had no time to start another.
            if let Some(pid) = child.id() {
                tag.apply(pid);
            }
            Ok::<_, std::io::Error>(child)
        };
        let spawned = match &rules {
            Some(rules) => backend::spawn_within(rules, spawn)?,
            None => spawn(),
        };
        let doing = format!("cannot start `{}` in {}", self.program, self.dir.display());
        let child = spawned.or_fail(ErrorKind::WorkerFailed, doing)?;
        Process::adopt(child, self.program, marker, self.host)
    }

    /// `None` if nothing is to be refused.
    fn rules(&self) -> Result<Option<Rules>> {
        let host = &self.host;
        let Some(bounds) = &host.bounds else {
            return Ok(None);
        };
        let rules = bounds.rules(host.sandbox(), host.env(), host.dir())?;
        if rules.writable.is_none() && rules.hidden.is_empty() {
            return Ok(None);
        }
        Ok(Some(rules))
    }

    /// For a CLI that runs unconfined: a `PATH` on which its helpers come before any that a worker
    /// plants. The rest stays, since the worker's own commands need the project's tools.
    fn guarded_path(&self) -> Result<Option<OsString>> {
        if !self.host.avoids_checkout {
            return Ok(None);
        }
        let helpers = self.host.untrusted().helpers();
        if helpers.is_empty() {
            return Ok(None);
        }
        let dir = format!("helpers/{}", digest(format!("{helpers:?}")));
        let dir = self.host.protected_dir(&dir)?;
        for (name, target) in helpers {
            platform::ensure_link(&target, &dir.join(name)).or_fail(
                ErrorKind::Store,
                format!("cannot write in {}", dir.display()),
            )?;
        }
        let mut path = dir.into_os_string();
        path.push(":");
        path.push(self.host.env().get("PATH").unwrap_or_default());
        Ok(Some(path))
    }

    /// A umask belongs to a whole process, so a shell sets one that differs from ours.
    fn umask_wrapper(&self) -> Vec<OsString> {
        match self.host.env().umask() {
            Some(umask) if umask != platform::umask() => {
                let [shell, flag] = platform::SHELL;
                let script = format!("umask {umask:03o} && exec \"$0\" \"$@\"");
                vec![shell.into(), flag.into(), script.into()]
            }
            _ => Vec::new(),
        }
    }

    /// The path of the program, after that of its interpreter where a worker could plant one.
    fn executable(&self) -> Result<Vec<OsString>> {
        let find = |program: &str| {
            if self.trusted {
                self.host.find_trusted(program)
            } else {
                self.host.find(program)
            }
        };
        let path = find(&self.program)?;
        if let Some(interpreter) = program::interpreter(&path)?
            && (self.trusted || self.host.avoids_checkout)
        {
            return Ok(vec![find(&interpreter)?.into(), path.into()]);
        }
        Ok(vec![path.into()])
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
