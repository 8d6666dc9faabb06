//! A session on a warm agent.

use cc_bro_core::json::decode_call;
use cc_bro_core::process::{Incoming, Peer};
use cc_bro_core::transport::{Session, SessionSpec, async_trait};
use cc_bro_core::{ErrorKind, Input, Live, Modality, Result};

use crate::connection::{connect, failure};
use crate::quirks::Make;
use crate::turn::Turn;
use crate::wire::{
    Agent, Block, Cancel, LoadSession, NewSession, PermissionResponse, Prompt, Request, Resource,
    ResumeSession, SessionOptions, SetMode, SetModel, SetOption,
};
use crate::{Acp, permission};

pub struct AgentSession {
    peer: Peer,
    id: String,
    spec: SessionSpec,
    make: Make,
    usage_is_last_step: bool,
    /// What the session has cost, in dollars. After a resume or a turn without it, it is unknown.
    cost: Option<f64>,
}

impl AgentSession {
    pub async fn open(acp: &Acp, spec: SessionSpec) -> Result<Self> {
        let (mut peer, agent) = connect(acp, &spec, spec.host.dir()).await?;
        let place = NewSession::at(spec.host.dir());
        let (id, mut options) = match &spec.resume {
            Some(session_id) => {
                let request = LoadSession { session_id, place };
                (session_id.clone(), load(&mut peer, &agent, request).await?)
            }
            None => {
                let created = peer.ask(&place).await?.map_err(failure)?;
                (created.session_id, created.options)
            }
        };
        let mut session = Self {
            peer,
            id,
            spec: spec.clone(),
            make: Make::of(&agent),
            usage_is_last_step: acp.options.usage_is_last_step,
            cost: match spec.resume {
                None => Some(0.0),
                Some(_) => None,
            },
        };
        // A load may reset all three. A mode can bring a model, and the model decides the efforts.
        let wanted = [
            ("mode", acp.options.modes.get(&spec.access)),
            ("model", spec.model.as_ref()),
            ("thought_level", spec.effort.as_ref()),
        ];
        for (category, value) in wanted {
            if let Some(value) = value {
                session.choose(&mut options, category, value).await?;
            }
        }
        Ok(session)
    }

    async fn choose(
        &mut self,
        options: &mut SessionOptions,
        category: &str,
        value: &str,
    ) -> Result<()> {
        let session_id = &self.id;
        let answer = match (options.get(category), category) {
            (Some(option), _) => {
                let request = SetOption {
                    session_id,
                    config_id: &option.id,
                    value,
                };
                self.peer.ask(&request).await?
            }
            (None, "mode") => {
                let request = SetMode {
                    session_id,
                    mode_id: value,
                };
                self.peer.ask(&request).await?
            }
            (None, "model") => {
                let request = SetModel {
                    session_id,
                    model_id: value,
                };
                self.peer.ask(&request).await?
            }
            (None, _) => {
                return Err(ErrorKind::Invalid.because("the agent offers no effort for this model"));
            }
        };
        let refused = |why: String| {
            let message = format!("the agent did not accept the {category} {value}: {why}");
            ErrorKind::Invalid.because(message)
        };
        let answer = answer.map_err(|error| refused(error.message))?;
        let answer = answer.unwrap_or_default();
        if let Some(option) = answer.get(category)
            && option.current_value != value
        {
            return Err(refused(format!("it chose {}", option.current_value)));
        }
        if answer.config_options.is_some() {
            *options = answer;
        }
        Ok(())
    }
}

async fn load(peer: &mut Peer, agent: &Agent, request: LoadSession<'_>) -> Result<SessionOptions> {
    let id = request.session_id;
    let capabilities = &agent.agent_capabilities;
    let answer = if capabilities.session_capabilities.resume.is_some() {
        peer.ask(&ResumeSession(request)).await?
    } else if capabilities.load_session {
        peer.ask(&request).await?
    } else {
        let message = "this agent cannot load a session in a new process";
        return Err(ErrorKind::SessionLost.because(message));
    };
    match answer.map_err(failure) {
        Ok(options) => Ok(options.unwrap_or_default()),
        Err(error) if error.kind == ErrorKind::WorkerFailed => {
            Err(ErrorKind::SessionLost.because(format!("cannot load session {id}: {error}")))
        }
        Err(error) => Err(error),
    }
}

async fn blocks(input: Input) -> Result<Vec<Block>> {
    let mut text = input.text;
    // Agents take such text for a command, even after spaces, and some then answer nothing at all.
    if text.trim_start().starts_with(['/', '$']) {
        text.insert_str(0, "Task:\n");
    }
    let mut blocks = vec![Block::Text { text }];
    for file in input.attachments {
        let data = file.base64().await?;
        let mime_type = file.mime;
        blocks.push(match file.modality {
            Modality::Image => Block::Image { mime_type, data },
            Modality::Audio => Block::Audio { mime_type, data },
            _ => {
                let name = file.path.file_name().unwrap_or_default();
                let resource = Resource {
                    uri: format!("file:///{}", name.display()),
                    mime_type,
                    blob: data,
                };
                Block::Resource { resource }
            }
        });
    }
    Ok(blocks)
}

#[async_trait]
impl Session for AgentSession {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        // Replayed history and notices of a changed mode look like a reply.
        self.peer.clear_backlog();
        let session_id = &self.id;
        let prompt = self.peer.send(&Prompt {
            session_id,
            prompt: blocks(input).await?,
        });
        let mut turn = Turn::new(session_id, self.make, self.usage_is_last_step);
        turn.cost_before = self.cost;
        loop {
            let incoming = tokio::select! {
                incoming = self.peer.next() => incoming?,
                () = live.stop_requested() => {
                    self.peer.notify("session/cancel", Cancel { session_id });
                    continue;
                }
            };
            match incoming {
                Incoming::Notification { method, params } => {
                    turn.handle(decode_call(&method, params)?, live)?;
                }
                Incoming::Request { id, method, params } => match decode_call(&method, params)? {
                    Request::Permission(request) => {
                        let outcome =
                            permission::decide(&request, &self.spec, &mut turn, live).await;
                        self.peer.respond(id, PermissionResponse { outcome });
                    }
                    Request::Other => self.peer.refuse(id),
                },
                Incoming::Response { id, result } if id == prompt => {
                    self.cost = turn.cost_after;
                    return turn.finish(result, live);
                }
                Incoming::Response { .. } => {}
            }
        }
    }

    fn is_alive(&self) -> bool {
        self.peer.is_running()
    }
}
