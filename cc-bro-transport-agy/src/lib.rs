#![doc = include_str!("../README.md")]

mod errors;
mod probe;
mod session;
#[cfg(test)]
mod tests;
mod turn;
mod wire;

use std::path::Path;

use cc_bro_core::Result;
use cc_bro_core::process::{Host, Launch};
use cc_bro_core::transport::{Descriptor, Probe, Session, SessionSpec, Transport, async_trait};

/// The worker `agy`.
#[derive(Clone, Debug)]
pub struct Agy {
    program: String,
}

impl Agy {
    /// Runs this executable in place of the `agy` on `PATH`.
    pub fn at(program: impl AsRef<Path>) -> Self {
        Self {
            program: program.as_ref().display().to_string(),
        }
    }

    /// Otherwise a background updater may replace the binary under a running turn.
    fn launch(&self, host: &Host) -> Launch {
        host.launch(&self.program)
            .env("AGY_CLI_DISABLE_AUTO_UPDATE", "true")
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
        let mut agy = Descriptor::new("agy", &self.program)
            .with_steps()
            .with_models()
            .with_efforts()
            .with_read_only()
            .with_sandbox()
            .with_formats(&[])
            // It has no login command: it signs in when started.
            .with_login(&[]);
        agy.actions.upgrade = vec![self.program.clone(), "update".into()];
        agy
    }

    async fn probe(&self, host: &Host) -> Result<Probe> {
        probe::probe(self.launch(host)).await
    }

    async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>> {
        let stream = session::Stream::open(self.launch(&spec.host), &spec)?;
        Ok(Box::new(stream))
    }

    async fn interactive(&self, session: &str, spec: &SessionSpec) -> Result<Option<Vec<String>>> {
        let mut args = vec!["--conversation".to_owned(), session.to_owned()];
        if let Some(model) = &spec.model {
            args.extend(["--model".to_owned(), model.clone()]);
        }
        Ok(Some(args))
    }
}
