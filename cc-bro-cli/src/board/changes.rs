//! Telling a browser what it must read again. One stream covers every project and all its tabs.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use cc_bro_core::crew::{Happening, Update};
use cc_bro_core::{Event, Result};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::SelectAll;
use serde::Serialize;

use super::Board;
use crate::request::{AnyRequest, Context, Mode, to_json};

/// What may be out of date. It carries no state, so a page has only one source for each fact.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "scope", rename_all = "snake_case")]
pub(super) enum Staleness {
    /// Anything at all. This is also the first line of every stream.
    Everything,
    /// A ticket's turns and its files.
    Ticket { project: PathBuf, name: String },
    /// Only what a ticket's running turn has done.
    Steps { project: PathBuf, name: String },
}

pub(super) struct FollowChanges(pub Arc<Board>);

impl AnyRequest for FollowChanges {
    fn mode(&self) -> Mode {
        Mode::Subscribe
    }

    fn answer_in_json(self: Box<Self>, context: &Context) -> BoxFuture<'_, Result<String>> {
        Box::pin(async move {
            let mut released = self.0.released.subscribe();
            tokio::select! {
                failed = follow(&self.0, context) => failed?,
                _ = released.wait_for(|released| *released) => {}
            }
            to_json(())
        })
    }
}

async fn follow(board: &Board, context: &Context) -> Result<()> {
    let mut writes = board.service.finished_writes();
    let mut followed = HashSet::new();
    let mut updates = SelectAll::new();
    let mut stale = Staleness::Everything;
    loop {
        if matches!(stale, Staleness::Everything) {
            for project in context.crew.projects()? {
                let root = project.root().to_owned();
                if followed.insert(root.clone()) {
                    let stream = project.updates().into_stream();
                    updates.push(stream.map(move |update| staleness(root.clone(), update)));
                }
            }
        }
        if context.updates.send(to_json(stale)?).await.is_err() {
            return Ok(());
        }
        stale = loop {
            tokio::select! {
                _ = writes.changed() => break Staleness::Everything,
                Some(next) = updates.next() => if let Some(stale) = next {
                    break stale;
                },
            }
        };
    }
}

/// `None` for an update that changes nothing that a page shows.
fn staleness(project: PathBuf, Update { name, what, .. }: Update) -> Option<Staleness> {
    match what {
        Happening::Lagged { .. } => Some(Staleness::Everything),
        Happening::Worker(
            Event::Session { .. } | Event::FileChange { .. } | Event::Delta { .. },
        ) => None,
        Happening::Worker(_) => Some(Staleness::Steps { project, name }),
        _ => Some(Staleness::Ticket { project, name }),
    }
}
