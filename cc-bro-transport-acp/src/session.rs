//! A session on a warm agent.

use cc_bro_core::json::at;
use cc_bro_core::process::{Incoming, Peer};
use cc_bro_core::transport::{Session, SessionSpec, async_trait};
use cc_bro_core::{ErrorKind, Input, Live, Modality, Result};
use serde_json::{Value, json};

use crate::Acp;
use crate::connection::{connect, failure, option};
use crate::turn::Turn;

pub(crate) struct Agent {
    peer: Peer,
    id: String,
    spec: SessionSpec,
    usage_is_last_step: bool,
}

impl Agent {
    pub async fn open(acp: &Acp, spec: SessionSpec) -> Result<Self> {
        let (mut peer, agent) = connect(acp, &spec, spec.host.dir()).await?;
        let can = &agent["agentCapabilities"];
        let mut params = json!({"cwd": spec.host.dir().to_string_lossy(), "mcpServers": []});
        let method = match &spec.resume {
            None => "session/new",
            Some(_) if can["sessionCapabilities"]["resume"].is_object() => "session/resume",
            Some(_) if can["loadSession"] == true => "session/load",
            Some(_) => {
                return Err(ErrorKind::SessionLost
                    .because("this agent cannot load a session in a new process"));
            }
        };
        spec.resume
            .iter()
            .for_each(|id| params["sessionId"] = json!(id));
        let mut session = peer
            .call(method, params)
            .await?
            .map_err(failure)
            .map_err(|error| match &spec.resume {
                Some(id) if error.kind == ErrorKind::WorkerFailed => {
                    ErrorKind::SessionLost.because(format!("cannot load session {id}: {error}"))
                }
                _ => error,
            })?;
        let id = spec
            .resume
            .clone()
            .unwrap_or_else(|| at(&session, "/sessionId").to_owned());
        let mut opened = Self {
            peer,
            id,
            spec: spec.clone(),
            usage_is_last_step: acp.options.usage_is_last_step,
        };
        // A load may reset all three. The mode goes first, as it can bring a model; the model decides the efforts.
        let wanted = [
            ("mode", acp.options.modes.get(&spec.access)),
            ("model", spec.model.as_ref()),
            ("thought_level", spec.effort.as_ref()),
        ];
        for (category, value) in wanted {
            if let Some(value) = value {
                opened.choose(&mut session, category, value).await?;
            }
        }
        Ok(opened)
    }

    async fn choose(&mut self, session: &mut Value, category: &str, value: &str) -> Result<()> {
        let (method, params) = match (option(session, category), category) {
            (Some(option), _) => (
                "session/set_config_option",
                json!({"sessionId": self.id, "configId": option["id"], "value": value}),
            ),
            (None, "mode") => (
                "session/set_mode",
                json!({"sessionId": self.id, "modeId": value}),
            ),
            (None, "model") => (
                "session/set_model",
                json!({"sessionId": self.id, "modelId": value}),
            ),
            (None, _) => {
                return Err(ErrorKind::Invalid.because("the agent offers no effort for this model"));
            }
        };
        let refused = |why: String| {
            ErrorKind::Invalid.because(format!(
                "the agent did not accept the {category} {value}: {why}"
            ))
        };
        let answer = self
            .peer
            .call(method, params)
            .await?
            .map_err(|error| refused(error.message))?;
        if let Some(chosen) = option(&answer, category)
            .map(|option| at(option, "/currentValue"))
            .filter(|chosen| *chosen != value)
        {
            return Err(refused(format!("it chose {chosen}")));
        }
        if answer["configOptions"].is_array() {
            *session = answer;
        }
        Ok(())
    }
}

async fn blocks(input: Input) -> Result<Vec<Value>> {
    // Agents take such text for a command, even after spaces, and some then answer nothing at all.
    let heading = if input.text.trim_start().starts_with(['/', '$']) {
        "Task:\n"
    } else {
        ""
    };
    let mut blocks = vec![json!({"type": "text", "text": format!("{heading}{}", input.text)})];
    for file in &input.attachments {
        let data = file.base64().await?;
        blocks.push(match file.modality {
            Modality::Image | Modality::Audio => json!({"type": file.modality, "mimeType": file.mime, "data": data}),
            _ => {
                let uri = format!("file:///{}", file.path.file_name().unwrap_or_default().display());
                json!({"type": "resource", "resource": {"uri": uri, "mimeType": file.mime, "blob": data}})
            }
        });
    }
    Ok(blocks)
}

#[async_trait]
impl Session for Agent {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        // Replayed history and notices of a changed mode look like a reply.
        self.peer.clear_backlog();
        let prompt = self.peer.request(
            "session/prompt",
            json!({"sessionId": self.id, "prompt": blocks(input).await?}),
        );
        let mut turn = Turn::new(&self.spec);
        loop {
            let incoming = tokio::select! {
                incoming = self.peer.next() => incoming?,
                () = live.stop_requested() => {
                    self.peer.notify("session/cancel", json!({"sessionId": self.id}));
                    continue;
                }
            };
            match incoming {
                Incoming::Notification { method, params }
                    if method == "session/update" && params["sessionId"] == *self.id =>
                {
                    // A session that the model has not answered in may be impossible to load.
                    if turn.update(&params["update"], live)? {
                        live.report_session(&self.id)?;
                    }
                }
                Incoming::Request { id, method, params }
                    if method == "session/request_permission" =>
                {
                    self.peer
                        .respond(id, json!({"outcome": turn.decide(&params, live)}));
                }
                Incoming::Request { id, .. } => self.peer.refuse(id),
                Incoming::Response { id, result } if id == prompt => {
                    let result = result.map_err(failure)?;
                    if result["stopReason"] == "end_turn" {
                        live.report_session(&self.id)?;
                    }
                    return turn.finish(&result, self.usage_is_last_step, live);
                }
                Incoming::Notification { .. } | Incoming::Response { .. } => {}
            }
        }
    }

    fn is_alive(&self) -> bool {
        self.peer.is_running()
    }
}
