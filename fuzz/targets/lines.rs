//! A program's output, arriving in pieces. Each byte 0xFF stands for the end of one read.

#![no_main]

use cc_bro_core::process::fuzzing::split_lines;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let reads: Vec<&[u8]> = data.split(|byte| *byte == 0xFF).collect();
    let (lines, rest) = split_lines(&reads);

    let stream = reads.concat();
    let mut expected: Vec<&[u8]> = stream.split(|byte| *byte == b'\n').collect();
    assert_eq!(Some(&rest[..]), expected.pop());
    for line in &mut expected {
        *line = line.strip_suffix(b"\r").unwrap_or(line);
    }
    assert_eq!(lines, expected);
});
