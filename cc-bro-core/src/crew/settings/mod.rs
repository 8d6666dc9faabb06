//! Settings: global values, which a project can override key by key.

mod config;
mod keys;

use std::collections::BTreeMap;

pub use config::{Config, Setting, SettingSource};
use keys::{KEYS, Shape};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Crew;
use super::store::{Document, ProjectId, Store};
use crate::process::MARKER;
use crate::token::digest;
use crate::{Access, ErrorKind, Remedy, Result, ResultExt};

/// The owner of the global layer. Real projects count from 1.
pub(super) const GLOBAL: ProjectId = 0;

/// The values that were set globally, or for one project.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Layer(BTreeMap<String, Value>);

impl Document for Layer {
    const KIND: &'static str = "settings";
}

#[derive(Debug, Default)]
struct Layers {
    global: Layer,
    project: Layer,
}

impl Layers {
    fn load(store: &Store, project: ProjectId) -> Result<Self> {
        let layer = |owner: ProjectId| {
            store
                .document(&owner.to_string())
                .map(Option::unwrap_or_default)
        };
        Ok(Self {
            global: layer(GLOBAL)?,
            project: if project == GLOBAL {
                Layer::default()
            } else {
                layer(project)?
            },
        })
    }

    fn get(&self, key: &str) -> Setting {
        let (value, source) = match (self.project.0.get(key), self.global.0.get(key)) {
            (Some(value), _) => (value.clone(), SettingSource::Project),
            (_, Some(value)) => (value.clone(), SettingSource::Global),
            _ => (
                Shape::of(key).map(Shape::default).unwrap_or_default(),
                SettingSource::Default,
            ),
        };
        Setting {
            key: key.to_owned(),
            value,
            source,
        }
    }

    /// Blank text counts as none, which is how a project turns off a global check.
    fn value(&self, key: &str) -> Value {
        Some(self.get(key).value)
            .filter(|it| it.as_str().is_none_or(|text| !text.trim().is_empty()))
            .unwrap_or_default()
    }

    /// Where the user set no global limit, a project that asks for more than the default gets it.
    fn total_concurrency(&self) -> Value {
        let limit = |layers: &Self| layers.value("concurrency").as_u64();
        self.global
            .0
            .get("concurrency")
            .cloned()
            .unwrap_or_else(|| limit(self).max(limit(&Self::default())).into())
    }

    fn revision(&self) -> String {
        digest(json!([self.global, self.project]).to_string())
    }
}

/// The settings that apply to one project, or the global ones. [`Config`] says what each means.
#[derive(Debug, Deserialize)]
pub(super) struct Settings {
    pub allow: Vec<String>,
    pub default_worker: Option<String>,
    pub access: Access,
    allow_full: bool,
    allow_nested: bool,
    pub check: Option<String>,
    pub check_seconds: u64,
    pub concurrency: usize,
    /// The limit across projects.
    pub total_concurrency: usize,
    pub idle_seconds: u64,
    pub max_warm: usize,
    pub stall_seconds: u64,
    pub rules: Option<String>,
    #[serde(skip)]
    layers: Layers,
}

impl Settings {
    pub fn load(store: &Store, project: ProjectId) -> Result<Self> {
        let layers = Layers::load(store, project)?;
        let mut values: Value = KEYS
            .iter()
            .map(|(key, _)| (*key, layers.value(key)))
            .collect();
        values["total_concurrency"] = layers.total_concurrency();
        Ok(Self {
            layers,
            ..Self::deserialize(values)
                .or_fail(ErrorKind::Store, "the stored settings are damaged")?
        })
    }

    /// The worker of a ticket that names none.
    pub fn usual_worker(&self) -> Option<String> {
        self.default_worker
            .as_ref()
            .or(self.allow.first().filter(|_| self.allow.len() == 1))
            .cloned()
    }

    pub fn of_worker(&self, worker: &str, field: &str) -> Option<String> {
        self.layers
            .value(&format!("workers.{worker}.{field}"))
            .as_str()
            .map(Into::into)
    }

    pub fn hidden(&self, worker: &str) -> Vec<String> {
        Vec::deserialize(self.layers.value(&format!("workers.{worker}.hidden"))).unwrap_or_default()
    }

    /// The project's policy, checked when a turn is accepted and again when it starts.
    pub fn admit(&self, worker: &str, access: Access) -> Result<()> {
        if !self.allow.iter().any(|id| id == worker) {
            let allowed = [&self.allow[..], &[worker.to_owned()]].concat();
            return Err(ErrorKind::NotAllowed
                .because(format!("{worker} is not allowed in this project"))
                .with_remedy(Remedy::Allow {
                    allow: allowed.join(","),
                }));
        }
        if access == Access::Full && !self.allow_full {
            return Err(ErrorKind::NotAllowed
                .because("full access is not permitted in this project")
                .with_remedy(Remedy::Permit {
                    setting: "allow_full".to_owned(),
                }));
        }
        Ok(())
    }
}

impl Crew {
    pub(super) fn admit_sender(&self, settings: &Settings) -> Result<()> {
        if settings.allow_nested {
            return Ok(());
        }
        self.refuse_worker("delegate")
            .with_remedy(Remedy::DoItYourself)
    }

    /// Refuses a request that comes from inside a worker.
    pub(super) fn refuse_worker(&self, action: &str) -> Result<()> {
        match self.env.get(MARKER) {
            None => Ok(()),
            Some(_) => Err(ErrorKind::NotAllowed
                .because(format!(
                    "a worker may not {action}, and {MARKER} shows that this request comes from one"
                ))
                .with_hint("Ask the user to run it.")),
        }
    }
}

/// Stores changes that were admitted.
pub(super) fn write(store: &Store, owner: ProjectId, changes: Vec<(String, Value)>) -> Result<()> {
    store.edit_document(&owner.to_string(), |layer: &mut Layer| {
        layer.0.extend(changes);
        layer.0.retain(|_, value| !value.is_null());
        Ok(())
    })
}
