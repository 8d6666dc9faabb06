//! A sealed place to run cc-bro: a scratch home and repository, a cleared environment, and a
//! scripted model.

mod commands;
mod offline;
mod processes;
mod screens;
mod watchdog;

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use cc_bro_core::Env;
use cc_bro_core::process::Host;
use cc_bro_core::transport::SessionSpec;
pub use commands::Ran;
use serde_json::{Value, json};
use watchdog::Watchdog;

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
    _watchdog: Option<Watchdog>,
}

/// Waits until `holds`, or panics after a minute.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "waited in vain for: {what}"
        );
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
        let scratch = tempfile::Builder::new()
            .prefix("cc-bro-")
            .tempdir_in("/var/tmp")
            .unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let model = Model::start();
        let env = (offline::ENV.into_iter().collect::<Env>())
            .with("HOME", root.join("home"))
            .with("TMPDIR", root.join("tmp"))
            .with("PATH", format!("{}/bin:/usr/bin:/bin", root.display()))
            .with(
                "GOOGLE_GEMINI_BASE_URL",
                format!("http://127.0.0.1:{}", model.port),
            )
            .with("LANG", "C.UTF-8");
        // pi would offer Google's models too if it saw this.
        let env = if programs.contains(&"gemini") {
            env.with("GEMINI_API_KEY", "none")
        } else {
            env
        };
        // Likewise for Anthropic's.
        let env = if programs.contains(&"claude") {
            let url = format!("http://127.0.0.1:{}", model.port);
            env.with("ANTHROPIC_BASE_URL", url)
                .with("ANTHROPIC_API_KEY", "none")
        } else {
            env
        };
        let watchdog = if tools::is_test() {
            Some(Watchdog::start(root.clone()))
        } else {
            None
        };
        let world = Self {
            model,
            env,
            dir: root.join("repo"),
            _watchdog: watchdog,
            root,
            _scratch: scratch,
        };
        for dir in ["bin", "tmp"] {
            std::fs::create_dir(world.path(dir)).unwrap();
        }
        for (path, content) in offline::files(world.model.port) {
            world.write(world.path("home").join(path), content);
        }
        symlink(tools::built("cc-bro"), world.path("bin/cc-bro")).unwrap();
        world.link("git");
        for name in programs.iter().chain(&["node"]) {
            symlink(tools::program(name), world.path("bin").join(name)).unwrap();
        }
        world.write("README.md", "one\ntwo\nthree\n");
        world.sh("git init -q && git add . && git commit -qm first");
        world
    }

    /// A world whose repository allows these built-in workers, separated by commas.
    pub fn allowing(workers: &str) -> Self {
        let mut programs: Vec<&str> = workers
            .split(',')
            .filter_map(|id| id.split(':').next())
            .collect();
        programs.dedup();
        let world = Self::with(&programs);
        world.ok(&format!("init --allow {workers}"));
        world
    }

    /// Puts one of this machine's own programs on the `PATH`.
    pub fn link(&self, program: &str) {
        let found = installed(program).unwrap_or_else(|| panic!("{program} is needed"));
        symlink(found, self.path("bin").join(program)).unwrap();
    }

    /// A path in the world: `home`, `repo`, `bin`, `tmp`, or anything new.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// cc-bro's own home.
    pub fn home(&self) -> PathBuf {
        self.env
            .get("CC_BRO_HOME")
            .map_or_else(|| self.path("home/.cc-bro"), Into::into)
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
        if path.symlink_metadata().is_ok() {
            std::fs::remove_file(&path).unwrap();
        }
        // Written by a child: a descriptor open for writing here could leak into another test's
        // fork, and block exec.
        let draft = self.write(self.path("tmp/script"), format!("#!/bin/sh\n{body}\n"));
        assert!(
            Command::new("cp")
                .arg(draft)
                .arg(&path)
                .status()
                .unwrap()
                .success()
        );
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// Writes `../toy.json`, a template for the `toy` stand-in, with these keys changed.
    pub fn toy_template(&self, changes: Value) -> Value {
        let mut template = json!({
            "command": "toy",
            "newArgs": ["--json", "--prompt", "{prompt}"],
            "resumeArgs": ["--json", "--resume", "{session}", "--prompt", "{prompt}"],
            "modelArgs": ["--model", "{model}"],
            "format": "json",
            "reply": {"path": "reply"},
            "session": {"path": "session_id"},
        });
        template
            .as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        self.write(
            "../toy.json",
            format!("\u{feff}{template:#}").replace('\n', "\r\n"),
        );
        template
    }

    /// Saves that template as the worker `custom:toy`, and allows only that.
    pub fn allow_toy(&self, changes: Value) {
        self.toy_template(changes);
        self.sh("cc-bro template add toy ../toy.json && cc-bro init --allow custom:toy");
    }

    /// A session in the working directory, for use without a crew.
    pub fn spec(&self) -> SessionSpec {
        SessionSpec::new(Host::new(self.env.clone(), &self.dir, self.path("data")))
    }
}
