//! Starting `codex app-server`.

use cc_bro_core::process::{Host, Peer, Phrase, require_version};
use cc_bro_core::{Error, ErrorKind, Result};
use serde_json::json;

use crate::wire::{Capabilities, ClientInfo, Initialize};

/// The oldest version that the tests run. Older ones differ in how they resume and reply.
const MINIMUM_VERSION: &str = "0.153.0";

/// A build without the subcommand refuses the word, or takes it for an interactive prompt.
const NO_SUBCOMMAND: Phrase = Phrase::new(
    ErrorKind::NotInstalled,
    &[
        "unrecognized subcommand 'app-server'",
        "unexpected argument 'app-server'",
        "stdin is not a terminal",
    ],
);

/// A Codex that is recent enough.
pub struct Installation {
    pub version: String,
    /// The server, or what Codex said if this build has none.
    pub server: Result<Peer, Error>,
}

/// Launches a server, without waiting for it.
pub fn launch(host: &Host, program: &str) -> Result<Peer> {
    Ok(Peer::new(host.launch(program).arg("app-server").spawn()?))
}

/// Launches a server and shakes hands.
pub async fn connect(host: &Host, program: &str) -> Result<Installation> {
    shake_hands(launch(host, program)?, host, program).await
}

pub async fn shake_hands(mut peer: Peer, host: &Host, program: &str) -> Result<Installation> {
    let initialize = Initialize {
        client_info: ClientInfo {
            name: "cc-bro",
            version: env!("CARGO_PKG_VERSION"),
        },
        capabilities: Capabilities {
            // Selecting a permission profile needs this.
            experimental_api: true,
            opt_out_notification_methods: &[
                "turn/diff/updated",
                "thread/started",
                "thread/status/changed",
            ],
        },
    };
    let user_agent = match peer.ask(&initialize).await {
        Ok(answer) => answer?.user_agent,
        Err(error) if NO_SUBCOMMAND.matches(&error.message) => {
            let output = host.launch(program).arg("--version").output().await?;
            return Ok(Installation {
                version: output.require_version(MINIMUM_VERSION)?,
                server: Err(error),
            });
        }
        Err(error) => return Err(error),
    };
    peer.notify("initialized", json!({}));
    let version = version_in(&user_agent).ok_or_else(|| {
        ErrorKind::Protocol.because(format!("`{program}` gave no version: {user_agent}"))
    })?;
    Ok(Installation {
        version: require_version(program, version.to_owned(), MINIMUM_VERSION)?,
        server: Ok(peer),
    })
}

/// The name before the slash can be overridden, and then may have spaces.
fn version_in(user_agent: &str) -> Option<&str> {
    user_agent.split_once('/')?.1.split(' ').next()
}
