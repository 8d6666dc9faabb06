//! The place where a worker runs, and the owner of what is launched there.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::child::Exit;
use super::{Launch, program, tree};
use crate::sandbox::programs::Untrusted;
use crate::sandbox::{Bounds, Sandbox, SharedRepository, refusal};
use crate::sync::{blocking, lock};
use crate::token::digest;
use crate::transport::{Confinement, Descriptor};
use crate::{Access, Env, ErrorKind, Remedy, Result, ResultExt, platform};

/// An environment and a directory to launch programs in.
///
/// Clones share their processes. When the last clone is dropped, any that are left are killed; call
/// [`end_processes`](Self::end_processes) first to let them end politely.
#[derive(Clone, Debug)]
pub struct Host {
    env: Env,
    dir: PathBuf,
    data: PathBuf,
    pub(super) scope: Arc<Scope>,
    sandbox: Arc<Sandbox>,
    /// Set where launches are confined. It follows `scope`, so that the processes end before their
    /// temporary directory is removed.
    pub(super) bounds: Option<Arc<Bounds>>,
    /// Set for a CLI with a sandbox of its own, which itself runs unconfined.
    pub(super) avoids_checkout: bool,
    /// The trusted programs found so far. Each search takes some two hundred system calls.
    trusted: Arc<Mutex<HashMap<String, PathBuf>>>,
}

/// A claim on a session, from [`Host::lock_session`].
#[derive(Debug)]
#[must_use = "dropping it frees the session"]
pub struct SessionLock {
    _file: File,
}

/// A set of launches that are ended together.
#[derive(Debug)]
pub(super) struct Scope {
    marker: String,
    issued: AtomicU64,
    /// Whether anything was launched since the last clean-up.
    used: AtomicBool,
    children: Mutex<Vec<(u32, Exit)>>,
    groups: Mutex<tree::Groups>,
}

impl Scope {
    fn new(marker: String) -> Arc<Self> {
        Arc::new(Self {
            marker,
            issued: AtomicU64::new(0),
            used: AtomicBool::new(false),
            children: Mutex::default(),
            groups: Mutex::default(),
        })
    }

    pub(super) fn next_marker(&self) -> String {
        format!(
            "{}.{}",
            self.marker,
            self.issued.fetch_add(1, Ordering::Relaxed)
        )
    }

    pub(super) fn adopt(&self, pid: u32, exit: Exit) {
        self.used.store(true, Ordering::SeqCst);
        let mut children = lock(&self.children);
        children.retain(is_present);
        children.push((pid, exit));
    }

    fn kill(&self) {
        if self.used.swap(false, Ordering::SeqCst) {
            let leaders = tree::with_groups(self.leaders(), &lock(&self.groups));
            tree::end(&self.marker, &leaders, Duration::ZERO);
        }
    }

    fn leaders(&self) -> Vec<u32> {
        self.running().iter().map(|(pid, _)| *pid).collect()
    }

    fn running(&self) -> Vec<(u32, Exit)> {
        let mut children = lock(&self.children);
        children.retain(is_present);
        children.clone()
    }
}

/// Whether a child, or the group that it led, is still there. Once both have gone, its ID may be
/// someone else's.
pub(super) fn is_present((pid, exit): &(u32, Exit)) -> bool {
    exit.is_pending() || (exit.left_orphans() && platform::is_orphaned_group(*pid))
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Ends the processes under `marker`, and waits until `children` are reaped: only then are their
/// locks free.
pub(super) async fn end_tree(marker: String, children: Vec<(u32, Exit)>) {
    end_tree_and_groups(marker, children, tree::Groups::new()).await;
}

async fn end_tree_and_groups(marker: String, children: Vec<(u32, Exit)>, groups: tree::Groups) {
    let leaders: Vec<u32> = children.iter().map(|(pid, _)| *pid).collect();
    // This fails only while the runtime shuts down, and then dropping the scope does the work.
    let _ = blocking(move || {
        tree::end(&marker, &tree::with_groups(leaders, &groups), tree::GRACE);
        Ok(())
    })
    .await;
    for (pid, mut exit) in children {
        if tokio::time::timeout(tree::GRACE, exit.status())
            .await
            .is_err()
        {
            tracing::warn!(pid, "a process that was ended has not been reaped");
        }
    }
}

impl Host {
    /// Programs start in `dir`. Transports keep their own files under `data`.
    ///
    /// Programs get `env`, less a shell's bookkeeping and the variables that name a manager agent's
    /// own conversation, and with `PWD` and [`MARKER`](super::MARKER) set.
    pub fn new(env: Env, dir: impl AsRef<Path>, data: impl AsRef<Path>) -> Self {
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let scope = Scope::new(uuid::Uuid::new_v4().simple().to_string());
        Self {
            env,
            dir: absolute(dir.as_ref()),
            data: absolute(data.as_ref()),
            scope,
            sandbox: Arc::default(),
            bounds: None,
            avoids_checkout: false,
            trusted: Arc::default(),
        }
    }

    /// Sets the policy that [`confined`](Self::confined) applies, and that a
    /// [`Conversation`](crate::Conversation) applies to its worker.
    #[must_use]
    pub fn with_sandbox(mut self, sandbox: Sandbox) -> Self {
        self.sandbox = Arc::new(sandbox);
        self.trusted = Arc::default();
        self
    }

    /// Lets confined programs write under `paths` at every level.
    #[cfg(feature = "crew")]
    pub(crate) fn allowing(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let sandbox = self.sandbox().clone();
        self.sandbox = Arc::new(paths.into_iter().fold(sandbox, Sandbox::allow));
        self
    }

    /// The policy for confined programs.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// What `Edit` may write beyond the checkout: the package caches, and the paths that the policy
    /// adds. A transport whose CLI has a sandbox of its own passes them on to it.
    pub fn writable_paths(&self) -> Vec<PathBuf> {
        self.sandbox.paths_beyond(&self.env, &self.dir)
    }

    /// The repository, if the directory is in a linked worktree. A transport whose CLI would open
    /// all of it to a worker can narrow that to what is [`writable`](SharedRepository::writable).
    pub fn shared_repository(&self) -> Option<SharedRepository> {
        self.sandbox.shared_repository(&self.env, &self.dir)
    }

    /// The same place, with processes and a `TMPDIR` of its own, whose launches may write only what
    /// `access` allows. Where the system cannot see to that, they fail as `Blocked`.
    #[must_use]
    pub fn confined(&self, access: Access) -> Self {
        self.bounded(Bounds::new(self.marker(), access, Vec::new()))
    }

    /// Like [`confined`](Self::confined), for the CLI that `worker` describes. It may also write
    /// its own state. One that has a sandbox of its own, or must have none, is not confined.
    #[must_use]
    pub fn for_worker(&self, worker: &Descriptor, access: Access) -> Self {
        match &worker.confinement {
            Confinement::State(state) => {
                self.bounded(Bounds::new(self.marker(), access, state.clone()))
            }
            Confinement::UsualPlaces if self.sandbox.is_enabled() => {
                let bounds = Bounds::new(self.marker(), access, Vec::new());
                self.bounded(bounds.with_usual_places(&worker.program, &self.env))
            }
            other => {
                let mut host = self.branch();
                host.avoids_checkout = *other == Confinement::Own;
                host
            }
        }
    }

    /// Finds the CLI that `worker` describes, as [`for_worker`](Self::for_worker) would.
    #[cfg(feature = "crew")]
    pub(crate) fn find_worker(&self, worker: &Descriptor) -> Result<PathBuf> {
        if worker.confinement == Confinement::Own {
            self.untrusted().find_cli(&worker.program)
        } else {
            self.find(&worker.program)
        }
    }

    fn bounded(&self, bounds: Bounds) -> Self {
        let mut host = self.branch();
        host.bounds = None;
        if self.sandbox.is_enabled() {
            host.bounds = Some(Arc::new(bounds));
        }
        host
    }

    /// A host whose launches are marked within `marker`, so that a later process can find them.
    #[cfg(feature = "crew")]
    pub(crate) fn marked(mut self, marker: &str) -> Self {
        self.scope = Scope::new(format!("{marker}.{}", self.scope.marker));
        self
    }

    /// The same host, with only those variables for which `is_kept` holds.
    #[cfg(feature = "crew")]
    pub(crate) fn keeping_variables(&self, is_kept: impl Fn(&std::ffi::OsStr) -> bool) -> Self {
        let mut env: Env = self.env.iter().filter(|(name, _)| is_kept(name)).collect();
        if let Some(umask) = self.env.umask() {
            env = env.with_umask(umask);
        }
        Self {
            env,
            ..self.clone()
        }
    }

    /// The same processes and bounds, with another environment and directory.
    #[cfg(feature = "crew")]
    pub(crate) fn moved(&self, env: Env, dir: &Path) -> Self {
        Self {
            env,
            dir: dir.to_owned(),
            trusted: Arc::default(),
            ..self.clone()
        }
    }

    /// The same place, with processes that no later crew will take for its own.
    #[cfg(feature = "crew")]
    pub(crate) fn unmarked(&self) -> Self {
        Self {
            scope: Scope::new(uuid::Uuid::new_v4().simple().to_string()),
            ..self.clone()
        }
    }

    /// The same place, with processes of its own.
    pub(crate) fn branch(&self) -> Self {
        Self {
            scope: Scope::new(self.scope.next_marker()),
            ..self.clone()
        }
    }

    pub(crate) fn marker(&self) -> &str {
        &self.scope.marker
    }

    /// The environment of the turn's sender.
    pub fn env(&self) -> &Env {
        &self.env
    }

    /// The absolute path of the directory to work in.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// A path under the user's home directory, or the value of `variable` where that is set.
    pub fn config_dir(&self, variable: &str, under_home: &str) -> PathBuf {
        let default = || Path::new(self.env.get("HOME").unwrap_or_default()).join(under_home);
        self.env
            .get(variable)
            .map_or_else(default, |path| self.dir.join(path))
    }

    /// Creates a private, lasting directory for a transport's own files. The programs that are
    /// launched here afterwards may write in it.
    pub fn data_dir(&self, name: &str) -> Result<PathBuf> {
        let path = self.protected_dir(name)?;
        if let Some(bounds) = &self.bounds {
            bounds.allow_data_dir(&path);
        }
        Ok(path)
    }

    /// Like [`data_dir`](Self::data_dir), for files that a confined program must not change.
    pub(crate) fn protected_dir(&self, name: &str) -> Result<PathBuf> {
        let path = self.data.join(name);
        platform::create_private_dir(&path).or_fail(
            ErrorKind::Store,
            format!("cannot create {}", path.display()),
        )?;
        Ok(path)
    }

    /// Claims a session for a CLI that would let two processes write to it at once.
    pub fn lock_session(&self, id: &str) -> Result<SessionLock> {
        let path = self.protected_dir("locks")?.join(digest(id));
        let file = platform::open_private(&path)
            .or_fail(ErrorKind::Store, format!("cannot open {}", path.display()))?;
        file.try_lock().or_fail(
            ErrorKind::Busy,
            format!("session {id} is open in another process"),
        )?;
        Ok(SessionLock { _file: file })
    }

    /// Finds a program on the environment's `PATH`.
    pub fn find(&self, program: &str) -> Result<PathBuf> {
        if self.avoids_checkout {
            self.untrusted().find_cli(program)
        } else {
            program::find(program, &self.env, &self.dir)
        }
    }

    /// The environment's `PATH`, less relative entries and those in a checkout, a package cache, a
    /// temporary directory, or a place that the [`Sandbox`] names as writable.
    pub fn trusted_path(&self) -> OsString {
        self.untrusted().trusted_path()
    }

    pub(super) fn untrusted(&self) -> Untrusted<'_> {
        Untrusted::new(&self.sandbox, &self.env, &self.dir)
    }

    pub(super) fn find_trusted(&self, program: &str) -> Result<PathBuf> {
        let mut found = lock(&self.trusted);
        if let Some(path) = found.get(program).filter(|path| path.is_file()) {
            return Ok(path.clone());
        }
        let path = self.untrusted().find_own(program)?;
        found.insert(program.to_owned(), path.clone());
        Ok(path)
    }

    /// Like [`launch`](Self::launch), for a program that no worker may stand in for, such as Git.
    /// It is looked for on the [`trusted_path`](Self::trusted_path).
    pub fn launch_trusted(&self, program: &str) -> Launch {
        self.launch(program).trusted()
    }

    /// Begins to describe a launch of `program`. No shell is involved.
    pub fn launch(&self, program: &str) -> Launch {
        Launch::new(self.clone(), program)
    }

    /// What to do, if the `output` of a command that failed here shows that confinement refused it
    /// a path.
    pub fn explain_refusal(&self, output: &str) -> Option<Remedy> {
        let bounds = self.bounds.as_ref()?;
        let rules = bounds.rules(&self.sandbox, &self.env, &self.dir).ok()?;
        refusal::remedy(output, &self.dir, &rules, &self.sandbox)
    }

    /// Ends everything that was launched here, with its descendants: politely, then after a second
    /// by force.
    pub async fn end_processes(&self) {
        if self.scope.used.load(Ordering::SeqCst) {
            let groups = lock(&self.scope.groups).clone();
            end_tree_and_groups(self.scope.marker.clone(), self.scope.running(), groups).await;
            self.scope
                .used
                .store(!self.scope.running().is_empty(), Ordering::SeqCst);
        }
    }

    /// Returns once every program that was launched here has exited, and never if none was.
    pub(crate) async fn all_exited(&self) {
        if !self.scope.used.load(Ordering::SeqCst) {
            return std::future::pending().await;
        }
        for (_, mut exit) in self.scope.running() {
            exit.status().await;
        }
    }

    /// Notes the process groups of the descendants, by which they are found once orphaned.
    pub(super) async fn remember_groups(&self) {
        let scope = Arc::clone(&self.scope);
        // This fails only while the runtime shuts down.
        let _ = blocking(move || {
            let earlier = lock(&scope.groups).clone();
            let groups = tree::groups(&scope.marker, &scope.leaders(), &earlier);
            *lock(&scope.groups) = groups;
            Ok(())
        })
        .await;
    }

    /// Keeps track of descendants for as long as it is polled. macOS needs that: it has no tag to
    /// inherit, and hides the environment of Apple's own programs.
    pub(crate) async fn track_descendants(&self) -> std::convert::Infallible {
        if cfg!(target_os = "linux") {
            return std::future::pending().await;
        }
        loop {
            tokio::time::sleep(Duration::from_millis(250)).await;
            self.remember_groups().await;
        }
    }

    /// The names of the programs that were left running in the background here, such as a server.
    #[cfg(feature = "crew")]
    pub(crate) async fn background_programs(&self) -> Vec<String> {
        let scope = Arc::clone(&self.scope);
        let list = move || Ok(tree::background_programs(&scope.marker, &scope.leaders()));
        blocking(list).await.unwrap_or_default()
    }

    /// Kills what is left here, and blocks until it has gone.
    pub(crate) fn kill_processes(&self) {
        self.scope.kill();
    }

    /// Skips the search for leftovers, for programs that are known to leave none.
    #[cfg(feature = "crew")]
    pub(crate) fn forget_processes(&self) {
        self.scope.used.store(false, Ordering::SeqCst);
    }
}
