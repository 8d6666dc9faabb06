//! Workers that the user defines, such as templates.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Crew;
use super::roster::Worker;
use super::store::Document;
use super::trial::{Pass, Proof};
use crate::crew::names::admit_name;
use crate::transport::{Actions, Factory};
use crate::{ErrorKind, Remedy, Result};

#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    pub definition: Value,
    pub proof: Option<Proof>,
}

impl Document for Saved {
    const KIND: &'static str = "worker";
}

impl Crew {
    /// Saves the worker `id`, which is `prefix:name` for one of the registry's factories, replacing any of that ID.
    ///
    /// If its factory [needs a trial](Factory::needs_trial), this exact definition must have passed
    /// [one](Self::trial) in the last 15 minutes. Saving allows it nowhere, and accepted turns keep the old definition.
    pub fn save_worker(&self, id: &str, definition: &Value) -> Result<()> {
        self.refuse_worker("define workers")?;
        self.draft_worker(id, definition)?;
        let factory = self.factory(id)?;
        let state = self.engine.state();
        let proof = if factory.needs_trial() {
            Pass::redeem(&state.store, factory.prefix(), definition)?
        } else {
            None
        };
        state.store.durably(|store| {
            store.put_document(
                id,
                &Saved {
                    definition: definition.clone(),
                    proof,
                },
            )
        })
    }

    /// Checks a definition without running or saving anything. The error lists every problem, by field.
    pub fn validate_worker(&self, id: &str, definition: &Value) -> Result<()> {
        self.draft_worker(id, definition).map(drop)
    }

    /// The IDs of the saved workers.
    pub fn saved_workers(&self) -> Result<Vec<String>> {
        self.engine.state().store.document_keys::<Saved>()
    }

    /// A saved worker's definition.
    pub fn definition(&self, id: &str) -> Result<Value> {
        let saved: Option<Saved> = self.engine.state().store.document(id)?;
        let missing = || {
            ErrorKind::NotFound
                .because(format!("{id} is not a saved worker"))
                .with_remedy(Remedy::ListWorkers)
        };
        saved.map(|saved| saved.definition).ok_or_else(missing)
    }

    /// Removes a saved worker. Its tickets stay, and turns that were accepted still run.
    pub fn remove_worker(&self, id: &str) -> Result<()> {
        self.refuse_worker("define workers")?;
        self.definition(id)?;
        self.engine
            .state()
            .store
            .durably(|store| store.remove_document::<Saved>(id))
    }

    /// The commands that install a worker's CLI and sign in to it. The library never runs them.
    pub fn actions(&self, id: &str) -> Result<Actions> {
        match self.engine.registry.transports.get(id) {
            Some(transport) => Ok(transport.describe().actions),
            None => Ok(self.engine.worker(id)?.descriptor.actions),
        }
    }

    pub(super) fn draft_worker(&self, id: &str, definition: &Value) -> Result<Worker> {
        self.factory(id)?;
        self.engine.worker_as(id, Some(definition.clone()))
    }

    pub(super) fn factory(&self, id: &str) -> Result<&dyn Factory> {
        let factories = &self.engine.registry.factories;
        let Some((factory, name)) = id
            .split_once(':')
            .and_then(|(prefix, name)| Some((factories.get(prefix)?, name)))
        else {
            let forms: Vec<_> = factories
                .keys()
                .map(|prefix| format!("{prefix}:NAME"))
                .collect();
            let error = ErrorKind::Invalid.because(format!(
                "{id:?} is not the ID of a worker that can be defined"
            ));
            return Err(error.with_hint(format!("Use {}.", forms.join(" or "))));
        };
        admit_name("worker", name).map(|()| &**factory)
    }
}
