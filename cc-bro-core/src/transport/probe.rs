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
///
/// ```
/// use cc_bro_core::transport::{Model, Probe, Support};
///
/// let probe = Probe::default()
///     .with_version("2.4.0")
///     .with_login(true)
///     .with_models([Model::new("acme-2").with_efforts(["low", "high"]), Model::new("acme-1")])
///     .with_default_model("acme-2")
///     .with_watched_env(["ACME_API_KEY"]);
/// assert_eq!(probe.login, Support::Yes);
/// assert!(probe.models[0].default);
/// ```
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
    /// Set this if the CLI drops a file unless its own configuration says that the model takes it.
    /// What cc-bro's catalog says of a model's inputs then counts for nothing.
    pub configures_inputs: bool,
    /// Files whose change outdates this answer. Core looks at their size and time, never their
    /// content.
    pub watch_files: Vec<PathBuf>,
    /// Environment variables whose change outdates this answer. A leading `*` matches any start of
    /// a name.
    pub watch_env: Vec<String>,
}

/// A model, as its CLI describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Model {
    /// The exact ID to pass to the CLI.
    pub id: String,
    /// Other names by which a user may choose it.
    pub aliases: Vec<String>,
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
    /// Takes apart an ID shaped like `base[-thinking][-effort][-fast]`, with the suffixes in any
    /// order.
    ///
    /// ```
    /// let variant = cc_bro_core::transport::Variant::parse("acme-2-extra-high-fast");
    /// assert_eq!(variant.family, "acme-2");
    /// assert_eq!(variant.effort.as_deref(), Some("xhigh"));
    /// assert_eq!(variant.flavor, "fast");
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
        let mut family = id;
        let mut effort = None;
        let mut flavors = Vec::new();
        loop {
            if let Some((rest, flavor)) = split_suffix(family, &["fast", "thinking"]) {
                flavors.push(flavor);
                family = rest;
            } else if effort.is_none()
                && let Some((rest, word)) = split_suffix(family, &EFFORTS)
            {
                effort = Some(word.replace("extra-", "x"));
                family = rest;
            } else {
                break;
            }
        }
        flavors.sort_unstable();
        Self {
            family: family.to_owned(),
            effort,
            flavor: flavors.join("-"),
        }
    }
}

/// Splits `id` before the first of `suffixes` that ends it after a dash.
fn split_suffix<'a>(id: &'a str, suffixes: &[&'static str]) -> Option<(&'a str, &'static str)> {
    suffixes.iter().find_map(|suffix| {
        let rest = id.strip_suffix(suffix)?.strip_suffix('-')?;
        Some((rest, *suffix))
    })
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

    /// Sets the other names by which a user may choose it.
    #[must_use]
    pub fn with_aliases(mut self, aliases: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.aliases = aliases.into_iter().map(Into::into).collect();
        self
    }

    /// Whether `name` is its ID or one of its aliases.
    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.id == name || self.aliases.iter().any(|alias| alias == name)
    }

    /// Sets the efforts that can be passed beside the ID.
    #[must_use]
    pub fn with_efforts(mut self, efforts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.efforts = efforts.into_iter().map(Into::into).collect();
        self
    }

    /// Sets what it can receive.
    #[must_use]
    pub fn with_inputs(mut self, inputs: InputSupport) -> Self {
        self.inputs = inputs;
        self
    }

    /// Sets its context window.
    #[must_use]
    pub fn with_context_tokens(mut self, tokens: u64) -> Self {
        self.context_tokens = Some(tokens);
        self
    }

    /// Sets its longest answer.
    #[must_use]
    pub fn with_max_output_tokens(mut self, tokens: u64) -> Self {
        self.max_output_tokens = Some(tokens);
        self
    }
}

impl Probe {
    /// Sets the CLI's version.
    #[must_use]
    pub fn with_version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Says whether the CLI has a login.
    #[must_use]
    pub fn with_login(mut self, login: impl Into<Support>) -> Self {
        self.login = login.into();
        self
    }

    /// Adds models.
    #[must_use]
    pub fn with_models(mut self, models: impl IntoIterator<Item = Model>) -> Self {
        self.models.extend(models);
        self
    }

    /// Like [`set_default`](Self::set_default). Add the listed models first.
    #[must_use]
    pub fn with_default_model(mut self, id: &str) -> Self {
        self.set_default(id);
        self
    }

    /// Sets the effort that the user's configuration selects.
    #[must_use]
    pub fn with_default_effort(mut self, effort: impl Into<String>) -> Self {
        self.default_effort = Some(effort.into());
        self
    }

    /// Sets the inputs that this installation carries, in place of the descriptor's.
    #[must_use]
    pub fn with_inputs(mut self, inputs: InputSupport) -> Self {
        self.inputs = Some(inputs);
        self
    }

    /// Adds files whose change outdates this answer.
    #[must_use]
    pub fn with_watched_files(
        mut self,
        files: impl IntoIterator<Item = impl Into<PathBuf>>,
    ) -> Self {
        self.watch_files.extend(files.into_iter().map(Into::into));
        self
    }

    /// Adds environment variables whose change outdates this answer.
    #[must_use]
    pub fn with_watched_env(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.watch_env.extend(names.into_iter().map(Into::into));
        self
    }

    /// Probes a CLI within a deadline, and leaves no process behind.
    pub(crate) async fn of(transport: &dyn Transport, host: &Host) -> Result<Self> {
        let host = host.for_worker(&transport.describe(), crate::Access::ReadOnly);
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

    /// What the CLI says that a model takes. For a default that it does not name: what all its
    /// models agree on.
    pub(crate) fn inputs_of(&self, id: Option<&str>) -> InputSupport {
        let id = id.or_else(|| self.default_model());
        let candidates = self
            .models
            .iter()
            .filter(|model| id.is_none_or(|id| model.is_named(id)));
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
        for model in &mut self.models {
            model.default = model.id == id;
        }
    }
}
