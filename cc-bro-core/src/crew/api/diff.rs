//! A ticket's changes as a patch.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Serialize};

use super::{Project, tickets};
use crate::crew::git::{PatchFormat, Repo, some_of};
use crate::crew::model::listing::{self, MAX_LISTED_CHANGES};
use crate::crew::model::{Change, Snapshot, Span, TurnStatus};
use crate::crew::store::{TicketRecord, TurnRecord};
use crate::{ErrorKind, Event, Result, StepState};

const MAX_PATCH_BYTES: usize = 16 << 20;

/// How long after a worker's last report its files may still have been changing.
const REPORT_LAG: Duration = Duration::from_millis(100);

/// How long a message waits for Git to say what an interrupted turn changed.
const SETTLE_PATIENCE: Duration = Duration::from_secs(2);

/// Which part of a ticket's changes to show, and how.
///
/// ```
/// let query = cc_bro_core::crew::DiffQuery::default().turn(2).path("src").stat(true);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct DiffQuery {
    turn: Option<u32>,
    paths: Vec<String>,
    stat: bool,
    exact: bool,
    abridged: Option<usize>,
}

impl DiffQuery {
    /// Only what this turn changed.
    pub fn turn(mut self, turn: impl Into<Option<u32>>) -> Self {
        self.turn = turn.into();
        self
    }

    /// Only this file or directory, from the top of the repository. Each call adds one.
    pub fn path(mut self, path: impl Into<String>) -> Self {
        self.paths.push(path.into());
        self
    }

    /// Only the list of changed files, with no patch.
    pub fn stat(mut self, stat: bool) -> Self {
        self.stat = stat;
        self
    }

    /// Keeps the answer small enough for a model to read.
    ///
    /// It has at most `bytes` of patch, and lists at most 100 files. Generated files and the
    /// largest are left out first, and named in [`Diff::omitted`].
    pub fn abridged(mut self, bytes: usize) -> Self {
        self.abridged = Some(bytes);
        self
    }

    /// Makes [`Diff::bytes`] a patch from which `git apply` reproduces every file.
    ///
    /// A patch is still cut at 16 MiB, so look at [`Diff::truncated`] before applying it. This has
    /// no effect on an [abridged](Self::abridged) one.
    pub fn exact(mut self, exact: bool) -> Self {
        self.exact = exact;
        self
    }
}

/// What a ticket, or one of its turns, changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Diff {
    /// The ticket.
    pub name: String,
    /// The turn, if one was asked for.
    pub turn: Option<u32>,
    /// The changed files.
    pub changes: Vec<Change>,
    /// A unified diff, in which bytes that are not UTF-8 are replaced. Unless it is
    /// [exact](DiffQuery::exact), it only names binary files. From a shared checkout, it leaves out
    /// untracked files over 4 MiB.
    pub patch: String,
    /// Whether the patch was cut at its limit of 16 MiB, or abridged.
    pub truncated: bool,
    /// The files that an [abridged](DiffQuery::abridged) patch lacks: the first 100.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<String>,
    /// How many files an abridged `changes` leaves out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes_omitted: Option<usize>,
    /// An exact patch that is not UTF-8, in base 64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    patch_base64: Option<String>,
}

impl Diff {
    pub(super) async fn of(repo: &Repo, spans: &[Span], query: &DiffQuery) -> Result<Self> {
        let mut diff = Self {
            turn: query.turn,
            ..Self::default()
        };
        for span in spans {
            diff.changes.extend(repo.changes(span, &query.paths).await?);
        }
        match query.abridged {
            _ if query.stat => {}
            Some(limit) => diff.read_abridged(repo, spans, limit).await?,
            None => diff.read_whole(repo, spans, query).await?,
        }
        if query.abridged.is_some() && diff.changes.len() > MAX_LISTED_CHANGES {
            diff.changes_omitted = Some(listing::shorten(&mut diff.changes, MAX_LISTED_CHANGES));
        }
        Ok(diff)
    }

    async fn read_abridged(&mut self, repo: &Repo, spans: &[Span], limit: usize) -> Result<()> {
        let abridged = repo.abridged_patch(spans, &self.changes, limit).await?;
        let omitted: HashSet<&String> = abridged.omitted.iter().collect();
        let mut named = self.changes.clone();
        named.retain(|change| omitted.contains(&change.path));
        listing::shorten(&mut named, MAX_LISTED_CHANGES);
        self.omitted = named.into_iter().map(|change| change.path).collect();
        self.truncated = !self.omitted.is_empty();
        self.patch = abridged.patch;
        Ok(())
    }

    async fn read_whole(&mut self, repo: &Repo, spans: &[Span], query: &DiffQuery) -> Result<()> {
        let format = if query.exact {
            PatchFormat::Exact
        } else {
            PatchFormat::Readable
        };
        let patch = repo
            .patch(spans, &query.paths, format, MAX_PATCH_BYTES)
            .await?;
        self.truncated = patch.truncated;
        self.patch = String::from_utf8_lossy(&patch.bytes).into_owned();
        if query.exact && self.patch.as_bytes() != patch.bytes {
            self.patch_base64 = Some(BASE64_STANDARD.encode(&patch.bytes));
        }
        Ok(())
    }

    /// The patch as Git wrote it, if it was asked for as [exact](DiffQuery::exact).
    pub fn bytes(&self) -> Vec<u8> {
        let exact = self
            .patch_base64
            .as_ref()
            .and_then(|text| BASE64_STANDARD.decode(text).ok());
        exact.unwrap_or_else(|| self.patch.clone().into_bytes())
    }
}

/// # From a reply to a merge
impl Project {
    /// What one turn changed or, without a number, the whole ticket, as far as it has got.
    ///
    /// For a ticket with a worktree, the whole is what a merge would land or, if there is nothing
    /// left to land, what the last one did. In a shared checkout it is what changed while the
    /// ticket's turns ran, so a file that others touched in between appears once for each stretch.
    pub async fn diff(&self, name: &str, turn: Option<u32>) -> Result<Diff> {
        self.diff_with(name, DiffQuery::default().turn(turn)).await
    }

    /// Like [`diff`](Self::diff), for some paths only or in another form.
    pub async fn diff_with(&self, name: &str, query: DiffQuery) -> Result<Diff> {
        let ticket = self.ticket(name)?;
        let repo = self.repo_of(&ticket)?;
        let spans = self.spans(&repo, &ticket, query.turn).await?;
        let mut diff = Diff::of(&repo, &spans, &query).await?;
        diff.name = ticket.name;
        Ok(diff)
    }

    /// The ticket's checkout as it is now; `None` if it is gone or outside Git.
    pub(in crate::crew) async fn snapshot(
        &self,
        ticket: &TicketRecord,
    ) -> Result<Option<Snapshot>> {
        let repo = self.repo_of(ticket)?;
        match &ticket.worktree {
            Some(worktree) if worktree.exists() => {
                Ok(Some(repo.work(worktree, None).await?.span.after))
            }
            None if repo.dir().exists() => repo.snapshot().await,
            _ => Ok(None),
        }
    }

    /// The pairs of snapshots between which the changes are the ticket's, or one turn's.
    pub(in crate::crew) async fn spans(
        &self,
        repo: &Repo,
        ticket: &TicketRecord,
        turn: Option<u32>,
    ) -> Result<Vec<Span>> {
        let last = tickets::turn_number(ticket, turn)?;
        if let (Some(worktree), None) = (ticket.own_worktree(), turn) {
            if worktree.exists() {
                return Ok(vec![repo.work(worktree, None).await?.shown(worktree)]);
            }
            if let Some(span) = &worktree.work {
                return Ok(vec![span.clone()]);
            }
        }
        let mut spans = Vec::new();
        let mut is_tracked = ticket.worktree.is_some() || repo.checkout().is_ok();
        for number in turn.unwrap_or(1)..=last {
            let record = self.engine().read().store.turn(ticket.id, number)?;
            let Some(before) = record.before.clone() else {
                continue;
            };
            is_tracked = true;
            match record.after {
                Some(after) => spans.push(Span { before, after }),
                None => spans.extend(self.unended_span(repo, ticket, record, before).await?),
            }
        }
        if !is_tracked {
            let name = &ticket.name;
            return Err(ErrorKind::Invalid
                .because(format!(
                    "{name} did not run in a Git repository, so its changes are unknown"
                ))
                .with_hint("Run `git init` in the project; later turns are then tracked."));
        }
        repo.join(spans).await
    }

    /// Stores what the last turn changed, if a crash cut it short, before another turn adds to it.
    pub(super) async fn settle_interrupted(&self, ticket: &TicketRecord) {
        if ticket.id == 0 || ticket.worktree.is_some() {
            return;
        }
        let settle = async {
            let ending = self.engine().read().ending(ticket.id, ticket.last_turn)?;
            if ending.is_some_and(|ending| ending.status == TurnStatus::Interrupted) {
                self.spans(&self.repo_of(ticket)?, ticket, Some(ticket.last_turn))
                    .await?;
            }
            Result::<()>::Ok(())
        };
        match tokio::time::timeout(SETTLE_PATIENCE, settle).await {
            Ok(Ok(())) => {}
            outcome => tracing::debug!(?outcome, "an interrupted turn's changes are still unknown"),
        }
    }

    /// The changes of a turn that is running, or that a crash cut short.
    ///
    /// The latter are those made up to its last sign of life. They are stored, so that the answer
    /// stays the same when the user goes on to edit the same files.
    async fn unended_span(
        &self,
        repo: &Repo,
        ticket: &TicketRecord,
        mut turn: TurnRecord,
        before: Snapshot,
    ) -> Result<Option<Span>> {
        if turn.number < ticket.last_turn
            && ticket.worktree.is_some()
            && let Some(after) = self
                .engine()
                .read()
                .store
                .turn(ticket.id, turn.number + 1)?
                .before
        {
            return Ok(Some(Span { before, after }));
        }
        if ticket.worktree.is_some() {
            return Ok(self
                .snapshot(ticket)
                .await?
                .map(|after| Span { before, after }));
        }
        let start = turn.started_at.map_or(SystemTime::UNIX_EPOCH, system_time);
        let mut end = SystemTime::now();
        if turn.outcome.is_some() {
            end = self.last_sign_of_life(ticket, &turn)?.unwrap_or(start);
        }
        let Some((span, later)) = repo.changed_between(&before, start, end).await? else {
            return Ok(None);
        };
        if turn.outcome.is_some() {
            repo.keep(&span).await?;
            let changes = repo.changes(&span, &[]).await?;
            if let Some(outcome) = &mut turn.outcome {
                outcome.changes = Some(changes);
                if !later.is_empty() {
                    let paths = some_of(&later);
                    outcome
                        .warnings
                        .push(format!("left out, as changed after the turn: {paths}"));
                }
            }
            turn.after = Some(span.after.clone());
            if let Err(error) = self.store().put_turn(ticket.id, &turn) {
                tracing::debug!(%error, "the next reader must work these changes out again");
            }
        }
        Ok(Some(span))
    }

    /// A step that never ended may have gone on until the crew that found it ended its worker.
    fn last_sign_of_life(
        &self,
        ticket: &TicketRecord,
        turn: &TurnRecord,
    ) -> Result<Option<SystemTime>> {
        let (entries, _dropped) = self.store().entries(ticket.id, turn.number)?;
        let is_running =
            |event: &Event| matches!(event, Event::Step(step) if step.state == StepState::Running);
        if entries.iter().any(|entry| is_running(&entry.event)) {
            return Ok(Some(system_time(ticket.updated_at)));
        }
        let last = entries.iter().map(|entry| entry.at).max();
        Ok(last.map(|at| system_time(at) + REPORT_LAG))
    }
}

fn system_time(at: jiff::Timestamp) -> SystemTime {
    SystemTime::UNIX_EPOCH + at.as_duration().unsigned_abs()
}
