//! Templates, ACP agents, and a worker's own login, install and upgrade.

use std::collections::BTreeMap;
use std::path::Path;

use cc_bro_core::crew::{RosterQuery, Trial, TrialStep};
use cc_bro_core::{Context, ErrorKind, Result, text};
use serde_json::{Value, json};

use super::{App, require_terminal};
use crate::api::{Action, Call};
use crate::args::{TemplateAction, WorkerAction};
use crate::output::{self, Exit, harmless, labelled};
use crate::progress::Spinner;
use crate::runner::Reply;

const TEMPLATES: &str = "custom";

fn template_id(name: &str) -> String {
    format!("{TEMPLATES}:{}", name.strip_prefix("custom:").unwrap_or(name))
}

fn pretty(definition: Value) -> String {
    format!("{definition:#}")
}

impl App {
    pub(super) fn template(&self, action: TemplateAction) -> Result<Exit> {
        match action {
            TemplateAction::Test { file, model } => self.try_template(None, self.read(&file)?, model),
            TemplateAction::Add { name, file, preset, model } => {
                let definition = match file {
                    Some(file) => self.read(&file)?,
                    None => self.preset(TEMPLATES, &preset.unwrap_or_default(), "Name one of them.")?,
                };
                self.try_template(Some(template_id(&name)), definition, model)
            }
            TemplateAction::Save { name, file } => self.save(template_id(&name), self.read(&file)?),
            TemplateAction::Preset { preset } => {
                let definition = self.preset(TEMPLATES, &preset, "Name one of them.")?;
                self.output.local(definition.clone(), pretty(definition))
            }
            TemplateAction::Show { name } => self.show(Call::Definition { id: template_id(&name) }, pretty),
            TemplateAction::Ls => {
                let ids: Vec<String> = self.client.call(Call::SavedWorkers)?.parse()?;
                let names: Vec<&str> = ids.iter().filter_map(|id| id.strip_prefix(&template_id(""))).collect();
                let none = "No templates. Start from a preset: `cc-bro template add NAME --preset gemini`.";
                let templates: Value =
                    names.iter().map(|name| json!({"name": name, "worker": template_id(name)})).collect();
                self.output.local(
                    json!({"templates": templates}),
                    if names.is_empty() { none.into() } else { names.join("\n") },
                )
            }
            TemplateAction::Rm { name } => self.remove(template_id(&name)),
        }
    }

    pub(super) fn worker(&self, action: WorkerAction) -> Result<Exit> {
        match action {
            WorkerAction::Login(worker) => self.run_action(worker.id, Action::Login),
            WorkerAction::Install(worker) => self.run_action(worker.id, Action::Install),
            WorkerAction::Upgrade(worker) => self.run_action(worker.id, Action::Upgrade),
            WorkerAction::Add { id, file, command } => {
                let (prefix, name) = id.split_once(':').unwrap_or(("acp", &id));
                let definition = match (file, command.split_first()) {
                    (Some(file), _) => self.read(&file)?,
                    // A relative path would mean another file in each checkout.
                    (_, Some((program, args))) if program.contains('/') => {
                        json!({"command": self.client.path(program), "args": args})
                    }
                    (_, Some((program, args))) => json!({"command": program, "args": args}),
                    _ => self.preset(
                        prefix,
                        name,
                        &format!("Give its command: `cc-bro worker add {id} -- COMMAND...`."),
                    )?,
                };
                self.save(id, definition)
            }
            WorkerAction::Rm(worker) => self.remove(worker.id),
        }
    }

    fn read(&self, file: &Path) -> Result<Value> {
        text::read_json(&self.client.path(file))
    }

    fn preset(&self, prefix: &str, name: &str, hint: &str) -> Result<Value> {
        let mut presets: BTreeMap<String, Value> =
            self.client.call(Call::Presets { prefix: prefix.to_owned() })?.parse()?;
        let known = presets.keys().cloned().collect::<Vec<_>>().join(", ");
        let missing =
            || ErrorKind::NotFound.because(format!("there is no preset {name:?}; there are {known}")).with_hint(hint);
        presets.remove(name).ok_or_else(missing)
    }

    fn save(&self, id: String, definition: Value) -> Result<Exit> {
        self.show(Call::SaveWorker { id: id.clone(), definition }, |_: Value| saved(&id))
    }

    fn remove(&self, id: String) -> Result<Exit> {
        self.show(Call::RemoveWorker { id: id.clone() }, |_: Value| format!("Removed {id}."))
    }

    /// Runs the trial and, given an ID, saves a template that passed.
    fn try_template(&self, save_as: Option<String>, definition: Value, model: Option<String>) -> Result<Exit> {
        let id = save_as.clone().unwrap_or_else(|| template_id("trial"));
        let spinner = Spinner::start("Trying the template with real calls");
        let report = |line: &str| {
            let Some(step) = serde_json::from_str(line).ok().filter(|_| !self.output.json) else { return true };
            spinner
                .as_ref()
                .map_or_else(|| output::remark(&step_line(&step)), |spinner| spinner.print(&step_line(&step)));
            true
        };
        let reply: Reply = self.client.stream(Call::Trial { id, definition: definition.clone(), model }, report)?;
        drop(spinner);
        let (trial, mut json): (Trial, Value) = (reply.parse()?, reply.parse()?);
        let text = match save_as {
            _ if !trial.passed => "The trial failed. Nothing was saved.".to_owned(),
            None => {
                "The trial passed. For 15 minutes, `cc-bro template save NAME FILE` saves this template.".to_owned()
            }
            Some(id) => {
                json["saved"] = json!(id);
                self.client.call(Call::SaveWorker { id: id.clone(), definition }).map(|_| saved(&id))?
            }
        };
        self.output.local(json, text)?;
        Ok(if trial.passed { Exit::Done } else { Exit::Failed })
    }

    fn run_action(&self, id: String, action: Action) -> Result<Exit> {
        let command = action.of(self.client.call(Call::Actions { id: id.clone() })?.parse()?);
        let action = &format!("{action:?}").to_lowercase();
        let Some((program, args)) = command.split_first() else {
            let error = ErrorKind::NotFound.because(format!("{id} has no {action} command"));
            return Err(error.with_hint("Follow that CLI's own documentation."));
        };
        let shown = shlex::try_join(command.iter().map(String::as_str)).unwrap_or_default();
        require_terminal(action, format!("Run this command in one, or run: {shown}"))?;
        output::remark(&labelled("running", &shown));
        let mut child = std::process::Command::new(program);
        if self.output.json {
            child.stdout(std::io::stderr());
        }
        let status = child
            .args(args)
            .current_dir(self.client.dir())
            .status()
            .context(ErrorKind::NotInstalled, format!("cannot run `{program}`"));
        let status = status
            .map_err(|error| error.with_hint(format!("Install `{program}` first; `cc-bro doctor` shows how.")))?;
        // The cached login is now out of date. Whatever the probe finds, the roster will say.
        let query = RosterQuery { worker: Some(id), full: true, refresh: true, hidden: false };
        let _ = self.client.call(Call::Roster { query, global: false });
        self.output.local(json!({"command": command, "exit_code": status.code()}), String::new())?;
        Ok(if status.success() { Exit::Done } else { Exit::Failed })
    }
}

fn saved(id: &str) -> String {
    format!("Saved {id}. To use it in a project, add it to `cc-bro init --allow`.")
}

fn step_line(step: &TrialStep) -> String {
    match (step.passed, step.step.as_str()) {
        (true, name) => format!("✓ {name}"),
        (false, name @ ("new" | "resume")) => format!("✗ {name}: {}", harmless(&step.output)),
        (false, kind) => format!("✗ {kind} did not arrive, and will be refused: {}", harmless(&step.output)),
    }
}
