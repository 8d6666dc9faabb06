//! Where a new ticket's worktree starts: `HEAD`, a revision, the user's files or another ticket.

use super::Project;
use crate::crew::git::Origin;
use crate::crew::model::Message;
use crate::crew::store::{Predecessor, TicketRecord};
use crate::{ErrorKind, Result};

pub(super) enum Start {
    Head,
    Revision(String),
    Files,
    Ticket(Box<TicketRecord>),
}

impl Project {
    /// Where the message asks for a worktree to start; `None` if it asks for none.
    pub(super) async fn start_of(&self, message: &Message) -> Result<Option<Start>> {
        match message.from.as_deref() {
            None if message.worktree => Ok(Some(Start::Head)),
            None => Ok(None),
            Some(".") => Ok(Some(Start::Files)),
            Some(name) => self.start_named(name).await.map(Some),
        }
    }

    async fn start_named(&self, name: &str) -> Result<Start> {
        if let Some(revision) = name.strip_prefix("ref:") {
            return Ok(Start::Revision(revision.to_owned()));
        }
        if let Some(ticket) = name.strip_prefix("ticket:") {
            return predecessor(self.ticket(ticket)?);
        }
        let is_revision = self.repo()?.commit_named(name).await?.is_some();
        match self.ticket(name) {
            Ok(_) if is_revision => Err(ErrorKind::Invalid
                .because(format!("{name} is both a ticket and a Git ref"))
                .with_hint(format!("Start from `ticket:{name}` or from `ref:{name}`."))),
            Ok(ticket) => predecessor(ticket),
            Err(error) if error.kind != ErrorKind::NotFound => Err(error),
            Err(_) if is_revision => Ok(Start::Revision(name.to_owned())),
            Err(mut error) => {
                error.message = format!("Git knows no such commit, and {error}");
                Err(error)
            }
        }
    }

    /// Gives a new ticket the plan of its worktree, and returns what its sender should know.
    pub(super) async fn plan_worktree(
        &self,
        ticket: &mut TicketRecord,
        start: &Start,
    ) -> Result<Option<String>> {
        let mut awaited = None;
        if let Start::Ticket(source) = start {
            awaited = self.engine().read().first_unfinished(source.id);
            ticket.predecessor = Some(Predecessor {
                id: source.id,
                awaited,
            });
        }
        let origin = match start {
            Start::Head => Origin::Head,
            Start::Revision(name) => Origin::Revision(name),
            Start::Files => Origin::Files,
            // Its files are half written. The turn looks again when they are whole.
            Start::Ticket(_) if awaited.is_some() => Origin::Head,
            Start::Ticket(source) => Origin::after(&source.name, source.own_worktree()),
        };
        let repo = self.repo_of(ticket)?;
        let planning = repo.plan_worktree(&ticket.name, origin);
        if matches!(start, Start::Head) {
            let (planned, warning) = tokio::join!(planning, repo.uncommitted_warning());
            ticket.worktree = Some(planned?);
            return warning;
        }
        ticket.worktree = Some(planning.await?);
        match start {
            Start::Ticket(source) if source.own_worktree().is_none() => Ok(Some(format!(
                "{} has no worktree, so its work counts as yours: commit it before you merge {}",
                source.name, ticket.name
            ))),
            _ => Ok(None),
        }
    }
}

impl Start {
    /// Merging the new ticket would land its predecessor's work too, so it is held to the same.
    pub fn pass_on(&self, ticket: &mut TicketRecord) {
        if let Self::Ticket(source) = self {
            ticket.check.clone_from(&source.check);
            ticket.fix = source.fix;
            ticket.dir.clone_from(&source.dir);
        }
    }
}

fn predecessor(ticket: TicketRecord) -> Result<Start> {
    if ticket.is_review() {
        return Err(ErrorKind::Invalid
            .because(format!(
                "{} is a review, which has no work to take over",
                ticket.name
            ))
            .with_hint("Start from the ticket that it reviews."));
    }
    Ok(Start::Ticket(Box::new(ticket)))
}
