//! Workers that the user defines, such as templates.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::trial::{Pass, Proof};
use super::undeclared::with_usual_state;
use super::{Worker, Workers};
use crate::crew::model::names::validate_name;
use crate::crew::store::Document;
use crate::transport::Factory;
use crate::{Env, ErrorKind, Remedy, Result};

#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    pub definition: Value,
    pub proof: Option<Proof>,
    /// Whether it is confined to the usual places, although its definition declares none.
    #[serde(default)]
    pub usual_state: bool,
}

impl Saved {
    /// The definition that turns run with.
    pub fn effective(&self) -> Value {
        if self.usual_state {
            with_usual_state(&self.definition)
        } else {
            self.definition.clone()
        }
    }
}

impl Document for Saved {
    const KIND: &'static str = "worker";
}

impl Workers {
    /// Blocks until the definition is on the disk.
    pub fn save(&self, id: &str, definition: &Value) -> Result<()> {
        let mut saved = self.record(id, definition)?;
        if !self.factory(id)?.needs_trial() {
            saved.usual_state = self.confined_form(&self.draft(id, definition)?).is_some();
        }
        self.store
            .write_blocking(|store| store.put_document(id, &saved))
    }

    /// Like [`save`](Self::save), but first sees whether a worker with no trial starts confined.
    /// Returns the warnings.
    pub async fn add(&self, env: &Env, id: &str, definition: &Value) -> Result<Vec<String>> {
        let mut saved = self.record(id, definition)?;
        if !self.factory(id)?.needs_trial() {
            let host = self.home.host(env, &self.home.dir("probes")?);
            let worker = self.draft(id, definition)?;
            saved.usual_state = self.starts_confined(&worker, &host).await;
        }
        let worker = self.draft(id, &saved.effective())?;
        self.store
            .write(|store| store.put_document(id, &saved))
            .await?;
        Ok(self.unconfined_warning(&worker).into_iter().collect())
    }

    /// What is stored of a definition, with what its trial found if it needs one.
    fn record(&self, id: &str, definition: &Value) -> Result<Saved> {
        self.draft(id, definition)?;
        let factory = self.factory(id)?;
        let mut saved = Saved {
            definition: definition.clone(),
            proof: None,
            usual_state: false,
        };
        if factory.needs_trial() {
            let pass = Pass::redeem(&self.store.lock(), factory.prefix(), definition)?;
            saved.usual_state = pass.usual_state;
            if !pass.proof.inputs.is_empty() {
                saved.proof = Some(pass.proof);
            }
        }
        Ok(saved)
    }

    /// Blocks until the removal is on the disk.
    pub fn remove(&self, id: &str) -> Result<()> {
        self.definition(id)?;
        self.store.write_blocking(|store| {
            store.remove_document::<Saved>(id)?;
            store.forget_worker(id)
        })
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
