//! Writing to the terminal or a pipe.

mod exit;
mod harmless;

use std::io::Write;

use cc_bro_core::{Error, Result};
use console::style;
pub use exit::Exit;
pub use harmless::{harmless, one_line};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::runner::Reply;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints an answer: its JSON, or for people what `render` makes of it.
    pub fn show<T: DeserializeOwned>(
        self,
        reply: &Reply,
        render: impl FnOnce(T) -> String,
    ) -> Result<Exit> {
        if self.json {
            print_json(&reply.0);
        } else {
            print(&render(reply.parse()?));
        }
        Ok(Exit::Done)
    }

    /// Prints an error.
    pub fn error(self, error: &Error) -> Exit {
        if self.json {
            print_json(&json!({"error": error}).to_string());
        } else {
            remark(&describe(error));
        }
        error.kind.into()
    }
}

/// An error and its hint, for stderr.
pub fn describe(error: &Error) -> String {
    let mut text = labelled("error", &error.message);
    text.extend(
        error
            .resets_at
            .map(|at| format!("\nThe quota is renewed at {at}.")),
    );
    text.extend(
        error
            .hint
            .as_ref()
            .map(|hint| format!("\n{}", labelled("hint", hint))),
    );
    text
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

pub fn remark(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}
