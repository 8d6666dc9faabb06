//! The stream of what happens to tickets.

use std::sync::Arc;

use futures_util::{Stream, stream};
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::broadcast::{self};

use super::store::ProjectId;
use super::{Project, TurnStatus};
use crate::Event;

/// How far a subscriber may fall behind before it misses updates.
pub(super) const BACKLOG: usize = 1024;

/// Something that happened to a ticket.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Update {
    /// The ticket. Empty for [`Happening::Lagged`].
    pub name: String,
    /// The turn.
    pub turn: u32,
    /// What happened.
    #[serde(flatten)]
    pub what: Happening,
}

/// The kinds of [`Update`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Happening {
    /// A turn was accepted.
    Accepted,
    /// A message joined the running turn.
    Injected,
    /// The turn began to run.
    Started,
    /// The turn ended. Its result can be read.
    #[non_exhaustive]
    Finished {
        /// How.
        status: TurnStatus,
        /// Whether it completed and its check, if any, passed.
        succeeded: bool,
    },
    /// The ticket was marked done.
    Done,
    /// The ticket's work was merged.
    Merged,
    /// This subscriber read too slowly. The store has what it missed.
    Lagged {
        /// How many updates it missed, at most.
        missed: u64,
    },
    /// The worker reported something.
    #[serde(untagged)]
    Worker(Event),
}

/// `None` ends the stream.
pub(super) type Post = Option<(ProjectId, Arc<Update>)>;

/// A subscription to updates. Reading slowly never holds up a worker: the reader gets [`Happening::Lagged`] instead.
///
/// ```no_run
/// # async fn example(project: cc_bro_core::Project) {
/// let mut updates = project.updates();
/// while let Some(update) = updates.next().await {
///     println!("{}: {:?}", update.name, update.what);
/// }
/// # }
/// ```
#[derive(Debug)]
pub struct Updates {
    posts: Option<broadcast::Receiver<Post>>,
    project: ProjectId,
    name: Option<String>,
}

impl Project {
    /// Follows what happens to this project's tickets from now on.
    pub fn updates(&self) -> Updates {
        let engine = &self.crew.engine;
        let posts = Some(engine.feed.subscribe()).filter(|_| !engine.is_closed());
        Updates {
            posts,
            project: self.id,
            name: None,
        }
    }
}

impl Updates {
    /// Leaves out every ticket but this one.
    #[must_use]
    pub fn of_ticket(self, name: &str) -> Self {
        Self {
            name: Some(name.to_owned()),
            ..self
        }
    }

    /// The same updates as a [`Stream`].
    pub fn into_stream(self) -> impl Stream<Item = Update> + Send + Unpin {
        Box::pin(stream::unfold(self, |mut updates| async {
            updates.next().await.map(|update| (update, updates))
        }))
    }

    /// The next update, or `None` once the crew has shut down. Cancel safe.
    pub async fn next(&mut self) -> Option<Update> {
        loop {
            match self.posts.as_mut()?.recv().await {
                Ok(Some((project, update))) => {
                    let named = self.name.as_ref().is_none_or(|name| *name == update.name);
                    if named && self.project == project {
                        return Some(Arc::unwrap_or_clone(update));
                    }
                }
                Err(RecvError::Lagged(missed)) => {
                    return Some(Update {
                        name: String::new(),
                        turn: 0,
                        what: Happening::Lagged { missed },
                    });
                }
                Ok(None) | Err(RecvError::Closed) => self.posts = None,
            }
        }
    }
}
