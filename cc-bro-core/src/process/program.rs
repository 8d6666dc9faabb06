//! Finding a program, and saying why one cannot be run.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::{Env, ErrorKind, Result, platform};

/// Finds a program on the `PATH` of `env`.
pub(crate) fn find(program: &str, env: &Env, dir: &Path) -> Result<PathBuf> {
    if let Ok(path) = which::which_in(program, env.get("PATH"), dir) {
        return Ok(path);
    }
    let candidates: Vec<PathBuf> = if program.contains('/') {
        vec![dir.join(program)]
    } else {
        let entries = std::env::split_paths(env.get("PATH").unwrap_or_default());
        entries.map(|entry| dir.join(entry).join(program)).collect()
    };
    if let Some(file) = candidates.iter().find(|path| path.is_file()) {
        let file = file.display();
        return Err(ErrorKind::Invalid
            .because(format!("{file} is not executable"))
            .with_hint(format!("Make it so, with `chmod +x {file}`.")));
    }
    if program.contains('/') && dir.join(program).is_dir() {
        return Err(ErrorKind::Invalid
            .because(format!("{program} is a directory"))
            .with_hint("Give the path of the program itself."));
    }
    Err(ErrorKind::NotInstalled.because(format!("`{program}` is not installed, or not on PATH")))
}

/// The program that a script's first line has `env` look for on `PATH`, such as `node`.
///
/// Fails if that line cannot work. The system would say only that some file is missing.
pub(super) fn interpreter(script: &Path) -> Result<Option<String>> {
    let Some(line) = first_line(script) else {
        return Ok(None);
    };
    let script = script.display();
    if line.ends_with('\r') {
        return Err(ErrorKind::Invalid
            .because(format!(
                "{script} cannot be run: its first line ends in CRLF"
            ))
            .with_hint("Save it with Unix line endings."));
    }
    let words: Vec<&str> = line.split_whitespace().collect();
    match words[..] {
        ["/usr/bin/env", program] => Ok(Some(program.to_owned())),
        [path, ..] if path.starts_with('/') && !Path::new(path).exists() => Err(ErrorKind::Invalid
            .because(format!(
                "{script} cannot be run: its interpreter, {path}, does not exist"
            ))
            .with_hint("Correct its first line, or install the interpreter.")),
        _ => Ok(None),
    }
}

/// What follows `#!`, if the file is a script.
fn first_line(file: &Path) -> Option<String> {
    let mut start = [0; 256];
    let mut file = platform::open_without_blocking(file).ok()?;
    let count = file.read(&mut start).ok()?;
    let start = String::from_utf8_lossy(start[..count].strip_prefix(b"#!")?);
    let (line, _) = start.split_once('\n')?;
    Some(line.to_owned())
}
