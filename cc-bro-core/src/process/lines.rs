//! Splitting a byte stream into lines of bounded length.

use crate::{ErrorKind, Result};

/// The longest line, reply or whole output that a program may print.
const MAX_OUTPUT_BYTES: usize = 64 << 20;

/// Refuses to hold this much of a program's output in one piece.
pub(crate) fn validate_output_size(bytes: usize) -> Result<()> {
    if bytes <= MAX_OUTPUT_BYTES {
        return Ok(());
    }
    Err(ErrorKind::Protocol.because(format!(
        "the program printed over {} MiB in one piece",
        MAX_OUTPUT_BYTES >> 20
    )))
}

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
    /// The next complete line, without its LF or CRLF. U+2028 appears raw in JSON, and ends none.
    pub fn next_line(&mut self) -> Option<Vec<u8>> {
        let Some(offset) = memchr::memchr(b'\n', &self.bytes[self.searched..]) else {
            self.searched = self.bytes.len();
            return None;
        };
        let end = self.searched + offset;
        let line = &self.bytes[self.start..end];
        let line = line.strip_suffix(b"\r").unwrap_or(line).to_vec();
        self.start = end + 1;
        self.searched = self.start;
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
        let Self {
            mut bytes, start, ..
        } = std::mem::take(self);
        bytes.drain(..start);
        bytes
    }

    /// Makes room to read into, or fails if the pending line is past the limit.
    pub fn spare(&mut self) -> Result<&mut Vec<u8>> {
        self.bytes.drain(..self.start);
        self.searched -= self.start;
        self.start = 0;
        validate_output_size(self.bytes.len())?;
        self.bytes.reserve(16 << 10);
        Ok(&mut self.bytes)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn lines_do_not_depend_on_how_bytes_arrive(
            lines in prop::collection::vec("[a\u{2028}é ]{0,9}", 0..9),
            size in 1..9usize,
        ) {
            let stream: String = lines.iter().map(|line| format!("{line}\r\n")).collect();
            let mut buffer = LineBuffer::default();
            let mut read = Vec::new();
            for chunk in stream.as_bytes().chunks(size) {
                buffer.spare().unwrap().extend(chunk);
                while let Some(line) = buffer.next_line() {
                    read.push(String::from_utf8(line).unwrap());
                }
            }
            prop_assert_eq!((read, buffer.take_rest()), (lines, Vec::new()));
        }
    }
}
