//! Keeping other people's text from driving the terminal.

use std::borrow::Cow;

/// Text from a worker or a file, without anything that a terminal would obey.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let obeyed = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
    if !text.contains(obeyed) {
        return text.into();
    }
    // A carriage return by itself still ends a line.
    let lines = text.replace("\r\n", "\n").replace('\r', "\n");
    cc_bro_core::text::plain(lines.as_bytes())
        .replace(obeyed, "")
        .into()
}

/// Like [`harmless`], on one line of at most `width` columns.
pub fn one_line(text: &str, width: usize) -> String {
    let line = harmless(text)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    console::truncate_str(&line, width, "…").into_owned()
}
