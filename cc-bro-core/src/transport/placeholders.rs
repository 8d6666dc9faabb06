//! Removing the empty files that a killed sandbox leaves behind.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::process::Host;
use crate::sync::blocking;
use crate::{ErrorKind, Result, ResultExt, platform};

/// The directory of records, under a host's data directory.
const RECORDS: &str = "placeholders";

/// A notice that a CLI's sandbox may put placeholders in some directories.
///
/// To keep a command from creating a file, bubblewrap mounts over an empty, read-only one. The CLI
/// removes these afterwards, unless it is killed. While this notice stands, a crew leaves them out
/// of every diff and commit.
///
/// Call [`dismiss`](Self::dismiss) after a turn that ended well. Otherwise keep the notice in the
/// [`Session`](super::Session): core drops that once its processes have ended, which removes the
/// placeholders. After a crash, the next notice or the next crew removes them.
///
/// ```
/// use cc_bro_core::transport::{Host, Placeholders, Result};
///
/// async fn turn(host: &Host, notice: &mut Option<Placeholders>) -> Result<()> {
///     *notice = Some(Placeholders::expect(host, vec![host.dir().to_owned()]).await?);
///     // Run the turn here.
///     if let Some(notice) = notice.take() {
///         notice.dismiss();
///     }
///     Ok(())
/// }
/// ```
#[derive(Debug)]
#[must_use = "dropping it removes the placeholders"]
pub struct Placeholders {
    records: PathBuf,
    path: PathBuf,
    /// The record. It is locked for as long as the placeholders may be in use.
    file: File,
}

/// A notice, as it is stored.
#[derive(Serialize, Deserialize)]
struct Record {
    dirs: Vec<PathBuf>,
    /// The files that looked like placeholders before the notice.
    keep: Vec<PathBuf>,
}

impl Record {
    fn expects(&self, file: &Path) -> bool {
        self.dirs.iter().any(|dir| file.parent() == Some(dir))
            && !self.keep.iter().any(|kept| kept == file)
    }

    fn placeholders_in(&self, dir: &Path) -> Vec<PathBuf> {
        let mut files = empty_read_only_files(dir);
        files.retain(|file| self.expects(file));
        files
    }
}

impl Placeholders {
    /// Gives notice for the files directly in `dirs`. Those that are there already are kept.
    pub async fn expect(host: &Host, dirs: Vec<PathBuf>) -> Result<Self> {
        let records = host.protected_dir(RECORDS)?;
        blocking(move || {
            Self::create(records, dirs).or_fail(ErrorKind::Store, "cannot note a sandbox's files")
        })
        .await
    }

    /// Withdraws the notice, because the CLI has removed its placeholders.
    pub fn dismiss(self) {
        remove(&self.path);
    }

    /// Removes what crashed sessions left, given the data directory of their hosts.
    #[cfg(feature = "crew")]
    pub(crate) fn sweep(data: &Path) {
        sweep(&data.join(RECORDS));
    }

    /// Takes the placeholders out of `paths`, which are relative to the real path `dir`.
    ///
    /// One that has gone since it was listed is taken out too, as it may come back at any moment.
    #[cfg(feature = "crew")]
    pub(crate) fn leave_out(data: &Path, dir: &Path, paths: &mut Vec<PathBuf>) {
        if paths.is_empty() {
            return;
        }
        // There is no such directory until a first notice is given.
        let records = read_records(&data.join(RECORDS)).unwrap_or_default();
        paths.retain(|path| {
            let path = dir.join(path);
            let is_expected = records.iter().any(|(_, record)| record.expects(&path));
            !is_expected
                || path
                    .symlink_metadata()
                    .is_ok_and(|file| !is_placeholder(&file))
        });
    }

    fn create(records: PathBuf, dirs: Vec<PathBuf>) -> io::Result<Self> {
        sweep(&records);
        let _exclusive = Exclusive::lock(&records)?;
        // Two sessions may reach one directory by different paths.
        let dirs: Vec<PathBuf> = dirs.into_iter().map(resolve).collect();
        let of_others = present(&records)?;
        let keep = dirs
            .iter()
            .flat_map(|dir| empty_read_only_files(dir))
            .filter(|file| !of_others.contains(file))
            .collect();
        let content = serde_json::to_vec(&Record { dirs, keep })?;
        let path = records.join(uuid::Uuid::new_v4().to_string());
        let mut file = platform::open_private(&path)?;
        file.lock()?;
        file.write_all(&content)?;
        Ok(Self {
            records,
            path,
            file,
        })
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        unlock(&self.file);
        sweep(&self.records);
    }
}

/// Keeps other threads and processes from changing the records.
struct Exclusive(File);

impl Exclusive {
    fn lock(records: &Path) -> io::Result<Self> {
        let dir = File::open(records)?;
        dir.lock()?;
        Ok(Self(dir))
    }
}

impl Drop for Exclusive {
    fn drop(&mut self) {
        unlock(&self.0);
    }
}

/// Closing is not enough: a child that is being started shares the lock until it runs its program.
fn unlock(file: &File) {
    if let Err(error) = file.unlock() {
        tracing::warn!(%error, "cannot release a lock");
    }
}

/// The real path of a directory that may not exist yet.
fn resolve(dir: PathBuf) -> PathBuf {
    match (dir.canonicalize(), dir.parent(), dir.file_name()) {
        (Ok(real), ..) => real,
        (_, Some(parent), Some(name)) => resolve(parent.to_owned()).join(name),
        _ => dir,
    }
}

fn is_placeholder(file: &fs::Metadata) -> bool {
    file.is_file() && file.len() == 0 && file.permissions().readonly()
}

fn empty_read_only_files(dir: &Path) -> Vec<PathBuf> {
    // A directory that is missing or cannot be read has nothing that could be removed.
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.metadata().is_ok_and(|file| is_placeholder(&file)))
        .map(|entry| entry.path())
        .collect()
}

/// Each record, and its path. One that a crash cut short has no directories.
fn read_records(records: &Path) -> io::Result<Vec<(PathBuf, Record)>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(records)? {
        let path = entry?.path();
        let content = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            content => content?,
        };
        let record = serde_json::from_slice(&content).unwrap_or(Record {
            dirs: Vec::new(),
            keep: Vec::new(),
        });
        found.push((path, record));
    }
    Ok(found)
}

/// The placeholders that exist now.
fn present(records: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for (_, record) in read_records(records)? {
        for dir in &record.dirs {
            files.extend(record.placeholders_in(dir));
        }
    }
    Ok(files)
}

fn sweep(records: &Path) {
    if let Err(error) = try_sweep(records)
        && error.kind() != io::ErrorKind::NotFound
    {
        tracing::warn!(%error, "cannot remove a sandbox's files");
    }
}

/// Removes the placeholders of the notices that nobody holds.
fn try_sweep(records: &Path) -> io::Result<()> {
    let _exclusive = Exclusive::lock(records)?;
    let mut in_use = Vec::new();
    let mut abandoned = Vec::new();
    for (path, record) in read_records(records)? {
        let Ok(file) = File::open(&path) else {
            // It has just been dismissed.
            continue;
        };
        if file.try_lock().is_ok() {
            unlock(&file);
            abandoned.push((path, record));
        } else {
            in_use.extend(record.dirs);
        }
    }
    for (path, record) in abandoned {
        // Removing a file that a running sandbox has mounted over would lift its protection. Such
        // a directory is swept when that session's notice ends.
        for dir in record.dirs.iter().filter(|dir| !in_use.contains(dir)) {
            for file in record.placeholders_in(dir) {
                remove(&file);
            }
        }
        if !record.dirs.iter().any(|dir| in_use.contains(dir)) {
            remove(&path);
        }
    }
    Ok(())
}

fn remove(file: &Path) {
    if let Err(error) = fs::remove_file(file)
        && error.kind() != io::ErrorKind::NotFound
    {
        tracing::warn!(%error, file = %file.display(), "cannot remove a file");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Env;

    struct Place {
        host: Host,
        _scratch: tempfile::TempDir,
    }

    impl Place {
        fn new() -> Self {
            let scratch = tempfile::tempdir().unwrap();
            let dir = scratch.path().join("checkout");
            fs::create_dir(&dir).unwrap();
            Self {
                host: Host::new(Env::default(), dir, scratch.path().join("data")),
                _scratch: scratch,
            }
        }

        async fn notice(&self) -> Placeholders {
            let dirs = vec![self.host.dir().to_owned()];
            Placeholders::expect(&self.host, dirs).await.unwrap()
        }

        fn add(&self, name: &str, content: &str, read_only: bool) {
            let path = self.host.dir().join(name);
            fs::write(&path, content).unwrap();
            let mut permissions = path.metadata().unwrap().permissions();
            permissions.set_readonly(read_only);
            fs::set_permissions(path, permissions).unwrap();
        }

        fn names(&self) -> Vec<String> {
            let entries = fs::read_dir(self.host.dir()).unwrap();
            let mut names: Vec<_> = entries
                .map(|entry| entry.unwrap().file_name().into_string().unwrap())
                .collect();
            names.sort();
            names
        }
    }

    #[tokio::test]
    async fn only_new_empty_read_only_files_are_removed() {
        let place = Place::new();
        place.add("earlier", "", true);
        let notice = place.notice().await;
        place.add("placeholder", "", true);
        place.add("full", "x", true);
        place.add("writable", "", false);
        drop(notice);
        assert_eq!(place.names(), ["earlier", "full", "writable"]);
    }

    #[tokio::test]
    async fn a_dismissed_notice_removes_nothing() {
        let place = Place::new();
        let notice = place.notice().await;
        place.add("marker", "", true);
        notice.dismiss();
        drop(place.notice().await);
        assert_eq!(place.names(), ["marker"]);
    }

    #[tokio::test]
    async fn placeholders_stay_while_another_session_may_use_them() {
        let place = Place::new();
        let killed = place.notice().await;
        place.add("placeholder", "", true);
        let running = place.notice().await;
        drop(killed);
        assert_eq!(place.names(), ["placeholder"]);
        running.dismiss();
        assert_eq!(place.names(), [""; 0]);
    }

    #[tokio::test]
    async fn the_next_notice_removes_what_a_crash_left() {
        let place = Place::new();
        let crashed = place.notice().await;
        place.add("placeholder", "", true);
        unlock(&crashed.file);
        std::mem::forget(crashed);
        let _next = place.notice().await;
        assert_eq!(place.names(), [""; 0]);
    }
}
