#![doc = include_str!("../README.md")]

mod advice;
mod api;
mod args;
mod board;
mod commands;
mod mcp;
mod output;
mod platform;
mod progress;
mod reference;
mod render;
mod runner;

use std::process::ExitCode;

use cc_bro_core::ErrorKind;
use cc_bro_core::transport::Registry;
use clap::Parser;

use crate::advice::Advise;
use crate::args::Cli;
use crate::output::Output;
pub use crate::reference::command_reference;

/// The workers that `cc-bro` comes with.
pub fn built_in() -> Registry {
    Registry::default()
        .transport(cc_bro_transport_codex::Codex::default())
        .transport(cc_bro_transport_pi::Pi::default())
        .transport(cc_bro_transport_agy::Agy::default())
        .transport(cc_bro_transport_cursor::Cursor::default())
        .factory(cc_bro_transport_template::Templates)
        .factory(cc_bro_transport_acp::AcpAgents)
}

/// Runs the whole command line, with the workers in `registry`.
///
/// Call it first thing in `main`, outside any async runtime. It reads the process's arguments, changes its working
/// directory, and starts this same executable as the background runner.
pub fn run(registry: Registry) -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return refuse_arguments(&error),
    };
    let output = Output { json: cli.json };
    commands::run(cli.command, registry, output)
        .unwrap_or_else(|error| output.error(&error.advised()))
        .into()
}

fn refuse_arguments(error: &clap::Error) -> ExitCode {
    let wants_json = std::env::args_os()
        .take_while(|arg| arg != "--")
        .any(|arg| arg == "--json");
    if wants_json && error.use_stderr() {
        let text = error.to_string();
        let cause = text
            .split("\n\nUsage:")
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: ")
            .trim();
        return Output { json: true }
            .error(
                &ErrorKind::Invalid
                    .because(cause)
                    .with_hint("See `cc-bro --help`."),
            )
            .into();
    }
    let _ = error.print();
    ExitCode::from(if error.use_stderr() { 2 } else { 0 })
}
