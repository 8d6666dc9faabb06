//! A session's file, which lies in this transport's own directory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use cc_bro_core::{ErrorKind, Result, ResultExt};
use serde_json::Value;

/// The file that resumes a session in `checkout`. pi matches IDs by prefix, and starts afresh on a missing file.
pub(crate) fn prepare(dir: &Path, id: &str, checkout: &Path) -> Result<PathBuf> {
    let suffix = format!("_{id}.jsonl");
    let mut files = dir
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let file = files.find(|path| path.to_string_lossy().ends_with(&suffix));
    let file = file.ok_or_else(|| {
        ErrorKind::SessionLost.because(format!("pi's file for session {id} is gone"))
    })?;
    point_at(&file, checkout).or_fail(
        ErrorKind::Store,
        format!("cannot update {}", file.display()),
    )?;
    Ok(file)
}

/// pi works in the directory that the first line names, wherever it is started, and a project may have moved.
fn point_at(file: &Path, checkout: &Path) -> io::Result<()> {
    let (mut session, mut line) = (BufReader::new(File::open(file)?), Vec::new());
    session.read_until(b'\n', &mut line)?;
    let mut header: Value = serde_json::from_slice(&line).unwrap_or_default();
    let checkout = checkout.canonicalize()?;
    if header["cwd"]
        .as_str()
        .is_none_or(|cwd| Path::new(cwd) == checkout)
    {
        return Ok(());
    }
    header["cwd"] = checkout.to_string_lossy().into();
    let path = file.with_extension("moving");
    let mut draft = File::create(&path)?;
    writeln!(draft, "{header}")?;
    io::copy(&mut session, &mut draft)?;
    draft.sync_all()?;
    std::fs::rename(path, file)
}
