//! Starting a ticket from another's work.

use super::Reader;
use super::turn::Turn;
use super::workspace::Workspace;
use crate::crew::git::Origin;
use crate::crew::model::{Settings, TurnStatus};
use crate::crew::review::Account;
use crate::crew::store::{Predecessor, TicketRecord};
use crate::{ErrorKind, Input, Remedy, Result};

/// How many tickets of a chain the worker is told of.
const MAX_PREDECESSORS: usize = 4;

impl Turn<'_> {
    /// Points a planned worktree at the files of the ticket that this one has been waiting for.
    pub async fn take_awaited_files(
        &mut self,
        workspace: &mut Workspace,
        settings: &Settings,
    ) -> Result<()> {
        let Some(source) = self.awaited_source()? else {
            return Ok(());
        };
        let Some(mut worktree) = workspace.worktree.clone() else {
            return Ok(());
        };
        let origin = Origin::after(&source.name, source.own_worktree());
        let taking = workspace.repo.start_from(&mut worktree, origin);
        self.git_step("from", &source.name, settings, taking)
            .await?;
        let edit = |ticket: &mut TicketRecord| {
            ticket.worktree = Some(worktree);
            ticket.predecessor = Some(Predecessor {
                id: source.id,
                awaited: None,
            });
        };
        let id = self.ticket.id;
        let stored = self.engine.store.write(|store| store.edit_ticket(id, edit));
        workspace.worktree = stored.await?.worktree;
        Ok(())
    }

    /// The ticket that this one waited for, if there is one. Its work must have succeeded.
    fn awaited_source(&self) -> Result<Option<TicketRecord>> {
        if self.ticket.predecessor.is_none() {
            return Ok(None);
        }
        let reader = self.engine.read();
        let predecessor = reader.store.ticket(self.ticket.id)?.predecessor;
        let Some(Predecessor {
            id,
            awaited: Some(first),
        }) = predecessor
        else {
            return Ok(None);
        };
        let source = reader.as_it_stands(reader.store.ticket(id)?);
        if has_succeeded(&reader, &source, first)? {
            return Ok(Some(source));
        }
        Err(ErrorKind::Blocked
            .because(format!(
                "the message was not sent, because the work of {} did not succeed",
                source.name
            ))
            .with_remedy(Remedy::MendPredecessor {
                ticket: self.ticket.name.clone(),
                predecessor: source.name,
            }))
    }

    /// Puts what earlier tickets were asked and replied before the prompt, until a turn completes.
    pub fn introduce_predecessors(&self, input: &mut Input) -> Result<()> {
        let mut predecessor = self.ticket.predecessor;
        if predecessor.is_none() {
            return Ok(());
        }
        let store = self.engine.store.lock();
        for number in 1..self.record.number {
            let ending = store.ending(self.ticket.id, number)?;
            if ending.is_some_and(|ending| ending.status == TurnStatus::Completed) {
                return Ok(());
            }
        }
        let mut sections = Vec::new();
        while let Some(Predecessor { id, .. }) = predecessor
            && sections.len() < MAX_PREDECESSORS
        {
            let ticket = store.ticket(id)?;
            let Account {
                instructions,
                reply,
            } = Account::of(&store, &ticket)?;
            let name = &ticket.name;
            sections.push(format!(
                "# What {name} was asked\n\n{instructions}\n\n# What {name} replied\n\n{reply}"
            ));
            predecessor = ticket.predecessor;
        }
        sections.reverse();
        input.text = format!(
            "You take over from earlier work, whose files are in this checkout. First comes its \
             background, and then your task.\n\n{}\n\n# Your task\n\n{}",
            sections.join("\n\n"),
            input.text
        );
        Ok(())
    }
}

/// Whether the ticket's last turn succeeded, and none from `first` on was left unanswered.
fn has_succeeded(reader: &Reader, ticket: &TicketRecord, first: u32) -> Result<bool> {
    let last = reader.result(ticket, ticket.last_turn)?;
    let unanswered = reader.unanswered(ticket.id)?;
    let check_failed = ticket.checked.as_ref().is_some_and(|check| !check.passed);
    Ok(last.succeeded() && !check_failed && unanswered.iter().all(|number| *number < first))
}
