#![doc = include_str!("../README.md")]

mod errors;
mod probe;
mod session;
#[cfg(test)]
mod tests;
mod turn;
mod wire;

use std::path::Path;
use std::sync::Arc;

use cc_bro_core::Result;
use cc_bro_core::process::Host;
use cc_bro_core::transport::{Descriptor, Probe, Session, SessionSpec, Transport, async_trait};

const ID: &str = "cursor-agent";

/// The worker `cursor-agent`.
#[derive(Clone, Debug)]
pub struct Cursor {
    program: String,
    /// Held while a process starts, because each rewrites the user's `cli-config.json` then.
    starting: Arc<tokio::sync::Mutex<()>>,
}

impl Cursor {
    /// Runs this executable in place of the `cursor-agent` on `PATH`.
    pub fn at(program: impl AsRef<Path>) -> Self {
        Self {
            program: program.as_ref().display().to_string(),
            starting: Arc::default(),
        }
    }
}

impl Default for Cursor {
    fn default() -> Self {
        Self::at("cursor-agent")
    }
}

#[async_trait]
impl Transport for Cursor {
    fn describe(&self) -> Descriptor {
        let mut cursor = Descriptor::new(ID, &self.program)
            .with_steps()
            .with_models()
            .with_efforts()
            .with_read_only()
            .with_sandbox()
            .with_login(&["login"]);
        cursor.actions.upgrade = vec![self.program.clone(), "update".into()];
        cursor
    }

    async fn probe(&self, host: &Host) -> Result<Probe> {
        probe::probe(host, &self.program).await
    }

    async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>> {
        Ok(Box::new(session::Chat::open(self.clone(), spec)?))
    }

    async fn interactive(&self, session: &str, _: &SessionSpec) -> Result<Option<Vec<String>>> {
        Ok(Some(vec!["--resume".to_owned(), session.to_owned()]))
    }
}
