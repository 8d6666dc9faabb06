//! Comparing, editing and merging trees, with no checkout involved.

use std::path::PathBuf;

use super::run::{Git, items, lossy};
use super::{Repo, some_of};
use crate::{ErrorKind, Result, ResultExt, platform};

// The modes that are not those of a file or a link.
pub(super) const ABSENT: &str = "000000";
pub(super) const DIRECTORY: &str = "040000";
pub(super) const SUBMODULE: &str = "160000";

/// What a tree has at one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Item {
    mode: String,
    pub id: String,
}

impl Item {
    pub fn is_present(&self) -> bool {
        self.mode != ABSENT
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE
    }
}

/// A path at which two trees differ.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub path: PathBuf,
    pub old: Item,
    pub new: Item,
}

impl Entry {
    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }
}

/// The outcome of a three-way merge.
#[derive(Debug)]
pub(in crate::crew) struct Merge {
    /// Where there are conflicts, its files have markers.
    pub tree: String,
    pub conflicts: Vec<String>,
    /// Git's words on each conflict.
    pub remarks: Vec<String>,
}

impl Git {
    pub(super) async fn delta(&self, old: &str, new: &str) -> Result<Vec<Entry>> {
        if old == new {
            return Ok(Vec::new());
        }
        let args = ["diff-tree", "-r", "-z", "--raw", "--no-renames", old, new];
        parse_delta(&self.recall(&args, &[old, new]).await?)
    }
}

impl Repo {
    /// The paths at which two trees or commits differ.
    pub async fn changed_paths(&self, old: &str, new: &str) -> Result<Vec<String>> {
        let entries = self.shadow().delta(old, new).await?;
        Ok(entries.iter().map(Entry::name).collect())
    }

    pub async fn tree_of(&self, commit: &str) -> Result<String> {
        self.shadow().tree_of(commit).await
    }

    /// `tree`, or else an empty one, with these items put in or taken out.
    pub(super) async fn edit_tree(
        &self,
        tree: Option<&str>,
        mut edits: Vec<(&PathBuf, &Item)>,
    ) -> Result<String> {
        let scratch = tempfile::tempdir_in(self.shadow_dir())
            .or_fail(ErrorKind::Store, "cannot write a snapshot")?;
        let git = self
            .shadow()
            .with("GIT_INDEX_FILE", scratch.path().join("index"));
        if let Some(tree) = tree {
            git.run(&["read-tree", tree]).await?;
        }
        // A file must leave before a directory can take its name.
        edits.sort_by_key(|(_, item)| item.is_present());
        let mut lines = Vec::new();
        for (path, item) in edits {
            lines.extend(format!("{} {}\t", item.mode, item.id).as_bytes());
            lines.extend(path.as_os_str().as_encoded_bytes());
            lines.push(0);
        }
        git.bytes(&["update-index", "-z", "--index-info"], lines)
            .await?;
        git.run(&["write-tree", "--missing-ok"]).await
    }

    /// `tree` with each of `entries` as it was before.
    pub(super) async fn revert(&self, tree: &str, entries: &[Entry]) -> Result<String> {
        if entries.is_empty() {
            return Ok(tree.to_owned());
        }
        let edits = entries.iter().map(|entry| (&entry.path, &entry.old));
        self.edit_tree(Some(tree), edits.collect()).await
    }

    /// A commit in cc-bro's name. The same arguments always give the same commit.
    pub(super) async fn internal_commit(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
    ) -> Result<String> {
        let mut args = vec!["commit-tree", tree, "-m", message];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        let git = self
            .shadow()
            .with("GIT_AUTHOR_NAME", "cc-bro")
            .with("GIT_AUTHOR_EMAIL", "")
            .with("GIT_AUTHOR_DATE", "@1 +0000")
            .with("GIT_COMMITTER_NAME", "cc-bro")
            .with("GIT_COMMITTER_EMAIL", "")
            .with("GIT_COMMITTER_DATE", "@1 +0000");
        git.run(&args).await
    }

    /// Merges the changes from the tree `base` to each of two others. History plays no part.
    pub async fn merge(&self, base: &str, ours: &str, theirs: &str) -> Result<Merge> {
        let trivial = if base == ours || ours == theirs {
            Some(theirs)
        } else if base == theirs {
            Some(ours)
        } else {
            None
        };
        if let Some(tree) = trivial {
            return Ok(Merge {
                tree: tree.to_owned(),
                conflicts: Vec::new(),
                remarks: Vec::new(),
            });
        }
        // `merge-tree` takes a base only from Git 2.40, so the sides get it as their parent.
        let root = self.internal_commit(base, &[], "Base").await?;
        let parents = [root.as_str()];
        let (ours, theirs) = tokio::try_join!(
            self.internal_commit(ours, &parents, "Ours"),
            self.internal_commit(theirs, &parents, "Theirs"),
        )?;
        // The attributes and merge drivers are the user's. A driver's files are made in the top.
        let checkout = self.checkout()?;
        let writable = [
            self.shadow_objects(),
            checkout.top.clone(),
            checkout.lfs_dir(),
        ];
        let git = self.overlay(&checkout).confined(writable);
        let args = [
            "merge-tree",
            "--write-tree",
            "--name-only",
            "-z",
            &ours,
            &theirs,
        ];
        let output = git.attempt(&args, Vec::new()).await?;
        let mut merge = parse_merge(&output.stdout);
        if !matches!(output.status.code(), Some(0 | 1)) || merge.tree.is_empty() {
            return Err(git.failure(&args, &output));
        }
        if !output.status.success() && merge.conflicts.is_empty() {
            // Some conflicts, such as a directory renamed two ways, belong to no one file.
            merge
                .conflicts
                .push(format!("({})", some_of(&merge.remarks)));
        }
        for remark in &mut merge.remarks {
            *remark = remark
                .replace(&ours, "your work")
                .replace(&theirs, "the target");
        }
        Ok(merge)
    }
}

/// Reads `--raw -z --no-renames`: a header and a path for each entry.
pub(super) fn parse_delta(output: &[u8]) -> Result<Vec<Entry>> {
    let mut fields = items(output);
    let mut entries = Vec::new();
    while let (Some(header), Some(path)) = (fields.next(), fields.next()) {
        let header = lossy(header);
        let words: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, _status] = words[..] else {
            return Err(ErrorKind::Protocol.because(format!("Git printed {header:?}")));
        };
        let item = |mode: &str, id: &str| Item {
            mode: mode.to_owned(),
            id: id.to_owned(),
        };
        entries.push(Entry {
            path: platform::path_from_bytes(path).to_owned(),
            old: item(old_mode, old_id),
            new: item(new_mode, new_id),
        });
    }
    Ok(entries)
}

/// Reads the tree, the files in conflict, an empty field, and then the messages.
///
/// Each message is a count, that many paths, a kind and a sentence.
pub(super) fn parse_merge(output: &[u8]) -> Merge {
    let mut fields = output.split(|byte| *byte == 0).map(lossy);
    let tree = fields.next().unwrap_or_default();
    let conflicts = fields
        .by_ref()
        .take_while(|path| !path.is_empty())
        .collect();
    let mut remarks = Vec::new();
    while let Some(count) = fields.next().and_then(|count| count.parse::<usize>().ok()) {
        let sentence = fields.nth(count.saturating_add(1)).unwrap_or_default();
        if sentence.starts_with("CONFLICT") || sentence.contains("Cannot merge binary") {
            remarks.push(sentence.trim().to_owned());
        }
    }
    Merge {
        tree,
        conflicts,
        remarks,
    }
}
