//! A transport's fixed facts.

use serde::{Deserialize, Serialize};

use crate::input::MAX_PROMPT_BYTES;
use crate::{Access, Attachment, ErrorKind, Inputs, Modality, Result, Support};

/// How much of a turn a worker lets cc-bro see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Steps and usage are reported.
    Native,
    /// Only the final reply is.
    Degraded,
}

/// Commands that a person may choose to run, each an executable and its arguments. Empty where there is none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Actions {
    /// Signs in.
    pub login: Vec<String>,
    /// Installs the CLI.
    pub install: Vec<String>,
    /// Upgrades it.
    pub upgrade: Vec<String>,
}

impl Actions {
    /// The actions of a CLI that is published as an npm package.
    pub fn npm(package: &str, login: &[&str]) -> Self {
        let install = ["npm", "install", "--global", &format!("{package}@latest")].map(String::from).to_vec();
        Self { login: login.iter().map(ToString::to_string).collect(), upgrade: install.clone(), install }
    }
}

/// What a transport can do. [`new`](Self::new) promises the least; set the fields that do better.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Descriptor {
    /// The worker's ID, or with [`per_provider`](Self::per_provider) the part before the colon.
    pub id: String,
    /// The executable: a name on `PATH`, or a path.
    pub program: String,
    /// Whether each provider is a worker of its own, `id:provider`, with models named `provider/model`.
    pub per_provider: bool,
    /// Whether steps and usage are reported.
    pub level: Level,
    /// Whether a follow-up can join a running turn.
    pub steering: bool,
    /// Whether a model can be chosen. If not, asking for one is refused rather than ignored.
    pub takes_model: bool,
    /// Whether an effort can be chosen.
    pub takes_effort: bool,
    /// The access levels that it can apply. List `ReadOnly` only if the CLI enforces it.
    pub access: Vec<Access>,
    /// Whether, under `Edit`, a sandbox keeps commands from writing outside the checkout.
    pub confined: bool,
    /// The kinds of input that it carries to a model.
    pub inputs: Inputs,
    /// Kinds for which it has a route that counts only once a trial has proven it.
    pub unproven: Vec<Modality>,
    /// The MIME types that the CLI really forwards.
    pub formats: Vec<&'static str>,
    /// The longest prompt, where it travels as an argument. `None` where only the general limit applies.
    pub max_argument_bytes: Option<usize>,
    /// How to install it and sign in.
    pub actions: Actions,
    /// The version of the CLI that the transport's tests run against.
    pub tested_version: Option<&'static str>,
}

impl Descriptor {
    /// An unconfined worker that takes text, with no steps, steering or read-only mode.
    pub fn new(id: impl Into<String>, program: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            program: program.into(),
            per_provider: false,
            level: Level::Degraded,
            steering: false,
            takes_model: true,
            takes_effort: true,
            access: vec![Access::Edit, Access::Full],
            confined: false,
            inputs: Inputs::unknown_media(),
            unproven: Vec::new(),
            formats: Vec::new(),
            max_argument_bytes: None,
            actions: Actions::default(),
            tested_version: None,
        }
    }

    pub(crate) fn admit_access(&self, access: Access) -> Result<()> {
        if self.access.contains(&access) {
            return Ok(());
        }
        Err(ErrorKind::NotAllowed
            .because(format!("{} cannot enforce {access} access", self.id))
            .with_hint("Choose a worker that lists this access in `cc-bro roster --full`."))
    }

    pub(crate) fn admit_choice(&self, model: Option<&str>, effort: Option<&str>) -> Result<()> {
        let ignored = [("model", model, self.takes_model), ("effort", effort, self.takes_effort)];
        match ignored.into_iter().find(|(_, chosen, taken)| chosen.is_some() && !taken) {
            None => Ok(()),
            Some((what, ..)) => Err(ErrorKind::Invalid
                .because(format!("{} has no way to be given a choice of {what}", self.id))
                .with_hint(format!("Leave out `--{what}`, or give its template `{what}Args`."))),
        }
    }

    pub(crate) fn admit_prompt(&self, text: &str) -> Result<()> {
        let refuse = |cause: String, hint: &str| Err(ErrorKind::Invalid.because(cause).with_hint(hint));
        let size = text.len();
        match self.max_argument_bytes {
            _ if text.trim().is_empty() => refuse("the message is empty".into(), "Say what the worker should do."),
            _ if size > MAX_PROMPT_BYTES => refuse(
                format!("the message is over the limit of {MAX_PROMPT_BYTES} bytes"),
                "Put the long part in a file in the checkout, and name that file in the message.",
            ),
            Some(limit) if size > limit || text.contains('\0') => refuse(
                format!(
                    "{} takes its prompt as an argument, which holds {limit} bytes and no NUL; this one has {size}",
                    self.id
                ),
                "Send the prompt on standard input instead: set \"stdin\": \"{prompt}\" in the template.",
            ),
            _ => Ok(()),
        }
    }

    /// Refuses a file unless `carried`, the support of this transport for its kind, and its format both allow it.
    pub(crate) fn admit_attachment(&self, file: &Attachment, carried: Support) -> Result<()> {
        let (id, kind) = (&self.id, file.modality);
        let cause = match carried {
            Support::No => format!("the {id} transport cannot carry {kind} input"),
            Support::Unknown => format!("the {id} transport is not known to carry {kind} input"),
            Support::Yes if self.formats.contains(&file.mime.as_str()) => return Ok(()),
            Support::Yes => {
                let working: Vec<_> =
                    self.formats.iter().copied().filter(|mime| mime.starts_with(kind.name())).collect();
                format!("{id} would silently drop {}; it forwards {}", file.mime, working.join(", "))
            }
        };
        Err(ErrorKind::UnsupportedInput.because(format!("cannot attach {}: {cause}", file.name)))
    }
}
