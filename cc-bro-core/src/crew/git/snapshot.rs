//! Recording the state of a checkout as a Git tree, without touching the user's repository.
//!
//! Each project has a shadow repository in the home. It borrows the real one's objects and has its own index per
//! checkout and its own configuration, in which no filter, hook or monitor is defined.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::tracker::{Tracker, index_path};
use super::{Git, is_top};
use crate::crew::engine::Engine;
use crate::crew::store::ProjectId;
use crate::sync::lock;
use crate::{Env, Result};

/// A checkout's files at one moment, ignored ones aside.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::crew) struct Snapshot {
    pub tree: String,
    /// Large untracked files and nested repositories, each with a stamp that changes when it does.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) unread: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_submodules: bool,
}

impl Snapshot {
    /// The files of a commit or a tree.
    pub fn of(tree: &str) -> Self {
        Self {
            tree: tree.to_owned(),
            unread: BTreeMap::new(),
            has_submodules: false,
        }
    }
}

type Slot = Arc<tokio::sync::Mutex<Option<Tracker>>>;

/// What is known of each checkout, by the directory that workers run in.
#[derive(Default)]
pub(in crate::crew) struct Trackers(Mutex<HashMap<PathBuf, Slot>>);

/// One project's shadow repository.
pub(in crate::crew) struct Snapshots {
    engine: Arc<Engine>,
    env: Env,
    dir: PathBuf,
}

impl Snapshots {
    pub fn new(engine: &Arc<Engine>, project: ProjectId, env: &Env) -> Self {
        Self {
            engine: Arc::clone(engine),
            env: env.clone(),
            dir: engine.home.project_path(project, "snapshots"),
        }
    }

    /// The state of the checkout that `dir` is in; `None` outside Git.
    pub async fn take(&self, dir: &Path) -> Result<Option<Snapshot>> {
        if !dir.ancestors().any(is_top) {
            return Ok(None);
        }
        let slot = Arc::clone(
            lock(&self.engine.trackers.0)
                .entry(dir.to_owned())
                .or_default(),
        );
        let (mut slot, home) = (slot.lock().await, &self.engine.home);
        // It is put back only after success, so any failure or cancellation starts afresh.
        let mut tracker = match slot.take().filter(Tracker::is_intact) {
            Some(tracker) => tracker,
            None => {
                Tracker::open(&Git::new(&self.env, dir), home.dir(&self.dir)?, home.root()).await?
            }
        };
        let snapshot = tracker.snapshot(&self.git()).await?;
        *slot = Some(tracker);
        Ok(Some(snapshot))
    }

    /// Drops the index of a checkout that is gone. Its snapshots stay.
    pub fn forget(&self, dir: &Path) {
        lock(&self.engine.trackers.0).remove(dir);
        let _ = std::fs::remove_file(index_path(&self.dir, dir));
    }

    pub(super) fn git(&self) -> Git {
        Git::new(&self.env, &self.dir)
            .with("GIT_DIR", &self.dir)
            .with("GIT_CONFIG_NOSYSTEM", "1")
            .with("GIT_CONFIG_GLOBAL", "/dev/null")
    }
}
