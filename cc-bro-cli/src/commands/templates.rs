//! Trying and saving templates.

use cc_bro_core::Result;
use cc_bro_core::crew::{Trial, TrialStep};
use serde_json::{Value, json};

use super::App;
use super::workers::saved;
use crate::api::Call;
use crate::args::TemplateAction;
use crate::output::{self, Exit, harmless};
use crate::progress::Spinner;
use crate::runner::Reply;

const TEMPLATES: &str = "custom";

fn template_id(name: &str) -> String {
    format!(
        "{TEMPLATES}:{}",
        name.strip_prefix("custom:").unwrap_or(name)
    )
}

fn pretty(definition: Value) -> String {
    format!("{definition:#}")
}

impl App {
    pub(super) fn template(&self, action: TemplateAction) -> Result<Exit> {
        match action {
            TemplateAction::Test { file, model } => {
                self.try_template(None, self.read(&file)?, model)
            }
            TemplateAction::Add {
                name,
                file,
                preset,
                model,
            } => {
                let definition = match file {
                    Some(file) => self.read(&file)?,
                    None => {
                        self.preset(TEMPLATES, &preset.unwrap_or_default(), "Name one of them.")?
                    }
                };
                self.try_template(Some(template_id(&name)), definition, model)
            }
            TemplateAction::Save { name, file } => self.save(template_id(&name), self.read(&file)?),
            TemplateAction::Preset { preset } => {
                let definition = self.preset(TEMPLATES, &preset, "Name one of them.")?;
                self.output.local(definition.clone(), pretty(definition))
            }
            TemplateAction::Show { name } => self.show(
                Call::Definition {
                    id: template_id(&name),
                },
                pretty,
            ),
            TemplateAction::Ls => {
                let ids: Vec<String> = self.client.call(Call::SavedWorkers)?.parse()?;
                let names: Vec<&str> = ids
                    .iter()
                    .filter_map(|id| id.strip_prefix(&template_id("")))
                    .collect();
                let none = "No templates. Start from a preset: `cc-bro template add NAME --preset gemini`.";
                let templates: Value = names
                    .iter()
                    .map(|name| json!({"name": name, "worker": template_id(name)}))
                    .collect();
                self.output.local(
                    json!({"templates": templates}),
                    if names.is_empty() {
                        none.into()
                    } else {
                        names.join("\n")
                    },
                )
            }
            TemplateAction::Rm { name } => self.remove(template_id(&name)),
        }
    }

    /// Runs the trial and, given an ID, saves a template that passed.
    fn try_template(
        &self,
        save_as: Option<String>,
        definition: Value,
        model: Option<String>,
    ) -> Result<Exit> {
        let id = save_as.clone().unwrap_or_else(|| template_id("trial"));
        let spinner = Spinner::start("Trying the template with real calls");
        let report = |line: &str| {
            let Some(step) = serde_json::from_str(line)
                .ok()
                .filter(|_| !self.output.json)
            else {
                return true;
            };
            spinner.as_ref().map_or_else(
                || output::remark(&step_line(&step)),
                |spinner| spinner.print(&step_line(&step)),
            );
            true
        };
        let reply: Reply = self.client.stream(
            Call::Trial {
                id,
                definition: definition.clone(),
                model,
            },
            report,
        )?;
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
        Ok(if trial.passed {
            Exit::Done
        } else {
            Exit::Failed
        })
    }
}

fn step_line(step: &TrialStep) -> String {
    match (step.passed, step.step.as_str()) {
        (true, name) => format!("✓ {name}"),
        (false, name @ ("new" | "resume")) => format!("✗ {name}: {}", harmless(&step.output)),
        (false, kind) => format!(
            "✗ {kind} did not arrive, and will be refused: {}",
            harmless(&step.output)
        ),
    }
}
