//! JSON-RPC over a program's stdin and stdout, one message per line.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::Process;
use crate::{Error, ErrorKind, Result, json, text};

/// How many messages [`Peer::call`] keeps. A replayed history can be long, and only its end matters.
const BACKLOG: usize = 256;

/// A message from the other side.
#[derive(Clone, Debug, PartialEq)]
pub enum Incoming {
    /// The answer to one of our requests.
    Response {
        /// What [`Peer::request`] returned.
        id: u64,
        /// The result, or the refusal.
        result: Result<Value, RpcError>,
    },
    /// A question that blocks the other side until [`Peer::respond`] or [`Peer::refuse`] answers it.
    Request {
        /// The other side's ID, which may equal one of ours.
        id: Value,
        /// The method's name.
        method: String,
        /// Its parameters.
        params: Value,
    },
    /// A message that needs no answer.
    Notification {
        /// The method's name.
        method: String,
        /// Its parameters.
        params: Value,
    },
}

/// The other side's refusal of a request.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct RpcError {
    /// The JSON-RPC error code.
    pub code: i64,
    /// The message, followed by any details.
    pub message: String,
    /// Whatever else the other side said; `null` if nothing.
    pub data: Value,
}

impl From<RpcError> for Error {
    fn from(error: RpcError) -> Self {
        ErrorKind::WorkerFailed.because(error.message)
    }
}

/// One end of a JSON-RPC connection to a program.
#[derive(Debug)]
pub struct Peer {
    process: Process,
    last_id: u64,
    backlog: VecDeque<Incoming>,
}

impl Peer {
    /// Speaks JSON-RPC with `process`.
    pub fn new(process: Process) -> Self {
        Self {
            process,
            last_id: 0,
            backlog: VecDeque::new(),
        }
    }

    /// Whether the program has yet to exit.
    pub fn is_running(&self) -> bool {
        self.process.is_running()
    }

    /// Closes the connection. See [`Process::end`].
    pub async fn end(self, grace: std::time::Duration) {
        self.process.end(grace).await;
    }

    /// Sends a request, and returns the ID that its response will carry.
    pub fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(
            json!({"id": self.last_id, "method": method}),
            "params",
            params,
        );
        self.last_id
    }

    /// Sends a notification.
    pub fn notify(&self, method: &str, params: Value) {
        self.send(json!({"method": method}), "params", params);
    }

    /// Answers a request.
    pub fn respond(&self, id: Value, result: Value) {
        self.send(json!({"id": id}), "result", result);
    }

    /// Answers a request with "method not found".
    pub fn refuse(&self, id: Value) {
        self.send(
            json!({"id": id}),
            "error",
            json!({"code": -32601, "message": "cc-bro does not offer this method"}),
        );
    }

    /// Sends a request and waits for its response. The outer error means that the connection broke.
    ///
    /// Meanwhile the other side's requests are refused, and its last 256 other messages are kept for
    /// [`next`](Self::next). If the future is dropped, the response comes there too.
    pub async fn call(&mut self, method: &str, params: Value) -> Result<Result<Value, RpcError>> {
        let sent = self.request(method, params);
        loop {
            match self.read().await? {
                Incoming::Response { id, result } if id == sent => return Ok(result),
                Incoming::Request { id, .. } => self.refuse(id),
                other => {
                    self.backlog
                        .drain(..(self.backlog.len() + 1).saturating_sub(BACKLOG));
                    self.backlog.push_back(other);
                }
            }
        }
    }

    /// Forgets the messages that [`call`](Self::call) kept.
    pub fn clear_backlog(&mut self) {
        self.backlog.clear();
    }

    /// The next message. Cancel safe. The end of the program is an error that carries its last words.
    pub async fn next(&mut self) -> Result<Incoming> {
        match self.backlog.pop_front() {
            Some(message) => Ok(message),
            None => self.read().await,
        }
    }

    fn send(&self, mut message: Value, key: &str, body: Value) {
        message["jsonrpc"] = "2.0".into();
        message[key] = body;
        self.process.send_json(&message);
    }

    async fn read(&mut self) -> Result<Incoming> {
        loop {
            if let Some(message) = classify(self.process.expect_json().await?) {
                return Ok(message);
            }
        }
    }
}

/// Both sides number their requests from 0, so only `method` tells a request from a response.
fn classify(message: Value) -> Option<Incoming> {
    let Value::Object(mut fields) = message else {
        return None;
    };
    let params = fields.remove("params").unwrap_or_default();
    Some(match (fields.remove("method"), fields.remove("id")) {
        (Some(Value::String(method)), None) => Incoming::Notification { method, params },
        (Some(Value::String(method)), Some(id)) => Incoming::Request { id, method, params },
        (_, id) => {
            let result = match fields.get("error").filter(|error| !error.is_null()) {
                Some(error) => Err(rpc_error(error)),
                None => Ok(fields.remove("result")?),
            };
            Incoming::Response {
                id: id?.as_u64()?,
                result,
            }
        }
    })
}

fn rpc_error(error: &Value) -> RpcError {
    let message = match (
        json::at(error, "/message"),
        json::at(error, "/data/details"),
    ) {
        (message, "") => message.to_owned(),
        (message, details) => format!("{message}: {details}"),
    };
    let code = error["code"].as_i64().unwrap_or_default();
    RpcError {
        code,
        message: text::head(&message, 4000),
        data: error["data"].clone(),
    }
}
