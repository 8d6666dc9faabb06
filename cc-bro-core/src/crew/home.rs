//! The layout of the home directory, and the lock that gives it to one crew.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use super::store::ProjectId;
use crate::process::Host;
use crate::{Context, Env, ErrorKind, Result, platform};

pub(super) struct Home {
    root: PathBuf,
    lock: File,
    /// The start of the marker of every process launched for this home.
    marker: String,
}

impl Home {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            platform::create_private_dir(path)?;
            platform::make_private(path)?;
            let root = path.canonicalize()?;
            let lock = platform::open_private(&root.join("crew.lock"))?;
            // A copy of the home has a different lock file, so it never claims the original's processes.
            let marker = platform::file_identity(&lock.metadata()?);
            Ok::<_, std::io::Error>(Self { root, lock, marker })
        };
        let doing = format!("cannot use {} as the home", path.display());
        let home = open()
            .context(ErrorKind::Store, &doing)
            .map_err(|error| error.with_hint("Make it writable, or set CC_BRO_HOME to another directory."))?;
        match home.lock.try_lock() {
            Ok(()) => Ok(home),
            Err(TryLockError::WouldBlock) => Err(ErrorKind::Busy
                .because(format!("{doing}: another crew has it open"))
                .with_hint("End that program (`cc-bro shutdown`, if it is the runner), or use another home.")),
            Err(error) => Err(error).context(ErrorKind::Store, doing),
        }
    }

    pub fn release(&self) {
        let _ = self.lock.unlock();
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn marker(&self) -> &str {
        &self.marker
    }

    /// A place to launch workers, whose processes crash recovery can find.
    pub fn host(&self, env: &Env, dir: &Path) -> Host {
        Host::new(env.clone(), dir, self.root.join("workers")).marked(&self.marker)
    }

    /// Creates a directory under the home.
    pub fn dir(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.root.join(name);
        platform::create_private_dir(&path).context(ErrorKind::Store, format!("cannot create {}", path.display()))?;
        Ok(path)
    }

    /// One of a project's directories: `attachments`, `worktrees` or `snapshots`.
    pub fn project_path(&self, project: ProjectId, name: &str) -> PathBuf {
        self.root.join(format!("projects/{project}/{name}"))
    }

    /// Creates one of a project's directories.
    pub fn project_dir(&self, project: ProjectId, name: &str) -> Result<PathBuf> {
        self.dir(self.project_path(project, name))
    }

    /// The project that owns `path`, if that lies in a project's data, as its worktrees do.
    pub fn owner_of(&self, path: &Path) -> Option<ProjectId> {
        path.strip_prefix(self.root.join("projects")).ok()?.iter().next()?.to_str()?.parse().ok()
    }
}

/// Makes a directory in `parent` that is removed again unless it is kept.
pub(super) fn scratch_dir(parent: &Path, prefix: &str) -> Result<tempfile::TempDir> {
    let doing = format!("cannot write in {}", parent.display());
    let dir = tempfile::Builder::new().prefix(prefix).tempdir_in(parent).context(ErrorKind::Store, &doing)?;
    platform::make_private(dir.path()).context(ErrorKind::Store, doing)?;
    Ok(dir)
}
