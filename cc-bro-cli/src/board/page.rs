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

/// What the board needs. `vendor` has copies from npm, of the versions in `tests/web/package.json`.
const FIRST_MODULES: &[(&str, &str)] = modules![
    "attention.js",
    "board.js",
    "main.js",
    "merging.js",
    "new-ticket.js",
    "state/api.js",
    "state/cell.js",
    "state/drafts.js",
    "state/live.js",
    "state/place.js",
    "state/query.js",
    "ticket/drafts.js",
    "ui/choice.js",
    "ui/composer.js",
    "ui/format.js",
    "ui/parts.js",
    "ui/quota.js",
    "ui/summary.js",
    "vendor/hooks.mjs",
    "vendor/htm.mjs",
    "vendor/preact.mjs",
];

/// What only the other pages need.
const LATER_MODULES: &[(&str, &str)] = modules![
    "pages.js",
    "settings/edits.js",
    "settings/fields.js",
    "settings/general.js",
    "settings/models.js",
    "settings/page.js",
    "settings/templates.js",
    "settings/workers.js",
    "ticket/actions.js",
    "ticket/dialogs.js",
    "ticket/diff.js",
    "ticket/page.js",
    "ticket/patch.js",
    "ticket/question.js",
    "ticket/timeline.js",
    "ticket/turn.js",
    "usage.js",
];

pub(super) fn router() -> Router<Arc<Board>> {
    let mut router = Router::new()
        .route("/icon.svg", file("image/svg+xml", asset!("icon.svg")))
        .route(
            "/style.css",
            file("text/css; charset=utf-8", asset!("style.css")),
        );
    for (path, content) in FIRST_MODULES.iter().chain(LATER_MODULES) {
        router = router.route(path, file("text/javascript; charset=utf-8", content));
    }
    // Named in the page, the modules load side by side instead of import by import.
    let mut preloads = String::new();
    for (path, _) in FIRST_MODULES {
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
