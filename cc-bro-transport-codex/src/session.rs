//! A thread on a warm `codex app-server`.

use std::time::Duration;

use cc_bro_core::json::decode_call;
use cc_bro_core::process::{Incoming, Peer};
use cc_bro_core::transport::{Control, Session, SessionSpec, async_trait};
use cc_bro_core::{Access, ErrorKind, Event, Input, Live, Modality, Result};

use crate::access::{self, Settings};
use crate::turn::{STEER_PREFIX, Thread, Turn};
use crate::wire::{
    InterruptTurn, ReadConfig, ResumeThread, StartThread, StartTurn, SteerTurn, UserInput,
};
use crate::{errors, requests, schema};

/// How long the server gets to save the thread and exit.
const EXIT_GRACE: Duration = Duration::from_secs(5);

pub struct AppServer {
    /// `None` once the server was ended to stop its sub-agents.
    peer: Option<Peer>,
    thread: Thread,
    spec: SessionSpec,
}

impl AppServer {
    pub async fn open(mut peer: Peer, spec: SessionSpec) -> Result<Self> {
        let cwd = spec.host.dir();
        let read = ReadConfig {
            cwd,
            include_layers: true,
        };
        let read = peer.ask_concealed(&read).await??;
        let settings = Settings::new(&spec, &read.config, read.layers.as_deref())?;
        let start = StartThread {
            model: spec.model.as_deref(),
            // Under `never`, Codex refuses an escalation without telling the client.
            approval_policy: match spec.access {
                Access::Full => "never",
                _ => "on-request",
            },
            // The user's configuration could hand approvals to a model.
            approvals_reviewer: "user",
            permissions: settings.profile,
            config: &settings.overrides,
        };
        let opened = match &spec.resume {
            Some(thread_id) => {
                let resume = ResumeThread {
                    thread_id,
                    cwd,
                    exclude_turns: true,
                    settings: start,
                };
                peer.ask(&resume).await?
            }
            None => peer.ask(&start).await?,
        };
        let opened = opened.map_err(errors::refused)?;
        access::verify(spec.access, opened.sandbox)?;
        Ok(Self {
            peer: Some(peer),
            thread: Thread::new(opened.thread.id),
            spec,
        })
    }
}

#[async_trait]
impl Session for AppServer {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        let Some(peer) = &mut self.peer else {
            return Err(ErrorKind::WorkerFailed.because("Codex's server has ended"));
        };
        if self.spec.resume.is_some() {
            live.report_session(&self.thread.id)?;
        }
        let start = StartTurn {
            thread_id: &self.thread.id,
            input: user_input(&input),
            effort: self.spec.effort.as_deref(),
            output_schema: input.schema().and_then(schema::strict),
        };
        let started = peer.ask(&start).await?.map_err(errors::refused)?;
        let mut turn = Turn::new(&mut self.thread, started.turn.id);
        let reply = follow(peer, &mut turn, live).await?;
        // Sub-agents outlive their parent's turn, and can wake one another. Only the end of the
        // server is sure to stop them all, with their commands.
        if !turn.busy_agents.is_empty()
            && let Some(peer) = self.peer.take()
        {
            peer.end(EXIT_GRACE).await;
            live.emit(Event::warning(
                "Codex answered before its sub-agents had finished. They were stopped, \
                 with any command that it had left running.",
            ));
        }
        Ok(reply)
    }

    fn is_alive(&self) -> bool {
        self.peer.as_ref().is_some_and(Peer::is_running)
    }
}

fn user_input(input: &Input) -> Vec<UserInput<'_>> {
    let mut parts = vec![UserInput::Text { text: &input.text }];
    for file in &input.attachments {
        parts.push(match file.modality {
            Modality::Audio => UserInput::LocalAudio { path: &file.path },
            _ => UserInput::LocalImage { path: &file.path },
        });
    }
    parts
}

/// Follows a turn to its end, and returns the reply.
async fn follow(peer: &mut Peer, turn: &mut Turn<'_>, live: &mut Live) -> Result<String> {
    loop {
        let incoming = tokio::select! {
            incoming = peer.next() => incoming?,
            control = live.control(), if turn.started => {
                send_control(peer, turn, control);
                continue;
            }
        };
        match incoming {
            Incoming::Notification { method, params } => {
                if method.starts_with("item/") {
                    live.report_progress();
                }
                if let Some(reply) = turn.handle(decode_call(&method, params)?, live)? {
                    return Ok(reply);
                }
            }
            Incoming::Request { id, method, params } => {
                match requests::answer(&method, params, turn, live).await? {
                    Some(answer) => peer.respond(id, answer),
                    None => peer.refuse(id),
                }
            }
            // A steer that comes too late is refused and never confirmed, so core sends it again.
            Incoming::Response { .. } => {}
        }
    }
}

fn send_control(peer: &mut Peer, turn: &Turn<'_>, control: Control) {
    let thread_id = &turn.thread.id;
    match control {
        Control::Steer(steer) => peer.send(&SteerTurn {
            thread_id,
            expected_turn_id: &turn.id,
            input: [UserInput::Text { text: &steer.text }],
            client_user_message_id: format!("{STEER_PREFIX}{}", steer.id),
        }),
        Control::Stop => peer.send(&InterruptTurn {
            thread_id,
            turn_id: &turn.id,
        }),
    };
}
