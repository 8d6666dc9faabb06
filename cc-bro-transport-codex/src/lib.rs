#![doc = include_str!("../README.md")]

mod exec;
mod items;
mod probe;
mod server;
mod session;

use cc_bro_core::process::Host;
use cc_bro_core::transport::{Actions, Descriptor, Level, Probe, Session, SessionSpec, Transport, async_trait};
use cc_bro_core::{Access, ErrorKind, Inputs, Modality, Result};

/// The worker `codex`.
#[derive(Clone, Debug)]
pub struct Codex {
    program: String,
}

impl Codex {
    /// Runs this executable in place of the `codex` on `PATH`.
    pub fn at(program: impl Into<String>) -> Self {
        Self { program: program.into() }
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
        let mut codex = Descriptor::new("codex", &self.program);
        (codex.level, codex.steering, codex.confined) = (Level::Native, true, true);
        codex.access = Access::ALL.into();
        codex.inputs = Inputs::text_and(&[Modality::Image, Modality::Audio]);
        // Codex replaces any other format with a note to the model, and tells the client nothing.
        codex.formats = vec!["image/png", "image/jpeg", "image/gif", "image/webp"];
        codex.formats.extend(["audio/wav", "audio/mpeg", "audio/mp4", "audio/ogg", "audio/webm"]);
        codex.actions = Actions::npm("@openai/codex", &[&self.program, "login"]);
        codex.tested_version = Some("0.177.4");
        codex
    }

    async fn probe(&self, host: &Host) -> Result<Probe> {
        probe::probe(host, &self.program).await
    }

    async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>> {
        // `codex exec resume` would take any other word for a thread's name, and start a new thread.
        if let Some(id) = spec.resume.as_ref().filter(|id| uuid::Uuid::try_parse(id).is_err()) {
            return Err(ErrorKind::SessionLost.because(format!("{id:?} is not the ID of a Codex thread")));
        }
        spec.host.find(&self.program)?;
        Ok(match server::connect(&spec.host, &self.program).await {
            Ok((peer, _)) => Box::new(session::Thread::open(peer, spec).await?),
            Err(cause) => Box::new(exec::Exec::new(&self.program, spec, &cause)),
        })
    }
}
