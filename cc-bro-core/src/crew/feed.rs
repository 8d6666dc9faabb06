//! The stream of what happens to tickets.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::{self, error::RecvError};

use super::Status;
use super::engine::Engine;
use super::store::ProjectId;
use crate::Event;

/// How far a subscriber may fall behind before it misses updates.
pub(super) const BACKLOG: usize = 1024;

/// Something that happened to a ticket.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Happening {
    /// A turn was accepted.
    Accepted,
    /// A message joined the running turn.
    Injected,
    /// The turn began to run.
    Started,
    /// The turn ended. Its result is stored.
    Finished {
        /// How.
        status: Status,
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
/// # async fn example(crew: cc_bro_core::Crew) {
/// let mut updates = crew.updates();
/// while let Some(update) = updates.next().await {
///     println!("{}: {:?}", update.name, update.what);
/// }
/// # }
/// ```
#[derive(Debug)]
pub struct Updates {
    posts: Option<broadcast::Receiver<Post>>,
    project: Option<ProjectId>,
    name: Option<String>,
}

impl Updates {
    pub(super) fn new(engine: &Engine, project: Option<ProjectId>, name: Option<&str>) -> Self {
        Self { posts: Some(engine.feed.subscribe()), project, name: name.map(Into::into) }
    }

    /// The next update, or `None` once the crew has shut down. Cancel safe.
    pub async fn next(&mut self) -> Option<Update> {
        loop {
            match self.posts.as_mut()?.recv().await {
                Ok(Some((project, update))) => {
                    let named = self.name.as_ref().is_none_or(|name| *name == update.name);
                    if named && self.project.is_none_or(|wanted| wanted == project) {
                        return Some(Arc::unwrap_or_clone(update));
                    }
                }
                Err(RecvError::Lagged(missed)) => {
                    return Some(Update { name: String::new(), turn: 0, what: Happening::Lagged { missed } });
                }
                Ok(None) | Err(RecvError::Closed) => self.posts = None,
            }
        }
    }
}
