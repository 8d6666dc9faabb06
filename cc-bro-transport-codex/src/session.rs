//! A thread on a warm `codex app-server`.

use cc_bro_core::process::{Incoming, Peer};
use cc_bro_core::text::{at, items};
use cc_bro_core::transport::{Control, Session, SessionSpec, async_trait};
use cc_bro_core::{Access, ErrorKind, Event, Input, Live, Modality, Result, Usage};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{items, server};

const STEER_PREFIX: &str = "cc-bro-steer-";

pub(crate) struct Thread {
    peer: Peer,
    id: String,
    spec: SessionSpec,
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
        // Each turn sets the real one, which also covers its being forgotten on resume.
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
        let opened = peer.call(method, params).await?.map_err(|error| server::refusal(&error.message))?;
        let id = at(&opened, "/thread/id").to_owned();
        Ok(Self { peer, id, spec, sandbox, total: Usage::default(), resets_at: None })
    }

    fn start_params(&self, input: Input) -> Value {
        let files = input.attachments.iter().map(|file| {
            let kind = if file.modality == Modality::Audio { "localAudio" } else { "localImage" };
            json!({"type": kind, "path": file.path.to_string_lossy()})
        });
        json!({
            "threadId": self.id,
            "input": std::iter::once(json!({"type": "text", "text": input.text})).chain(files).collect::<Value>(),
            "sandboxPolicy": self.sandbox,
            "effort": self.spec.effort,
            "outputSchema": input.schema.filter(is_strict),
        })
    }

    /// Handles one notification, and returns the reply if it ends the turn.
    fn notified(&mut self, turn: &mut Turn, method: &str, params: &Value, live: &mut Live) -> Result<Option<String>> {
        let our_thread = params["threadId"] == self.id.as_str();
        let ours = our_thread && (params["turnId"] == turn.id.as_str() || params["turn"]["id"] == turn.id.as_str());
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
                live.session(&self.id)?;
                let steer = at(params, "/item/clientId").strip_prefix(STEER_PREFIX).and_then(|id| id.parse().ok());
                steer.into_iter().for_each(|steer| live.delivered(steer));
            }
            "item/started" | "item/completed" if ours => {
                items::report(&params["item"], method == "item/completed", live)
            }
            "turn/completed" if ours => return self.outcome(&params["turn"]).map(Some),
            // Deltas, and the items of sub-agents, which share the stream.
            _ if method.starts_with("item/") => live.progress(),
            _ => {}
        }
        Ok(None)
    }

    fn outcome(&self, turn: &Value) -> Result<String> {
        if turn["status"] == "completed" {
            return Ok(items(&turn["items"]).iter().rev().find_map(items::answer).unwrap_or_default().to_owned());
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
            live.session(&self.id)?;
        }
        let accepted = self.peer.call("turn/start", self.start_params(input)).await?;
        let accepted = accepted.map_err(|error| server::refusal(&error.message))?;
        let mut turn = Turn { id: at(&accepted, "/turn/id").to_owned(), started: false };
        loop {
            tokio::select! {
                            // A steer that comes too late is refused and never confirmed, so core sends it again.
                            control = live.control(), if turn.started => {
            _ = match control {
                                Control::Steer(steer) => self.peer.request("turn/steer", json!({
                                    "threadId": self.id,
                                    "expectedTurnId": turn.id,
                                    "input": [{"type": "text", "text": steer.text}],
                                    "clientUserMessageId": format!("{STEER_PREFIX}{}", steer.id),
                                })),
                                Control::Stop => self.peer.request("turn/interrupt", json!({"threadId": self.id, "turnId": turn.id})),
                                };
                            }
                            incoming = self.peer.next() => match incoming? {
                                Incoming::Notification { method, params } => {
                                    if let Some(reply) = self.notified(&mut turn, &method, &params, live)? {
                                        return Ok(reply);
                                    }
                                }
                                // Nobody is there to ask, and Codex takes an error as a refusal for every kind of request.
                                Incoming::Request { id, method, .. } => {
                                    self.peer.refuse(id);
                                    live.emit(Event::warning(format!("Codex asked for a person ({method}), and was refused")));
                                }
                                Incoming::Response { .. } => {}
                            },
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
    Timestamp::from_second(spent.filter_map(|window| window["resetsAt"].as_i64()).max()?).ok()
}

/// Whether the provider can enforce a schema. It rejects the whole request unless the root is an object, every
/// object is closed with all its properties required, and only basic keywords appear.
fn is_strict(schema: &Value) -> bool {
    fn strict(node: &Value) -> bool {
        const BASIC: [&str; 8] =
            ["type", "properties", "required", "additionalProperties", "items", "enum", "description", "title"];
        let closed = |properties: &serde_json::Map<String, Value>| {
            let required = |name: &String| items(&node["required"]).iter().any(|it| it == name);
            node["additionalProperties"] == false && properties.iter().all(|(name, it)| required(name) && strict(it))
        };
        node.as_object().is_some_and(|keys| keys.keys().all(|key| BASIC.contains(&key.as_str())))
            && match at(node, "/type") {
                "object" => node["properties"].as_object().is_some_and(closed),
                "array" => strict(&node["items"]),
                other => !other.is_empty(),
            }
    }
    schema["type"] == "object" && strict(schema)
}
