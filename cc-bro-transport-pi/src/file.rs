//! A session's file, which lies in this transport's own directory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use cc_bro_core::{ErrorKind, Result, ResultExt};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tempfile::NamedTempFile;

/// The first line of a session.
#[derive(Deserialize, Serialize)]
struct Header {
    cwd: PathBuf,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// The file that resumes a session in `checkout`.
///
/// pi itself matches IDs by prefix, and starts afresh on a missing file.
pub async fn prepare(dir: &Path, id: &str, checkout: &Path) -> Result<PathBuf> {
    let dir = dir.to_owned();
    let id = id.to_owned();
    let checkout = checkout.to_owned();
    let work = tokio::task::spawn_blocking(move || {
        let Some(file) = find(&dir, &id) else {
            let message = format!("pi's file for session {id} is gone");
            return Err(ErrorKind::SessionLost.because(message));
        };
        let doing = format!("cannot update {}", file.display());
        point_at(&dir, &file, &checkout).or_fail(ErrorKind::Store, doing)?;
        Ok(file)
    });
    work.await
        .or_fail(ErrorKind::Internal, "cannot prepare pi's session")?
}

fn find(dir: &Path, id: &str) -> Option<PathBuf> {
    let suffix = format!("_{id}.jsonl");
    let mut entries = dir.read_dir().ok()?.flatten();
    let entry = entries.find(|entry| entry.file_name().to_string_lossy().ends_with(&suffix))?;
    Some(entry.path())
}

/// pi works in the directory that the header names, wherever it is started, and a project may have
/// moved.
fn point_at(dir: &Path, file: &Path, checkout: &Path) -> io::Result<()> {
    let mut session = BufReader::new(File::open(file)?);
    let mut line = Vec::new();
    session.read_until(b'\n', &mut line)?;
    // pi opens a file with no header as an empty session, which is refused then.
    let Ok(mut header) = serde_json::from_slice::<Header>(&line) else {
        return Ok(());
    };
    let checkout = checkout.canonicalize()?;
    if header.cwd == checkout {
        return Ok(());
    }
    header.cwd = checkout;
    // The worker can write this directory, so a name that it could guess might be a link.
    let mut draft = NamedTempFile::new_in(dir)?;
    writeln!(draft, "{}", serde_json::to_string(&header)?)?;
    io::copy(&mut session, &mut draft)?;
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    Ok(())
}
