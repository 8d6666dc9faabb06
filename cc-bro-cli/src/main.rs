//! The `cc-bro` command.

fn main() -> std::process::ExitCode {
    cc_bro_cli::run(cc_bro_cli::built_in())
}
