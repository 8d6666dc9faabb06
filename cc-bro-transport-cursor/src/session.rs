//! One process for each turn.

use std::path::PathBuf;
use std::time::Duration;

use cc_bro_core::process::Process;
use cc_bro_core::transport::{Session, SessionSpec, Variant, async_trait};
use cc_bro_core::{Access, ErrorKind, Event, Input, Live, Result};
use tokio::task::JoinHandle;

use crate::Cursor;
use crate::errors::{self, COLLISION};
use crate::turn::Turn;
use crate::wire::{Message, TAG};

const START_ATTEMPTS: u32 = 4;

/// The longest that one start holds up the next.
const STAGGER: Duration = Duration::from_secs(2);

/// How long a process may outlive its result.
const LINGER: Duration = Duration::from_secs(3);

pub struct Chat {
    cursor: Cursor,
    spec: SessionSpec,
    /// Chats are filed by this exact path.
    workspace: PathBuf,
    /// The last turn's process, on its way out.
    ending: Option<JoinHandle<()>>,
}

impl Chat {
    pub fn open(cursor: Cursor, spec: SessionSpec) -> Result<Self> {
        let built_in = spec.model.as_ref().and_then(|id| Variant::parse(id).effort);
        if spec.effort.is_some() && spec.effort != built_in {
            return Err(ErrorKind::Invalid.because(
                "Cursor has no effort option: choose a listed model ID that ends in the effort",
            ));
        }
        let dir = spec.host.dir();
        Ok(Self {
            cursor,
            workspace: dir.canonicalize().unwrap_or_else(|_| dir.to_owned()),
            spec,
            ending: None,
        })
    }

    fn config_dir(&self) -> PathBuf {
        let host = &self.spec.host;
        if host.env().get("CURSOR_CONFIG_DIR").is_none()
            && let Some(xdg) = host.env().get("XDG_CONFIG_HOME")
        {
            return PathBuf::from(xdg).join("cursor");
        }
        host.config_dir("CURSOR_CONFIG_DIR", ".cursor")
    }

    /// An unknown chat is reopened empty under the same ID. Only Cursor's files show it, and their
    /// layout may change.
    fn warn_if_lost(&self, live: &mut Live) {
        let Some(id) = live.session() else {
            return;
        };
        let folder = md5::compute(self.workspace.as_os_str().as_encoded_bytes());
        let store = format!("chats/{folder:x}/{id}/store.db");
        if !self.config_dir().join(store).exists() {
            live.emit(Event::warning(format!(
                "Cursor's files for chat {id} were not found, so it may have lost the earlier turns"
            )));
        }
    }

    /// Starts a process, and returns it with its first event, if it gives any.
    async fn launch(&self, prompt: &str, session: Option<&str>) -> Result<Started> {
        // `--force` turns the sandbox off, whatever else is given.
        let access: &[&str] = match self.spec.access {
            Access::ReadOnly => &["--mode", "ask"],
            Access::Edit => &["--sandbox", "enabled"],
            Access::Full => &["--force"],
        };
        let starting = self.cursor.starting.lock().await;
        let cursor = self.spec.host.launch(&self.cursor.program);
        let mut process = cursor
            .dir(&self.workspace)
            .args(["--print", "--output-format", "stream-json", "--trust"])
            .option("--workspace", Some(&self.workspace))
            .args(access)
            .option("--model", self.spec.model.as_ref())
            .option("--resume", session)
            .spawn()?
            .tagged_by(TAG);
        process.send_last(prompt);
        let early = tokio::time::timeout(STAGGER, process.receive()).await;
        drop(starting);
        let first = match early {
            Ok(first) => first?,
            Err(_elapsed) => process.receive().await?,
        };
        Ok((process, first))
    }

    /// Like [`launch`](Self::launch), and tries again after a collision with another program's.
    async fn start(&self, prompt: &str, live: &mut Live) -> Result<Started> {
        for attempt in 1..START_ATTEMPTS {
            let (mut process, first) = self.launch(prompt, live.session()).await?;
            // With no event printed, the prompt went nowhere.
            if first.is_some() || !COLLISION.matches(&process.finish().await?.stderr) {
                return Ok((process, first));
            }
            live.emit(Event::retry("another Cursor process was starting"));
            tokio::time::sleep(Duration::from_millis(200) * attempt).await;
        }
        self.launch(prompt, live.session()).await
    }
}

type Started = (Process, Option<Message>);

#[async_trait]
impl Session for Chat {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        if let Some(ending) = self.ending.take()
            && let Err(error) = ending.await
        {
            tracing::warn!(%error, "could not end Cursor's previous process");
        }
        self.warn_if_lost(live);
        let (mut process, mut next) = self.start(&input.text, live).await?;
        let mut turn = Turn::default();
        while let Some(message) = next {
            if let Some(reply) = turn.handle(message, live)? {
                self.ending = Some(tokio::spawn(process.end(LINGER)));
                return Ok(reply);
            }
            next = process.receive().await?;
        }
        let output = process.finish().await?;
        Err(errors::classify(&output.stderr, output.error()))
    }
}
