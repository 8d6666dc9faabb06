//! The crew as the socket and the board share it: answering requests, and counting who is there.

mod load;

use std::path::PathBuf;

use cc_bro_core::{Crew, Env, Result};
pub use load::{Load, Presence};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, watch};

use crate::advice::Advise;
use crate::protocol::Tag;
use crate::request::{AnyRequest, Context, Mode, to_json};

pub struct Service {
    pub crew: Crew,
    load: watch::Sender<Load>,
    finished_writes: watch::Sender<()>,
}

/// The far end of an exchange: a socket, or a page of the board.
pub trait Peer: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Peer for T {}

/// How an exchange ends.
pub enum Outcome {
    /// The answer in JSON, or an error.
    Answered(Result<String>),
    /// The peer is to ask the next runner.
    Declined,
}

impl Service {
    pub fn new(crew: Crew) -> Self {
        Self {
            crew,
            load: watch::Sender::default(),
            finished_writes: watch::Sender::default(),
        }
    }

    /// Changes whenever a request that may have changed something ends.
    pub fn finished_writes(&self) -> watch::Receiver<()> {
        self.finished_writes.subscribe()
    }

    /// Answers a request from someone in `dir`, passing its updates on as they come.
    pub async fn relay(
        &self,
        env: Env,
        dir: PathBuf,
        request: Box<dyn AnyRequest>,
        peer: &mut impl Peer,
    ) -> Outcome {
        let mode = request.mode();
        let writer = match mode {
            Mode::Write => self.add_writer(),
            Mode::Read | Mode::Subscribe => None,
        };
        if mode == Mode::Write && writer.is_none() {
            return Outcome::Declined;
        }
        let (sender, mut updates) = mpsc::channel(16);
        let context = Context {
            crew: self.crew.with_env(env),
            dir,
            updates: sender,
        };
        let mut work = request.answer_in_json(&context);
        let answer = loop {
            tokio::select! {
                biased;
                answer = &mut work => break answer,
                Some(update) = updates.recv() => send(peer, Tag::UPDATE, update).await,
                // A peer sends nothing after its request, so this means that it has gone.
                _ = peer.read_u8(), if mode != Mode::Write => return Outcome::Declined,
            }
        };
        if mode == Mode::Write {
            self.finished_writes.send_replace(());
        }
        while let Ok(update) = updates.try_recv() {
            send(peer, Tag::UPDATE, update).await;
        }
        if mode == Mode::Subscribe && answer.is_ok() && self.load().retiring {
            return Outcome::Declined;
        }
        Outcome::Answered(answer)
    }
}

/// Sends the line that ends an exchange.
pub async fn conclude(peer: &mut impl Peer, outcome: Outcome) {
    match outcome {
        Outcome::Answered(Ok(answer)) => send(peer, Tag::ANSWER, answer).await,
        Outcome::Answered(Err(error)) => {
            send(
                peer,
                Tag::ERROR,
                to_json(error.advised()).unwrap_or_default(),
            )
            .await;
        }
        Outcome::Declined => send(peer, Tag::AGAIN, String::new()).await,
    }
}

async fn send(peer: &mut impl Peer, tag: char, mut body: String) {
    body.reserve_exact(2);
    body.insert(0, tag);
    body.push('\n');
    if let Err(error) = peer.write_all(body.as_bytes()).await {
        tracing::debug!(%error, "a client left before it had its answer");
    }
}
