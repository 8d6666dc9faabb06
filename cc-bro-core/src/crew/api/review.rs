//! Reviews: a read-only ticket that judges another's work, or the user's own.

use super::{Diff, DiffQuery, Project, TurnHandle, validate};
use crate::crew::git::Repo;
use crate::crew::model::{Message, Span};
use crate::crew::review::{Brief, NewReview};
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
    /// [`verdict`](crate::TurnResult::verdict). A ticket with an unfinished turn is `Busy`.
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
        require_read_only(&focus)?;
        self.refresh_evidence(&writer).await?.apply(&mut writer);
        let seen = self.snapshot(&writer).await?;
        let mut brief = Brief::of_ticket(&self.store(), &writer)?;
        if seen.is_some() {
            let repo = self.repo_of(&writer)?;
            let spans = self.spans(&repo, &writer, None).await?;
            show_diff(&mut brief, &repo, &spans).await?;
        }
        let message = request(&brief, reviewer, focus, &format!("Review of {name}"));
        let stem = &name[..name.len().min(MAX_WRITER_NAME_BYTES)];
        let review_name = self.free_name(&format!("{stem}.review"), writer.reviews.len())?;
        let review = NewReview {
            writer: Some(writer),
            seen,
        };
        self.send(&review_name, message, Some(review)).await
    }

    /// Has a worker review the user's own changes, read-only, as the ticket `review-N`.
    ///
    /// They are the uncommitted ones, untracked files included. With `base`, a Git revision, they
    /// are all since the checkout parted from that. If there are no changes, the error is
    /// `Invalid`. Otherwise this is like [`review`](Self::review).
    pub async fn review_changes(
        &self,
        base: Option<&str>,
        reviewer: &str,
        focus: impl Into<Message>,
    ) -> Result<TurnHandle> {
        let focus = focus.into();
        require_read_only(&focus)?;
        let _guard = self
            .crew
            .shared
            .locks
            .hold(format!("review {}", self.id))
            .await;
        let repo = self.repo()?;
        let span = repo.own_changes(base).await?;
        let subject = match base {
            Some(base) => format!("changes since {base}"),
            None => "uncommitted changes".to_owned(),
        };
        if span.is_empty() {
            return Err(ErrorKind::Invalid
                .because(format!("you have no {subject} to review"))
                .with_hint("Name a ticket, or an earlier base."));
        }
        let mut brief = Brief::of_user();
        show_diff(&mut brief, &repo, &[span]).await?;
        let message = request(
            &brief,
            reviewer,
            focus,
            &format!("Review of your {subject}"),
        );
        let review = NewReview {
            writer: None,
            seen: None,
        };
        self.send(&self.free_name("review", 0)?, message, Some(review))
            .await
    }

    /// The first name of the form `stem-N` that no ticket has, past the `taken` first.
    fn free_name(&self, stem: &str, taken: usize) -> Result<String> {
        let store = self.store();
        let mut number = taken;
        loop {
            number += 1;
            let name = format!("{stem}-{number}");
            if store.ticket_named(self.id, &name)?.is_none() {
                return Ok(name);
            }
        }
    }
}

fn require_read_only(focus: &Message) -> Result<()> {
    if focus.wants_worktree() || validate::asks_to_write(focus) {
        return Err(ErrorKind::Invalid
            .because("a review is read-only, and runs in its writer's checkout")
            .with_hint("Leave out the access level and the worktree."));
    }
    Ok(())
}

async fn show_diff(brief: &mut Brief, repo: &Repo, spans: &[Span]) -> Result<()> {
    let query = DiffQuery::default().abridged(Brief::MAX_DIFF_BYTES);
    let diff = Diff::of(repo, spans, &query).await?;
    let unlisted = diff.changes_omitted.unwrap_or(0);
    brief.show_diff(&diff.changes, unlisted, &diff.patch, &diff.omitted);
    Ok(())
}

fn request(brief: &Brief, reviewer: &str, focus: Message, title: &str) -> Message {
    Message {
        text: brief.prompt(&focus.text),
        worker: Some(reviewer.to_owned()),
        title: focus.title.or_else(|| Some(title.to_owned())),
        access: Some(Access::ReadOnly),
        ..focus
    }
}
