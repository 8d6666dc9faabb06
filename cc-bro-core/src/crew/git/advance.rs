//! Moving a branch of the user's, with the index and the files of the checkout that has it.
//!
//! One Git command does it all, and goes on if cc-bro dies. Should that command fail half way,
//! copies made beforehand put everything back, at once or at the next opportunity.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::checkout::read_pointer;
use super::provided::Provided;
use super::run::Git;
use super::tracker::Subject;
use super::tree::Entry;
use super::{Checkout, Repo, files, some_of};
use crate::{ErrorKind, Result, ResultExt, platform};

/// Git has taken its lock on the index within this time of its start.
const LOCKING_TIME: Duration = Duration::from_secs(10);

/// How an attempt to move a branch ended.
#[derive(Debug, PartialEq, Eq)]
pub(in crate::crew) enum Advance {
    Moved,
    /// Someone else moved the branch first, and nothing was changed.
    Overtaken,
}

/// A move that has begun. It lies beside the copies of the files that it replaces.
#[derive(Serialize, Deserialize)]
struct Journal {
    top: PathBuf,
    branch: String,
    old: String,
    new: String,
}

impl Repo {
    /// The checkout that has `branch` checked out, if any has.
    pub async fn holder_of(&self, branch: &str) -> Result<Option<Checkout>> {
        let listing = {
            let _list = self.shared.worktree_list.lock().await;
            self.git()?
                .list(&["worktree", "list", "--porcelain", "-z"])
                .await?
        };
        let user = self.checkout()?;
        let reference = format!("refs/heads/{branch}");
        let mut checkout = None;
        for line in &listing {
            if let Some(top) = line.strip_prefix("worktree ") {
                // Git gives the Git directory for a main checkout that keeps it elsewhere.
                let is_user = Path::new(top) == user.git_dir;
                checkout = Checkout::at(if is_user { &user.top } else { Path::new(top) });
            }
            let Some(checkout) = &checkout else {
                continue;
            };
            let is_rebasing = ["rebase-merge", "rebase-apply"].iter().any(|dir| {
                let name = read_pointer(&checkout.git_dir.join(dir).join("head-name"));
                name.as_ref() == Some(&reference)
            });
            if is_rebasing || line.strip_prefix("branch ") == Some(&reference) {
                return Ok(Some(checkout.clone()));
            }
        }
        Ok(None)
    }

    /// The paths in `holder` with edits that its commit, `tip`, lacks.
    pub async fn uncommitted_paths(&self, holder: &Checkout, tip: &str) -> Result<Vec<PathBuf>> {
        if holder.is_merging() {
            let place = holder.top.display();
            return Err(ErrorKind::Conflict
                .because(format!("{place} is in the middle of a merge or a rebase"))
                .with_hint("Finish or abort it, then try again."));
        }
        let dir = holder.top.join(self.checkout()?.prefix_of(self.dir()));
        let subject = Subject {
            checkout: holder,
            dir: Some(&dir),
            provided: &Provided::default(),
        };
        let git = holder.git(&self.host);
        let staged = ["diff-index", "--cached", "--name-only", "-z", tip, "--"];
        let (scan, staged) = tokio::try_join!(self.scan(subject), git.list(&staged))?;
        let edited = self.shadow().delta(tip, &scan.snapshot.tree).await?;
        let edited = edited.into_iter().filter(|entry| !entry.new.is_submodule());
        let others = staged.into_iter().chain(scan.snapshot.unread.into_keys());
        Ok(edited
            .map(|entry| entry.path)
            .chain(others.map(Into::into))
            .collect())
    }

    /// Refuses if going from `old` to `new` would overwrite `uncommitted` paths or ignored files.
    pub async fn require_room(
        &self,
        holder: &Checkout,
        uncommitted: &[PathBuf],
        old: &str,
        new: &str,
    ) -> Result<()> {
        let incoming = self.shadow().delta(old, new).await?;
        let paths: HashSet<&Path> = incoming.iter().map(|entry| entry.path.as_path()).collect();
        let dirs: HashSet<&Path> = paths
            .iter()
            .flat_map(|path| path.ancestors().skip(1))
            .collect();
        let mut overlap = BTreeSet::new();
        for path in uncommitted {
            if dirs.contains(path.as_path()) || path.ancestors().any(|part| paths.contains(part)) {
                overlap.insert(path.to_string_lossy().into_owned());
            }
        }
        for entry in incoming.iter().filter(|entry| !entry.old.is_present()) {
            if files::is_present(&holder.top, &entry.path) && !holder.top.join(&entry.path).is_dir()
            {
                overlap.insert(entry.name());
            }
        }
        if overlap.is_empty() {
            return Ok(());
        }
        Err(ErrorKind::Conflict
            .because(format!(
                "the merge would overwrite your uncommitted changes to {}; nothing was changed",
                some_of(&Vec::from_iter(overlap))
            ))
            .with_hint("Commit or stash them, then merge again."))
    }

    /// Moves `branch` from `old`, or from nothing, to the published commit `new`.
    ///
    /// On an error, also when `give_up` ends the wait for a filter, nothing has changed.
    pub async fn advance(
        &self,
        branch: &str,
        old: Option<&str>,
        new: &str,
        reason: &str,
        give_up: impl Future<Output = crate::Error>,
    ) -> Result<Advance> {
        let holder = self.holder_of(branch).await?;
        if self.tip(branch).await?.as_deref() != old {
            return Ok(Advance::Overtaken);
        }
        let outcome = match (holder, old) {
            (Some(holder), Some(old)) => {
                let journal = Journal {
                    top: holder.top.clone(),
                    branch: branch.to_owned(),
                    old: old.to_owned(),
                    new: new.to_owned(),
                };
                self.fast_forward(&holder, &journal, reason, give_up).await
            }
            _ => {
                let reference = format!("refs/heads/{branch}");
                let args = [
                    "update-ref",
                    "-m",
                    reason,
                    &reference,
                    new,
                    old.unwrap_or_default(),
                ];
                self.git()?.detached().run(&args).await.map(drop)
            }
        };
        match outcome {
            Ok(()) => Ok(Advance::Moved),
            Err(_) if self.tip(branch).await?.as_deref() != old => Ok(Advance::Overtaken),
            Err(error) if error.kind == ErrorKind::Invalid => {
                Err(error.with_kind(ErrorKind::Blocked))
            }
            Err(error) => Err(error),
        }
    }

    async fn fast_forward(
        &self,
        holder: &Checkout,
        journal: &Journal,
        reason: &str,
        give_up: impl Future<Output = crate::Error>,
    ) -> Result<()> {
        require_unlocked(holder, &journal.branch)?;
        let entries = self.shadow().delta(&journal.old, &journal.new).await?;
        self.back_up(journal, entries).await?;

        let args = [
            "merge",
            "--quiet",
            "--ff-only",
            "--no-squash",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-verify-signatures",
            &journal.new,
        ];
        let git = self
            .git_in(holder)
            .with("GIT_REFLOG_ACTION", reason)
            .detached();
        let (host, launch) = git.launch(&args);
        let outcome = tokio::select! {
            output = launch.output() => output,
            error = give_up => Err(error),
        };
        let error = match outcome {
            Ok(output) if output.status.success() => {
                host.forget_processes();
                return self.discard_journal().await;
            }
            Ok(output) => {
                if output.status.code().is_none() {
                    // Git was killed, so its locks are left, and there were none before it.
                    for lock in locks(holder, &journal.branch) {
                        files::remove_all(&lock).await?;
                    }
                }
                git.failure(&args, &output)
            }
            Err(error) => error,
        };
        host.end_processes().await;
        if self.tip(&journal.branch).await?.as_ref() == Some(&journal.new) {
            return self.discard_journal().await;
        }
        self.roll_back(holder, journal).await?;
        if error.kind == ErrorKind::Invalid {
            // Git may have refused for an edit that was made while the check ran.
            let uncommitted = self.uncommitted_paths(holder, &journal.old).await?;
            self.require_room(holder, &uncommitted, &journal.old, &journal.new)
                .await?;
        }
        Err(error)
    }

    fn git_in(&self, holder: &Checkout) -> Git {
        let writable = [
            holder.top.clone(),
            holder.git_dir.clone(),
            holder.common_dir.clone(),
        ];
        holder.git(&self.host).confined(writable)
    }

    fn journal_dir(&self) -> PathBuf {
        self.data.join("journal")
    }

    /// Whether a move of a branch was cut short, or is under way.
    pub fn has_journal(&self) -> bool {
        self.journal_dir().exists()
    }

    async fn back_up(&self, journal: &Journal, entries: Vec<Entry>) -> Result<()> {
        let dir = self.journal_dir();
        let top = journal.top.clone();
        let copy = move || {
            files::remove(&dir)?;
            platform::create_private_dir(&dir)?;
            for path in entries.iter().map(|entry| &entry.path) {
                if is_file_or_link(&top, path) {
                    files::copy(&top.join(path), &dir.join("files").join(path))?;
                }
            }
            io::Result::Ok(())
        };
        let doing = "cannot back up the files that the merge replaces";
        crate::sync::blocking(move || copy().or_fail(ErrorKind::Store, doing)).await?;
        files::write_json(&self.journal_dir().join("move.json"), journal)
    }

    /// The branch has moved, so a journal that stays is only found to be finished later.
    async fn discard_journal(&self) -> Result<()> {
        if let Err(error) = files::remove_all(&self.journal_dir()).await {
            tracing::warn!(%error, "cannot remove the journal of a merge");
        }
        Ok(())
    }

    /// Undoes a move that a crash cut short. No merge of this project may be running.
    pub async fn recover(&self) -> Result<()> {
        let journal: Option<Journal> = files::read_json(&self.journal_dir().join("move.json"))?;
        if let Some(journal) = journal
            && let Some(holder) = Checkout::at(&journal.top)
        {
            let commit = journal.new.clone();
            if crate::sync::blocking(move || Ok(platform::is_argument(&commit))).await? {
                let error = ErrorKind::Busy.because("Git is still at work on an earlier merge");
                return Err(error.with_hint("Merge again once it has ended."));
            }
            self.remove_own_locks(&holder, &journal.branch).await?;
            require_unlocked(&holder, &journal.branch)?;
            let head = holder.git(&self.host).commit_named("HEAD").await?;
            if head.as_ref() == Some(&journal.old) {
                return self.roll_back(&holder, &journal).await;
            }
        }
        self.discard_journal().await
    }

    /// Removes the locks that our Git left when it died: those that are as old as the journal,
    /// unless the user has a Git at work in `holder`, such as a commit that waits for its message.
    async fn remove_own_locks(&self, holder: &Checkout, branch: &str) -> Result<()> {
        let top = holder.top.clone();
        let processes = crate::sync::blocking(move || Ok(platform::processes_in(&top))).await?;
        if processes.iter().any(|(_, name)| name == "git") {
            return Ok(());
        }
        let began = files::last_change(&self.journal_dir().join("move.json"));
        for lock in locks(holder, branch) {
            let age = files::last_change(&lock).zip(began);
            let age = age.and_then(|(locked, began)| locked.duration_since(began).ok());
            if age.is_some_and(|age| age < LOCKING_TIME) {
                files::remove_all(&lock).await?;
            }
        }
        Ok(())
    }

    /// Puts back the index, and the files that the user has not edited since the move began.
    async fn roll_back(&self, holder: &Checkout, journal: &Journal) -> Result<()> {
        let git = self.git_in(holder);
        let copies = self.journal_dir().join("files");
        let began = files::last_change(&self.journal_dir().join("move.json"));
        let mut written = Vec::new();
        for entry in self.shadow().delta(&journal.old, &journal.new).await? {
            let file = holder.top.join(&entry.path);
            let is_there = is_file_or_link(&holder.top, &entry.path);
            if is_there && files::last_change(&file) < began {
                continue;
            }
            if is_there && !self.is_written_by_git(holder, &entry).await? {
                continue;
            }
            written.push(entry.path);
        }
        let top = holder.top.clone();
        let doing = format!(
            "cannot put back your files; copies are in {}",
            copies.display()
        );
        crate::sync::blocking(move || {
            restore(&top, &copies, &written).or_fail(ErrorKind::Store, doing)
        })
        .await?;
        if files::last_change(&holder.git_dir.join("index")) >= began {
            git.run(&["read-tree", "-m", "-i", &journal.new, &journal.old])
                .await?;
        }
        self.discard_journal().await
    }

    /// Whether a file in `holder` has the new content of `entry`, or as much as Git got to write.
    async fn is_written_by_git(&self, holder: &Checkout, entry: &Entry) -> Result<bool> {
        let file = holder.top.join(&entry.path);
        if file.is_symlink() {
            return Ok(true);
        }
        if !entry.new.is_present() || entry.new.is_submodule() {
            return Ok(false);
        }
        let doing = format!("cannot read {}", file.display());
        let content = tokio::fs::read(&file)
            .await
            .or_fail(ErrorKind::Store, doing)?;
        let args = ["cat-file", "blob", &entry.new.id];
        let blob = self.shadow().bytes(&args, Vec::new()).await?;
        // Git may have converted the line ends.
        let mut expected = blob.iter().filter(|byte| **byte != b'\r');
        let mut found = content.iter().filter(|byte| **byte != b'\r');
        if found.all(|byte| expected.next() == Some(byte)) {
            return Ok(true);
        }
        let hash = [Path::new("hash-object"), Path::new("--"), &entry.path];
        Ok(self.git_in(holder).run(&hash).await? == entry.new.id)
    }
}

fn is_file_or_link(top: &Path, path: &Path) -> bool {
    let entry = top.join(path).symlink_metadata();
    entry.is_ok_and(|entry| entry.is_file() || entry.is_symlink())
        && !files::is_behind_link(top, path)
}

/// Makes each of `paths` under `top` as it is under `copies`, where it may be absent.
fn restore(top: &Path, copies: &Path, paths: &[PathBuf]) -> io::Result<()> {
    for path in paths.iter().filter(|path| is_file_or_link(top, path)) {
        std::fs::remove_file(top.join(path))?;
        for dir in path.ancestors().skip(1).filter(|dir| *dir != Path::new("")) {
            let was_there = copies
                .join(dir)
                .symlink_metadata()
                .is_ok_and(|it| it.is_dir());
            if was_there || std::fs::remove_dir(top.join(dir)).is_err() {
                break;
            }
        }
    }
    for path in paths.iter().filter(|path| is_file_or_link(copies, path)) {
        files::copy(&copies.join(path), &top.join(path))?;
    }
    Ok(())
}

fn locks(holder: &Checkout, branch: &str) -> [PathBuf; 4] {
    [
        holder.git_dir.join("index.lock"),
        holder.git_dir.join("HEAD.lock"),
        holder.git_dir.join("ORIG_HEAD.lock"),
        holder.common_dir.join(format!("refs/heads/{branch}.lock")),
    ]
}

/// Git would find a locked branch only after it had changed the files.
fn require_unlocked(holder: &Checkout, branch: &str) -> Result<()> {
    match locks(holder, branch).iter().find(|lock| lock.exists()) {
        None => Ok(()),
        Some(lock) => Err(ErrorKind::Blocked
            .because(format!(
                "{} exists, so Git cannot move {branch}",
                lock.display()
            ))
            .with_hint("If no Git command is running there, delete that file. Then merge again.")),
    }
}
