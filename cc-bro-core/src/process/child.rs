//! A running program and its three streams.

use std::process::ExitStatus;
use std::sync::{Arc, Mutex};
use std::time::Duration;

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
/// Writing never blocks, stderr is drained in the background, and every reading method is cancel safe, so it can be
/// a branch of `tokio::select!`. Dropping a process closes its stdin; its [`Host`] ends it.
#[derive(Debug)]
pub struct Process {
    program: String,
    pid: u32,
    marker: String,
    stdin: Option<mpsc::UnboundedSender<Vec<u8>>>,
    stdout: ChildStdout,
    buffer: LineBuffer,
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
            exited.send_replace(
                child
                    .wait()
                    .await
                    .ok()
                    .map(|status| (status, platform::is_orphaned_group(pid))),
            )
        });
        let (sender, queue) = mpsc::unbounded_channel();
        tokio::spawn(write_all(queue, stdin));
        let tail = Arc::default();
        Ok(Self {
            program,
            pid,
            marker,
            stdin: Some(sender),
            stdout,
            buffer: LineBuffer::default(),
            read_after_exit: 0,
            abandon_at: None,
            stderr_reader: tokio::spawn(keep_tail(stderr, Arc::clone(&tail))),
            stderr: tail,
            exit,
            _host: host,
        })
    }

    /// Queues bytes for stdin. If the program has gone, the next read says so.
    pub fn send(&self, bytes: impl Into<Vec<u8>>) {
        if let Some(stdin) = &self.stdin {
            let _ = stdin.send(bytes.into());
        }
    }

    /// Queues one line of JSON for stdin.
    pub fn send_json(&self, message: &Value) {
        self.send(format!("{message}\n"));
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

    /// The next line of stdout, of up to 64 MiB, or `None` once the program has closed it or exited.
    pub async fn next_line(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            if let Some(line) = self.buffer.next_line() {
                return Ok(Some(line));
            }
            if !self.read().await? {
                return Ok(Some(self.buffer.take_rest()).filter(|rest| !rest.is_empty()));
            }
        }
    }

    /// The next JSON object on stdout, or `None` at the end.
    ///
    /// A line with no object, such as a log line, is passed over. One that begins as an object and breaks off is an error.
    pub async fn next_json(&mut self) -> Result<Option<Value>> {
        while let Some(line) = self.next_line().await? {
            if let Some(message) = json::parse_line(&line)? {
                return Ok(Some(message));
            }
        }
        Ok(None)
    }

    /// The next JSON object from a program that must not end yet. If it does, the error has its last words.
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
        let spare = self.buffer.spare()?;
        if self.read_after_exit > PIPE_BYTES {
            return Ok(false);
        }
        let exited = !self.exit.is_pending();
        let abandoned = async {
            self.exit.status().await;
            tokio::time::sleep_until(
                *self
                    .abandon_at
                    .get_or_insert_with(|| Instant::now() + LINGER),
            )
            .await;
        };
        let count = tokio::select! {
            biased;
            read = self.stdout.read_buf(spare) => read.or_fail(ErrorKind::Protocol, "cannot read the worker's output")?,
            () = abandoned => 0,
        };
        self.read_after_exit += if exited { count } else { 0 };
        Ok(count > 0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stderr_reader.abort();
    }
}

async fn write_all(mut queue: mpsc::UnboundedReceiver<Vec<u8>>, mut stdin: ChildStdin) {
    while let Some(bytes) = queue.recv().await {
        if stdin.write_all(&bytes).await.is_err() {
            return;
        }
    }
}

async fn keep_tail(mut stderr: ChildStderr, tail: Arc<Mutex<Vec<u8>>>) {
    let mut chunk = vec![0; 8 << 10];
    while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
        let mut tail = lock(&tail);
        tail.extend(&chunk[..count]);
        let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
        tail.drain(..excess);
    }
}
