//! Getting SQLite's log onto the disk, and into the database, without holding the store.
//!
//! SQLite would do both inside a commit, and so stall every task on that thread. Here a commit only
//! writes to the log, and whoever needs it to be durable then syncs the log from another thread.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};

use rusqlite::Connection;

use super::file::{connect, log_of};
use super::unwritable;
use crate::Result;
use crate::sync::lock;

/// A log that has grown past this is copied into the database, and then cut back to this size.
pub(super) const MAX_LOG_BYTES: u64 = 4 << 20;

pub(super) struct Journal {
    path: PathBuf,
    /// SQLite holds no lock on this file, so a second descriptor does it no harm.
    log: File,
    /// How many of the store's commits are on the disk.
    synced: AtomicU64,
    /// The connection for checkpoints. Its lock also lets one sync serve all who wait behind it.
    checkpointer: Mutex<Connection>,
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self> {
        let log = File::open(log_of(path)).map_err(|error| unwritable(path, error))?;
        let checkpointer = connect(path)?;
        // The first read opens the log, which must happen while the files are known to be in place.
        checkpointer
            .execute_batch("PRAGMA schema_version")
            .map_err(|error| unwritable(path, error))?;
        Ok(Self {
            path: path.to_owned(),
            log,
            synced: AtomicU64::new(0),
            checkpointer: Mutex::new(checkpointer),
        })
    }

    pub fn has_synced(&self, commits: u64) -> bool {
        self.synced.load(Ordering::Acquire) >= commits
    }

    /// Blocks until the store's first `commits` commits are on the disk.
    pub fn sync(&self, commits: u64) -> Result<()> {
        let checkpointer = self.hold();
        if self.has_synced(commits) {
            return Ok(());
        }
        self.log
            .sync_data()
            .map_err(|error| unwritable(&self.path, error))?;
        self.synced.store(commits, Ordering::Release);
        if self
            .log
            .metadata()
            .is_ok_and(|log| log.len() > MAX_LOG_BYTES)
            && let Err(error) = checkpointer.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")
        {
            tracing::warn!(%error, "cannot copy the store's log into it");
        }
        Ok(())
    }

    pub fn hold(&self) -> MutexGuard<'_, Connection> {
        lock(&self.checkpointer)
    }
}
