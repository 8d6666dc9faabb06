//! One process for each turn.

use std::path::PathBuf;
use std::time::Duration;

use cc_bro_core::process::Process;
use cc_bro_core::transport::{Session, SessionSpec, Variant, async_trait};
use cc_bro_core::{Access, ErrorKind, Event, Input, Live, Result};
use serde_json::Value;
use tokio::task::JoinHandle;

use crate::Cursor;
use crate::errors::{failure, is_collision};
use crate::events::Turn;

const START_ATTEMPTS: u32 = 4;

/// The longest that one start holds up the next.
const STAGGER: Duration = Duration::from_secs(2);

/// How long a process may outlive its result.
const LINGER: Duration = Duration::from_secs(3);

pub(crate) struct Chat {
    cursor: Cursor,
    spec: SessionSpec,
    /// Chats are filed by this exact path.
    workspace: PathBuf,
    /// The last turn's process, on its way out.
    ending: Option<JoinHandle<()>>,
}

impl Chat {
    pub fn open(cursor: Cursor, spec: SessionSpec) -> Result<Self> {
        if spec.effort.is_some()
            && spec.effort != spec.model.as_ref().and_then(|id| Variant::parse(id).effort)
        {
            return Err(ErrorKind::Invalid.because(
                "Cursor has no effort option: choose a listed model ID that ends in the effort",
            ));
        }
        let workspace = spec
            .host
            .dir()
            .canonicalize()
            .unwrap_or_else(|_| spec.host.dir().to_owned());
        Ok(Self {
            cursor,
            spec,
            workspace,
            ending: None,
        })
    }

    /// An unknown chat is reopened empty under the same ID. Only Cursor's files show it, and their layout may change.
    fn warn_if_lost(&self, live: &mut Live) {
        let (host, Some(id)) = (&self.spec.host, live.session()) else {
            return;
        };
        let by_xdg = host
            .env()
            .get("XDG_CONFIG_HOME")
            .filter(|_| host.env().get("CURSOR_CONFIG_DIR").is_none());
        let config = by_xdg.map_or_else(
            || host.config_dir("CURSOR_CONFIG_DIR", ".cursor"),
            |xdg| PathBuf::from(xdg).join("cursor"),
        );
        let folder = md5::compute(self.workspace.as_os_str().as_encoded_bytes());
        if !config
            .join(format!("chats/{folder:x}/{id}/store.db"))
            .exists()
        {
            live.emit(Event::warning(format!(
                "Cursor's files for chat {id} were not found, so it may have lost the earlier turns"
            )));
        }
    }

    /// Starts a process, and returns it with its first event, if it gives any.
    async fn start(&self, prompt: &str, session: Option<&str>) -> Result<(Process, Option<Value>)> {
        // `--force` turns the sandbox off, whatever else is given.
        let access: &[&str] = match self.spec.access {
            Access::ReadOnly => &["--mode", "ask"],
            Access::Edit => &["--sandbox", "enabled"],
            Access::Full => &["--force"],
        };
        let alone = self.cursor.starting.lock().await;
        let mut process = (self
            .spec
            .host
            .launch(&self.cursor.program)
            .dir(&self.workspace))
        .args(["--print", "--output-format", "stream-json", "--trust"])
        .option("--workspace", Some(&self.workspace))
        .args(access)
        .option("--model", self.spec.model.as_ref())
        .option("--resume", session)
        .spawn()?;
        process.send_last(prompt);
        let early = tokio::time::timeout(STAGGER, process.next_json()).await;
        drop(alone);
        let first = if let Ok(first) = early {
            first?
        } else {
            process.next_json().await?
        };
        Ok((process, first))
    }
}

#[async_trait]
impl Session for Chat {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        if let Some(ending) = self.ending.take() {
            let _ = ending.await;
        }
        self.warn_if_lost(live);
        let mut attempt = 1;
        let (mut process, mut next) = loop {
            let (mut process, first) = self.start(&input.text, live.session()).await?;
            // With no event printed, the prompt went nowhere.
            if first.is_some()
                || attempt == START_ATTEMPTS
                || !is_collision(&process.finish().await?.stderr)
            {
                break (process, first);
            }
            live.emit(Event::retry("another Cursor process was starting"));
            tokio::time::sleep(Duration::from_millis(200) * attempt).await;
            attempt += 1;
        };
        let mut turn = Turn::default();
        while let Some(event) = next {
            if let Some(reply) = turn.event(&event, live)? {
                self.ending = Some(tokio::spawn(process.end(LINGER)));
                return Ok(reply);
            }
            next = process.next_json().await?;
        }
        let output = process.finish().await?;
        Err(failure(&output.stderr, output.error()))
    }
}
