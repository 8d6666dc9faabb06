//! Whether a person has taken a ticket over.
//!
//! The hold is a lock on a file, taken by the person's own process. So it outlasts a crew, and ends
//! with that process however it ends.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use super::Engine;
use crate::crew::store::TicketRecord;
use crate::{Error, ErrorKind, Result};

pub(in crate::crew) fn held(name: &str) -> Error {
    ErrorKind::Busy
        .because(format!("{name} is open in a terminal"))
        .with_hint("Leave the worker's interface there first.")
}

impl Engine {
    pub fn hold_path(&self, ticket: &TicketRecord) -> PathBuf {
        let holds = self.home.project_path(ticket.project, "holds");
        holds.join(ticket.id.to_string())
    }

    pub fn require_not_held(&self, ticket: &TicketRecord) -> Result<()> {
        // A ticket that was never opened has no file.
        let Ok(file) = File::open(self.hold_path(ticket)) else {
            return Ok(());
        };
        if let Err(TryLockError::WouldBlock) = file.try_lock_shared() {
            return Err(held(&ticket.name));
        }
        if let Err(error) = file.unlock() {
            tracing::warn!(%error, "cannot release a lock");
        }
        Ok(())
    }
}
