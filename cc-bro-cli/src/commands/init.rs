//! `cc-bro init`

use std::path::PathBuf;

use cc_bro_core::crew::roster::{RosterQuery, WorkerRow};
use cc_bro_core::{Error, ErrorKind, Project, Result, ResultExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::roster::GetRoster;
use crate::advice::Advise;
use crate::app::{App, Command, require_terminal};
use crate::lock_files;
use crate::mcp::Tool;
use crate::output::{self, Exit, harmless};
use crate::progress::Spinner;
use crate::request::{Context, FindProject, Mode, Request};

/// Make this directory a project, and choose the workers that it allows
#[derive(clap::Args, Serialize, Deserialize)]
#[command(after_help = example!("init --allow codex,pi:anthropic --default-worker codex"))]
#[serde(deny_unknown_fields)]
pub struct Init {
    /// The workers to allow, separated by commas (default: ask, in a terminal)
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    allow: Option<Vec<String>>,
    /// The worker of a ticket that names none
    #[arg(long, value_name = "ID")]
    default_worker: Option<String>,
    /// Take over the tickets and settings of a project that was at this path
    #[arg(long, value_name = "PATH")]
    moved_from: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct Initialized {
    project: PathBuf,
    allow: Vec<String>,
    default_worker: Option<String>,
    /// The workers that were allowed before, and no longer are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    removed: Vec<String>,
    /// Why some of the allowed workers cannot be used yet.
    problems: Vec<Error>,
    /// A command for the `setup` setting, from the lock files.
    #[serde(skip_serializing_if = "Option::is_none")]
    suggested_setup: Option<String>,
}

impl Advise for Initialized {
    fn advise(&mut self) {
        self.problems.advise();
    }
}

impl Request for Init {
    type Answer = Initialized;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Initialized> {
        let Context { crew, dir, .. } = context;
        if let Some(from) = self.moved_from {
            crew.relocate(dir.join(from), dir).await?;
        }
        let allow = match self.allow {
            Some(ids) => without_blanks(&ids),
            None => setting(&context.project()?, "allow")?,
        };
        if let Some(id) = &self.default_worker
            && !allow.contains(id)
        {
            return Err(ErrorKind::NotAllowed
                .because(format!(
                    "the default worker, {id}, is not among those allowed"
                ))
                .with_hint("Add it to `--allow`."));
        }
        let earlier = match context.project() {
            Ok(project) => Some((setting::<Vec<String>>(&project, "allow")?, project)),
            Err(_) => None,
        };
        let project = crew.init(dir, &allow).await?;
        let mut removed = Vec::new();
        if let Some((allowed, earlier)) = earlier
            && earlier.root() == project.root()
        {
            removed.extend(allowed.into_iter().filter(|id| !allow.contains(id)));
        }
        if let Some(id) = self.default_worker {
            project.config().set("default_worker", id)?;
        }
        let mut problems = Vec::new();
        for id in &allow {
            problems.extend(problem_of(&project, id).await);
        }
        Ok(Initialized {
            project: project.root().to_owned(),
            allow,
            default_worker: setting(&project, "default_worker")?,
            removed,
            problems,
            suggested_setup: lock_files::suggested_setup(&project)?,
        })
    }
}

fn without_blanks(ids: &[String]) -> Vec<String> {
    let ids = ids.iter().map(|id| id.trim().to_owned());
    ids.filter(|id| !id.is_empty()).collect()
}

pub fn setting<T: DeserializeOwned>(project: &Project, key: &str) -> Result<T> {
    serde_json::from_value(project.config().get(key)?.value).or_fail(ErrorKind::Store, key)
}

async fn problem_of(project: &Project, worker: &str) -> Option<Error> {
    match project.roster(RosterQuery::default().worker(worker)).await {
        Ok(roster) => roster.workers.into_iter().next()?.details?.error,
        Err(error) => Some(error),
    }
}

impl Command for Init {
    const TOOL: Option<Tool> = None;

    fn run(mut self, app: &App) -> Result<Exit> {
        if self.allow.is_none() {
            let only_amends = self.moved_from.is_some()
                || (self.default_worker.is_some() && app.call(FindProject).is_ok());
            if !only_amends {
                self.allow = Some(choose_workers(app)?);
            }
        }
        app.show(self, render)
    }
}

fn render(answer: Initialized) -> String {
    for problem in &answer.problems {
        let hint = problem.hint.as_deref().unwrap_or_default();
        output::warn(&format!("{problem}. {hint}"));
    }
    let project = answer.project.display();
    let workers = if answer.allow.is_empty() {
        "no worker".to_owned()
    } else {
        answer.allow.join(", ")
    };
    let mut text = format!("{project} allows {workers}.\n");
    if !answer.removed.is_empty() {
        text += &format!("It no longer allows {}.\n", answer.removed.join(", "));
    }
    text += "Next: cc-bro say NAME \"what to do\"";
    if answer.default_worker.is_none() && answer.allow.len() > 1 {
        text += " --worker ID";
    }
    if let Some(command) = &answer.suggested_setup {
        text += &format!("\n{}", lock_files::advice(command));
    }
    harmless(&text).into_owned()
}

/// Asks the user which of the installed workers to allow.
fn choose_workers(app: &App) -> Result<Vec<String>> {
    let spinner = Spinner::start("Looking for workers");
    let mut workers = app
        .call(GetRoster::new(RosterQuery::default().full()))?
        .workers;
    drop(spinner);
    workers.retain(is_installed);
    if workers.is_empty() {
        return Err(ErrorKind::NotInstalled
            .because("no worker's CLI was found on PATH, so there is none to allow")
            .with_hint(
                "`cc-bro doctor` shows how to install each. Then run `cc-bro init --allow ID`.",
            ));
    }
    let ids: Vec<&str> = workers.iter().map(|row| row.id.as_str()).collect();
    let found = ids.join(", ");
    let hint = format!("Run `cc-bro init --allow ID`. Found here: {found}.");
    require_terminal("choosing workers without `--allow`", hint)
        .map_err(|error| error.with_kind(ErrorKind::Invalid))?;
    let items = workers
        .iter()
        .map(|row| (label(row), row.allowed || ids.len() == 1));
    let chosen = dialoguer::MultiSelect::new()
        .with_prompt("Allow which workers? (space selects, enter confirms)")
        .items_checked(items)
        .interact_opt()
        .or_fail(ErrorKind::Invalid, "cannot ask")?
        .unwrap_or_default();
    if chosen.is_empty() {
        return Err(ErrorKind::Invalid
            .because("no worker was chosen")
            .with_hint("Run `cc-bro init`, and select with space."));
    }
    Ok(chosen.iter().map(|index| ids[*index].to_owned()).collect())
}

fn is_installed(row: &WorkerRow) -> bool {
    let details = row.details.as_ref();
    let installation = details.and_then(|details| details.installation.as_ref());
    installation.is_some_and(|installation| installation.path.is_some())
}

fn label(row: &WorkerRow) -> String {
    let mut label = row.id.clone();
    if let Some(details) = &row.details
        && let Some(error) = &details.error
    {
        label += &format!("  ({error})");
    }
    harmless(&label).into_owned()
}
