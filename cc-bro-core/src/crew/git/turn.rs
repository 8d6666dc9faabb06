//! What one turn changed, as opposed to everything that changed while it ran.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::time::SystemTime;

use super::provided::{Period, Provided};
use super::tracker::{Scan, Subject};
use super::{Checkout, Repo, Work, clock, files, some_of};
use crate::Result;
use crate::crew::model::{Snapshot, Span, WorktreeRecord};

/// How far back a turn's moves of `HEAD` are looked for.
const MAX_REFLOG_ENTRIES: &str = "--max-count=500";

/// A checkout as a turn found it.
pub(in crate::crew) struct Baseline {
    pub snapshot: Snapshot,
    /// In a worktree, the tree of the base. In a shared checkout, the commit of `HEAD`.
    anchor: Option<String>,
    ignored: BTreeSet<String>,
    taken_at: SystemTime,
    checks: Vec<Period>,
}

impl Baseline {
    /// Notes that a check has run from `start` until now. What it made is not the worker's.
    pub async fn note_check(&mut self, start: SystemTime) {
        self.checks.push((start, clock::boundary().await));
    }
}

/// What a turn did to its checkout.
pub(in crate::crew) struct TurnChanges {
    pub span: Span,
    /// The new ignored paths that the worker made.
    pub ignored: Vec<String>,
    pub warnings: Vec<String>,
    /// For a worktree, all of its work so far.
    pub work: Option<Work>,
}

impl Repo {
    /// The user's checkout as it is now; `None` outside Git.
    pub async fn snapshot(&self) -> Result<Option<Snapshot>> {
        let scan = self.scan_shared(&Provided::default()).await?;
        Ok(scan.map(|scan| scan.snapshot))
    }

    async fn scan_shared(&self, provided: &Provided) -> Result<Option<Scan>> {
        let Some(checkout) = Checkout::containing(self.dir()) else {
            return Ok(None);
        };
        let subject = Subject {
            checkout: &checkout,
            dir: Some(self.dir()),
            provided,
        };
        self.scan(subject).await.map(Some)
    }

    /// Records `worktree`, or else the user's checkout, before a turn. `None` outside Git.
    pub async fn baseline(&self, worktree: Option<&WorktreeRecord>) -> Result<Option<Baseline>> {
        let baseline = |snapshot, anchor, ignored| Baseline {
            snapshot,
            anchor,
            ignored,
            taken_at: SystemTime::now(),
            checks: Vec::new(),
        };
        let repo = self.surveying();
        if let Some(worktree) = worktree {
            let work = repo.work(worktree, None).await?;
            let base = Some(work.span.before.tree);
            return Ok(Some(baseline(work.span.after, base, work.ignored)));
        }
        let scan = repo.scan_shared(&Provided::default()).await?;
        Ok(scan.map(|scan| baseline(scan.snapshot, scan.head, scan.ignored)))
    }

    /// Works out what a turn changed.
    pub async fn turn_changes(
        &self,
        baseline: &Baseline,
        worktree: Option<&WorktreeRecord>,
    ) -> Result<Option<TurnChanges>> {
        let repo = self.surveying();
        match worktree {
            Some(worktree) => repo.worktree_turn(baseline, worktree).await.map(Some),
            None => repo.shared_turn(baseline).await,
        }
    }

    async fn worktree_turn(
        &self,
        baseline: &Baseline,
        worktree: &WorktreeRecord,
    ) -> Result<TurnChanges> {
        if !baseline.checks.is_empty() {
            self.edit_provided(worktree, |it| it.checks.extend(&baseline.checks))?;
        }
        let work = self.work(worktree, None).await?;
        let mut before = baseline.snapshot.clone();
        let base = &work.span.before.tree;
        if let Some(earlier) = baseline.anchor.as_ref().filter(|earlier| *earlier != base) {
            // The worker took in the target's commits.
            before.tree = self.merge(earlier, &before.tree, base).await?.tree;
        }
        Ok(TurnChanges {
            span: Span {
                before,
                after: work.span.after.clone(),
            },
            ignored: new_ignored(baseline, &work.ignored, &worktree.path),
            warnings: Vec::from_iter(withheld_warning(&work.withheld)),
            work: Some(work),
        })
    }

    async fn shared_turn(&self, baseline: &Baseline) -> Result<Option<TurnChanges>> {
        let provided = Provided::of_ignored(&baseline.ignored, baseline.taken_at);
        let Some(mut scan) = self.scan_shared(&provided).await? else {
            return Ok(None);
        };
        let top = self.checkout()?.top;
        let mut before = baseline.snapshot.clone();
        let mut warnings = Vec::new();
        if let Some(head) = &baseline.anchor
            && scan.head != baseline.anchor
        {
            for (old, new) in self.merges_since(head, baseline.taken_at).await? {
                let (old, new) = tokio::try_join!(self.tree_of(&old), self.tree_of(&new))?;
                before.tree = self.merge(&old, &before.tree, &new).await?.tree;
            }
            if before.tree != baseline.snapshot.tree {
                warnings.push("`changes` leaves out commits that were merged meanwhile".into());
            }
        }

        let mut span = Span {
            before,
            after: scan.snapshot,
        };
        // A change of the ignore rules neither adds a file nor deletes one.
        let was_there = |path: &Path| provided.covers(&top, path);
        let is_there = |path: &Path| is_ignored(&scan.ignored, path) && is_file(&top, path);
        if scan.ignored != baseline.ignored && span.before.tree != span.after.tree {
            let mut illusions = self
                .shadow()
                .delta(&span.before.tree, &span.after.tree)
                .await?;
            illusions.retain(
                |entry| match (entry.old.is_present(), entry.new.is_present()) {
                    (false, _) => was_there(&entry.path),
                    (_, false) => is_there(&entry.path),
                    _ => false,
                },
            );
            span.after.tree = self.revert(&span.after.tree, &illusions).await?;
            let added = illusions.iter().filter(|entry| entry.new.is_present());
            scan.withheld.extend(added.map(|entry| entry.name()));
        }
        warnings.extend(withheld_warning(&scan.withheld));
        Ok(Some(TurnChanges {
            span,
            ignored: new_ignored(baseline, &scan.ignored, &top),
            warnings,
            work: None,
        }))
    }

    /// The moves of `HEAD` since it was at `start` that brought in commits made before `since`,
    /// or somewhere else.
    async fn merges_since(&self, start: &str, since: SystemTime) -> Result<Vec<(String, String)>> {
        let git = self.git()?;
        let format = "--format=%H %ct %gs";
        let args = [
            "log",
            "--walk-reflogs",
            MAX_REFLOG_ENTRIES,
            format,
            "HEAD",
            "--",
        ];
        let log = git.ask(&args).await?.unwrap_or_default();
        let since = since
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs();
        let mut entries = Vec::new();
        let mut made_here = Vec::new();
        for line in log.lines() {
            if let [commit, time, action] = line.splitn(3, ' ').collect::<Vec<_>>()[..] {
                entries.push((commit, action));
                if action.starts_with("commit") && time.parse().is_ok_and(|time: u64| time >= since)
                {
                    made_here.push(commit);
                }
            }
        }
        let count = entries.iter().position(|(commit, _)| *commit == start);
        let mut moves: Vec<(String, String)> = Vec::new();
        let mut previous = start;
        for &(commit, action) in entries[..count.unwrap_or(0)].iter().rev() {
            if action.starts_with("merge") || action.starts_with("pull") {
                match moves.last_mut() {
                    Some((_, end)) if end == previous => *end = commit.to_owned(),
                    _ => moves.push((previous.to_owned(), commit.to_owned())),
                }
            }
            previous = commit;
        }
        let mut foreign = Vec::new();
        for (old, new) in moves {
            let brought = git.run(&["rev-list", &new, "--not", &old, "--"]).await?;
            if !brought.lines().any(|commit| made_here.contains(&commit)) {
                foreign.push((old, new));
            }
        }
        Ok(foreign)
    }

    /// The changes to the user's checkout since `before` that were made between two moments.
    ///
    /// This serves for a turn with no snapshot of its end. Returns also the paths changed later.
    pub async fn changed_between(
        &self,
        before: &Snapshot,
        start: SystemTime,
        end: SystemTime,
    ) -> Result<Option<(Span, Vec<String>)>> {
        let Some(mut after) = self.snapshot().await? else {
            return Ok(None);
        };
        let top = self.checkout()?.top;
        let entries = self.shadow().delta(&before.tree, &after.tree).await?;
        let deleted = entries.iter().filter(|entry| !entry.new.is_present());
        let deleted: HashSet<_> = deleted.map(|entry| entry.old.id.clone()).collect();
        let mut others = Vec::new();
        let mut later = Vec::new();
        for entry in entries {
            let changed = files::last_change(&top.join(&entry.path)).unwrap_or(end);
            if changed > end {
                later.push(entry.name());
                others.push(entry);
            } else if changed < start && !deleted.contains(&entry.new.id) {
                // It did not move with its directory, so only the ignore rules have changed.
                others.push(entry);
            }
        }
        after.tree = self.revert(&after.tree, &others).await?;
        after.unread.retain(|path, _| {
            before.unread.contains_key(path) || files::last_change(&top.join(path)) <= Some(end)
        });
        let span = Span {
            before: before.clone(),
            after,
        };
        Ok(Some((span, later)))
    }
}

/// Whether `path` is among `ignored`, or in a directory that is.
pub(super) fn is_ignored(ignored: &BTreeSet<String>, path: &Path) -> bool {
    let mut dirs = path.ancestors().map(|dir| format!("{}/", dir.display()));
    ignored.contains(path.to_string_lossy().as_ref()) || dirs.any(|dir| ignored.contains(&dir))
}

fn is_file(top: &Path, path: &Path) -> bool {
    files::is_present(top, path) && !top.join(path).is_dir()
}

fn new_ignored(baseline: &Baseline, ignored: &BTreeSet<String>, top: &Path) -> Vec<String> {
    let checks = Provided {
        checks: baseline.checks.clone(),
        ..Provided::default()
    };
    // A turn does not wait for a boundary, so its first file may bear an earlier time.
    let began = baseline.taken_at.checked_sub(clock::TICK);
    let is_new = |name: &&String| {
        let path = top.join(name);
        files::last_change(&path) > began
            && !checks.is_from_check(&path)
            && !super::leftovers::is_cache(&path)
            && !path
                .read_dir()
                .is_ok_and(|mut entries| entries.next().is_none())
    };
    ignored
        .difference(&baseline.ignored)
        .filter(is_new)
        .cloned()
        .collect()
}

pub(super) fn withheld_warning(paths: &[String]) -> Option<String> {
    if paths.is_empty() {
        return None;
    }
    Some(format!(
        "left out, though not ignored now, as the worker did not make them: {}",
        some_of(paths)
    ))
}
