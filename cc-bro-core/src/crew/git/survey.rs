//! Telling which files of a small checkout were edited, in less time than it takes to start Git.
//!
//! If anything else has happened, such as a new file or a commit, a survey says only "ask Git". It
//! trusts a file's stamp as far as Git does, and knows nothing of Git's settings.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::hash::{DefaultHasher, Hasher as _};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use blake3::{Hash, Hasher};
use walkdir::WalkDir;

use super::Checkout;
use super::status::Status;
use crate::platform;

/// With more entries than this, Git's threads make up for its start.
const MAX_ENTRIES: usize = 3000;

/// The coarsest step of any file system's clock. Two writes within it can leave one stamp.
const CLOCK_STEP: Duration = Duration::from_secs(2);

/// How much may have been written within that step. Reading more would cost what Git does.
const MAX_RECENT_FILES: usize = 100;
const MAX_RECENT_BYTES: u64 = 1 << 20;

/// The files of a checkout and its `HEAD`, at one moment.
pub(super) struct Survey {
    /// A digest of each path and its kind.
    layout: Hash,
    /// A digest of the directories' stamps, which show a file that came and went.
    directories: Option<Hash>,
    /// A digest of each file's stamp, in the order of the layout.
    stamps: Vec<u64>,
    /// The content of the files that are too new for their stamps to be trusted.
    recent: BTreeMap<PathBuf, Hash>,
}

/// A survey that is being taken.
pub(super) struct Surveyor<'a> {
    checkout: &'a Checkout,
    layout: Hasher,
    directories: Hasher,
    files: Vec<(PathBuf, u64)>,
    recent: BTreeMap<PathBuf, Hash>,
    recent_bytes: u64,
    recent_since: SystemTime,
}

impl Survey {
    /// Notes that Git has not searched the directories since this survey. It then knows of no file
    /// that came and went, and one that is saved by way of a temporary file is merely edited.
    pub fn forget_directories(&mut self) {
        self.directories = None;
    }
}

impl<'a> Surveyor<'a> {
    /// Looks at what is under `scope`, less `home` and what `last` found to be ignored.
    ///
    /// `None` if that is too much, cannot be read, or has another repository in it.
    pub fn walk(checkout: &'a Checkout, scope: &Path, home: &Path, last: &Status) -> Option<Self> {
        let mut surveyor = Self {
            checkout,
            layout: Hasher::new(),
            directories: Hasher::new(),
            files: Vec::new(),
            recent: BTreeMap::new(),
            recent_bytes: 0,
            recent_since: SystemTime::now().checked_sub(CLOCK_STEP)?,
        };
        for path in checkout.head_files(last.branch.as_deref()) {
            match path.metadata() {
                Ok(metadata) => surveyor.add_file(&path, &metadata)?,
                Err(_) => surveyor.add(&path, "absent"),
            }
        }

        let dot_git = checkout.top.join(".git");
        let mut entries = WalkDir::new(checkout.top.join(scope))
            .into_iter()
            .filter_entry(|entry| entry.path() != dot_git && entry.path() != home);
        for _ in 0..=MAX_ENTRIES {
            let Some(entry) = entries.next() else {
                return Some(surveyor);
            };
            let entry = entry.ok()?;
            if entry.file_name() == ".git" {
                return None;
            }
            let is_dir = entry.file_type().is_dir();
            // Git obeys a `.gitignore` even if that is ignored.
            if (is_dir || !is_rules(entry.path()))
                && last.lists_as_ignored(checkout.prefix_of(entry.path()), is_dir)
            {
                surveyor.add(entry.path(), "ignored");
                if is_dir {
                    entries.skip_current_dir();
                }
            } else if is_dir {
                surveyor.add(entry.path(), "directory");
                let stamp = platform::stamp_of(&entry.metadata().ok()?);
                surveyor.directories.update(stamp.as_bytes());
            } else {
                surveyor.add_file(entry.path(), &entry.metadata().ok()?)?;
            }
        }
        None
    }

    /// The files that were written since `earlier`, from the top of the checkout. `None` if more
    /// than that has happened, or if one of them tells Git how to read others.
    pub fn edits_since(&self, earlier: &Survey) -> Option<Vec<PathBuf>> {
        let has_new_entries = earlier
            .directories
            .is_some_and(|digest| digest != self.directories.finalize());
        if has_new_entries || self.layout.finalize() != earlier.layout {
            return None;
        }
        let mut edited = Vec::new();
        for ((path, stamp), earlier_stamp) in self.files.iter().zip(&earlier.stamps) {
            let is_rewritten = |digest: &Hash| content(path) != Some(*digest);
            if stamp == earlier_stamp && !earlier.recent.get(path).is_some_and(is_rewritten) {
                continue;
            }
            let git_dirs = [&self.checkout.git_dir, &self.checkout.common_dir];
            if is_rules(path) || git_dirs.iter().any(|dir| path.starts_with(dir)) {
                return None;
            }
            edited.push(self.checkout.prefix_of(path).to_owned());
        }
        Some(edited)
    }

    pub fn finish(self) -> Survey {
        Survey {
            layout: self.layout.finalize(),
            directories: Some(self.directories.finalize()),
            stamps: self.files.iter().map(|(_, stamp)| *stamp).collect(),
            recent: self.recent,
        }
    }

    fn add(&mut self, path: &Path, kind: &str) {
        for part in [path.as_os_str().as_encoded_bytes(), kind.as_bytes()] {
            self.layout.update(part).update(&[0]);
        }
    }

    fn add_file(&mut self, path: &Path, metadata: &Metadata) -> Option<()> {
        self.add(path, "file");
        let mut stamp = DefaultHasher::new();
        stamp.write(platform::stamp_of(metadata).as_bytes());
        self.files.push((path.to_owned(), stamp.finish()));
        if platform::changed_at(metadata) < self.recent_since {
            return Some(());
        }
        self.recent_bytes += metadata.len();
        if self.recent_bytes > MAX_RECENT_BYTES || self.recent.len() >= MAX_RECENT_FILES {
            return None;
        }
        self.recent.insert(path.to_owned(), content(path)?);
        Some(())
    }
}

/// Whether this is one of the files, such as `.gitignore`, that tell Git how to read others.
fn is_rules(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b".git"))
}

/// A digest of a file's mode and bytes, or of a link's target.
fn content(path: &Path) -> Option<Hash> {
    let metadata = path.symlink_metadata().ok()?;
    let mut hasher = Hasher::new();
    hasher.update(&[metadata.is_symlink(), platform::is_executable(path)].map(u8::from));
    if metadata.is_symlink() {
        hasher.update(path.read_link().ok()?.as_os_str().as_encoded_bytes());
    } else if metadata.is_file() {
        let file = platform::open_without_blocking(path).ok()?;
        hasher.update_reader(file.take(MAX_RECENT_BYTES)).ok()?;
    }
    Some(hasher.finalize())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checkout_in(dir: &Path) -> Checkout {
        Checkout {
            top: dir.to_owned(),
            git_dir: dir.join(".git"),
            common_dir: dir.join(".git"),
        }
    }

    fn walk(checkout: &Checkout) -> Surveyor<'_> {
        let none = Path::new("");
        Surveyor::walk(checkout, none, none, &Status::default()).unwrap()
    }

    #[test]
    fn a_recent_file_is_not_judged_by_its_stamp() {
        let dir = tempfile::tempdir().unwrap();
        let checkout = checkout_in(dir.path());
        let file = dir.path().join("file");
        std::fs::write(&file, "one").unwrap();
        let earlier = walk(&checkout).finish();
        let surveyor = walk(&checkout);
        assert_eq!(surveyor.edits_since(&earlier), Some(Vec::new()));
        // Both have their stamps already, and so agree, as after two writes in one step.
        std::fs::write(&file, "two").unwrap();
        assert_eq!(surveyor.edits_since(&earlier), Some(vec!["file".into()]));
    }

    #[tokio::test]
    async fn a_file_that_came_and_went_matters_only_if_git_could_have_seen_it() {
        let dir = tempfile::tempdir().unwrap();
        let checkout = checkout_in(dir.path());
        let mut earlier = walk(&checkout).finish();
        super::super::clock::boundary().await;
        drop(tempfile::NamedTempFile::new_in(dir.path()).unwrap());
        assert_eq!(walk(&checkout).edits_since(&earlier), None);
        earlier.forget_directories();
        assert_eq!(walk(&checkout).edits_since(&earlier), Some(Vec::new()));
    }
}
