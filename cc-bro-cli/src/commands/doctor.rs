//! `cc-bro doctor`

use std::path::PathBuf;

use cc_bro_core::crew::roster::{Installation, RosterQuery, WorkerRow};
use cc_bro_core::process::Host;
use cc_bro_core::{Env, Error, ErrorKind, Result, Support, sandbox};
use console::style;
use serde::Serialize;

use super::config::GetSetting;
use super::roster::GetRoster;
use crate::advice::Advise;
use crate::app::{App, Command};
use crate::client::Client;
use crate::lock_files;
use crate::mcp::Tool;
use crate::output::{Exit, harmless};
use crate::protocol::RunnerInfo;
use crate::request::FindProject;

/// Check the set-up, and say how to fix what is wrong
#[derive(clap::Args)]
#[command(after_help = example!("doctor"))]
pub struct Doctor {}

#[derive(Default, Serialize)]
struct Report {
    ok: bool,
    version: &'static str,
    home: String,
    runner: Option<RunnerInfo>,
    git: Option<String>,
    /// What confines workers and checks, if anything does.
    confinement: Option<&'static str>,
    project: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    suggested_setup: Option<String>,
    workers: Vec<WorkerReport>,
    problems: Vec<Problem>,
    /// The same findings, for people.
    #[serde(skip)]
    lines: Vec<String>,
}

#[derive(Serialize)]
struct WorkerReport {
    id: String,
    allowed: bool,
    path: Option<PathBuf>,
    version: Option<String>,
    /// Whether that is the version that cc-bro's tests run against.
    tested: Option<bool>,
    login: Support,
    confined: bool,
    error: Option<Error>,
}

#[derive(Serialize)]
struct Problem {
    subject: String,
    kind: ErrorKind,
    message: String,
    hint: String,
}

impl Command for Doctor {
    const TOOL: Option<Tool> = None;

    fn run(self, app: &App) -> Result<Exit> {
        let client = app.client()?;
        let mut report = Report {
            version: env!("CARGO_PKG_VERSION"),
            home: client.home().display().to_string(),
            ..Report::default()
        };
        report.pass("home", &client.home().display().to_string());
        report.check_runner(client);
        report.check_git();
        if report.runner.is_some() {
            report.check_project(app);
            report.check_confinement(app);
            report.check_workers(app);
        }
        report.ok = report.problems.is_empty();
        app.output.show(&report, &report.lines.join("\n"))?;
        Ok(if report.runner.is_some() {
            Exit::Done
        } else {
            Exit::Fault
        })
    }
}

impl Report {
    fn pass(&mut self, subject: &str, text: &str) {
        let mark = style("✓").green();
        self.lines
            .push(format!("{mark} {subject}: {}", harmless(text)));
    }

    fn fail(&mut self, subject: &str, error: &Error) {
        self.describe(style("✗").red(), subject, error);
        self.problems.push(Problem {
            subject: subject.to_owned(),
            kind: error.kind,
            message: error.message.clone(),
            hint: hint_of(error).to_owned(),
        });
    }

    /// Shows something that the user may want, but that is no problem.
    fn mention(&mut self, subject: &str, error: &Error) {
        self.describe(style("-").dim(), subject, error);
    }

    fn describe(&mut self, mark: impl std::fmt::Display, subject: &str, error: &Error) {
        let message = harmless(&error.message);
        let hint = harmless(hint_of(error));
        self.lines
            .push(format!("{mark} {subject}: {message}\n    {hint}"));
    }

    fn check_runner(&mut self, client: &Client) {
        let runner = match client.runner_info() {
            Ok(runner) => runner,
            Err(error) => return self.fail("runner", &error.advised()),
        };
        let mut text = format!(
            "cc-bro {}, process {}, {} unfinished turns",
            runner.version, runner.pid, runner.unfinished_turns
        );
        if runner.retiring {
            text += "; a newer binary replaces it once they end";
        }
        self.pass("runner", &text);
        self.runner = Some(runner);
    }

    fn check_git(&mut self) {
        match git_version() {
            Ok(version) => {
                self.pass("git", &version);
                self.git = Some(version);
            }
            Err(error) => self.fail("git", &error),
        }
    }

    fn check_project(&mut self, app: &App) {
        match app.call(FindProject) {
            Ok(found) => {
                self.pass("project", &found.project.display().to_string());
                self.project = Some(found.project);
                if let Some(command) = &found.suggested_setup {
                    let error =
                        ErrorKind::NotFound.because("none, so a worktree has no dependencies");
                    self.mention("setup", &error.with_hint(lock_files::advice(command)));
                }
                self.suggested_setup = found.suggested_setup;
            }
            Err(error) => self.mention("project", &error),
        }
    }

    fn check_confinement(&mut self, app: &App) {
        let setting = app.call(GetSetting {
            key: "confine".to_owned(),
            global: self.project.is_none(),
        });
        if setting.is_ok_and(|confine| confine.value == false) {
            let off = ErrorKind::NotAllowed
                .because("off, so checks and most workers have all your rights")
                .with_hint("`cc-bro config unset confine` turns it on again.");
            return self.mention("confinement", &off);
        }
        match sandbox::mechanism() {
            Ok(name) => {
                self.pass(
                    "confinement",
                    &format!("{name} bounds what workers and checks write"),
                );
                self.confinement = Some(name);
            }
            Err(error) => self.fail("confinement", &error.advised()),
        }
    }

    fn check_workers(&mut self, app: &App) {
        match app.call(GetRoster::new(RosterQuery::default().full().refresh())) {
            Ok(roster) => {
                for row in roster.workers {
                    self.check_worker(row);
                }
            }
            Err(error) => self.fail("roster", &error),
        }
        if self.workers.iter().all(|worker| worker.error.is_some()) {
            let error = ErrorKind::NotInstalled
                .because("no worker is ready")
                .with_hint("Install or sign in to one of those above.");
            self.fail("workers", &error);
        }
    }

    fn check_worker(&mut self, row: WorkerRow) {
        let Some(details) = row.details else { return };
        let Some(cli) = details.installation else {
            return;
        };
        if let Some(error) = &details.error {
            if row.allowed || cli.path.is_some() {
                self.fail(&row.id, error);
            } else {
                self.mention(&row.id, error);
            }
        } else if let Some(path) = &cli.path {
            let version = describe_version(&cli);
            let login = if details.login == Support::Yes {
                "signed in"
            } else {
                "login unknown"
            };
            let confined = if details.confined {
                "confined"
            } else {
                "not confined"
            };
            self.pass(
                &row.id,
                &format!("{version}, {login}, {confined}, at {}", path.display()),
            );
        }
        let versions = cli.tested_version.as_ref().zip(cli.version.as_ref());
        self.workers.push(WorkerReport {
            tested: versions.map(|(tested, found)| tested == found),
            id: row.id,
            allowed: row.allowed,
            path: cli.path,
            version: cli.version,
            login: details.login,
            confined: details.confined,
            error: details.error,
        });
    }
}

fn hint_of(error: &Error) -> &str {
    let usual = "Run that CLI by itself to see what it needs.";
    error.hint.as_deref().unwrap_or(usual)
}

fn describe_version(cli: &Installation) -> String {
    let Some(found) = &cli.version else {
        return "version unknown".to_owned();
    };
    match &cli.tested_version {
        Some(tested) if tested == found => format!("{found} (tested)"),
        Some(tested) => format!("{found} (cc-bro is tested with {tested})"),
        None => format!("{found} (not tested against the real CLI)"),
    }
}

fn git_version() -> Result<String> {
    let problem = |cause: String| {
        ErrorKind::NotInstalled
            .because(cause)
            .with_hint("Install Git 2.38 or later, for worktrees, changes and merges.")
    };
    // As in a turn, not one that a worker could have put on PATH.
    let path = Host::new(Env::current(), ".", ".").trusted_path();
    let mut git = std::process::Command::new("git");
    let ran = git.env("PATH", path).arg("--version").output();
    let ran = ran.map_err(|error| problem(format!("cannot run `git`: {error}")))?;
    let text = String::from_utf8_lossy(&ran.stdout);
    let version = text.split_whitespace().nth(2).unwrap_or_default();
    let parts = version.split('.');
    let numbers: Vec<u32> = parts.map_while(|part| part.parse().ok()).collect();
    if numbers < vec![2, 38] {
        return Err(problem(format!("Git {version} is too old to merge with")));
    }
    Ok(version.to_owned())
}
