#![doc = include_str!("../README.md")]

// Each module uses only those in the groups below its own.
mod runner;

mod board;

mod service;

mod commands;
mod reference;

mod app;
mod lock_files;
mod mcp;

mod client;

mod advice;
mod home;
mod identity;
mod log;
mod output;
mod platform;
mod progress;
mod protocol;
mod render;
mod request;

use std::process::ExitCode;

use cc_bro_core::ErrorKind;
use cc_bro_core::transport::Registry;
use clap::Parser;

use crate::app::App;
use crate::commands::{Cli, Invocation};
use crate::output::{Exit, Output};
pub use crate::reference::command_reference;

/// The workers that `cc-bro` comes with.
pub fn built_in() -> Registry {
    Registry::default()
        .transport(cc_bro_transport_claude::Claude::default())
        .transport(cc_bro_transport_codex::Codex::default())
        .transport(cc_bro_transport_pi::Pi::default())
        .transport(cc_bro_transport_agy::Agy::default())
        .transport(cc_bro_transport_cursor::Cursor::default())
        .factory(cc_bro_transport_template::Templates)
        .factory(cc_bro_transport_acp::AcpAgents)
}

/// Runs the whole command line, with the workers in `registry`.
///
/// Call it first thing in `main`, outside any async runtime. It reads the process's arguments,
/// changes its working directory, and starts this same executable as the background runner.
pub fn run(registry: Registry) -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return refuse_arguments(&error).into(),
    };
    let output = Output { json: cli.json };
    let outcome = match cli.invocation {
        Invocation::Command(command) => command.run(&App::new(registry, output)),
        Invocation::Runner { detached } => runner::serve(registry, detached).map(|()| Exit::Done),
    };
    outcome.unwrap_or_else(|error| output.error(error)).into()
}

/// Prints what clap has to say, which may also be the help or the version.
fn refuse_arguments(error: &clap::Error) -> Exit {
    let wants_json = std::env::args_os()
        .take_while(|arg| arg != "--")
        .any(|arg| arg == "--json");
    if wants_json && error.use_stderr() {
        let text = error.to_string();
        let cause = text.split("\n\nUsage:").next().unwrap_or_default();
        let error = ErrorKind::Invalid
            .because(cause.trim_start_matches("error: ").trim())
            .with_hint("See `cc-bro --help`.");
        return Output { json: true }.error(error);
    }
    // With the output closed, there is nowhere to report that.
    let _ = error.print();
    if error.use_stderr() {
        Exit::Refused
    } else {
        Exit::Done
    }
}
