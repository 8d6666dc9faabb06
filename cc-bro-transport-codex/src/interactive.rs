//! Continuing a thread in Codex's own interface.

use cc_bro_core::transport::{Result, SessionSpec};

use crate::wire::ReadConfig;
use crate::{access, server};

pub async fn args(program: &str, thread: &str, spec: &SessionSpec) -> Result<Vec<String>> {
    let mut args = vec!["resume".to_owned(), thread.to_owned()];
    // A daemon would keep the thread after the person has left, and lock the next turn out.
    let help = spec.host.launch(program).args(["resume", "--help"]);
    if help.output().await?.text().contains("--no-daemon") {
        args.push("--no-daemon".to_owned());
    }
    // Without a server, turns ran on `codex exec`, which saves no profile.
    if let Ok(mut peer) = server::connect(&spec.host, program).await?.server {
        let read = ReadConfig {
            cwd: spec.host.dir(),
            include_layers: false,
        };
        let config = peer.ask(&read).await??.config;
        for option in access::interactive_options(spec.access, &config) {
            args.extend(["-c".to_owned(), option]);
        }
    }
    Ok(args)
}
