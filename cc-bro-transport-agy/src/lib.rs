#![doc = include_str!("../README.md")]

mod outcome;
mod probe;
mod session;

use cc_bro_core::process::{Host, Launch};
use cc_bro_core::transport::{Descriptor, Level, Probe, Session, SessionSpec, Transport, async_trait};
use cc_bro_core::{Access, Inputs, Result};

/// The worker `agy`.
#[derive(Clone, Debug)]
pub struct Agy {
    program: String,
}

impl Agy {
    /// Runs this executable in place of the `agy` on `PATH`.
    pub fn at(program: impl Into<String>) -> Self {
        Self { program: program.into() }
    }

    /// Otherwise a background updater may replace the binary under a running turn.
    fn launch(&self, host: &Host) -> Launch {
        host.launch(&self.program).env("AGY_CLI_DISABLE_AUTO_UPDATE", "true")
    }
}

impl Default for Agy {
    fn default() -> Self {
        Self::at("agy")
    }
}

#[async_trait]
impl Transport for Agy {
    fn describe(&self) -> Descriptor {
        let mut agy = Descriptor::new("agy", &self.program);
        (agy.level, agy.confined, agy.inputs) = (Level::Native, true, Inputs::text_and(&[]));
        agy.access = Access::ALL.into();
        // It has no login command: it signs in when started.
        agy.actions.login = vec![self.program.clone()];
        agy
    }

    async fn probe(&self, host: &Host) -> Result<Probe> {
        probe::probe(self.launch(host)).await
    }

    async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>> {
        Ok(Box::new(session::Stream::open(self.launch(&spec.host), &spec)?))
    }
}
