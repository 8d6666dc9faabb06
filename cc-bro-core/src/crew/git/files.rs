//! Copying and removing files in directories whose content a worker chose.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{ErrorKind, Result, ResultExt, platform};

/// Whether a directory on the way from `top` to `path` is a link, which may lead anywhere.
pub(super) fn is_behind_link(top: &Path, path: &Path) -> bool {
    let mut dirs = path.ancestors().skip(1);
    dirs.any(|dir| dir != Path::new("") && top.join(dir).is_symlink())
}

/// Whether there is anything at `path` under `top`, even a broken link.
pub(super) fn is_present(top: &Path, path: &Path) -> bool {
    top.join(path).symlink_metadata().is_ok() && !is_behind_link(top, path)
}

/// Copies a link, or a file with its mode and time, to a path that is free.
pub(super) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if let Some(parent) = to.parent() {
        std::fs::create_dir_all(parent)?;
    }
    let metadata = from.symlink_metadata()?;
    if metadata.is_symlink() {
        return platform::symlink(&from.read_link()?, to);
    }
    std::fs::copy(from, to)?;
    std::fs::File::open(to)?.set_modified(metadata.modified()?)
}

/// Removes a file, a link or a whole directory, if it is there.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(entry) if entry.is_dir() => std::fs::remove_dir_all(path).or_else(|_| {
            // Some tools, Go among them, make their directories read-only.
            for entry in walkdir::WalkDir::new(path).into_iter().flatten() {
                if entry.file_type().is_dir() {
                    platform::make_writable(entry.path())?;
                }
            }
            std::fs::remove_dir_all(path)
        }),
        Ok(_) => std::fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// [`remove`], off the executor's thread.
pub(in crate::crew) async fn remove_all(path: &Path) -> Result<()> {
    let path = path.to_owned();
    crate::sync::blocking(move || {
        remove(&path).or_fail(
            ErrorKind::Store,
            format!("cannot remove {}", path.display()),
        )
    })
    .await
}

/// The bytes in the files under `dir`.
pub(in crate::crew) async fn size_of(dir: &Path) -> Result<u64> {
    let entries = walkdir::WalkDir::new(dir);
    crate::sync::blocking(move || {
        let files = entries
            .into_iter()
            .filter_map(|entry| entry.ok()?.metadata().ok());
        Ok(files
            .filter(|file| file.is_file())
            .map(|file| file.len())
            .sum())
    })
    .await
}

/// When the file at `path` last changed or, if it is gone, the directory that held it.
pub(super) fn last_change(path: &Path) -> Option<SystemTime> {
    let metadata = path
        .ancestors()
        .find_map(|path| path.symlink_metadata().ok())?;
    Some(platform::changed_at(&metadata))
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let doing = format!("cannot read {}", path.display());
    match std::fs::read(path) {
        Ok(bytes) => serde_json::from_slice(&bytes).or_fail(ErrorKind::Store, doing),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).or_fail(ErrorKind::Store, doing),
    }
}

pub(super) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let doing = format!("cannot write {}", path.display());
    let bytes = serde_json::to_vec(value).or_fail(ErrorKind::Internal, &doing)?;
    platform::replace_file(path, &bytes).or_fail(ErrorKind::Store, doing)
}
