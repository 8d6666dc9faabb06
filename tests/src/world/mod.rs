//! A sealed place to run cc-bro: a scratch home and repository, a cleared environment, and a scripted model.

mod offline;

use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use cc_bro_core::Env;
use cc_bro_core::process::Host;
use cc_bro_core::transport::SessionSpec;
use nix::sys::signal::{Signal, kill};
use serde_json::Value;
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, UpdateKind};

use crate::model::Model;
use crate::tools;

/// Dropping a world shuts its runner down, and panics if any of its processes is then left.
pub struct World {
    /// The scripted model that its CLIs talk to.
    pub model: Model,
    /// The whole environment of its commands.
    pub env: Env,
    /// Where its commands run: a repository with one commit, unless changed.
    pub dir: PathBuf,
    root: PathBuf,
    _scratch: tempfile::TempDir,
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    /// Its exit code; -1 for a signal.
    pub code: i32,
    /// Its stdout.
    pub stdout: String,
    /// Its stderr.
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    /// Waits for a command from [`World::spawn`].
    pub fn of(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }

    /// Its one JSON object, given that it exited with `code`.
    #[track_caller]
    pub fn json(&self, code: i32) -> Value {
        assert_eq!(self.code, code, "{:.3000}{:.3000}", self.stdout, self.stderr);
        self.stdout.parse().unwrap_or_else(|_| panic!("not one JSON object: {self:?}"))
    }
}

/// Waits until `holds`, or panics after a minute.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain for: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A program on this machine's own `PATH`.
fn installed(program: &str) -> Option<PathBuf> {
    Host::new(Env::current(), ".", ".").find(program).ok()
}

impl World {
    /// A world with these CLIs on its `PATH`, and no project yet.
    pub fn with(programs: &[&str]) -> Self {
        // Not under /tmp, which Codex's sandbox leaves writable, nor in this repository.
        let scratch = tempfile::Builder::new().prefix("cc-bro-").tempdir_in("/var/tmp").unwrap();
        let (root, model) = (scratch.path().canonicalize().unwrap(), Model::start());
        let env = (offline::ENV.into_iter().collect::<Env>())
            .with("HOME", root.join("home"))
            .with("TMPDIR", root.join("tmp"))
            .with("PATH", format!("{}/bin:/usr/bin:/bin", root.display()))
            .with("GOOGLE_GEMINI_BASE_URL", format!("http://127.0.0.1:{}", model.port))
            .with("LANG", "C.UTF-8");
        // pi would offer Google's models too if it saw this.
        let env = if programs.contains(&"gemini") { env.with("GEMINI_API_KEY", "none") } else { env };
        let world = Self { model, env, dir: root.join("repo"), root, _scratch: scratch };
        ["bin", "tmp"].iter().for_each(|dir| std::fs::create_dir(world.path(dir)).unwrap());
        offline::files(world.model.port)
            .iter()
            .for_each(|(path, content)| _ = world.write(world.path("home").join(path), content));
        symlink(tools::built("cc-bro"), world.path("bin/cc-bro")).unwrap();
        symlink(installed("git").expect("Git is needed"), world.path("bin/git")).unwrap();
        for name in programs.iter().chain(&["node"]) {
            symlink(tools::program(name), world.path("bin").join(name)).unwrap();
        }
        world.write("README.md", "one\ntwo\nthree\n");
        world.sh("git init -q && git add . && git commit -qm first");
        world
    }

    /// A world whose repository allows these built-in workers, separated by commas.
    pub fn allowing(workers: &str) -> Self {
        let mut programs: Vec<&str> = workers.split(',').filter_map(|id| id.split(':').next()).collect();
        programs.dedup();
        let world = Self::with(&programs);
        world.ok(&format!("init --allow {workers}"));
        world
    }

    /// A path in the world: `home`, `repo`, `bin`, `tmp`, or anything new.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// cc-bro's own home.
    pub fn home(&self) -> PathBuf {
        self.env.get("CC_BRO_HOME").map_or_else(|| self.path("home/.cc-bro"), Into::into)
    }

    /// Sets a variable for later commands.
    pub fn set(&mut self, name: &str, value: impl Into<std::ffi::OsString>) {
        self.env = self.env.clone().with(name, value);
    }

    /// Writes a file, from the working directory.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Reads a file, from the working directory.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.dir.join(path)).unwrap()
    }

    /// Whether a file exists, from the working directory.
    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.dir.join(path).exists()
    }

    /// Replaces the first `from` in a file.
    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let content = self.read(path);
        assert!(content.contains(from), "{path} lacks {from}");
        self.write(path, content.replacen(from, to, 1));
    }

    /// Puts a shell script on the `PATH`, in place of any program of that name.
    pub fn script(&self, name: &str, body: &str) {
        let path = self.path("bin").join(name);
        let _ = std::fs::remove_file(&path);
        // Written by a child: a descriptor open for writing here could leak into another test's fork, and block exec.
        let draft = self.write(self.path("tmp/script"), format!("#!/bin/sh\n{body}\n"));
        assert!(Command::new("cp").arg(draft).arg(&path).status().unwrap().success());
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// Any program, in this world.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.env.iter()).current_dir(&self.dir);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs a shell line that must succeed, and returns its trimmed stdout.
    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        let ran = Ran::from(self.program("/bin/sh").args(["-c", line]).output().unwrap());
        assert_eq!(ran.code, 0, "{line}: {ran:?}");
        ran.stdout.trim_end().to_owned()
    }

    /// Runs one of the scripts in `tests/web`, which must succeed, and returns its stdout.
    #[track_caller]
    pub fn node(&self, script: &str) -> String {
        let names =
            [std::env::var("CHROMIUM").unwrap_or("chromium".into()), "chromium-browser".into(), "google-chrome".into()];
        let browser = names.iter().find_map(|name| installed(name)).expect("Chromium is needed: run tests/run");
        let mut node = self.program(self.path("bin/node"));
        let ran = Ran::from(
            node.arg(tools::workspace().join("tests/web").join(script)).env("CHROMIUM", browser).output().unwrap(),
        );
        assert_eq!(ran.code, 0, "{}", ran.stderr);
        ran.stdout
    }

    /// Runs a shell line on a terminal, typing each answer once its cue has appeared. Returns all that was shown.
    pub fn in_terminal(&self, line: &str, answers: &[(&str, &str)]) -> String {
        let size = nix::pty::Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 };
        let pty = nix::pty::openpty(&size, None).unwrap();
        // Unlike the originals, these copies are closed on exec, so they leak into no other test's child.
        let (mut screen, keyboard) =
            (std::fs::File::from(pty.master.try_clone().unwrap()), pty.slave.try_clone().unwrap());
        drop(pty);
        let end = || Stdio::from(keyboard.try_clone().unwrap());
        let mut shell = self.program("/bin/sh");
        shell.args(["-c", &format!("{line}; echo \"[exit $?]\"")]).env("TERM", "xterm");
        let mut child = shell.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        let (mut shown, mut answers, mut chunk) = (Vec::new(), answers.iter().peekable(), [0; 4096]);
        while !String::from_utf8_lossy(&shown).contains("[exit ") {
            let count = screen.read(&mut chunk).unwrap();
            shown.extend(&chunk[..count]);
            if let Some((_, keys)) = answers.next_if(|(cue, _)| String::from_utf8_lossy(&shown).contains(cue)) {
                screen.write_all(keys.as_bytes()).unwrap();
            }
        }
        child.wait().unwrap();
        String::from_utf8_lossy(&shown).into_owned()
    }

    /// `cc-bro` with these arguments, quoted as in a shell.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(self.path("bin/cc-bro"));
        command.args(shlex::split(arguments).expect("balanced quotes"));
        command
    }

    /// Starts `cc-bro --json`.
    pub fn spawn(&self, arguments: &str) -> Child {
        self.command(&format!("--json {arguments}")).spawn().unwrap()
    }

    /// Runs `cc-bro` as a person would.
    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs `cc-bro --json`, which must exit with `code`.
    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &str) -> Value {
        Ran::of(self.spawn(arguments)).json(code)
    }

    /// Runs `cc-bro --json`, which must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Value {
        self.exits(0, arguments)
    }

    /// The reply of a command that must succeed.
    #[track_caller]
    pub fn reply(&self, arguments: &str) -> String {
        self.ok(arguments)["reply"].as_str().unwrap().to_owned()
    }

    /// Runs a command that must be refused, with a next step, and with all of `words` in its kind, message or hint.
    #[track_caller]
    pub fn refused(&self, arguments: &str, words: &[&str]) {
        self.errs(2, arguments, words);
    }

    /// Like [`refused`](Self::refused), for work that ran and failed.
    #[track_caller]
    pub fn fails(&self, arguments: &str, words: &[&str]) -> Value {
        self.errs(1, arguments, words)
    }

    /// Like [`refused`](Self::refused), for any exit code.
    #[track_caller]
    pub fn errs(&self, code: i32, arguments: &str, words: &[&str]) -> Value {
        let answer = self.exits(code, arguments);
        let error = ["kind", "message", "hint"]
            .map(|key| answer["error"][key].as_str().unwrap_or_else(|| panic!("no {key}: {answer}")));
        assert!(words.iter().all(|word| error.join(" ").contains(word)), "{words:?} not all in {error:?}");
        answer
    }

    /// A session in the working directory, for use without a crew.
    pub fn spec(&self) -> SessionSpec {
        SessionSpec::new(Host::new(self.env.clone(), &self.dir, self.path("data")))
    }

    /// The ID and the command line of each process that has this world's `HOME` or works in it.
    pub fn processes(&self) -> Vec<(u32, String)> {
        let mut system = sysinfo::System::new().unwrap();
        let always = UpdateKind::Always;
        let details =
            ProcessRefreshKind::nothing().without_tasks().with_environ(always).with_cwd(always).with_cmd(always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let home = format!("HOME={}", self.path("home").display());
        let ours = |process: &&sysinfo::Process| {
            let inside = process.cwd().is_some_and(|cwd| cwd.starts_with(&self.root))
                || process.environ().iter().any(|it| *it == *home);
            inside && process.status() != ProcessStatus::Zombie
        };
        let line = |process: &sysinfo::Process| process.cmd().join(" ".as_ref()).to_string_lossy().into_owned();
        system.processes().values().filter(ours).map(|process| (process.pid().as_u32(), line(process))).collect()
    }

    /// The IDs of the processes whose command line holds `text`, cc-bro's commands aside.
    pub fn pids(&self, text: &str) -> Vec<u32> {
        let wanted = |line: &str| line.contains(text) && !line.contains("cc-bro --json");
        self.processes().into_iter().filter(|(_, line)| wanted(line)).map(|(pid, _)| pid).collect()
    }

    /// The processes other than cc-bro's own.
    pub fn workers(&self) -> Vec<(u32, String)> {
        let is_ours = |line: &str| line.contains(" runner --detached") || line.contains("/cc-bro ");
        self.processes().into_iter().filter(|(_, line)| !is_ours(line)).collect()
    }

    /// The runner's process ID.
    pub fn runner(&self) -> u32 {
        self.read(self.home().join("runner.lock")).parse().unwrap()
    }

    /// Signals a process of this world.
    pub fn signal(&self, pid: u32, signal: Signal) {
        let _ = kill(nix::unistd::Pid::from_raw(pid.cast_signed()), signal);
    }

    /// Kills the runner without warning.
    pub fn crash(&self) {
        let pid = self.runner();
        self.signal(pid, Signal::SIGKILL);
        eventually("the runner's end", || !self.pids("runner --detached").contains(&pid));
    }

    /// A command's output as a user sees it, with what differs between runs replaced.
    pub fn screen(&self, arguments: &str) -> String {
        let ran = self.run(arguments);
        let text = format!("$ cc-bro {arguments}\n{}{}[exit {}]\n", ran.stdout, ran.stderr, ran.code);
        let masks = [
            (r"\b\d+\.\ds\b", "0.0s"),
            (r"worktrees/([\w.]+)-\w{6}", "worktrees/$1-XXXXXX"),
            (r"as [0-9a-f]{10}", "as COMMIT"),
            (r"process \d+", "process PID"),
            (r"git: [\d.]+", "git: VERSION"),
            (r"(, )?catalog entry is stale", ""),
            (r"(?m) +$", ""),
        ];
        let mask = |text: String, (pattern, with): &(&str, &str)| {
            regex::Regex::new(pattern).unwrap().replace_all(&text, *with).into_owned()
        };
        masks.iter().fold(text.replace(self.root.to_str().unwrap(), "$WORLD"), mask)
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let _ = self.command("shutdown").current_dir(&self.root).output();
        // The runner closes its last connection a moment before the kernel has removed it.
        let start = Instant::now();
        let left = loop {
            match self.processes() {
                left if left.is_empty() || start.elapsed() > Duration::from_millis(500) => break left,
                _ => std::thread::sleep(Duration::from_millis(5)),
            }
        };
        left.iter().for_each(|(pid, _)| self.signal(*pid, Signal::SIGKILL));
        if !std::thread::panicking() {
            assert_eq!(left, [], "processes survived");
            assert_eq!(
                std::fs::read_to_string(self.home().join("runner.log")).unwrap_or_default(),
                "",
                "the runner panicked"
            );
        }
    }
}
