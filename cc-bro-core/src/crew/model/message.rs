//! What a manager says to a ticket.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Access;

/// A message for a ticket, and how its turn should run. A string converts into one.
///
/// Worker, model, effort, access, check, `fix`, `ask` and `network` stay with the ticket, so a
/// follow-up need only give its text.
///
/// ```
/// let message = cc_bro_core::Message::new("Why does this page overflow?")
///     .attach("screen.png")
///     .effort("high");
/// assert_eq!(message.attach.len(), 1);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct Message {
    /// The prompt.
    pub text: String,
    /// The worker of a new ticket; by default the project's.
    pub worker: Option<String>,
    /// A model or a model family from the roster.
    pub model: Option<String>,
    /// One of the model's efforts.
    pub effort: Option<String>,
    /// What the worker may do.
    pub access: Option<Access>,
    /// The ticket's title; by default the first line of its first message.
    pub title: Option<String>,
    /// Files for the model. They are copied before the message is accepted.
    pub attach: Vec<PathBuf>,
    /// Whether a new ticket gets its own branch and worktree.
    pub worktree: bool,
    /// Where a new ticket's worktree starts. See [`start_from`](Self::start_from).
    pub from: Option<String>,
    /// Whether to wait for the running turn instead of joining it.
    pub queue: bool,
    /// Whether the findings of the ticket's latest review go before the text, which may then be
    /// empty.
    pub findings: bool,
    /// A shell command to run after each reply; by default the project's. Empty for none.
    pub check: Option<String>,
    /// How many times a failed check goes back to the worker; by default the project's `fix`.
    pub fix: Option<u32>,
    /// Whether the worker's questions wait for an answer. Otherwise they are denied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ask: Option<bool>,
    /// Whether commands may use the network where a sandbox blocks it. It needs `allow_network`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<bool>,
    /// A JSON Schema that the answer must fit.
    pub schema: Option<Value>,
    #[serde(skip)]
    pub(in crate::crew) sync: Option<super::SyncRequest>,
}

impl Message {
    /// A message with this text.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// Chooses the worker of a new ticket.
    pub fn worker(self, worker: impl Into<String>) -> Self {
        Self {
            worker: Some(worker.into()),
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

    /// Chooses the access level.
    pub fn access(self, access: Access) -> Self {
        Self {
            access: Some(access),
            ..self
        }
    }

    /// Sets the ticket's title.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self {
            title: Some(title.into()),
            ..self
        }
    }

    /// Attaches a file.
    pub fn attach(mut self, file: impl Into<PathBuf>) -> Self {
        self.attach.push(file.into());
        self
    }

    /// Gives a new ticket its own branch and worktree, from the committed `HEAD`. A follow-up may
    /// not ask for one.
    pub fn worktree(self) -> Self {
        Self {
            worktree: true,
            ..self
        }
    }

    /// Gives a new ticket a worktree that starts from `origin`, which is one of these:
    ///
    /// - A Git revision. A local branch also becomes the ticket's target.
    /// - `.`, for the user's files as they are. Their uncommitted changes are not the ticket's
    ///   work.
    /// - Another ticket, whose files, check, instructions and last reply it takes over. If that is
    ///   still working, this one waits, and fails unsent unless that work succeeds.
    ///
    /// For a name that is both, put `ticket:` or `ref:` before it.
    pub fn start_from(self, origin: impl Into<String>) -> Self {
        Self {
            from: Some(origin.into()),
            ..self
        }
    }

    pub(in crate::crew) fn wants_worktree(&self) -> bool {
        self.worktree || self.from.is_some()
    }

    /// Waits for the running turn instead of joining it.
    pub fn queue(self) -> Self {
        Self {
            queue: true,
            ..self
        }
    }

    /// Sends the findings of the ticket's latest review, followed by the text, which may be empty.
    pub fn findings(self) -> Self {
        Self {
            findings: true,
            ..self
        }
    }

    /// Runs a shell command in the checkout after this reply, and after the ticket's later ones.
    ///
    /// It replaces the project's check in those turns, and a merge runs both. An empty command
    /// turns both off, for the merge too.
    pub fn check(self, command: impl Into<String>) -> Self {
        Self {
            check: Some(command.into()),
            ..self
        }
    }

    /// Sends a failed check's output back to the worker, at most this many times: up to 20.
    pub fn fix(self, rounds: u32) -> Self {
        Self {
            fix: Some(rounds),
            ..self
        }
    }

    /// Lets the worker ask, in this turn and the ticket's later ones.
    ///
    /// A turn with a question does not end until that is answered: see
    /// [`TurnHandle::answering`](crate::crew::TurnHandle::answering).
    pub fn ask(self, ask: bool) -> Self {
        Self {
            ask: Some(ask),
            ..self
        }
    }

    /// Opens the network in the worker's sandbox, for this turn and the ticket's later ones.
    pub fn network(self, network: bool) -> Self {
        Self {
            network: Some(network),
            ..self
        }
    }

    /// Requires an answer that fits this JSON Schema. Read it with
    /// [`TurnResult::answer_as`](crate::TurnResult::answer_as).
    pub fn schema(self, schema: Value) -> Self {
        Self {
            schema: Some(schema),
            ..self
        }
    }
}

impl<T: Into<String>> From<T> for Message {
    fn from(text: T) -> Self {
        Self::new(text)
    }
}
