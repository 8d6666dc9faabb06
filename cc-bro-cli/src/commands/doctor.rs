//! `cc-bro doctor`

use std::path::PathBuf;

use cc_bro_core::crew::roster::{Installation, RosterQuery, WorkerRow};
use cc_bro_core::{Error, ErrorKind, Result, Support};
use console::style;
use serde::Serialize;

use super::roster::GetRoster;
use crate::advice::Advise;
use crate::app::{App, Command};
use crate::client::Client;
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
    project: Option<PathBuf>,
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
            }
            Err(error) => self.mention("project", &error),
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
            self.pass(
                &row.id,
                &format!("{version}, {login}, at {}", path.display()),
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
    let ran = std::process::Command::new("git").arg("--version").output();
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
