//! `cc-bro worker`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cc_bro_core::crew::roster::RosterQuery;
use cc_bro_core::transport::Actions;
use cc_bro_core::{ErrorKind, Result, ResultExt, text_file};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::init;
use super::roster::GetRoster;
use crate::advice::Advise;
use crate::app::{App, Command, require_terminal};
use crate::mcp::Tool;
use crate::output::{self, Exit, labelled};
use crate::request::{Context, Mode, Request};

/// Sign in to, install, upgrade, add or remove a worker
#[derive(clap::Args)]
#[command(arg_required_else_help = true)]
#[command(after_help = example!("worker login codex"))]
pub struct Worker {
    #[command(subcommand)]
    subcommand: Subcommand,
}

#[derive(clap::Subcommand)]
enum Subcommand {
    /// Run the worker's own sign-in, in this terminal
    #[command(after_help = example!("worker login codex"))]
    Login(WorkerId),
    /// Run the worker's documented install command, in this terminal
    #[command(after_help = example!("worker install codex"))]
    Install(WorkerId),
    /// Run the worker's documented upgrade command, in this terminal
    #[command(after_help = example!("worker upgrade codex"))]
    Upgrade(WorkerId),
    /// Add an Agent Client Protocol agent; acp:gemini and acp:opencode need no command
    #[command(after_help = example!(
        "worker add acp:gemini",
        "worker add acp:my-agent -- my-agent --acp"
    ))]
    Add {
        /// The new worker: acp:NAME
        id: String,
        /// Read the agent's whole definition from a JSON file
        #[arg(long, value_name = "PATH", conflicts_with = "command")]
        file: Option<PathBuf>,
        /// The command that starts the agent
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Remove a worker that was added or saved
    #[command(after_help = example!("worker rm acp:my-agent"))]
    Rm(WorkerId),
}

#[derive(clap::Args)]
struct WorkerId {
    /// The worker
    id: String,
}

/// One of a worker's own commands.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Login,
    Install,
    Upgrade,
}

impl Action {
    fn name(self) -> &'static str {
        match self {
            Self::Login => "login",
            Self::Install => "install",
            Self::Upgrade => "upgrade",
        }
    }

    /// The program and its arguments. Empty if the worker has no such command.
    pub fn command(self, actions: Actions) -> Vec<String> {
        match self {
            Self::Login => actions.login,
            Self::Install => actions.install,
            Self::Upgrade => actions.upgrade,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetActions {
    id: String,
}

impl Request for GetActions {
    type Answer = Actions;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<Actions> {
        context.crew.actions(&self.id)
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct ListPresets {
    prefix: String,
}

impl Request for ListPresets {
    type Answer = BTreeMap<String, Value>;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<Self::Answer> {
        Ok(context.crew.registry().presets(&self.prefix))
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ListSavedWorkers;

impl Request for ListSavedWorkers {
    type Answer = Vec<String>;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<Vec<String>> {
        context.crew.saved_workers()
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct GetDefinition {
    pub id: String,
}

impl Request for GetDefinition {
    type Answer = Value;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<Value> {
        context.crew.definition(&self.id)
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct SaveWorker {
    pub id: String,
    pub definition: Value,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SavedWorker {
    pub saved: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// What the sender's project allows, if the sender is in one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    allow: Option<Vec<String>>,
}

impl Advise for SavedWorker {}

impl Request for SaveWorker {
    type Answer = SavedWorker;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<SavedWorker> {
        let warnings = context.crew.add_worker(&self.id, &self.definition).await?;
        let allow = context
            .project()
            .and_then(|project| init::setting(&project, "allow"));
        Ok(SavedWorker {
            saved: self.id,
            warnings,
            allow: allow.ok(),
        })
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct RemoveWorker {
    id: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RemovedWorker {
    removed: String,
}

impl Advise for RemovedWorker {}

impl Request for RemoveWorker {
    type Answer = RemovedWorker;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<RemovedWorker> {
        context.crew.remove_worker(&self.id)?;
        Ok(RemovedWorker { removed: self.id })
    }
}

impl Command for Worker {
    const TOOL: Option<Tool> = None;

    fn run(self, app: &App) -> Result<Exit> {
        match self.subcommand {
            Subcommand::Login(worker) => run_action(app, worker.id, Action::Login),
            Subcommand::Install(worker) => run_action(app, worker.id, Action::Install),
            Subcommand::Upgrade(worker) => run_action(app, worker.id, Action::Upgrade),
            Subcommand::Add { id, file, command } => {
                let definition = match file {
                    Some(file) => read_definition(app, &file)?,
                    None => define_agent(app, &id, &command)?,
                };
                app.show(SaveWorker { id, definition }, render_saved)
            }
            Subcommand::Rm(worker) => remove(app, worker.id),
        }
    }
}

pub fn read_definition(app: &App, file: &Path) -> Result<Value> {
    text_file::read_json(&app.client()?.path(file))
}

/// The definition of an agent with this command or, without one, the preset of its name.
fn define_agent(app: &App, id: &str, command: &[String]) -> Result<Value> {
    let Some((program, args)) = command.split_first() else {
        let (prefix, name) = id.split_once(':').unwrap_or(("acp", id));
        let hint = format!("Give its command: `cc-bro worker add {id} -- COMMAND...`.");
        return find_preset(app, prefix, name, &hint);
    };
    let mut program = PathBuf::from(program);
    // A relative path would mean another file in each checkout.
    if program.components().count() > 1 {
        program = app.client()?.path(program);
    }
    Ok(json!({"command": program.to_string_lossy(), "args": args}))
}

pub fn find_preset(app: &App, prefix: &str, name: &str, hint: &str) -> Result<Value> {
    let prefix = prefix.to_owned();
    let mut presets = app.call(ListPresets { prefix })?;
    if let Some(preset) = presets.remove(name) {
        return Ok(preset);
    }
    let known = Vec::from_iter(presets.into_keys()).join(", ");
    Err(ErrorKind::NotFound
        .because(format!("there is no preset {name:?}; there are {known}"))
        .with_hint(hint))
}

pub fn remove(app: &App, id: String) -> Result<Exit> {
    app.show(RemoveWorker { id }, |answer| {
        format!("Removed {}.", answer.removed)
    })
}

pub fn render_saved(worker: SavedWorker) -> String {
    warn(&worker.warnings);
    let SavedWorker { saved, allow, .. } = worker;
    let Some(mut allow) = allow else {
        return format!("Saved {saved}. To use it, allow it in a project: `cc-bro init` asks.");
    };
    if allow.contains(&saved) {
        return format!("Saved {saved}.");
    }
    // `--allow` replaces the list, so the command must name the others too.
    allow.push(saved.clone());
    let allow = allow.join(",");
    format!("Saved {saved}. To use it in this project: `cc-bro init --allow {allow}`.")
}

pub fn warn(warnings: &[String]) {
    for warning in warnings {
        output::remark(&labelled("warning", warning));
    }
}

fn run_action(app: &App, id: String, action: Action) -> Result<Exit> {
    let command = action.command(app.call(GetActions { id: id.clone() })?);
    let Some((program, args)) = command.split_first() else {
        return Err(ErrorKind::NotFound
            .because(format!("{id} has no {} command", action.name()))
            .with_hint("Follow that CLI's own documentation."));
    };
    let shown = shlex::try_join(command.iter().map(String::as_str)).unwrap_or_default();
    require_terminal(
        action.name(),
        format!("Run this command in one, or run: {shown}"),
    )?;
    output::remark(&labelled("running", &shown));
    let mut child = std::process::Command::new(program);
    child.args(args).current_dir(app.client()?.dir());
    if app.output.json {
        child.stdout(std::io::stderr());
    }
    let status = child
        .status()
        .or_fail(ErrorKind::NotInstalled, format!("cannot run `{program}`"))
        .with_hint(format!(
            "Install `{program}` first; `cc-bro doctor` shows how."
        ))?;
    // This renews the cached login. If that fails, the next roster says why.
    let _ = app.call(GetRoster::new(
        RosterQuery::default().worker(id).full().refresh(),
    ));
    let json = json!({"command": command, "exit_code": status.code()});
    app.output.show(json, "")?;
    Ok(if status.success() {
        Exit::Done
    } else {
        Exit::Failed
    })
}
