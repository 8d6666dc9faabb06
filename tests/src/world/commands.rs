//! Running commands in a world.

use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;

use super::World;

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
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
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
        assert_eq!(
            self.code, code,
            "{:.3000}{:.3000}",
            self.stdout, self.stderr
        );
        self.stdout
            .parse()
            .unwrap_or_else(|_| panic!("not one JSON object: {self:?}"))
    }
}

impl World {
    /// Any program, in this world.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(self.env.iter())
            .current_dir(&self.dir);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// Runs a shell line that must succeed, and returns its trimmed stdout.
    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        let ran = Ran::from(self.program("/bin/sh").args(["-c", line]).output().unwrap());
        assert_eq!(ran.code, 0, "{line}: {ran:?}");
        ran.stdout.trim_end().to_owned()
    }

    /// `cc-bro` with these arguments, quoted as in a shell.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(self.path("bin/cc-bro"));
        command.args(shlex::split(arguments).expect("balanced quotes"));
        command
    }

    /// Starts `cc-bro --json`.
    pub fn spawn(&self, arguments: &str) -> Child {
        self.command(&format!("--json {arguments}"))
            .spawn()
            .unwrap()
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

    /// Runs a command that must be refused, with a next step, and with all of `words` in its kind,
    /// message or hint.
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
        let error = ["kind", "message", "hint"].map(|key| {
            answer["error"][key]
                .as_str()
                .unwrap_or_else(|| panic!("no {key}: {answer}"))
        });
        assert!(
            words.iter().all(|word| error.join(" ").contains(word)),
            "{words:?} not all in {error:?}"
        );
        answer
    }
}
