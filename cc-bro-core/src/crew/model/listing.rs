//! Keeping a list of changed files short enough for a manager's context.

use std::collections::HashMap;

use super::{Change, ChangeKind};

/// How many changed files a result lists.
pub(in crate::crew) const MAX_LISTED_CHANGES: usize = 100;

/// Cuts `changes` down to `limit`, in order of path, and returns how many went.
///
/// New files go first, from the fullest directories, as a long list is mostly generated ones.
pub(in crate::crew) fn shorten(changes: &mut Vec<Change>, limit: usize) -> usize {
    let omitted = changes.len().saturating_sub(limit);
    if omitted == 0 {
        return 0;
    }
    let crowds = Crowds::of(changes);
    changes.sort_by_cached_key(|change| (change.kind == ChangeKind::Added, crowds.around(change)));
    changes.truncate(limit);
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    omitted
}

/// How many changed files each directory has under it.
pub(in crate::crew) struct Crowds(HashMap<String, usize>);

impl Crowds {
    pub fn of(changes: &[Change]) -> Self {
        let mut counts = HashMap::new();
        for dir in changes.iter().flat_map(|change| directories(&change.path)) {
            *counts.entry(dir.to_owned()).or_default() += 1;
        }
        Self(counts)
    }

    /// The count of each directory that one of those files is in, from the outermost.
    pub fn around(&self, change: &Change) -> Vec<usize> {
        directories(&change.path).map(|dir| self.0[dir]).collect()
    }
}

/// The directories that a file is in, from the outermost. One at the top is in the empty one.
fn directories(path: &str) -> impl Iterator<Item = &str> {
    let nested = path.match_indices('/').map(|(end, _)| &path[..end]);
    let top = if path.contains('/') { None } else { Some("") };
    nested.chain(top)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn change(path: &str, kind: &str) -> Change {
        let json = json!({"path": path, "added": 1, "removed": 0, "kind": kind});
        serde_json::from_value(json).unwrap()
    }

    #[test]
    fn the_files_that_a_person_wrote_stay_in_the_list() {
        let generated = (0..1000).map(|number| change(&format!("src/gen/{number}.rs"), "added"));
        let mut changes: Vec<Change> = generated.collect();
        changes.extend([
            change("src/gen/z.rs", "edited"),
            change("src/new.rs", "added"),
            change("z.txt", "added"),
        ]);

        assert_eq!(shorten(&mut changes, 3), 1000);

        let paths: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
        assert_eq!(paths, ["src/gen/z.rs", "src/new.rs", "z.txt"]);
    }
}
