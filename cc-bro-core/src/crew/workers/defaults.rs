//! Refusing a default model or effort that could never take effect.

use std::sync::Arc;

use super::catalog::Catalog;
use super::{View, Worker};
use crate::crew::model::Settings;
use crate::{ErrorKind, Remedy, Result};

impl View<'_> {
    /// The same view, under settings that are not stored yet.
    pub fn with_settings(self, settings: Settings) -> Self {
        Self {
            settings: Arc::new(settings),
            ..self
        }
    }

    /// Refuses an effort that the worker's default model is known to lack. No CLI is run.
    pub fn validate_default_effort(&self, worker: &Worker, effort: &str) -> Result<()> {
        let Some(probe) = self.known_probe(worker) else {
            return Ok(());
        };
        let catalog = Catalog::built_in();
        let offer = self.offer(worker, &probe, &catalog)?;
        let model = self.settings.of_worker(&worker.id, "model");
        // A missing login or an unlisted model says nothing about the effort.
        let Ok(choice) = offer.resolve(model.as_deref(), None, Some(effort)) else {
            return Ok(());
        };
        if choice.effort.as_deref() == Some(effort) {
            return Ok(());
        }
        // This fails with the efforts that the model does have.
        offer.resolve(model.as_deref(), Some(effort), None)?;
        let model = choice.model.unwrap_or_default();
        Err(ErrorKind::Invalid
            .because(format!(
                "the default model, {model}, fixes its own effort, so {effort:?} would not be used"
            ))
            .with_remedy(Remedy::ChooseModel {
                worker: worker.id.clone(),
            }))
    }
}
