//! Watching a worker's script from outside its sandbox.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::token::random_word;

/// A file through which a script shows that it runs. Unlike a process ID, it is the same inside a
/// sandbox.
pub(super) struct Signal {
    pub name: String,
    pub path: PathBuf,
}

impl Signal {
    /// Names a file in `dir` that does not exist yet.
    pub fn new(dir: &Path) -> Self {
        let name = random_word("signal");
        Self {
            path: dir.join(&name),
            name,
        }
    }

    /// A script that grows the file until the file is removed.
    pub fn heartbeat(&self) -> String {
        format!(
            "echo >> {0}; while sleep 0.05 && test -e {0}; do echo >> {0}; done",
            self.name
        )
    }

    pub async fn still_beats(&self) -> bool {
        let size = || self.path.metadata().map(|file| file.len()).ok();
        let before = size();
        tokio::time::sleep(Duration::from_millis(400)).await;
        size() != before
    }

    /// Runs `work`, and acts once the file exists.
    pub async fn during<T>(&self, work: impl Future<Output = T>, act: impl FnOnce()) -> T {
        let watch = async {
            while !self.path.exists() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            act();
            std::future::pending().await
        };
        tokio::select! {
            outcome = work => outcome,
            never = watch => never,
        }
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        if let Err(error) = std::fs::remove_file(&self.path)
            && error.kind() != ErrorKind::NotFound
        {
            tracing::warn!(%error, path = %self.path.display(), "cannot remove a signal file");
        }
    }
}
