//! Everything that depends on the operating system.

use std::collections::HashMap;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
pub(crate) use std::os::unix::fs::symlink;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{getpgid, getsid};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::process::MARKER;
use crate::process::tag::Tag;

/// The program and arguments that run a command line.
pub(crate) const SHELL: [&str; 2] = ["/bin/sh", "-c"];

/// The umask of this process.
#[cfg(target_os = "linux")]
pub(crate) fn umask() -> u32 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("Umask:"));
    mask.and_then(|mask| u32::from_str_radix(mask.trim(), 8).ok())
        .unwrap_or(0o022)
}

/// The umask that this process had when first asked. Reading it means changing it for a moment.
#[cfg(not(target_os = "linux"))]
pub(crate) fn umask() -> u32 {
    use nix::sys::stat::{self, Mode};

    static UMASK: std::sync::LazyLock<u32> = std::sync::LazyLock::new(|| {
        let mask = stat::umask(Mode::S_IRWXG | Mode::S_IRWXO);
        stat::umask(mask);
        mask.bits().into()
    });
    *UMASK
}

/// Creates a directory for this user alone, which is removed when the value is dropped.
pub(crate) fn private_temp_dir(parent: &Path, prefix: &str) -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new()
        .prefix(prefix)
        .permissions(PermissionsExt::from_mode(0o700))
        .tempdir_in(parent)
}

/// Creates a directory, and its parents, for this user alone.
pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Opens a file for writing, creating it for this user alone.
pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .create(true)
        .truncate(false)
        .write(true)
        .mode(0o600)
        .open(path)
}

/// Creates a file and its parents for this user alone, in one step. It must not exist yet.
pub(crate) fn create_private_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let parent = path.parent().unwrap_or(path);
    create_private_dir(parent)?;
    let mut draft = tempfile::NamedTempFile::new_in(parent)?;
    io::Write::write_all(&mut draft, content)?;
    draft.persist_noclobber(path)?;
    Ok(())
}

/// Makes a symbolic link, unless something has its name already.
pub(crate) fn ensure_link(target: &Path, link: &Path) -> io::Result<()> {
    match symlink(target, link) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        other => other,
    }
}

/// Gives a file this content in one step, since another program may be reading it.
pub(crate) fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    if std::fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    io::Write::write_all(&mut draft, content)?;
    draft.persist(path)?;
    Ok(())
}

/// Opens a file without waiting for a writer, in case it is a pipe.
pub(crate) fn open_without_blocking(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .custom_flags(nix::libc::O_NONBLOCK | nix::libc::O_NOCTTY)
        .open(path)
}

#[cfg(feature = "crew")]
pub(crate) use crew::*;

#[cfg(feature = "crew")]
mod crew {
    use std::ffi::OsStr;
    use std::fs::Permissions;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::path::Path;

    /// Takes away other users' access to a directory.
    pub(crate) fn make_private(path: &Path) -> std::io::Result<()> {
        if path.metadata()?.mode() & 0o077 != 0 {
            std::fs::set_permissions(path, Permissions::from_mode(0o700))?;
        }
        Ok(())
    }

    /// Names a file in a way that survives a move and differs for a copy.
    pub(crate) fn file_identity(path: &Path) -> std::io::Result<String> {
        path.metadata()
            .map(|file| format!("{:x}-{:x}", file.dev(), file.ino()))
    }

    /// Changes whenever the file is written or replaced. Package managers reset `mtime`, but cannot
    /// reset `ctime`.
    pub(crate) fn file_stamp(path: &Path) -> Option<String> {
        Some(stamp_of(&path.metadata().ok()?))
    }

    pub(crate) fn stamp_of(file: &std::fs::Metadata) -> String {
        format!(
            "{}:{}:{}.{}",
            file.ino(),
            file.len(),
            file.ctime(),
            file.ctime_nsec()
        )
    }

    /// When a file's content or mode last changed. Unlike `mtime`, no program can set it.
    pub(crate) fn changed_at(file: &std::fs::Metadata) -> std::time::SystemTime {
        let seconds = u64::try_from(file.ctime()).unwrap_or_default();
        let nanoseconds = u32::try_from(file.ctime_nsec()).unwrap_or_default();
        std::time::UNIX_EPOCH + std::time::Duration::new(seconds, nanoseconds)
    }

    pub(crate) fn is_executable(path: &Path) -> bool {
        path.metadata()
            .is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
    }

    /// Lets this user remove what is in a directory.
    pub(crate) fn make_writable(dir: &Path) -> std::io::Result<()> {
        std::fs::set_permissions(dir, Permissions::from_mode(0o700))
    }

    /// The ID and name of each process whose working directory is in `dir`, cc-bro's own aside.
    pub(crate) fn processes_in(dir: &Path) -> Vec<(u32, String)> {
        use super::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

        let Ok(mut system) = System::new() else {
            return Vec::new();
        };
        let details = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_cwd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let mut found = Vec::new();
        for (pid, process) in system.processes() {
            let is_own = pid.as_u32() == std::process::id();
            if !is_own && process.cwd().is_some_and(|cwd| cwd.starts_with(dir)) {
                found.push((pid.as_u32(), process.name().to_string_lossy().into_owned()));
            }
        }
        found
    }

    /// Whether some running process has `word` as an argument.
    pub(crate) fn is_argument(word: &str) -> bool {
        use super::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

        let Ok(mut system) = System::new() else {
            return false;
        };
        let details = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let mut arguments = system
            .processes()
            .values()
            .flat_map(|process| process.cmd());
        arguments.any(|argument| argument == word)
    }

    /// A path as Git prints it.
    pub(crate) fn path_from_bytes(bytes: &[u8]) -> &Path {
        Path::new(OsStr::from_bytes(bytes))
    }
}

/// Keeps a terminal's Ctrl-C away from the child, and gives its helpers a group to be found by.
pub(crate) fn isolate(command: &mut tokio::process::Command) {
    command.process_group(0);
}

/// Asks a process to end, waking it first if it is stopped, or with `force` kills it.
pub(crate) fn end_process(pid: u32, force: bool) {
    let signals: &[Signal] = if force {
        &[Signal::SIGKILL]
    } else {
        &[Signal::SIGTERM, Signal::SIGCONT]
    };
    for signal in signals {
        // It may have ended since it was listed.
        let _ = kill(nix::unistd::Pid::from_raw(pid.cast_signed()), *signal);
    }
}

/// Whether a process group has members though its leader has gone.
pub(crate) fn is_orphaned_group(leader: u32) -> bool {
    let leader = nix::unistd::Pid::from_raw(leader.cast_signed());
    killpg(leader, None).is_ok() && kill(leader, None) == Err(nix::errno::Errno::ESRCH)
}

/// A running process.
#[derive(Default)]
#[cfg_attr(
    not(feature = "crew"),
    expect(dead_code, reason = "only a crew names programs")
)]
pub(crate) struct Running {
    pub name: String,
    /// In seconds since the epoch. With the ID, this tells it from a later one with the same ID.
    pub started: u64,
    pub parent: Option<u32>,
    pub group: Option<u32>,
    pub session: Option<u32>,
    pub marker: Option<String>,
    /// Read only where there is no `marker`.
    pub tag: Option<Tag>,
}

/// The running processes by ID: all of them, or those among `only`.
pub(crate) fn processes(only: Option<&[u32]>) -> HashMap<u32, Running> {
    let mut system = match System::new() {
        Ok(system) => system,
        Err(error) => {
            tracing::warn!(?error, "cannot list processes");
            return HashMap::new();
        }
    };
    let only: Option<Vec<Pid>> = only.map(|pids| pids.iter().copied().map(Pid::from_u32).collect());
    let which = only
        .as_deref()
        .map_or(ProcessesToUpdate::All, ProcessesToUpdate::Some);
    let details = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(which, true, details);
    let mut table = HashMap::new();
    for (pid, process) in system.processes() {
        if !matches!(
            process.status(),
            ProcessStatus::Zombie | ProcessStatus::Dead
        ) {
            table.insert(pid.as_u32(), describe(process));
        }
    }
    table
}

fn describe(process: &sysinfo::Process) -> Running {
    let id = process.pid().as_u32();
    let pid = Some(nix::unistd::Pid::from_raw(id.cast_signed()));
    let number = |pid: nix::unistd::Pid| pid.as_raw().cast_unsigned();
    let marker = process.environ().iter().find_map(|entry| {
        let value = entry.to_str()?.strip_prefix(MARKER)?.strip_prefix('=')?;
        Some(value.to_owned())
    });
    let mut running = Running {
        name: process.name().to_string_lossy().into_owned(),
        started: process.start_time(),
        parent: process.parent().map(Pid::as_u32),
        group: getpgid(pid).ok().map(number),
        session: getsid(pid).ok().map(number),
        marker,
        tag: None,
    };
    // A kernel thread has no group.
    if running.marker.is_none() && running.group != Some(0) {
        running.tag = Tag::of_process(id);
    }
    running
}

#[cfg(target_os = "linux")]
pub(crate) use linux::{read_unused_limits, set_unused_limits};

/// Linux keeps two resource limits that it no longer enforces. Children inherit them.
#[cfg(target_os = "linux")]
mod linux {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    /// Each limit, and its name in `/proc/PID/limits`.
    const UNUSED: [(Resource, &str); 2] = [
        (Resource::Locks, "Max file locks"),
        (Resource::Rss, "Max resident set"),
    ];

    pub(crate) fn set_unused_limits(pid: u32, values: [u64; 2]) -> std::io::Result<()> {
        for ((resource, _), value) in UNUSED.into_iter().zip(values) {
            let limit = Rlimit {
                current: Some(value),
                maximum: getrlimit(resource).maximum,
            };
            prlimit(Pid::from_raw(pid.cast_signed()), resource, limit)?;
        }
        Ok(())
    }

    /// `None` unless both are set.
    pub(crate) fn read_unused_limits(pid: u32) -> Option<[u64; 2]> {
        let limits = std::fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
        let [locks, resident] = UNUSED.map(|(_, name)| {
            let row = limits.lines().find_map(|line| line.strip_prefix(name))?;
            row.split_whitespace().next()?.parse().ok()
        });
        Some([locks?, resident?])
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn set_unused_limits(_: u32, _: [u64; 2]) -> io::Result<()> {
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn read_unused_limits(_: u32) -> Option<[u64; 2]> {
    None
}
