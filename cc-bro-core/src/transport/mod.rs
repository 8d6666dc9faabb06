//! What the author of a transport implements, and what they are given.
//!
//! A transport only translates one CLI's protocol. Validation, deadlines, the session-ID check,
//! re-sending a follow-up that came too late, and ending processes are done once, by
//! [`Conversation`](crate::Conversation). The price is that a transport must start its programs
//! through [`Host`] and report through [`Live`].
//!
//! This module exports every type that a transport needs, so one `use` is enough.
//!
//! ```
//! use cc_bro_core::transport::{
//!     Descriptor, Host, Input, Live, Probe, Result, Session, SessionSpec, Transport, async_trait,
//! };
//!
//! struct Shout;
//!
//! #[async_trait]
//! impl Transport for Shout {
//!     fn describe(&self) -> Descriptor {
//!         Descriptor::new("shout", "tr")
//!     }
//!     async fn probe(&self, _: &Host) -> Result<Probe> {
//!         Ok(Probe::default())
//!     }
//!     async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>> {
//!         Ok(Box::new(Shouting(spec)))
//!     }
//! }
//!
//! struct Shouting(SessionSpec);
//!
//! #[async_trait]
//! impl Session for Shouting {
//!     async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
//!         let launch = self.0.host.launch("tr").args(["a-z", "A-Z"]);
//!         let output = launch.output_with(input.text).await?;
//!         live.report_session("the-only-one")?;
//!         Ok(output.success()?.text())
//!     }
//! }
//! ```

mod descriptor;
pub mod mock;
mod placeholders;
mod probe;
mod registry;
mod spec;
mod template_launch;

use std::sync::Arc;

pub use async_trait::async_trait;
pub use descriptor::{Actions, Confinement, Descriptor, Level, Network};
pub use placeholders::Placeholders;
pub use probe::{Model, Probe, Variant};
pub use registry::{Factory, Registry};
pub use spec::SessionSpec;

#[cfg(feature = "conformance")]
pub use crate::conformance;
pub use crate::live::Control;
pub use crate::process::*;
pub use crate::{
    Access, Answer, Attachment, ContextUse, Dollars, Env, Error, ErrorKind, Event, Input,
    InputSupport, Live, Modality, Question, QuestionKind, QuotaWindow, Remedy, Remote, Result,
    ResultExt, Steer, Step, StepState, Support, Usage, jiff, json, serde_json, text, text_file,
};

/// The adapter for one CLI.
#[async_trait]
pub trait Transport: Send + Sync + 'static {
    /// Says what this transport can do. Core refuses anything else before the transport sees it.
    fn describe(&self) -> Descriptor;

    /// Asks the installed CLI for its version, login and models.
    ///
    /// It must not call a model or open a credential file. Core sets the deadline, caches the
    /// answer and ends whatever was launched. An error of kind `NotInstalled` makes the worker
    /// unusable; after any other, turns are still tried.
    async fn probe(&self, host: &Host) -> Result<Probe>;

    /// Starts a new conversation, or resumes [`SessionSpec::resume`], without sending a prompt.
    ///
    /// A CLI that runs once for each turn has nothing to do here but keep `spec`; each turn then
    /// resumes [`Live::session`]. Model, effort and access must be applied on every open. With
    /// [`Descriptor::with_early_start`], the first turn may come much later, or never.
    ///
    /// A session that cannot be found is an error, here or in the first turn, and `SessionLost`
    /// where that can be told. If the CLI hides the loss, emit a warning that names the ID.
    async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>>;

    /// The arguments with which a person continues `session` in the CLI's own interface.
    ///
    /// They follow [`Descriptor::program`], in the host's directory. `spec` has the ticket's model,
    /// effort and access, for a CLI that forgets them. By default there is no such interface.
    async fn interactive(
        &self,
        _session: &str,
        _spec: &SessionSpec,
    ) -> Result<Option<Vec<String>>> {
        Ok(None)
    }
}

/// For a transport that is shared, or chosen at run time.
#[async_trait]
impl<T: Transport + ?Sized> Transport for Arc<T> {
    fn describe(&self) -> Descriptor {
        (**self).describe()
    }

    async fn probe(&self, host: &Host) -> Result<Probe> {
        (**self).probe(host).await
    }

    async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>> {
        (**self).open(spec).await
    }

    async fn interactive(&self, session: &str, spec: &SessionSpec) -> Result<Option<Vec<String>>> {
        (**self).interactive(session, spec).await
    }
}

/// An open conversation with a worker.
///
/// There is no `close`: core drops the session and ends its processes. It does so after every error
/// too, so a session need not recover from one, and core may drop the future of
/// [`turn`](Self::turn) at any await.
#[async_trait]
pub trait Session: Send {
    /// Sends one prompt, and returns the final answer without narration.
    ///
    /// - The prompt is opaque text. It must never act as a flag or a slash command.
    /// - Call [`Live::report_session`] in every turn, as soon as the conversation could be resumed.
    /// - Report steps and usage with [`Live::emit`], and any other sign of life with
    ///   [`Live::report_progress`].
    /// - With [`Descriptor::with_steering`], pass on each [`Control::Steer`], and call
    ///   [`Live::confirm_steer`] when the model has it. Core sends again what was not confirmed, so
    ///   take such a steer back from the CLI before returning.
    /// - Every file in [`Input::attachments`] must reach the model with the prompt.
    /// - [`Input::schema`] holds for this turn only. One that the CLI cannot enforce is ignored.
    /// - Pass what the CLI asks of a person to [`Live::ask`], and do only what the answer allows.
    /// - A failure of the model or the CLI is an error in the CLI's own words, whatever its exit
    ///   code.
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String>;

    /// False once a process that the session needs has exited. Core then resumes in a new one
    /// before the next turn.
    fn is_alive(&self) -> bool {
        true
    }
}
