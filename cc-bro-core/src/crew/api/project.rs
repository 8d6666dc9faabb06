//! A project, and what its methods have in common.

use std::path::{Path, PathBuf};
use std::sync::{Arc, MutexGuard};

use tokio::sync::OwnedMutexGuard;

use super::Crew;
use crate::crew::engine::Engine;
use crate::crew::model::names::nearest;
use crate::crew::model::{ProjectId, Settings};
use crate::crew::store::{Store, TicketRecord};
use crate::crew::workers::View;
use crate::{ErrorKind, Remedy, Result};

/// How many recent tickets a mistyped name is compared with.
const MAX_COMPARED_NAMES: usize = 200;

/// A directory in which some workers are allowed, and its tickets. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Project {
    pub(super) crew: Crew,
    pub(super) id: ProjectId,
    /// Its directory in the checkout that this handle was found from.
    pub(super) root: PathBuf,
    /// The directory under which it is stored. That differs in another worktree of its repository.
    pub(super) usual_root: PathBuf,
    /// Whether the caller is in a subdirectory, and so may expect workers to run there.
    pub(super) is_found_from_below: bool,
}

impl Project {
    /// The project's top directory, which is where its workers run.
    ///
    /// All worktrees of a repository are one project. This is in the one that it was found from.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The directory under which the copies of its attachments are kept.
    pub fn attachments_dir(&self) -> PathBuf {
        self.engine().home.project_path(self.id, "attachments")
    }

    /// The crew that it belongs to.
    pub fn crew(&self) -> &Crew {
        &self.crew
    }

    pub(super) fn engine(&self) -> &Arc<Engine> {
        &self.crew.engine
    }

    /// Locks the store. Call nothing else of the project or the engine while holding it.
    pub(super) fn store(&self) -> MutexGuard<'_, Store> {
        self.engine().store.lock()
    }

    pub(super) fn settings(&self) -> Result<Arc<Settings>> {
        self.engine().settings(self.id)
    }

    pub(super) fn workers(&self) -> Result<View<'_>> {
        self.engine()
            .workers
            .view(self.id, &self.crew.env, &self.root)
    }

    /// The directory in which a ticket's worker runs.
    pub(super) fn checkout(&self, ticket: &TicketRecord) -> PathBuf {
        match &ticket.worktree {
            Some(worktree) => worktree.dir(),
            None => ticket.dir.as_ref().unwrap_or(&self.usual_root).clone(),
        }
    }

    /// Keeps messages, merges and clean-ups of one ticket from interleaving.
    pub(super) async fn hold_ticket(&self, name: &str) -> OwnedMutexGuard<()> {
        let key = format!("ticket {} {name}", self.id);
        self.crew.shared.locks.hold(key).await
    }

    /// The ticket of this name, as it stands.
    pub(super) fn ticket(&self, name: &str) -> Result<TicketRecord> {
        let reader = self.engine().read();
        if let Some(ticket) = reader.store.ticket_named(self.id, name)? {
            return Ok(reader.as_it_stands(ticket));
        }
        let recent = reader
            .store
            .tickets(self.id, None, Some(MAX_COMPARED_NAMES))?;
        let similar = nearest(name, recent.iter().map(|ticket| ticket.name.as_str()));
        let remedy = if recent.is_empty() {
            Remedy::StartTicket
        } else {
            Remedy::ListTickets
        };
        Err(ErrorKind::NotFound
            .because(format!(
                "there is no ticket {name:?} in this project{similar}"
            ))
            .with_remedy(remedy))
    }
}
