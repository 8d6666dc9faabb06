//! Writing to the terminal or a pipe, and the exit codes.

use std::borrow::Cow;
use std::io::Write;
use std::process::ExitCode;

use cc_bro_core::{Error, ErrorKind, Result};
use console::style;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::runner::Reply;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// The work ran and did not succeed.
    Failed = 1,
    /// Nothing was changed, and no worker got the prompt.
    Refused = 2,
    TimedOut = 3,
    /// A fault in cc-bro or its store.
    Fault = 4,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// Prints an answer: its JSON, or for people what `render` makes of it.
    pub fn show<T: DeserializeOwned>(self, reply: &Reply, render: impl FnOnce(T) -> String) -> Result<Exit> {
        if self.json {
            print_json(&reply.0);
        } else {
            print(&render(reply.parse()?));
        }
        Ok(Exit::Done)
    }

    /// The one place where an error becomes an exit code.
    pub fn error(self, error: &Error) -> Exit {
        if self.json {
            print_json(&json!({"error": error}).to_string());
        } else {
            remark(&describe(error));
        }
        match error.kind {
            ErrorKind::Store | ErrorKind::Internal => Exit::Fault,
            ErrorKind::Conflict => Exit::Failed,
            _ => Exit::Refused,
        }
    }
}

/// An error and its hint, for stderr.
pub fn describe(error: &Error) -> String {
    let mut text = labelled("error", &error.message);
    text.extend(error.resets_at.map(|at| format!("\nThe quota is renewed at {at}.")));
    text.extend(error.hint.as_ref().map(|hint| format!("\n{}", labelled("hint", hint))));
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
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    let mut stdout = std::io::stdout().lock();
    match write!(stdout, "{text}{end}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            remark(&labelled("error", &format!("cannot write the output: {error}")));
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
    let escaped =
        |letter: char| if letter.is_control() { format!("\\u{:04x}", u32::from(letter)) } else { letter.into() };
    print(&json.chars().map(escaped).collect::<String>())
}

pub fn remark(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

/// Text from a worker or a file, without anything that a terminal would obey.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let obeyed = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
    if !text.contains(obeyed) {
        return text.into();
    }
    // A carriage return by itself still ends a line.
    let lines = text.replace("\r\n", "\n").replace('\r', "\n");
    cc_bro_core::text::plain(lines.as_bytes()).replace(obeyed, "").into()
}

/// Like [`harmless`], on one line of at most `width` columns.
pub fn one_line(text: &str, width: usize) -> String {
    let line = harmless(text).split_whitespace().collect::<Vec<_>>().join(" ");
    console::truncate_str(&line, width, "…").into_owned()
}
