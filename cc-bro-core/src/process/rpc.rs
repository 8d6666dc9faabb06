//! JSON-RPC over a program's stdin and stdout, one message per line.

use std::collections::VecDeque;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Process;
use crate::{Error, ErrorKind, Result, json, text};

/// How many messages [`Peer::call`] keeps. Of a long replayed history only the end matters.
const BACKLOG: usize = 256;

/// The parameters of a request, which name its method and the type of its result.
///
/// ```
/// use cc_bro_core::process::{Method, Peer};
///
/// #[derive(serde::Serialize)]
/// struct Open<'a> {
///     directory: &'a str,
/// }
///
/// #[derive(serde::Deserialize)]
/// struct Opened {
///     id: String,
/// }
///
/// impl Method for Open<'_> {
///     const NAME: &'static str = "session/open";
///     type Response = Opened;
/// }
///
/// async fn open(peer: &mut Peer) -> cc_bro_core::Result<String> {
///     Ok(peer.ask(&Open { directory: "." }).await??.id)
/// }
/// ```
pub trait Method: Serialize {
    /// The method's name on the wire.
    const NAME: &'static str;
    /// Its result.
    type Response: DeserializeOwned;
}

/// Implements [`Method`] for many types at once: a method's name, its parameters, its result.
///
/// ```
/// #[derive(serde::Serialize)]
/// struct Open<'a> {
///     directory: &'a str,
/// }
///
/// cc_bro_core::rpc_methods! {
///     "session/open": Open<'_> => String,
/// }
/// ```
#[macro_export]
macro_rules! rpc_methods {
    ($($name:literal: $params:ty => $response:ty,)*) => {$(
        impl $crate::process::Method for $params {
            const NAME: &'static str = $name;
            type Response = $response;
        }
    )*};
}

/// A message from the other side. [`json::decode_call`] gives a method and its parameters a type.
#[derive(Clone, Debug, PartialEq)]
pub enum Incoming {
    /// The answer to one of our requests.
    Response {
        /// What [`Peer::request`] returned.
        id: u64,
        /// The result, or the refusal.
        result: Result<Value, RpcError>,
    },
    /// A question that blocks the other side until [`Peer::respond`] or [`Peer::refuse`].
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
    /// Our requests that have no response yet, oldest first.
    pending: Vec<u64>,
    backlog: VecDeque<Incoming>,
}

impl Peer {
    /// Speaks JSON-RPC with `process`.
    pub fn new(process: Process) -> Self {
        Self {
            process,
            last_id: 0,
            pending: Vec::new(),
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
    pub fn request(&mut self, method: &str, params: impl Serialize) -> u64 {
        self.last_id += 1;
        let id = self.last_id;
        self.pending.push(id);
        self.write(Outgoing::Request { id, method, params });
        id
    }

    /// Like [`request`](Self::request), for a typed request.
    pub fn send<M: Method>(&mut self, params: &M) -> u64 {
        self.request(M::NAME, params)
    }

    /// Sends a notification.
    pub fn notify(&self, method: &str, params: impl Serialize) {
        self.write(Outgoing::Notification { method, params });
    }

    /// Answers a request.
    pub fn respond(&self, id: Value, result: impl Serialize) {
        self.write(Outgoing::Result { id, result });
    }

    /// Answers a request with "method not found".
    pub fn refuse(&self, id: Value) {
        let error = json!({"code": -32601, "message": "cc-bro does not offer this method"});
        self.write(Outgoing::Error { id, error });
    }

    /// Sends a request and waits for its response. The outer error means that the connection broke.
    ///
    /// Meanwhile the other side's requests are refused, and its last 256 other messages are kept
    /// for [`next`](Self::next). If the future is dropped, the response comes there too.
    pub async fn call(&mut self, method: &str, params: Value) -> Result<Result<Value, RpcError>> {
        let id = self.request(method, params);
        self.response_to(id).await
    }

    /// Like [`call`](Self::call), for a typed request. A result of another shape is an outer error.
    pub async fn ask<M: Method>(&mut self, params: &M) -> Result<Result<M::Response, RpcError>> {
        let id = self.send(params);
        match self.response_to(id).await? {
            Ok(result) => json::decode(&result).map(Ok),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    /// Like [`ask`](Self::ask), for a result that may hold a credential. It is not logged, and no
    /// error quotes it.
    pub async fn ask_concealed<M: Method>(
        &mut self,
        params: &M,
    ) -> Result<Result<M::Response, RpcError>> {
        let id = self.send(params);
        self.process.conceal_output(true);
        let response = self.response_to(id).await;
        self.process.conceal_output(false);
        match response?.map(M::Response::deserialize) {
            Ok(Ok(result)) => Ok(Ok(result)),
            Ok(Err(_)) => Err(ErrorKind::Protocol
                .because(format!("the answer to {} has an unknown shape", M::NAME))),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    /// Forgets the messages that [`call`](Self::call) kept.
    pub fn clear_backlog(&mut self) {
        self.backlog.clear();
    }

    /// The next message. Cancel safe. The end of the program is an error that carries its stderr.
    ///
    /// An error with a null ID says that the other side could not read a message. It is given as
    /// the response to the latest unanswered request, and with none it breaks the connection.
    pub async fn next(&mut self) -> Result<Incoming> {
        match self.backlog.pop_front() {
            Some(message) => Ok(message),
            None => self.read().await,
        }
    }

    async fn response_to(&mut self, request: u64) -> Result<Result<Value, RpcError>> {
        loop {
            match self.read().await? {
                Incoming::Response { id, result } if id == request => return Ok(result),
                Incoming::Request { id, .. } => self.refuse(id),
                other => {
                    if self.backlog.len() == BACKLOG {
                        self.backlog.pop_front();
                    }
                    self.backlog.push_back(other);
                }
            }
        }
    }

    fn write(&self, message: Outgoing<'_, impl Serialize>) {
        self.process.send_json(&Envelope {
            jsonrpc: "2.0",
            message,
        });
    }

    async fn read(&mut self) -> Result<Incoming> {
        loop {
            let message = self.process.expect_json().await?;
            if let Some(incoming) = self.classify(message)? {
                return Ok(incoming);
            }
        }
    }

    /// Gives `None` for an object that is not JSON-RPC, such as a structured log line.
    fn classify(&mut self, message: Value) -> Result<Option<Incoming>> {
        let Value::Object(mut fields) = message else {
            return Ok(None);
        };
        let id = fields.remove("id");
        // Both sides number their requests alike, so only `method` tells a request from a response.
        if let Some(Value::String(method)) = fields.remove("method") {
            let params = fields.remove("params").unwrap_or_default();
            return Ok(Some(match id {
                None | Some(Value::Null) => Incoming::Notification { method, params },
                Some(id) => Incoming::Request { id, method, params },
            }));
        }
        if id.is_none() && !fields.contains_key("jsonrpc") {
            return Ok(None);
        }
        let result = match (fields.remove("error"), fields.remove("result")) {
            (None | Some(Value::Null), Some(result)) => Ok(result),
            (None | Some(Value::Null), None) => return Ok(None),
            (Some(error), _) => Err(RpcError::read(&error)),
        };
        let id = match (id.unwrap_or_default(), &result) {
            (Value::Null, Err(error)) => Some(self.pending.pop().ok_or_else(|| {
                ErrorKind::Protocol.because(format!("the worker refused a message: {error}"))
            })?),
            (Value::String(id), _) => id.parse().ok(),
            (id, _) => id.as_u64(),
        };
        let Some(id) = id else {
            return Ok(None);
        };
        self.pending.retain(|pending| *pending != id);
        Ok(Some(Incoming::Response { id, result }))
    }
}

#[derive(Serialize)]
struct Envelope<'a, T> {
    jsonrpc: &'static str,
    #[serde(flatten)]
    message: Outgoing<'a, T>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outgoing<'a, T> {
    Request { id: u64, method: &'a str, params: T },
    Notification { method: &'a str, params: T },
    Result { id: Value, result: T },
    Error { id: Value, error: T },
}

impl RpcError {
    fn read(error: &Value) -> Self {
        #[derive(Deserialize)]
        struct Object {
            #[serde(default, deserialize_with = "json::lenient")]
            code: i64,
            message: String,
            #[serde(default)]
            data: Value,
        }

        let object = Object::deserialize(error).unwrap_or_else(|_| Object {
            code: error["code"].as_i64().unwrap_or_default(),
            message: error.to_string(),
            data: Value::Null,
        });
        let message = match json::at(&object.data, "/details") {
            "" => object.message,
            details => format!("{}: {details}", object.message),
        };
        Self {
            code: object.code,
            message: text::head(&message, 4000),
            data: object.data,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Env;
    use crate::process::Host;

    const UNREADABLE: &str = r#"{"id":null,"error":{"code":-32700,"message":"Parse error"}}"#;

    /// A peer that prints `lines`, and then stays silent for as long as its input is open.
    fn peer(lines: &[&str]) -> Peer {
        let host = Host::new(Env::current(), ".", std::env::temp_dir());
        let script = r#"printf '%s\n' "$@"; cat >/dev/null"#;
        let launch = host.launch("sh").args(["-c", script, "sh"]).args(lines);
        Peer::new(launch.spawn().unwrap())
    }

    #[derive(Serialize)]
    struct Count {}

    impl Method for Count {
        const NAME: &'static str = "count";
        type Response = u32;
    }

    #[tokio::test]
    async fn an_error_with_a_null_id_answers_the_pending_request() {
        let mut peer = peer(&[r#"{"id":1,"result":7}"#, UNREADABLE]);
        assert_eq!(peer.ask(&Count {}).await.unwrap(), Ok(7));
        let refusal = peer.ask(&Count {}).await.unwrap().unwrap_err();
        assert_eq!(refusal.code, -32700);
    }

    #[tokio::test]
    async fn an_error_with_a_null_id_and_no_request_breaks_the_connection() {
        let error = peer(&[UNREADABLE]).next().await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Protocol);
        assert!(error.message.contains("Parse error"), "{error}");
    }

    #[tokio::test]
    async fn log_lines_are_skipped_and_a_result_of_another_shape_is_not() {
        let log = r#"{"level":"warn","error":{"code":2,"message":"no cache"}}"#;
        let mut peer = peer(&[log, r#"{"id":"1","result":"seven"}"#]);
        let error = peer.ask(&Count {}).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Protocol);
        assert!(error.message.contains("seven"), "{error}");
    }

    #[tokio::test]
    async fn a_message_with_no_json_form_fails_instead_of_hanging() {
        let mut peer = peer(&[]);
        peer.request("map", std::collections::BTreeMap::from([((1, 2), 3)]));
        assert_eq!(peer.next().await.unwrap_err().kind, ErrorKind::Invalid);
    }
}
