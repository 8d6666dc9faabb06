//! Reading and writing settings. They are cached, because every turn and every receipt reads them.

use std::sync::Arc;

use serde_json::Value;

use super::{Document, Store};
use crate::Result;
use crate::crew::model::settings::{Layer, Layers};
use crate::crew::model::{GLOBAL, ListQuery, ProjectId, Settings};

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

    /// Takes a worker out of the global settings and every project's.
    ///
    /// It stays in an allowlist that an accepted turn of its own still needs in order to start.
    pub fn forget_worker(&self, id: &str) -> Result<()> {
        let mut still_needed = Vec::new();
        for (project, _) in self.projects()? {
            let busy = self.list_tickets(project, ListQuery::ALL.busy(true))?;
            if busy.iter().any(|ticket| ticket.worker == id) {
                still_needed.extend([project.to_string(), GLOBAL.to_string()]);
            }
        }
        self.settings.borrow_mut().clear();
        for owner in self.document_keys::<Layer>()? {
            self.edit_document(&owner, |layer: &mut Layer| {
                let mut changes = layer.changes_to_forget(id);
                if still_needed.contains(&owner) {
                    changes.retain(|(key, _)| key != "allow");
                }
                layer.change(changes);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Stores changes that were validated. `null` unsets a key. Do this last in a transaction.
    pub fn change_settings(&self, owner: ProjectId, changes: Vec<(String, Value)>) -> Result<()> {
        self.settings.borrow_mut().clear();
        self.edit_document(&owner.to_string(), |layer: &mut Layer| {
            layer.change(changes);
            Ok(())
        })
    }
}
