//! Independent reviews: a read-only ticket on another worker, linked to the writer's.

mod brief;
mod standing;

pub(super) use brief::verdict;
use serde::{Deserialize, Serialize};
pub(super) use standing::{latest, mark_named, mark_outdated, record_verdict};

use super::git::Snapshot;
use super::store::{Store, TicketRecord};
use super::{Message, Project, TurnHandle, TurnStatus, Verdict};
use crate::{Access, ErrorKind, Remedy, Result};

/// A review, as its writer's ticket sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct ReviewLink {
    /// The review's own ticket.
    pub name: String,
    /// The reviewer.
    pub worker: String,
    /// How its last turn ended; `None` before one has.
    pub status: Option<TurnStatus>,
    /// Its conclusion. A review that did not complete has none.
    pub verdict: Option<Verdict>,
    /// Whether the writer's files have changed since it was asked for.
    pub outdated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ReviewRecord {
    pub link: ReviewLink,
    /// The files that the reviewer was shown.
    seen: Option<Snapshot>,
    /// The writer's last turn at that time.
    turn: u32,
}

/// A review that is about to be accepted.
pub(super) struct Request {
    pub writer: TicketRecord,
    seen: Option<Snapshot>,
}

impl Request {
    pub fn link(self, store: &Store, review: &TicketRecord) -> Result<()> {
        let (name, worker) = (review.name.clone(), review.worker.clone());
        let link = ReviewLink {
            name,
            worker,
            status: None,
            verdict: None,
            outdated: false,
        };
        let record = ReviewRecord {
            link,
            seen: self.seen,
            turn: self.writer.last_turn,
        };
        store
            .edit_ticket(self.writer.id, |writer| writer.reviews.push(record))
            .map(drop)
    }
}

impl Project {
    /// Has another worker review a ticket, read-only, in the ticket's checkout.
    ///
    /// The text of `focus`, which may be empty, says what to look at most, and it may choose a model and an effort.
    /// The result has the findings as its reply, and a [`verdict`](crate::TurnResult::verdict).
    ///
    /// ```no_run
    /// # async fn example(project: cc_bro_core::Project) -> cc_bro_core::Result<()> {
    /// let verdict = project.review("auth-fix", "my-reviewer", "Mind the error paths.").await?.wait().await?.verdict;
    /// # Ok(()) }
    /// ```
    pub async fn review(
        &self,
        name: &str,
        reviewer: &str,
        focus: impl Into<Message>,
    ) -> Result<TurnHandle> {
        let focus = focus.into();
        let _writer = self.hold_ticket(name).await;
        let writer = self.ticket(name)?;
        self.crew.engine.state().require_idle(&writer)?;
        if focus.worktree
            || focus
                .access
                .is_some_and(|access| access != Access::ReadOnly)
        {
            let error = ErrorKind::Invalid
                .because("a review is read-only, and runs in its writer's checkout");
            return Err(error.with_hint("Leave out the access level and the worktree."));
        }
        if reviewer == writer.worker {
            return Err(ErrorKind::Invalid
                .because(format!(
                    "a review of {name} needs a worker other than {}, which wrote it",
                    writer.worker
                ))
                .with_remedy(Remedy::ListWorkers));
        }
        let seen = self.snapshot(&writer).await?;
        let message = Message {
            text: self.brief(&writer, &focus.text, seen.is_some()).await?,
            worker: Some(reviewer.to_owned()),
            title: focus.title.or(Some(format!("Review of {name}"))),
            access: Some(Access::ReadOnly),
            ..focus
        };
        let mut number = writer.reviews.len();
        let review_name = loop {
            number += 1;
            let candidate = format!("{}.review-{number}", &name[..name.len().min(50)]);
            if self
                .crew
                .engine
                .state()
                .store
                .ticket_named(self.id, &candidate)?
                .is_none()
            {
                break candidate;
            }
        };
        self.accept(&review_name, message, Some(Request { writer, seen }))
            .await
    }
}
