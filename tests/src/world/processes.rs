//! Finding and signalling a world's processes, none of which may outlive it.

use std::path::Path;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, UpdateKind};

use super::{World, eventually};

pub(super) fn processes_under(root: &Path) -> Vec<(u32, String)> {
    let mut system = sysinfo::System::new().unwrap();
    let always = UpdateKind::Always;
    let details = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_environ(always)
        .with_cwd(always)
        .with_cmd(always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let home = format!("HOME={}", root.join("home").display());
    let ours = |process: &&sysinfo::Process| {
        let inside = process.cwd().is_some_and(|cwd| cwd.starts_with(root))
            || process.environ().iter().any(|it| *it == *home);
        inside && process.status() != ProcessStatus::Zombie
    };
    let line = |process: &sysinfo::Process| {
        process
            .cmd()
            .join(" ".as_ref())
            .to_string_lossy()
            .into_owned()
    };
    system
        .processes()
        .values()
        .filter(ours)
        .map(|process| (process.pid().as_u32(), line(process)))
        .collect()
}

pub(super) fn signal(pid: u32, signal: Signal) {
    // It may have ended since it was listed.
    let _ = kill(nix::unistd::Pid::from_raw(pid.cast_signed()), signal);
}

impl World {
    /// The ID and the command line of each process that has this world's `HOME` or works in it.
    pub fn processes(&self) -> Vec<(u32, String)> {
        processes_under(&self.root)
    }

    /// The IDs of the processes whose command line holds `text`, cc-bro's commands aside.
    pub fn pids(&self, text: &str) -> Vec<u32> {
        let wanted = |line: &str| line.contains(text) && !line.contains("cc-bro --json");
        self.processes()
            .into_iter()
            .filter(|(_, line)| wanted(line))
            .map(|(pid, _)| pid)
            .collect()
    }

    /// The processes other than cc-bro's own.
    pub fn workers(&self) -> Vec<(u32, String)> {
        let is_ours = |line: &str| line.contains(" runner --detached") || line.contains("/cc-bro ");
        self.processes()
            .into_iter()
            .filter(|(_, line)| !is_ours(line))
            .collect()
    }

    /// The runner's process ID.
    pub fn runner(&self) -> u32 {
        self.read(self.home().join("runner.lock")).parse().unwrap()
    }

    /// Signals a process of this world.
    pub fn signal(&self, pid: u32, signal: Signal) {
        self::signal(pid, signal);
    }

    /// Kills the runner without warning.
    pub fn crash(&self) {
        let pid = self.runner();
        self.signal(pid, Signal::SIGKILL);
        eventually("the runner's end", || {
            !self.pids("runner --detached").contains(&pid)
        });
    }
}

impl Drop for World {
    fn drop(&mut self) {
        // If this fails, the processes that are left say so below.
        let _ = self.command("shutdown").current_dir(&self.root).output();
        // The runner closes its last connection a moment before the kernel has removed it.
        let start = Instant::now();
        let left = loop {
            match self.processes() {
                left if left.is_empty() || start.elapsed() > Duration::from_millis(500) => {
                    break left;
                }
                _ => std::thread::sleep(Duration::from_millis(5)),
            }
        };
        for (pid, _) in &left {
            self.signal(*pid, Signal::SIGKILL);
        }
        if !std::thread::panicking() {
            assert_eq!(left, [], "processes survived");
            let log = std::fs::read_to_string(self.home().join("runner.log")).unwrap_or_default();
            assert!(!log.contains("panicked"), "the runner panicked: {log}");
        }
    }
}
