//! `cc-bro merge`

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use cc_bro_core::crew::{Happening, MergeOptions, Merged, Update};
use cc_bro_core::{Error, ErrorKind, Event, Project, Result, StepState};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::wait::{Seconds, tool_patience};
use crate::advice::Advise;
use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments, misuse};
use crate::output::{self, Exit, describe, harmless, labelled, one_line};
use crate::progress::Spinner;
use crate::render::{self, count};
use crate::request::{Context, Mode, Request, Streaming, to_json};

/// Land tickets on their target, one commit each, once the check passes on the result
#[derive(Clone, Default, clap::Args, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[command(after_help = example!("merge auth-fix", "merge parser docs lint --sync"))]
#[serde(deny_unknown_fields)]
pub struct Merge {
    /// The tickets, in the order to stack them
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
    /// Land on this branch instead, and make it the target
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// The commit's message (default: the ticket's title)
    #[arg(short, long)]
    message: Option<String>,
    /// Give a ticket that conflicts or fails the check back to its worker, once
    #[arg(long)]
    sync: bool,
    /// Do everything but move the branch
    #[arg(long)]
    dry_run: bool,
    /// Land despite an unfinished turn, the ticket's failed check, or a `changes` verdict
    #[arg(long)]
    force: bool,
    /// Skip the pre-commit and commit-msg hooks
    #[arg(long)]
    no_verify: bool,
}

/// What a manager may ask. Overriding a check, a review or a hook is for the user.
#[derive(Deserialize, JsonSchema)]
struct MergeTool {
    name: Option<String>,
    /// In place of name: a queue
    #[serde(default)]
    names: Vec<String>,
    into: Option<String>,
    message: Option<String>,
    /// Have workers mend conflicts and failed checks
    #[serde(default)]
    sync: bool,
    #[serde(default)]
    dry_run: bool,
    #[schemars(with = "Option<f64>")]
    timeout: Option<Seconds>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
pub enum Landed {
    Several { tickets: Vec<Entry> },
    One(Merged),
}

/// One ticket of several.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "MergeEntry"))]
pub struct Entry {
    landed: bool,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "MergeOutcome"))]
#[serde(untagged)]
enum Outcome {
    Failed { name: String, error: Error },
    Passed(Merged),
}

impl Landed {
    /// A ticket that was not fit to land counts as a refusal only if nothing else happened.
    fn exit(&self) -> Exit {
        let Self::Several { tickets } = self else {
            return Exit::Done;
        };
        let exit = |entry: &Entry| match &entry.outcome {
            Outcome::Failed { error, .. } => Exit::from(error.kind),
            Outcome::Passed(_) => Exit::Done,
        };
        let first = tickets.first().map_or(Exit::Done, exit);
        if tickets.iter().all(|entry| exit(entry) == first) {
            first
        } else {
            Exit::Failed
        }
    }
}

impl Advise for Landed {
    fn advise(&mut self) {
        if let Self::Several { tickets } = self {
            for entry in tickets {
                if let Outcome::Failed { error, .. } = &mut entry.outcome {
                    error.advise();
                }
            }
        }
    }
}

impl Request for Merge {
    type Answer = Landed;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Landed> {
        let project = context.project()?;
        let mut updates = project.updates();
        let report = async {
            while let Some(update) = updates.next().await {
                if self.names.contains(&update.name) {
                    context.try_send::<Self>(update);
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = report => never,
            landed = self.land(&project) => landed,
        }
    }
}

impl Streaming for Merge {
    type Update = Update;
}

impl Merge {
    async fn land(&self, project: &Project) -> Result<Landed> {
        let mut options = MergeOptions::default()
            .sync(self.sync)
            .dry_run(self.dry_run)
            .force(self.force)
            .skip_hooks(self.no_verify);
        if let Some(branch) = &self.into {
            options = options.target(branch);
        }
        if let Some(message) = &self.message {
            options = options.message(message);
        }
        if let [name] = self.names.as_slice() {
            return project.merge_with(name, options).await.map(Landed::One);
        }
        let results = project.merge_all(&self.names, options).await?;
        let entry = |(name, result): (String, Result<Merged>)| Entry {
            landed: result.is_ok() && !self.dry_run,
            outcome: match result {
                Ok(merged) => Outcome::Passed(merged),
                Err(error) => Outcome::Failed { name, error },
            },
        };
        let tickets = self.names.iter().cloned().zip(results).map(entry).collect();
        Ok(Landed::Several { tickets })
    }
}

impl Command for Merge {
    const TOOL: Option<Tool> = Some(Tool::of::<MergeTool>());

    fn run(self, app: &App) -> Result<Exit> {
        let spinner = Spinner::start(&one_line(&format!("merge {}", self.names.join(" ")), 60));
        let answer = app.client()?.follow(self, |update| match &spinner {
            Some(spinner) => spinner.update(&update),
            None if app.output.json => {}
            None => remark_on(&update),
        })?;
        drop(spinner);
        let landed = answer.parse()?;
        if app.output.json {
            output::print_json(answer.text());
            return Ok(landed.exit());
        }
        match &landed {
            Landed::One(merged) => print_merged(merged),
            Landed::Several { tickets } => {
                for entry in tickets {
                    match &entry.outcome {
                        Outcome::Passed(merged) => print_merged(merged),
                        Outcome::Failed { name, error } => {
                            output::print(&format!("Did not merge {name}."));
                            output::remark(&describe(error));
                        }
                    }
                }
            }
        }
        Ok(landed.exit())
    }
}

/// Without a terminal, a line for each command that the merge waits for.
fn remark_on(update: &Update) {
    if let Happening::Worker(Event::Step(step)) = &update.what
        && step.state == StepState::Running
        && ["setup", "check", "hook", "sync"].contains(&step.tool.as_str())
    {
        output::remark(&labelled(&step.tool, &one_line(&step.detail, 200)));
    }
}

fn print_merged(merged: &Merged) {
    let Merged {
        name, into, commit, ..
    } = merged;
    for warning in &merged.warnings {
        output::warn(warning);
    }
    if !merged.forced.is_empty() {
        output::warn(&format!("{name} was forced: {}", merged.forced.join("; ")));
    }
    if !merged.ignored.is_empty() {
        let paths = one_line(&merged.ignored.join(", "), 400);
        output::warn(&format!(
            "ignored, and so only in the worktree of {name}: {paths}"
        ));
    }
    let files = count(merged.files.len(), "file");
    let line = if merged.files.is_empty() {
        format!("{into} already has all of {name}.")
    } else if merged.dry_run {
        format!("Would merge {name} into {into}: {files}.")
    } else {
        format!("Merged {name} into {into} as {commit:.10}: {files}.")
    };
    output::print(&harmless(&line));
}

/// What a merge that runs for a manager sends back.
enum Report {
    Progress(String),
    End(Result<ToolAnswer>),
}

/// The merges that outlasted a call, by their directory and arguments, for the next such call.
static UNFINISHED: LazyLock<Mutex<HashMap<String, Receiver<Report>>>> =
    LazyLock::new(Mutex::default);

/// How often a waiting call looks whether it was cancelled.
const CANCEL_INTERVAL: Duration = Duration::from_secs(1);

impl ToolArguments for MergeTool {
    const NAME: &'static str = "merge";
    const DESCRIPTION: &'static str = "Land worktree tickets if the check passes on the result. A \
        failure changes nothing. If status is running, repeat the call.";
    const EFFECT: Effect = Effect::Delegates;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        let request = Merge {
            names: self.name.into_iter().chain(self.names).collect(),
            into: self.into,
            message: self.message,
            sync: self.sync,
            dry_run: self.dry_run,
            ..Merge::default()
        };
        if request.names.is_empty() {
            return Err(misuse("merge needs the argument \"name\" or \"names\""));
        }
        let unfinished = || UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner);
        let key = format!("{:?} {}", manager.client.dir(), to_json(&request)?);
        let earlier = unfinished().remove(&key);
        let reports = earlier.unwrap_or_else(|| start(manager, request.clone()));
        loop {
            let patience = tool_patience(manager, self.timeout);
            match reports.recv_timeout(patience.min(CANCEL_INTERVAL)) {
                Ok(Report::End(answer)) => return answer,
                Ok(Report::Progress(line)) => drop(manager.progress.send_replace(line)),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(ErrorKind::Internal.because("lost track of the merge"));
                }
                Err(RecvTimeoutError::Timeout)
                    if patience.is_zero() || manager.progress.is_closed() =>
                {
                    break;
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        unfinished().insert(key, reports);
        let hint = "The merge goes on. Repeat this call for its result.";
        Ok(ToolAnswer {
            json: to_json(json!({"status": "running", "names": request.names, "hint": hint}))?,
            is_error: false,
        })
    }
}

/// Sends the request from a thread of its own, which stays connected until the merge ends.
fn start(manager: &Manager, request: Merge) -> Receiver<Report> {
    let (sender, reports) = mpsc::channel();
    let client = manager.client.clone();
    std::thread::spawn(move || {
        let send = |report| {
            if sender.send(report).is_err() {
                tracing::debug!("nobody waits for this merge any more");
            }
        };
        let answer = client.follow(request, |update| {
            if let Some(line) = render::update(&update) {
                send(Report::Progress(line));
            }
        });
        send(Report::End(answer.and_then(|json| {
            Ok(ToolAnswer {
                is_error: json.parse()?.exit() != Exit::Done,
                json: json.text().to_owned(),
            })
        })));
    });
    reports
}
