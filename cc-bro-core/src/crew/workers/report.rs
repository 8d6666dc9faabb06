//! What is asked of the roster, and what it answers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::civil::Date;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::TrackRecord;
use crate::crew::model::Spent;
use crate::transport::{Actions, Level};
use crate::{Access, Error, InputSupport, QuotaWindow, Support};

/// What to ask of the roster. The default is the compact view of every worker, from the cache.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct RosterQuery {
    /// Only this worker.
    pub worker: Option<String>,
    /// Every variant of every model, with limits and sources, and the details of workers that are
    /// not allowed.
    pub full: bool,
    /// Ask the CLIs again.
    pub refresh: bool,
    /// Also list hidden models, marked as such.
    pub hidden: bool,
}

impl RosterQuery {
    /// Only this worker.
    pub fn worker(self, id: impl Into<String>) -> Self {
        Self {
            worker: Some(id.into()),
            ..self
        }
    }

    /// The full view.
    pub fn full(self) -> Self {
        Self { full: true, ..self }
    }

    /// Asks the CLIs again.
    pub fn refresh(self) -> Self {
        Self {
            refresh: true,
            ..self
        }
    }
}

/// Which view a roster is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RosterMode {
    /// A row for each model family.
    Compact,
    /// A row for each variant, with limits and sources.
    Full,
}

/// The workers, as a manager needs to see them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Roster {
    /// Which view it is.
    pub mode: RosterMode,
    /// The user's rules for delegating. They outrank the catalog's advice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<String>,
    /// The worker of a ticket that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_worker: Option<String>,
    /// The workers, in order of ID.
    pub workers: Vec<WorkerRow>,
}

/// One worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct WorkerRow {
    /// Its ID.
    pub id: String,
    /// Whether the project may use it.
    pub allowed: bool,
    /// The rest. The compact view leaves it out for a worker that is not allowed.
    #[serde(flatten)]
    #[cfg_attr(feature = "typescript", ts(skip))]
    pub details: Option<WorkerDetails>,
}

/// What is known of a worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct WorkerDetails {
    /// Whether it has a login.
    pub login: Support,
    /// Whether it reports steps and usage.
    pub level: Level,
    /// Whether a follow-up can join a running turn.
    pub steering: bool,
    /// Whether, with the project's default access, its commands are kept from writing outside the
    /// checkout.
    pub confined: bool,
    /// Whether, with the project's default access, its commands can use the network.
    pub network: crate::transport::Network,
    /// The model of a ticket that names none.
    pub default_model: Option<String>,
    /// The effort of a ticket that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_effort: Option<String>,
    /// The user's note. It outranks the catalog's advice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Why it cannot be used, or could not be asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    /// The windows of its allowance, as last reported.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quota: Vec<QuotaWindow>,
    /// Set while that allowance is known to be spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spent: Option<Spent>,
    /// How it has done in the user's own tickets, once there are enough.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<TrackRecord>,
    /// What it can receive, where it lists no models.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capabilities: Option<Capabilities>,
    /// Its models: one per family, or in the full view one per variant.
    pub models: Vec<ModelRow>,
    /// How many older models the compact view left out. They can still be chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded: Option<usize>,
    /// Its installation, in the full view.
    #[serde(flatten)]
    #[cfg_attr(feature = "typescript", ts(skip))]
    pub installation: Option<Installation>,
}

/// A worker's CLI on this machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Installation {
    /// The executable, if it was found.
    pub path: Option<PathBuf>,
    /// Its version.
    pub version: Option<String>,
    /// The version that cc-bro's tests run against.
    pub tested_version: Option<String>,
    /// The access levels that it can apply.
    pub access: Vec<Access>,
    /// How to install it and sign in.
    pub actions: Actions,
}

/// A model family or, in the full view, one exact variant. Its `id` is valid for `--model`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct ModelRow {
    /// Its ID.
    pub id: String,
    /// The efforts that can be chosen.
    pub efforts: Vec<String>,
    /// One sentence from the catalog. It is advice, not detection.
    pub summary: Option<String>,
    /// What it can receive through this worker.
    pub capabilities: Capabilities,
    /// `low`, `medium` or `high`, from its API price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price_tier: Option<String>,
    /// What it stands out for among this worker's current models, and the user's own picks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub picks: Vec<String>,
    /// The user's own grades.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub grades: BTreeMap<String, serde_json::Value>,
    /// How it has done in the user's own tickets, once there are enough.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<TrackRecord>,
    /// Whether its catalog entry is over 60 days old.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
    /// Whether the user has hidden it. Such rows appear only on request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    /// The names under which it was hidden, in the full view: its own, a short one or its family's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden_by: Vec<String>,
    /// The newer model that this worker offers in its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<String>,
    /// The date of its catalog entry, in the full view.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<String>"))]
    pub as_of: Option<Date>,
    /// Where its catalog entry came from, in the full view.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub catalog_source: Option<String>,
}

/// What a model can receive through its worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Capabilities {
    /// True only where both the model and the transport are known to take it.
    pub input: InputSupport,
    /// Its limits, in the full view.
    #[serde(flatten)]
    #[cfg_attr(feature = "typescript", ts(skip))]
    pub limits: Option<Limits>,
}

/// A model's token limits, and where each fact comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Limits {
    /// Its context window.
    pub context_tokens: Limit,
    /// Its longest answer.
    pub max_output_tokens: Limit,
    /// The source of each.
    pub sources: Sources,
}

/// A number of tokens, if known. In JSON: the number, or `"unknown"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[cfg_attr(feature = "typescript", ts(type = "number | \"unknown\""))]
pub struct Limit(pub Option<u64>);

impl Serialize for Limit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Some(tokens) => serializer.serialize_u64(tokens),
            None => serializer.serialize_str("unknown"),
        }
    }
}

impl<'de> Deserialize<'de> for Limit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(serde_json::Value::deserialize(deserializer)?.as_u64()))
    }
}

/// Where each of a model's facts comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Sources {
    /// Its inputs.
    pub input: Source,
    /// Its context window.
    pub context_tokens: Source,
    /// Its longest answer.
    pub max_output_tokens: Source,
}

/// Where a fact comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Source {
    /// The installed CLI.
    Cli,
    /// The catalog.
    Catalog,
    /// The catalog's figure for the model's API. A subscription may allow less.
    CatalogApiLimit,
    /// Nowhere.
    Unknown,
}
