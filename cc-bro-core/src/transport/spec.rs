//! The settings of one conversation.

use crate::Access;
use crate::process::Host;

/// Where and how a conversation runs.
///
/// ```
/// use cc_bro_core::process::Host;
/// use cc_bro_core::transport::SessionSpec;
/// use cc_bro_core::{Access, Env};
///
/// let host = Host::new(Env::current(), "my-repo", "my-data");
/// let spec = SessionSpec::new(host).access(Access::ReadOnly);
/// assert_eq!(spec.resume, None);
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub struct SessionSpec {
    /// The environment and the checkout. Launch every program through it.
    pub host: Host,
    /// The ID of the conversation to continue.
    pub resume: Option<String>,
    /// The exact model ID; `None` leaves the choice to the CLI.
    pub model: Option<String>,
    /// The reasoning effort; `None` leaves the choice to the CLI.
    pub effort: Option<String>,
    /// What the worker may do.
    pub access: Access,
    /// Whether commands may use the network, where the CLI's own sandbox would block it.
    pub network: bool,
    /// Whether anybody answers [`Live::ask`](crate::Live::ask), for a CLI that must be told so as
    /// it starts. Core sets it from the turn's `Live`, and opens the session anew if it changes.
    pub takes_questions: bool,
}

impl SessionSpec {
    /// A new conversation with `edit` access and the CLI's default model.
    pub fn new(host: Host) -> Self {
        Self {
            host,
            resume: None,
            model: None,
            effort: None,
            access: Access::default(),
            network: false,
            takes_questions: false,
        }
    }

    /// Continues a conversation.
    pub fn resume(self, session: impl Into<String>) -> Self {
        Self {
            resume: Some(session.into()),
            ..self
        }
    }

    /// Chooses the model.
    pub fn model(self, model: impl Into<String>) -> Self {
        Self {
            model: Some(model.into()),
            ..self
        }
    }

    /// Chooses the effort.
    pub fn effort(self, effort: impl Into<String>) -> Self {
        Self {
            effort: Some(effort.into()),
            ..self
        }
    }

    /// Opens the network in the CLI's own sandbox, and nothing else.
    pub fn network(self, network: bool) -> Self {
        Self { network, ..self }
    }

    /// Chooses the access level.
    pub fn access(self, access: Access) -> Self {
        Self { access, ..self }
    }
}
