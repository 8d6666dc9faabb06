//! Serving one client.

use std::sync::Arc;

use cc_bro_core::process::MARKER;
use cc_bro_core::{Env, ErrorKind, Result};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;

use super::load::{Presence, Runner};
use super::protocol::{Ask, MAX_REQUEST_BYTES, Request, RunnerInfo, Tag};
use crate::advice::Advise;
use crate::api::{self, Call, to_json};
use crate::platform::Accepted;

/// The far end of an exchange: a socket, or a page of the board.
pub trait Client: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Client for T {}

pub(super) async fn serve(runner: Arc<Runner>, stream: Accepted, _visitor: Presence) {
    let mut client = BufReader::new(stream);
    let mut line = Vec::new();
    if client.write_all(runner.greeting.as_bytes()).await.is_err()
        || (&mut client)
            .take(MAX_REQUEST_BYTES)
            .read_until(b'\n', &mut line)
            .await
            .is_err()
    {
        return;
    }
    let request = serde_json::from_slice::<Request>(&std::mem::take(&mut line)).map_err(|error| {
        ErrorKind::Busy
            .because(format!("the runner, of another cc-bro version, does not understand this command ({error})"))
            .with_hint("A newer binary replaces it once its turns have ended. `cc-bro shutdown` ends them now.")
    });
    let shuts_down = matches!(
        request,
        Ok(Request {
            ask: Ask::Shutdown,
            ..
        })
    );
    let outcome = match request {
        Ok(_) if runner.load.borrow().closing => None,
        Ok(request) => respond(&runner, request, &mut client).await,
        Err(error) => Some(Err(error)),
    };
    let stays_open = shuts_down && matches!(outcome, Some(Ok(_)));
    conclude(&mut client, outcome).await;
    if stays_open {
        // The client takes the end of this connection for the end of the process.
        std::mem::forget(client);
    }
}

/// Sends the line that ends an exchange. `None` tells the client to ask the next runner.
pub async fn conclude(client: &mut impl Client, outcome: Option<Result<String>>) {
    match outcome {
        Some(Ok(answer)) => send(client, Tag::ANSWER, answer).await,
        Some(Err(error)) => {
            send(
                client,
                Tag::ERROR,
                to_json(error.advised()).unwrap_or_default(),
            )
            .await
        }
        None => send(client, Tag::AGAIN, String::new()).await,
    }
}

async fn send(client: &mut impl Client, tag: char, mut body: String) {
    body.reserve_exact(2);
    body.insert(0, tag);
    body.push('\n');
    // A client that has gone is noticed by reading.
    let _ = client.write_all(body.as_bytes()).await;
}

async fn respond(
    runner: &Arc<Runner>,
    request: Request,
    client: &mut impl Client,
) -> Option<Result<String>> {
    let env: Env = request.env.into_iter().collect();
    let from_worker = env.get(MARKER).is_some();
    if !from_worker && matches!(request.ask, Ask::Crew(_) | Ask::Info) {
        runner.board.resume(runner, &env);
    }
    Some(match request.ask {
        Ask::Crew(call) => return runner.relay(env, &request.dir, call, client).await,
        Ask::Info => {
            let (version, retiring) = (
                env!("CARGO_PKG_VERSION").to_owned(),
                runner.load.borrow().retiring,
            );
            let unfinished_turns = runner.crew.activity().turns;
            to_json(RunnerInfo {
                pid: std::process::id(),
                version,
                unfinished_turns,
                retiring,
            })
        }
        Ask::Retire => {
            runner.load.send_modify(|load| load.retiring = true);
            to_json(runner.close_if_free())
        }
        Ask::Board | Ask::Shutdown if from_worker => Err(ErrorKind::NotAllowed
            .because("a worker may not open the board or shut the runner down")
            .with_hint("Ask the user to run it.")),
        Ask::Board => runner.board.open(runner, env).and_then(to_json),
        Ask::Shutdown => runner.shut_down().and_then(to_json),
    })
}

impl Runner {
    /// Makes a call, passing its updates on. One that changes something runs to its end even if the client goes away.
    pub async fn relay(
        &self,
        env: Env,
        dir: &std::path::Path,
        call: Call,
        client: &mut impl Client,
    ) -> Option<Result<String>> {
        let (only_reads, watches) = (call.only_reads(), matches!(call, Call::Watch { .. }));
        let _writer = if only_reads {
            None
        } else {
            Some(self.writer()?)
        };
        let (progress, mut updates) = mpsc::channel(16);
        let crew = self.crew.with_env(env);
        let mut work = Box::pin(api::answer(&crew, dir, call, progress));
        let answer = loop {
            tokio::select! {
                biased;
                answer = &mut work => break answer,
                Some(update) = updates.recv() => send(client, Tag::UPDATE, update).await,
                _ = client.read_u8(), if only_reads => return None,
            }
        };
        while let Ok(update) = updates.try_recv() {
            send(client, Tag::UPDATE, update).await;
        }
        // A watch goes on with the runner that replaces this one, and ends with one that was shut down.
        (!(watches && answer.is_ok() && self.load.borrow().retiring)).then_some(answer)
    }
}
