//! Files that were in a checkout before its worker, though Git did not track them.
//!
//! They are no part of the work, whatever the worker does to the ignore rules or the index. That
//! keeps a `.env` out of the diff, the review and the commit.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{clock, files};
use crate::platform;

/// A stretch of time in which a check ran.
pub(super) type Period = (SystemTime, SystemTime);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Provided {
    /// The user's own ignored files, which stay out even if they are edited.
    pub private: BTreeSet<String>,
    /// Files and directories that stay out as far as they are unchanged since `ready_at`.
    pub prepared: BTreeSet<String>,
    /// The submodules that cc-bro checked out.
    pub submodules: BTreeSet<String>,
    pub ready_at: Option<SystemTime>,
    pub checks: Vec<Period>,
}

impl Provided {
    /// What was `ignored` in the user's checkout when a turn began.
    pub fn of_ignored(ignored: &BTreeSet<String>, at: SystemTime) -> Self {
        let mut provided = Self {
            ready_at: Some(at),
            ..Self::default()
        };
        for path in ignored {
            match path.strip_suffix('/') {
                Some(dir) => provided.prepared.insert(dir.to_owned()),
                None => provided.private.insert(path.clone()),
            };
        }
        provided
    }

    /// Notes that what changes from now on is the worker's.
    pub async fn mark_ready(&mut self) {
        // With no file to judge, the wait for a boundary can be spared.
        self.ready_at = if self.is_empty() && self.submodules.is_empty() {
            Some(SystemTime::now())
        } else {
            Some(clock::boundary().await)
        };
    }

    pub fn is_empty(&self) -> bool {
        self.private.is_empty() && self.prepared.is_empty()
    }

    /// Whether the file at `path` is left out of the work.
    pub fn covers(&self, top: &Path, path: &Path) -> bool {
        self.is_private(path) || self.is_prepared(top, path)
    }

    pub fn is_private(&self, path: &Path) -> bool {
        is_listed(&self.private, path)
    }

    /// Whether the file at `path` is as the set-up left it.
    pub fn is_prepared(&self, top: &Path, path: &Path) -> bool {
        path.ancestors().any(|part| is_listed(&self.prepared, part))
            && self.is_unchanged(&top.join(path))
    }

    /// Whether the file at `path` was copied from the user's checkout, and not changed since.
    pub fn is_untouched_copy(&self, top: &Path, path: &Path) -> bool {
        self.is_private(path) && self.is_unchanged(&top.join(path))
    }

    /// Whether `path` is a submodule that is still where cc-bro put it.
    ///
    /// A merge by hand moves only the index's record of it, and that must not look undone.
    pub fn is_idle_submodule(&self, top: &Path, path: &Path) -> bool {
        is_listed(&self.submodules, path) && self.is_unchanged(&top.join(path).join(".git/HEAD"))
    }

    fn is_unchanged(&self, path: &Path) -> bool {
        let changed = path
            .symlink_metadata()
            .map(|file| platform::changed_at(&file));
        changed.is_ok_and(|changed| Some(changed) <= self.ready_at)
    }

    /// Whether `path` is, or is in, a submodule or something that the set-up made.
    pub fn was_given(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|part| is_listed(&self.prepared, part) || is_listed(&self.submodules, part))
    }

    /// Whether a check created the file or directory at `path`.
    pub fn is_from_check(&self, path: &Path) -> bool {
        let Ok(created) = path.symlink_metadata().and_then(|file| file.created()) else {
            return false;
        };
        let is_within = |time| {
            self.checks
                .iter()
                .any(|(from, to)| (*from..=*to).contains(&time))
        };
        is_within(created) && files::last_change(path).is_some_and(is_within)
    }
}

fn is_listed(list: &BTreeSet<String>, path: &Path) -> bool {
    list.contains(path.to_string_lossy().as_ref())
}
