//! What differs between two snapshots, as a list and as a patch.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Peekable;
use std::path::{Path, PathBuf};
use std::slice;

use super::Repo;
use super::run::{items, lossy};
use super::tree::{ABSENT, DIRECTORY, Entry, SUBMODULE};
use crate::Result;
use crate::crew::model::{Change, ChangeKind, Snapshot, Span};

/// How a patch shows binary files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::crew) enum PatchFormat {
    /// It only names them.
    Readable,
    /// It has their content, for `git apply`.
    Exact,
}

/// A unified diff, in whatever encodings the files have.
#[derive(Default)]
pub(in crate::crew) struct Patch {
    pub bytes: Vec<u8>,
    pub truncated: bool,
}

impl Repo {
    /// The changed files, in order of path. Any `paths` narrow it to those files and directories.
    pub async fn changes(&self, span: &Span, paths: &[String]) -> Result<Vec<Change>> {
        let mut changes = unread_changes(span, paths);
        if span.before.tree == span.after.tree {
            return Ok(changes.into_values().collect());
        }
        let fields = self.compare(span, paths).await?;
        for mut change in parse(&fields) {
            // It crossed the size limit, or became tracked, so one side knows only its stamp.
            if let Some(unread) = changes.remove(&change.path) {
                change = Change {
                    kind: ChangeKind::Edited,
                    ..unread
                };
            }
            changes.insert(change.path.clone(), change);
        }
        Ok(changes.into_values().collect())
    }

    /// The IDs of the trees and files that a diff of `span` reads.
    pub(super) async fn objects_in(&self, span: &Span) -> Result<BTreeSet<String>> {
        let mut ids = BTreeSet::from([span.before.tree.clone(), span.after.tree.clone()]);
        let fields = self.compare(span, &[]).await?;
        for record in records(&mut fields.iter().peekable()) {
            let sides = record.modes.into_iter().zip(record.ids);
            let stored = sides.filter(|(mode, _)| ![ABSENT, SUBMODULE].contains(mode));
            ids.extend(stored.map(|(_, id)| id.to_owned()));
        }
        Ok(ids)
    }

    async fn compare(&self, span: &Span, paths: &[String]) -> Result<Vec<String>> {
        let args = diff_args(&["-t", "-z", "--raw", "--numstat"], span, paths);
        match self
            .shadow()
            .recall(&args, &[&span.before.tree, &span.after.tree])
            .await
        {
            Ok(output) => Ok(items(&output).map(lossy).collect()),
            Err(error) => {
                // A partial clone fetches what it lacks, which takes the user's settings.
                let checkout = self.checkout().map_err(|_| error)?;
                let git = self.overlay(&checkout).confined([self.shadow_objects()]);
                git.list(&args).await
            }
        }
    }

    /// The diffs of `spans`, one after the other, cut at the last whole line within `limit` bytes.
    pub async fn patch(
        &self,
        spans: &[Span],
        paths: &[String],
        format: PatchFormat,
        limit: usize,
    ) -> Result<Patch> {
        let flag = match format {
            PatchFormat::Readable => "--patch",
            PatchFormat::Exact => "--binary",
        };
        let mut patch = Patch::default();
        for span in spans
            .iter()
            .filter(|span| span.before.tree != span.after.tree)
        {
            let (host, launch) = self.shadow().launch(&diff_args(&[flag], span, paths));
            let mut git = launch.spawn()?;
            let room = limit - patch.bytes.len();
            patch
                .bytes
                .extend(git.read_up_to(room.saturating_add(1)).await?);
            if patch.bytes.len() > limit {
                let end = memchr::memrchr(b'\n', &patch.bytes[..limit]);
                patch.bytes.truncate(end.map_or(0, |end| end + 1));
                patch.truncated = true;
                host.end_processes().await;
                break;
            }
            git.finish().await?.success()?;
            host.forget_processes();
        }
        Ok(patch)
    }

    /// Joins the spans of several turns in a checkout that others change too.
    ///
    /// A file is in one span of the result, unless someone else changed it between two turns.
    pub async fn join(&self, mut spans: Vec<Span>) -> Result<Vec<Span>> {
        spans.retain(|span| span.before != span.after);
        spans.dedup_by(|next, previous| {
            let follows = previous.after == next.before;
            if follows {
                previous.after = next.after.clone();
            }
            follows
        });
        if spans.len() < 2 {
            return Ok(spans);
        }
        let mut runs: BTreeMap<PathBuf, Vec<Entry>> = BTreeMap::new();
        for span in &spans {
            for entry in self
                .shadow()
                .delta(&span.before.tree, &span.after.tree)
                .await?
            {
                let run = runs.entry(entry.path.clone()).or_default();
                match run.last_mut() {
                    Some(last) if last.new == entry.old => last.new = entry.new,
                    _ => run.push(entry),
                }
            }
        }
        let layers = runs.values().map(Vec::len).max().unwrap_or(1);
        let mut joined = Vec::new();
        for layer in 0..layers {
            let entries = runs.values().filter_map(|run| run.get(layer));
            let old = entries.clone().map(|entry| (&entry.path, &entry.old));
            let new = entries.map(|entry| (&entry.path, &entry.new));
            let (before, after) = tokio::try_join!(
                self.edit_tree(None, old.collect()),
                self.edit_tree(None, new.collect()),
            )?;
            joined.push(Span {
                before: Snapshot::of(&before),
                after: Snapshot::of(&after),
            });
        }
        join_unread(&spans, &mut joined[0]);
        Ok(joined)
    }
}

/// Gives `joined` the first and the last stamp of each unread file that changed in `spans`.
fn join_unread(spans: &[Span], joined: &mut Span) {
    let mut seen = BTreeSet::new();
    for span in spans {
        for path in unread_changes(span, &[]).into_keys() {
            if seen.insert(path.clone())
                && let Some(stamp) = span.before.unread.get(&path)
            {
                joined.before.unread.insert(path.clone(), stamp.clone());
            }
            match span.after.unread.get(&path) {
                Some(stamp) => joined.after.unread.insert(path, stamp.clone()),
                None => joined.after.unread.remove(&path),
            };
        }
    }
}

fn diff_args<'a>(flags: &[&'a str], span: &'a Span, paths: &'a [String]) -> Vec<&'a str> {
    let mut args = vec!["diff-tree", "-r", "-M"];
    args.extend(flags);
    args.extend([&span.before.tree, &span.after.tree, "--"]);
    args.extend(paths.iter().map(String::as_str));
    args
}

fn unread_changes(span: &Span, paths: &[String]) -> BTreeMap<String, Change> {
    let mut changes = BTreeMap::new();
    for path in span.before.unread.keys().chain(span.after.unread.keys()) {
        let kind = match (span.before.unread.get(path), span.after.unread.get(path)) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            (old, new) if old != new => ChangeKind::Edited,
            _ => continue,
        };
        if paths.is_empty()
            || paths
                .iter()
                .any(|wanted| Path::new(path).starts_with(wanted))
        {
            changes.insert(path.clone(), uncounted(path, kind, None));
        }
    }
    changes
}

fn uncounted(path: &str, kind: ChangeKind, from: Option<String>) -> Change {
    Change {
        path: path.to_owned(),
        added: None,
        removed: None,
        kind,
        from,
    }
}

/// One entry of `--raw`, with the old side first.
struct Record<'a> {
    modes: [&'a str; 2],
    ids: [&'a str; 2],
    kind: ChangeKind,
    from: Option<&'a String>,
    path: &'a String,
}

fn records<'a>(fields: &mut Peekable<slice::Iter<'a, String>>) -> Vec<Record<'a>> {
    let mut records = Vec::new();
    while let Some(header) = fields.next_if(|field| field.starts_with(':')) {
        let words: Vec<&str> = header[1..].split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = words[..] else {
            break;
        };
        let kind = match status.chars().next() {
            Some('A') => ChangeKind::Added,
            Some('D') => ChangeKind::Deleted,
            Some('R') => ChangeKind::Renamed,
            _ => ChangeKind::Edited,
        };
        let mut from = None;
        if kind == ChangeKind::Renamed {
            from = fields.next();
        }
        records.extend(fields.next().map(|path| Record {
            modes: [old_mode, new_mode],
            ids: [old_id, new_id],
            kind,
            from,
            path,
        }));
    }
    records
}

/// Reads `--raw --numstat -z`: each file's status and paths, and then each file's counts.
pub(super) fn parse(fields: &[String]) -> Vec<Change> {
    let mut fields = fields.iter().peekable();
    let mut changes = Vec::new();
    for record in records(&mut fields) {
        if !record.modes.contains(&DIRECTORY) {
            changes.push(uncounted(record.path, record.kind, record.from.cloned()));
        }
    }
    for change in &mut changes {
        let mut counts = fields
            .next()
            .into_iter()
            .flat_map(|field| field.split('\t'));
        change.added = counts.next().and_then(|count| count.parse().ok());
        change.removed = counts.next().and_then(|count| count.parse().ok());
        if change.from.is_some() {
            fields.nth(1);
        }
    }
    changes
}
