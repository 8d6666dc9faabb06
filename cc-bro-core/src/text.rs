//! Small helpers for text that comes from people and programs.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use crate::{Context, ErrorKind, Result};

/// The largest text file that is read: a message, a schema, a template or a model list.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// Decodes a text file as editors save it: UTF-8, or UTF-16 with a byte order mark. `None` if it is neither.
///
/// ```
/// assert_eq!(cc_bro_core::text::decode(b"\xEF\xBB\xBFhi").as_deref(), Some("hi"));
/// ```
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (!malformed).then_some(text)
}

/// Reads up to 4 MiB of text with [`decode`]. Errors call the source `name`.
pub fn read(source: impl Read, name: &str) -> Result<String> {
    let (doing, mut bytes) = (format!("cannot read {name}"), Vec::new());
    source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).context(ErrorKind::Invalid, &doing)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(ErrorKind::Invalid.because(format!("{doing}: it is over 4 MiB")).with_hint("Use a smaller one."));
    }
    let undecodable =
        || ErrorKind::Invalid.because(format!("{doing}: it is not UTF-8 text")).with_hint("Save it as UTF-8.");
    decode(&bytes).filter(|text| !text.contains('\0')).map(Cow::into_owned).ok_or_else(undecodable)
}

/// Reads a text file with [`read`].
pub fn read_file(path: &Path) -> Result<String> {
    let file = std::fs::File::open(path).context(ErrorKind::Invalid, format!("cannot read {}", path.display()));
    read(file.map_err(|error| error.with_hint("Check the path."))?, &path.display().to_string())
}

/// Reads a JSON file with [`read`]. An error names the line.
pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let parsed = serde_json::from_str(&read_file(path)?).context(ErrorKind::Invalid, path.display());
    parsed.map_err(|error| error.with_hint("Correct that line. JSON allows no comments and no trailing commas."))
}

/// A program's output as plain text, without terminal escape sequences or carriage returns.
pub fn plain(bytes: &[u8]) -> String {
    // The stripper drops tabs with the other control characters, so it sees only what lies between them.
    let pieces: Vec<_> = bytes.split(|byte| *byte == b'\t').map(strip_ansi_escapes::strip).collect();
    String::from_utf8_lossy(&pieces.join(&b'\t')).trim_start_matches('\u{feff}').to_owned()
}

/// The start of `text`, at most `bytes` long, with `…` where it was cut.
pub fn head(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

/// The end of `text`, at most `bytes` long, with `…` where it was cut.
pub fn tail(text: &str, bytes: usize) -> String {
    match text.len().checked_sub(bytes) {
        Some(cut @ 1..) => format!("…{}", &text[text.ceil_char_boundary(cut)..]),
        _ => text.to_owned(),
    }
}

/// The string at a JSON pointer, or `""` if there is none. Workers add and drop fields freely.
pub fn at<'a>(value: &'a serde_json::Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(|found| found.as_str()).unwrap_or_default()
}

/// The items of a JSON array, or none if `value` is something else.
pub fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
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
        assert_eq!(plain(b"\xEF\xBB\xBF\x1b[36ma\x1b[39m\tb\r\n\x1b]0;title\x07c"), "a\tb\nc");
    }

    #[test]
    fn utf16_needs_its_mark() {
        assert_eq!(decode(b"\xFF\xFEh\0\xE9\0").as_deref(), Some("hé"));
        assert_eq!(decode(b"h\xE9"), None);
    }
}
