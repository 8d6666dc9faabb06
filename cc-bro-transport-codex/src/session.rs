//! A thread on a warm `codex app-server`.

use cc_bro_core::json::{at, items};
use cc_bro_core::process::{Incoming, Peer};
use cc_bro_core::transport::{Control, Session, SessionSpec, async_trait};
use cc_bro_core::{Access, ErrorKind, Event, Input, Live, Modality, Result, Usage};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{items, schema, server};

const STEER_PREFIX: &str = "cc-bro-steer-";

pub(crate) struct Thread {
    peer: Peer,
    id: String,
    spec: SessionSpec,
    /// Taken by the first turn. It sticks, and repeating it would cost each later turn 4 ms.
    sandbox: Value,
    /// Codex counts tokens for the thread's whole life.
    total: Usage,
    /// When the spent allowance is renewed.
    resets_at: Option<Timestamp>,
}

impl Thread {
    pub async fn open(mut peer: Peer, spec: SessionSpec) -> Result<Self> {
        let cwd = spec.host.dir().to_string_lossy();
        // A writable sandbox here would make Codex mark the project as trusted in the user's config.toml.
        // The first turn sets the real one, which also covers its being forgotten on resume.
        let mut params = json!({"cwd": cwd, "approvalPolicy": "never", "sandbox": "read-only", "model": spec.model});
        let method = match &spec.resume {
            Some(id) => {
                (params["threadId"], params["excludeTurns"]) = (json!(id), json!(true));
                "thread/resume"
            }
            None => "thread/start",
        };
        let sandbox = match spec.access {
            Access::ReadOnly => json!({"type": "readOnly"}),
            Access::Edit => workspace_write(&peer.call("config/read", json!({"cwd": cwd})).await??),
            Access::Full => json!({"type": "dangerFullAccess"}),
        };
        let opened = peer
            .call(method, params)
            .await?
            .map_err(|error| server::refusal(&error.message))?;
        let id = at(&opened, "/thread/id").to_owned();
        Ok(Self {
            peer,
            id,
            spec,
            sandbox,
            total: Usage::default(),
            resets_at: None,
        })
    }

    fn start_params(&mut self, input: &Input) -> Value {
        let files = input.attachments.iter().map(|file| {
            let kind = if file.modality == Modality::Audio {
                "localAudio"
            } else {
                "localImage"
            };
            json!({"type": kind, "path": file.path.to_string_lossy()})
        });
        json!({
            "threadId": self.id,
            "input": std::iter::once(json!({"type": "text", "text": input.text})).chain(files).collect::<Value>(),
            "sandboxPolicy": self.sandbox.take(),
            "effort": self.spec.effort,
            "outputSchema": input.schema().filter(|it| schema::is_strict(it)),
        })
    }

    /// A steer that comes too late is refused and never confirmed, so core sends it again.
    fn control(&mut self, turn: &Turn, control: Control) {
        match control {
            Control::Steer(steer) => {
                let params = json!({
                    "threadId": self.id,
                    "expectedTurnId": turn.id,
                    "input": [{"type": "text", "text": steer.text}],
                    "clientUserMessageId": format!("{STEER_PREFIX}{}", steer.id),
                });
                self.peer.request("turn/steer", params)
            }
            Control::Stop => self.peer.request(
                "turn/interrupt",
                json!({"threadId": self.id, "turnId": turn.id}),
            ),
        };
    }

    /// Handles one notification, and returns the reply if it ends the turn.
    fn notified(
        &mut self,
        turn: &mut Turn,
        method: &str,
        params: &Value,
        live: &mut Live,
    ) -> Result<Option<String>> {
        let our_thread = params["threadId"] == self.id.as_str();
        let ours = our_thread
            && (params["turnId"] == turn.id.as_str() || params["turn"]["id"] == turn.id.as_str());
        match method {
            "account/rateLimits/updated" => self.resets_at = renewal(&params["rateLimits"]),
            // A resume replays the old total under an old turn's ID.
            "thread/tokenUsage/updated" if our_thread => {
                let total = items::total(&params["tokenUsage"]["total"]).unwrap_or(self.total);
                let earlier = std::mem::replace(&mut self.total, total);
                if ours {
                    live.emit(total.since(earlier));
                }
            }
            "warning" if our_thread => live.emit(Event::warning(at(params, "/message"))),
            "error" if ours && params["willRetry"] == true => {
                live.emit(Event::retry(server::error_text(&params["error"])))
            }
            "turn/started" if ours => turn.started = true,
            "item/completed" if ours && params["item"]["type"] == "userMessage" => {
                // Only now would another process find the thread.
                live.report_session(&self.id)?;
                let steer = at(params, "/item/clientId")
                    .strip_prefix(STEER_PREFIX)
                    .and_then(|id| id.parse().ok());
                steer
                    .into_iter()
                    .for_each(|steer| live.confirm_steer(steer));
            }
            "item/started" | "item/completed" if ours => {
                items::report(&params["item"], method == "item/completed", live)
            }
            "turn/completed" if ours => return self.outcome(&params["turn"]).map(Some),
            // Deltas, and the items of sub-agents, which share the stream.
            _ if method.starts_with("item/") => live.report_progress(),
            _ => {}
        }
        Ok(None)
    }

    fn outcome(&self, turn: &Value) -> Result<String> {
        if turn["status"] == "completed" {
            return Ok(items(&turn["items"])
                .iter()
                .rev()
                .find_map(items::answer)
                .unwrap_or_default()
                .to_owned());
        }
        let error = server::turn_error(&turn["error"]);
        let resets_at = self.resets_at.filter(|_| error.kind == ErrorKind::Quota);
        Err(error.with_reset(resets_at))
    }
}

struct Turn {
    id: String,
    /// Codex refuses an interrupt before it has announced the turn.
    started: bool,
}

#[async_trait]
impl Session for Thread {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        if self.spec.resume.is_some() {
            live.report_session(&self.id)?;
        }
        let params = self.start_params(&input);
        let accepted = self.peer.call("turn/start", params).await?;
        let accepted = accepted.map_err(|error| server::refusal(&error.message))?;
        let mut turn = Turn {
            id: at(&accepted, "/turn/id").to_owned(),
            started: false,
        };
        loop {
            let incoming = tokio::select! {
                incoming = self.peer.next() => incoming?,
                control = live.control(), if turn.started => {
                    self.control(&turn, control);
                    continue;
                }
            };
            match incoming {
                Incoming::Notification { method, params } => {
                    if let Some(reply) = self.notified(&mut turn, &method, &params, live)? {
                        return Ok(reply);
                    }
                }
                // Nobody is there to ask, and Codex takes an error as a refusal for every kind of request.
                Incoming::Request { id, method, .. } => {
                    self.peer.refuse(id);
                    live.emit(Event::warning(format!(
                        "Codex asked for a person ({method}), and was refused"
                    )));
                }
                Incoming::Response { .. } => {}
            }
        }
    }

    fn is_alive(&self) -> bool {
        self.peer.is_running()
    }
}

/// The editing sandbox, with what the user has configured for it. A turn's policy replaces their settings.
fn workspace_write(config: &Value) -> Value {
    let user = &config["config"]["sandbox_workspace_write"];
    json!({
        "type": "workspaceWrite",
        "writableRoots": items(&user["writable_roots"]),
        "networkAccess": user["network_access"] == true,
        "excludeSlashTmp": user["exclude_slash_tmp"] == true,
        "excludeTmpdirEnvVar": user["exclude_tmpdir_env_var"] == true,
    })
}

fn renewal(limits: &Value) -> Option<Timestamp> {
    let spent = ["primary", "secondary"]
        .map(|name| &limits[name])
        .into_iter()
        .filter(|window| window["usedPercent"].as_f64() >= Some(100.0));
    Timestamp::from_second(
        spent
            .filter_map(|window| window["resetsAt"].as_i64())
            .max()?,
    )
    .ok()
}
