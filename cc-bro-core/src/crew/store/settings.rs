//! Reading and writing settings. They are cached, because every turn and every receipt reads them.

use std::sync::Arc;

use serde_json::Value;

use super::{Document, Store};
use crate::Result;
use crate::crew::model::settings::{Layer, Layers};
use crate::crew::model::{GLOBAL, ProjectId, Settings};

impl Document for Layer {
    const KIND: &'static str = "settings";
}

impl Store {
    pub fn settings(&self, project: ProjectId) -> Result<Arc<Settings>> {
        if let Some(settings) = self.settings.borrow().get(&project) {
            return Ok(Arc::clone(settings));
        }
        let layer = |owner: ProjectId| -> Result<Layer> {
            Ok(self.document(&owner.to_string())?.unwrap_or_default())
        };
        let mut layers = Layers {
            global: layer(GLOBAL)?,
            ..Layers::default()
        };
        if project != GLOBAL {
            layers.project = layer(project)?;
        }
        let settings = Arc::new(Settings::new(layers)?);
        self.settings
            .borrow_mut()
            .insert(project, Arc::clone(&settings));
        Ok(settings)
    }

    /// Stores changes that were validated. `null` unsets a key. Do this last in a transaction.
    pub fn change_settings(&self, owner: ProjectId, changes: Vec<(String, Value)>) -> Result<()> {
        self.settings.borrow_mut().clear();
        self.edit_document(&owner.to_string(), |layer: &mut Layer| {
            layer.0.extend(changes);
            layer.0.retain(|_, value| !value.is_null());
            Ok(())
        })
    }
}
