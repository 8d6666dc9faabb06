//! Running the `git` program without running anything that a worker could have planted.

mod changes;
mod index;
mod snapshot;
mod tracker;
mod work;
mod worktree;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

pub(super) use snapshot::{Snapshots, Trackers};
pub(super) use work::OpenWorktree;

use crate::process::{Host, Launch, Output};
use crate::{Env, ErrorKind, Result};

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
const KEPT_VARIABLES: [&str; 6] = [
    "GIT_AUTHOR_",
    "GIT_COMMITTER_",
    "GIT_CONFIG",
    "GIT_EXEC_PATH",
    "GIT_SS",
    "GIT_LFS",
];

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
            !name.starts_with("GIT_")
                || KEPT_VARIABLES.iter().any(|prefix| name.starts_with(prefix))
        };
        let env: Env = env.iter().filter(|(name, _)| kept(name)).collect();
        Self {
            env: env
                .with("GIT_OPTIONAL_LOCKS", "0")
                .with("GIT_TERMINAL_PROMPT", "0"),
            dir: dir.to_owned(),
        }
    }

    pub fn at(&self, dir: &Path) -> Self {
        Self {
            dir: dir.to_owned(),
            ..self.clone()
        }
    }

    pub fn with(&self, name: &str, value: impl Into<OsString>) -> Self {
        Self {
            env: self.env.clone().with(name, value),
            dir: self.dir.clone(),
        }
    }

    /// Git is not marked as the home's, so that after a crash it finishes what it was writing.
    fn launch(&self, args: &[&str]) -> (Host, Launch) {
        let host = Host::new(self.env.clone(), &self.dir, &self.dir);
        let mut launch = host
            .launch("git")
            .args(SAFE_OPTIONS.iter().flat_map(|option| ["-c", option]))
            .args(args);
        // A host passes on no variable that locates a repository.
        for name in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
            if let Some(value) = self.env.get(name) {
                launch = launch.env(name, value);
            }
        }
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
            .because(format!(
                "`git {command}` failed in {}: {}",
                self.dir.display(),
                output.stderr
            ))
            .with_hint("Deal with what Git reports, then run the command again."))
    }

    /// Runs a command for its text, without the last newline.
    pub async fn run(&self, args: &[&str]) -> Result<String> {
        Ok(
            String::from_utf8_lossy(&self.bytes(args, Vec::new()).await?)
                .trim_end_matches('\n')
                .to_owned(),
        )
    }

    /// Runs a command that answers no by failing.
    pub async fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.attempt(args, Vec::new()).await?;
        Ok(output.status.success().then(|| output.text()))
    }

    /// Runs a command that prints items ended by NUL.
    pub async fn list(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(items(&self.bytes(args, Vec::new()).await?)
            .map(|item| String::from_utf8_lossy(item).into_owned())
            .collect())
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
        Ok(self
            .run(&["rev-parse", "--path-format=absolute", which])
            .await?
            .into())
    }

    pub async fn head(&self) -> Result<Option<String>> {
        self.ask(&["rev-parse", "--verify", "--quiet", "HEAD^{commit}"])
            .await
    }

    /// The branch that is checked out; `None` for a detached `HEAD`.
    pub async fn branch(&self) -> Result<Option<String>> {
        let reference = self.ask(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        Ok(reference.map(|reference| reference.trim_start_matches("refs/heads/").to_owned()))
    }

    pub async fn is_ancestor(&self, earlier: &str, later: &str) -> Result<bool> {
        Ok(self
            .ask(&["merge-base", "--is-ancestor", earlier, later])
            .await?
            .is_some())
    }
}

pub(super) fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|byte| *byte == 0)
        .filter(|item| !item.is_empty())
}

/// The first few paths, for a message.
pub(super) fn some_of(paths: &[String]) -> String {
    const SHOWN: usize = 20;
    let rest = paths
        .len()
        .checked_sub(SHOWN + 1)
        .map(|more| format!(" and {} more", more + 1));
    paths[..paths.len().min(SHOWN)].join(", ") + &rest.unwrap_or_default()
}
