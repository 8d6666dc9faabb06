//! Writing to the terminal or a pipe.

mod exit;
mod harmless;

use std::io::Write;

use cc_bro_core::{Error, Result};
use console::style;
pub use exit::Exit;
pub use harmless::{harmless, one_line};
use serde::Serialize;
use serde_json::json;

use crate::advice::Advise;
use crate::request::to_json;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints an answer that a command put together: `value` as JSON, or `text` for people.
    pub fn show(self, value: impl Serialize, text: &str) -> Result<Exit> {
        if self.json {
            print_json(&to_json(value)?);
        } else {
            print(text);
        }
        Ok(Exit::Done)
    }

    pub fn error(self, error: Error) -> Exit {
        let exit = error.kind.into();
        if self.json {
            print_json(&error_json(error));
        } else {
            remark(&describe(&error.advised()));
        }
        exit
    }
}

/// An error as `--json` and MCP give it.
pub fn error_json(error: Error) -> String {
    json!({"error": error.advised()}).to_string()
}

/// An error and its hint, for stderr.
pub fn describe(error: &Error) -> String {
    let mut lines = vec![labelled("error", &error.message)];
    if let Some(time) = error.resets_at {
        lines.push(format!("The quota is renewed at {time}."));
    }
    if let Some(hint) = &error.hint {
        lines.push(labelled("hint", hint));
    }
    lines.join("\n")
}

pub fn warn(text: &str) {
    remark(&labelled("warning", text));
}

/// A line for stderr.
pub fn labelled(label: &str, text: &str) -> String {
    let styled = style(format!("{label}:")).for_stderr().bold();
    let styled = match label {
        "error" => styled.red(),
        "warning" => styled.yellow(),
        _ => styled.cyan(),
    };
    format!("{styled} {}", harmless(text))
}

/// Prints lines on stdout. False once nobody reads them, which is no error.
pub fn print(text: &str) -> bool {
    let end = if text.is_empty() || text.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    let mut stdout = std::io::stdout().lock();
    match write!(stdout, "{text}{end}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            remark(&labelled(
                "error",
                &format!("cannot write the output: {error}"),
            ));
            std::process::exit(Exit::Fault as i32)
        }
        written => written.is_ok(),
    }
}

/// JSON escapes the low control characters but not the high ones, which some terminals also obey.
pub fn print_json(json: &str) -> bool {
    if !json.contains(char::is_control) {
        return print(json);
    }
    let escaped = |letter: char| {
        if letter.is_control() {
            format!("\\u{:04x}", u32::from(letter))
        } else {
            letter.into()
        }
    };
    print(&json.chars().map(escaped).collect::<String>())
}

/// Prints a line on stderr.
pub fn remark(text: &str) {
    // With stderr closed, there is nowhere to report that.
    let _ = writeln!(std::io::stderr(), "{text}");
}
