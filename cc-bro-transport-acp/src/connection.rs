//! Starting an agent, and reading what it says about itself and its sessions.

use std::path::Path;

use cc_bro_core::json::items;
use cc_bro_core::process::{Peer, RpcError};
use cc_bro_core::transport::SessionSpec;
use cc_bro_core::{Error, ErrorKind, Result};
use serde_json::{Value, json};

use crate::Acp;

const AUTHENTICATION_REQUIRED: i64 = -32000;

/// Starts the agent in `dir`, and returns its answer to `initialize`.
pub(crate) async fn connect(acp: &Acp, spec: &SessionSpec, dir: &Path) -> Result<(Peer, Value)> {
    let call = acp
        .setup
        .expand(&acp.options.args, &acp.setup.prepare(spec)?)?;
    // OpenCode also serves its sessions on a loopback port, to anyone unless this is set. Other agents ignore it.
    let password = uuid::Uuid::new_v4().simple().to_string();
    let mut peer = Peer::new(
        call.launch(&spec.host)
            .dir(dir)
            .env("OPENCODE_SERVER_PASSWORD", password)
            .spawn()?,
    );
    let hello = json!({
        "protocolVersion": 1,
        "clientCapabilities": {},
        "clientInfo": {"name": "cc-bro", "version": env!("CARGO_PKG_VERSION")},
    });
    let agent = peer.call("initialize", hello).await?.map_err(failure)?;
    if agent["protocolVersion"] != 1 {
        return Err(ErrorKind::Protocol.because(format!(
            "the agent speaks ACP {}, and cc-bro speaks 1",
            agent["protocolVersion"]
        )));
    }
    Ok((peer, agent))
}

/// Some agents use the provider's HTTP status as the code.
pub(crate) fn failure(error: RpcError) -> Error {
    let kind = if error.code == AUTHENTICATION_REQUIRED {
        ErrorKind::NotLoggedIn
    } else {
        ErrorKind::of_http_status(error.code)
    };
    kind.because(error.message)
}

/// A session's option of this category: `model`, `thought_level` or `mode`.
pub(crate) fn option<'a>(session: &'a Value, category: &str) -> Option<&'a Value> {
    items(&session["configOptions"])
        .iter()
        .find(|option| option["category"] == category)
}

/// An option's values, which may come in groups.
pub(crate) fn choices(option: &Value) -> impl Iterator<Item = &str> {
    let listed = items(&option["options"])
        .iter()
        .flat_map(|item| std::iter::once(item).chain(items(&item["options"])));
    listed.filter_map(|choice| choice["value"].as_str())
}
