//! The command reference, generated from the parser.

use clap::CommandFactory;

use crate::commands::Cli;

/// Every command's help, as `docs/commands.md` has it.
#[doc(hidden)]
pub fn command_reference() -> String {
    fn section(page: &mut String, command: &mut clap::Command) {
        let name = command.get_bin_name().unwrap_or("cc-bro").to_owned();
        let help = command.clone().term_width(110).render_help().to_string();
        let help: Vec<&str> = help.lines().map(str::trim_end).collect();
        *page += &format!("\n## {name}\n\n```text\n{}\n```\n", help.join("\n"));
        for subcommand in command.get_subcommands_mut() {
            if !subcommand.is_hide_set() && subcommand.get_name() != "help" {
                section(page, subcommand);
            }
        }
    }
    let mut page = String::from(
        "# Commands\n\nThis page is generated from the parser. [Scripting](scripting.md) has the \
         JSON and the exit codes.\n",
    );
    let mut root = Cli::command();
    root.build();
    section(&mut page, &mut root);
    page
}
