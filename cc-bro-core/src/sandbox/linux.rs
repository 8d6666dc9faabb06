//! Confinement by Landlock, which binds the calling thread and all that it goes on to start.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError,
};

use super::{Rules, unavailable};
use crate::{Error, ErrorKind, Result, ResultExt};

pub(crate) const NAME: &str = "Landlock";

pub(crate) fn check() -> Result<()> {
    create(AccessFs::from_write(ABI::V3)).map(drop)
}

/// The command to put before the program. Landlock needs none.
pub(crate) fn wrapper(_: &Rules) -> Vec<OsString> {
    Vec::new()
}

/// Calls `spawn` on a short-lived thread that is bound by `rules`.
pub(crate) fn spawn_within<T: Send>(rules: &Rules, spawn: impl FnOnce() -> T + Send) -> Result<T> {
    let ruleset = ruleset(rules)?;
    let runtime = tokio::runtime::Handle::current();
    let confined = move || {
        ruleset.restrict_self().map_err(unavailable)?;
        let _context = runtime.enter();
        Ok(spawn())
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .spawn_scoped(scope, confined)
            .or_fail(ErrorKind::WorkerFailed, "cannot start a thread")?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// An empty ruleset, which denies `handled`.
fn create(handled: BitFlags<AccessFs>) -> Result<RulesetCreated> {
    // Without `Refer` no file could move between directories, which builds need. `Truncate` came
    // with Linux 6.2, and is bounded where the kernel has it.
    let ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::Refer)
        .map_err(|_| unavailable("it needs Linux 5.19 or later, with Landlock enabled"))?;
    ruleset
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(handled)
        .and_then(Ruleset::create)
        .map_err(unavailable)
}

fn ruleset(rules: &Rules) -> Result<RulesetCreated> {
    let (write, writable) = match &rules.writable {
        Some(paths) => (AccessFs::from_write(ABI::V3), paths.clone()),
        None => (AccessFs::Refer.into(), vec!["/".into()]),
    };
    let mut handled = write;
    if !rules.hidden.is_empty() {
        handled |= AccessFs::ReadFile;
    }
    let mut ruleset = create(handled)?;
    // With a node for a disk, root could write anywhere on it.
    let write = write & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    for path in &writable {
        grant(&mut ruleset, path, write)?;
    }
    for dir in &rules.lock_dirs {
        grant(&mut ruleset, dir, AccessFs::MakeDir | AccessFs::RemoveDir)?;
    }
    for path in siblings(&rules.hidden).iter().chain(&rules.revealed) {
        grant(&mut ruleset, path, AccessFs::ReadFile.into())?;
    }
    Ok(ruleset)
}

fn grant(ruleset: &mut RulesetCreated, path: &Path, access: BitFlags<AccessFs>) -> Result<()> {
    // What cannot be opened has just been removed, or is closed to this user anyway.
    let Ok(opened) = PathFd::new(path) else {
        return Ok(());
    };
    let failure = |error: RulesetError| -> Error {
        unavailable(format!("no rule for {}: {error}", path.display()))
    };
    ruleset
        .add_rule(PathBeneath::new(opened, access))
        .map(drop)
        .map_err(failure)
}

/// Everything but `hidden`. Landlock has no rule that denies, so all the rest must be allowed.
fn siblings(hidden: &[PathBuf]) -> Vec<PathBuf> {
    let hidden: BTreeSet<&Path> = hidden.iter().map(PathBuf::as_path).collect();
    let parents: BTreeSet<&Path> = hidden
        .iter()
        .flat_map(|path| path.ancestors().skip(1))
        .collect();
    let mut siblings = Vec::new();
    for parent in &parents {
        if parent.ancestors().any(|dir| hidden.contains(dir)) {
            continue;
        }
        for entry in parent.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            // A rule for a link would apply to its target, which may be hidden.
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            if !is_link && !hidden.contains(&*path) && !parents.contains(&*path) {
                siblings.push(path);
            }
        }
    }
    siblings
}
