//! What the sender of a message holds.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use super::Project;
use crate::Result;
use crate::crew::model::{Happening, Receipt, TurnResult};

/// The turn that carries a message, which is on disk. Await it for the result.
///
/// Dropping this does not stop the turn.
///
/// ```no_run
/// # async fn example(project: cc_bro_core::Project) -> cc_bro_core::Result<()> {
/// let turn = project.say("auth-fix", "Make the login test pass.").await?;
/// println!("turn {} was accepted", turn.receipt.turn);
/// let reply = turn.await?.into_reply()?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct TurnHandle {
    /// What will happen to the message.
    pub receipt: Receipt,
    pub(super) project: Project,
}

impl TurnHandle {
    /// Waits for the end of the turn. A turn that fails is still a result.
    pub async fn wait(&self) -> Result<TurnResult> {
        self.project
            .wait(&self.receipt.name, Some(self.receipt.turn))
            .await
    }

    /// Like [`wait`](Self::wait), but gives `None` after `limit`. The turn goes on.
    pub async fn wait_timeout(&self, limit: Duration) -> Result<Option<TurnResult>> {
        tokio::time::timeout(limit, self.wait())
            .await
            .ok()
            .transpose()
    }

    /// What happens in this turn, from its start to its end, whenever this is called.
    ///
    /// ```no_run
    /// use cc_bro_core::Event;
    /// use cc_bro_core::crew::Happening;
    ///
    /// # async fn example(project: cc_bro_core::Project) -> cc_bro_core::Result<()> {
    /// let turn = project.say("auth-fix", "Make the login test pass.").await?;
    /// let mut events = turn.events();
    /// while let Some(happening) = events.next().await {
    ///     if let Happening::Worker(Event::Delta { text }) = happening {
    ///         print!("{text}");
    ///     }
    /// }
    /// let result = turn.await?;
    /// # Ok(()) }
    /// ```
    pub fn events(&self) -> TurnEvents {
        let Receipt { name, turn, .. } = &self.receipt;
        let (past, rest) = self
            .project
            .engine()
            .read()
            .follow(self.project.id, name, *turn);
        let rest = stream::iter(rest).flat_map(|channel| stream::unfold(channel, receive));
        TurnEvents(stream::iter(past).chain(rest).boxed())
    }

    /// The project that the ticket is in.
    pub fn project(&self) -> &Project {
        &self.project
    }
}

impl IntoFuture for TurnHandle {
    type Output = Result<TurnResult>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { self.wait().await })
    }
}

async fn receive(mut channel: Receiver<Happening>) -> Option<(Happening, Receiver<Happening>)> {
    match channel.recv().await {
        Ok(happening) => Some((happening, channel)),
        Err(RecvError::Lagged(missed)) => Some((Happening::Lagged { missed }, channel)),
        Err(RecvError::Closed) => None,
    }
}

/// One turn's events. The last is [`Happening::Finished`]. It is also a [`Stream`].
///
/// What happened before [`TurnHandle::events`] was called comes from the store, which has each step
/// once, as it last stood, and no [`Delta`](crate::Event::Delta), usage or session event. Reading
/// slowly never holds up the worker: deltas are left out first, and then others are
/// [`Lagged`](Happening::Lagged).
#[must_use]
pub struct TurnEvents(BoxStream<'static, Happening>);

impl TurnEvents {
    /// The next event, or `None` once the turn has ended. Cancel safe.
    pub async fn next(&mut self) -> Option<Happening> {
        self.0.next().await
    }
}

impl Stream for TurnEvents {
    type Item = Happening;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Happening>> {
        self.0.poll_next_unpin(context)
    }
}

impl std::fmt::Debug for TurnEvents {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("TurnEvents").finish_non_exhaustive()
    }
}
