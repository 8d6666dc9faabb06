//! The transports that a crew can use.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::Transport;
use crate::Result;

/// Makes transports from definitions that users save, such as templates.
///
/// Their workers are `prefix:name`.
pub trait Factory: Send + Sync + 'static {
    /// The part of a worker's ID before the colon.
    fn prefix(&self) -> &str;

    /// Validates `definition` and makes the transport for the worker `id`, without any I/O.
    fn build(&self, id: &str, definition: &Value) -> Result<Arc<dyn Transport>>;

    /// Whether a definition may be saved only after it has passed a trial.
    fn needs_trial(&self) -> bool {
        false
    }

    /// Ready definitions, by name.
    fn presets(&self) -> BTreeMap<String, Value> {
        BTreeMap::new()
    }
}

/// A set of transports and factories. A later one replaces an earlier one of the same name.
#[derive(Clone, Default)]
#[must_use]
pub struct Registry {
    pub(crate) transports: BTreeMap<String, Arc<dyn Transport>>,
    pub(crate) factories: BTreeMap<String, Arc<dyn Factory>>,
}

impl Registry {
    /// Adds a transport.
    pub fn transport(mut self, transport: impl Transport) -> Self {
        self.transports
            .insert(transport.describe().id, Arc::new(transport));
        self
    }

    /// Adds a factory.
    pub fn factory(mut self, factory: impl Factory) -> Self {
        self.factories
            .insert(factory.prefix().to_owned(), Arc::new(factory));
        self
    }

    /// The IDs of the transports and the prefixes of the factories.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.transports
            .keys()
            .chain(self.factories.keys())
            .map(String::as_str)
    }

    /// The ready definitions of the factory with this prefix.
    pub fn presets(&self, prefix: &str) -> BTreeMap<String, Value> {
        self.factories
            .get(prefix)
            .map(|factory| factory.presets())
            .unwrap_or_default()
    }
}

impl std::fmt::Debug for Registry {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_set().entries(self.names()).finish()
    }
}
