//! Running the `git` program.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::memo::{Memo, is_object_id};
use crate::process::{Host, Launch, Output};
use crate::{Access, Error, ErrorKind, Result};

/// Hooks can live in the checkout, and the next four start programs or daemons of their own.
const OPTIONS: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "core.safecrlf=false",
    "core.quotePath=false",
    "log.showSignature=false",
];

/// Other `GIT_` variables would change what a command means, or which repository it finds.
const KEPT_VARIABLES: [&str; 7] = [
    "GIT_AUTHOR_",
    "GIT_COMMITTER_",
    "GIT_CONFIG",
    "GIT_EXEC_PATH",
    "GIT_ASKPASS",
    "GIT_SS",
    "GIT_LFS",
];

/// Git, in one directory.
#[derive(Clone)]
pub(super) struct Git {
    host: Host,
    dir: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    options: Vec<OsString>,
    memo: Option<Arc<Memo>>,
}

impl Git {
    pub fn new(host: &Host, dir: &Path) -> Self {
        let is_kept = |name: &OsStr| {
            let name = name.to_string_lossy();
            !name.starts_with("GIT_") || KEPT_VARIABLES.iter().any(|kept| name.starts_with(kept))
        };
        Self {
            host: host.keeping_variables(is_kept),
            dir: dir.to_owned(),
            variables: Vec::new(),
            options: OPTIONS.map(OsString::from).into(),
            memo: None,
        }
        // A fetch for a partial clone runs programs that the repository's settings name.
        .with("GIT_ALLOW_PROTOCOL", "")
        .with("GIT_OPTIONAL_LOCKS", "0")
        .with("GIT_TERMINAL_PROMPT", "0")
        .with("GIT_LITERAL_PATHSPECS", "1")
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Sets an environment variable.
    pub fn with(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// Overrides a setting, given as `key=value`.
    pub fn setting(mut self, setting: impl Into<OsString>) -> Self {
        self.options.push(setting.into());
        self
    }

    /// Lets Git write only under `paths`, and with that lets it fetch.
    ///
    /// Every command that reads or writes a checkout's files needs this: it may run a filter or a
    /// merge driver, which a worker could have planted or rewritten.
    pub fn confined(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.variables
            .retain(|(name, _)| *name != "GIT_ALLOW_PROTOCOL");
        self.host = self.host.allowing(paths).confined(Access::ReadOnly);
        self
    }

    /// Keeps other programs that Git starts by name, such as `gpg`, from being a worker's.
    pub fn with_trusted_path(self) -> Self {
        let path = self.host.trusted_path();
        self.with("PATH", path)
    }

    /// Lets Git finish even if this process dies, and the next one ends what it left behind.
    pub fn detached(mut self) -> Self {
        self.host = self.host.unmarked();
        self
    }

    /// The host kills Git when it is dropped.
    pub fn launch(&self, args: &[impl AsRef<OsStr>]) -> (Host, Launch) {
        let host = self.host.branch();
        let mut launch = host.launch_trusted("git").dir(&self.dir);
        for (name, value) in &self.variables {
            launch = launch.env(name, value);
        }
        for option in &self.options {
            launch = launch.arg("-c").arg(option);
        }
        (host, launch.args(args))
    }

    /// Runs a command whose failure the caller will judge.
    pub async fn attempt(&self, args: &[impl AsRef<OsStr>], stdin: Vec<u8>) -> Result<Output> {
        let (host, launch) = self.launch(args);
        let output = launch.output_with(stdin).await?;
        if output.status.success() || output.status.code() == Some(1) {
            host.forget_processes();
        } else {
            host.end_processes().await;
        }
        Ok(output)
    }

    pub async fn bytes(&self, args: &[impl AsRef<OsStr>], stdin: Vec<u8>) -> Result<Vec<u8>> {
        let output = self.attempt(args, stdin).await?;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(self.failure(args, &output))
        }
    }

    /// Lets [`recall`](Self::recall) use `memo`. The settings of this Git must never change.
    pub fn remembering(mut self, memo: &Arc<Memo>) -> Self {
        self.memo = Some(Arc::clone(memo));
        self
    }

    /// Runs a command whose answer depends only on `objects`, unless it has been run before.
    pub async fn recall(&self, args: &[&str], objects: &[&str]) -> Result<Arc<[u8]>> {
        let ask = self.bytes(args, Vec::new());
        match &self.memo {
            Some(memo) if objects.iter().all(|name| is_object_id(name)) => {
                let question = format!("{}\0{}", self.dir.display(), args.join("\0"));
                memo.get_or_ask(question, ask).await
            }
            _ => Ok(ask.await?.into()),
        }
    }

    pub fn failure(&self, args: &[impl AsRef<OsStr>], output: &Output) -> Error {
        let command = args.first().map(AsRef::as_ref).unwrap_or_default();
        let mut cause = output.stderr.clone();
        if cause.is_empty() {
            cause = output.status.to_string();
        }
        let place = self.dir.display();
        ErrorKind::Invalid
            .because(format!(
                "`git {}` failed in {place}: {cause}",
                command.display()
            ))
            .with_hint("Deal with what Git reports, then try again.")
    }

    /// Runs a command with some input for its text, without the last newline.
    pub async fn feed(&self, args: &[impl AsRef<OsStr>], stdin: Vec<u8>) -> Result<String> {
        let bytes = self.bytes(args, stdin).await?;
        Ok(String::from_utf8_lossy(&bytes)
            .trim_end_matches('\n')
            .to_owned())
    }

    /// Runs a command for its text, without the last newline.
    pub async fn run(&self, args: &[impl AsRef<OsStr>]) -> Result<String> {
        self.feed(args, Vec::new()).await
    }

    /// Runs a command that answers no by failing.
    pub async fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.attempt(args, Vec::new()).await?;
        match output.status.code() {
            Some(0) => Ok(Some(output.text())),
            Some(_) => Ok(None),
            None => Err(self.failure(args, &output)),
        }
    }

    /// Runs a command that prints items ended by NUL.
    pub async fn list(&self, args: &[impl AsRef<OsStr>]) -> Result<Vec<String>> {
        let bytes = self.bytes(args, Vec::new()).await?;
        Ok(items(&bytes).map(lossy).collect())
    }

    /// The commit that `name` stands for, if there is one.
    pub async fn commit_named(&self, name: &str) -> Result<Option<String>> {
        let name = format!("{name}^{{commit}}");
        self.ask(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &name,
        ])
        .await
    }

    pub async fn tip(&self, branch: &str) -> Result<Option<String>> {
        self.commit_named(&format!("refs/heads/{branch}")).await
    }

    pub async fn tree_of(&self, commit: &str) -> Result<String> {
        let args = ["rev-parse", "--verify", &format!("{commit}^{{tree}}")];
        Ok(lossy(self.recall(&args, &[commit]).await?.trim_ascii_end()))
    }

    /// The branch that is checked out; `None` for a detached `HEAD`.
    pub async fn branch(&self) -> Result<Option<String>> {
        let reference = self.ask(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        Ok(reference.and_then(|name| name.strip_prefix("refs/heads/").map(Into::into)))
    }

    pub async fn is_ancestor(&self, earlier: &str, later: &str) -> Result<bool> {
        if earlier == later {
            return Ok(true);
        }
        let answer = self
            .ask(&["merge-base", "--is-ancestor", earlier, later])
            .await?;
        Ok(answer.is_some())
    }

    pub async fn is_enabled(&self, key: &str) -> Result<bool> {
        let value = self.ask(&["config", "--type=bool", key]).await?;
        Ok(value.as_deref() == Some("true"))
    }
}

pub(super) fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|byte| *byte == 0)
        .filter(|item| !item.is_empty())
}

pub(super) fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Paths as `-z --stdin` reads them.
pub(super) fn nul_ended(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for path in paths {
        bytes.extend(path.as_ref().as_os_str().as_encoded_bytes());
        bytes.push(0);
    }
    bytes
}

/// A path in quotes, as a configuration file and a list of alternates both read it.
pub(super) fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    let escaped = path
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', r"\n");
    format!("\"{escaped}\"")
}
