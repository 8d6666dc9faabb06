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
use base64::prelude::{BASE64_STANDARD, Engine};
use cc_bro_core::{ErrorKind, Result, ResultExt};
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncReadExt;

use super::{Board, guard, markdown, page};
use crate::api::{Action, Call};
use crate::platform;

const MAX_BODY_BYTES: usize = 4 << 20;

/// 32 MiB of attachments in Base64, and a message.
const MAX_UPLOAD_BYTES: usize = 48 << 20;

pub(super) fn router(board: Arc<Board>) -> Router {
    Router::new()
        .route("/api/call", post(call))
        .route(
            "/api/upload",
            post(call).layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES)),
        )
        .route(
            "/api/markdown",
            post(async |text: String| markdown::render(&text)),
        )
        .route("/api/attachment", post(attachment))
        .route("/api/terminal", post(terminal))
        .route_layer(from_fn_with_state(Arc::clone(&board), guard::has_token))
        .route("/proof/{challenge}", get(guard::prove))
        .merge(page::router())
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn_with_state(Arc::clone(&board), guard::same_site))
        .with_state(board)
}

#[derive(Deserialize)]
struct CallRequest {
    dir: PathBuf,
    call: Call,
    /// A message's attachments: each a name, and the content in Base64.
    #[serde(default)]
    files: Vec<(PathBuf, String)>,
}

/// Answers with the same lines as the socket does.
async fn call(State(board): State<Arc<Board>>, Json(request): Json<CallRequest>) -> Body {
    let (mut page, reader) = tokio::io::duplex(64 << 10);
    tokio::spawn(async move {
        let CallRequest {
            dir,
            mut call,
            files,
        } = request;
        let _visitor = board.runner.visitor();
        board.calls.fetch_add(1, Ordering::SeqCst);
        let outcome = match stage(&board, &mut call, files) {
            Ok(_uploads) => board.runner.relay(board.env(), &dir, call, &mut page).await,
            Err(error) => Some(Err(error)),
        };
        crate::runner::conclude(&mut page, outcome).await;
        board.calls.fetch_sub(1, Ordering::SeqCst);
    });
    Body::from_stream(futures_util::stream::unfold(reader, async |mut reader| {
        let mut chunk = Vec::with_capacity(64 << 10);
        (reader.read_buf(&mut chunk).await.ok()? > 0)
            .then_some((Ok::<_, Infallible>(chunk), reader))
    }))
}

/// Writes uploaded files where the crew can copy them from, and makes them the message's only attachments.
fn stage(
    board: &Board,
    call: &mut Call,
    files: Vec<(PathBuf, String)>,
) -> Result<Vec<tempfile::TempDir>> {
    let Call::Say { message, .. } = call else {
        return Ok(Vec::new());
    };
    message.attach.clear();
    let write = |(name, content): (PathBuf, String)| {
        let content = BASE64_STANDARD
            .decode(content)
            .or_fail(ErrorKind::Invalid, "an upload is damaged")?;
        let dir = tempfile::tempdir_in(board.runner.crew.home())
            .or_fail(ErrorKind::Store, "cannot store an upload")?;
        let path = dir.path().join(name.file_name().unwrap_or("file".as_ref()));
        std::fs::write(&path, content).or_fail(ErrorKind::Store, "cannot store an upload")?;
        message.attach.push(path);
        Ok(dir)
    };
    // One past the limit is enough for the crew to refuse.
    files
        .into_iter()
        .take(cc_bro_core::Attachment::MAX_COUNT + 1)
        .map(write)
        .collect()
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
    let path = board
        .crew()
        .project(request.dir)
        .ok()
        .zip(request.path.canonicalize().ok());
    let path = path.filter(|(project, path)| path.starts_with(project.attachments_dir()));
    match path.and_then(|(_, path)| std::fs::read(path).ok()) {
        Some(content) => content.into_response(),
        None => StatusCode::NO_CONTENT.into_response(),
    }
}

#[derive(Deserialize)]
struct TerminalRequest {
    id: String,
    action: Action,
    open: bool,
}

/// Shows a worker's own command, and on request opens it in a terminal.
async fn terminal(
    State(board): State<Arc<Board>>,
    Json(request): Json<TerminalRequest>,
) -> Json<serde_json::Value> {
    let command = board
        .crew()
        .actions(&request.id)
        .map(|actions| request.action.of(actions))
        .unwrap_or_default();
    let line = shlex::try_join(command.iter().map(String::as_str)).unwrap_or_default();
    let mut terminal = platform::terminal(&board.env(), &line).filter(|_| !command.is_empty());
    let opened = request.open
        && terminal
            .as_mut()
            .is_some_and(|terminal| terminal.spawn().is_ok());
    Json(json!({"command": line, "has_terminal": terminal.is_some(), "opened": opened}))
}
