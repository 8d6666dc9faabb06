//! What an installed CLI says about itself.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Transport;
use crate::process::Host;
use crate::sync::without_panic;
use crate::{ErrorKind, InputSupport, Result, Support};

/// The slowest CLI that works has been seen to need 13 s.
const DEADLINE: Duration = Duration::from_secs(25);

/// The answer of [`Transport::probe`]. Leave out what the CLI does not say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Probe {
    /// The CLI's version.
    pub version: Option<String>,
    /// Whether it has a login.
    pub login: Support,
    /// Its models. With none listed, any model name is passed on.
    pub models: Vec<Model>,
    /// The effort that the user's configuration selects.
    pub default_effort: Option<String>,
    /// The inputs that this installation carries, where they differ from the descriptor's.
    pub inputs: Option<InputSupport>,
    /// Set this if the CLI drops a file unless its own configuration says that the model takes it. What cc-bro's catalog
    /// says of a model's inputs then counts for nothing.
    pub configures_inputs: bool,
    /// Files whose change outdates this answer. Core looks at their size and time, never their content.
    pub watch_files: Vec<PathBuf>,
    /// Environment variables whose change outdates this answer. A leading `*` matches any start of a name.
    pub watch_env: Vec<String>,
}

/// A model, as its CLI describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Model {
    /// The exact ID to pass to the CLI.
    pub id: String,
    /// Whether the CLI uses it when none is named.
    pub default: bool,
    /// Whether the CLI keeps it out of its own model picker. It can still be chosen.
    pub unlisted: bool,
    /// The model that the CLI recommends in its place.
    pub superseded_by: Option<String>,
    /// The efforts that can be passed beside the ID.
    pub efforts: Vec<String>,
    /// Whether the CLI does not say which efforts it has, so that any is passed on.
    pub any_effort: bool,
    /// Set where the ID is one of several that differ only in effort or speed.
    pub variant: Option<Variant>,
    /// What it can receive.
    pub inputs: InputSupport,
    /// Its context window.
    pub context_tokens: Option<u64>,
    /// Its longest answer.
    pub max_output_tokens: Option<u64>,
}

/// The parts of a model ID that has its effort or speed built in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Variant {
    /// The ID without them.
    pub family: String,
    /// The effort, if the ID has one.
    pub effort: Option<String>,
    /// The other suffixes, such as `fast`. Asking for another effort keeps them.
    pub flavor: String,
}

impl Variant {
    /// Takes apart an ID shaped like `base[-thinking][-effort][-fast]`, with the suffixes in any order.
    ///
    /// ```
    /// let variant = cc_bro_core::transport::Variant::parse("acme-2-extra-high-fast");
    /// assert_eq!((&*variant.family, variant.effort.as_deref(), &*variant.flavor), ("acme-2", Some("xhigh"), "fast"));
    /// ```
    pub fn parse(id: &str) -> Self {
        const EFFORTS: [&str; 8] = [
            "extra-high",
            "none",
            "minimal",
            "low",
            "medium",
            "high",
            "xhigh",
            "max",
        ];
        let (mut family, mut effort, mut flavors) = (id, None, Vec::new());
        loop {
            let split =
                |word: &&'static str| Some((family.strip_suffix(word)?.strip_suffix('-')?, *word));
            if let Some((rest, flavor)) = ["fast", "thinking"].iter().find_map(split) {
                flavors.push(flavor);
                family = rest;
            } else if let Some((rest, word)) =
                EFFORTS.iter().find_map(split).filter(|_| effort.is_none())
            {
                effort = Some(word.replace("extra-", "x"));
                family = rest;
            } else {
                flavors.sort_unstable();
                return Self {
                    family: family.to_owned(),
                    effort,
                    flavor: flavors.join("-"),
                };
            }
        }
    }
}

impl Model {
    /// A model of which only the ID is known.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            ..Self::default()
        }
    }

    /// A model whose ID has its effort or speed built in. See [`Variant::parse`].
    pub fn variant(id: &str) -> Self {
        Self {
            variant: Some(Variant::parse(id)),
            ..Self::new(id)
        }
    }
}

impl Probe {
    /// Probes a CLI within a deadline, and leaves no process behind.
    pub(crate) async fn of(transport: &dyn Transport, host: &Host) -> Result<Self> {
        let host = host.branch();
        let outcome = tokio::time::timeout(DEADLINE, without_panic(transport.probe(&host))).await;
        host.end_processes().await;
        outcome.unwrap_or_else(|_| {
            let program = transport.describe().program;
            Err(ErrorKind::Stalled.because(format!(
                "`{program}` did not answer within {} s",
                DEADLINE.as_secs()
            )))
        })
    }

    /// What the CLI says that a model takes. For a default that it does not name: what all its models agree on.
    pub(crate) fn inputs_of(&self, id: Option<&str>) -> InputSupport {
        let id = id.or_else(|| self.default_model());
        let candidates = self
            .models
            .iter()
            .filter(|model| id.is_none_or(|id| model.id == id));
        candidates
            .map(|model| model.inputs)
            .reduce(|all, one| all.combine(one, Support::agree))
            .unwrap_or_default()
    }

    pub(crate) fn default_model(&self) -> Option<&str> {
        self.models
            .iter()
            .find(|model| model.default)
            .map(|model| model.id.as_str())
    }

    /// Marks `id` as the default model, adding it if the CLI did not list it.
    pub fn set_default(&mut self, id: &str) {
        if !self.models.iter().any(|model| model.id == id) {
            self.models.insert(
                0,
                Model {
                    any_effort: true,
                    ..Model::new(id)
                },
            );
        }
        self.models
            .iter_mut()
            .for_each(|model| model.default = model.id == id);
    }
}
