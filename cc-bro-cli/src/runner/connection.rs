//! Serving one client of the socket.

use std::fmt::Display;
use std::sync::Arc;

use cc_bro_core::process::MARKER;
use cc_bro_core::{Env, Error, ErrorKind};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use super::Runner;
use crate::commands::parse_request;
use crate::identity;
use crate::platform::Accepted;
use crate::protocol::{Ask, Envelope, MAX_ENVELOPE_BYTES, RunnerInfo};
use crate::request::to_json;
use crate::service::{Outcome, Presence, conclude};

pub(super) async fn serve(runner: Arc<Runner>, stream: Accepted, _visitor: Presence) {
    let mut client = BufReader::new(stream);
    let envelope = match greet(&runner, &mut client).await {
        Ok(line) => serde_json::from_slice::<Envelope>(&line),
        Err(error) => {
            tracing::debug!(%error, "a client left before it had asked");
            return;
        }
    };
    let shuts_down = envelope
        .as_ref()
        .is_ok_and(|envelope| matches!(envelope.ask, Ask::Shutdown));
    let outcome = match envelope {
        Ok(_) if runner.service.load().closing => Outcome::Declined,
        Ok(envelope) => respond(&runner, envelope, &mut client).await,
        Err(error) => Outcome::Answered(Err(not_understood(error))),
    };
    let stays_open = shuts_down && matches!(outcome, Outcome::Answered(Ok(_)));
    conclude(&mut client, outcome).await;
    if stays_open {
        // The client takes the end of this connection for the end of the process.
        std::mem::forget(client);
    }
}

/// Sends the greeting, and returns the client's line.
async fn greet(runner: &Runner, client: &mut BufReader<Accepted>) -> std::io::Result<Vec<u8>> {
    client.write_all(runner.greeting.as_bytes()).await?;
    let mut line = Vec::new();
    let mut limited = client.take(MAX_ENVELOPE_BYTES);
    limited.read_until(b'\n', &mut line).await?;
    Ok(line)
}

fn not_understood(cause: impl Display) -> Error {
    ErrorKind::Busy
        .because(format!(
            "the runner, of another cc-bro version, does not understand this command ({cause})"
        ))
        .with_hint(
            "A newer binary replaces it once its turns have ended. `cc-bro shutdown` ends them \
             now.",
        )
}

async fn respond(runner: &Runner, envelope: Envelope, client: &mut BufReader<Accepted>) -> Outcome {
    let service = &runner.service;
    let mut env: Env = envelope.env.into_iter().collect();
    if let Some(umask) = envelope.umask {
        env = env.with_umask(umask);
    }
    if env.get(MARKER).is_none() && !identity::may_write_home(client.get_ref(), envelope.claim) {
        env = env.with(MARKER, "confined");
    }
    let from_worker = env.get(MARKER).is_some();
    if !from_worker && matches!(envelope.ask, Ask::Crew(_) | Ask::Info) {
        runner.log.follow(&env);
        runner.board.resume(service, &env);
    }
    let answer = match envelope.ask {
        Ask::Crew(call) => match parse_request(call) {
            Ok(request) => return service.relay(env, envelope.dir, request, client).await,
            Err(error) => Err(not_understood(error)),
        },
        Ask::Info => to_json(RunnerInfo {
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            unfinished_turns: service.crew.activity().turns,
            retiring: service.load().retiring,
        }),
        Ask::Retire => to_json(service.retire()),
        Ask::Board | Ask::Shutdown if from_worker => Err(ErrorKind::NotAllowed
            .because("a worker may not open the board or shut the runner down")
            .with_hint("Ask the user to run it.")),
        Ask::Board => runner.board.open(service, env).and_then(to_json),
        Ask::Shutdown => service.shut_down().and_then(to_json),
    };
    Outcome::Answered(answer)
}
