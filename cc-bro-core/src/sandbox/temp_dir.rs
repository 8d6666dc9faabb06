//! The private temporary directories of confined programs.
//!
//! Each is named after the home whose crew made it, so that the next crew can remove those that a
//! crash left.

use std::path::Path;

use tempfile::TempDir;

use crate::token::digest;
use crate::{ErrorKind, Result, ResultExt, platform};

/// Makes a directory in `parent` for the launches under `marker`.
pub(super) fn create(parent: &Path, marker: &str) -> Result<TempDir> {
    platform::private_temp_dir(parent, &prefix(marker))
        .or_fail(
            ErrorKind::Store,
            format!("cannot make a temporary directory in {}", parent.display()),
        )
        .with_hint("Make room there, or set TMPDIR to another directory.")
}

/// Removes the directories in `parent` of the home with this `marker`. Its processes have ended.
#[cfg(feature = "crew")]
pub(crate) fn sweep(parent: &Path, marker: &str) {
    let prefix = prefix(marker);
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&prefix)
            && let Err(error) = std::fs::remove_dir_all(entry.path())
        {
            tracing::warn!(%error, path = %entry.path().display(), "cannot remove a directory");
        }
    }
}

/// It is short, since programs put sockets there, whose paths are limited to about 100 bytes.
fn prefix(marker: &str) -> String {
    let home = marker.split('.').next().unwrap_or(marker);
    format!("cc-bro-{}-", &digest(home)[..8])
}
