//! A scripted model on loopback, which speaks the Responses, Chat Completions, Gemini and Anthropic
//! Messages APIs.

mod anthropic;
mod request;
mod response;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use request::Api;
pub use request::{Media, Request};
use response::{Output, respond};
use serde_json::json;
use tokio::sync::watch;

use crate::{media, script};

/// The server. It ends when dropped.
pub struct Model {
    /// Its port on 127.0.0.1.
    pub port: u16,
    shared: Arc<Shared>,
    runtime: Option<tokio::runtime::Runtime>,
}

#[derive(Default)]
struct Shared {
    requests: Mutex<Vec<Request>>,
    rules: Mutex<Vec<(String, String)>>,
    open_gates: watch::Sender<HashSet<String>>,
}

impl Model {
    /// Starts a server on a free port.
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let shared = Arc::<Shared>::default();
        let app = axum::Router::new()
            .fallback(handle)
            .layer(DefaultBodyLimit::disable())
            .with_state(Arc::clone(&shared));
        runtime.spawn(async move {
            let listener = tokio::net::TcpListener::from_std(listener)
                .unwrap()
                .tap_io(|stream| {
                    // This fails only if the client has already hung up.
                    let _ = stream.set_nodelay(true);
                });
            axum::serve(listener, app).await
        });
        Self {
            port,
            shared,
            runtime: Some(runtime),
        }
    }

    /// Every request so far, side calls such as titles aside.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// The latest request.
    pub fn last(&self) -> Request {
        self.shared
            .requests
            .lock()
            .unwrap()
            .last()
            .expect("the model got no request")
            .clone()
    }

    /// Forgets the requests so far.
    pub fn clear(&self) {
        self.shared.requests.lock().unwrap().clear();
    }

    /// Waits for a request whose newest prompt holds `text`.
    #[track_caller]
    pub fn await_prompt(&self, text: &str) {
        crate::eventually(text, || {
            self.shared
                .requests
                .lock()
                .unwrap()
                .iter()
                .any(|it| it.prompt().contains(text))
        });
    }

    /// Plays `script` for any prompt that holds `text`. The latest rule wins.
    pub fn when(&self, text: &str, script: &str) {
        self.shared
            .rules
            .lock()
            .unwrap()
            .push((text.to_owned(), script.to_owned()));
    }

    /// Lets `[[hold GATE]]` go on, now and from now on.
    pub fn open(&self, gate: &str) {
        self.shared.open_gates.send_modify(|gates| {
            gates.insert(gate.to_owned());
        });
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}

async fn handle(State(shared): State<Arc<Shared>>, uri: Uri, body: axum::body::Bytes) -> Response {
    if uri.path().ends_with(":countTokens") {
        return axum::Json(json!({"totalTokens": 100})).into_response();
    }
    if uri.path().ends_with("/count_tokens") {
        return axum::Json(json!({"input_tokens": 100})).into_response();
    }
    let Some(request) = serde_json::from_slice(&body)
        .ok()
        .and_then(|body| Request::read(uri.path(), body))
    else {
        return StatusCode::NOT_FOUND.into_response();
    };
    if let Some(answer) = &request.side_answer {
        return respond(&request, &[Output::Answer(answer.clone())]);
    }
    let tries = {
        let mut requests = shared.requests.lock().unwrap();
        requests.push(request.clone());
        let counts = request.prompt().contains("[[fail") || request.prompt().contains("[[overflow");
        if counts {
            requests
                .iter()
                .filter(|it| it.prompt() == request.prompt())
                .count()
        } else {
            1
        }
    };
    let rule = shared
        .rules
        .lock()
        .unwrap()
        .iter()
        .rev()
        .find(|(text, _)| request.prompt().contains(text))
        .cloned();
    let script = rule.map_or_else(|| request.prompt().to_owned(), |(_, script)| script);
    play(&shared, &request, &script, tries).await
}

/// Each tool call takes a request, so a script is taken up after the calls that already have
/// results.
async fn play(shared: &Shared, request: &Request, script: &str, tries: usize) -> Response {
    let mut answered = request.tool_results.len();
    let mut outputs = Vec::new();
    for (verb, argument) in script::directives(script) {
        let is_tool = matches!(verb, "run" | "background" | "write" | "call");
        if answered > 0 {
            answered -= usize::from(is_tool);
            continue;
        }
        let (first, rest) = argument.split_once(' ').unwrap_or((argument, ""));
        let earlier = &request.prompts[..request.prompts.len().saturating_sub(1)];
        match verb {
            "sleep" => tokio::time::sleep(Duration::from_secs_f64(first.parse().unwrap())).await,
            "hold" => {
                let mut gates = shared.open_gates.subscribe();
                gates.wait_for(|open| open.contains(first)).await.unwrap();
            }
            "fail" if rest.parse().map_or(true, |times| tries <= times) => {
                return failure(request, first.parse().unwrap(), "scripted_failure");
            }
            "quota" => return failure(request, 429, "usage_limit_reached"),
            "overflow" if tries == 1 => return failure(request, 400, "context_length_exceeded"),
            "note" => outputs.push(Output::Narration(argument.to_owned())),
            "length" => outputs.push(Output::Unfinished),
            _ if is_tool => outputs.push(request.tool_call(verb, argument)),
            _ => outputs.extend(script::answer(verb, argument, earlier).map(Output::Answer)),
        }
        if outputs
            .last()
            .is_some_and(|output| !matches!(output, Output::Narration(_)))
        {
            return respond(request, &outputs);
        }
    }
    let seen = request
        .media
        .first()
        .and_then(|file| media::describe_sample(request.prompt(), &file.bytes));
    let said = request
        .tool_results
        .last()
        .map(|result| format!("tool said: {result}"));
    outputs.push(Output::Answer(
        seen.or(said)
            .unwrap_or_else(|| format!("echo: {}", request.prompt())),
    ));
    respond(request, &outputs)
}

fn failure(request: &Request, status: u16, kind: &str) -> Response {
    let message = format!("scripted {status} {kind}");
    let body = match request.api {
        Api::Anthropic { .. } => anthropic::error(status, &message),
        _ => json!({"error": {"type": kind, "code": kind, "message": message}}),
    };
    let status = StatusCode::from_u16(status).unwrap();
    if kind != "usage_limit_reached" {
        return (status, axum::Json(body)).into_response();
    }
    let spent = [
        ("x-codex-primary-used-percent", "100"),
        ("x-codex-primary-reset-at", "1900000000"),
        ("x-codex-primary-window-minutes", "300"),
        ("anthropic-ratelimit-unified-status", "rejected"),
        (
            "anthropic-ratelimit-unified-representative-claim",
            "five_hour",
        ),
        ("anthropic-ratelimit-unified-reset", "1900000000"),
    ];
    (status, spent, axum::Json(body)).into_response()
}
