//! Checking the set-up.

use cc_bro_core::crew::roster::{Roster, RosterQuery, WorkerRow};
use cc_bro_core::{Error, ErrorKind, Result, Support};
use console::style;
use serde_json::{Value, json};

use super::App;
use crate::api::Call;
use crate::output::{Exit, harmless};
use crate::runner::{Ask, RunnerInfo};

/// The findings, as JSON and as lines.
#[derive(Default)]
struct Findings {
    lines: Vec<String>,
    problems: Vec<Value>,
}

impl Findings {
    fn fine(&mut self, subject: &str, text: &str) {
        self.lines.push(format!(
            "{} {subject}: {}",
            style("✓").green(),
            harmless(text)
        ));
    }

    /// A worker that is not installed and not allowed is no problem, only an offer.
    fn flawed(&mut self, subject: &str, error: &Error, matters: bool) {
        let mark = if matters {
            style("✗").red()
        } else {
            style("-").dim()
        };
        let hint = error
            .hint
            .as_deref()
            .unwrap_or("Run that CLI by itself to see what it needs.");
        self.lines.push(format!(
            "{mark} {subject}: {}\n    {}",
            harmless(&error.message),
            harmless(hint)
        ));
        self.problems.extend(
            matters.then(|| json!({"subject": subject, "kind": error.kind, "message": error.message, "hint": hint})),
        );
    }

    fn note<T>(
        &mut self,
        subject: &str,
        found: Result<T>,
        describe: impl FnOnce(&T) -> String,
    ) -> Option<T> {
        found
            .inspect(|it| self.fine(subject, &describe(it)))
            .inspect_err(|error| self.flawed(subject, error, true))
            .ok()
    }

    fn worker(&mut self, row: WorkerRow) -> Option<Value> {
        let details = row.details?;
        let cli = details.installation?;
        let tested = cli
            .tested_version
            .as_ref()
            .zip(cli.version.as_ref())
            .map(|(tested, found)| tested == found);
        match (&details.error, &cli.path) {
            (None, Some(path)) => {
                let version = match (&cli.version, &cli.tested_version) {
                    (None, _) => "version unknown".to_owned(),
                    (Some(found), Some(tested)) if found != tested => {
                        format!("{found} (cc-bro is tested with {tested})")
                    }
                    (Some(found), Some(_)) => format!("{found} (tested)"),
                    (Some(found), None) => format!("{found} (not tested against the real CLI)"),
                };
                let login = if details.login == Support::Yes {
                    "signed in"
                } else {
                    "login unknown"
                };
                self.fine(
                    &row.id,
                    &format!("{version}, {login}, at {}", path.display()),
                );
            }
            (error, path) => error
                .iter()
                .for_each(|error| self.flawed(&row.id, error, row.allowed || path.is_some())),
        }
        Some(json!({
            "id": row.id, "allowed": row.allowed, "path": cli.path, "version": cli.version, "tested": tested,
            "login": details.login, "error": details.error,
        }))
    }
}

impl App {
    pub(super) fn doctor(&self) -> Result<Exit> {
        let mut findings = Findings::default();
        findings.fine("home", &self.client.home().display().to_string());
        let runner = findings.note(
            "runner",
            self.client
                .call(Ask::Info)
                .and_then(|it| it.parse::<RunnerInfo>()),
            |it| {
                let retiring = if it.retiring {
                    "; a newer binary replaces it once they end"
                } else {
                    ""
                };
                format!(
                    "cc-bro {}, process {}, {} unfinished turns{retiring}",
                    it.version, it.pid, it.unfinished_turns
                )
            },
        );
        let git = findings.note("git", git_version(), Clone::clone);
        let (mut project, mut workers) = (Value::Null, Vec::new());
        if runner.is_some() {
            match self.client.call(Call::Project) {
                Ok(reply) => project = reply.parse::<Value>()?["project"].take(),
                Err(error) => findings.flawed("project", &error, false),
            }
            project
                .as_str()
                .inspect(|root| findings.fine("project", root));
            let query = RosterQuery::default().full().refresh();
            match self
                .client
                .call(Call::from(query))
                .and_then(|it| it.parse::<Roster>())
            {
                Ok(roster) => workers.extend(
                    roster
                        .workers
                        .into_iter()
                        .filter_map(|row| findings.worker(row)),
                ),
                Err(error) => findings.flawed("roster", &error, true),
            }
            if workers.iter().all(|worker| !worker["error"].is_null()) {
                let error = ErrorKind::NotInstalled
                    .because("no worker is ready")
                    .with_hint("Install or sign in to one of those above.");
                findings.flawed("workers", &error, true);
            }
        }
        let json = json!({
            "ok": findings.problems.is_empty(),
            "version": env!("CARGO_PKG_VERSION"),
            "home": self.client.home().to_string_lossy(),
            "runner": runner,
            "git": git,
            "project": project,
            "workers": workers,
            "problems": findings.problems,
        });
        self.output.local(json, findings.lines.join("\n"))?;
        Ok(if runner.is_some() {
            Exit::Done
        } else {
            Exit::Fault
        })
    }
}

fn git_version() -> Result<String> {
    let problem = |cause: String| {
        ErrorKind::NotInstalled
            .because(cause)
            .with_hint("Install Git 2.38 or later, for worktrees, changes and merges.")
    };
    let output = std::process::Command::new("git").arg("--version").output();
    let output = output.map_err(|error| problem(format!("cannot run `git`: {error}")))?;
    let version = String::from_utf8_lossy(&output.stdout)
        .split_whitespace()
        .nth(2)
        .unwrap_or_default()
        .to_owned();
    let numbers: Vec<u32> = version
        .split('.')
        .map_while(|number| number.parse().ok())
        .collect();
    if numbers >= vec![2, 38] {
        Ok(version)
    } else {
        Err(problem(format!("Git {version} is too old to merge with")))
    }
}
