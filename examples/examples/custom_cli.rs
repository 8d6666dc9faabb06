//! The whole of `cc-bro`, with one more worker.

use std::process::ExitCode;

use cc_bro_examples::OpenCode;

fn main() -> ExitCode {
    cc_bro_cli::run(cc_bro_cli::built_in().transport(OpenCode))
}
