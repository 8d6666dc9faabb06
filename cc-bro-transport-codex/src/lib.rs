#![doc = include_str!("../README.md")]

mod access;
mod errors;
mod exec;
mod interactive;
mod items;
mod probe;
mod requests;
mod schema;
mod server;
mod session;
mod start;
#[cfg(test)]
mod tests;
mod turn;
mod wire;

use std::path::Path;

use cc_bro_core::process::Host;
use cc_bro_core::transport::{Descriptor, Probe, Session, SessionSpec, Transport, async_trait};
use cc_bro_core::{ErrorKind, Result};

// Codex replaces any other format with a note to the model, and tells the client nothing.
const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const AUDIO: [&str; 5] = [
    "audio/wav",
    "audio/mpeg",
    "audio/mp4",
    "audio/ogg",
    "audio/webm",
];

/// The worker `codex`.
#[derive(Clone, Debug)]
pub struct Codex {
    program: String,
}

impl Codex {
    /// Runs this executable in place of the `codex` on `PATH`.
    pub fn at(program: impl AsRef<Path>) -> Self {
        Self {
            program: program.as_ref().display().to_string(),
        }
    }
}

impl Default for Codex {
    fn default() -> Self {
        Self::at("codex")
    }
}

#[async_trait]
impl Transport for Codex {
    fn describe(&self) -> Descriptor {
        Descriptor::new("codex", &self.program)
            .with_steps()
            .with_steering()
            .with_models()
            .with_efforts()
            .with_read_only()
            .with_sandbox()
            .with_network_switch()
            .with_early_start()
            .with_formats(&[&IMAGES[..], &AUDIO].concat())
            .with_max_image_side(6000)
            .with_login(&["login"])
            .with_npm_package("@openai/codex")
            .with_tested_version("0.177.4")
    }

    async fn probe(&self, host: &Host) -> Result<Probe> {
        probe::probe(host, &self.program).await
    }

    async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>> {
        // `codex exec resume` would take any other word for a name, and start a new thread.
        if let Some(id) = &spec.resume
            && uuid::Uuid::try_parse(id).is_err()
        {
            let message = format!("{id:?} is not the ID of a Codex thread");
            return Err(ErrorKind::SessionLost.because(message));
        }
        Ok(Box::new(start::Starting::launch(&self.program, spec)?))
    }

    async fn interactive(&self, session: &str, spec: &SessionSpec) -> Result<Option<Vec<String>>> {
        interactive::args(&self.program, session, spec)
            .await
            .map(Some)
    }
}
