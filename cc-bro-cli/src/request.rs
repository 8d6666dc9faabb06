//! Typed requests to the crew. The socket, the board and the MCP server all carry these.

use std::marker::PhantomData;
use std::path::PathBuf;
use std::time::Duration;

use cc_bro_core::{Crew, ErrorKind, Project, Result, ResultExt};
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::advice::Advise;

/// Something that a client asks of the crew. The runner calls [`answer`](Self::answer).
///
/// Give it `#[serde(deny_unknown_fields)]`, so that an older runner refuses an option that it
/// would otherwise ignore.
pub trait Request: Named + Serialize + DeserializeOwned + Send + 'static {
    type Answer: Advise + Serialize + DeserializeOwned;

    const MODE: Mode;

    fn answer(self, context: &Context) -> impl Future<Output = Result<Self::Answer>> + Send;

    /// Called before the request is sent to another runner, with the time that the last one took.
    fn before_resend(&mut self, _spent: Duration) {}
}

/// A request's name on the wire. The `requests!` list implements it, so a request that is missing
/// from that list does not compile.
pub trait Named {
    const NAME: &'static str;
}

/// A request that sends updates before its answer.
pub trait Streaming: Request {
    type Update: Advise + Serialize + DeserializeOwned;
}

/// What may be done with a request when its client or its runner goes away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It changes nothing, so it may be dropped half way or sent again.
    Read,
    /// It runs to its end without its client, and is never sent twice.
    Write,
    /// A read that has no end of its own. It goes on with a runner that replaces this one.
    Subscribe,
}

/// Who is asking, as the runner sees it.
pub struct Context {
    /// The crew, with the sender's environment.
    pub crew: Crew,
    /// The directory that the sender is in.
    pub dir: PathBuf,
    /// Lines of JSON. The channel is bounded, so a slow reader slows only its own request.
    pub updates: mpsc::Sender<String>,
}

impl Context {
    /// The project that the sender is in.
    pub fn project(&self) -> Result<Project> {
        self.crew.project(&self.dir)
    }

    /// Sends an update, and waits while the client is behind.
    pub async fn send<R: Streaming>(&self, update: R::Update) -> Result<()> {
        let line = to_json(update.advised())?;
        // The receiver outlives the request, so this cannot fail.
        let _ = self.updates.send(line).await;
        Ok(())
    }

    /// Sends an update unless the client is behind. The answer must make up for a dropped one.
    pub fn try_send<R: Streaming>(&self, update: R::Update) {
        let sent = to_json(update.advised()).is_ok_and(|line| self.updates.try_send(line).is_ok());
        if !sent {
            tracing::debug!(request = R::NAME, "dropped an update");
        }
    }
}

/// A request of any type, as the runner holds it.
pub trait AnyRequest: Send {
    fn mode(&self) -> Mode;

    fn answer_in_json(self: Box<Self>, context: &Context) -> BoxFuture<'_, Result<String>>;
}

impl<R: Request> AnyRequest for R {
    fn mode(&self) -> Mode {
        R::MODE
    }

    fn answer_in_json(self: Box<Self>, context: &Context) -> BoxFuture<'_, Result<String>> {
        Box::pin(async move { to_json(self.answer(context).await?.advised()) })
    }
}

/// A `T` as the runner sent it. `--json` and MCP pass the text on without parsing it.
pub struct Json<T> {
    text: String,
    of: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Json<T> {
    pub fn new(text: String) -> Self {
        Self {
            text,
            of: PhantomData,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn parse(&self) -> Result<T> {
        serde_json::from_str(&self.text)
            .or_fail(ErrorKind::Internal, "cannot read the runner's answer")
    }
}

pub fn to_json(value: impl Serialize) -> Result<String> {
    serde_json::to_string(&value).or_fail(ErrorKind::Internal, "cannot write JSON")
}

/// Asks which project the sender is in.
#[derive(Serialize, Deserialize)]
pub struct FindProject;

#[derive(Serialize, Deserialize)]
pub struct FoundProject {
    pub project: PathBuf,
    /// A command for the `setup` setting, from the lock files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggested_setup: Option<String>,
}

impl Advise for FoundProject {}

impl Request for FindProject {
    type Answer = FoundProject;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<FoundProject> {
        let project = context.project()?;
        Ok(FoundProject {
            project: project.root().to_owned(),
            suggested_setup: crate::lock_files::suggested_setup(&project)?,
        })
    }
}
