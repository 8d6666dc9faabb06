//! Text from programs: cleaning it, cutting it and gathering it.

use crate::Result;
use crate::process::validate_output_size;

/// A program's output as plain text, without terminal escape sequences or carriage returns.
pub fn plain(bytes: &[u8]) -> String {
    // The stripper drops tabs with the other control characters, so it sees only what lies between
    // them.
    let pieces: Vec<_> = bytes
        .split(|byte| *byte == b'\t')
        .map(strip_ansi_escapes::strip)
        .collect();
    String::from_utf8_lossy(&pieces.join(&b'\t'))
        .trim_start_matches('\u{feff}')
        .to_owned()
}

/// At most the first `bytes` of `text`, followed by `…` if it was cut.
pub fn head(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(bytes)])
    }
}

/// At most the last `bytes` of `text`, after `…` if it was cut.
pub fn tail(text: &str, bytes: usize) -> String {
    match text.len().checked_sub(bytes) {
        Some(cut @ 1..) => format!("…{}", &text[text.ceil_char_boundary(cut)..]),
        _ => text.to_owned(),
    }
}

/// Adds a streamed fragment to a reply, or fails if that would take it past 64 MiB.
pub fn append(reply: &mut String, fragment: &str) -> Result<()> {
    validate_output_size(reply.len() + fragment.len())?;
    reply.push_str(fragment);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(head("aéb", 2), "a…");
        assert_eq!(tail("aéb", 2), "…b");
        assert_eq!(tail("ab", 2), "ab");
    }

    #[test]
    fn plain_text_keeps_tabs_and_newlines() {
        assert_eq!(
            plain(b"\xEF\xBB\xBF\x1b[36ma\x1b[39m\tb\r\n\x1b]0;title\x07c"),
            "a\tb\nc"
        );
    }
}
