#![doc = include_str!("../README.md")]

mod errors;
mod launch;
mod meters;
mod paths;
mod probe;
mod questions;
mod session;
mod turn;
mod wire;

use std::path::Path;

use cc_bro_core::transport::{
    Descriptor, Host, Probe, Result, Session, SessionSpec, Transport, async_trait,
};

/// The oldest version with every flag and setting that the transport relies on.
const MINIMUM_VERSION: &str = "2.1.358";

/// The worker `claude`.
#[derive(Clone, Debug)]
pub struct Claude {
    program: String,
}

impl Claude {
    /// Runs this executable in place of the `claude` on `PATH`.
    pub fn at(program: impl AsRef<Path>) -> Self {
        Self {
            program: program.as_ref().display().to_string(),
        }
    }
}

impl Default for Claude {
    fn default() -> Self {
        Self::at("claude")
    }
}

#[async_trait]
impl Transport for Claude {
    fn describe(&self) -> Descriptor {
        let mut descriptor = Descriptor::new("claude", &self.program)
            .with_steps()
            .with_steering()
            .with_models()
            .with_efforts()
            .with_read_only()
            .with_sandbox()
            .with_network_switch()
            .with_formats(&[
                "image/png",
                "image/jpeg",
                "image/gif",
                "image/webp",
                "application/pdf",
            ])
            .with_max_image_side(2000)
            .with_login(&["auth", "login"])
            .with_npm_package("@anthropic-ai/claude-code")
            .with_tested_version("2.1.358");
        // This upgrades a native installation too, where npm would add a second one.
        descriptor.actions.upgrade = vec![self.program.clone(), "update".into()];
        descriptor
    }

    async fn probe(&self, host: &Host) -> Result<Probe> {
        probe::probe(host, &self.program).await
    }

    async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>> {
        Ok(Box::new(session::ClaudeSession::open(&self.program, spec)?))
    }

    async fn interactive(&self, session: &str, spec: &SessionSpec) -> Result<Option<Vec<String>>> {
        let mut args = vec!["--resume".to_owned(), session.to_owned()];
        if let Some(effort) = &spec.effort {
            args.extend(["--effort".to_owned(), effort.clone()]);
        }
        Ok(Some(args))
    }
}
