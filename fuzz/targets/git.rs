//! What Git prints: a status, a raw diff, line counts, a merge's outcome and a patch.

#![no_main]

use cc_bro_core::crew::fuzzing::{abridge, read_git_output, read_path_back};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    read_git_output(data);

    let limit = data.len() / 2;
    assert!(abridge(&String::from_utf8_lossy(data), limit).len() <= limit);

    // A file may have any name, also one that looks like Git's own words.
    let path = data.split(|byte| *byte == 0).next().unwrap_or_default();
    if !path.is_empty() && !path.ends_with(b"/") {
        let expected = String::from_utf8_lossy(path);
        for read in read_path_back(path) {
            assert_eq!(read, [&*expected]);
        }
    }
});
