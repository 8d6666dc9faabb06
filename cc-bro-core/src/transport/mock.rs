//! A scripted worker, for testing a program that embeds cc-bro. It needs no CLI and no model.
//!
//! ```
//! use cc_bro_core::transport::mock::{Mock, Script};
//! use cc_bro_core::transport::{Env, Host, SessionSpec};
//! use cc_bro_core::{Conversation, ErrorKind};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> cc_bro_core::Result<()> {
//! let mock = Mock::new("mock");
//! mock.push(Script::new().reply("Fixed."));
//! mock.push(Script::new().fail(ErrorKind::Quota.because("the allowance is spent")));
//!
//! let host = Host::new(Env::current(), ".", std::env::temp_dir());
//! let mut chat = Conversation::new(mock.clone(), SessionSpec::new(host));
//! assert_eq!(chat.say("Fix the test.").await?, "Fixed.");
//! assert_eq!(chat.say("And the docs.").await.unwrap_err().kind, ErrorKind::Quota);
//! assert_eq!(mock.prompts(), ["Fix the test.", "And the docs."]);
//! # Ok(()) }
//! ```

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use super::{Control, Descriptor, Host, Probe, Session, SessionSpec, Transport, async_trait};
use crate::sync::lock;
use crate::{
    Answer, Error, ErrorKind, Event, Input, Live, Question, QuestionKind, Result, ResultExt, Step,
    StepState,
};

const SHELL: &str = "/bin/sh";

/// A transport that answers each prompt with the next [`Script`]. Clones share scripts and prompts.
///
/// A prompt that has no script fails its turn. The mock can be steered, and takes any model, effort
/// and access level. The commands that it runs are confined, like any worker's.
#[derive(Clone, Debug)]
pub struct Mock {
    id: String,
    state: Arc<Mutex<State>>,
}

#[derive(Debug, Default)]
struct State {
    scripts: VecDeque<Script>,
    prompts: Vec<String>,
}

impl Mock {
    /// A worker with this ID.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            state: Arc::default(),
        }
    }

    /// Adds the script for one prompt, after those that wait. A string is a script that replies.
    pub fn push(&self, script: impl Into<Script>) {
        lock(&self.state).scripts.push_back(script.into());
    }

    /// Every prompt and every steering message so far, in order.
    pub fn prompts(&self) -> Vec<String> {
        lock(&self.state).prompts.clone()
    }

    fn take_script(&self, prompt: &str) -> Option<Script> {
        let mut state = lock(&self.state);
        let is_for_it = |script: &Script| prompt.contains(&script.cue);
        let index = state.scripts.iter().position(is_for_it)?;
        state.scripts.remove(index)
    }

    fn hear(&self, prompt: String) {
        lock(&self.state).prompts.push(prompt);
    }
}

/// What a [`Mock`] does with one prompt, step by step.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Script {
    cue: String,
    actions: Vec<Action>,
}

#[derive(Clone, Debug)]
enum Action {
    Emit(Event),
    Write(PathBuf, Vec<u8>),
    Run(String),
    Pause(Gate),
    Ask(Question),
    End(Result<String>),
}

impl Script {
    /// A script for whichever prompt comes next.
    pub fn new() -> Self {
        Self::default()
    }

    /// A script only for a prompt that contains `cue`, for tickets that run side by side.
    pub fn when(cue: impl Into<String>) -> Self {
        Self {
            cue: cue.into(),
            actions: Vec::new(),
        }
    }

    /// Reports an event.
    pub fn emit(self, event: impl Into<Event>) -> Self {
        self.then(Action::Emit(event.into()))
    }

    /// Writes a file in the checkout, with the directories above it.
    ///
    /// The write is not confined, so it happens at any access level. To test access, use
    /// [`run`](Self::run).
    pub fn write(self, path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        self.then(Action::Write(path.into(), content.into()))
    }

    /// Runs a shell command in the checkout. If that fails, so does the turn.
    pub fn run(self, command: impl Into<String>) -> Self {
        self.then(Action::Run(command.into()))
    }

    /// Waits until the gate is opened. Meanwhile the turn can be steered or stopped.
    pub fn pause(self, gate: &Gate) -> Self {
        self.then(Action::Pause(gate.clone()))
    }

    /// Asks the sender, and goes on whatever the answer. Words are added to the mock's prompts.
    pub fn ask(self, question: Question) -> Self {
        self.then(Action::Ask(question))
    }

    /// Ends with this reply.
    pub fn reply(self, text: impl Into<String>) -> Self {
        self.then(Action::End(Ok(text.into())))
    }

    /// Ends with this error.
    pub fn fail(self, error: Error) -> Self {
        self.then(Action::End(Err(error)))
    }

    fn then(mut self, action: Action) -> Self {
        self.actions.push(action);
        self
    }
}

impl From<&str> for Script {
    fn from(reply: &str) -> Self {
        Self::new().reply(reply)
    }
}

/// Holds a scripted turn until a test lets it go on. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Gate {
    reached: watch::Sender<bool>,
    open: watch::Sender<bool>,
}

impl Gate {
    /// A gate that is closed.
    pub fn new() -> Self {
        Self::default()
    }

    /// Waits until a turn has come to the gate.
    pub async fn reached(&self) {
        until_set(&self.reached).await;
    }

    /// Lets every turn pass, from now on.
    pub fn open(&self) {
        self.open.send_replace(true);
    }
}

async fn until_set(flag: &watch::Sender<bool>) {
    // The sender is borrowed, so this cannot fail.
    let _ = flag.subscribe().wait_for(|set| *set).await;
}

#[async_trait]
impl Transport for Mock {
    fn describe(&self) -> Descriptor {
        Descriptor::new(&self.id, SHELL)
            .with_steps()
            .with_steering()
            .with_models()
            .with_efforts()
            .with_read_only()
    }

    async fn probe(&self, _: &Host) -> Result<Probe> {
        Ok(Probe::default())
    }

    async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>> {
        Ok(Box::new(MockSession {
            mock: self.clone(),
            id: spec
                .resume
                .unwrap_or_else(|| uuid::Uuid::new_v4().to_string()),
            host: spec.host,
        }))
    }
}

struct MockSession {
    mock: Mock,
    id: String,
    host: Host,
}

#[async_trait]
impl Session for MockSession {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        live.report_session(&self.id)?;
        let script = self.mock.take_script(&input.text).unwrap_or_default();
        self.mock.hear(input.text);
        for action in script.actions {
            match action {
                Action::Emit(event) => live.emit(event),
                Action::Write(path, content) => self.write(path, content).await?,
                Action::Run(command) => {
                    let launch = self.host.launch(SHELL).args(["-c", &command]);
                    launch.output().await?.success()?;
                }
                Action::Pause(gate) => self.pause(&gate, live).await?,
                Action::Ask(question) => self.ask(question, live).await,
                Action::End(outcome) => return outcome,
            }
        }
        Err(ErrorKind::WorkerFailed.because("the mock has no reply for this prompt"))
    }
}

impl MockSession {
    async fn ask(&self, question: Question, live: &mut Live) {
        match live.ask(question.clone()).await {
            Answer::Text(text) => self.mock.hear(text),
            Answer::Deny if question.kind == QuestionKind::Permission => {
                let state = StepState::Denied;
                live.emit(Step::new(question.id, "permission", &question.text, state));
            }
            _ => {}
        }
    }

    async fn write(&self, path: PathBuf, content: Vec<u8>) -> Result<()> {
        let path = self.host.dir().join(path);
        let doing = format!("the mock cannot write {}", path.display());
        if let Some(dir) = path.parent() {
            tokio::fs::create_dir_all(dir)
                .await
                .or_fail(ErrorKind::WorkerFailed, &doing)?;
        }
        tokio::fs::write(path, content)
            .await
            .or_fail(ErrorKind::WorkerFailed, doing)
    }

    async fn pause(&self, gate: &Gate, live: &mut Live) -> Result<()> {
        gate.reached.send_replace(true);
        loop {
            // A message that was sent before the gate opened is heard first.
            let control = tokio::select! {
                biased;
                control = live.control() => control,
                () = until_set(&gate.open) => return Ok(()),
            };
            match control {
                Control::Steer(steer) => {
                    self.mock.hear(steer.text);
                    live.confirm_steer(steer.id);
                }
                Control::Stop => return Err(Error::stopped()),
            }
        }
    }
}
