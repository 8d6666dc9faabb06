//! `cc-bro wait`

pub mod all;

use std::str::FromStr;
use std::time::{Duration, Instant};

use cc_bro_core::crew::{Delivery, Receipt, TurnResult, Update};
use cc_bro_core::{Error, ErrorKind, Project, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::answer::ask_in_terminal;
use crate::app::{App, Command, has_terminal};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments, misuse};
use crate::output::{self, Exit, harmless, labelled, one_line};
use crate::progress::Spinner;
use crate::render;
use crate::request::{Context, Json, Mode, Request, Streaming, to_json};

/// MCP clients commonly give up on a call after 60 s.
const MAX_TOOL_WAIT: Duration = Duration::from_secs(50);

/// Wait for a turn to end, and print its reply
#[derive(clap::Args)]
#[command(after_help = example!("wait auth-fix 2 --timeout 60", "wait --any auth-fix docs"))]
#[command(override_usage = "cc-bro wait [OPTIONS] NAME [TURN]\n       \
                      cc-bro wait [OPTIONS] --any|--all NAME...")]
pub struct Wait {
    /// The ticket, then a turn's number (default: the last accepted)
    #[arg(required = true, value_name = "NAME")]
    targets: Vec<String>,
    /// Take several tickets, and wait for the first to finish
    #[arg(long)]
    any: bool,
    /// Take several tickets, and wait for all of them
    #[arg(long, conflicts_with = "any")]
    all: bool,
    /// Give up after this many seconds, with exit code 3; the work goes on
    #[arg(long, value_name = "S")]
    timeout: Option<Seconds>,
}

#[derive(Deserialize, JsonSchema)]
struct WaitTool {
    name: Option<String>,
    turn: Option<u32>,
    /// In place of name: the first of these to finish
    #[serde(default)]
    any: Vec<String>,
    /// Or: all of these
    #[serde(default)]
    all: Vec<String>,
    /// Seconds; at most 50
    #[schemars(with = "Option<f64>")]
    timeout: Option<Seconds>,
}

// The options of every command that starts a turn. A doc comment would become clap's help.
#[derive(Clone, Copy, clap::Args, Deserialize, JsonSchema)]
pub struct Waiting {
    /// Print a receipt at once instead of waiting
    #[arg(long)]
    #[serde(default)]
    #[schemars(description = "Do not wait")]
    bg: bool,
    /// Give up waiting after this many seconds, with exit code 3; the work goes on
    #[arg(long, value_name = "S")]
    #[schemars(with = "Option<f64>", description = "Seconds")]
    timeout: Option<Seconds>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        match Duration::try_from_secs_f64(seconds) {
            Ok(duration) => Ok(Self(duration)),
            Err(_) => Err("expected a number of seconds"),
        }
    }
}

impl FromStr for Seconds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().unwrap_or(f64::NAN).try_into()
    }
}

/// A ticket, and one of its turns or else its last.
type Target = (String, Option<u32>);

/// Waits for the first of these turns to end. After the timeout, it gives the first as it stands.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WaitForTurn {
    turns: Vec<Target>,
    timeout: Option<Duration>,
    /// Whether to send the tickets' updates meanwhile.
    follow: bool,
}

impl Request for WaitForTurn {
    type Answer = TurnResult;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<TurnResult> {
        let project = context.project()?;
        let turns = self.targets();
        tokio::select! {
            biased;
            result = project.wait_any_or_question(&turns) => result,
            () = tokio::time::sleep(self.timeout.unwrap_or(Duration::MAX)) => {
                // Having been polled, the wait has refused an empty list.
                let (name, turn) = turns[0];
                project.turn(name, turn)
            }
            Err(error) = self.send_updates(&project, context), if self.follow => Err(error),
        }
    }

    fn before_resend(&mut self, spent: Duration) {
        if let Some(timeout) = &mut self.timeout {
            *timeout = timeout.saturating_sub(spent);
        }
    }
}

impl Streaming for WaitForTurn {
    type Update = Update;
}

impl WaitForTurn {
    fn for_manager(manager: &Manager, turns: Vec<Target>, timeout: Option<Seconds>) -> Self {
        Self {
            turns,
            timeout: Some(tool_patience(manager, timeout)),
            follow: true,
        }
    }

    fn targets(&self) -> Vec<(&str, Option<u32>)> {
        let turns = self.turns.iter();
        turns.map(|(name, turn)| (name.as_str(), *turn)).collect()
    }

    async fn send_updates(&self, project: &Project, context: &Context) -> Result<()> {
        let mut updates = project.updates();
        while let Some(update) = updates.next().await {
            if self.turns.iter().any(|(name, _)| *name == update.name) {
                context.send::<Self>(update).await?;
            }
        }
        Ok(())
    }
}

impl Command for Wait {
    const TOOL: Option<Tool> = Some(Tool::of::<WaitTool>());

    fn run(self, app: &App) -> Result<Exit> {
        if self.all {
            return all::wait_and_print(app, last_turns(self.targets), self.timeout);
        }
        let turns = if self.any || self.targets.len() == 1 {
            last_turns(self.targets)
        } else if let [name, number] = self.targets.as_slice()
            && let Ok(number) = number.parse()
        {
            vec![(name.clone(), Some(number))]
        } else {
            return Err(ErrorKind::Invalid
                .because("`wait` takes one ticket, then at most a turn's number")
                .with_hint("For several tickets, add `--any` or `--all`."));
        };
        wait_and_print(app, turns, self.timeout)
    }
}

impl ToolArguments for WaitTool {
    const NAME: &'static str = "wait";
    const DESCRIPTION: &'static str = "Wait for a turn to end. If status is queued or running, \
        call again; the work goes on.";
    const EFFECT: Effect = Effect::Reads;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        if !self.all.is_empty() {
            return all::call(manager, last_turns(self.all), self.timeout);
        }
        let turns = match self.name {
            _ if !self.any.is_empty() => last_turns(self.any),
            Some(name) => vec![(name, self.turn)],
            None => {
                return Err(misuse(
                    "wait needs the argument \"name\", \"any\" or \"all\"",
                ));
            }
        };
        tool_answer(&wait_for_manager(manager, turns, self.timeout)?)
    }
}

impl Waiting {
    /// Sends a request that starts a turn, and prints its receipt or the turn's result.
    pub fn run(self, app: &App, request: impl Request<Answer = Receipt>) -> Result<Exit> {
        let receipt = app.call(request)?;
        self.after_receipt(app, &receipt)
    }

    /// The second half of [`run`](Self::run), for a command that got its receipt another way.
    pub fn after_receipt(self, app: &App, receipt: &Receipt) -> Result<Exit> {
        let prints_warnings_in_json = self.bg && app.output.json;
        if !prints_warnings_in_json {
            for warning in &receipt.warnings {
                output::warn(warning);
            }
        }
        if self.bg {
            return app.output.show(receipt, &render_receipt(receipt));
        }
        if let Some(dir) = &receipt.dir
            && !app.output.json
        {
            output::remark(&labelled("runs in", &dir.display().to_string()));
        }
        if let Some(reason) = &receipt.reason
            && !app.output.json
        {
            output::remark(&labelled("queued", reason));
        }
        self.answer_in_terminal(app, receipt)
            .and_then(|timeout| wait_and_print(app, turn_of(receipt), timeout))
            .map_err(|error| failed_after(receipt, &error))
    }

    /// Puts the turn's questions to the person at the terminal, if there is one, until it ends.
    ///
    /// Returns what is left of the timeout, which does not run while they think.
    fn answer_in_terminal(self, app: &App, receipt: &Receipt) -> Result<Option<Seconds>> {
        let mut timeout = self.timeout;
        while has_terminal() && !app.output.json {
            let start = Instant::now();
            let answer = follow_with_spinner(app, turn_of(receipt), timeout, |request| request)?;
            timeout = timeout.map(|Seconds(limit)| Seconds(limit.saturating_sub(start.elapsed())));
            match answer.parse()?.question {
                Some(question) if ask_in_terminal(app, &receipt.name, &question)? => {}
                _ => break,
            }
        }
        Ok(timeout)
    }

    /// Like [`run`](Self::run), for an MCP tool.
    pub fn call(
        self,
        manager: &Manager,
        request: impl Request<Answer = Receipt>,
    ) -> Result<ToolAnswer> {
        let receipt = manager.client.call(request)?.parse()?;
        self.call_after_receipt(manager, receipt)
    }

    /// Like [`after_receipt`](Self::after_receipt), for an MCP tool.
    pub fn call_after_receipt(self, manager: &Manager, receipt: Receipt) -> Result<ToolAnswer> {
        if self.bg {
            return Ok(ToolAnswer {
                json: to_json(receipt)?,
                is_error: false,
            });
        }
        let mut result = wait_for_manager(manager, turn_of(&receipt), self.timeout)
            .map_err(|error| failed_after(&receipt, &error))?;
        result.warnings.extend(receipt.warnings);
        tool_answer(&result)
    }
}

fn last_turns(names: Vec<String>) -> Vec<Target> {
    names.into_iter().map(|name| (name, None)).collect()
}

fn turn_of(receipt: &Receipt) -> Vec<Target> {
    vec![(receipt.name.clone(), Some(receipt.turn))]
}

/// An error while waiting for an accepted message. It must not read as a refusal, or as advice to
/// send the message again.
fn failed_after(Receipt { name, turn, .. }: &Receipt, error: &Error) -> Error {
    let kind = if error.kind == ErrorKind::Store {
        ErrorKind::Store
    } else {
        ErrorKind::Internal
    };
    kind.because(format!(
        "the message was accepted as turn {turn} of {name}, but waiting for it failed: {error}"
    ))
    .with_hint(format!(
        "Do not send it again. Once that is mended, run `cc-bro wait {name} {turn}`."
    ))
}

/// How much longer a manager's call may wait.
pub fn tool_patience(manager: &Manager, timeout: Option<Seconds>) -> Duration {
    let limit = timeout.map_or(MAX_TOOL_WAIT, |Seconds(limit)| limit.min(MAX_TOOL_WAIT));
    limit.saturating_sub(manager.called_at.elapsed())
}

fn wait_for_manager(
    manager: &Manager,
    turns: Vec<Target>,
    timeout: Option<Seconds>,
) -> Result<TurnResult> {
    stream_to_manager(manager, WaitForTurn::for_manager(manager, turns, timeout))
}

/// Sends a request that waits, and shows the manager its updates as progress.
fn stream_to_manager<R: Streaming<Update = Update>>(
    manager: &Manager,
    request: R,
) -> Result<R::Answer> {
    let answer = manager.client.stream(request, |json| {
        if let Ok(update) = json.parse()
            && let Some(line) = render::update(&update)
        {
            manager.progress.send_replace(line);
        }
        !manager.progress.is_closed()
    })?;
    match answer {
        Some(result) => result.parse(),
        None => Err(ErrorKind::Stopped.because("the call was cancelled")),
    }
}

fn tool_answer(result: &TurnResult) -> Result<ToolAnswer> {
    Ok(ToolAnswer {
        json: to_json(result)?,
        is_error: exit_code(result) == Exit::Failed,
    })
}

fn wait_and_print(app: &App, turns: Vec<Target>, timeout: Option<Seconds>) -> Result<Exit> {
    let is_one_of_several = turns.len() > 1;
    let answer = follow_with_spinner(app, turns, timeout, |request| request)?;
    let result = answer.parse()?;
    if app.output.json {
        output::print_json(answer.text());
    } else {
        print_result(&result, is_one_of_several);
    }
    Ok(exit_code(&result))
}

/// Waits in the way that `wrap` chooses, and shows a person what the turns are doing meanwhile.
fn follow_with_spinner<R: Streaming<Update = Update>>(
    app: &App,
    turns: Vec<Target>,
    timeout: Option<Seconds>,
    wrap: impl FnOnce(WaitForTurn) -> R,
) -> Result<Json<R::Answer>> {
    let names: Vec<&str> = turns.iter().map(|(name, _)| name.as_str()).collect();
    let spinner = Spinner::start(&one_line(&names.join(", "), 60));
    let request = WaitForTurn {
        turns,
        timeout: timeout.map(|Seconds(limit)| limit),
        follow: spinner.is_some(),
    };
    app.client()?.follow(wrap(request), |update| {
        if let Some(spinner) = &spinner {
            spinner.update(&update);
        }
    })
}

fn exit_code(result: &TurnResult) -> Exit {
    if result.succeeded() {
        Exit::Done
    } else if result.status.is_finished() {
        Exit::Failed
    } else if result.question.is_some() {
        Exit::Asked
    } else {
        Exit::TimedOut
    }
}

/// Prints the reply on stdout, and all else on stderr.
fn print_result(result: &TurnResult, is_one_of_several: bool) {
    let TurnResult {
        name, turn, status, ..
    } = result;
    if is_one_of_several && status.is_finished() {
        output::remark(&labelled("finished", &format!("{name}, turn {turn}")));
    }
    if let Some(answer) = &result.answer {
        output::print(&harmless(&answer.to_string()));
    } else if let Some(reply) = &result.reply {
        output::print(&harmless(reply));
    }
    for line in render::remarks(result) {
        output::remark(&line);
    }
    if !status.is_finished() && result.question.is_none() {
        output::remark(&format!(
            "{name} is still {status}. `cc-bro wait {name} {turn}` goes on waiting."
        ));
    }
}

fn render_receipt(receipt: &Receipt) -> String {
    let Receipt {
        name, turn, worker, ..
    } = receipt;
    let mut lines = vec![match receipt.outcome {
        Delivery::Started => format!("{name}: turn {turn} started on {worker}"),
        Delivery::Injected => format!("{name}: the message joined turn {turn}"),
        _ => {
            let reason = receipt.reason.as_deref().unwrap_or_default();
            format!("{name}: turn {turn} is queued; {reason}")
        }
    }];
    if let Some(worktree) = &receipt.worktree {
        lines.push(render::worktree(worktree));
    }
    lines.extend(render::quota(&receipt.quota));
    if let Some(dir) = &receipt.dir {
        lines.push(format!("Runs in: {}", dir.display()));
    }
    if let Some(note) = &receipt.note {
        lines.push(format!("Note: {note}"));
    }
    if let Some(rules) = &receipt.rules {
        lines.push(format!("Rules: {rules}"));
    }
    harmless(&lines.join("\n")).into_owned()
}
