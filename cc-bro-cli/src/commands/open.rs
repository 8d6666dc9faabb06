//! `cc-bro open`

use std::io::IsTerminal;
use std::path::PathBuf;

use cc_bro_core::crew::Interactive;
use cc_bro_core::{ErrorKind, Result, ResultExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::advice::Advise;
use crate::app::{App, Command};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments};
use crate::output::{self, Exit, harmless, labelled};
use crate::platform;
use crate::request::{Context, Mode, Request, to_json};

/// Continue a ticket's session yourself, in its worker's own interface
///
/// The ticket is held until you leave, and its next turn knows what was said. Without a terminal,
/// this prints the directory and the command.
#[derive(clap::Args, Clone, Serialize, Deserialize, JsonSchema)]
#[command(after_help = example!("open auth-fix"))]
#[serde(deny_unknown_fields)]
pub struct Open {
    /// The ticket
    #[schemars(description = "")]
    name: String,
}

/// What is printed for someone else to run.
#[derive(Serialize)]
struct Instructions {
    name: String,
    session: String,
    dir: PathBuf,
    command: Vec<String>,
}

impl From<Interactive> for Instructions {
    fn from(interactive: Interactive) -> Self {
        Self {
            name: interactive.name,
            session: interactive.session,
            dir: interactive.dir,
            command: interactive.command,
        }
    }
}

impl Advise for Interactive {}

impl Request for Open {
    type Answer = Interactive;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Interactive> {
        context.project()?.interactive(&self.name).await
    }
}

impl Command for Open {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        let interactive = app.call(self.clone())?;
        let has_terminal = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
        if app.output.json || !has_terminal {
            let line = shell_line(&interactive);
            return app.output.show(Instructions::from(interactive), &line);
        }
        let _hold = interactive.hold()?;
        // A message may have come before the hold.
        run_in_terminal(&app.call(self)?)
    }
}

impl ToolArguments for Open {
    const NAME: &'static str = "open";
    const DESCRIPTION: &'static str = "Give the command with which the user takes a ticket over.";
    const EFFECT: Effect = Effect::Records;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        let interactive = manager.client.call(self)?.parse()?;
        Ok(ToolAnswer {
            json: to_json(Instructions::from(interactive))?,
            is_error: false,
        })
    }
}

fn shell_line(interactive: &Interactive) -> String {
    // Quoting fails only for a NUL, which no path or argument can hold.
    let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    let dir = quote(&interactive.dir.to_string_lossy());
    let words: Vec<_> = interactive.command.iter().map(|word| quote(word)).collect();
    harmless(&format!("cd {dir} && {}", words.join(" "))).into_owned()
}

fn run_in_terminal(interactive: &Interactive) -> Result<Exit> {
    let Some((program, args)) = interactive.command.split_first() else {
        return Err(ErrorKind::Internal.because("the runner gave no command"));
    };
    output::remark(&labelled("running", &shell_line(interactive)));
    let doing = format!("cannot run `{program}`");
    let mut child = std::process::Command::new(program)
        .args(args)
        .current_dir(&interactive.dir)
        .env("PWD", &interactive.dir)
        .spawn()
        .or_fail(ErrorKind::NotInstalled, &doing)?;
    // The child may take Ctrl-C and go on, and the hold must last as long as it does.
    platform::block_keyboard_signals();
    let status = child.wait().or_fail(ErrorKind::Internal, doing)?;
    Ok(if status.success() {
        Exit::Done
    } else {
        Exit::Failed
    })
}
