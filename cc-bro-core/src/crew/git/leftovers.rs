//! The files in a worktree that no commit holds, and that nothing could make again.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::provided::Provided;
use super::run::items;
use super::{Repo, Work, files};
use crate::crew::model::WorktreeRecord;
use crate::{ErrorKind, Result, ResultExt, platform};

/// Caches that every run of their tool makes anew, and that have no `CACHEDIR.TAG`.
const CACHE_NAMES: [&str; 2] = ["__pycache__", ".DS_Store"];

const SNIFFED_BYTES: u64 = 8000;

/// Ignored files of which the worktree has the only copy.
#[derive(Default)]
pub(in crate::crew) struct Leftovers {
    /// Each with its size.
    files: Vec<(u64, PathBuf)>,
    /// The ignored files and directories that they are, or are in.
    pub entries: Vec<String>,
    pub bytes: u64,
}

/// What tells whether a file could be made again.
struct Sources {
    top: PathBuf,
    user: PathBuf,
    landing: PathBuf,
    provided: Provided,
}

impl Repo {
    /// The leftovers of work that has landed, or could.
    pub async fn leftovers(&self, worktree: &WorktreeRecord, work: &Work) -> Result<Leftovers> {
        self.find_leftovers(worktree, work, Vec::new()).await
    }

    /// The leftovers of any work: what was done inside a submodule is in no diff either.
    pub async fn leftovers_of_dropped(&self, worktree: &WorktreeRecord) -> Result<Leftovers> {
        let work = self.work(worktree, None).await?;
        let checkout = self.checkout_of(worktree)?;
        let submodules = self.touched_submodules(&checkout, &work).await?;
        self.find_leftovers(worktree, &work, submodules).await
    }

    async fn find_leftovers(
        &self,
        worktree: &WorktreeRecord,
        work: &Work,
        submodules: Vec<String>,
    ) -> Result<Leftovers> {
        let sources = Sources {
            top: worktree.path.clone(),
            user: self.checkout()?.top,
            landing: self.landing_dir(),
            provided: self.provided(worktree)?,
        };
        let mut entries = work.ignored.clone();
        entries.extend(submodules);
        entries.extend(work.withheld.iter().cloned());
        entries.extend(work.span.after.unread.keys().cloned());
        let checkout = self.checkout_of(worktree)?;
        let git = checkout.git(&self.host);
        // Git gives these names exactly, whatever their encoding.
        let args = [
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ];
        let mut paths: BTreeSet<PathBuf> = entries.iter().map(PathBuf::from).collect();
        if entries
            .iter()
            .any(|name| name.contains(char::REPLACEMENT_CHARACTER))
        {
            let listing = git.bytes(&args, Vec::new()).await?;
            paths.extend(items(&listing).map(|name| platform::path_from_bytes(name).to_owned()));
        }
        for submodule in sources.provided.submodules.iter().map(Path::new) {
            if let Some(inner) = super::Checkout::at(&worktree.path.join(submodule)) {
                let ignored = inner.git(&self.host).confined([]).list(&args).await?;
                paths.extend(ignored.iter().map(|path| submodule.join(path)));
            }
        }
        crate::sync::blocking(move || sources.search(&paths)).await
    }
}

impl Sources {
    fn search(&self, entries: &BTreeSet<PathBuf>) -> Result<Leftovers> {
        let mut leftovers = Leftovers::default();
        let mut seen = BTreeSet::new();
        for entry in entries
            .iter()
            .filter(|entry| files::is_present(&self.top, entry))
        {
            let count = leftovers.files.len();
            let walk = walkdir::WalkDir::new(self.top.join(entry)).follow_root_links(false);
            for file in walk.into_iter().filter_entry(|file| !is_cache(file.path())) {
                let doing = format!("cannot read all of {}", entry.display());
                let file = file.or_fail(ErrorKind::Store, doing)?;
                let path = file.path().strip_prefix(&self.top).unwrap_or(file.path());
                let kind = file.file_type();
                if (kind.is_file() || kind.is_symlink())
                    && !self.can_rebuild(path)
                    && seen.insert(path.to_owned())
                {
                    let size = file.metadata().map_or(0, |file| file.len());
                    leftovers.bytes += size;
                    leftovers.files.push((size, path.to_owned()));
                }
            }
            if leftovers.files.len() > count {
                leftovers.entries.push(entry.to_string_lossy().into_owned());
            }
        }
        Ok(leftovers)
    }

    fn can_rebuild(&self, path: &Path) -> bool {
        let file = self.top.join(path);
        self.provided.is_prepared(&self.top, path)
            || self.provided.is_untouched_copy(&self.top, path)
            || self.provided.is_from_check(&file)
            || is_same(&file, &self.user.join(path))
            || self.is_built_in_landing(path)
    }

    /// Whether the set-up or a check made this file too, where no worker has been.
    ///
    /// Two builds seldom give the same bytes, so for a binary file that only a check makes, the
    /// same name is enough. What the worker has changed of what it was given is its own.
    fn is_built_in_landing(&self, path: &Path) -> bool {
        if self.provided.is_private(path) || !files::is_present(&self.landing, path) {
            return false;
        }
        let file = self.top.join(path);
        is_same(&file, &self.landing.join(path))
            || (!self.provided.was_given(path) && is_binary(&file))
    }
}

impl Leftovers {
    /// Leaves out the largest files until the rest fit in `limit` bytes, and returns their paths.
    pub fn keep_smallest(&mut self, limit: u64) -> Vec<String> {
        self.files.sort();
        let mut left_out = Vec::new();
        while self.bytes > limit
            && let Some((size, path)) = self.files.pop()
        {
            self.bytes -= size;
            left_out.push(path.to_string_lossy().into_owned());
        }
        if self.files.is_empty() {
            self.entries.clear();
        }
        left_out
    }

    /// Copies the files of `worktree` into `dir`, under their own paths.
    pub async fn save(self, worktree: &WorktreeRecord, dir: &Path) -> Result<()> {
        let top = worktree.path.clone();
        let dir = dir.to_owned();
        crate::sync::blocking(move || {
            for (_, path) in &self.files {
                let copy = dir.join(path);
                files::remove(&copy)
                    .and_then(|()| files::copy(&top.join(path), &copy))
                    .or_fail(ErrorKind::Store, format!("cannot save {}", path.display()))?;
            }
            Ok(())
        })
        .await
    }
}

pub(super) fn is_cache(path: &Path) -> bool {
    CACHE_NAMES.iter().any(|name| path.ends_with(name)) || path.join("CACHEDIR.TAG").is_file()
}

/// Git's own test: a zero among the first bytes.
fn is_binary(path: &Path) -> bool {
    let mut start = Vec::new();
    platform::open_without_blocking(path)
        .and_then(|file| file.take(SNIFFED_BYTES).read_to_end(&mut start))
        .is_ok_and(|_| start.contains(&0))
}

fn is_same(one: &Path, other: &Path) -> bool {
    let (Ok(first), Ok(second)) = (one.symlink_metadata(), other.symlink_metadata()) else {
        return false;
    };
    if first.is_symlink() {
        return one.read_link().ok() == other.read_link().ok();
    }
    let hash = |path: &Path| {
        let file = platform::open_without_blocking(path).ok()?;
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(file.take(first.len())).ok()?;
        Some(hasher.finalize())
    };
    first.len() == second.len() && hash(one).is_some_and(|first| Some(first) == hash(other))
}
