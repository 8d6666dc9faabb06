//! The stream of what happens to tickets.

use std::sync::Arc;

use futures_util::{Stream, stream};
use tokio::sync::broadcast;
use tokio::sync::broadcast::error::RecvError;

use super::Project;
use crate::crew::engine::Post;
use crate::crew::model::{Happening, ProjectId, Update};

/// A subscription to updates.
///
/// Reading slowly never holds up a worker: the reader gets [`Happening::Lagged`] instead.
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
        // In this order, the end of the stream cannot be missed.
        let mut posts = Some(self.engine().feed.subscribe());
        if self.engine().is_closed() {
            posts = None;
        }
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
