//! The requests that the board's page makes.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use cc_bro_core::{ErrorKind, Result, ResultExt};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;

use super::changes::FollowChanges;
use super::columns::GetColumns;
use super::send::SendFromPage;
use super::{Board, guard, markdown, page};
use crate::commands::parse_request;
use crate::commands::say::SendMessage;
use crate::commands::worker::Action;
use crate::platform;
use crate::protocol::Call;
use crate::request::{AnyRequest, Named};
use crate::service::{Outcome, conclude};

const CHUNK_BYTES: usize = 64 << 10;

const MAX_BODY_BYTES: usize = 4 << 20;

/// 32 MiB of attachments in Base64, and a message.
const MAX_UPLOAD_BYTES: usize = 48 << 20;

pub(super) fn router(board: Arc<Board>) -> Router {
    Router::new()
        .route("/api/call", post(call))
        .route(
            "/api/send",
            post(send).layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES)),
        )
        .route(
            "/api/markdown",
            post(async |text: String| markdown::render(&text)),
        )
        .route("/api/changes", post(changes))
        .route("/api/attachment", post(attachment))
        .route("/api/terminal", post(terminal))
        .route_layer(from_fn_with_state(Arc::clone(&board), guard::has_token))
        .route("/proof/{challenge}", get(guard::prove))
        .merge(page::router())
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn_with_state(Arc::clone(&board), guard::same_site))
        .with_state(board)
}

/// A request, and the project that the page shows.
#[derive(Deserialize)]
struct InProject<T> {
    dir: PathBuf,
    call: T,
}

async fn call(State(board): State<Arc<Board>>, Json(body): Json<InProject<Call>>) -> Body {
    let request = parse_page_request(body.call)
        .or_fail(ErrorKind::Invalid, "cc-bro does not understand this page")
        .with_hint("Reload the page.");
    relay(board, body.dir, request)
}

fn parse_page_request(call: Call) -> serde_json::Result<Box<dyn AnyRequest>> {
    match call.parts() {
        (GetColumns::NAME, json) => Ok(Box::new(serde_json::from_str::<GetColumns>(json)?)),
        // Its message could name any file on this machine as an attachment.
        (SendMessage::NAME, _) => Err(serde::de::Error::custom("messages go to /api/send")),
        _ => parse_request(call),
    }
}

async fn changes(State(board): State<Arc<Board>>) -> Body {
    let request = Box::new(FollowChanges(Arc::clone(&board)));
    relay(board, PathBuf::new(), Ok(request))
}

async fn send(State(board): State<Arc<Board>>, Json(body): Json<InProject<SendFromPage>>) -> Body {
    relay(board, body.dir, Ok(Box::new(body.call)))
}

/// Answers with the same lines as the socket does.
fn relay(board: Arc<Board>, dir: PathBuf, request: Result<Box<dyn AnyRequest>>) -> Body {
    let (mut page, reader) = tokio::io::duplex(CHUNK_BYTES);
    tokio::spawn(async move {
        let _visitor = board.service.add_visitor();
        board.calls.fetch_add(1, Ordering::SeqCst);
        let outcome = match request {
            Ok(request) => {
                board
                    .service
                    .relay(board.env(), dir, request, &mut page)
                    .await
            }
            Err(error) => Outcome::Answered(Err(error)),
        };
        conclude(&mut page, outcome).await;
        board.calls.fetch_sub(1, Ordering::SeqCst);
    });
    Body::from_stream(futures_util::stream::unfold(reader, async |mut reader| {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        match reader.read_buf(&mut chunk).await {
            Ok(0) | Err(_) => None,
            Ok(_) => Some((Ok::<_, Infallible>(chunk), reader)),
        }
    }))
}

#[derive(Deserialize)]
struct AttachmentRequest {
    dir: PathBuf,
    path: PathBuf,
}

/// A stored attachment, and no other file.
async fn attachment(
    State(board): State<Arc<Board>>,
    Json(request): Json<AttachmentRequest>,
) -> Response {
    if let Ok(project) = board.crew().project(request.dir)
        && let Ok(path) = tokio::fs::canonicalize(request.path).await
        && path.starts_with(project.attachments_dir())
        && let Ok(content) = tokio::fs::read(path).await
    {
        return content.into_response();
    }
    StatusCode::NO_CONTENT.into_response()
}

#[derive(Deserialize)]
struct TerminalRequest {
    id: String,
    action: Action,
    open: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct TerminalAnswer {
    command: String,
    has_terminal: bool,
    opened: bool,
}

/// Shows a worker's own command, and on request opens it in a terminal.
async fn terminal(
    State(board): State<Arc<Board>>,
    Json(request): Json<TerminalRequest>,
) -> Json<TerminalAnswer> {
    let actions = board.crew().actions(&request.id).unwrap_or_default();
    let words = request.action.command(actions);
    let mut answer = TerminalAnswer {
        command: shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(),
        has_terminal: false,
        opened: false,
    };
    if !words.is_empty()
        && let Some(mut terminal) = platform::terminal(&board.env(), &answer.command)
    {
        answer.has_terminal = true;
        if request.open {
            match terminal.spawn() {
                Ok(_) => answer.opened = true,
                Err(error) => tracing::warn!(%error, "cannot open a terminal"),
            }
        }
    }
    Json(answer)
}
