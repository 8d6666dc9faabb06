//! What each command asks of the runner, and how its answer is shown.

mod doctor;
mod init;
mod settings;
mod turns;
mod workers;

use std::io::IsTerminal;

use cc_bro_core::crew::{Diff, ListQuery, Merged, RosterQuery, TicketSummary};
use cc_bro_core::transport::Registry;
use cc_bro_core::{ErrorKind, Result};
use clap::CommandFactory;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api::Call;
use crate::args::{Cli, Command};
use crate::output::{self, Exit, Output, labelled};
use crate::render;
use crate::runner::{self, Ask, Client, Reply};

/// One run of a command.
struct App {
    client: Client,
    output: Output,
}

pub fn run(command: Command, registry: Registry, output: Output) -> Result<Exit> {
    match command {
        Command::Runner { detached } => runner::serve(registry, detached).map(|()| Exit::Done),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "cc-bro", &mut script);
            let script = String::from_utf8_lossy(&script).into_owned();
            output.local(json!({"script": script}), script)
        }
        command => App { client: Client::new(&registry)?, output }.run(command),
    }
}

/// The tickets that `ls` lists.
pub fn list_query(all: bool, limit: Option<usize>) -> ListQuery {
    let usual = if all { ListQuery::ALL } else { ListQuery::default() };
    ListQuery { limit: limit.map_or(usual.limit, |limit| (limit > 0).then_some(limit)), ..usual }
}

impl Output {
    /// Prints an answer that was put together here, not by the runner.
    fn local(self, json: Value, text: String) -> Result<Exit> {
        self.show(&Reply(json.to_string()), |_: Value| text)
    }
}

/// Refuses what only a person may do, when no person is there.
fn require_terminal(action: &str, hint: String) -> Result<()> {
    let present = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    present
        .then_some(())
        .ok_or_else(|| ErrorKind::NotAllowed.because(format!("{action} needs a terminal")).with_hint(hint))
}

impl App {
    fn run(&self, command: Command) -> Result<Exit> {
        match command {
            Command::Init(init) => self.init(init),
            Command::Roster { worker, full, refresh } => {
                let query = RosterQuery { worker, full, refresh, hidden: false };
                self.show(Call::Roster { query, global: false }, render::roster)
            }
            Command::Say(say) => self.say(*say),
            Command::Wait { targets, any, timeout } => self.wait(turns::targets(targets, any)?, timeout),
            Command::Review { name, by, focus, model, waiting } => self.review(name, by, focus, model, &waiting),
            Command::Retry { name, waiting } => self.send(Call::Retry { name }, &waiting),
            Command::Watch { name } => self.watch(name),
            Command::Show { name, all } => self.show(Call::Show { name, all }, render::ticket),
            Command::Ls { all, limit } => self.show(Call::List(list_query(all, limit)), render::list),
            Command::Diff { name, turn } => self.show(Call::Diff { name, turn }, diff),
            Command::Stop { name } => {
                self.show(Call::Stop { name: name.clone() }, |it: Value| match render::value(&it["stopped"]) {
                    turns if turns.is_empty() => format!("{name} had no unfinished turn."),
                    turns => format!("Stopped {name}, turn {turns}. `cc-bro retry {name}` sends it again."),
                })
            }
            Command::Done { name } => {
                self.show(Call::Done { name }, |it: TicketSummary| format!("{} is done.", it.name))
            }
            Command::Merge { name } => self.show(Call::Merge { name }, |it: Merged| match it.files.len() {
                0 => format!("{} already has all of {}.", it.into, it.name),
                files => format!(
                    "Merged {} into {} as {:.10}: {}.",
                    it.name,
                    it.into,
                    it.commit,
                    render::count(files, "file")
                ),
            }),
            Command::Clean { dry_run } => self.show(Call::Clean { dry_run }, render::cleaned),
            Command::Note { worker, text } => self.note(worker, text),
            Command::Notes { accept, dismiss } => self.notes(accept, dismiss),
            Command::Config { action, global } => self.config(action, global),
            Command::Template(action) => self.template(action),
            Command::Worker(action) => self.worker(action),
            Command::Doctor => self.doctor(),
            Command::Shutdown => self.shutdown(),
            Command::Runner { .. } | Command::Completions { .. } => {
                Err(ErrorKind::Internal.because("this command needs no runner"))
            }
        }
    }

    fn show<T: DeserializeOwned>(&self, call: impl Into<Ask>, render: impl FnOnce(T) -> String) -> Result<Exit> {
        self.output.show(&self.client.call(call)?, render)
    }

    fn shutdown(&self) -> Result<Exit> {
        let interrupted: Option<usize> =
            self.client.has_runner().then(|| self.client.call(Ask::Shutdown)?.parse()).transpose()?;
        let text = match interrupted {
            None => "No runner was running.".to_owned(),
            Some(0) => "The runner has ended.".to_owned(),
            Some(turns) => format!(
                "The runner has ended, interrupting {}. `cc-bro retry NAME` sends them again.",
                render::count(turns, "turn")
            ),
        };
        self.output.local(json!({"was_running": interrupted.is_some(), "interrupted": interrupted.unwrap_or(0)}), text)
    }
}

fn diff(diff: Diff) -> String {
    if diff.changes.is_empty() {
        output::remark("No changes.");
    }
    if diff.truncated {
        output::remark(&labelled("warning", "the diff was cut at 16 MiB; `--json` lists every changed file"));
    }
    if std::io::stdout().is_terminal() { render::diff(diff) } else { diff.patch }
}
