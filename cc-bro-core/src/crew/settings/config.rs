//! Reading and changing settings by key.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::keys::{KEYS, Shape, worker_key};
use super::{GLOBAL, Layers, write};
use crate::crew::store::ProjectId;
use crate::{Crew, ErrorKind, Project, Remedy, Result};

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

/// Reads and changes the global settings ([`Crew::config`]) or a project's ([`Project::config`]).
///
/// | Key | Default | Meaning |
/// |---|---|---|
/// | `allow`, `default_worker` | None | The workers that may run; the one for a ticket that names none |
/// | `access`, `allow_full` | `edit`, false | A new ticket's access; whether `full` may be asked for |
/// | `allow_nested` | false | Whether a worker may delegate |
/// | `check`, `check_seconds` | None, 600 | The command that runs after each reply; its deadline |
/// | `concurrency` | 8 | How many turns run at once. The rest queue |
/// | `idle_seconds`, `max_warm` | 300, 16 | How long, and how many, workers stay warm between turns |
/// | `stall_seconds` | 1800 | How long a turn may show no progress; 0 for no limit |
/// | `rules` | None | Text for a manager, repeated in the roster and in receipts |
/// | `workers.ID.model`, `.effort`, `.note`, `.hidden` | None | One worker's defaults, a note on it, and models to refuse |
///
/// ```no_run
/// # fn example(project: cc_bro_core::Project) -> cc_bro_core::Result<()> {
/// project.config().set("workers.my-agent.effort", "high")?;
/// assert_eq!(project.config().get("concurrency")?.value, 8);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Config {
    crew: Crew,
    owner: ProjectId,
}

impl Crew {
    /// The global settings.
    pub fn config(&self) -> Config {
        Config {
            crew: self.clone(),
            owner: GLOBAL,
        }
    }
}

impl Project {
    /// This project's settings.
    pub fn config(&self) -> Config {
        Config {
            crew: self.crew.clone(),
            owner: self.id,
        }
    }
}

impl Config {
    /// One setting.
    pub fn get(&self, key: &str) -> Result<Setting> {
        Shape::of(key)?;
        Ok(self.crew.engine.settings(self.owner)?.layers.get(key))
    }

    /// Every general setting, then those that were set for a worker.
    pub fn all(&self) -> Result<Vec<Setting>> {
        let settings = &self.crew.engine.settings(self.owner)?.layers;
        let set: std::collections::BTreeSet<_> = settings
            .global
            .0
            .keys()
            .chain(settings.project.0.keys())
            .collect();
        let of_workers = set
            .into_iter()
            .map(String::as_str)
            .filter(|key| worker_key(key).is_some());
        Ok(KEYS
            .iter()
            .map(|(key, _)| *key)
            .chain(of_workers)
            .map(|key| settings.get(key))
            .collect())
    }

    /// Sets a value. A string is read as on the command line, so `"4"` and `"a,b"` work for a number and a list.
    pub fn set(&self, key: &str, value: impl Into<Value>) -> Result<Setting> {
        self.apply([(key.to_owned(), value.into())], None)?;
        self.get(key)
    }

    /// Removes a value, and returns the one that is inherited in its place.
    pub fn unset(&self, key: &str) -> Result<Setting> {
        self.set(key, Value::Null)
    }

    /// A token that changes whenever these settings do. See [`apply`](Self::apply).
    pub fn revision(&self) -> Result<String> {
        Ok(self.crew.engine.settings(self.owner)?.layers.revision())
    }

    /// Makes all of the changes or none; `null` unsets a key. With a `revision` that is out of date, it makes none.
    pub fn apply(
        &self,
        changes: impl IntoIterator<Item = (String, Value)>,
        revision: Option<&str>,
    ) -> Result<()> {
        let changes = self.admit(changes)?;
        self.crew.engine.change_settings(|store| {
            if revision.is_some() && revision != Some(&Layers::load(store, self.owner)?.revision())
            {
                let error = ErrorKind::Conflict
                    .because("the settings were changed elsewhere since they were read");
                return Err(error.with_hint("Reload them, and make the change again."));
            }
            write(store, self.owner, changes)
        })
    }

    pub(in crate::crew) fn admit(
        &self,
        changes: impl IntoIterator<Item = (String, Value)>,
    ) -> Result<Vec<(String, Value)>> {
        self.crew.refuse_worker("change settings")?;
        let admit = |(key, value): (String, Value)| {
            let shape = Shape::of(&key)?;
            if value.is_null() {
                return Ok((key, value));
            }
            if key == "max_warm" && self.owner != GLOBAL {
                let error =
                    ErrorKind::Invalid.because("`max_warm` counts the processes of all projects");
                return Err(error.with_remedy(Remedy::SetGlobally));
            }
            let value = shape.admit(&key, value)?;
            let workers = match (key.as_str(), &value) {
                ("allow", Value::Array(ids)) => ids.iter().filter_map(Value::as_str).collect(),
                ("default_worker", Value::String(id)) => vec![id.as_str()],
                _ => Vec::from_iter(worker_key(&key).map(|(id, _)| id)),
            };
            workers
                .into_iter()
                .try_for_each(|id| self.crew.engine.worker(id).map(drop))?;
            Ok((key, value))
        };
        changes.into_iter().map(admit).collect()
    }
}
