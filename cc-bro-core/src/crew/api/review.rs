//! Independent reviews: a read-only ticket on another worker, linked to the writer's.

use super::{DiffQuery, Project, TurnHandle, validate};
use crate::crew::model::Message;
use crate::crew::review::{Brief, NewReview};
use crate::crew::store::TicketRecord;
use crate::{Access, ErrorKind, Result};

/// How much of its writer's name fits in a review's.
const MAX_WRITER_NAME_BYTES: usize = 50;

impl Project {
    /// Has a worker review a ticket, read-only, in the ticket's checkout.
    ///
    /// The writer's own worker may do it, in a fresh session; the result then says that it was not
    /// [independent](crate::TurnResult::independent).
    ///
    /// The text of `focus`, which may be empty, says what to look at most. It may also choose a
    /// model and an effort. The result has the findings as its reply, and a
    /// [`verdict`](crate::TurnResult::verdict).
    ///
    /// ```no_run
    /// # async fn example(project: cc_bro_core::Project) -> cc_bro_core::Result<()> {
    /// let review = project.review("auth-fix", "my-reviewer", "Mind the error paths.").await?;
    /// let verdict = review.wait().await?.verdict;
    /// # Ok(()) }
    /// ```
    pub async fn review(
        &self,
        name: &str,
        reviewer: &str,
        focus: impl Into<Message>,
    ) -> Result<TurnHandle> {
        let focus = focus.into();
        let _guard = self.hold_ticket(name).await;
        let mut writer = self.ticket(name)?;
        self.engine().require_idle(&writer)?;
        if focus.worktree || validate::asks_to_write(&focus) {
            return Err(ErrorKind::Invalid
                .because("a review is read-only, and runs in its writer's checkout")
                .with_hint("Leave out the access level and the worktree."));
        }
        self.refresh_evidence(&writer).await?.apply(&mut writer);
        let seen = self.snapshot(&writer).await?;
        let mut brief = Brief::of(&self.store(), &writer)?;
        if seen.is_some() {
            let diff = self
                .diff_within(&writer, &DiffQuery::default(), Brief::MAX_DIFF_BYTES)
                .await?;
            brief.show_diff(&diff.changes, &diff.patch, diff.truncated);
        }
        let message = Message {
            text: brief.prompt(&focus.text),
            worker: Some(reviewer.to_owned()),
            title: focus.title.or(Some(format!("Review of {name}"))),
            access: Some(Access::ReadOnly),
            ..focus
        };
        let review_name = self.free_review_name(&writer)?;
        self.send(&review_name, message, Some(NewReview { writer, seen }))
            .await
    }

    fn free_review_name(&self, writer: &TicketRecord) -> Result<String> {
        let stem = &writer.name[..writer.name.len().min(MAX_WRITER_NAME_BYTES)];
        let store = self.store();
        let mut number = writer.reviews.len();
        loop {
            number += 1;
            let name = format!("{stem}.review-{number}");
            if store.ticket_named(self.id, &name)?.is_none() {
                return Ok(name);
            }
        }
    }
}
