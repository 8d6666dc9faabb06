//! Everything that depends on the operating system.

use std::ffi::{OsStr, OsString};
use std::fs::{DirBuilder, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
pub use std::os::unix::net::UnixStream as Stream;
use std::path::Path;
use std::process::Stdio;

use cc_bro_core::Env;
use cc_bro_core::process::Host;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SIGINT, SIGQUIT, SIGUSR1, SigSet, kill};
use nix::unistd::Pid;
pub use tokio::net::{UnixListener as Listener, UnixStream as Accepted};
use tokio::signal::unix::{self, SignalKind};

/// glibc would otherwise keep the memory of a large attachment or reply, in one arena per thread.
pub const RUNNER_ENV: [(&str, &str); 2] = [
    ("MALLOC_MMAP_THRESHOLD_", "131072"),
    ("MALLOC_ARENA_MAX", "2"),
];

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn open_private(path: impl AsRef<Path>) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)
}

/// Listens in place of any earlier socket.
pub fn listen(path: &str) -> io::Result<Listener> {
    // Usually there is none. If one stays, binding fails and says why.
    let _ = std::fs::remove_file(path);
    let listener = Listener::bind(path)?;
    std::fs::set_permissions(path, Permissions::from_mode(0o600))?;
    Ok(listener)
}

/// Whether the other end is the user who owns the home.
pub fn is_owner(connection: &Accepted) -> bool {
    match (connection.peer_cred(), std::fs::metadata(".")) {
        (Ok(peer), Ok(home)) => peer.uid() == home.uid(),
        _ => false,
    }
}

/// Whether `path` still leads to this open file.
pub fn is_at(file: &File, path: &str) -> bool {
    match (file.metadata(), std::fs::metadata(path)) {
        (Ok(open), Ok(named)) => open.dev() == named.dev() && open.ino() == named.ino(),
        _ => false,
    }
}

fn write_lock(byte: u32) -> libc::flock {
    libc::flock {
        l_type: libc::F_WRLCK as _,
        l_whence: libc::SEEK_SET as _,
        l_start: byte.into(),
        l_len: 1,
        l_pid: 0,
    }
}

/// Takes a write lock on one byte, which the kernel grants only on a file open for writing.
pub fn lock_byte(file: &File, byte: u32) -> io::Result<()> {
    fcntl(file, FcntlArg::F_SETLK(&write_lock(byte)))?;
    Ok(())
}

/// Whether the other end has a write lock on one byte of `file`.
pub fn peer_locks_byte(connection: &Accepted, file: &File, byte: u32) -> bool {
    // Only a write lock stands in the way of reading. Anyone could hold one for reading.
    let mut found = write_lock(byte);
    found.l_type = libc::F_RDLCK as _;
    let peer = connection.peer_cred().ok().and_then(|peer| peer.pid());
    fcntl(file, FcntlArg::F_GETLK(&mut found)).is_ok()
        && found.l_type == write_lock(byte).l_type
        && peer == Some(found.l_pid)
}

/// Leaves the caller's terminal, and closes what it had open: it may be waiting for a pipe's end.
pub fn detach() {
    if let Err(error) = nix::unistd::setsid() {
        tracing::warn!(%error, "cannot leave the caller's session");
    }
    for descriptor in open_descriptors() {
        if descriptor > 2 {
            // The list includes the descriptor that it was read through, which is closed by now.
            let _ = nix::unistd::close(descriptor);
        }
    }
    if let Err(error) = raise_descriptor_limit() {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}

fn open_descriptors() -> Vec<i32> {
    let Ok(entries) = std::fs::read_dir("/dev/fd") else {
        return Vec::new();
    };
    entries
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect()
}

/// Each running worker takes four descriptors, and macOS starts with 256.
fn raise_descriptor_limit() -> nix::Result<()> {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(10_240)), hard)
}

/// Asks a runner whose socket was deleted to listen again.
pub fn ask_to_listen(pid: u32) {
    if pid > 1 {
        // It may have ended meanwhile. The caller looks again either way.
        let _ = kill(Pid::from_raw(pid.cast_signed()), SIGUSR1);
    }
}

/// What a signal asks of the runner.
pub enum Signal {
    Listen,
    End,
}

pub struct Signals {
    listen: unix::Signal,
    terminate: unix::Signal,
    interrupt: unix::Signal,
}

impl Signals {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            listen: unix::signal(SignalKind::user_defined1())?,
            terminate: unix::signal(SignalKind::terminate())?,
            interrupt: unix::signal(SignalKind::interrupt())?,
        })
    }

    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.listen.recv() => Signal::Listen,
            _ = self.terminate.recv() => Signal::End,
            _ = self.interrupt.recv() => Signal::End,
        }
    }
}

pub fn to_bytes(text: &OsStr) -> Vec<u8> {
    text.as_bytes().to_vec()
}

pub fn from_bytes(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

pub fn write_private(path: &str, content: &str) -> io::Result<()> {
    let mut file = open_private(path)?;
    file.set_len(0)?;
    io::Write::write_all(&mut file, content.as_bytes())
}

pub fn open_in_browser(page: &Path) -> io::Result<()> {
    let mut opener = std::process::Command::new(if cfg!(target_os = "macos") {
        "open"
    } else {
        "xdg-open"
    });
    opener
        .arg(page)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map(drop)
}

/// The command that opens a terminal window running a shell line, if this desktop has one.
pub fn terminal(env: &Env, line: &str) -> Option<tokio::process::Command> {
    let home = Path::new(env.get("HOME")?);
    let find = |program: &str| {
        Host::new(env.clone(), home, home)
            .find(program)
            .ok()
            .map(tokio::process::Command::new)
    };
    let mut command = if cfg!(target_os = "macos") {
        let mut command = find("osascript")?;
        let script = [
            "on run argv",
            "tell application \"Terminal\" to do script (item 1 of argv)",
            "end run",
        ];
        command
            .args(script.iter().flat_map(|step| ["-e", step]))
            .arg(line);
        command
    } else {
        env.get("DISPLAY").or(env.get("WAYLAND_DISPLAY"))?;
        let known = [
            ("x-terminal-emulator", "-e"),
            ("gnome-terminal", "--"),
            ("konsole", "-e"),
            ("xterm", "-e"),
        ];
        let (mut command, flag) = known
            .iter()
            .find_map(|(program, flag)| Some((find(program)?, flag)))?;
        command.args([*flag, "sh", "-c"]).arg(format!(
            "{line}; printf '\\nPress Enter to close. '; read _"
        ));
        command
    };
    command
        .env_clear()
        .envs(env.iter())
        .current_dir(home)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    Some(command)
}

/// Keeps Ctrl-C and Ctrl-\\ from ending this process. A child that is started later inherits that.
pub fn block_keyboard_signals() {
    if let Err(error) = SigSet::from_iter([SIGINT, SIGQUIT]).thread_block() {
        tracing::debug!(%error, "cannot block the keyboard's signals");
    }
}
