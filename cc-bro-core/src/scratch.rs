//! Temporary directories.

use std::path::Path;

use crate::{ErrorKind, Result, ResultExt, platform};

/// Makes a directory in `parent` that is removed again unless it is kept.
pub(crate) fn dir(parent: &Path, prefix: &str) -> Result<tempfile::TempDir> {
    let doing = format!("cannot write in {}", parent.display());
    let dir = tempfile::Builder::new()
        .prefix(prefix)
        .tempdir_in(parent)
        .or_fail(ErrorKind::Store, &doing)?;
    platform::make_private(dir.path()).or_fail(ErrorKind::Store, doing)?;
    Ok(dir)
}
