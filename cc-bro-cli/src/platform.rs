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
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
pub use tokio::net::{UnixListener as Listener, UnixStream as Accepted};
use tokio::signal::unix::{self, SignalKind};

/// A socket's path may be only about 100 bytes long, so both sides work inside the home and use this relative one.
pub const SOCKET: &str = "runner.sock";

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

pub fn connect() -> io::Result<Stream> {
    Stream::connect(SOCKET)
}

/// Listens in place of any earlier socket.
pub fn listen() -> io::Result<Listener> {
    let _ = std::fs::remove_file(SOCKET);
    let listener = Listener::bind(SOCKET)?;
    std::fs::set_permissions(SOCKET, Permissions::from_mode(0o600))?;
    Ok(listener)
}

/// Whether the other end is the user who owns the home.
pub fn is_owner(connection: &Accepted) -> bool {
    let owner = Path::new(".").metadata().map(|home| home.uid());
    connection
        .peer_cred()
        .is_ok_and(|peer| owner.is_ok_and(|owner| owner == peer.uid()))
}

/// Leaves the caller's terminal, and lets go of whatever it had open: a caller may be waiting for a pipe to close.
pub fn detach() {
    let _ = nix::unistd::setsid();
    let names = std::fs::read_dir("/dev/fd")
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name());
    let open: Vec<i32> = names
        .filter_map(|name| name.to_str()?.parse().ok())
        .collect();
    open.into_iter()
        .filter(|descriptor| *descriptor > 2)
        .for_each(|descriptor| _ = nix::unistd::close(descriptor));
    // Each running worker takes four descriptors, and macOS starts with 256.
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(10_240)), hard);
    }
}

/// Asks a runner whose socket was deleted to listen again.
pub fn ask_to_listen(pid: u32) {
    if pid > 1 {
        let _ = kill(Pid::from_raw(pid.cast_signed()), Signal::SIGUSR1);
    }
}

pub enum Request {
    Listen,
    End,
}

/// What signals ask of the runner.
pub struct Signals([unix::Signal; 3]);

impl Signals {
    pub fn new() -> io::Result<Self> {
        let (listen, terminate, interrupt) = (
            SignalKind::user_defined1(),
            SignalKind::terminate(),
            SignalKind::interrupt(),
        );
        Ok(Self([
            unix::signal(listen)?,
            unix::signal(terminate)?,
            unix::signal(interrupt)?,
        ]))
    }

    pub async fn next(&mut self) -> Request {
        let [listen, terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = listen.recv() => Request::Listen,
            _ = terminate.recv() => Request::End,
            _ = interrupt.recv() => Request::End,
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

/// The address is printed too, so a machine without a browser loses nothing.
pub fn open_in_browser(page: &Path) {
    let mut opener = std::process::Command::new(if cfg!(target_os = "macos") {
        "open"
    } else {
        "xdg-open"
    });
    let _ = opener
        .arg(page)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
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
