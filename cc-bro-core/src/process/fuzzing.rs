//! Private parsers, for the targets in `fuzz/`.

use super::lines::LineBuffer;

/// The lines of a stream that arrives in these reads, and what is left after the last.
pub fn split_lines(reads: &[&[u8]]) -> (Vec<Vec<u8>>, Vec<u8>) {
    let mut buffer = LineBuffer::default();
    let mut lines = Vec::new();
    for read in reads {
        let spare = buffer.spare().expect("inputs are far below the limit");
        spare.extend(*read);
        while let Some(line) = buffer.next_line() {
            lines.push(line);
        }
    }
    (lines, buffer.take_rest())
}
