//! The commands. Each file holds one: its arguments for clap and MCP, its request, its rendering.
//!
//! To add one, start from a copy of `stop.rs`, and name it in the two lists below.

/// The end of a command's help.
macro_rules! example {
    ($($line:literal),+) => { concat!("Example:", $("\n  cc-bro ", $line),+) };
}

pub mod answer;
pub mod clean;
pub mod commit;
pub mod completions;
pub mod config;
pub mod diff;
pub mod doctor;
pub mod done;
pub mod drop;
pub mod init;
pub mod ls;
pub mod mcp;
pub mod merge;
pub mod note;
pub mod notes;
pub mod open;
pub mod retry;
pub mod review;
pub mod roster;
pub mod say;
pub mod setup;
pub mod show;
pub mod shutdown;
pub mod stop;
pub mod sync;
pub mod template;
pub mod ui;
pub mod usage;
pub mod wait;
pub mod watch;
pub mod worker;

use cc_bro_core::Result;
use serde::de::Error as _;

use crate::app::{App, Command};
use crate::mcp::Tool;
use crate::output::Exit;
use crate::protocol::Call;
use crate::request::{AnyRequest, FindProject, Named};

macro_rules! commands {
    ($($variant:ident($arguments:ty),)*) => {
        #[derive(clap::Subcommand)]
        pub enum AnyCommand {
            $($variant(Box<$arguments>),)*
        }

        impl AnyCommand {
            pub fn run(self, app: &App) -> Result<Exit> {
                match self {
                    $(Self::$variant(arguments) => arguments.run(app),)*
                }
            }
        }

        fn tools() -> Vec<Tool> {
            [$(<$arguments>::TOOL,)*].into_iter().flatten().collect()
        }
    };
}

macro_rules! requests {
    ($($name:literal => $request:ty,)*) => {
        $(impl Named for $request {
            const NAME: &'static str = $name;
        })*

        pub fn parse_request(call: Call) -> serde_json::Result<Box<dyn AnyRequest>> {
            match call.parts() {
                $(($name, json) => Ok(Box::new(serde_json::from_str::<$request>(json)?)),)*
                (name, _) => Err(serde_json::Error::custom(format!("unknown request {name:?}"))),
            }
        }
    };
}

// In the order of the help, and of the MCP tool list.
commands! {
    Init(init::Init),
    Roster(roster::ShowRoster),
    Say(say::Say),
    Wait(wait::Wait),
    Answer(answer::GiveAnswer),
    Review(review::Review),
    Show(show::Show),
    Ls(ls::Ls),
    Watch(watch::Watch),
    Diff(diff::ShowDiff),
    Stop(stop::Stop),
    Retry(retry::Retry),
    Open(open::Open),
    Done(done::Done),
    Merge(merge::Merge),
    Sync(sync::SyncTicket),
    Commit(commit::Commit),
    Drop(drop::DropTickets),
    Clean(clean::Clean),
    Usage(usage::ShowUsage),
    Note(note::ProposeNote),
    Notes(notes::Notes),
    Config(config::Config),
    Template(template::Template),
    Worker(worker::Worker),
    Ui(ui::Ui),
    Mcp(mcp::Mcp),
    Setup(setup::Setup),
    Doctor(doctor::Doctor),
    Completions(completions::Completions),
    Shutdown(shutdown::Shutdown),
}

requests! {
    "actions" => worker::GetActions,
    "answer" => answer::SendAnswer,
    "clean" => clean::Clean,
    "commit" => commit::Commit,
    "configure" => config::Configure,
    "decide_note" => notes::DecideNote,
    "definition" => worker::GetDefinition,
    "diff" => diff::ShowDiff,
    "done" => done::Done,
    "drop" => drop::DropTickets,
    "init" => init::Init,
    "list" => ls::List,
    "merge" => merge::Merge,
    "note" => note::ProposeNote,
    "notes" => notes::ListNotes,
    "open" => open::Open,
    "presets" => worker::ListPresets,
    "project" => FindProject,
    "projects" => ui::ListProjects,
    "remove_worker" => worker::RemoveWorker,
    "retry" => retry::RetryTurns,
    "review" => review::StartReview,
    "roster" => roster::GetRoster,
    "save_worker" => worker::SaveWorker,
    "saved_workers" => worker::ListSavedWorkers,
    "say" => say::SendMessage,
    "setting" => config::GetSetting,
    "settings" => config::GetSettings,
    "show" => show::Show,
    "stop" => stop::Stop,
    "sync" => sync::StartSync,
    "trial" => template::RunTrial,
    "usage" => usage::GetUsage,
    "validate" => template::Validate,
    "wait" => wait::WaitForTurn,
    "wait_all" => wait::all::WaitForAll,
    "watch" => watch::Watch,
}

/// Hand work to coding-agent CLIs as named, persistent tickets
#[derive(clap::Parser)]
#[command(name = "cc-bro", version, max_term_width = 110)]
#[command(after_help = example!("init --allow codex", "say fix \"Make the failing test pass.\""))]
pub struct Cli {
    /// Print one JSON object on stdout
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    #[command(subcommand)]
    pub invocation: Invocation,
}

#[derive(clap::Subcommand)]
pub enum Invocation {
    #[command(flatten)]
    Command(AnyCommand),
    #[command(hide = true)]
    Runner {
        #[arg(long)]
        detached: bool,
    },
}
