//! Starting an agent, and reading its errors.

use std::path::Path;

use cc_bro_core::process::{Peer, RpcError, provider_error};
use cc_bro_core::transport::SessionSpec;
use cc_bro_core::{Error, ErrorKind, Result};

use crate::Acp;
use crate::wire::{
    AUTHENTICATION_REQUIRED, Agent, ClientCapabilities, Implementation, Initialize,
    PROTOCOL_VERSION, QUOTA_EXCEEDED,
};

/// Starts the agent in `dir`, and returns what it says of itself.
pub async fn connect(acp: &Acp, spec: &SessionSpec, dir: &Path) -> Result<(Peer, Agent)> {
    let values = acp.setup.prepare(spec)?;
    let call = acp.setup.expand(&acp.options.args, &values)?;
    // OpenCode also serves its sessions on a loopback port, to anyone unless this is set. Other
    // agents ignore it.
    let password = uuid::Uuid::new_v4().simple().to_string();
    let launch = call.launch(&spec.host).dir(dir);
    let mut peer = Peer::new(launch.env("OPENCODE_SERVER_PASSWORD", password).spawn()?);
    let initialize = Initialize {
        protocol_version: PROTOCOL_VERSION,
        client_capabilities: ClientCapabilities {},
        client_info: Implementation {
            name: "cc-bro".into(),
            version: Some(env!("CARGO_PKG_VERSION").into()),
        },
    };
    let agent = peer.ask(&initialize).await?.map_err(failure)?;
    if agent.protocol_version != PROTOCOL_VERSION {
        return Err(ErrorKind::Protocol.because(format!(
            "the agent speaks ACP {}, and cc-bro speaks {PROTOCOL_VERSION}",
            agent.protocol_version
        )));
    }
    Ok((peer, agent))
}

pub fn failure(error: RpcError) -> Error {
    match error.code {
        AUTHENTICATION_REQUIRED => ErrorKind::NotLoggedIn.because(error.message),
        QUOTA_EXCEEDED => ErrorKind::Quota.because(error.message),
        // Some agents use the provider's HTTP status as the code.
        code => provider_error(Some(code), error.message),
    }
}
