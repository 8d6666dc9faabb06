//! The merge queue of one branch: stack the tickets, check the stack, and move the branch once.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::bench::{Bench, Commit};
use super::record::record;
use super::{Candidate, Verdict};
use crate::crew::api::Project;
use crate::crew::git::{Advance, Checkout, Repo, some_of};
use crate::crew::model::{Happening, MergeOptions, Merged};
use crate::{Error, ErrorKind, Remedy, Result};

/// How many times a merge starts again because someone else moved the branch.
const MAX_ATTEMPTS: usize = 10;

/// Why a ticket did not land.
#[derive(Clone)]
pub(super) struct Rejection {
    pub error: Error,
    /// Whether its worker could mend that, given the target's commits.
    pub is_for_worker: bool,
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        Self {
            error,
            is_for_worker: false,
        }
    }
}

/// A ticket's place in the stack.
#[derive(Clone)]
pub(super) struct Layer {
    /// The ticket's index among the candidates.
    index: usize,
    pub parent: Commit,
    /// The same as `parent` if that already has the work.
    pub commit: Commit,
    is_rewritten: bool,
}

pub(super) struct Queue<'a> {
    candidates: &'a [Candidate],
    repo: &'a Repo,
    target: &'a str,
    bench: Bench<'a>,
    tip: Commit,
    /// The checkout that has the target checked out, and the uncommitted paths there.
    holder: Option<(Checkout, Vec<PathBuf>)>,
    /// The layers on `tip` whose last has passed the check.
    accepted: Vec<Layer>,
    rejected: Vec<(usize, Rejection)>,
}

impl<'a> Queue<'a> {
    /// Lands `candidates`, which have one target. Returns their verdicts in the same order.
    pub async fn run(
        project: &'a Project,
        candidates: &'a [Candidate],
        options: &MergeOptions,
    ) -> Result<Vec<Verdict>> {
        let Some(Candidate { repo, target, .. }) = candidates.first() else {
            return Ok(Vec::new());
        };
        repo.recover().await?;
        for _ in 0..MAX_ATTEMPTS {
            let mut queue = Self::open(project, candidates, repo, target, options).await?;
            queue.sort_out().await?;
            let top = queue.top(&[]).id.clone();
            if !options.dry_run && top != queue.tip.id {
                repo.publish(&top).await?;
                let names = queue.names(&[]).join(" ");
                let reason = format!("merge {names} (cc-bro)");
                let give_up = project.give_up_on_git();
                let advance = repo.advance(target, Some(&queue.tip.id), &top, &reason, give_up);
                if advance.await? == Advance::Overtaken {
                    continue;
                }
            }
            return Ok(queue.conclude(project, options).await);
        }
        Err(ErrorKind::Busy
            .because(format!(
                "{target} moved during each of {MAX_ATTEMPTS} checks"
            ))
            .with_hint("Merge again when the branch is quiet."))
    }

    async fn open(
        project: &'a Project,
        candidates: &'a [Candidate],
        repo: &'a Repo,
        target: &'a str,
        options: &MergeOptions,
    ) -> Result<Self> {
        let gone = || ErrorKind::NotFound.because(format!("the branch {target} was deleted"));
        let id = repo.tip(target).await?.ok_or_else(gone)?;
        let mut holder = None;
        if let Some(checkout) = repo.holder_of(target).await? {
            let uncommitted = repo.uncommitted_paths(&checkout, &id).await?;
            holder = Some((checkout, uncommitted));
        }
        Ok(Self {
            candidates,
            repo,
            target,
            bench: Bench::open(project, repo, options.skip_hooks).await?,
            tip: Commit {
                tree: repo.tree_of(&id).await?,
                id,
            },
            holder,
            accepted: Vec::new(),
            rejected: Vec::new(),
        })
    }

    /// Accepts or rejects every candidate.
    async fn sort_out(&mut self) -> Result<()> {
        let mut next = 0;
        while next < self.candidates.len() {
            let mut stack = Vec::new();
            let mut rejected = Vec::new();
            for index in next..self.candidates.len() {
                match self.stack(index, &stack).await {
                    Ok(layer) => stack.push(layer),
                    Err(rejection) if is_fatal(&rejection.error) => return Err(rejection.error),
                    Err(rejection) => rejected.push((index, rejection)),
                }
            }
            next = self.candidates.len();
            if let Some((place, failure)) = self.first_failure(&stack).await? {
                let index = stack[place].index;
                stack.truncate(place);
                // The tickets after it were judged in its company, so they get another try.
                rejected.retain(|(other, _)| *other < index);
                rejected.push((index, self.failed(index, &stack, failure)));
                next = index + 1;
            }
            self.accepted.extend(stack);
            self.rejected.extend(rejected);
        }
        Ok(())
    }

    /// Makes the commit of a candidate on top of the accepted layers and `stack`.
    async fn stack(&mut self, index: usize, stack: &[Layer]) -> Result<Layer, Rejection> {
        let candidate = &self.candidates[index];
        let parent = self.top(stack).clone();
        let mut base = candidate.work.span.before.tree.clone();
        if let Some(source) = &candidate.worktree.source
            && self.names(stack).contains(&source.ticket.as_str())
        {
            base = self
                .repo
                .inherited_base(&candidate.worktree, source)
                .await?;
        }
        let merge = self
            .repo
            .merge(&base, &parent.tree, &candidate.work.span.after.tree)
            .await?;
        if !merge.conflicts.is_empty() {
            let ticket = candidate.ticket.name.clone();
            let cause = format!(
                "{ticket} conflicts with {} in {}; nothing was changed",
                self.company(stack),
                some_of(&merge.conflicts)
            );
            return Err(Rejection {
                error: ErrorKind::Conflict
                    .because(cause)
                    .with_remedy(Remedy::Sync { ticket }),
                is_for_worker: true,
            });
        }
        let mut commit = parent.clone();
        if merge.tree != parent.tree {
            if let Some((holder, uncommitted)) = &self.holder {
                self.repo
                    .require_room(holder, uncommitted, &parent.tree, &merge.tree)
                    .await?;
            }
            let Candidate {
                ticket, message, ..
            } = candidate;
            commit = self
                .bench
                .commit(ticket, &parent.id, &merge.tree, message)
                .await?;
        }
        Ok(Layer {
            index,
            is_rewritten: commit.tree != merge.tree,
            parent,
            commit,
        })
    }

    /// The first layer with which the check fails, found by halving, and how it fails.
    ///
    /// The layers below it have then passed as a whole.
    async fn first_failure(&mut self, stack: &[Layer]) -> Result<Option<(usize, Error)>> {
        let Some(mut failure) = self.check(stack).await? else {
            return Ok(None);
        };
        let mut passing = 0;
        let mut failing = stack.len();
        while failing - passing > 1 {
            let middle = passing.midpoint(failing);
            match self.check(&stack[..middle]).await? {
                None => passing = middle,
                Some(output) => {
                    failing = middle;
                    failure = output;
                }
            }
        }
        Ok(Some((passing, failure)))
    }

    async fn check(&mut self, stack: &[Layer]) -> Result<Option<Error>> {
        let Some(last) = stack
            .last()
            .filter(|last| last.commit.id != self.top(&[]).id)
        else {
            return Ok(None);
        };
        let checks = self.checks(stack);
        let ticket = &self.candidates[last.index].ticket;
        self.bench.check(ticket, &last.commit.id, &checks).await
    }

    /// The checks of all the tickets that add a commit, each once.
    fn checks(&self, stack: &[Layer]) -> Vec<String> {
        let mut checks = Vec::new();
        for layer in self.accepted.iter().chain(stack) {
            for check in &self.candidates[layer.index].checks {
                if layer.commit.id != layer.parent.id && !checks.contains(check) {
                    checks.push(check.clone());
                }
            }
        }
        checks
    }

    fn failed(&self, index: usize, stack: &[Layer], mut failure: Error) -> Rejection {
        let candidate = &self.candidates[index];
        let ticket = candidate.ticket.name.clone();
        let mut cause = format!(
            "{ticket} fails the check on top of {}, and did not land",
            self.company(stack)
        );
        if !candidate.ignored.is_empty() {
            cause += &format!(
                " (its commit lacks the ignored {})",
                some_of(&candidate.ignored)
            );
        }
        failure.message = format!("{cause}: {}", failure.message);
        Rejection {
            error: failure.or_remedy(Remedy::MergeWithSync { ticket }),
            is_for_worker: true,
        }
    }

    fn top<'s>(&'s self, stack: &'s [Layer]) -> &'s Commit {
        let last = stack.last().or(self.accepted.last());
        last.map_or(&self.tip, |layer| &layer.commit)
    }

    fn names(&self, stack: &[Layer]) -> Vec<&'a str> {
        let layers = self.accepted.iter().chain(stack);
        layers
            .map(|layer| self.candidates[layer.index].ticket.name.as_str())
            .collect()
    }

    /// The target, and the tickets that are stacked on it, for a message.
    fn company(&self, stack: &[Layer]) -> String {
        match self.names(stack).join(", ") {
            names if names.is_empty() => self.target.to_owned(),
            names => format!("{} (with {names})", self.target),
        }
    }

    /// The branch has moved by now, so nothing here may say that it has not.
    async fn conclude(self, project: &Project, options: &MergeOptions) -> Vec<Verdict> {
        let checks = self.checks(&[]);
        let mut verdicts = BTreeMap::new();
        for layer in &self.accepted {
            let candidate = &self.candidates[layer.index];
            let mut merged = Merged {
                name: candidate.ticket.name.clone(),
                into: self.target.to_owned(),
                commit: layer.commit.id.clone(),
                files: Vec::new(),
                checks: checks.clone(),
                ignored: candidate.ignored.clone(),
                forced: candidate.forced.clone(),
                dry_run: options.dry_run,
                warnings: self.bench.warnings.clone(),
            };
            if layer.is_rewritten {
                merged
                    .warnings
                    .push("the pre-commit hook changed the files".into());
            }
            match self
                .repo
                .changed_paths(&layer.parent.tree, &layer.commit.tree)
                .await
            {
                Ok(files) => merged.files = files,
                Err(error) => merged
                    .warnings
                    .push(format!("its files are unknown: {error}")),
            }
            if !options.dry_run {
                if let Err(error) = record(project, candidate, layer).await {
                    merged.warnings.push(format!(
                        "the ticket may still look unmerged; merge it again once this is mended: \
                         {error}"
                    ));
                }
                project.engine().feed.post(
                    &candidate.ticket,
                    candidate.ticket.last_turn,
                    Happening::Merged,
                );
            }
            verdicts.insert(layer.index, Ok(merged));
        }
        for (index, rejection) in self.rejected {
            verdicts.insert(index, Err(rejection));
        }
        verdicts.into_values().collect()
    }
}

/// Whether an error ends the whole merge, rather than one ticket's part in it.
fn is_fatal(error: &Error) -> bool {
    matches!(
        error.kind,
        ErrorKind::Closed | ErrorKind::Interrupted | ErrorKind::Store
    )
}
