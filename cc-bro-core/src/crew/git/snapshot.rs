//! Recording the state of a checkout as a Git tree, without touching the user's repository.
//!
//! Each project has a shadow repository in the home. It borrows the real one's objects and has its own index per
//! checkout and its own configuration, in which no filter, hook or monitor is defined.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::tracker::{Tracker, index_path};
use super::{Git, is_top};
use crate::crew::model::Snapshot;
use crate::sync::lock;
use crate::{Env, Result};

type Slot = Arc<tokio::sync::Mutex<Option<Tracker>>>;

/// What is known of each checkout, by the directory that workers run in.
#[derive(Default)]
pub(in crate::crew) struct Trackers(Mutex<HashMap<PathBuf, Slot>>);

/// One project's shadow repository.
pub(in crate::crew) struct Snapshots {
    trackers: Arc<Trackers>,
    /// The home, which no snapshot holds even where it lies inside a checkout.
    home: PathBuf,
    env: Env,
    dir: PathBuf,
}

impl Snapshots {
    /// The shadow repository at `dir`, which is made on first use.
    pub fn new(trackers: &Arc<Trackers>, home: &Path, dir: PathBuf, env: &Env) -> Self {
        Self {
            trackers: Arc::clone(trackers),
            home: home.to_owned(),
            env: env.clone(),
            dir,
        }
    }

    /// The state of the checkout that `dir` is in; `None` outside Git.
    pub async fn take(&self, dir: &Path) -> Result<Option<Snapshot>> {
        if !dir.ancestors().any(is_top) {
            return Ok(None);
        }
        let slot = Arc::clone(lock(&self.trackers.0).entry(dir.to_owned()).or_default());
        let mut slot = slot.lock().await;
        // It is put back only after success, so any failure or cancellation starts afresh.
        let mut tracker = match slot.take().filter(Tracker::is_intact) {
            Some(tracker) => tracker,
            None => Tracker::open(&Git::new(&self.env, dir), self.dir.clone(), &self.home).await?,
        };
        let snapshot = tracker.snapshot(&self.git()).await?;
        *slot = Some(tracker);
        Ok(Some(snapshot))
    }

    /// Drops the index of a checkout that is gone. Its snapshots stay.
    pub fn forget(&self, dir: &Path) {
        lock(&self.trackers.0).remove(dir);
        let _ = std::fs::remove_file(index_path(&self.dir, dir));
    }

    pub(super) fn git(&self) -> Git {
        Git::new(&self.env, &self.dir)
            .with("GIT_DIR", &self.dir)
            .with("GIT_CONFIG_NOSYSTEM", "1")
            .with("GIT_CONFIG_GLOBAL", "/dev/null")
    }
}
