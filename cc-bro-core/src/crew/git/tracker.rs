//! Recording a checkout's files as a tree, through an index of our own.
//!
//! Git runs with the user's settings, so that it agrees with theirs on filters and on what is
//! ignored. It writes only to the shadow repository.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::provided::Provided;
use super::run::{Git, items, nul_ended};
use super::status::Status;
use super::survey::{Survey, Surveyor};
use super::{Checkout, Repo, files};
use crate::crew::model::Snapshot;
use crate::sync::{blocking, lock};
use crate::token::digest;
use crate::transport::Placeholders;
use crate::{ErrorKind, Result, ResultExt, platform};

/// In the user's checkout, an untracked file above this size is noted by its stamp, not copied.
const LARGE_BYTES: u64 = 4 << 20;

/// An index above this size lists too many files for a [`Survey`] to be worth beginning.
const SMALL_INDEX_BYTES: u64 = 256 << 10;

/// With these, nothing but a file's own stamp can make Git take it for unchanged.
const SETTINGS: [&str; 9] = [
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.checkStat=default",
    "core.trustCtime=true",
    "index.sparse=false",
    "index.skipHash=true",
    "sparse.expectFilesOutsideOfPatterns=false",
    "status.showStash=false",
];

/// A checkout at one moment.
pub(super) struct Scan {
    pub snapshot: Snapshot,
    pub head: Option<String>,
    pub branch: Option<String>,
    /// Ignored files, and ignored directories with a final slash.
    pub ignored: BTreeSet<String>,
    /// Provided files that no rule ignores, and that were left out all the same.
    pub withheld: Vec<String>,
}

/// What to scan.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub checkout: &'a Checkout,
    /// The project's directory in the user's checkout. `None` for a ticket's worktree, all of
    /// whose files would land, and so are read whatever their size.
    pub dir: Option<&'a Path>,
    pub provided: &'a Provided,
}

/// What is remembered of one checkout between scans.
pub(super) struct Tracker {
    index: PathBuf,
    scope: PathBuf,
    /// The stamps of what our index was made from.
    seed: Option<String>,
    /// The tree of our index.
    tree: Option<String>,
    /// What `git status` would say of our index, for as long as `survey` holds.
    status: Status,
    survey: Option<Survey>,
}

impl Repo {
    pub(super) async fn scan(&self, subject: Subject<'_>) -> Result<Scan> {
        let key = subject.dir.unwrap_or(&subject.checkout.top);
        let slot = Arc::clone(
            lock(&self.shared.trackers)
                .entry(key.to_owned())
                .or_default(),
        );
        let mut slot = slot.lock().await;
        // It is put back only after success, so any failure or cancellation starts afresh.
        let mut tracker = match slot.take() {
            Some(tracker) if tracker.index.exists() => tracker,
            _ => self.open_tracker(key, subject).await?,
        };
        let scan = tracker.scan(self, subject).await?;
        *slot = Some(tracker);
        Ok(scan)
    }

    /// Drops the index of a directory that is gone, or has moved. Its snapshots stay.
    pub fn forget(&self, dir: &Path) {
        lock(&self.shared.trackers).remove(dir);
        if let Err(error) = files::remove(&self.index_path(dir)) {
            tracing::debug!(%error, "cannot remove an index");
        }
    }

    fn index_path(&self, dir: &Path) -> PathBuf {
        let name = digest(dir.as_os_str().as_encoded_bytes());
        self.shadow_dir().join("indexes").join(name)
    }

    async fn open_tracker(&self, key: &Path, subject: Subject<'_>) -> Result<Tracker> {
        self.open_shadow().await?;
        let index = self.index_path(key);
        files::remove(&index.with_extension("lock"))
            .or_fail(ErrorKind::Store, "cannot set up snapshots")?;
        let mut scope = PathBuf::new();
        if let Some(dir) = subject.dir {
            scope = self.scope(subject.checkout, dir).await?;
        }
        Ok(Tracker {
            index,
            scope,
            seed: None,
            tree: None,
            status: Status::default(),
            survey: None,
        })
    }

    /// Whether the user's home directory is in `checkout`, as with a repository of dotfiles.
    pub(super) fn holds_home_dir(&self, checkout: &Checkout) -> bool {
        let home = self.host.env().get("HOME").map(Path::new);
        let home = home.and_then(|home| home.canonicalize().ok());
        home.is_some_and(|home| home.starts_with(&checkout.top))
    }

    /// The part of `checkout` that has to do with the project in `dir`; empty for all of it.
    ///
    /// The rest of a home directory has not, nor has a repository that merely lies around it.
    pub(super) async fn scope(&self, checkout: &Checkout, dir: &Path) -> Result<PathBuf> {
        let prefix = checkout.prefix_of(dir);
        if prefix == Path::new("") {
            return Ok(PathBuf::new());
        }
        if self.holds_home_dir(checkout) {
            return Ok(prefix.to_owned());
        }
        let committed = format!("HEAD:{}", prefix.display());
        let args = ["rev-parse", "--verify", "--quiet", &committed];
        match checkout.git(&self.host).ask(&args).await? {
            Some(_) => Ok(PathBuf::new()),
            None => Ok(prefix.to_owned()),
        }
    }
}

impl Tracker {
    async fn scan(&mut self, repo: &Repo, subject: Subject<'_>) -> Result<Scan> {
        let Subject { checkout, .. } = subject;
        let top = &checkout.top;
        let indexes = repo.shadow_dir().join("indexes");
        let git = SETTINGS
            .into_iter()
            .fold(repo.overlay(checkout), Git::setting)
            .with("GIT_INDEX_FILE", &self.index)
            .with("GIT_OPTIONAL_LOCKS", "1")
            .confined([repo.shadow_objects(), indexes, checkout.lfs_dir()]);
        let is_large = |path: &PathBuf| {
            let file = top.join(path).symlink_metadata();
            subject.dir.is_some() && file.is_ok_and(|file| file.len() > LARGE_BYTES)
        };

        self.follow_index(&git, checkout).await?;
        let mut is_current = false;
        if let Some(edited) = self.survey(repo, checkout).await?
            && !edited.iter().any(is_large)
        {
            is_current = self.take_in(&git, edited).await?;
        }
        let mut status = if is_current {
            std::mem::take(&mut self.status)
        } else {
            git.status(&self.scope, &repo.home).await?
        };
        // Our index also holds untracked files, which must leave it once they are large or ignored.
        let mut stale = status.modified.iter().chain(&status.untracked);
        let has_new_rules = stale.any(|path| path.ends_with(".gitignore"));
        if self.tree.is_some() && (has_new_rules || status.modified.iter().any(is_large)) {
            self.seed = None;
            self.follow_index(&git, checkout).await?;
            status = git.status(&self.scope, &repo.home).await?;
        } else if is_current && let Some(survey) = &mut self.survey {
            survey.forget_directories();
        }

        let mut left_out: BTreeSet<PathBuf> = status.untracked.iter().cloned().collect();
        Placeholders::leave_out(&repo.home.join("workers"), top, &mut status.untracked);
        let mut unread = std::mem::take(&mut status.nested);
        let mut withheld = Vec::new();
        for path in std::mem::take(&mut status.untracked) {
            if subject.provided.covers(top, &path) {
                withheld.push(path.to_string_lossy().into_owned());
            } else if is_large(&path) {
                unread.push(path);
            } else {
                left_out.remove(&path);
                status.untracked.push(path);
            }
        }
        unread.retain(|path| !subject.provided.covers(top, path));
        status
            .modified
            .retain(|path| !subject.provided.is_idle_submodule(top, path));

        let tree = match self.tree.take() {
            Some(tree) if status.modified.is_empty() && status.untracked.is_empty() => tree,
            _ => write_tree(&git, &status).await?,
        };
        self.tree = Some(tree.clone());
        self.status = Status {
            head: status.head.clone(),
            branch: status.branch.clone(),
            untracked: left_out.into_iter().collect(),
            ignored: status.ignored.clone(),
            ..Status::default()
        };
        let mut stamps = BTreeMap::new();
        for path in unread {
            let stamp = platform::file_stamp(&top.join(&path)).unwrap_or_default();
            stamps.insert(path.to_string_lossy().into_owned(), stamp);
        }
        Ok(Scan {
            snapshot: Snapshot {
                tree,
                unread: stamps,
                has_submodules: top
                    .join(".gitmodules")
                    .metadata()
                    .is_ok_and(|file| file.len() > 0),
            },
            head: status.head,
            branch: status.branch,
            ignored: status.ignored,
            withheld,
        })
    }

    fn is_small(&self) -> bool {
        let index = self.index.metadata();
        index.is_ok_and(|index| index.len() <= SMALL_INDEX_BYTES)
    }

    /// The files edited since the last scan, if it is known that nothing else has changed. Call it
    /// before Git looks: what changes in between is then found by the next survey.
    async fn survey(&mut self, repo: &Repo, checkout: &Checkout) -> Result<Option<Vec<PathBuf>>> {
        let earlier = self.survey.take();
        if !repo.surveys || !self.is_small() {
            return Ok(None);
        }
        let checkout = checkout.clone();
        let scope = self.scope.clone();
        let home = repo.home.clone();
        let last = self.status.clone();
        let look = move || {
            let Some(surveyor) = Surveyor::walk(&checkout, &scope, &home, &last) else {
                return Ok((None, None));
            };
            let edited = earlier.and_then(|earlier| surveyor.edits_since(&earlier));
            Ok((Some(surveyor.finish()), edited))
        };
        let (survey, edited) = blocking(look).await?;
        self.survey = survey;
        if self.tree.is_none() {
            return Ok(None);
        }
        Ok(edited)
    }

    /// Reads `edited` files into the index, and says whether that worked. Git refuses them all if
    /// one is not there already, since only `git status` knows whether it belongs.
    async fn take_in(&mut self, git: &Git, mut edited: Vec<PathBuf>) -> Result<bool> {
        edited.retain(|path| !self.status.untracked.contains(path));
        if edited.is_empty() {
            return Ok(true);
        }
        let args = ["update-index", "-z", "--stdin"];
        let output = git.attempt(&args, nul_ended(edited)).await?;
        if output.status.success() {
            self.tree = None;
        }
        Ok(output.status.success())
    }

    /// Starts again from the checkout's own index if that has changed, or Git has pruned objects.
    ///
    /// This spares hashing every file, and covers tracked files that an ignore rule matches.
    async fn follow_index(&mut self, git: &Git, checkout: &Checkout) -> Result<()> {
        let theirs = checkout.git_dir.join("index");
        let stamps = [
            theirs.clone(),
            checkout.common_dir.join("info/exclude"),
            checkout.common_dir.join("objects/info/packs"),
        ];
        let seed = stamps.map(|path| platform::file_stamp(&path).unwrap_or_default());
        let seed = Some(seed.join(" "));
        if seed == self.seed {
            return Ok(());
        }
        self.tree = None;
        let doing = "cannot read the repository's index";
        files::remove(&self.index).or_fail(ErrorKind::Store, doing)?;
        if theirs.is_file() {
            // From an index's time Git tells which files may have changed unnoticed.
            files::copy(&theirs, &self.index).or_fail(ErrorKind::Store, doing)?;
            clear_flags(git).await?;
        }
        self.seed = seed;
        Ok(())
    }
}

/// Clears the flags with which Git would not look at a file, save for those that a sparse
/// checkout leaves out. Should one of them appear, Git clears its flag itself.
async fn clear_flags(git: &Git) -> Result<()> {
    let listing = git.bytes(&["ls-files", "-z", "-v"], Vec::new()).await?;
    let mut assumed = Vec::new();
    let mut skipped = Vec::new();
    for item in items(&listing) {
        let [tag, b' ', path @ ..] = item else {
            continue;
        };
        let path = platform::path_from_bytes(path);
        if tag.is_ascii_lowercase() {
            assumed.push(path);
        }
        if tag.eq_ignore_ascii_case(&b'S') {
            skipped.push(path);
        }
    }
    if !skipped.is_empty() && git.is_enabled("core.sparseCheckout").await? {
        skipped.clear();
    }
    for (flag, paths) in [
        ("--no-assume-unchanged", assumed),
        ("--no-skip-worktree", skipped),
    ] {
        if !paths.is_empty() {
            git.bytes(&["update-index", flag, "-z", "--stdin"], nul_ended(paths))
                .await?;
        }
    }
    Ok(())
}

/// Brings the index up to date with the files in `status`, and returns its tree.
async fn write_tree(git: &Git, status: &Status) -> Result<String> {
    // A file that became a directory must leave the index before what is in it enters.
    let stale = status.modified.iter().chain(&status.untracked);
    // Git will not look at a path that now lies behind a link, even to find it gone.
    let (gone, rest): (Vec<_>, Vec<_>) =
        stale.partition(|path| files::is_behind_link(git.dir(), path));
    for (mode, paths) in [("--force-remove", gone), ("--remove", rest)] {
        if !paths.is_empty() {
            let args = ["update-index", "--add", mode, "--replace", "-z", "--stdin"];
            git.bytes(&args, nul_ended(paths)).await?;
        }
    }
    git.run(&["write-tree", "--missing-ok"]).await
}
