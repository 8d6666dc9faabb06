//! Running the `git` program without running anything that a worker could have planted.

mod changes;
mod snapshot;
mod worktree;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

pub use changes::{Change, ChangeKind};
pub(super) use snapshot::{Snapshot, Trackers};
pub(super) use worktree::{WorktreeRecord, some_of};

use crate::process::{Host, Launch, Output};
use crate::{Env, ErrorKind, Result, platform};

/// Hooks can live in the checkout, and the rest start programs or daemons of their own.
const SAFE_OPTIONS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "core.safecrlf=false",
    "core.quotePath=false",
];

/// Other `GIT_` variables, which a hook's environment has, would point Git at the wrong repository or index.
const KEPT_VARIABLES: [&str; 6] = ["GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG", "GIT_EXEC_PATH", "GIT_SS", "GIT_LFS"];

/// Whether `dir` is the top of a checkout.
pub(super) fn is_top(dir: &Path) -> bool {
    dir.join(".git").exists()
}

/// Git, in one directory.
#[derive(Clone)]
pub(super) struct Git {
    env: Env,
    dir: PathBuf,
}

impl Git {
    pub fn new(env: &Env, dir: &Path) -> Self {
        let kept = |name: &OsStr| {
            let name = name.to_string_lossy();
            !name.starts_with("GIT_") || KEPT_VARIABLES.iter().any(|prefix| name.starts_with(prefix))
        };
        let env: Env = env.iter().filter(|(name, _)| kept(name)).collect();
        Self { env: env.with("GIT_OPTIONAL_LOCKS", "0").with("GIT_TERMINAL_PROMPT", "0"), dir: dir.to_owned() }
    }

    pub fn at(&self, dir: &Path) -> Self {
        Self { dir: dir.to_owned(), ..self.clone() }
    }

    pub fn with(&self, name: &str, value: impl Into<OsString>) -> Self {
        Self { env: self.env.clone().with(name, value), dir: self.dir.clone() }
    }

    /// Git is not marked as the home's, so that after a crash it finishes what it was writing.
    fn launch(&self, args: &[&str]) -> (Host, Launch) {
        let host = Host::new(self.env.clone(), &self.dir, &self.dir);
        let launch = host.launch("git").args(SAFE_OPTIONS.iter().flat_map(|option| ["-c", option])).args(args);
        (host, launch)
    }

    /// Runs a command whose failure the caller will judge.
    pub async fn attempt(&self, args: &[&str], stdin: Vec<u8>) -> Result<Output> {
        let (host, launch) = self.launch(args);
        let output = launch.output_with(stdin).await?;
        host.forget_processes();
        Ok(output)
    }

    pub async fn bytes(&self, args: &[&str], stdin: Vec<u8>) -> Result<Vec<u8>> {
        let output = self.attempt(args, stdin).await?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let command = args.first().unwrap_or(&"");
        Err(ErrorKind::Invalid
            .because(format!("`git {command}` failed in {}: {}", self.dir.display(), output.stderr))
            .with_hint("Deal with what Git reports, then run the command again."))
    }

    /// Runs a command for its text, without the last newline.
    pub async fn run(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args, Vec::new()).await?).trim_end_matches('\n').to_owned())
    }

    /// Runs a command that answers no by failing.
    pub async fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.attempt(args, Vec::new()).await?;
        Ok(output.status.success().then(|| output.text()))
    }

    /// Runs a command that prints items ended by NUL.
    pub async fn list(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(items(&self.bytes(args, Vec::new()).await?).map(|item| String::from_utf8_lossy(item).into_owned()).collect())
    }

    /// The top of the checkout that the directory is in, if it is in one.
    pub async fn top(&self) -> Result<Option<PathBuf>> {
        if !self.dir.ancestors().any(is_top) {
            return Ok(None);
        }
        self.path("--show-toplevel").await.map(Some)
    }

    /// One of the paths that `rev-parse` knows. One per call, because a path may hold a newline.
    pub async fn path(&self, which: &str) -> Result<PathBuf> {
        Ok(self.run(&["rev-parse", "--path-format=absolute", which]).await?.into())
    }

    pub async fn head(&self) -> Result<Option<String>> {
        self.ask(&["rev-parse", "--verify", "--quiet", "HEAD^{commit}"]).await
    }

    /// The branch that is checked out; `None` for a detached `HEAD`.
    pub async fn branch(&self) -> Result<Option<String>> {
        let reference = self.ask(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        Ok(reference.map(|reference| reference.trim_start_matches("refs/heads/").to_owned()))
    }

    pub async fn is_ancestor(&self, earlier: &str, later: &str) -> Result<bool> {
        Ok(self.ask(&["merge-base", "--is-ancestor", earlier, later]).await?.is_some())
    }

    /// The files that differ from the index, and the untracked ones. Run it at the top of the checkout.
    ///
    /// `git status` and `git add` would run Git in each submodule, with whatever configuration that has.
    /// Each half of the search takes one core, so with `many` files they run side by side.
    async fn stale_files(&self, exclude: Option<&str>, many: bool) -> Result<Vec<StaleFile>> {
        let list = async |kinds: &[&str]| {
            let mut args = [&["ls-files", "-z", "-t", "--exclude-standard"], kinds].concat();
            args.extend(exclude.iter().flat_map(|pattern| ["--exclude", pattern]));
            self.bytes(&args, Vec::new()).await
        };
        let listing = if many {
            <[_; 2]>::from(tokio::try_join!(list(&["--modified"]), list(&["--others"]))?).concat()
        } else {
            list(&["--modified", "--others"]).await?
        };
        let read = |item: &[u8]| Some(StaleFile { untracked: item.first()? == &b'?', name: item.get(2..)?.to_vec() });
        Ok(items(&listing).filter_map(read).collect())
    }

    /// Brings the index up to date with these files, and returns its tree.
    async fn write_tree(&self, files: &[StaleFile]) -> Result<String> {
        // Git will not look at a path that now lies behind a link, even to find it gone.
        let behind_link = |file: &&StaleFile| {
            file.path().ancestors().skip(1).any(|dir| dir != Path::new("") && self.dir.join(dir).is_symlink())
        };
        let (gone, mut rest): (Vec<_>, Vec<_>) = files.iter().partition(behind_link);
        // A file that became a directory must leave the index before what is in it enters.
        rest.sort_by_key(|file| file.untracked);
        for (mode, files) in
            [("--force-remove", gone), ("--remove", rest)].into_iter().filter(|(_, files)| !files.is_empty())
        {
            let names = files.iter().flat_map(|file| file.name.iter().chain(&[0])).copied().collect();
            self.bytes(&["update-index", "--add", mode, "--replace", "-z", "--stdin"], names).await?;
        }
        self.run(&["write-tree", "--missing-ok"]).await
    }

    /// The paths with uncommitted changes, staged or not, and the untracked ones. Run it at the top of the checkout.
    pub async fn dirty_paths(&self) -> Result<Vec<String>> {
        let mut paths = self.list(&["diff-index", "--cached", "--name-only", "-z", "HEAD", "--"]).await?;
        paths.extend(self.stale_files(None, false).await?.iter().map(StaleFile::display));
        paths.sort();
        paths.dedup();
        Ok(paths)
    }
}

struct StaleFile {
    name: Vec<u8>,
    untracked: bool,
}

impl StaleFile {
    fn path(&self) -> &Path {
        platform::path_from_bytes(&self.name)
    }

    fn display(&self) -> String {
        self.path().to_string_lossy().into_owned()
    }

    /// Git lists a nested repository as a directory, without its files.
    fn is_repository(&self) -> bool {
        self.name.ends_with(b"/")
    }
}

pub(super) fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|item| !item.is_empty())
}

/// Copies an index with its time, from which Git tells which files may have changed unnoticed.
fn copy_index(from: &Path, to: &Path) -> std::io::Result<()> {
    let mut source = std::fs::File::open(from)?;
    let mut copy = platform::open_private(to)?;
    copy.set_len(0)?;
    std::io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)
}
