//! Making calls to the runner, starting or replacing it as needed.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use cc_bro_core::process::{self, MARKER};
use cc_bro_core::transport::Registry;
use cc_bro_core::{Env, Error, ErrorKind, Result, ResultExt};
use serde::de::DeserializeOwned;

use super::launch;
use super::protocol::{Ask, Build, Request, Tag};
use crate::api::{Call, to_json};
use crate::platform::{self, Stream};

/// A healthy runner greets at once, whatever else it is doing.
const GREETING_DEADLINE: Duration = Duration::from_secs(15);

/// How many runners in a row may end under one call before it gives up.
const ATTEMPTS: usize = 20;

/// The JSON that answers a call.
pub struct Reply(pub String);

impl Reply {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.0)
            .or_fail(ErrorKind::Internal, "cannot read the runner's answer")
    }
}

#[derive(Clone)]
pub struct Client {
    home: PathBuf,
    /// The directory that the command was typed in.
    dir: PathBuf,
    env: Env,
    build: Build,
    /// Found early, because a long-lived client's executable may be replaced under it.
    executable: PathBuf,
}

enum Ending {
    Answered(Result<Reply>),
    NotActed,
    Lost,
}

impl Client {
    /// Moves this process into the home. Resolve the user's paths with [`path`](Self::path) from then on.
    pub fn new(registry: &Registry) -> Result<Self> {
        let env = Env::current();
        // Commands that need no project still work from a directory that was deleted.
        let dir =
            std::env::current_dir().unwrap_or_else(|_| env.get("PWD").unwrap_or_default().into());
        let usual = || std::env::home_dir().map(|home| home.join(".cc-bro"));
        let nowhere = || {
            ErrorKind::Invalid
                .because("there is no home directory")
                .with_hint("Set CC_BRO_HOME.")
        };
        let home = dir.join(
            env.get("CC_BRO_HOME")
                .map(PathBuf::from)
                .or_else(usual)
                .ok_or_else(nowhere)?,
        );
        let executable =
            std::env::current_exe().or_fail(ErrorKind::Internal, "cannot find this executable")?;
        let build = Build::current(registry);
        launch::enter(&home)?;
        Ok(Self {
            home,
            dir,
            env,
            build,
            executable,
        })
    }

    /// Some agents start an MCP server with a bare environment, which would hide that a worker is asking.
    pub fn mindful_of_ancestors(mut self) -> Self {
        self.env = process::inherited_marker()
            .into_iter()
            .fold(self.env, |env, marker| env.with(MARKER, marker));
        self
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// A path as the user meant it.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.dir.join(path)
    }

    /// Ends the runner, or what a crashed one left, and returns how many turns that cut short. `None` if there is none.
    pub fn shutdown(&self) -> Result<Option<usize>> {
        let is_up = launch::runner_pid().is_some();
        if !is_up && !Path::new(platform::SOCKET).exists() {
            return Ok(None);
        }
        match self.call(Ask::Shutdown) {
            // A runner ends the leftover processes before it finds that it cannot open the store.
            Err(error) if !is_up && error.kind == ErrorKind::Store => Ok(None),
            reply => reply?.parse(),
        }
    }

    pub fn call(&self, ask: impl Into<Ask>) -> Result<Reply> {
        self.stream(ask, |_| true)
    }

    /// Passes each update to `on_update`, and gives up if that returns false.
    ///
    /// If the runner dies, a call that only reads goes on with a new one, which has marked what was interrupted.
    pub fn stream(
        &self,
        ask: impl Into<Ask>,
        mut on_update: impl FnMut(&str) -> bool,
    ) -> Result<Reply> {
        let (mut ask, mut last) = (ask.into(), Instant::now());
        for _ in 0..ATTEMPTS {
            let (mut runner, build) = self.connect()?;
            // If the executable has been replaced under this client, what it starts is as new as a runner can be.
            let replaced = !self.build.is_of(&self.executable) && build.is_of(&self.executable);
            let outdated = self.build.supersedes(&build) && !replaced;
            if outdated && !matches!(ask, Ask::Shutdown) {
                match self.exchange(&mut runner, Ask::Retire, &mut |_| true)? {
                    Ending::Answered(Ok(ended)) if ended.0 == "false" => runner = self.connect()?.0,
                    _ => continue,
                }
            }
            match self.exchange(&mut runner, ask.clone(), &mut on_update)? {
                Ending::Answered(reply) => {
                    if matches!(ask, Ask::Shutdown) {
                        // The runner keeps this connection until its process has gone.
                        let _ = runner.skip_until(0);
                    }
                    return reply;
                }
                Ending::Lost if !ask.can_repeat() => {
                    return Err(ErrorKind::Internal
                        .because(
                            "the runner ended before it answered, so the request may or may not have been carried out",
                        )
                        .with_hint("Look with `cc-bro ls` before sending it again."));
                }
                Ending::Lost | Ending::NotActed => {}
            }
            if let Ask::Crew(Call::Wait {
                timeout: Some(timeout),
                ..
            }) = &mut ask
            {
                *timeout =
                    timeout.saturating_sub(std::mem::replace(&mut last, Instant::now()).elapsed());
            }
        }
        Err(self.fault("the runner keeps ending"))
    }

    fn connect(&self) -> Result<(BufReader<Stream>, Build)> {
        for _ in 0..ATTEMPTS {
            let mut runner = BufReader::new(
                launch::connect(&self.executable, &self.home).map_err(|error| {
                    match self.env.get(MARKER) {
                        Some(_) => ErrorKind::NotAllowed
                            .because(format!("a confined worker cannot use cc-bro ({error})"))
                            .with_hint("Do the work yourself."),
                        None => error,
                    }
                })?,
            );
            let mut greeting = String::new();
            let _ = runner.get_ref().set_read_timeout(Some(GREETING_DEADLINE));
            if runner
                .read_line(&mut greeting)
                .is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
            {
                return Err(launch::unresponsive());
            }
            let _ = runner.get_ref().set_read_timeout(None);
            if let Ok(build) = serde_json::from_str(&greeting) {
                return Ok((runner, build));
            }
        }
        Err(self.fault("the runner does not greet"))
    }

    fn exchange(
        &self,
        runner: &mut BufReader<Stream>,
        ask: Ask,
        on_update: &mut impl FnMut(&str) -> bool,
    ) -> Result<Ending> {
        let env = self
            .env
            .iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        let request = to_json(Request {
            dir: self.dir.clone(),
            env,
            ask,
        })
        .map_err(|error| {
            error
                .with_kind(ErrorKind::Invalid)
                .with_hint("Give the directory or file a UTF-8 name.")
        })?;
        if runner
            .get_mut()
            .write_all((request + "\n").as_bytes())
            .is_err()
        {
            return Ok(Ending::NotActed);
        }
        loop {
            let mut line = String::new();
            if runner.read_line(&mut line).is_err() || line.pop() != Some('\n') || line.is_empty() {
                return Ok(Ending::Lost);
            }
            return Ok(match line.remove(0) {
                Tag::UPDATE if on_update(&line) => continue,
                Tag::UPDATE => Ending::Answered(Ok(Reply("null".into()))),
                Tag::ANSWER => Ending::Answered(Ok(Reply(line))),
                Tag::ERROR => Ending::Answered(Err(Reply(line).parse()?)),
                _ => Ending::NotActed,
            });
        }
    }

    fn fault(&self, cause: &str) -> Error {
        ErrorKind::Internal
            .because(cause)
            .with_hint(format!("See {}.", self.home.join(launch::LOG).display()))
    }
}
