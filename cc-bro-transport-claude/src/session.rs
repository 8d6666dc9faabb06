//! One conversation, on a process that stays warm.

use std::time::Duration;

use cc_bro_core::transport::{
    Access, Control, ErrorKind, Event, Input, Live, Modality, Placeholders, Process, Result,
    Session, SessionLock, SessionSpec, async_trait,
};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};
use uuid::Uuid;

use crate::questions::{self, HostRequest};
use crate::turn::Turn;
use crate::wire::{Incoming, InputBlock, Source};
use crate::{errors, launch, paths};

/// How long after a first prompt to look for the saved session. The wait then doubles.
const FIRST_LOOK: Duration = Duration::from_millis(50);

/// How long a process has to save its session when it is replaced.
const EXIT_GRACE: Duration = Duration::from_secs(5);

pub(crate) struct ClaudeSession {
    program: String,
    spec: SessionSpec,
    id: String,
    /// Whether the CLI has the session on disk.
    is_saved: bool,
    /// It starts with the first turn, because a schema can be given only at the start.
    warm: Option<Warm>,
    /// Set during a turn, and after one that failed.
    placeholders: Option<Placeholders>,
    /// The CLI lets two processes continue one session, and then loses the turns of one.
    _lock: SessionLock,
}

struct Warm {
    process: Process,
    /// The schema that it was started for, which holds until it ends.
    schema: Option<String>,
}

impl ClaudeSession {
    pub fn open(program: &str, spec: SessionSpec) -> Result<Self> {
        let id = match &spec.resume {
            // The CLI would take anything else for the title of a session.
            Some(id) if Uuid::try_parse(id).is_err() => {
                let message = format!("{id:?} is not the ID of a Claude Code session");
                return Err(ErrorKind::SessionLost.because(message));
            }
            Some(id) => id.clone(),
            None => Uuid::new_v4().to_string(),
        };
        Ok(Self {
            program: program.to_owned(),
            is_saved: spec.resume.is_some(),
            _lock: spec.host.lock_session(&id)?,
            spec,
            id,
            warm: None,
            placeholders: None,
        })
    }

    /// The warm process if it was started for this schema, or else a new one.
    async fn take_process(&mut self, schema: Option<&Value>, live: &mut Live) -> Result<Warm> {
        let schema = schema.and_then(launch::schema_argument);
        match self.warm.take() {
            Some(warm) if warm.schema == schema => return Ok(warm),
            Some(warm) => warm.process.end(EXIT_GRACE).await,
            None => {}
        }
        let session_flag = if self.is_saved {
            "--resume"
        } else {
            "--session-id"
        };
        let launch = launch::for_session(&self.program, &self.spec).args([session_flag, &self.id]);
        let with_schema = launch.clone().option("--json-schema", schema.as_ref());
        let started = match launch::start(with_schema).await {
            Err(error) if schema.is_some() && errors::is_refused_schema(&error) => {
                tracing::debug!(%error, "the schema is asked for in the prompt only");
                launch::start(launch).await?
            }
            started => started?,
        };
        launch::verify(&self.spec, &started)?;
        let excluded = &started.settings.effective.sandbox.excluded_commands;
        if self.spec.access == Access::Edit && !excluded.is_empty() {
            live.emit(Event::warning(format!(
                "Claude Code's setting `sandbox.excludedCommands` runs these outside its \
                 sandbox: {}",
                excluded.join(", ")
            )));
        }
        Ok(Warm {
            process: started.process,
            schema,
        })
    }

    async fn converse(
        &mut self,
        process: &mut Process,
        turn: &mut Turn,
        live: &mut Live,
    ) -> Result<String> {
        let mut pause = FIRST_LOOK;
        let mut next_look = Instant::now() + pause;
        loop {
            for message in turn.take_outgoing() {
                process.send_json(&message);
            }
            if let Some(outcome) = turn.outcome() {
                return outcome;
            }
            tokio::select! {
                message = process.expect() => match message? {
                    Incoming::ControlRequest {
                        request_id,
                        request: HostRequest::CanUseTool(request),
                    } => {
                        let decision = questions::decide(&request, live).await?;
                        turn.decided(request_id, request.tool_use_id, decision);
                    }
                    message => turn.receive(message, live)?,
                },
                control = live.control() => match control {
                    Control::Steer(steer) => turn.steer(steer),
                    Control::Stop => turn.stop(),
                },
                () = sleep_until(next_look), if live.session().is_none() => {
                    self.report_if_saved(turn, live).await?;
                    pause *= 2;
                    next_look = Instant::now() + pause;
                }
            }
        }
    }

    async fn report_if_saved(&self, turn: &Turn, live: &mut Live) -> Result<()> {
        if paths::is_saved(&self.spec.host, &self.id, turn.prompt_id()).await {
            live.report_session(&self.id)?;
        }
        Ok(())
    }
}

/// The files, and then the text.
async fn content(input: Input) -> Result<Vec<InputBlock>> {
    let mut blocks = Vec::new();
    for file in &input.attachments {
        let source = Source::Base64 {
            media_type: file.mime.clone(),
            data: file.base64().await?,
        };
        blocks.push(match file.modality {
            Modality::Pdf => InputBlock::Document { source },
            _ => InputBlock::Image { source },
        });
    }
    blocks.push(InputBlock::Text { text: input.text });
    Ok(blocks)
}

#[async_trait]
impl Session for ClaudeSession {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        let mut warm = self.take_process(input.schema(), live).await?;
        if self.spec.access == Access::Edit {
            let host = &self.spec.host;
            let dirs = paths::placeholder_dirs(host);
            self.placeholders = Some(Placeholders::expect(host, dirs).await?);
        }
        let mut turn = Turn::new(content(input).await?);
        let outcome = self.converse(&mut warm.process, &mut turn, live).await;
        self.warm = Some(warm);
        if live.session().is_none() {
            self.report_if_saved(&turn, live).await?;
        }
        let reply = outcome?;
        self.is_saved = true;
        if let Some(placeholders) = self.placeholders.take() {
            placeholders.dismiss();
        }
        Ok(reply)
    }

    fn is_alive(&self) -> bool {
        self.warm
            .as_ref()
            .is_none_or(|warm| warm.process.is_running())
    }
}
