//! `cc-bro config`

use std::collections::BTreeMap;

use cc_bro_core::crew::roster::RosterQuery;
use cc_bro_core::crew::{self, Setting, SettingSource};
use cc_bro_core::{ErrorKind, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::roster::GetRoster;
use crate::advice::Advise;
use crate::app::{App, Command};
use crate::mcp::Tool;
use crate::output::{Exit, one_line};
use crate::render::{table, value};
use crate::request::{Context, Mode, Request};

/// Read and change settings
#[derive(clap::Args)]
#[command(after_help = example!("config set workers.codex.effort high --global"))]
pub struct Config {
    #[command(subcommand)]
    action: Action,
    /// The settings of every project, not this one's
    #[arg(long, global = true)]
    global: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print one setting, or all of them
    #[command(after_help = example!("config get concurrency"))]
    Get {
        /// The setting
        key: Option<String>,
    },
    /// Change a setting
    #[command(after_help = example!("config set check \"cargo test\""))]
    Set {
        /// The setting
        key: String,
        /// Its value; a list is separated by commas
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Go back to the inherited value
    #[command(after_help = example!("config unset check"))]
    Unset {
        /// The setting
        key: String,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetSetting {
    pub key: String,
    pub global: bool,
}

impl Request for GetSetting {
    type Answer = Setting;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<Setting> {
        layer(context, self.global)?.get(&self.key)
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct GetSettings {
    global: bool,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Settings {
    settings: Map<String, Value>,
    sources: BTreeMap<String, SettingSource>,
    revision: String,
}

impl Advise for Settings {}

impl Request for GetSettings {
    type Answer = Settings;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<Settings> {
        read_all(&layer(context, self.global)?)
    }
}

/// Makes all of the changes or none.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Configure {
    /// `null` unsets a key.
    changes: Vec<(String, Value)>,
    /// The revision that the changes were based on.
    revision: Option<String>,
    global: bool,
}

impl Request for Configure {
    type Answer = Settings;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Settings> {
        let config = layer(context, self.global)?;
        for (key, value) in &self.changes {
            if let Some(id) = worker_with_default(key)
                && !value.is_null()
            {
                // This fills the list that an effort is judged by. `apply` refuses an unknown ID.
                let query = RosterQuery::default().worker(id).full();
                let global = self.global;
                if let Err(error) = (GetRoster { query, global }).answer(context).await {
                    tracing::debug!(%error, "cannot list the models of a worker");
                }
            }
        }
        config.apply(self.changes, self.revision.as_deref())?;
        read_all(&config)
    }
}

/// The worker whose default model or effort this key sets.
fn worker_with_default(key: &str) -> Option<&str> {
    let rest = key.strip_prefix("workers.")?;
    rest.strip_suffix(".model").or(rest.strip_suffix(".effort"))
}

fn layer(context: &Context, global: bool) -> Result<crew::Config> {
    if global {
        return Ok(context.crew.config());
    }
    match context.project() {
        Ok(project) => Ok(project.config()),
        Err(error) if error.kind == ErrorKind::NotFound => {
            Err(error.with_hint("Add `--global`, or run `cc-bro init` first."))
        }
        Err(error) => Err(error),
    }
}

fn read_all(config: &crew::Config) -> Result<Settings> {
    // The revision is read first, so a change in between makes it stale, and not the values.
    let mut all = Settings {
        revision: config.revision()?,
        settings: Map::new(),
        sources: BTreeMap::new(),
    };
    for setting in config.all()? {
        all.sources.insert(setting.key.clone(), setting.source);
        all.settings.insert(setting.key, setting.value);
    }
    Ok(all)
}

impl Command for Config {
    const TOOL: Option<Tool> = None;

    fn run(self, app: &App) -> Result<Exit> {
        let global = self.global;
        match self.action {
            Action::Get { key: None } => app.show(GetSettings { global }, render_all),
            Action::Get { key: Some(key) } => {
                app.show(GetSetting { key, global }, |setting| value(&setting.value))
            }
            Action::Set { key, value } => change(app, key, value.into(), global),
            Action::Unset { key } => change(app, key, Value::Null, global),
        }
    }
}

fn change(app: &App, key: String, new_value: Value, global: bool) -> Result<Exit> {
    app.call(Configure {
        changes: vec![(key.clone(), new_value)],
        revision: None,
        global,
    })?;
    app.show(GetSetting { key, global }, |setting| {
        format!("{} = {}", setting.key, value(&setting.value))
    })
}

fn render_all(all: Settings) -> String {
    let mut rows = Vec::new();
    for (key, setting) in &all.settings {
        let source = value(&json!(all.sources.get(key)));
        rows.push([one_line(key, 80), one_line(&value(setting), 60), source]);
    }
    table(["KEY", "VALUE", "FROM"], &rows)
}
