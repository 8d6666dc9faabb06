#![doc = include_str!("../README.md")]

mod connection;
mod permission;
mod probe;
mod quirks;
mod session;
#[cfg(test)]
mod tests;
mod turn;
mod wire;

use std::collections::BTreeMap;
use std::sync::Arc;

use cc_bro_core::process::Host;
use cc_bro_core::template::Setup;
use cc_bro_core::transport::{
    Descriptor, Factory, Probe, Session, SessionSpec, Transport, async_trait,
};
use cc_bro_core::{Access, ErrorKind, InputSupport, Result, ResultExt, Support};
use serde::Deserialize;
use serde_json::Value;

/// Each ready entry, and the version of its agent that the tests run.
const PRESETS: [(&str, &str, &str); 2] = [
    ("gemini", include_str!("../presets/gemini.json"), "0.72.0"),
    (
        "opencode",
        include_str!("../presets/opencode.json"),
        "1.19.5",
    ),
];

const FORMATS: [&str; 6] = [
    "image/png",
    "image/jpeg",
    "image/webp",
    "audio/wav",
    "audio/mpeg",
    "application/pdf",
];

/// The factory of the workers `acp:<name>`.
#[derive(Clone, Copy, Debug, Default)]
pub struct AcpAgents;

impl Factory for AcpAgents {
    fn prefix(&self) -> &str {
        "acp"
    }

    fn build(&self, id: &str, definition: &Value) -> Result<Arc<dyn Transport>> {
        Ok(Arc::new(Acp::new(id, definition)?))
    }

    fn presets(&self) -> BTreeMap<String, Value> {
        PRESETS
            .iter()
            .filter_map(|(name, json, _)| Some(((*name).to_owned(), json.parse().ok()?)))
            .collect()
    }
}

/// One Agent Client Protocol agent as a transport.
#[derive(Clone, Debug)]
pub struct Acp {
    id: String,
    setup: Setup,
    options: Options,
}

/// The keys that a definition has beside those of [`Setup`].
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Options {
    args: Vec<String>,
    /// The session mode for each access level.
    modes: BTreeMap<Access, String>,
    /// Arguments that make the command print its models, which the protocol does not describe.
    models_args: Vec<String>,
    /// Arguments that continue `{session}` in the agent's own interface.
    open_args: Vec<String>,
    usage_is_last_step: bool,
}

impl Acp {
    /// Makes the worker `id` from a definition such as `{"command": "agent", "args": ["--acp"]}`.
    ///
    /// The worker is not confined unless the definition has `state` or `sandboxed`. A faulty
    /// definition is `Invalid`.
    pub fn new(id: impl Into<String>, definition: &Value) -> Result<Self> {
        let setup = Setup::parse(
            definition,
            &["args", "modes", "modelsArgs", "openArgs", "usageIsLastStep"],
        )?;
        let options = Options::deserialize(definition)
            .or_fail(ErrorKind::Invalid, "the definition is not valid")?;
        Ok(Self {
            id: id.into(),
            setup,
            options,
        })
    }
}

#[async_trait]
impl Transport for Acp {
    fn describe(&self) -> Descriptor {
        let mut agent = self
            .setup
            .describe(&self.id)
            .with_steps()
            .with_models()
            .with_efforts()
            .with_formats(&FORMATS);
        // The rest depends on the agent, which says so when probed.
        agent.inputs = InputSupport {
            video: Support::No,
            ..InputSupport::unknown_media()
        };
        let preset = PRESETS.iter().find(|(name, ..)| *name == agent.program);
        agent.tested_version = preset.map(|(.., version)| (*version).to_owned());
        agent
    }

    async fn probe(&self, host: &Host) -> Result<Probe> {
        probe::probe(self, host).await
    }

    async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>> {
        Ok(Box::new(session::AgentSession::open(self, spec).await?))
    }

    async fn interactive(&self, session: &str, _: &SessionSpec) -> Result<Option<Vec<String>>> {
        let args = &self.options.open_args;
        if args.is_empty() {
            return Ok(None);
        }
        let filled = args.iter().map(|arg| arg.replace("{session}", session));
        Ok(Some(filled.collect()))
    }
}
