#![doc = include_str!("../README.md")]

mod session;

use std::collections::BTreeMap;
use std::sync::Arc;

use cc_bro_core::Result;
use cc_bro_core::process::Host;
use cc_bro_core::template::Template;
use cc_bro_core::transport::{
    Descriptor, Factory, Probe, Session, SessionSpec, Transport, async_trait,
};
use serde_json::Value;

const PRESETS: [(&str, &str); 3] = [
    ("codex", include_str!("../presets/codex.json")),
    ("gemini", include_str!("../presets/gemini.json")),
    ("opencode", include_str!("../presets/opencode.json")),
];

/// The factory of the workers `custom:<name>`, which users save after a trial.
#[derive(Clone, Copy, Debug, Default)]
pub struct Templates;

impl Factory for Templates {
    fn prefix(&self) -> &str {
        "custom"
    }

    fn build(&self, id: &str, definition: &Value) -> Result<Arc<dyn Transport>> {
        Ok(Arc::new(Custom::new(id, definition)?))
    }

    fn needs_trial(&self) -> bool {
        true
    }

    fn presets(&self) -> BTreeMap<String, Value> {
        PRESETS
            .iter()
            .filter_map(|(name, json)| Some(((*name).to_owned(), json.parse().ok()?)))
            .collect()
    }
}

/// One template as a transport, for a program that has its template built in.
#[derive(Clone, Debug)]
pub struct Custom {
    id: String,
    template: Arc<Template>,
}

impl Custom {
    /// Validates `template`, and makes the worker `id` from it.
    ///
    /// The worker is not confined unless the template has `state` or `sandboxed`. A faulty template
    /// is `Invalid`.
    pub fn new(id: impl Into<String>, template: &Value) -> Result<Self> {
        Ok(Self {
            id: id.into(),
            template: Arc::new(Template::parse(template)?),
        })
    }
}

#[async_trait]
impl Transport for Custom {
    fn describe(&self) -> Descriptor {
        self.template.describe(&self.id)
    }

    async fn probe(&self, host: &Host) -> Result<Probe> {
        let mut probe = self.template.setup().probe(host).await?;
        probe.configures_inputs = true;
        Ok(probe)
    }

    async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>> {
        Ok(Box::new(session::Calls {
            template: Arc::clone(&self.template),
            spec,
        }))
    }
}
