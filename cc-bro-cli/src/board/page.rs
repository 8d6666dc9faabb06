//! The page's files, built into the executable.

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::routing::{MethodRouter, get};

use super::Board;

macro_rules! asset {
    ($name:literal) => {
        include_str!(concat!("../../assets/", $name))
    };
}

macro_rules! modules {
    ($($name:literal,)*) => { &[$((concat!("/", $name), asset!($name))),*] };
}

const INDEX: &str = asset!("index.html");

/// Those under `vendor` are copies from npm. `tests/web/package.json` has their versions.
const MODULES: &[(&str, &str)] = modules![
    "attention.js",
    "board.js",
    "main.js",
    "merging.js",
    "new-ticket.js",
    "settings/edits.js",
    "settings/fields.js",
    "settings/general.js",
    "settings/models.js",
    "settings/page.js",
    "settings/templates.js",
    "settings/workers.js",
    "state/api.js",
    "state/cell.js",
    "state/drafts.js",
    "state/live.js",
    "state/place.js",
    "state/query.js",
    "ticket/actions.js",
    "ticket/dialogs.js",
    "ticket/diff.js",
    "ticket/drafts.js",
    "ticket/page.js",
    "ticket/patch.js",
    "ticket/timeline.js",
    "ticket/turn.js",
    "ui/choice.js",
    "ui/composer.js",
    "ui/format.js",
    "ui/parts.js",
    "ui/summary.js",
    "vendor/hooks.mjs",
    "vendor/htm.mjs",
    "vendor/preact.mjs",
];

pub(super) fn router() -> Router<Arc<Board>> {
    let mut router = Router::new()
        .route("/icon.svg", file("image/svg+xml", asset!("icon.svg")))
        .route(
            "/style.css",
            file("text/css; charset=utf-8", asset!("style.css")),
        );
    // Named in the page, the modules load side by side instead of import by import.
    let mut preloads = String::new();
    for (path, content) in MODULES {
        router = router.route(path, file("text/javascript; charset=utf-8", content));
        preloads += &format!("<link rel=\"modulepreload\" href=\"{path}\">");
    }
    let index = axum::response::Html(INDEX.replace("<!-- modules -->", &preloads));
    router.route("/", get(index))
}

fn file(mime: &'static str, content: &'static str) -> MethodRouter<Arc<Board>> {
    get(([(header::CONTENT_TYPE, mime)], content))
}

/// The text of the page's one inline script.
pub(super) fn import_map() -> &'static str {
    let rest = INDEX.split("<script type=\"importmap\">").nth(1);
    let script = rest.and_then(|rest| rest.split("</script>").next());
    script.unwrap_or_default()
}
