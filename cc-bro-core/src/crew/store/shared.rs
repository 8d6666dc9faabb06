//! The store as a crew's tasks share it.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use super::Store;
use super::journal::Journal;
use crate::Result;
use crate::sync::{blocking, lock};

/// The store behind a lock that is never held while waiting for the disk. Clones share it.
#[derive(Clone)]
pub(in crate::crew) struct SharedStore {
    store: Arc<Mutex<Store>>,
    journal: Arc<Journal>,
}

impl SharedStore {
    pub fn open(home: &Path) -> Result<Self> {
        let store = Store::open(home)?;
        let journal = Journal::open(&store.path)?;
        Ok(Self {
            store: Arc::new(Mutex::new(store)),
            journal: Arc::new(journal),
        })
    }

    /// Never hold the guard across an await, nor take the engine's lock while holding it.
    pub fn lock(&self) -> MutexGuard<'_, Store> {
        lock(&self.store)
    }

    /// Runs `work` as one transaction, and returns once that is on the disk.
    pub async fn write<T>(&self, work: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        let value = self.lock().commit(work)?;
        self.sync().await?;
        Ok(value)
    }

    /// Like [`write`](Self::write), for a method that is not async.
    pub fn write_blocking<T>(&self, work: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        let value = self.lock().commit(work)?;
        self.sync_blocking()?;
        Ok(value)
    }

    /// Waits, off the executor's thread, until every commit so far is on the disk.
    pub async fn sync(&self) -> Result<()> {
        let commits = self.lock().commits.get();
        if self.journal.has_synced(commits) {
            return Ok(());
        }
        let journal = Arc::clone(&self.journal);
        blocking(move || journal.sync(commits)).await
    }

    /// Like [`sync`](Self::sync), for a thread that may block.
    pub fn sync_blocking(&self) -> Result<()> {
        let commits = self.lock().commits.get();
        self.journal.sync(commits)
    }

    /// Leaves everything in the one file, if the disk has room, and refuses writes from then on.
    pub fn close(&self) {
        let _no_sync_meanwhile = self.journal.hold();
        self.lock().close();
    }
}
