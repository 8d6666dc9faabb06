#![doc = include_str!("../README.md")]

mod probe;
mod rpc;
mod session;
mod turn;

use cc_bro_core::process::Host;
use cc_bro_core::transport::{Actions, Descriptor, Level, Probe, Session, SessionSpec, Transport, async_trait};
use cc_bro_core::{Access, Inputs, Modality, Result};

/// The workers `pi:<provider>`, whose models are named `provider/id`.
#[derive(Clone, Debug)]
pub struct Pi {
    program: String,
}

impl Pi {
    /// Runs this executable in place of the `pi` on `PATH`.
    pub fn at(program: impl Into<String>) -> Self {
        Self { program: program.into() }
    }

    /// Earlier versions have no event for the end of a turn, and rewrite the user's settings.
    async fn version(&self, host: &Host) -> Result<String> {
        host.launch(&self.program).arg("--version").output().await?.version_from("1.1.0")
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
        let mut pi = Descriptor::new("pi", &self.program);
        (pi.level, pi.steering, pi.per_provider) = (Level::Native, true, true);
        pi.access = Access::ALL.into();
        pi.inputs = Inputs::text_and(&[Modality::Image]);
        pi.formats = vec!["image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp"];
        // Signing in is `/login`, inside pi.
        pi.actions = Actions::npm("@earendil-works/pi-coding-agent", &[&self.program]);
        pi.tested_version = Some("1.11.0");
        pi
    }

    async fn probe(&self, host: &Host) -> Result<Probe> {
        let (version, probe) = tokio::join!(self.version(host), probe::probe(host, &self.program));
        let (version, mut probe) = (version?, probe?);
        probe.version = Some(version);
        Ok(probe)
    }

    async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>> {
        let (version, session) = tokio::join!(self.version(&spec.host), session::Rpc::open(&self.program, &spec));
        version?;
        Ok(Box::new(session?))
    }
}
