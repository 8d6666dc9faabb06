//! Checkouts, snapshots, worktrees and landing. Nothing here knows of the engine or the store.
//!
//! A [`Repo`] is a project's repository as one request sees it. All that it works out is written
//! to a shadow repository in the home, which borrows the user's objects. Only a commit that is
//! about to get a branch is copied into the user's repository.

mod abridge;
mod advance;
mod changes;
mod checkout;
pub(super) mod clock;
mod commit;
mod completeness;
mod files;
#[cfg(fuzzing)]
pub(super) mod fuzzing;
mod isolate;
mod landing;
mod leftovers;
mod memo;
mod populate;
mod provided;
mod run;
mod shadow;
mod standing;
mod status;
mod survey;
mod sync;
#[cfg(test)]
mod tests;
mod tracker;
mod tree;
mod turn;
mod user_changes;
mod work;
mod worktree;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub(super) use advance::Advance;
pub(super) use changes::PatchFormat;
pub(super) use checkout::Checkout;
pub(super) use files::{remove_all, size_of};
pub(super) use landing::LandingCheckout;
pub(super) use leftovers::Leftovers;
pub(super) use turn::{Baseline, TurnChanges};
pub(super) use work::Work;
pub(super) use worktree::Origin;

use crate::named_locks::NamedLocks;
use crate::process::Host;
use crate::sandbox::Sandbox;
use crate::{ErrorKind, Result};
use run::Git;
use tracker::Tracker;

/// What all the [`Repo`]s of one home share.
#[derive(Default)]
pub(super) struct Shared {
    /// By the directory that is watched.
    trackers: Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<Option<Tracker>>>>>,
    /// Git can fail to list worktrees while one is being added or removed.
    worktree_list: tokio::sync::Mutex<()>,
    memo: Arc<memo::Memo>,
    /// By shadow repository.
    keeping: NamedLocks,
    compaction: tokio::sync::Mutex<()>,
    /// The stamp of each project's targets when they were last noticed to move.
    targets: Mutex<HashMap<(PathBuf, String), String>>,
}

/// A project's repository, seen from one of the user's checkouts.
#[derive(Clone)]
pub(super) struct Repo {
    /// Its directory is the project's, in that checkout.
    host: Host,
    home: PathBuf,
    /// The project's directory in the home.
    data: PathBuf,
    shared: Arc<Shared>,
    /// Whether a scan may go by a survey, which misses a change of Git's settings.
    surveys: bool,
}

impl Repo {
    pub fn new(host: Host, home: &Path, data: PathBuf, shared: Arc<Shared>) -> Self {
        Self {
            host,
            home: home.to_owned(),
            data,
            shared,
            surveys: false,
        }
    }

    /// For the scans around a turn, which ask what happened to the files and not to the rules.
    fn surveying(&self) -> Self {
        Self {
            surveys: true,
            ..self.clone()
        }
    }

    /// The project's directory in the user's checkout.
    pub fn dir(&self) -> &Path {
        self.host.dir()
    }

    /// What the project's confined programs may write.
    pub fn sandbox(&self) -> &Sandbox {
        self.host.sandbox()
    }

    /// The user's checkout.
    pub fn checkout(&self) -> Result<Checkout> {
        Checkout::containing(self.dir()).ok_or_else(|| {
            ErrorKind::Invalid
                .because(format!(
                    "{} is not in a Git repository",
                    self.dir().display()
                ))
                .with_hint("Run `git init` there, and commit.")
        })
    }

    /// Git in the user's checkout, for commands that read no file there.
    fn git(&self) -> Result<Git> {
        Ok(self.checkout()?.git(&self.host))
    }

    /// The last commit of a branch, if there is such a branch.
    pub async fn tip(&self, branch: &str) -> Result<Option<String>> {
        self.git()?.tip(branch).await
    }

    /// Like [`tip`](Self::tip), for a name that the user gave, which could be any revision.
    pub async fn branch_tip(&self, name: &str) -> Result<Option<String>> {
        let reference = format!("refs/heads/{name}");
        self.git()?
            .ask(&["show-ref", "--verify", "--hash", &reference])
            .await
    }

    /// The commit that a revision names, if it names one.
    pub async fn commit_named(&self, revision: &str) -> Result<Option<String>> {
        self.git()?.commit_named(revision).await
    }

    /// The branch of the user's checkout; `None` for a detached `HEAD`.
    pub async fn current_branch(&self) -> Result<Option<String>> {
        self.git()?.branch().await
    }
}

/// The first few paths, for a message.
pub(super) fn some_of(paths: &[String]) -> String {
    const SHOWN: usize = 20;
    if paths.len() <= SHOWN {
        return paths.join(", ");
    }
    format!(
        "{} and {} more",
        paths[..SHOWN].join(", "),
        paths.len() - SHOWN
    )
}
