//! Finding the project of a server that was started outside it.

use std::path::PathBuf;
use std::time::Duration;

use cc_bro_core::ErrorKind;
use rmcp::{Peer, RoleServer};

use crate::client::Client;
use crate::platform;
use crate::request::FindProject;

const DEADLINE: Duration = Duration::from_secs(5);

/// `client` itself if it is in a project, or else one in the manager's first root that is.
pub(super) async fn client_in_project(client: &Client, manager: &Peer<RoleServer>) -> Client {
    let has_roots = manager
        .peer_info()
        .is_some_and(|info| info.capabilities.roots.is_some());
    if has_roots && is_outside_projects(client.clone()).await {
        for root in list_roots(manager).await {
            let candidate = client.in_dir(root);
            if !is_outside_projects(candidate.clone()).await {
                return candidate;
            }
        }
    }
    client.clone()
}

async fn is_outside_projects(client: Client) -> bool {
    let found = tokio::task::spawn_blocking(move || client.call(FindProject)).await;
    matches!(found, Ok(Err(error)) if error.kind == ErrorKind::NotFound)
}

/// Without roots, the call goes on to fail with advice on setting up a project.
#[expect(deprecated, reason = "it is how today's clients name their workspace")]
async fn list_roots(manager: &Peer<RoleServer>) -> Vec<PathBuf> {
    let Ok(Ok(answer)) = tokio::time::timeout(DEADLINE, manager.list_roots()).await else {
        return Vec::new();
    };
    let roots = answer.roots.iter();
    roots.filter_map(|root| local_path(&root.uri)).collect()
}

fn local_path(uri: &str) -> Option<PathBuf> {
    let rest = uri.strip_prefix("file://")?;
    let path = rest.strip_prefix("localhost").unwrap_or(rest);
    if !path.starts_with('/') {
        return None;
    }
    let bytes = percent_encoding::percent_decode_str(path).collect();
    Some(platform::from_bytes(bytes).into())
}
