//! A patch that fits a model's context. Generated files go first, and then the largest.

use std::collections::HashSet;

use super::{PatchFormat, Repo};
use crate::Result;
use crate::crew::model::listing::{Crowds, MAX_LISTED_CHANGES};
use crate::crew::model::{Change, ChangeKind, Span};

/// No file's patch is shorter than a header, and two bytes for each changed line.
const MIN_HEADER_BYTES: u64 = 60;

/// How much is read of the files that may fit, whose lines could be very long.
const MAX_READ_BYTES: usize = 16 << 20;

/// How far into a file's patch a generator's mark is looked for.
const MAX_MARK_OFFSET: usize = 1000;

const HEADER: &str = "diff --git ";

const GENERATED_NAMES: [&str; 5] = [
    "go.sum",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "packages.lock.json",
    "pnpm-lock.yaml",
];
const GENERATED_ENDINGS: [&str; 8] = [
    ".lock",
    ".lockfile",
    ".map",
    ".min.css",
    ".min.js",
    ".pb.go",
    ".snap",
    "_pb2.py",
];
const GENERATED_DIRS: [&str; 4] = ["dist", "generated", "node_modules", "vendor"];
const GENERATED_MARKS: [&str; 2] = ["@generated", "DO NOT EDIT"];

pub(in crate::crew) struct Abridged {
    pub patch: String,
    /// The files that `patch` lacks, or has only the start of.
    pub omitted: Vec<String>,
}

/// One file's part of a patch.
struct Section<'a> {
    path: &'a str,
    text: &'a str,
}

impl Repo {
    /// As many whole files of `changes` as fit in `limit` bytes.
    pub async fn abridged_patch(
        &self,
        spans: &[Span],
        changes: &[Change],
        limit: usize,
    ) -> Result<Abridged> {
        let noise = noise(changes);
        let candidates = candidates(changes, &noise, limit);
        let mut patch = String::new();
        if !candidates.is_empty() {
            let paths: Vec<String> = candidates
                .iter()
                .flat_map(|change| change.from.iter().chain([&change.path]))
                .cloned()
                .collect();
            let read = self
                .patch(spans, &paths, PatchFormat::Readable, MAX_READ_BYTES)
                .await?;
            patch = String::from_utf8_lossy(&read.bytes).into_owned();
        }
        Ok(abridge(&patch, changes, &noise, limit))
    }
}

/// The files that were probably not written by hand: by their name, or as part of a flood.
fn noise(changes: &[Change]) -> HashSet<&str> {
    let crowds = Crowds::of(changes);
    let is_in_flood = |change: &Change| {
        let innermost = crowds.around(change).last().copied().unwrap_or(0);
        change.kind == ChangeKind::Added && innermost > MAX_LISTED_CHANGES
    };
    let noise = changes
        .iter()
        .filter(|change| has_generated_name(&change.path) || is_in_flood(change));
    noise.map(|change| change.path.as_str()).collect()
}

fn has_generated_name(path: &str) -> bool {
    let mut parts = path.rsplit('/');
    let name = parts.next().unwrap_or(path);
    GENERATED_NAMES.contains(&name)
        || GENERATED_ENDINGS
            .iter()
            .any(|ending| name.ends_with(ending))
        || parts.any(|dir| GENERATED_DIRS.contains(&dir))
}

/// The files that could fit, going by their line counts, and in any case the most wanted one.
fn candidates<'a>(changes: &'a [Change], noise: &HashSet<&str>, limit: usize) -> Vec<&'a Change> {
    let least_bytes = |change: &Change| {
        let lines = change.added.unwrap_or(0) + change.removed.unwrap_or(0);
        MIN_HEADER_BYTES + change.path.len() as u64 + 2 * lines
    };
    let mut ranked: Vec<&Change> = changes.iter().collect();
    ranked.sort_by_cached_key(|change| {
        let is_new = change.kind == ChangeKind::Added;
        (
            noise.contains(change.path.as_str()),
            is_new,
            least_bytes(change),
        )
    });
    let mut room = limit as u64;
    let mut candidates = Vec::new();
    for change in ranked.iter().copied() {
        if let Some(left) = room.checked_sub(least_bytes(change)) {
            room = left;
            candidates.push(change);
        }
    }
    if candidates.is_empty() {
        candidates.extend(ranked.first());
    }
    candidates
}

pub(super) fn abridge(
    patch: &str,
    changes: &[Change],
    noise: &HashSet<&str>,
    limit: usize,
) -> Abridged {
    let sections = sections(patch);
    let mut ranked: Vec<&Section> = sections.iter().collect();
    ranked.sort_by_cached_key(|section| section.rank(noise));
    let mut room = limit;
    let mut left_out = HashSet::new();
    for section in &ranked {
        match room.checked_sub(section.text.len()) {
            Some(left) => room = left,
            None => {
                left_out.insert(section.path);
            }
        }
    }
    let kept: Vec<&Section> = sections
        .iter()
        .filter(|section| !left_out.contains(section.path))
        .collect();
    let shown: HashSet<String> = kept.iter().map(|section| unquoted(section.path)).collect();
    let mut patch: String = kept.iter().map(|section| section.text).collect();
    if kept.is_empty()
        && let Some(first) = ranked.first()
    {
        patch += &first.text[..first.text.floor_char_boundary(limit)];
    }
    let paths = changes.iter().map(|change| &change.path);
    Abridged {
        patch,
        omitted: paths
            .filter(|path| !shown.contains(*path))
            .cloned()
            .collect(),
    }
}

impl Section<'_> {
    /// The lowest is kept first. An edit goes before a new file, which the checkout shows whole.
    fn rank(&self, noise: &HashSet<&str>) -> (bool, bool, usize) {
        let head = &self.text[..self.text.floor_char_boundary(MAX_MARK_OFFSET)];
        let is_marked = GENERATED_MARKS.iter().any(|mark| head.contains(mark));
        let is_new = head.contains("\nnew file mode ");
        (
            is_marked || noise.contains(self.path),
            is_new,
            self.text.len(),
        )
    }
}

/// Splits a patch at its headers. No line of a file can look like one, as each has a prefix.
fn sections(patch: &str) -> Vec<Section<'_>> {
    let mut starts: Vec<usize> = patch
        .match_indices(HEADER)
        .map(|(start, _)| start)
        .filter(|start| *start == 0 || patch[..*start].ends_with('\n'))
        .collect();
    starts.push(patch.len());
    let texts = starts.windows(2).map(|bounds| &patch[bounds[0]..bounds[1]]);
    texts
        .map(|text| Section {
            path: new_path(text),
            text,
        })
        .collect()
}

/// The path in a section's header, with Git's escapes if it has any.
fn new_path(section: &str) -> &str {
    let mut lines = section.lines();
    let names = lines.next().unwrap_or_default().trim_start_matches(HEADER);
    let renamed = lines
        .take(5)
        .find_map(|line| line.strip_prefix("rename to "));
    if let Some(path) = renamed {
        return path.trim_matches('"');
    }
    // "a/PATH b/PATH": the path may hold spaces, but both halves are equally long.
    let second = names.get(names.len() / 2 + 1..).unwrap_or(names);
    match second.strip_prefix("\"b/") {
        Some(quoted) => quoted.strip_suffix('"').unwrap_or(quoted),
        None => second.strip_prefix("b/").unwrap_or(second),
    }
}

/// Git's escapes for quotes, backslashes and line ends are also JSON's.
fn unquoted(path: &str) -> String {
    serde_json::from_str(&format!("\"{path}\"")).unwrap_or_else(|_| path.to_owned())
}
