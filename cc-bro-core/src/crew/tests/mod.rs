//! The crew's logic, through its public methods, on the mock transport.

mod commits;
mod embedding;
mod evidence;
mod landing;
mod layers;
mod origins;
mod questions;
mod queue;
mod reviews;
mod spending;
mod store;
mod worktrees;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use super::{Crew, CrewBuilder, Message, Project, TicketSummary, TurnResult};
use crate::Env;
use crate::transport::mock::{Mock, Script};

/// No turn on the mock takes this long unless it hangs.
const DEADLINE: Duration = Duration::from_secs(120);

/// A crew in a scratch home, with one project whose workers are the mocks `writer` and `reviewer`.
struct Fixture {
    project: Project,
    writer: Mock,
    reviewer: Mock,
    root: TempDir,
}

impl Fixture {
    /// The project is a plain directory.
    async fn new() -> Self {
        // Sandboxes treat /tmp as writable, and some leave a `.git` in it.
        let root = tempfile::tempdir_in("/var/tmp").unwrap();
        let writer = Mock::new("writer");
        let reviewer = Mock::new("reviewer");
        let crew = builder(root.path())
            .transport(writer.clone())
            .transport(reviewer.clone())
            .open()
            .await
            .unwrap();
        let project = add_project(&crew, root.path().join("project")).await;
        Self {
            project,
            writer,
            reviewer,
            root,
        }
    }

    /// The project is a repository with one commit.
    async fn with_git() -> Self {
        let fixture = Self::new().await;
        fixture.sh("git init -qb main && echo hello > README && git add . && git commit -qm first");
        fixture
    }

    fn crew(&self) -> &Crew {
        self.project.crew()
    }

    /// Runs a command in the project, as its user.
    fn sh(&self, command: &str) -> String {
        let output = Command::new("/bin/sh")
            .args(["-c", command])
            .current_dir(self.project.root())
            .env_clear()
            .envs(env(self.root.path()).iter())
            .output()
            .unwrap();
        assert!(output.status.success(), "{command}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs one turn, in which the writer follows `script`.
    async fn turn(
        &self,
        name: &str,
        message: impl Into<Message>,
        script: impl Into<Script>,
    ) -> TurnResult {
        self.writer.push(script);
        let turn = self.project.say(name, message).await.unwrap();
        turn.wait_timeout(DEADLINE).await.unwrap().unwrap()
    }

    async fn summary(&self, name: &str) -> TicketSummary {
        self.project.show(name).await.unwrap().summary
    }

    /// Changes the store behind the crew's back.
    fn sql(&self, sql: &str) {
        let store = rusqlite::Connection::open(self.crew().home().join("store.db")).unwrap();
        store.execute_batch(sql).unwrap();
    }
}

fn env(root: &Path) -> Env {
    let mut env = Env::default()
        .with("PATH", std::env::var_os("PATH").unwrap())
        .with("HOME", root.join("user"))
        .with("GIT_CONFIG_NOSYSTEM", "1");
    for role in ["AUTHOR", "COMMITTER"] {
        env = env
            .with(format!("GIT_{role}_NAME"), "Test")
            .with(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    env
}

fn builder(root: &Path) -> CrewBuilder {
    std::fs::create_dir_all(root.join("user")).unwrap();
    Crew::builder(root.join("home")).env(env(root))
}

async fn add_project(crew: &Crew, dir: PathBuf) -> Project {
    std::fs::create_dir(&dir).unwrap();
    let project = crew.init(dir, ["writer", "reviewer"]).await.unwrap();
    project.config().set("default_worker", "writer").unwrap();
    project
}
