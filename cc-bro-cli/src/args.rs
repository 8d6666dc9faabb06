//! The command line's grammar and help.

use std::path::PathBuf;
use std::time::Duration;

use cc_bro_core::Access;
use clap::{Args, Parser, Subcommand};

macro_rules! example {
    ($($line:literal),+) => { concat!("Example:", $("\n  cc-bro ", $line),+) };
}

/// Hand work to coding-agent CLIs as named, persistent tickets
#[derive(Debug, Parser)]
#[command(name = "cc-bro", version, max_term_width = 110)]
#[command(after_help = example!("init --allow codex", "say fix \"Make the failing test pass.\""))]
pub struct Cli {
    /// Print one JSON object on stdout
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Make this directory a project, and choose the workers that it allows
    #[command(after_help = example!("init --allow codex,pi:anthropic --default-worker codex"))]
    Init(Init),
    /// List the workers and their models, with what each can receive
    #[command(after_help = example!("roster --worker codex --full"))]
    Roster {
        /// Show only this worker
        #[arg(long, value_name = "ID")]
        worker: Option<String>,
        /// Show every variant, with limits and their sources
        #[arg(long)]
        full: bool,
        /// Ask the CLIs again
        #[arg(long)]
        refresh: bool,
    },
    /// Send a message to a ticket, creating it if need be, and print the reply
    #[command(after_help = example!("say auth-fix \"Make the login test pass.\" --worktree --check \"cargo test\" --fix 2"))]
    Say(Box<Say>),
    /// Wait for a turn to end, and print its reply
    #[command(after_help = example!("wait auth-fix 2 --timeout 60", "wait --any auth-fix docs"))]
    #[command(
        override_usage = "cc-bro wait [OPTIONS] NAME [TURN]\n       cc-bro wait [OPTIONS] --any NAME..."
    )]
    Wait {
        /// The ticket, then a turn's number (default: the last accepted)
        #[arg(required = true, value_name = "NAME")]
        targets: Vec<String>,
        /// Take several tickets, and wait for the first to finish
        #[arg(long)]
        any: bool,
        /// Give up after this many seconds, with exit code 3; the work goes on
        #[arg(long, value_name = "S", value_parser = seconds)]
        timeout: Option<Duration>,
    },
    /// Have another worker review a ticket, read-only
    #[command(after_help = example!("review auth-fix --by pi:anthropic"))]
    Review {
        /// The ticket to review
        name: String,
        /// The reviewer
        #[arg(long, value_name = "ID")]
        by: String,
        /// What the reviewer should look at most
        #[arg(long, value_name = "TEXT")]
        focus: Option<String>,
        #[command(flatten)]
        model: ModelChoice,
        #[command(flatten)]
        waiting: Waiting,
    },
    /// Show a ticket and its last turn
    #[command(after_help = example!("show auth-fix --all"))]
    Show {
        /// The ticket
        name: String,
        /// Show every turn, with its messages and steps
        #[arg(long)]
        all: bool,
    },
    /// List the project's tickets, newest first
    #[command(after_help = example!("ls --all"))]
    Ls {
        /// Include done tickets
        #[arg(long)]
        all: bool,
        /// List at most this many; 0 for no limit (default: 250, or no limit with --all)
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Print what happens as it happens, one line each
    #[command(after_help = example!("watch auth-fix"))]
    Watch {
        /// Only this ticket
        name: Option<String>,
    },
    /// Print what a ticket changed, according to Git
    #[command(after_help = example!("diff auth-fix --turn 2"))]
    Diff {
        /// The ticket
        name: String,
        /// Only this turn
        #[arg(long, value_name = "N")]
        turn: Option<u32>,
    },
    /// Stop a ticket's running turn, cancel its queued ones and end its processes
    #[command(after_help = example!("stop auth-fix"))]
    Stop {
        /// The ticket
        name: String,
    },
    /// Send a ticket's trailing failed, stopped or interrupted turns again
    #[command(after_help = example!("retry auth-fix"))]
    Retry {
        /// The ticket
        name: String,
        #[command(flatten)]
        waiting: Waiting,
    },
    /// Accept a ticket; nothing is deleted
    #[command(after_help = example!("done auth-fix"))]
    Done {
        /// The ticket
        name: String,
    },
    /// Commit a ticket's worktree and merge it into the current branch
    #[command(after_help = example!("merge auth-fix"))]
    Merge {
        /// The ticket
        name: String,
    },
    /// Remove the worktrees and attachments of done tickets whose work is merged
    #[command(after_help = example!("clean --dry-run"))]
    Clean {
        /// Only show what would be removed
        #[arg(long)]
        dry_run: bool,
    },
    /// Propose a note about a worker, for a person to accept
    #[command(after_help = example!("note codex \"Good at migrations; slow on large diffs.\""))]
    Note {
        /// The worker
        worker: String,
        /// The note
        text: String,
    },
    /// List the proposed notes, or decide on one in a terminal
    #[command(after_help = example!("notes --accept 1"))]
    Notes {
        /// Add this note to its worker's
        #[arg(long, value_name = "N", conflicts_with = "dismiss")]
        accept: Option<u32>,
        /// Discard this note
        #[arg(long, value_name = "N")]
        dismiss: Option<u32>,
    },
    /// Read and change settings
    #[command(after_help = example!("config set workers.codex.effort high --global"))]
    Config {
        #[command(subcommand)]
        action: ConfigAction,
        /// The settings of every project, not this one's
        #[arg(long, global = true)]
        global: bool,
    },
    /// Turn any CLI with a headless mode into a worker
    #[command(subcommand, after_help = example!("template add gemini --preset gemini"))]
    Template(TemplateAction),
    /// Sign in to, install, upgrade, add or remove a worker
    #[command(subcommand, after_help = example!("worker login codex"))]
    Worker(WorkerAction),
    /// Open the board, a live page of tickets and settings
    #[command(after_help = example!("ui"))]
    Ui {
        /// Only print the address
        #[arg(long)]
        no_open: bool,
    },
    /// Serve the tickets to an MCP client on stdin and stdout
    #[command(after_help = "Example:\n  claude mcp add --scope user cc-bro -- cc-bro mcp")]
    Mcp,
    /// Install or update the skill that teaches Claude Code to use cc-bro
    #[command(after_help = example!("setup", "setup --print >> AGENTS.md"))]
    Setup {
        /// Print the skill, for another agent
        #[arg(long, conflicts_with = "force")]
        print: bool,
        /// Replace a skill that was edited, keeping a copy
        #[arg(long)]
        force: bool,
    },
    /// Check the set-up, and say how to fix what is wrong
    #[command(after_help = example!("doctor"))]
    Doctor,
    /// Print a shell's completion script
    #[command(after_help = example!("completions bash > ~/.local/share/bash-completion/completions/cc-bro"))]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// End the runner and its workers; unfinished turns become interrupted
    #[command(after_help = example!("shutdown"))]
    Shutdown,
    #[command(hide = true)]
    Runner {
        #[arg(long)]
        detached: bool,
    },
}

#[derive(Debug, Args)]
pub struct Init {
    /// The workers to allow, separated by commas (default: ask, in a terminal)
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    pub allow: Option<Vec<String>>,
    /// The worker of a ticket that names none
    #[arg(long, value_name = "ID")]
    pub default_worker: Option<String>,
    /// Take over the tickets and settings of a project that was at this path
    #[arg(long, value_name = "PATH")]
    pub moved_from: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Say {
    /// The ticket: 1 to 64 letters, digits, `-`, `_` or `.`
    pub name: String,
    /// The message, or `-` to read it from stdin; put `--` before one that starts with a dash
    #[arg(required_unless_present = "file", conflicts_with = "file")]
    pub message: Option<String>,
    /// Read the message from a file
    #[arg(long, value_name = "PATH")]
    pub file: Option<PathBuf>,
    /// The worker of a new ticket
    #[arg(long, value_name = "ID")]
    pub worker: Option<String>,
    #[command(flatten)]
    pub model: ModelChoice,
    /// Send an image, audio or PDF file; up to 8 times
    #[arg(long, value_name = "FILE")]
    pub attach: Vec<PathBuf>,
    /// The ticket's title
    #[arg(long, value_name = "T")]
    pub title: Option<String>,
    /// What the worker may do: read-only, edit or full
    #[arg(long, value_name = "LEVEL")]
    pub access: Option<Access>,
    /// Give a new ticket its own branch and worktree
    #[arg(long)]
    pub worktree: bool,
    /// Wait for the running turn instead of joining it
    #[arg(long)]
    pub queue: bool,
    /// Run this shell command in the checkout after the reply, with your rights
    #[arg(long, value_name = "COMMAND")]
    pub check: Option<String>,
    /// Send a failed check back to the worker, at most N times
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub fix: u32,
    /// Require an answer that fits this JSON Schema
    #[arg(long, value_name = "FILE")]
    pub schema: Option<PathBuf>,
    #[command(flatten)]
    pub waiting: Waiting,
}

#[derive(Debug, Args)]
pub struct ModelChoice {
    /// A model from the roster
    #[arg(long, value_name = "M")]
    pub model: Option<String>,
    /// One of the model's efforts
    #[arg(long, value_name = "E")]
    pub effort: Option<String>,
}

#[derive(Debug, Args)]
pub struct Waiting {
    /// Print a receipt at once instead of waiting
    #[arg(long)]
    pub bg: bool,
    /// Give up waiting after this many seconds, with exit code 3; the work goes on
    #[arg(long, value_name = "S", value_parser = seconds)]
    pub timeout: Option<Duration>,
}

#[derive(Debug, Subcommand)]
pub enum ConfigAction {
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

#[derive(Debug, Subcommand)]
pub enum TemplateAction {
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

#[derive(Debug, Subcommand)]
pub enum WorkerAction {
    /// Run the worker's own sign-in, in this terminal
    #[command(after_help = example!("worker login codex"))]
    Login(WorkerId),
    /// Run the worker's documented install command, in this terminal
    #[command(after_help = example!("worker install codex"))]
    Install(WorkerId),
    /// Run the worker's documented upgrade command, in this terminal
    #[command(after_help = example!("worker upgrade codex"))]
    Upgrade(WorkerId),
    /// Add an Agent Client Protocol agent; acp:gemini and acp:opencode need no command
    #[command(after_help = example!("worker add acp:gemini", "worker add acp:my-agent -- my-agent --acp"))]
    Add {
        /// The new worker: acp:NAME
        id: String,
        /// Read the agent's whole definition from a JSON file
        #[arg(long, value_name = "PATH", conflicts_with = "command")]
        file: Option<PathBuf>,
        /// The command that starts the agent
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Remove a worker that was added or saved
    #[command(after_help = example!("worker rm acp:my-agent"))]
    Rm(WorkerId),
}

#[derive(Debug, Args)]
pub struct WorkerId {
    /// The worker
    pub id: String,
}

fn seconds(text: &str) -> Result<Duration, String> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds".into())
}
