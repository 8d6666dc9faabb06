//! Whether a ticket is fit to land, and what it would bring.

use crate::crew::api::{Project, validate};
use crate::crew::git::{Repo, Work, some_of};
use crate::crew::model::{MergeOptions, Ticket, TurnStatus, Verdict, WorktreeRecord};
use crate::crew::store::TicketRecord;
use crate::{ErrorKind, Remedy, Result};

/// A ticket that may enter the queue.
pub(super) struct Candidate {
    pub ticket: TicketRecord,
    pub worktree: WorktreeRecord,
    pub repo: Repo,
    pub target: String,
    pub work: Work,
    pub message: String,
    /// The commands that must pass before it lands.
    pub checks: Vec<String>,
    pub forced: Vec<String>,
    pub ignored: Vec<String>,
}

/// A reason not to land a ticket, which the user may override.
struct Objection {
    cause: String,
    remedy: Remedy,
}

impl Project {
    pub(super) async fn candidate(&self, name: &str, options: &MergeOptions) -> Result<Candidate> {
        let ticket = self.ticket(name)?;
        let worktree = self.idle_worktree(&ticket, "merge")?;
        let repo = self.repo_of(&ticket)?;
        let target = match &options.target {
            Some(branch) => branch.clone(),
            None => repo.target_of(&worktree).await?.ok_or_else(|| {
                ErrorKind::Invalid
                    .because(
                        "the checkout has a detached HEAD, so there is no branch to merge into",
                    )
                    .with_remedy(Remedy::NameTarget {
                        ticket: name.into(),
                    })
            })?,
        };
        let tip = match repo.branch_tip(&target).await? {
            Some(tip) if !target.starts_with("cc-bro/") => tip,
            _ => {
                return Err(ErrorKind::NotFound
                    .because(format!(
                        "you have no branch {target:?} to merge {name} into"
                    ))
                    .with_remedy(Remedy::NameTarget {
                        ticket: name.into(),
                    }));
            }
        };
        repo.require_identity().await?;
        let into = options.target.as_ref().map(|_| tip.as_str());
        let work = self.whole_work(&repo, &ticket, &worktree, into).await?;

        let settings = self.settings()?;
        let own_check = validate::check_of(&ticket, &settings);
        let mut checks = Vec::from_iter(own_check.clone());
        // The project's check guards the branch too, unless the ticket asked for none at all.
        if own_check.is_some() && own_check != settings.check {
            checks.extend(
                settings
                    .check
                    .clone()
                    .filter(|check| !check.trim().is_empty()),
            );
        }
        let shown = self.show(name).await?;
        let mut objections = objections(&shown);
        if shown.summary.check_passed == Some(false) {
            checks.retain(|check| Some(check) != own_check.as_ref());
            objections.push(Objection {
                cause: "its check failed".into(),
                remedy: Remedy::FixOrForce {
                    ticket: name.into(),
                },
            });
        }
        if work.span.is_empty() && work.landed.is_some() {
            objections.clear();
        }
        let forced: Vec<String> = objections.iter().map(|it| it.cause.clone()).collect();
        if let Some(first) = objections.into_iter().next()
            && !options.force
        {
            return Err(ErrorKind::Invalid
                .because(format!("{name} is not fit to land: {}", forced.join("; ")))
                .with_remedy(first.remedy));
        }

        let mut message = commit_message(&ticket, options.message.as_deref())?;
        if !forced.is_empty() {
            message += &format!("\nForced: {}\n", forced.join("; "));
        }
        Ok(Candidate {
            ignored: repo.leftovers(&worktree, &work).await?.entries,
            ticket,
            worktree,
            repo,
            target,
            work,
            message,
            checks,
            forced,
        })
    }

    /// The worktree of a ticket that has no unfinished turn. `verb` is what it is needed for.
    pub(in crate::crew::api) fn idle_worktree(
        &self,
        ticket: &TicketRecord,
        verb: &str,
    ) -> Result<WorktreeRecord> {
        self.engine().require_idle(ticket)?;
        let worktree = self.require_worktree(ticket, verb)?;
        let name = ticket.name.clone();
        if worktree.is_planned() {
            return Err(ErrorKind::Invalid
                .because(format!(
                    "{name} has no work yet: its worktree was never made"
                ))
                .with_remedy(Remedy::Retry { ticket: name }));
        }
        Ok(worktree.clone())
    }

    /// The work of a ticket, if a commit of its files would be all of it and free of conflicts.
    pub(in crate::crew::api) async fn whole_work(
        &self,
        repo: &Repo,
        ticket: &TicketRecord,
        worktree: &WorktreeRecord,
        into: Option<&str>,
    ) -> Result<Work> {
        let work = repo.work(worktree, into).await?;
        repo.require_whole(worktree, &work).await?;
        let Some(sync) = &worktree.sync else {
            return Ok(work);
        };
        let name = ticket.name.clone();
        let markers = repo.markers_left(&work, sync).await?;
        let cause = if !sync.is_written {
            format!("the last sync of {name} was cut short")
        } else if !markers.is_empty() {
            format!("{name} still has conflict markers in {}", some_of(&markers))
        } else {
            return Ok(work);
        };
        Err(ErrorKind::Invalid
            .because(cause)
            .with_remedy(Remedy::Sync { ticket: name }))
    }
}

/// The message that was `given`, or else one from the ticket's title.
pub(in crate::crew::api) fn commit_message(
    ticket: &TicketRecord,
    given: Option<&str>,
) -> Result<String> {
    let TicketRecord {
        title,
        name,
        worker,
        ..
    } = ticket;
    match given.map(str::trim) {
        None => Ok(format!("{title}\n\nTicket {name}, written by {worker}.\n")),
        Some("") => Err(ErrorKind::Invalid
            .because("the commit message is empty")
            .with_hint("Write one, or leave it out to use the ticket's title.")),
        Some(message) => Ok(format!("{message}\n")),
    }
}

fn objections(shown: &Ticket) -> Vec<Objection> {
    let name = &shown.summary.name;
    let mut objections = Vec::new();
    if shown.summary.status != TurnStatus::Completed {
        objections.push(Objection {
            cause: format!("its last turn did not complete ({})", shown.summary.status),
            remedy: Remedy::RetryOrForce {
                ticket: name.clone(),
            },
        });
    }
    // Each reviewer's last word on these files counts. Another's approval does not undo it.
    let mut heard = Vec::new();
    for review in shown.reviews.iter().rev() {
        let has_verdict = matches!(review.verdict, Some(Verdict::Approve | Verdict::Changes));
        if review.outdated || !has_verdict || heard.contains(&&review.worker) {
            continue;
        }
        heard.push(&review.worker);
        if review.verdict == Some(Verdict::Changes) {
            objections.push(Objection {
                cause: format!("{} asks for changes", review.name),
                remedy: Remedy::FixOrForce {
                    ticket: name.clone(),
                },
            });
        }
    }
    objections
}
