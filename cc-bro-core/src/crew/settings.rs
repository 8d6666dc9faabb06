//! Settings: global values, which a project can override key by key.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::store::{Document, ProjectId, Store};
use super::{Crew, Project, digest, nearest};
use crate::conversation::DEFAULT_STALL;
use crate::process::MARKER;
use crate::{Access, Env, ErrorKind, Result};

/// The owner of the global layer. Real projects count from 1.
pub(super) const GLOBAL: ProjectId = 0;

const MAX_TEXT_BYTES: usize = 8 << 10;
const YEAR: u64 = 365 * 24 * 3600;

#[derive(Clone, Copy)]
enum Shape {
    Number { least: u64, most: u64, default: u64 },
    Flag,
    Text,
    List,
    Access,
}

const KEYS: [(&str, Shape); 12] = [
    ("allow", Shape::List),
    ("default_worker", Shape::Text),
    ("access", Shape::Access),
    ("allow_full", Shape::Flag),
    ("allow_nested", Shape::Flag),
    ("check", Shape::Text),
    ("check_seconds", Shape::Number { least: 1, most: YEAR, default: 600 }),
    ("concurrency", Shape::Number { least: 1, most: 1000, default: 8 }),
    ("idle_seconds", Shape::Number { least: 0, most: YEAR, default: 300 }),
    ("max_warm", Shape::Number { least: 0, most: 1000, default: 16 }),
    ("stall_seconds", Shape::Number { least: 0, most: YEAR, default: DEFAULT_STALL.as_secs() }),
    ("rules", Shape::Text),
];

const WORKER_KEYS: [(&str, Shape); 4] =
    [("model", Shape::Text), ("effort", Shape::Text), ("note", Shape::Text), ("hidden", Shape::List)];

/// Splits `workers.ID.field`. The ID may hold dots.
fn worker_key(key: &str) -> Option<(&str, &str)> {
    key.strip_prefix("workers.")?.rsplit_once('.')
}

impl Shape {
    fn of(key: &str) -> Result<Self> {
        let (table, name) = worker_key(key).map_or((&KEYS[..], key), |(_, field)| (&WORKER_KEYS[..], field));
        table.iter().find(|(known, _)| *known == name).map(|(_, shape)| *shape).ok_or_else(|| {
            let similar = nearest(name, table.iter().map(|(known, _)| *known));
            ErrorKind::Invalid.because(format!("there is no setting `{key}`; the nearest are {similar}")).with_hint(
                "`cc-bro config get` lists them. A worker's are workers.ID.model, .effort, .note and .hidden.",
            )
        })
    }

    fn default(self) -> Value {
        match self {
            Self::Number { default, .. } => default.into(),
            Self::Flag => false.into(),
            Self::Text => Value::Null,
            Self::List => json!([]),
            Self::Access => json!(Access::default()),
        }
    }

    /// Takes a value of the right type, or its spelling on a command line.
    fn admit(self, key: &str, value: Value) -> Result<Value> {
        let value = match (self, value) {
            (Self::Number { .. } | Self::Flag, Value::String(word)) => word.parse().unwrap_or_default(),
            (Self::List, Value::String(list)) if list.starts_with('[') => list.parse().unwrap_or_default(),
            (Self::List, Value::String(list)) => {
                list.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
            }
            (_, value) => value,
        };
        let (valid, expected) = match self {
            Self::Number { least, most, .. } => (
                value.as_u64().is_some_and(|number| (least..=most).contains(&number)),
                format!("a whole number from {least} to {most}"),
            ),
            Self::Flag => (value.is_boolean(), "true or false".into()),
            Self::Text => {
                (value.as_str().is_some_and(|text| text.len() <= MAX_TEXT_BYTES), "text of up to 8 KB".into())
            }
            Self::List => (Vec::<String>::deserialize(&value).is_ok(), "a list separated by commas".into()),
            Self::Access => (Access::deserialize(&value).is_ok(), "read-only, edit or full".into()),
        };
        let error = || ErrorKind::Invalid.because(format!("`{key}` takes {expected}"));
        valid.then_some(value).ok_or_else(|| error().with_hint(format!("Run `cc-bro config set {key} VALUE`.")))
    }
}

/// The values that were set globally, or for one project.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Layer(BTreeMap<String, Value>);

impl Document for Layer {
    const KIND: &'static str = "settings";
}

/// Where a setting's value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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
#[non_exhaustive]
pub struct Setting {
    /// Its key.
    pub key: String,
    /// Its value.
    pub value: Value,
    /// Where that comes from.
    pub source: SettingSource,
}

/// The settings that apply to one project, or the global ones.
#[derive(Debug)]
pub(super) struct Settings {
    global: Layer,
    project: Layer,
}

impl Settings {
    pub fn load(store: &Store, project: ProjectId) -> Result<Self> {
        let layer = |owner: ProjectId| store.document(&owner.to_string()).map(Option::unwrap_or_default);
        Ok(Self { global: layer(GLOBAL)?, project: if project == GLOBAL { Layer::default() } else { layer(project)? } })
    }

    fn get(&self, key: &str) -> Setting {
        let (value, source) = match (self.project.0.get(key), self.global.0.get(key)) {
            (Some(value), _) => (value.clone(), SettingSource::Project),
            (_, Some(value)) => (value.clone(), SettingSource::Global),
            _ => (Shape::of(key).map(Shape::default).unwrap_or_default(), SettingSource::Default),
        };
        Setting { key: key.to_owned(), value, source }
    }

    fn typed<T: serde::de::DeserializeOwned + Default>(&self, key: &str) -> T {
        serde_json::from_value(self.get(key).value).unwrap_or_default()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.typed::<Option<String>>(key).filter(|text| !text.trim().is_empty())
    }

    pub fn seconds(&self, key: &str) -> Duration {
        Duration::from_secs(self.typed(key))
    }

    pub fn count(&self, key: &str) -> usize {
        self.typed(key)
    }

    pub fn access(&self) -> Access {
        self.typed("access")
    }

    pub fn allowed(&self) -> Vec<String> {
        self.typed("allow")
    }

    /// The worker of a ticket that names none.
    pub fn default_worker(&self) -> Option<String> {
        self.text("default_worker").or_else(|| <[String; 1]>::try_from(self.allowed()).ok().map(|[only]| only))
    }

    pub fn of_worker(&self, worker: &str, field: &str) -> Option<String> {
        self.text(&format!("workers.{worker}.{field}"))
    }

    pub fn hidden(&self, worker: &str) -> Vec<String> {
        self.typed(&format!("workers.{worker}.hidden"))
    }

    /// The limit across projects. Where the user set none, a project that asks for more than the default gets it.
    pub fn total_concurrency(&self) -> usize {
        let explicit = self.global.0.get("concurrency").and_then(|value| usize::deserialize(value).ok());
        let default = Self { global: Layer::default(), project: Layer::default() }.count("concurrency");
        explicit.unwrap_or_else(|| self.count("concurrency").max(default))
    }

    /// The project's policy, checked when a turn is accepted and again when it starts.
    pub fn admit(&self, worker: &str, access: Access) -> Result<()> {
        let mut allowed = self.allowed();
        if !allowed.iter().any(|id| id == worker) {
            allowed.push(worker.to_owned());
            return Err(ErrorKind::NotAllowed
                .because(format!("{worker} is not allowed in this project"))
                .with_hint(format!("The user can allow it: `cc-bro init --allow {}`.", allowed.join(","))));
        }
        if access == Access::Full && !self.typed::<bool>("allow_full") {
            return Err(ErrorKind::NotAllowed
                .because("full access is not permitted in this project")
                .with_hint("The user can permit it: `cc-bro config set allow_full true`."));
        }
        Ok(())
    }

    pub fn admit_sender(&self, env: &Env) -> Result<()> {
        if self.typed("allow_nested") {
            return Ok(());
        }
        refuse_worker(env, "delegate").map_err(|error| {
            error.with_hint("Do the work yourself. The user can permit this: `cc-bro config set allow_nested true`.")
        })
    }

    fn revision(&self) -> String {
        digest(json!([self.global, self.project]).to_string())
    }
}

/// Refuses a request that comes from inside a worker.
pub(super) fn refuse_worker(env: &Env, action: &str) -> Result<()> {
    match env.get(MARKER) {
        None => Ok(()),
        Some(_) => Err(ErrorKind::NotAllowed
            .because(format!("a worker may not {action}, and {MARKER} shows that this request comes from one"))
            .with_hint("Ask the user to run it.")),
    }
}

/// Reads and changes the global settings ([`Crew::config`]) or a project's ([`Project::config`]).
///
/// ```no_run
/// # fn example(project: cc_bro_core::crew::Project) -> cc_bro_core::Result<()> {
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
        Config { crew: self.clone(), owner: GLOBAL }
    }
}

impl Project {
    /// This project's settings.
    pub fn config(&self) -> Config {
        Config { crew: self.crew.clone(), owner: self.id }
    }
}

impl Config {
    /// One setting.
    pub fn get(&self, key: &str) -> Result<Setting> {
        Shape::of(key)?;
        Ok(self.crew.engine.settings(self.owner)?.get(key))
    }

    /// Every general setting, then those that were set for a worker.
    pub fn all(&self) -> Result<Vec<Setting>> {
        let settings = self.crew.engine.settings(self.owner)?;
        let set: std::collections::BTreeSet<_> = settings.global.0.keys().chain(settings.project.0.keys()).collect();
        let of_workers = set.into_iter().map(String::as_str).filter(|key| worker_key(key).is_some());
        Ok(KEYS.iter().map(|(key, _)| *key).chain(of_workers).map(|key| settings.get(key)).collect())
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
        Ok(self.crew.engine.settings(self.owner)?.revision())
    }

    /// Makes all of the changes or none; `null` unsets a key. With a `revision` that is out of date, it makes none.
    pub fn apply(&self, changes: impl IntoIterator<Item = (String, Value)>, revision: Option<&str>) -> Result<()> {
        let changes = self.admit(changes)?;
        self.crew.engine.change_settings(|store| {
            if revision.is_some() && revision != Some(&Settings::load(store, self.owner)?.revision()) {
                let error = ErrorKind::Conflict.because("the settings were changed elsewhere since they were read");
                return Err(error.with_hint("Reload them, and make the change again."));
            }
            write(store, self.owner, changes)
        })
    }

    pub(super) fn admit(&self, changes: impl IntoIterator<Item = (String, Value)>) -> Result<Vec<(String, Value)>> {
        refuse_worker(&self.crew.env, "change settings")?;
        let admit = |(key, value): (String, Value)| {
            let shape = Shape::of(&key)?;
            if value.is_null() {
                return Ok((key, value));
            }
            if key == "max_warm" && self.owner != GLOBAL {
                let error = ErrorKind::Invalid.because("`max_warm` counts the processes of all projects");
                return Err(error.with_hint("Set it with `--global`."));
            }
            let value = shape.admit(&key, value)?;
            let workers = match (key.as_str(), &value) {
                ("allow", Value::Array(ids)) => ids.iter().filter_map(Value::as_str).collect(),
                ("default_worker", Value::String(id)) => vec![id.as_str()],
                _ => Vec::from_iter(worker_key(&key).map(|(id, _)| id)),
            };
            workers.into_iter().try_for_each(|id| self.crew.engine.worker(id).map(drop))?;
            Ok((key, value))
        };
        changes.into_iter().map(admit).collect()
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
