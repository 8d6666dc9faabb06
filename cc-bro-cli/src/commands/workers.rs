//! Adding and removing workers, and running their own login, install and upgrade.

use std::collections::BTreeMap;
use std::path::Path;

use cc_bro_core::crew::roster::RosterQuery;
use cc_bro_core::{ErrorKind, Result, ResultExt, text_file};
use serde_json::{Value, json};

use super::{App, require_terminal};
use crate::api::{Action, Call};
use crate::args::WorkerAction;
use crate::output::{self, Exit, labelled};

impl App {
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

    pub(super) fn read(&self, file: &Path) -> Result<Value> {
        text_file::read_json(&self.client.path(file))
    }

    pub(super) fn preset(&self, prefix: &str, name: &str, hint: &str) -> Result<Value> {
        let mut presets: BTreeMap<String, Value> = self
            .client
            .call(Call::Presets {
                prefix: prefix.to_owned(),
            })?
            .parse()?;
        let known = presets.keys().cloned().collect::<Vec<_>>().join(", ");
        let missing = || {
            ErrorKind::NotFound
                .because(format!("there is no preset {name:?}; there are {known}"))
                .with_hint(hint)
        };
        presets.remove(name).ok_or_else(missing)
    }

    pub(super) fn save(&self, id: String, definition: Value) -> Result<Exit> {
        self.show(
            Call::SaveWorker {
                id: id.clone(),
                definition,
            },
            |_: Value| saved(&id),
        )
    }

    pub(super) fn remove(&self, id: String) -> Result<Exit> {
        self.show(Call::RemoveWorker { id: id.clone() }, |_: Value| {
            format!("Removed {id}.")
        })
    }

    fn run_action(&self, id: String, action: Action) -> Result<Exit> {
        let command = action.of(self
            .client
            .call(Call::Actions { id: id.clone() })?
            .parse()?);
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
            .or_fail(ErrorKind::NotInstalled, format!("cannot run `{program}`"));
        let status = status.map_err(|error| {
            error.with_hint(format!(
                "Install `{program}` first; `cc-bro doctor` shows how."
            ))
        })?;
        // The cached login is now out of date. Whatever the probe finds, the roster will say.
        let _ = self.client.call(Call::from(
            RosterQuery::default().worker(id).full().refresh(),
        ));
        self.output.local(
            json!({"command": command, "exit_code": status.code()}),
            String::new(),
        )?;
        Ok(if status.success() {
            Exit::Done
        } else {
            Exit::Failed
        })
    }
}

pub(super) fn saved(id: &str) -> String {
    format!("Saved {id}. To use it in a project, add it to `cc-bro init --allow`.")
}
