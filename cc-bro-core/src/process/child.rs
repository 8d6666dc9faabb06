//! A running program and its three streams.

use std::process::ExitStatus;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};

use super::lines::LineBuffer;
use super::{Host, Output, host, tree};
use crate::sync::lock;
use crate::{Error, ErrorKind, Result, ResultExt, json, platform, text};

const STDERR_TAIL_BYTES: usize = 16 << 10;

/// How much of a line is logged. Attachments make lines of many megabytes.
const TRACE_BYTES: usize = 64 << 10;

/// A pipe that is still open this long after a program's exit is held by one of its children.
const LINGER: Duration = Duration::from_millis(100);

/// No pipe holds more than this, so anything further after the exit was written by someone else.
const PIPE_BYTES: usize = 1 << 20;

/// Tells when and how a child ended, and whether others were then left in its process group.
#[derive(Clone, Debug)]
pub(super) struct Exit(watch::Receiver<Option<(ExitStatus, bool)>>);

impl Exit {
    pub fn is_pending(&self) -> bool {
        self.0.borrow().is_none()
    }

    pub fn left_orphans(&self) -> bool {
        self.0.borrow().is_some_and(|(_, orphans)| orphans)
    }

    pub async fn status(&mut self) -> Option<ExitStatus> {
        self.0
            .wait_for(Option::is_some)
            .await
            .ok()?
            .map(|(status, _)| status)
    }
}

/// A running program.
///
/// Writing never blocks, stderr is drained in the background, and every reading method is cancel
/// safe, so it can be a branch of `tokio::select!`. Dropping a process closes its stdin; its
/// [`Host`] ends it.
///
/// What is sent, each line that is received, and stderr are logged with `tracing`, at the trace
/// level.
#[derive(Debug)]
pub struct Process {
    program: String,
    pid: u32,
    marker: String,
    stdin: Option<mpsc::UnboundedSender<Vec<u8>>>,
    /// Why a message could not be written as JSON. The next read reports it.
    unsent: OnceLock<String>,
    stdout: ChildStdout,
    buffer: LineBuffer,
    /// The key that every message of the protocol has.
    tag: Option<&'static str>,
    conceals_output: bool,
    read_after_exit: usize,
    /// When to stop waiting for more. It is set once the program has exited.
    abandon_at: Option<Instant>,
    stderr: Arc<Mutex<Vec<u8>>>,
    stderr_reader: JoinHandle<()>,
    exit: Exit,
    /// Kept so that the host is not dropped, killing the program, while it is in use.
    _host: Host,
}

impl Process {
    pub(super) fn adopt(
        mut child: Child,
        program: String,
        marker: String,
        host: Host,
    ) -> Result<Self> {
        let (Some(pid), Some(stdin), Some(stdout), Some(stderr)) = (
            child.id(),
            child.stdin.take(),
            child.stdout.take(),
            child.stderr.take(),
        ) else {
            return Err(ErrorKind::Internal.because("a new child process has no pipes"));
        };
        let (exited, exit) = watch::channel(None);
        let exit = Exit(exit);
        host.scope.adopt(pid, exit.clone());
        tokio::spawn(async move {
            match child.wait().await {
                Ok(status) => {
                    tracing::debug!(pid, %status, "a process ended");
                    exited.send_replace(Some((status, platform::is_orphaned_group(pid))));
                }
                Err(error) => tracing::warn!(pid, %error, "cannot wait for a process"),
            }
        });
        let (sender, queue) = mpsc::unbounded_channel();
        tokio::spawn(write_all(queue, stdin));
        let tail = Arc::default();
        Ok(Self {
            program,
            pid,
            marker,
            stdin: Some(sender),
            unsent: OnceLock::new(),
            stdout,
            buffer: LineBuffer::default(),
            tag: None,
            conceals_output: false,
            read_after_exit: 0,
            abandon_at: None,
            stderr_reader: tokio::spawn(keep_tail(pid, stderr, Arc::clone(&tail))),
            stderr: tail,
            exit,
            _host: host,
        })
    }

    /// Passes over each JSON object that lacks the key `tag`, such as a structured log line.
    #[must_use]
    pub fn tagged_by(mut self, tag: &'static str) -> Self {
        self.tag = Some(tag);
        self
    }

    /// While this is on, the lines of stdout are logged only by their length. Turn it on while
    /// waiting for an answer that may hold a credential, such as a CLI's configuration.
    pub fn conceal_output(&mut self, conceal: bool) {
        self.conceals_output = conceal;
    }

    /// Queues bytes for stdin. If the program has gone, the next read says so.
    pub fn send(&self, bytes: impl Into<Vec<u8>>) {
        let bytes = bytes.into();
        trace(self.pid, "stdin", &bytes);
        if let Some(stdin) = &self.stdin
            && stdin.send(bytes).is_err()
        {
            tracing::debug!(pid = self.pid, "a process no longer reads its input");
        }
    }

    /// Queues `message` for stdin as one line of JSON. If it has no JSON form, the next read fails.
    pub fn send_json(&self, message: &impl Serialize) {
        match serde_json::to_vec(message) {
            Ok(mut line) => {
                line.push(b'\n');
                self.send(line);
            }
            Err(error) => {
                self.unsent.get_or_init(|| error.to_string());
            }
        }
    }

    /// Queues bytes for stdin, and closes it after them.
    pub fn send_last(&mut self, bytes: impl Into<Vec<u8>>) {
        self.send(bytes);
        self.stdin = None;
    }

    /// Whether the program has yet to exit.
    pub fn is_running(&self) -> bool {
        self.exit.is_pending()
    }

    /// The next line of stdout, of up to 64 MiB, or `None` once the program closes it or exits.
    pub async fn next_line(&mut self) -> Result<Option<Vec<u8>>> {
        let line = loop {
            if let Some(line) = self.buffer.next_line() {
                break line;
            }
            if !self.read().await? {
                if self.buffer.len() == 0 {
                    return Ok(None);
                }
                break self.buffer.take_rest();
            }
        };
        if self.conceals_output {
            tracing::trace!(pid = self.pid, bytes = line.len(), "a concealed line");
        } else {
            trace(self.pid, "stdout", &line);
        }
        Ok(Some(line))
    }

    /// The next message on stdout, or `None` at the end.
    ///
    /// Lines are read as by [`next_json`](Self::next_json). An object that is not a `T` is a
    /// `Protocol` error; [`json`](crate::json) shows how to write a type that tolerates change.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        match self.next_json().await? {
            Some(message) => json::decode(&message).map(Some),
            None => Ok(None),
        }
    }

    /// The next message of a program that must not end yet. If it does, the error has its stderr.
    pub async fn expect<T: DeserializeOwned>(&mut self) -> Result<T> {
        json::decode(&self.expect_json().await?)
    }

    /// The next JSON object on stdout, or `None` at the end.
    ///
    /// A line with no object, such as a log line, is passed over. One that begins as an object and
    /// breaks off is an error.
    pub async fn next_json(&mut self) -> Result<Option<Value>> {
        while let Some(line) = self.next_line().await? {
            if let Some(message) = json::parse_line(&line)?
                && self.tag.is_none_or(|tag| message.get(tag).is_some())
            {
                return Ok(Some(message));
            }
        }
        Ok(None)
    }

    /// Like [`expect`](Self::expect), for any JSON object.
    pub async fn expect_json(&mut self) -> Result<Value> {
        match self.next_json().await? {
            Some(message) => Ok(message),
            None => Err(self.unexpected_end().await),
        }
    }

    /// The rest of stdout.
    pub async fn read_to_end(&mut self) -> Result<Vec<u8>> {
        self.read_up_to(usize::MAX).await
    }

    /// The rest of stdout, or at least its first `enough` bytes.
    pub(crate) async fn read_up_to(&mut self, enough: usize) -> Result<Vec<u8>> {
        while self.buffer.len() < enough && self.read().await? {}
        Ok(self.buffer.take_rest())
    }

    /// The end of stderr so far, as plain text.
    pub fn stderr(&self) -> String {
        text::plain(&lock(&self.stderr)).trim().to_owned()
    }

    /// Waits for the program to exit. Read stdout to its end first, or it may never do so.
    pub async fn finish(&mut self) -> Result<Output> {
        let status = self.exit.status().await;
        let status = status.ok_or_else(|| {
            ErrorKind::Internal.because(format!("lost track of `{}`", self.program))
        })?;
        if !self.stderr_reader.is_finished() {
            // A child of the program may hold stderr open. What has come by then is enough.
            let _ = timeout(LINGER, &mut self.stderr_reader).await;
        }
        Ok(Output {
            program: self.program.clone(),
            status,
            stdout: Vec::new(),
            stderr: self.stderr(),
        })
    }

    /// Gives the program `grace` to exit by itself, then ends it and everything that it started.
    pub async fn end(mut self, grace: Duration) {
        self.stdin = None;
        // Whether or not it exits in time, what is left of its tree is ended next.
        let _ = timeout(grace, self.read_to_end()).await;
        let children = Some((self.pid, self.exit.clone())).filter(host::is_present);
        host::end_tree(self.marker.clone(), children.into_iter().collect()).await;
    }

    async fn unexpected_end(&mut self) -> Error {
        match timeout(tree::GRACE, self.finish()).await {
            Ok(output) => output.map_or_else(|error| error, |output| output.error()),
            Err(_) => ErrorKind::Protocol.because(format!(
                "`{}` closed its output: {}",
                self.program,
                self.stderr()
            )),
        }
    }

    /// Reads more of stdout. False at its end.
    async fn read(&mut self) -> Result<bool> {
        if let Some(cause) = self.unsent.get() {
            let message = format!("cannot write a message for `{}`: {cause}", self.program);
            return Err(ErrorKind::Invalid.because(message));
        }
        let spare = self.buffer.spare()?;
        if self.read_after_exit > PIPE_BYTES {
            return Ok(false);
        }
        let exited = !self.exit.is_pending();
        let abandoned = async {
            self.exit.status().await;
            let deadline = self
                .abandon_at
                .get_or_insert_with(|| Instant::now() + LINGER);
            tokio::time::sleep_until(*deadline).await;
        };
        let count = tokio::select! {
            biased;
            read = self.stdout.read_buf(spare) => {
                read.or_fail(ErrorKind::Protocol, "cannot read the worker's output")?
            }
            () = abandoned => 0,
        };
        if exited {
            self.read_after_exit += count;
        }
        Ok(count > 0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stderr_reader.abort();
    }
}

fn trace(pid: u32, stream: &str, bytes: &[u8]) {
    let shown = &bytes[..bytes.len().min(TRACE_BYTES)];
    tracing::trace!(pid, stream, "{}", String::from_utf8_lossy(shown).trim_end());
}

async fn write_all(mut queue: mpsc::UnboundedReceiver<Vec<u8>>, mut stdin: ChildStdin) {
    while let Some(bytes) = queue.recv().await {
        if stdin.write_all(&bytes).await.is_err() {
            return;
        }
    }
}

async fn keep_tail(pid: u32, mut stderr: ChildStderr, tail: Arc<Mutex<Vec<u8>>>) {
    let mut chunk = vec![0; 8 << 10];
    while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
        trace(pid, "stderr", &chunk[..count]);
        let mut tail = lock(&tail);
        tail.extend(&chunk[..count]);
        let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
        tail.drain(..excess);
    }
}
