//! A transport's fixed facts.

use serde::{Deserialize, Serialize};

use crate::sandbox::Sandbox;
use crate::{Access, Attachment, ErrorKind, InputSupport, Modality, Remedy, Result, Support};

/// How much of a turn a worker lets cc-bro see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Level {
    /// Steps and usage are reported.
    Native,
    /// Only the final reply is.
    Degraded,
}

/// What keeps a worker's CLI within its access level.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Confinement {
    /// cc-bro confines it. For its own state it may write `~/.PROGRAM`, and `PROGRAM` under the XDG
    /// directories.
    #[default]
    UsualPlaces,
    /// cc-bro confines it, and it may write these paths. See [`Descriptor::with_state`].
    State(Vec<String>),
    /// It has a sandbox of its own, which would not start inside another.
    Own,
    /// Nothing does.
    Unconfined,
}

/// Whether a worker's commands can use the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Network {
    /// Nothing blocks it.
    Open,
    /// The CLI's sandbox blocks it, unless a message or the CLI's own settings open it.
    OnRequest,
    /// The CLI's sandbox decides, and cc-bro cannot open it.
    Sandboxed,
}

/// Commands that a person may choose to run, each an executable and its arguments.
///
/// Empty where there is none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Actions {
    /// Signs in.
    pub login: Vec<String>,
    /// Installs the CLI.
    pub install: Vec<String>,
    /// Upgrades it.
    pub upgrade: Vec<String>,
}

/// What a transport can do.
///
/// [`new`](Self::new) promises the least, and each `with_` method adds a promise.
///
/// ```
/// use cc_bro_core::Support;
/// use cc_bro_core::transport::Descriptor;
///
/// let worker = Descriptor::new("acme", "acme-cli")
///     .with_steps()
///     .with_models()
///     .with_formats(&["image/png"]);
/// assert_eq!((worker.inputs.image, worker.inputs.audio), (Support::Yes, Support::No));
/// ```
#[must_use]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Descriptor {
    /// The worker's ID, or with [`per_provider`](Self::per_provider) the part before the colon.
    pub id: String,
    /// The executable: a name on `PATH`, or a path.
    pub program: String,
    /// Whether each provider is a worker of its own, `id:provider`, with models named
    /// `provider/model`.
    pub per_provider: bool,
    /// Whether steps and usage are reported.
    pub level: Level,
    /// Whether a follow-up can join a running turn.
    pub steering: bool,
    /// Whether a model can be chosen. If not, asking for one is refused rather than ignored.
    pub takes_model: bool,
    /// Whether an effort can be chosen.
    pub takes_effort: bool,
    /// The access levels that the CLI itself can apply. See [`levels`](Self::levels) for all.
    pub access: Vec<Access>,
    /// What keeps the CLI within its access level.
    pub confinement: Confinement,
    /// Whether it applies [`SessionSpec::network`](super::SessionSpec#structfield.network).
    pub opens_network: bool,
    /// Whether a session may be opened while its checkout is being set up.
    pub starts_early: bool,
    /// The kinds of input that it carries to a model.
    pub inputs: InputSupport,
    /// Kinds for which it has a route that counts only once a trial has proven it.
    pub unproven: Vec<Modality>,
    /// The MIME types that the CLI really forwards.
    pub formats: Vec<String>,
    /// The longest side, in pixels, to which the CLI scales images down, if it does.
    pub max_image_side: Option<u32>,
    /// The longest prompt, where it travels as an argument. `None` where only the general limit
    /// applies.
    pub max_argument_bytes: Option<usize>,
    /// How to install it and sign in.
    pub actions: Actions,
    /// The version of the CLI that the transport's tests run against.
    pub tested_version: Option<String>,
}

impl Descriptor {
    /// A worker that takes text, with no steps, steering, read-only mode or choice of model.
    /// cc-bro confines it, to the [usual places](Confinement::UsualPlaces) for its state.
    pub fn new(id: impl Into<String>, program: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            program: program.into(),
            per_provider: false,
            level: Level::Degraded,
            steering: false,
            opens_network: false,
            starts_early: false,
            takes_model: false,
            takes_effort: false,
            access: vec![Access::Edit, Access::Full],
            confinement: Confinement::default(),
            inputs: InputSupport::unknown_media(),
            unproven: Vec::new(),
            formats: Vec::new(),
            max_image_side: None,
            max_argument_bytes: None,
            actions: Actions::default(),
            tested_version: None,
        }
    }

    /// It reports steps and usage.
    pub fn with_steps(self) -> Self {
        Self {
            level: Level::Native,
            ..self
        }
    }

    /// A follow-up can join a running turn.
    pub fn with_steering(self) -> Self {
        Self {
            steering: true,
            ..self
        }
    }

    /// It applies [`SessionSpec::model`](super::SessionSpec#structfield.model).
    pub fn with_models(self) -> Self {
        Self {
            takes_model: true,
            ..self
        }
    }

    /// It applies [`SessionSpec::effort`](super::SessionSpec#structfield.effort).
    pub fn with_efforts(self) -> Self {
        Self {
            takes_effort: true,
            ..self
        }
    }

    /// Each provider is a worker of its own.
    pub fn with_providers(self) -> Self {
        Self {
            per_provider: true,
            ..self
        }
    }

    /// The CLI has a read-only mode. Without one, a read-only turn is given to the transport as
    /// `Edit`, and only cc-bro's confinement keeps it from writing.
    pub fn with_read_only(self) -> Self {
        Self {
            access: Access::ALL.into(),
            ..self
        }
    }

    /// The CLI has a sandbox of its own, which under `Edit` keeps commands from writing outside the
    /// checkout. Sandboxes do not nest, so cc-bro adds none.
    pub fn with_sandbox(self) -> Self {
        Self {
            confinement: Confinement::Own,
            ..self
        }
    }

    /// Its own sandbox opens the network for a session that asks.
    pub fn with_network_switch(self) -> Self {
        Self {
            opens_network: true,
            ..self
        }
    }

    /// [`Transport::open`](super::Transport::open) only launches the CLI and returns at once, and
    /// the CLI reads nothing of the checkout before its first turn. A crew then lets it start while
    /// a worktree's set-up runs.
    pub fn with_early_start(self) -> Self {
        Self {
            starts_early: true,
            ..self
        }
    }

    /// The paths that the CLI writes for itself, at every access level: its sessions, its logs, and
    /// the file in which it renews a login. Name the least that works, and no folder of plugins.
    ///
    /// - A path starts with `/`, `~`, `$VARIABLE` or `${VARIABLE:-default}`. One whose variable is
    ///   unset is left out. The `XDG_` variables have their standard defaults.
    /// - A missing directory is created. So is a missing `.json` file, holding `{}`. Any other
    ///   missing name with an extension is taken for a file, and left out.
    /// - `DIR/*.lock` lets the CLI make and remove empty directories in `DIR`, and nothing more.
    /// - A directory from [`Host::data_dir`](crate::process::Host::data_dir) need not be named.
    ///
    /// ```
    /// use cc_bro_core::transport::Descriptor;
    ///
    /// let state = ["${ACME_HOME:-~/.acme}/auth.json", "$XDG_STATE_HOME/acme"];
    /// let worker = Descriptor::new("acme", "acme").with_state(state);
    /// ```
    pub fn with_state(self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            confinement: Confinement::State(paths.into_iter().map(Into::into).collect()),
            ..self
        }
    }

    /// It carries text and files of these MIME types to a model, and nothing else.
    pub fn with_formats(self, formats: &[&str]) -> Self {
        let carried =
            |kind| (kind == Modality::Text || formats.iter().any(|mime| is_of(mime, kind))).into();
        Self {
            inputs: InputSupport::from_fn(carried),
            formats: owned(formats),
            ..self
        }
    }

    /// The CLI scales images down to this many pixels a side. A turn warns of one that this makes
    /// unreadable.
    pub fn with_max_image_side(mut self, pixels: u32) -> Self {
        self.max_image_side = Some(pixels);
        self
    }

    /// The CLI's own program, with these arguments, signs in.
    pub fn with_login(mut self, args: &[&str]) -> Self {
        self.actions.login = [vec![self.program.clone()], owned(args)].concat();
        self
    }

    /// The CLI is installed and upgraded as this npm package.
    pub fn with_npm_package(mut self, package: &str) -> Self {
        self.actions.install = owned(&["npm", "install", "--global", &format!("{package}@latest")]);
        self.actions.upgrade = self.actions.install.clone();
        self
    }

    /// The transport's tests run against this version of the CLI.
    pub fn with_tested_version(self, version: &str) -> Self {
        Self {
            tested_version: Some(version.to_owned()),
            ..self
        }
    }

    /// Says how to sign in to a worker that has no command for it, which a remedy would name.
    pub(crate) fn with_sign_in_hint(&self, error: crate::Error) -> crate::Error {
        if error.kind != ErrorKind::NotLoggedIn || !self.actions.login.is_empty() {
            return error;
        }
        error.or_hint(format!(
            "Sign in as the documentation of `{}` says, or set its API key. Then send the \
             message again.",
            self.program
        ))
    }

    /// Whether, under this policy, something keeps the worker's commands within `Edit`.
    pub fn is_confined(&self, sandbox: &Sandbox) -> bool {
        self.confinement == Confinement::Own || self.is_confined_by_host(sandbox.is_enabled())
    }

    /// Whether its commands can use the network at this level of access.
    pub fn network(&self, access: Access) -> Network {
        if self.confinement != Confinement::Own || access == Access::Full {
            Network::Open
        } else if self.opens_network {
            Network::OnRequest
        } else {
            Network::Sandboxed
        }
    }

    /// Refuses a request for the network that the worker would ignore.
    pub(crate) fn validate_network(&self, wanted: bool, access: Access) -> Result<()> {
        if !wanted || self.network(access) != Network::Sandboxed {
            return Ok(());
        }
        Err(ErrorKind::NotAllowed
            .because(format!(
                "{} has no way to open the network in its sandbox",
                self.id
            ))
            .with_hint("Allow the hosts in that CLI's own settings, or choose another worker."))
    }

    pub(crate) fn is_confined_by_host(&self, confine: bool) -> bool {
        match self.confinement {
            Confinement::UsualPlaces | Confinement::State(_) => confine,
            Confinement::Own | Confinement::Unconfined => false,
        }
    }

    /// The access levels that can be had under this policy. A worker that cc-bro confines has
    /// `ReadOnly` whether or not its CLI does.
    pub fn levels(&self, sandbox: &Sandbox) -> Vec<Access> {
        let mut levels = Vec::from(Access::ALL);
        levels.retain(|level| self.has_level(*level, sandbox.is_enabled()));
        levels
    }

    fn has_level(&self, access: Access, confine: bool) -> bool {
        self.access.contains(&access)
            || (access == Access::ReadOnly && self.is_confined_by_host(confine))
    }

    /// The level that the transport is asked to apply, for a turn at `access`.
    pub(crate) fn level_for_cli(&self, access: Access) -> Access {
        if self.access.contains(&access) {
            access
        } else {
            Access::Edit
        }
    }

    pub(crate) fn validate_access(&self, access: Access, confine: bool) -> Result<()> {
        if self.has_level(access, confine) {
            return Ok(());
        }
        Err(ErrorKind::NotAllowed
            .because(format!("{} cannot enforce {access} access", self.id))
            .with_remedy(Remedy::ChooseWorkerWithAccess))
    }

    pub(crate) fn validate_choice(&self, model: Option<&str>, effort: Option<&str>) -> Result<()> {
        let ignored = if model.is_some() && !self.takes_model {
            "model"
        } else if effort.is_some() && !self.takes_effort {
            "effort"
        } else {
            return Ok(());
        };
        let id = &self.id;
        Err(ErrorKind::Invalid
            .because(format!("{id} has no way to be given a choice of {ignored}"))
            .with_hint(format!(
                "Choose no {ignored}, or give its template `{ignored}Args`."
            )))
    }

    pub(crate) fn validate_argument(&self, text: &str) -> Result<()> {
        let Some(limit) = self.max_argument_bytes else {
            return Ok(());
        };
        if text.len() <= limit && !text.contains('\0') {
            return Ok(());
        }
        let message = format!(
            "{} takes its prompt as an argument, which holds {limit} bytes and no NUL; \
             this one has {}",
            self.id,
            text.len()
        );
        let hint = "Send the prompt on standard input instead: set \"stdin\": \"{prompt}\" \
                    in the template.";
        Err(ErrorKind::Invalid.because(message).with_hint(hint))
    }

    /// Refuses a file unless `carried`, the support of this transport for its kind, and its format
    /// both allow it.
    pub(crate) fn validate_attachment(&self, file: &Attachment, carried: Support) -> Result<()> {
        let id = &self.id;
        let kind = file.modality;
        let cause = match carried {
            Support::No => format!("the {id} transport cannot carry {kind} input"),
            Support::Unknown => format!("the {id} transport is not known to carry {kind} input"),
            Support::Yes if self.formats.contains(&file.mime) => return Ok(()),
            Support::Yes => {
                let working: Vec<_> = self
                    .formats
                    .iter()
                    .map(String::as_str)
                    .filter(|mime| is_of(mime, kind))
                    .collect();
                format!(
                    "{id} would silently drop {}; it forwards {}",
                    file.mime,
                    working.join(", ")
                )
            }
        };
        Err(ErrorKind::UnsupportedInput.because(format!("cannot attach {}: {cause}", file.name)))
    }
}

/// `image/png` is an image, and `application/pdf` a PDF.
fn is_of(mime: &str, kind: Modality) -> bool {
    mime.split('/').any(|part| part == kind.name())
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(ToString::to_string).collect()
}
