//! The parsers of Git's output, for the targets in `fuzz/`.

use std::collections::HashSet;

use super::run::{items, lossy};
use super::{abridge, changes, status, tree};

/// Gives `output` to each parser.
pub fn read_git_output(output: &[u8]) {
    status::parse(output);
    tree::parse_merge(output);
    changes::parse(&Vec::from_iter(items(output).map(lossy)));
    // It may refuse the output.
    let _ = tree::parse_delta(output);
}

/// What is kept of `patch` within `limit` bytes.
pub fn abridge(patch: &str, limit: usize) -> String {
    abridge::abridge(patch, &[], &HashSet::new(), limit).patch
}

/// The paths that each parser finds in what Git prints about the one file `path`.
pub fn read_path_back(path: &[u8]) -> Vec<Vec<String>> {
    let around = |before: &[u8], after: &[u8]| [before, path, b"\0", after].concat();
    let raw = b":100644 100644 a b M\0";
    let counted = around(raw, &around(b"1\t2\t", b""));
    let changes = changes::parse(&Vec::from_iter(items(&counted).map(lossy)));
    let delta = tree::parse_delta(&around(raw, b"")).unwrap_or_default();
    vec![
        status::parse(&around(b"? ", b"")).dirty_paths(),
        status::parse(&around(b"1 .M N... 100644 100644 100644 a b ", b"")).dirty_paths(),
        tree::parse_merge(&around(b"tree\0", b"\0")).conflicts,
        changes.into_iter().map(|change| change.path).collect(),
        delta.iter().map(tree::Entry::name).collect(),
    ]
}
