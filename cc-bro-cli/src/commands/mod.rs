//! What each command asks of the runner, and how its answer is shown.

mod doctor;
mod init;
mod settings;
mod setup;
mod templates;
mod turns;
mod workers;

use std::io::IsTerminal;

use cc_bro_core::crew::{Diff, Merged, TicketSummary};
use cc_bro_core::transport::Registry;
use cc_bro_core::{ErrorKind, Result};
use clap::CommandFactory;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api::{Call, list_query, roster_call};
use crate::args::{Cli, Command};
use crate::output::{self, Exit, Output, labelled};
use crate::runner::{self, Ask, Client, Reply};
use crate::{platform, render};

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
        Command::Setup { print, force } => setup::setup(print, force, output),
        Command::Mcp => crate::mcp::serve(Client::new(&registry)?).map(|()| Exit::Done),
        command => App {
            client: Client::new(&registry)?,
            output,
        }
        .run(command),
    }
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
    present.then_some(()).ok_or_else(|| {
        ErrorKind::NotAllowed
            .because(format!("{action} needs a terminal"))
            .with_hint(hint)
    })
}

impl App {
    fn run(&self, command: Command) -> Result<Exit> {
        match command {
            Command::Init(init) => self.init(init),
            Command::Roster {
                worker,
                full,
                refresh,
            } => self.show(roster_call(worker, full, refresh), render::roster),
            Command::Say(say) => self.say(*say),
            Command::Wait {
                targets,
                any,
                timeout,
            } => self.wait(turns::targets(targets, any)?, timeout),
            Command::Review {
                name,
                by,
                focus,
                model,
                waiting,
            } => self.review(name, by, focus, model, &waiting),
            Command::Retry { name, waiting } => self.send(Call::Retry { name }, &waiting),
            Command::Watch { name } => self.watch(name),
            Command::Show { name, all } => self.show(Call::Show { name, all }, render::ticket),
            Command::Ls { all, limit } => {
                self.show(Call::List(list_query(all, limit)), render::list)
            }
            Command::Diff { name, turn } => self.show(Call::Diff { name, turn }, diff),
            Command::Stop { name } => {
                self.show(
                    Call::Stop { name: name.clone() },
                    |it: Value| match render::value(&it["stopped"]) {
                        turns if turns.is_empty() => format!("{name} had no unfinished turn."),
                        turns => format!(
                            "Stopped {name}, turn {turns}. `cc-bro retry {name}` sends it again."
                        ),
                    },
                )
            }
            Command::Done { name } => self.show(Call::Done { name }, |it: TicketSummary| {
                format!("{} is done.", it.name)
            }),
            Command::Merge { name } => self.show(Call::Merge { name }, merged),
            Command::Clean { dry_run } => self.show(Call::Clean { dry_run }, render::cleaned),
            Command::Note { worker, text } => self.note(worker, text),
            Command::Notes { accept, dismiss } => self.notes(accept, dismiss),
            Command::Config { action, global } => self.config(action, global),
            Command::Template(action) => self.template(action),
            Command::Worker(action) => self.worker(action),
            Command::Doctor => self.doctor(),
            Command::Shutdown => self.shutdown(),
            Command::Ui { no_open } => self.ui(no_open),
            Command::Runner { .. }
            | Command::Completions { .. }
            | Command::Setup { .. }
            | Command::Mcp => Err(ErrorKind::Internal.because("this command needs no runner")),
        }
    }

    fn show<T: DeserializeOwned>(
        &self,
        call: impl Into<Ask>,
        render: impl FnOnce(T) -> String,
    ) -> Result<Exit> {
        self.output.show(&self.client.call(call)?, render)
    }

    fn ui(&self, no_open: bool) -> Result<Exit> {
        let mut url: String = self.client.call(Ask::Board)?.parse()?;
        if let Ok(here) = self
            .client
            .call(Call::Project)
            .and_then(|reply| reply.parse::<Value>())
        {
            let root = here["project"].as_str().unwrap_or_default();
            url += &format!(
                "#{}",
                form_urlencoded::Serializer::new(String::new())
                    .append_pair("project", root)
                    .finish()
            );
        }
        // Other users can read a command line, so the browser is given a private file that leads to the token.
        let page = format!("<!doctype html><meta http-equiv=\"refresh\" content=\"0; url={url}\">");
        if !no_open && platform::write_private("board.html", &page).is_ok() {
            platform::open_in_browser(&self.client.home().join("board.html"));
        }
        self.output.local(json!({"url": url}), url)
    }

    fn shutdown(&self) -> Result<Exit> {
        let interrupted = self.client.shutdown()?;
        let text = match interrupted {
            None => "No runner was running.".to_owned(),
            Some(0) => "The runner has ended.".to_owned(),
            Some(turns) => format!(
                "The runner has ended, interrupting {}. `cc-bro retry NAME` sends them again.",
                render::count(turns, "turn")
            ),
        };
        self.output.local(
            json!({"was_running": interrupted.is_some(), "interrupted": interrupted.unwrap_or(0)}),
            text,
        )
    }
}

fn diff(diff: Diff) -> String {
    if diff.changes.is_empty() {
        output::remark("No changes.");
    }
    if diff.truncated {
        output::remark(&labelled(
            "warning",
            "the diff was cut at 16 MiB; `--json` lists every changed file",
        ));
    }
    if std::io::stdout().is_terminal() {
        render::diff(diff)
    } else {
        diff.patch
    }
}

fn merged(it: Merged) -> String {
    it.warnings
        .iter()
        .for_each(|warning| output::remark(&labelled("warning", warning)));
    match it.files.len() {
        0 => format!("{} already has all of {}.", it.into, it.name),
        files => format!(
            "Merged {} into {} as {:.10}: {}.",
            it.name,
            it.into,
            it.commit,
            render::count(files, "file")
        ),
    }
}
