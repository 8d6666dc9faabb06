//! The page's files, built into the executable.

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::routing::get;

use super::Board;

macro_rules! assets {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../assets/", $name)))),*] };
}

const ASSETS: [(&str, &str); 14] = assets![
    "index.html",
    "icon.svg",
    "style.css",
    "api.js",
    "board.js",
    "compose.js",
    "diff.js",
    "dom.js",
    "main.js",
    "settings.js",
    "templates.js",
    "ticket.js",
    "turn.js",
    "workers.js"
];

pub(super) fn router() -> Router<Arc<Board>> {
    let mut router = Router::new();
    for (name, content) in ASSETS {
        let (path, mime) = match name.rsplit('.').next() {
            Some("html") => ("", "text/html; charset=utf-8"),
            Some("css") => (name, "text/css; charset=utf-8"),
            Some("svg") => (name, "image/svg+xml"),
            _ => (name, "text/javascript; charset=utf-8"),
        };
        router = router.route(
            &format!("/{path}"),
            get(async move || ([(header::CONTENT_TYPE, mime)], content)),
        );
    }
    router
}
