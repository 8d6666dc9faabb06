//! The values that were set, globally and for a project.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::keys::{KEYS, Shape, worker_key};
use crate::token::digest;

/// Where a setting's value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SettingSource {
    /// Nobody set it.
    Default,
    /// The global settings.
    Global,
    /// The project's settings.
    Project,
}

/// One setting as it applies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Setting {
    /// Its key.
    pub key: String,
    /// Its value.
    pub value: Value,
    /// Where that comes from.
    pub source: SettingSource,
}

/// The values that were set globally, or for one project.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::crew) struct Layer(pub BTreeMap<String, Value>);

impl Layer {
    /// `null` unsets a key.
    pub fn change(&mut self, changes: impl IntoIterator<Item = (String, Value)>) {
        self.0.extend(changes);
        self.0.retain(|_, value| !value.is_null());
    }

    /// The changes that leave no setting here naming this worker.
    pub fn changes_to_forget(&self, worker: &str) -> Vec<(String, Value)> {
        let mut changes = Vec::new();
        for (key, value) in &self.0 {
            let is_its_own = worker_key(key).is_some_and(|(id, _)| id == worker);
            if is_its_own || (key == "default_worker" && value == worker) {
                changes.push((key.clone(), Value::Null));
            } else if let ("allow", Value::Array(ids)) = (key.as_str(), value) {
                let others = ids.iter().filter(|id| *id != worker).cloned();
                changes.push((key.clone(), others.collect()));
            }
        }
        changes
    }
}

#[derive(Clone, Debug, Default)]
pub(in crate::crew) struct Layers {
    pub global: Layer,
    pub project: Layer,
}

impl Layers {
    pub fn get(&self, key: &str) -> Setting {
        let setting = |value, source| Setting {
            key: key.to_owned(),
            value,
            source,
        };
        if let Some(value) = self.project.0.get(key) {
            return setting(value.clone(), SettingSource::Project);
        }
        if let Some(value) = self.global.0.get(key) {
            return setting(value.clone(), SettingSource::Global);
        }
        let default = Shape::of(key).map_or(Value::Null, Shape::default);
        setting(default, SettingSource::Default)
    }

    /// Every general setting, then those that were set for a worker.
    pub fn all(&self) -> Vec<Setting> {
        let set = self.global.0.keys().chain(self.project.0.keys());
        let of_workers: BTreeSet<&str> = set
            .map(String::as_str)
            .filter(|key| worker_key(key).is_some())
            .collect();
        let general = KEYS.iter().map(|(key, _)| *key);
        general.chain(of_workers).map(|key| self.get(key)).collect()
    }

    /// Blank text counts as none, which is how a project turns off a global check.
    pub fn value(&self, key: &str) -> Value {
        match self.get(key).value {
            Value::String(text) if text.trim().is_empty() => Value::Null,
            value => value,
        }
    }

    /// A token that changes whenever a value does.
    pub fn revision(&self) -> String {
        digest(json!([self.global, self.project]).to_string())
    }
}
