//! Workers that the user defines, such as templates.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::trial::{Pass, Proof};
use super::{Worker, Workers};
use crate::crew::model::names::validate_name;
use crate::crew::store::Document;
use crate::transport::Factory;
use crate::{ErrorKind, Remedy, Result};

#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    pub definition: Value,
    pub proof: Option<Proof>,
}

impl Document for Saved {
    const KIND: &'static str = "worker";
}

impl Workers {
    /// Blocks until the definition is on the disk.
    pub fn save(&self, id: &str, definition: &Value) -> Result<()> {
        self.draft(id, definition)?;
        let factory = self.factory(id)?;
        self.store.write_blocking(|store| {
            let mut saved = Saved {
                definition: definition.clone(),
                proof: None,
            };
            if factory.needs_trial() {
                saved.proof = Pass::redeem(store, factory.prefix(), definition)?;
            }
            store.put_document(id, &saved)
        })
    }

    /// Blocks until the removal is on the disk.
    pub fn remove(&self, id: &str) -> Result<()> {
        self.definition(id)?;
        self.store
            .write_blocking(|store| store.remove_document::<Saved>(id))
    }

    pub fn saved_ids(&self) -> Result<Vec<String>> {
        self.store.lock().document_keys::<Saved>()
    }

    pub fn definition(&self, id: &str) -> Result<Value> {
        match self.store.lock().document::<Saved>(id)? {
            Some(saved) => Ok(saved.definition),
            None => Err(ErrorKind::NotFound
                .because(format!("{id} is not a saved worker"))
                .with_remedy(Remedy::ListWorkers)),
        }
    }

    /// The worker that a definition would make. Nothing is run or saved.
    pub fn draft(&self, id: &str, definition: &Value) -> Result<Worker> {
        self.factory(id)?;
        self.with_definition(id, Some(definition.clone()))
    }

    /// The factory for a worker whose ID is `prefix:name`.
    pub(super) fn factory(&self, id: &str) -> Result<&dyn Factory> {
        let factories = &self.registry.factories;
        if let Some((prefix, name)) = id.split_once(':')
            && let Some(factory) = factories.get(prefix)
        {
            validate_name("worker", name)?;
            return Ok(&**factory);
        }
        let forms: Vec<String> = factories
            .keys()
            .map(|prefix| format!("{prefix}:NAME"))
            .collect();
        Err(ErrorKind::Invalid
            .because(format!(
                "{id:?} is not the ID of a worker that can be defined"
            ))
            .with_hint(format!("Use {}.", forms.join(" or "))))
    }
}
