//! Settings: global values, which a project can override key by key.

mod keys;
mod layers;

use keys::KEYS;
pub(in crate::crew) use keys::{MAX_FIX_ROUNDS, Shape, worker_key};
pub(in crate::crew) use layers::{Layer, Layers};
pub use layers::{Setting, SettingSource};
use serde::Deserialize;
use serde_json::Value;

use crate::sandbox::Sandbox;
use crate::{Access, ErrorKind, Remedy, Result, ResultExt};

/// The settings that apply to one project, or the global ones. `Config` says what each means.
#[derive(Debug, Deserialize)]
pub(in crate::crew) struct Settings {
    pub allow: Vec<String>,
    pub default_worker: Option<String>,
    pub access: Access,
    pub allow_full: bool,
    allow_network: bool,
    pub allow_nested: bool,
    pub confine: bool,
    writable: Vec<String>,
    pub check: Option<String>,
    pub check_seconds: u64,
    pub fix: u32,
    pub setup: Option<String>,
    pub setup_seconds: u64,
    pub concurrency: usize,
    pub idle_seconds: u64,
    pub max_warm: usize,
    pub stall_seconds: u64,
    pub turn_seconds: u64,
    pub rules: Option<String>,
    #[serde(skip)]
    pub layers: Layers,
}

impl Settings {
    pub fn new(layers: Layers) -> Result<Self> {
        let values: Value = KEYS
            .iter()
            .map(|(key, _)| (*key, layers.value(key)))
            .collect();
        let settings = Self::deserialize(values)
            .or_fail(ErrorKind::Store, "the stored settings are damaged")?;
        Ok(Self { layers, ..settings })
    }

    /// Whether the user set a global `concurrency`, which no project's own may then exceed.
    pub fn has_global_concurrency(&self) -> bool {
        self.layers.global.0.contains_key("concurrency")
    }

    /// The worker of a ticket that names none.
    pub fn usual_worker(&self) -> Option<String> {
        match (&self.default_worker, &self.allow[..]) {
            (Some(worker), _) | (None, [worker]) => Some(worker.clone()),
            _ => None,
        }
    }

    pub fn of_worker(&self, worker: &str, field: &str) -> Option<String> {
        let value = self.layers.value(&format!("workers.{worker}.{field}"));
        value.as_str().map(str::to_owned)
    }

    /// A project's hidden models add to the global ones, so hiding one never shows another.
    pub fn hidden(&self, worker: &str) -> Vec<String> {
        let key = format!("workers.{worker}.hidden");
        let lists = [&self.layers.global, &self.layers.project].map(|layer| layer.0.get(&key));
        let lists = lists.into_iter().flatten();
        lists
            .flat_map(|list| Vec::deserialize(list).unwrap_or_default())
            .collect()
    }

    /// What confines the programs of the project at `root`, in any of its checkouts.
    pub fn sandbox(&self, root: &std::path::Path) -> Sandbox {
        let mut sandbox = if self.confine {
            Sandbox::default()
        } else {
            Sandbox::disabled()
        };
        for path in &self.writable {
            sandbox = sandbox.writable(path);
        }
        sandbox.distrust(root)
    }

    /// The project's policy, checked when a turn is accepted and again when it starts.
    pub fn require_allowed(&self, worker: &str, choice: &super::Choice) -> Result<()> {
        if !self.allow.iter().any(|id| id == worker) {
            let mut allow = self.allow.clone();
            allow.push(worker.to_owned());
            return Err(ErrorKind::NotAllowed
                .because(format!("{worker} is not allowed in this project"))
                .with_remedy(Remedy::Allow {
                    allow: allow.join(","),
                }));
        }
        if choice.network && !self.allow_network {
            return Err(ErrorKind::NotAllowed
                .because("opening the network is not permitted in this project")
                .with_remedy(Remedy::Permit {
                    setting: "allow_network".to_owned(),
                }));
        }
        if choice.access == Access::Full && !self.allow_full {
            return Err(ErrorKind::NotAllowed
                .because("full access is not permitted in this project")
                .with_remedy(Remedy::Permit {
                    setting: "allow_full".to_owned(),
                }));
        }
        Ok(())
    }
}
