#![doc = include_str!("../README.md")]

mod dialog;
mod file;
mod probe;
mod rpc;
mod session;
#[cfg(test)]
mod tests;
mod turn;
mod version;
mod wire;

use std::path::Path;

use cc_bro_core::Result;
use cc_bro_core::process::Host;
use cc_bro_core::transport::{Descriptor, Probe, Session, SessionSpec, Transport, async_trait};

/// What pi writes in its own directory. It rewrites each file in place, under a lock beside it.
const STATE: [&str; 5] = [
    "*.lock",
    "auth.json",
    "mcp-auth.json",
    "mcp.log",
    "models-store.json",
];

/// The workers `pi:<provider>`, whose models are named `provider/id`.
#[derive(Clone, Debug)]
pub struct Pi {
    program: String,
}

impl Pi {
    /// Runs this executable in place of the `pi` on `PATH`.
    pub fn at(program: impl AsRef<Path>) -> Self {
        Self {
            program: program.as_ref().display().to_string(),
        }
    }
}

impl Default for Pi {
    fn default() -> Self {
        Self::at("pi")
    }
}

#[async_trait]
impl Transport for Pi {
    fn describe(&self) -> Descriptor {
        Descriptor::new("pi", &self.program)
            .with_steps()
            .with_steering()
            .with_providers()
            .with_models()
            .with_efforts()
            .with_read_only()
            // Not the whole directory, whose extensions would run unconfined in the user's own pi.
            .with_state(STATE.map(|name| format!("${{PI_CODING_AGENT_DIR:-~/.pi/agent}}/{name}")))
            .with_formats(&[
                "image/png",
                "image/jpeg",
                "image/gif",
                "image/webp",
                "image/bmp",
            ])
            .with_max_image_side(2000)
            // Signing in is `/login`, inside pi.
            .with_login(&[])
            .with_npm_package(version::PACKAGE)
            .with_tested_version("1.12.0")
    }

    async fn probe(&self, host: &Host) -> Result<Probe> {
        let (version, probe) = tokio::join!(
            version::require(host, &self.program),
            probe::probe(host, &self.program)
        );
        // An old version explains any other failure, so it is reported first.
        let version = version?;
        Ok(probe?.with_version(version))
    }

    async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>> {
        let (version, session) = tokio::join!(
            version::require(&spec.host, &self.program),
            session::Rpc::open(&self.program, &spec)
        );
        version?;
        Ok(Box::new(session?))
    }

    async fn interactive(&self, session: &str, spec: &SessionSpec) -> Result<Option<Vec<String>>> {
        let dir = spec.host.data_dir("pi")?;
        let file = file::prepare(&dir, session, spec.host.dir()).await?;
        Ok(Some(vec![
            "--session".to_owned(),
            file.display().to_string(),
        ]))
    }
}
