//! Sending requests to the runner, starting or replacing it as needed.

mod launch;

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use cc_bro_core::process::{self, MARKER};
use cc_bro_core::transport::Registry;
use cc_bro_core::{Env, Error, ErrorKind, Result, ResultExt};
use serde::de::DeserializeOwned;

use crate::platform::Stream;
use crate::protocol::{Ask, Build, Call, Envelope, RunnerInfo, Tag};
use crate::request::{Json, Mode, Request, Streaming, to_json};
use crate::{home, identity, log};

/// A healthy runner greets at once, whatever else it is doing.
const GREETING_DEADLINE: Duration = Duration::from_secs(15);

/// How many runners in a row may end under one request before it gives up.
const ATTEMPTS: usize = 20;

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

type Connection = BufReader<Stream>;

/// How one exchange with one runner ended.
enum Ending {
    Answered(Result<String>),
    /// The caller wanted no more updates.
    Abandoned,
    /// The runner is ending, and did not act.
    Declined,
    /// The runner went away, and may have acted.
    Lost,
}

impl Client {
    /// Moves this process into the home. From then on, resolve the user's paths with
    /// [`path`](Self::path).
    pub fn new(registry: &Registry) -> Result<Self> {
        let env = Env::current();
        log::requested_filter(&env)?;
        // Commands that need no project still work from a directory that was deleted.
        let dir =
            std::env::current_dir().unwrap_or_else(|_| env.get("PWD").unwrap_or_default().into());
        let client = Self {
            home: dir.join(find_home(&env)?),
            dir,
            env,
            build: Build::current(registry),
            executable: std::env::current_exe()
                .or_fail(ErrorKind::Internal, "cannot find this executable")?,
        };
        launch::enter_home(&client)?;
        Ok(client)
    }

    /// Marks requests as a worker's if an ancestor of this process is one. Some agents start an
    /// MCP server with a bare environment, which would hide that.
    pub fn with_inherited_marker(mut self) -> Self {
        if let Some(marker) = process::inherited_marker() {
            self.env = self.env.with(MARKER, marker);
        }
        self
    }

    /// The same client, as if its command had been typed in `dir`.
    pub fn in_dir(&self, dir: PathBuf) -> Self {
        Self {
            dir,
            ..self.clone()
        }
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

    /// Sends a request. If the runner dies, one that only reads goes on with the next runner.
    pub fn call<R: Request>(&self, request: R) -> Result<Json<R::Answer>> {
        let answer = self.send(request, |_| true)?;
        Ok(Json::new(answer.unwrap_or_default()))
    }

    /// Like [`call`](Self::call), passing each update to `on_update`. If that returns false, this
    /// gives up and returns `None`.
    pub fn stream<R: Streaming>(
        &self,
        request: R,
        mut on_update: impl FnMut(Json<R::Update>) -> bool,
    ) -> Result<Option<Json<R::Answer>>> {
        let answer = self.send(request, |line| on_update(Json::new(line)))?;
        Ok(answer.map(Json::new))
    }

    /// Like [`stream`](Self::stream), to the end. It skips updates that only a newer build knows.
    pub fn follow<R: Streaming>(
        &self,
        request: R,
        mut on_update: impl FnMut(R::Update),
    ) -> Result<Json<R::Answer>> {
        let answer = self.send(request, |line| {
            if let Ok(update) = serde_json::from_str(&line) {
                on_update(update);
            }
            true
        })?;
        Ok(Json::new(answer.unwrap_or_default()))
    }

    pub fn runner_info(&self) -> Result<RunnerInfo> {
        self.ask(Ask::Info)
    }

    /// Has the runner serve the board, and returns its URL.
    pub fn open_board(&self) -> Result<String> {
        self.ask(Ask::Board)
    }

    /// Ends the runner, or what a crashed one left. Returns how many turns that cut short, or
    /// `None` if there was no runner.
    pub fn shutdown(&self) -> Result<Option<usize>> {
        let is_up = launch::runner_pid().is_some();
        if !is_up && !Path::new(home::SOCKET).exists() {
            return Ok(None);
        }
        match self.ask(Ask::Shutdown) {
            // A runner ends the leftover processes before it finds that it cannot open the store.
            Err(error) if !is_up && error.kind == ErrorKind::Store => Ok(None),
            answer => answer,
        }
    }

    fn ask<T: DeserializeOwned>(&self, ask: Ask) -> Result<T> {
        let answer = self.with_any_runner(Mode::Read, || Ok(ask.clone()), |_| true)?;
        Json::new(answer.unwrap_or_default()).parse()
    }

    fn send<R: Request>(
        &self,
        mut request: R,
        on_update: impl FnMut(String) -> bool,
    ) -> Result<Option<String>> {
        let mut last_sent = None;
        let next_ask = || {
            if let Some(sent) = last_sent.replace(Instant::now()) {
                request.before_resend(sent.elapsed());
            }
            Call::of(&request).map(Ask::Crew)
        };
        self.with_any_runner(R::MODE, next_ask, on_update)
    }

    /// Asks one runner after another until one answers. `None` only if `on_update` gave up.
    fn with_any_runner(
        &self,
        mode: Mode,
        mut next_ask: impl FnMut() -> Result<Ask>,
        mut on_update: impl FnMut(String) -> bool,
    ) -> Result<Option<String>> {
        for _ in 0..ATTEMPTS {
            let ask = next_ask()?;
            let shuts_down = matches!(ask, Ask::Shutdown);
            let (mut runner, build) = self.connect()?;
            if self.should_replace(&build) && !shuts_down {
                if !self.stays_after_retiring(&mut runner)? {
                    continue;
                }
                runner = self.connect()?.0;
            }
            match self.exchange(&mut runner, ask, &mut on_update)? {
                Ending::Answered(answer) => {
                    if shuts_down {
                        // The connection ends with the runner's process, cleanly or not.
                        let _ = runner.skip_until(0);
                    }
                    return answer.map(Some);
                }
                Ending::Abandoned => return Ok(None),
                Ending::Lost if mode == Mode::Write => {
                    return Err(ErrorKind::Internal
                        .because(
                            "the runner ended before it answered, so the request may or may not \
                             have been carried out",
                        )
                        .with_hint("Look with `cc-bro ls` before sending it again."));
                }
                Ending::Lost | Ending::Declined => {}
            }
        }
        Err(self.fault("the runner keeps ending"))
    }

    fn should_replace(&self, running: &Build) -> bool {
        // If the executable was replaced under this client, it could only start the same runner.
        let was_replaced = !self.build.is_at(&self.executable) && running.is_at(&self.executable);
        self.build.supersedes(running) && !was_replaced
    }

    /// Asks a runner to make way. It stays for as long as it has unfinished turns.
    fn stays_after_retiring(&self, runner: &mut Connection) -> Result<bool> {
        let ending = self.exchange(runner, Ask::Retire, &mut |_| true)?;
        Ok(matches!(ending, Ending::Answered(Ok(ends_now)) if ends_now == "false"))
    }

    fn connect(&self) -> Result<(Connection, Build)> {
        for _ in 0..ATTEMPTS {
            let mut runner = BufReader::new(launch::connect(self)?);
            match read_greeting(&mut runner) {
                Ok(build) => return Ok((runner, build)),
                Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {
                    return Err(launch::unresponsive());
                }
                // That runner was ending.
                Err(_) => {}
            }
        }
        Err(self.fault("the runner does not greet"))
    }

    fn exchange(
        &self,
        runner: &mut Connection,
        ask: Ask,
        on_update: &mut impl FnMut(String) -> bool,
    ) -> Result<Ending> {
        let variables = self.env.iter();
        let envelope = Envelope {
            dir: self.dir.clone(),
            env: variables
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            umask: self.env.umask(),
            claim: identity::claim(),
            ask,
        };
        let mut line = to_json(envelope).map_err(|error| {
            error
                .with_kind(ErrorKind::Invalid)
                .with_hint("Give the directory a UTF-8 name.")
        })?;
        line.push('\n');
        if runner.get_mut().write_all(line.as_bytes()).is_err() {
            return Ok(Ending::Declined);
        }
        while let Some((tag, body)) = read_tagged_line(runner) {
            match tag {
                Tag::UPDATE => {
                    if !on_update(body) {
                        return Ok(Ending::Abandoned);
                    }
                }
                Tag::ANSWER => return Ok(Ending::Answered(Ok(body))),
                Tag::ERROR => return Ok(Ending::Answered(Err(Json::new(body).parse()?))),
                _ => return Ok(Ending::Declined),
            }
        }
        Ok(Ending::Lost)
    }

    fn fault(&self, cause: &str) -> Error {
        let log = self.home.join(home::LOG);
        ErrorKind::Internal
            .because(cause)
            .with_hint(format!("See {}.", log.display()))
    }
}

fn find_home(env: &Env) -> Result<PathBuf> {
    if let Some(home) = env.get("CC_BRO_HOME") {
        return Ok(home.into());
    }
    match std::env::home_dir() {
        Some(dir) => Ok(dir.join(".cc-bro")),
        None => Err(ErrorKind::Invalid
            .because("there is no home directory")
            .with_hint("Set CC_BRO_HOME.")),
    }
}

fn read_greeting(runner: &mut Connection) -> std::io::Result<Build> {
    let mut greeting = String::new();
    runner.get_ref().set_read_timeout(Some(GREETING_DEADLINE))?;
    runner.read_line(&mut greeting)?;
    runner.get_ref().set_read_timeout(None)?;
    Ok(serde_json::from_str(&greeting)?)
}

/// `None` if the connection ended before the line did.
fn read_tagged_line(runner: &mut Connection) -> Option<(char, String)> {
    let mut line = String::new();
    runner.read_line(&mut line).ok()?;
    if line.pop() != Some('\n') || line.is_empty() {
        return None;
    }
    let tag = line.remove(0);
    Some((tag, line))
}
