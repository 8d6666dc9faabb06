//! `cc-bro template`

use std::path::PathBuf;

use cc_bro_core::Result;
use cc_bro_core::crew::{Trial, TrialStep};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::worker::{
    self, GetDefinition, ListSavedWorkers, SaveWorker, read_definition, render_saved,
};
use crate::app::{App, Command};
use crate::mcp::Tool;
use crate::output::{self, Exit, harmless};
use crate::progress::Spinner;
use crate::request::{Context, Mode, Request, Streaming};

/// Turn any CLI with a headless mode into a worker
#[derive(clap::Args)]
#[command(arg_required_else_help = true)]
#[command(after_help = example!("template add gemini --preset gemini"))]
pub struct Template {
    #[command(subcommand)]
    subcommand: Subcommand,
}

#[derive(clap::Subcommand)]
enum Subcommand {
    /// Try a template with real calls: a new session, then a resume
    #[command(after_help = example!("template test my-agent.json"))]
    Test {
        /// The template
        file: PathBuf,
        /// The model to try it with
        #[arg(long, value_name = "M")]
        model: Option<String>,
    },
    /// Save a template that passed its trial in the last 15 minutes, as the worker custom:NAME
    #[command(after_help = example!("template save my-agent my-agent.json"))]
    Save {
        /// The name
        name: String,
        /// The template
        file: PathBuf,
    },
    /// Try a template, and save it if it passes
    #[command(after_help = example!("template add opencode --preset opencode"))]
    Add {
        /// The name
        name: String,
        /// The template
        #[arg(required_unless_present = "preset", conflicts_with = "preset")]
        file: Option<PathBuf>,
        /// Use a preset: codex, gemini or opencode
        #[arg(long, value_name = "P")]
        preset: Option<String>,
        /// The model to try it with
        #[arg(long, value_name = "M")]
        model: Option<String>,
    },
    /// Print a preset, to adapt
    #[command(after_help = example!("template preset gemini > my-agent.json"))]
    Preset {
        /// codex, gemini or opencode
        preset: String,
    },
    /// Print a saved template
    #[command(after_help = example!("template show my-agent"))]
    Show {
        /// The name
        name: String,
    },
    /// List the saved templates
    #[command(after_help = example!("template ls"))]
    Ls,
    /// Remove a saved template
    #[command(after_help = example!("template rm my-agent"))]
    Rm {
        /// The name
        name: String,
    },
}

/// Checks a definition without running it. The error lists every problem.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Validate {
    id: String,
    definition: Value,
}

impl Request for Validate {
    type Answer = ();
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<()> {
        context.crew.validate_worker(&self.id, &self.definition)
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct RunTrial {
    id: String,
    definition: Value,
    model: Option<String>,
}

impl Request for RunTrial {
    type Answer = Trial;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Trial> {
        let model = self.model.as_deref();
        let on_step = |step: &TrialStep| context.try_send::<Self>(step.clone());
        context
            .crew
            .trial(&self.id, &self.definition, model, on_step)
            .await
    }
}

impl Streaming for RunTrial {
    type Update = TrialStep;
}

#[derive(Serialize)]
struct TrialReport {
    #[serde(flatten)]
    trial: Trial,
    #[serde(skip_serializing_if = "Option::is_none")]
    saved: Option<String>,
}

impl Command for Template {
    const TOOL: Option<Tool> = None;

    fn run(self, app: &App) -> Result<Exit> {
        match self.subcommand {
            Subcommand::Test { file, model } => {
                try_template(app, read_definition(app, &file)?, model, None)
            }
            Subcommand::Add {
                name,
                file,
                preset,
                model,
            } => {
                let definition = match file {
                    Some(file) => read_definition(app, &file)?,
                    None => find_preset(app, &preset.unwrap_or_default())?,
                };
                try_template(app, definition, model, Some(worker_id(&name)))
            }
            Subcommand::Save { name, file } => {
                let id = worker_id(&name);
                let definition = read_definition(app, &file)?;
                app.show(SaveWorker { id, definition }, render_saved)
            }
            Subcommand::Preset { preset } => {
                let definition = find_preset(app, &preset)?;
                app.output.show(&definition, &format!("{definition:#}"))
            }
            Subcommand::Show { name } => {
                let id = worker_id(&name);
                app.show(GetDefinition { id }, |definition| format!("{definition:#}"))
            }
            Subcommand::Ls => list(app),
            Subcommand::Rm { name } => worker::remove(app, worker_id(&name)),
        }
    }
}

fn worker_id(name: &str) -> String {
    format!("custom:{}", name.strip_prefix("custom:").unwrap_or(name))
}

fn find_preset(app: &App, name: &str) -> Result<Value> {
    worker::find_preset(app, "custom", name, "Name one of them.")
}

fn list(app: &App) -> Result<Exit> {
    let ids = app.call(ListSavedWorkers)?;
    let mut names = Vec::new();
    let mut templates = Vec::new();
    for id in &ids {
        if let Some(name) = id.strip_prefix("custom:") {
            names.push(name);
            templates.push(json!({"name": name, "worker": id}));
        }
    }
    let text = if names.is_empty() {
        "No templates. Start from a preset: `cc-bro template add NAME --preset gemini`.".into()
    } else {
        names.join("\n")
    };
    app.output.show(json!({"templates": templates}), &text)
}

/// Runs the trial and, given an ID, saves a template that passed.
fn try_template(
    app: &App,
    definition: Value,
    model: Option<String>,
    save_as: Option<String>,
) -> Result<Exit> {
    let request = RunTrial {
        id: save_as.clone().unwrap_or_else(|| worker_id("trial")),
        definition: definition.clone(),
        model,
    };
    let mut report = TrialReport {
        trial: run_trial(app, request)?,
        saved: None,
    };
    if !report.trial.passed {
        app.output
            .show(report, "The trial failed. Nothing was saved.")?;
        return Ok(Exit::Failed);
    }
    let Some(id) = save_as else {
        let text = "The trial passed. For 15 minutes, `cc-bro template save NAME FILE` saves this \
                    template.";
        if !app.output.json {
            worker::warn(&report.trial.warnings);
        }
        return app.output.show(report, text);
    };
    report.saved = Some(id.clone());
    let saved = app.call(SaveWorker { id, definition })?;
    app.output.show(report, &render_saved(saved))
}

fn run_trial(app: &App, request: RunTrial) -> Result<Trial> {
    let spinner = Spinner::start("Trying the template with real calls");
    let answer = app.client()?.follow(request, |step| {
        if app.output.json {
            return;
        }
        match &spinner {
            Some(spinner) => spinner.print(&step_line(&step)),
            None => output::remark(&step_line(&step)),
        }
    })?;
    answer.parse()
}

fn step_line(step: &TrialStep) -> String {
    let name = &step.step;
    let cause = harmless(&step.output);
    if step.passed {
        format!("✓ {name}")
    } else if name == "new" || name == "resume" {
        format!("✗ {name}: {cause}")
    } else {
        format!("✗ {name} did not arrive, and will be refused: {cause}")
    }
}
