//! Reading and changing settings by key.

use serde_json::Value;

use super::{Crew, Project};
use crate::crew::model::settings::{Shape, worker_key};
use crate::crew::model::{Choice, GLOBAL, ProjectId, Setting, Settings};
use crate::{ErrorKind, Remedy, Result};

/// Reads and changes the global settings ([`Crew::config`]) or a project's ([`Project::config`]).
///
/// | Key | Default | Meaning |
/// |---|---|---|
/// | `allow` | None | The workers that may run |
/// | `default_worker` | The only allowed one | The worker of a new ticket that names none |
/// | `access` | `edit` | A new ticket's access |
/// | `allow_full` | false | Whether `full` access may be asked for |
/// | `allow_network` | false | Whether a message may open the network in a worker's sandbox |
/// | `allow_nested` | false | Whether a worker may delegate |
/// | `confine` | true | Whether cc-bro [confines](crate::sandbox) workers and checks |
/// | `writable` | None | More paths that `edit` may write |
/// | `check`, `check_seconds` | None, 600 | The command that runs after each reply; its deadline |
/// | `fix` | 0 | How many times a failed check goes back to the worker |
/// | `setup`, `setup_seconds` | None, 1200 | The command that readies a worktree; its deadline |
/// | `concurrency` | 8 | How many turns run at once. The rest queue |
/// | `idle_seconds` | 300 | How long a worker stays warm between turns |
/// | `max_warm` | 16 | How many idle workers stay warm. Global only |
/// | `stall_seconds` | 1800 | How long a turn may show no progress; 0 for no limit |
/// | `turn_seconds` | 0 | How long a turn may run, its checks included; 0 for no limit |
/// | `rules` | None | Text for a manager, repeated in the roster and in receipts |
/// | `workers.ID.model`, `.effort` | The CLI's | One worker's defaults for a new ticket |
/// | `workers.ID.note`, `.hidden` | None | A note on it for managers; models to refuse |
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
        Ok(self.crew.engine.settings(self.owner)?.layers.all())
    }

    /// Sets a value, and returns the setting as it now applies.
    ///
    /// A string is read as on the command line, so `"4"` and `"a,b"` work for a number and a list.
    /// An unknown key, or a value that does not fit, is `Invalid`.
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

    /// Makes all of the changes or none; `null` unsets a key.
    ///
    /// With a [`revision`](Self::revision) that is out of date, it makes none and is a `Conflict`.
    ///
    /// A default that would never be used is refused: a worker that the project does not allow, a
    /// model for a worker that takes none, or an effort that the default model is known to lack.
    pub fn apply(
        &self,
        changes: impl IntoIterator<Item = (String, Value)>,
        revision: Option<&str>,
    ) -> Result<()> {
        let mut changes = self.validate(changes)?;
        self.validate_together(&mut changes)?;
        self.crew.engine.store.write_blocking(|store| {
            if let Some(revision) = revision
                && revision != store.settings(self.owner)?.layers.revision()
            {
                return Err(ErrorKind::Conflict
                    .because("the settings were changed elsewhere since they were read")
                    .with_hint("Reload them, and make the change again."));
            }
            store.change_settings(self.owner, changes)
        })?;
        self.crew.engine.reschedule();
        Ok(())
    }

    /// The changes as they would be stored, or why one of them cannot be.
    pub(super) fn validate(
        &self,
        changes: impl IntoIterator<Item = (String, Value)>,
    ) -> Result<Vec<(String, Value)>> {
        self.crew.refuse_worker("change settings")?;
        let mut valid = Vec::new();
        for (key, value) in changes {
            let value = self.validate_one(&key, value)?;
            valid.push((key, value));
        }
        Ok(valid)
    }

    /// Refuses defaults that the settings, as these changes leave them, would never use.
    fn validate_together(&self, changes: &mut Vec<(String, Value)>) -> Result<()> {
        let engine = &self.crew.engine;
        let mut layers = engine.settings(self.owner)?.layers.clone();
        let layer = if self.owner == GLOBAL {
            &mut layers.global
        } else {
            &mut layers.project
        };
        layer.change(changes.clone());
        let own = layer.0.clone();
        let settings = Settings::new(layers)?;
        let is_changed = |wanted: &str| changes.iter().any(|(key, _)| key == wanted);

        // A global default applies in whichever projects allow it.
        if self.owner != GLOBAL
            && own.contains_key("default_worker")
            && let Some(id) = &settings.default_worker
            && let Err(error) = settings.require_allowed(id, &Choice::default())
        {
            if is_changed("default_worker") {
                return Err(error);
            }
            if is_changed("allow") {
                changes.push(("default_worker".to_owned(), Value::Null));
            }
        }

        let view = engine
            .workers
            .view(self.owner, &self.crew.env, self.crew.home())?;
        let view = view.with_settings(settings);
        let text = |key: String| {
            own.get(&key)?
                .as_str()
                .filter(|text| !text.trim().is_empty())
        };
        for (key, value) in changes {
            let Some((id, field @ ("model" | "effort"))) = worker_key(key) else {
                continue;
            };
            if value.is_null() {
                continue;
            }
            let worker = engine.workers.get(id)?;
            let effort = text(format!("workers.{id}.effort"));
            if field == "model" {
                worker.descriptor.validate_choice(text(key.clone()), None)?;
            } else {
                worker.descriptor.validate_choice(None, effort)?;
            }
            if let Some(effort) = effort {
                view.validate_default_effort(&worker, effort)?;
            }
        }
        Ok(())
    }

    fn validate_one(&self, key: &str, value: Value) -> Result<Value> {
        let shape = Shape::of(key)?;
        if value.is_null() {
            return Ok(value);
        }
        if key == "max_warm" && self.owner != GLOBAL {
            return Err(ErrorKind::Invalid
                .because("`max_warm` counts the processes of all projects")
                .with_remedy(Remedy::SetGlobally));
        }
        let value = shape.validate(key, value)?;
        let settings = self.crew.engine.settings(self.owner)?;
        for id in named_workers(key, &value) {
            // A worker that has gone since it was allowed holds up no other change to the list.
            if key == "allow" && settings.allow.iter().any(|allowed| allowed == id) {
                continue;
            }
            self.crew.engine.workers.get(id)?;
        }
        Ok(value)
    }
}

/// The workers that must exist for a setting to have this value.
fn named_workers<'a>(key: &'a str, value: &'a Value) -> Vec<&'a str> {
    match (key, value) {
        ("allow", Value::Array(ids)) => ids.iter().filter_map(Value::as_str).collect(),
        ("default_worker", Value::String(id)) => vec![id],
        _ => worker_key(key).into_iter().map(|(id, _)| id).collect(),
    }
}
