//! Who may talk to the board. The page can start programs, so other sites and other users must
//! get nothing from it.

use std::sync::{Arc, LazyLock};

use axum::extract::{Path, Request, State};
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::{Board, lock, page};
use crate::home;

/// The only inline script that may run is the page's import map.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let digest = digest(page::import_map());
    format!(
        "default-src 'none'; script-src 'self' 'sha256-{digest}'; style-src 'self'; \
         img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
         frame-ancestors 'none'"
    )
});

const HEADERS: [(HeaderName, &str); 4] = [
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "strict-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (
        HeaderName::from_static("cross-origin-resource-policy"),
        "same-origin",
    ),
];

fn value(request: &Request, name: HeaderName) -> &str {
    request
        .headers()
        .get(name)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
}

/// For every request. The Host check stops a site whose name was pointed at this machine.
pub(super) async fn same_site(
    State(board): State<Arc<Board>>,
    request: Request,
    next: Next,
) -> Response {
    let host = value(&request, header::HOST);
    let known = ["127.0.0.1", "localhost"]
        .iter()
        .any(|name| host == format!("{name}:{}", board.port));
    let from_page = request.method() == Method::GET
        || value(&request, header::ORIGIN) == format!("http://{host}");
    let mut response = if known && from_page {
        next.run(request).await
    } else {
        StatusCode::FORBIDDEN.into_response()
    };
    let headers = response.headers_mut();
    headers.extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    headers.insert(
        header::CONTENT_SECURITY_POLICY,
        HeaderValue::from_static(&POLICY),
    );
    response
}

/// For every request that returns data or acts. It runs before any body is read.
pub(super) async fn has_token(
    State(board): State<Arc<Board>>,
    request: Request,
    next: Next,
) -> Response {
    let offered = value(&request, header::AUTHORIZATION)
        .strip_prefix("Bearer ")
        .unwrap_or_default();
    // Comparing digests gives away nothing through how long it takes.
    let is_known = lock(&board.digests).contains(&digest(offered));
    if is_known {
        // Usually there is none.
        let _ = tokio::fs::remove_file(home::LAUNCH_PAGE).await;
        next.run(request).await
    } else {
        StatusCode::UNAUTHORIZED.into_response()
    }
}

/// Shows a page that this server has its token's digest, with a line for each token. While no
/// runner is up, anyone could be listening on the port.
pub(super) async fn prove(
    State(board): State<Arc<Board>>,
    Path(challenge): Path<String>,
) -> String {
    let digests = lock(&board.digests);
    let proofs = digests
        .iter()
        .map(|known| digest(&format!("{challenge} {known}")));
    proofs.collect::<Vec<_>>().join("\n")
}

pub(super) fn digest(text: &str) -> String {
    BASE64_STANDARD.encode(Sha256::digest(text))
}
