//! One warm agy process, which takes a line for each turn.

use std::time::Duration;

use cc_bro_core::process::{Launch, Process};
use cc_bro_core::transport::{Session, SessionSpec, Variant, async_trait};
use cc_bro_core::{Access, Event, Input, Live, Result};

use crate::errors::{self, TRANSIENT_START};
use crate::turn::{History, Turn};
use crate::wire::{Prompt, Request, TAG};

const START_ATTEMPTS: u32 = 3;

/// Plan mode only prefixes the prompt, and the default mode may edit. Deny rules hold.
const READ_ONLY: &[&str] = &[
    "--settings",
    r#"{"agentMode":"","permissions":{"deny":["write_file(*)","command(*)","mcp(*)"]}}"#,
];

const EDIT: &[&str] = &[
    "--mode",
    "accept-edits",
    "--sandbox",
    "--settings",
    r#"{"toolPermission":"proceed-in-sandbox"}"#,
];

pub struct Stream {
    launch: Launch,
    process: Process,
    history: History,
}

impl Stream {
    pub fn open(agy: Launch, spec: &SessionSpec) -> Result<Self> {
        let access = match spec.access {
            Access::ReadOnly => READ_ONLY,
            Access::Edit => EDIT,
            Access::Full => &["--dangerously-skip-permissions"],
        };
        let mut launch = agy
            .args(["--input-format", "stream-json"])
            .args(["--output-format", "stream-json"])
            .arg("--disable-slash-commands")
            .option("--add-dir", Some(spec.host.dir()))
            .args(access)
            .option("--model", spec.model.as_ref());
        // Some IDs that end in an effort are refused beside `--effort`, even the same one.
        if spec.effort != spec.model.as_ref().and_then(|id| Variant::parse(id).effort) {
            launch = launch.option("--effort", spec.effort.as_ref());
        }
        let launch = launch.option("--conversation", spec.resume.as_ref());
        Ok(Self {
            process: spawn(&launch)?,
            launch,
            history: History::default(),
        })
    }

    async fn attempt(&mut self, prompt: &str, live: &mut Live) -> Result<String> {
        // `init` may not come until the first line has been read.
        self.process.send_json(&Request::User {
            message: Prompt { content: prompt },
        });
        if let Some(id) = &self.history.conversation {
            live.report_session(id)?;
        }
        let mut turn = Turn::new(&mut self.history);
        loop {
            let message = self.process.expect().await.map_err(errors::classify)?;
            if let Some(reply) = turn.handle(message, live)? {
                return Ok(reply);
            }
        }
    }
}

fn spawn(launch: &Launch) -> Result<Process> {
    Ok(launch.clone().spawn()?.tagged_by(TAG))
}

#[async_trait]
impl Session for Stream {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        for attempt in 1..START_ATTEMPTS {
            let error = match self.attempt(&input.text, live).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            // Without `init` no turn began, so the prompt cannot reach the model twice.
            if self.history.conversation.is_some() || !TRANSIENT_START.matches(&error.message) {
                return Err(error);
            }
            live.emit(Event::retry(error.message));
            tokio::time::sleep(Duration::from_millis(500) * attempt).await;
            self.process = spawn(&self.launch)?;
        }
        self.attempt(&input.text, live).await
    }

    /// After a denial the process is replaced, since another of the same kind might not show.
    fn is_alive(&self) -> bool {
        self.process.is_running() && self.history.denials.is_empty()
    }
}
