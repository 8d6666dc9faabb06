//! What differs between two snapshots.

use std::collections::BTreeMap;

use super::Snapshots;
use crate::Result;
use crate::crew::model::{Change, ChangeKind, Snapshot};

impl Snapshots {
    pub async fn changes(&self, before: &Snapshot, after: &Snapshot) -> Result<Vec<Change>> {
        let mut changes = BTreeMap::new();
        for path in before.unread.keys().chain(after.unread.keys()) {
            let kind = match (before.unread.get(path), after.unread.get(path)) {
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Deleted,
                (old, new) if old != new => ChangeKind::Edited,
                _ => continue,
            };
            changes.insert(
                path.clone(),
                Change {
                    path: path.clone(),
                    added: None,
                    removed: None,
                    kind,
                    from: None,
                },
            );
        }
        if before.tree != after.tree {
            let args = [
                "diff-tree",
                "-r",
                "-z",
                "-M",
                "--raw",
                "--numstat",
                &before.tree,
                &after.tree,
            ];
            for mut change in parse(&self.git().list(&args).await?) {
                // It crossed the size limit, or became tracked, so one side knows it only by its stamp.
                if let Some(unread) = changes.remove(&change.path) {
                    change = Change {
                        kind: ChangeKind::Edited,
                        ..unread
                    };
                }
                changes.insert(change.path.clone(), change);
            }
        }
        Ok(changes.into_values().collect())
    }

    /// Appends a unified diff to `patch`. False if it had to stop at `limit` bytes.
    pub async fn patch(
        &self,
        before: &Snapshot,
        after: &Snapshot,
        patch: &mut String,
        limit: usize,
    ) -> Result<bool> {
        let (host, launch) =
            self.git()
                .launch(&["diff-tree", "-r", "-p", "-M", &before.tree, &after.tree]);
        let mut git = launch.spawn()?;
        let bytes = git
            .read_up_to(limit.saturating_sub(patch.len()).saturating_add(1))
            .await?;
        *patch += &String::from_utf8_lossy(&bytes);
        if patch.len() > limit {
            let cut = patch.floor_char_boundary(limit);
            patch.truncate(patch[..cut].rfind('\n').map_or(0, |end| end + 1));
            host.end_processes().await;
            return Ok(false);
        }
        git.finish().await?.success()?;
        host.forget_processes();
        Ok(true)
    }
}

/// Reads `--raw --numstat -z`: a record per file with its status and paths, then a record per file with its counts.
fn parse(fields: &[String]) -> Vec<Change> {
    let mut fields = fields.iter().peekable();
    let mut changes = Vec::new();
    while let Some(header) = fields.next_if(|field| field.starts_with(':')) {
        let kind = match header
            .rsplit(' ')
            .next()
            .and_then(|status| status.chars().next())
        {
            Some('A') => ChangeKind::Added,
            Some('D') => ChangeKind::Deleted,
            Some('R') => ChangeKind::Renamed,
            _ => ChangeKind::Edited,
        };
        let from = if kind == ChangeKind::Renamed {
            fields.next().cloned()
        } else {
            None
        };
        let Some(path) = fields.next().cloned() else {
            break;
        };
        changes.push(Change {
            path,
            added: None,
            removed: None,
            kind,
            from,
        });
    }
    for change in &mut changes {
        let mut counts = fields
            .next()
            .into_iter()
            .flat_map(|field| field.split('\t'))
            .map(|count| count.parse().ok());
        (change.added, change.removed) = (counts.next().flatten(), counts.next().flatten());
        if change.from.is_some() {
            fields.nth(1);
        }
    }
    changes
}
