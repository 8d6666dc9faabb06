//! Splitting a byte stream into lines of bounded length, and reading those as JSON.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::{ErrorKind, Result, text};

/// The longest line, or whole output, that a program may print: 64 MiB.
pub const MAX_LINE_BYTES: usize = 64 << 20;

/// Bytes that were read and not yet handed out.
#[derive(Debug, Default)]
pub(super) struct LineBuffer {
    bytes: Vec<u8>,
    /// Where the next line begins.
    start: usize,
    /// How far the search for its end has got, so that a long line is searched once.
    searched: usize,
}

impl LineBuffer {
    /// The next complete line, without its LF or CRLF. Only LF ends a line: U+2028 appears raw in JSON.
    pub fn next_line(&mut self) -> Option<Vec<u8>> {
        let Some(offset) = memchr::memchr(b'\n', &self.bytes[self.searched..]) else {
            self.searched = self.bytes.len();
            return None;
        };
        let end = self.searched + offset;
        let line = &self.bytes[self.start..end];
        let line = line.strip_suffix(b"\r").unwrap_or(line).to_vec();
        (self.start, self.searched) = (end + 1, end + 1);
        if self.start == self.bytes.len() {
            // A warm process must not pin the memory of its longest line.
            *self = Self::default();
        }
        Some(line)
    }

    pub fn len(&self) -> usize {
        self.bytes.len() - self.start
    }

    /// Everything that is left.
    pub fn take_rest(&mut self) -> Vec<u8> {
        let Self { mut bytes, start, .. } = std::mem::take(self);
        bytes.drain(..start);
        bytes
    }

    /// Makes room to read into, or fails if the pending line is past the limit.
    pub fn spare(&mut self) -> Option<&mut Vec<u8>> {
        self.bytes.drain(..self.start);
        self.searched -= std::mem::take(&mut self.start);
        (self.bytes.len() <= MAX_LINE_BYTES).then(|| {
            self.bytes.reserve(16 << 10);
            &mut self.bytes
        })
    }
}

/// Reads the JSON object on a line of a program's output.
///
/// A line with no object, such as a log line, gives `None`. A line that begins as an object and breaks off is an
/// error: it may have been the event that ends the turn.
pub fn parse_json_line(line: &[u8]) -> Result<Option<Value>> {
    let line = String::from_utf8_lossy(line);
    let Some(start) = line.find('{') else { return Ok(None) };
    let parse = |text: &str| serde_json::Deserializer::from_str(text).into_iter::<Value>().next().transpose();
    match parse(&line[start..]).or_else(|_| parse(&mend_surrogates(&line[start..]))) {
        Err(error) if line.starts_with("{\"") => {
            Err(ErrorKind::Protocol.because(format!("malformed JSON ({error}): {}", text::head(&line, 200))))
        }
        parsed => Ok(parsed.ok().flatten()),
    }
}

/// Parses JSON that a program printed.
pub(crate) fn parse_json(json: &str) -> serde_json::Result<Value> {
    json.parse().or_else(|_| mend_surrogates(json).parse())
}

/// JavaScript programs that cut text inside an emoji write half a surrogate pair, which is not Unicode.
fn mend_surrogates(json: &str) -> std::borrow::Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
            .expect("a valid regex")
    });
    ESCAPE.replace_all(json, |found: &Captures| found.get(1).map_or(&found[0], |_| "\u{fffd}").to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn noise_is_skipped_and_a_broken_event_is_not() {
        assert_eq!(parse_json_line(b"starting {soon}"), Ok(None));
        assert_eq!(parse_json_line(b"\x1b[0m{\"a\":1}\x1b[0m"), Ok(Some(json!({"a": 1}))));
        assert_eq!(parse_json_line(b"{\"a\":").unwrap_err().kind, ErrorKind::Protocol);
    }

    #[test]
    fn half_an_emoji_does_not_lose_the_event() {
        let parsed = parse_json_line(br#"{"a":"\ud83d\ude00 \ud83d \\ud83d"}"#);
        assert_eq!(parsed, Ok(Some(json!({"a": "😀 \u{fffd} \\ud83d"}))));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn lines_do_not_depend_on_how_bytes_arrive(lines in prop::collection::vec("[a\u{2028}é ]{0,9}", 0..9), size in 1..9usize) {
            let stream: String = lines.iter().map(|line| format!("{line}\r\n")).collect();
            let (mut buffer, mut read) = (LineBuffer::default(), Vec::new());
            for chunk in stream.as_bytes().chunks(size) {
                buffer.spare().unwrap().extend(chunk);
                read.extend(std::iter::from_fn(|| buffer.next_line()).map(|line| String::from_utf8(line).unwrap()));
            }
            prop_assert_eq!((read, buffer.take_rest()), (lines, Vec::new()));
        }
    }
}
