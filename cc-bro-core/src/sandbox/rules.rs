//! From a policy and an access level to the exact paths of one launch.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tempfile::TempDir;

use super::pattern::expand;
use super::usual::UsualPlaces;
use super::{Sandbox, SharedRepository, caches, checkout, temp_dir};
use crate::sync::lock;
use crate::{Access, Env, Result, platform};

/// Devices that ordinary programs open for writing, and the place of POSIX shared memory.
const DEVICES: [&str; 12] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
    "/dev/dri",
    "/dev/kfd",
    "/dev/nvidiactl",
    "/dev/nvidia-uvm",
    "/dev/nvidia0",
];

/// What one launch may do. Every path exists, and is canonical.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Rules {
    /// The files and directories that it may write. `None` leaves writing unbounded.
    pub writable: Option<Vec<PathBuf>>,
    /// Where it may make and remove empty directories, which some CLIs use as locks.
    pub lock_dirs: Vec<PathBuf>,
    /// What it may not read.
    pub hidden: Vec<PathBuf>,
    /// Exceptions within `hidden`.
    pub revealed: Vec<PathBuf>,
}

/// The confinement that the launches of a host share.
#[derive(Debug)]
pub(crate) struct Bounds {
    /// That of the host's processes.
    marker: String,
    access: Access,
    /// The patterns of a CLI's own state.
    state: Vec<String>,
    usual: Option<UsualPlaces>,
    /// Directories that the transport has made for its CLI.
    data_dirs: Mutex<Vec<PathBuf>>,
    /// Made at the first launch, and removed with the host.
    temp_dir: Mutex<Option<TempDir>>,
}

impl Bounds {
    pub fn new(marker: &str, access: Access, state: Vec<String>) -> Self {
        Self {
            marker: marker.to_owned(),
            access,
            state,
            usual: None,
            data_dirs: Mutex::default(),
            temp_dir: Mutex::default(),
        }
    }

    /// For a CLI that declares no state.
    pub fn with_usual_places(mut self, program: &str, env: &Env) -> Self {
        if self.access != Access::Full {
            self.usual = Some(UsualPlaces::new(program, env));
        }
        self
    }

    pub fn allow_data_dir(&self, dir: &Path) {
        let mut dirs = lock(&self.data_dirs);
        if !dirs.iter().any(|known| known == dir) {
            dirs.push(dir.to_owned());
        }
    }

    /// A private directory within the usual temporary one, which may also hold others' checkouts.
    pub fn temp_dir(&self, env: &Env) -> Result<PathBuf> {
        let mut slot = lock(&self.temp_dir);
        // A cleaner of old files may have removed it, or another worker put a link in its place.
        if let Some(dir) = &*slot
            && dir.path().symlink_metadata().is_ok_and(|it| it.is_dir())
        {
            return Ok(dir.path().to_owned());
        }
        let dir = temp_dir::create(&env.temp_dir(), &self.marker)?;
        Ok(slot.insert(dir).path().to_owned())
    }

    /// The rules for a launch whose checkout is `dir`. Missing directories are created.
    pub fn rules(&self, sandbox: &Sandbox, env: &Env, dir: &Path) -> Result<Rules> {
        let mut rules = Rules::default();
        let dir = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
        if self.access != Access::Full {
            let mut paths = vec![self.temp_dir(env)?];
            paths.extend(DEVICES.map(PathBuf::from));
            paths.extend(sandbox.allowed.iter().cloned());
            paths.extend(lock(&self.data_dirs).iter().cloned());
            paths.extend(self.usual.iter().flat_map(|usual| usual.0.clone()));
            let mut declared = Vec::new();
            for path in self.state.iter().filter_map(|state| expand(state, env)) {
                let path = dir.join(path);
                if path.extension().is_some_and(|it| it == "json") && !path.exists() {
                    create_json(&path);
                }
                match path.parent() {
                    Some(parent) if path.ends_with("*.lock") => {
                        create_dir(parent);
                        rules.lock_dirs.extend(parent.canonicalize());
                    }
                    _ => declared.push(path),
                }
            }
            if self.access == Access::Edit {
                paths.extend(edit_paths(sandbox, env, &dir));
                declared.extend(sandbox.writable_paths(env, &dir));
            }
            rules.writable = Some(resolve(paths, declared, &sandbox.distrusted));
        }
        rules.hidden = existing(&sandbox.hidden);
        if !rules.hidden.is_empty() {
            let exceptions = sandbox.revealed.iter().filter(|path| !path.is_symlink());
            rules.revealed = existing(exceptions.chain([&checkout::top(&dir, env)]));
            rules
                .revealed
                .extend(rules.writable.clone().unwrap_or_default());
            let hidden = &rules.hidden;
            rules
                .revealed
                .retain(|path| hidden.iter().any(|root| path.starts_with(root)));
        }
        Ok(rules)
    }
}

impl Sandbox {
    /// The directories outside the checkout `dir` that `Edit` may write, Git's aside.
    pub(crate) fn paths_beyond(&self, env: &Env, dir: &Path) -> Vec<PathBuf> {
        let dir = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
        let distrusted = [&self.distrusted[..], std::slice::from_ref(&dir)].concat();
        let mut paths = resolve(
            cache_paths(env, &dir),
            self.writable_paths(env, &dir),
            &distrusted,
        );
        paths.retain(|path| path.is_dir() && !path.starts_with(&dir));
        paths
    }

    pub(crate) fn shared_repository(&self, env: &Env, dir: &Path) -> Option<SharedRepository> {
        checkout::shared_repository(&checkout::top(dir, env), self.branch.as_deref())
    }

    pub(super) fn writable_paths(&self, env: &Env, dir: &Path) -> Vec<PathBuf> {
        self.writable
            .iter()
            .filter_map(|pattern| expand(pattern, env))
            .map(|path| dir.join(path))
            .collect()
    }
}

fn cache_paths(env: &Env, dir: &Path) -> Vec<PathBuf> {
    for cache in caches::missing(env, dir) {
        create_dir(&cache);
    }
    caches::all(env)
}

fn edit_paths(sandbox: &Sandbox, env: &Env, dir: &Path) -> Vec<PathBuf> {
    let top = checkout::top(dir, env);
    let mut paths = checkout::commit_dirs(&top, sandbox.branch.as_deref());
    paths.push(top);
    paths.extend(cache_paths(env, dir));
    paths
}

/// The canonical forms of those `paths` that exist, and of `declared`, which are created if need
/// be.
///
/// One that leads through a symbolic link in a writable or `distrusted` directory is left out.
/// A worker could have planted the link, to make its target writable for the next launch.
fn resolve(paths: Vec<PathBuf>, declared: Vec<PathBuf>, distrusted: &[PathBuf]) -> Vec<PathBuf> {
    // Most caches are absent, and asking that costs less than making a path canonical.
    let mut found: Vec<(PathBuf, PathBuf)> = paths
        .into_iter()
        .filter(|path| path.exists())
        .filter_map(with_canonical)
        .collect();
    let mut roots = existing(declared.iter().chain(distrusted));
    roots.extend(found.iter().map(|(_, real)| real.clone()));
    let is_planted = |path: &Path| {
        let links = path.ancestors().filter(|step| step.is_symlink());
        let mut holders = links.filter_map(|link| link.parent()?.canonicalize().ok());
        holders.any(|holder| roots.iter().any(|root| holder.starts_with(root)))
    };
    for path in declared {
        if path.extension().is_none() && !path.exists() && !is_planted(&path) {
            create_dir(&path);
        }
        found.extend(with_canonical(path));
    }
    let mut resolved = Vec::new();
    for (path, real) in found {
        if real == path || !is_planted(&path) {
            resolved.push(real);
        } else {
            tracing::debug!(path = %path.display(), "not writable: it leads through a link");
        }
    }
    resolved
}

fn with_canonical(path: PathBuf) -> Option<(PathBuf, PathBuf)> {
    let real = path.canonicalize().ok()?;
    Some((path, real))
}

fn existing<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    paths
        .into_iter()
        .filter_map(|path| path.canonicalize().ok())
        .collect()
}

/// A failure is not the launch's: the program may never need the directory.
pub(super) fn create_dir(path: &Path) {
    if let Err(error) = std::fs::create_dir_all(path) {
        tracing::debug!(path = %path.display(), %error, "cannot create a writable directory");
    }
}

/// A CLI can be let into a file only once it exists.
fn create_json(path: &Path) {
    if let Err(error) = platform::create_private_file(path, b"{}") {
        tracing::debug!(path = %path.display(), %error, "cannot create a state file");
    }
}
