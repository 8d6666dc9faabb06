//! One warm agy process, which takes a line for each turn.

use std::time::Duration;

use cc_bro_core::json::at;
use cc_bro_core::process::{Launch, Process};
use cc_bro_core::transport::{Session, SessionSpec, Variant, async_trait};
use cc_bro_core::{Access, Event, Input, Live, Result};
use serde_json::{Value, json};

use crate::errors::failure;
use crate::turn::Turn;

const START_ATTEMPTS: u32 = 3;

pub(crate) struct Stream {
    launch: Launch,
    process: Process,
    /// From `init`, which comes once for each process.
    id: Option<String>,
    /// `denied_actions` lists every refusal in the life of the process.
    denials_seen: Vec<Value>,
}

impl Stream {
    pub fn open(agy: Launch, spec: &SessionSpec) -> Result<Self> {
        // Plan mode only prefixes the prompt, and the default mode may edit. Deny rules hold.
        let access: &[&str] = match spec.access {
            Access::ReadOnly => &[
                "--settings",
                r#"{"agentMode":"","permissions":{"deny":["write_file(*)","command(*)","mcp(*)"]}}"#,
            ],
            Access::Edit => &[
                "--mode",
                "accept-edits",
                "--sandbox",
                "--settings",
                r#"{"toolPermission":"proceed-in-sandbox"}"#,
            ],
            Access::Full => &["--dangerously-skip-permissions"],
        };
        // Some IDs that end in an effort are refused beside `--effort`, even the same one.
        let built_in = spec.model.as_ref().and_then(|id| Variant::parse(id).effort);
        let launch = (agy.args([
            "--input-format",
            "stream-json",
            "--output-format",
            "stream-json",
            "--disable-slash-commands",
        ]))
        .option("--add-dir", Some(spec.host.dir()))
        .args(access)
        .option("--model", spec.model.as_ref())
        .option(
            "--effort",
            spec.effort.as_ref().filter(|_| spec.effort != built_in),
        )
        .option("--conversation", spec.resume.as_ref());
        Ok(Self {
            process: launch.clone().spawn()?,
            launch,
            id: None,
            denials_seen: Vec::new(),
        })
    }

    async fn attempt(&mut self, prompt: &str, live: &mut Live) -> Result<String> {
        // `init` may not come until the first line has been read.
        self.process
            .send_json(&json!({"event": "user", "message": {"content": prompt}}));
        self.id
            .as_ref()
            .map(|id| live.report_session(id))
            .transpose()?;
        let mut turn = Turn::default();
        loop {
            let event = self
                .process
                .expect_json()
                .await
                .map_err(|error| failure(&error.message, error.kind))?;
            match at(&event, "/event") {
                // An unknown ID starts a new conversation. This is where that shows, and the error ends the process.
                "init" => {
                    live.report_session(self.id.insert(at(&event, "/conversation_id").to_owned()))?
                }
                "step_update" => turn.step(&event["step_update"], live)?,
                "result" => {
                    if let Some(id) = event["result"]["conversation_id"]
                        .as_str()
                        .filter(|id| !id.is_empty())
                    {
                        live.report_session(id)?;
                    }
                    return turn.finish(&event["result"], &mut self.denials_seen, live);
                }
                _ => {}
            }
        }
    }
}

#[async_trait]
impl Session for Stream {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        for attempt in 1..START_ATTEMPTS {
            match self.attempt(&input.text, live).await {
                // Without `init` no turn began, so the prompt cannot reach the model twice.
                Err(error)
                    if self.id.is_none()
                        && error.message.contains("Eligibility check failed")
                        && error.message.contains("503") =>
                {
                    live.emit(Event::retry(error.message));
                    tokio::time::sleep(Duration::from_millis(500) * attempt).await;
                    self.process = self.launch.clone().spawn()?;
                }
                outcome => return outcome,
            }
        }
        self.attempt(&input.text, live).await
    }

    fn is_alive(&self) -> bool {
        self.process.is_running()
    }
}
