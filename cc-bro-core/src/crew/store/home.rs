//! The layout of the home directory, and the lock that gives it to one crew.

use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::crew::model::ProjectId;
use crate::process::Host;
use crate::sandbox::temp_dir;
use crate::sync::lock;
use crate::{Env, ErrorKind, Remedy, Result, ResultExt, platform};

pub(in crate::crew) struct Home {
    root: PathBuf,
    lock: File,
    /// The start of the marker of every process launched for this home.
    marker: String,
    /// The temporary directories that have been cleared of what a crash left.
    swept: Mutex<HashSet<PathBuf>>,
}

impl Home {
    pub fn open(path: &Path) -> Result<Self> {
        let doing = format!("cannot use {} as the home", path.display());
        let home = Self::create(path)
            .or_fail(ErrorKind::Store, &doing)
            .with_remedy(Remedy::MakeHomeWritable)?;
        match home.lock.try_lock() {
            Ok(()) => Ok(home),
            Err(TryLockError::WouldBlock) => Err(ErrorKind::Busy
                .because(format!("{doing}: another crew has it open"))
                .with_remedy(Remedy::FreeHome)),
            Err(error) => Err(error).or_fail(ErrorKind::Store, doing),
        }
    }

    fn create(path: &Path) -> std::io::Result<Self> {
        platform::create_private_dir(path)?;
        platform::make_private(path)?;
        let root = path.canonicalize()?;
        Ok(Self {
            // The directory itself is locked, because a lock file could be deleted.
            lock: File::open(&root)?,
            // A copy of a home has another identity, so it never claims the original's processes.
            marker: platform::file_identity(&root)?,
            root,
            swept: Mutex::default(),
        })
    }

    /// Lets another crew open the home.
    pub fn release(&self) {
        if let Err(error) = self.lock.unlock() {
            tracing::warn!(%error, "cannot unlock the home");
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn marker(&self) -> &str {
        &self.marker
    }

    /// A place to launch workers, whose processes crash recovery can find.
    pub fn host(&self, env: &Env, dir: &Path) -> Host {
        self.sweep(env.temp_dir());
        Host::new(env.clone(), dir, self.root.join("workers")).marked(&self.marker)
    }

    /// Each sender has a `TMPDIR` of its own, so one is swept just before this crew first uses it.
    fn sweep(&self, parent: PathBuf) {
        // Under a second name, it would be swept again while it is in use.
        let parent = parent.canonicalize().unwrap_or(parent);
        let mut swept = lock(&self.swept);
        if swept.insert(parent.clone()) {
            temp_dir::sweep(&parent, &self.marker);
        }
    }

    /// Creates a directory under the home.
    pub fn dir(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.root.join(name);
        platform::create_private_dir(&path).or_fail(
            ErrorKind::Store,
            format!("cannot create {}", path.display()),
        )?;
        Ok(path)
    }

    /// One of a project's directories, such as `attachments`.
    pub fn project_path(&self, project: ProjectId, name: &str) -> PathBuf {
        self.root.join(format!("projects/{project}/{name}"))
    }

    /// The project that owns `path`, if that lies in a project's data, as its worktrees do.
    pub fn owner_of(&self, path: &Path) -> Option<ProjectId> {
        let inside = path.strip_prefix(self.root.join("projects")).ok()?;
        inside.iter().next()?.to_str()?.parse().ok()
    }
}
