//! Noting on tickets that work has landed.

use super::Candidate;
use super::queue::Layer;
use crate::Result;
use crate::crew::api::Project;
use crate::crew::model::Landing;
use crate::crew::store::{Store, TicketRecord};

/// Moves the ticket's base, and those of the tickets that share its work, past what has landed.
pub(super) async fn record(project: &Project, candidate: &Candidate, layer: &Layer) -> Result<()> {
    let Candidate { repo, work, .. } = candidate;
    let files_tree = &work.span.after.tree;
    let head = work.head.as_deref().unwrap_or(&work.base);
    let files = if *files_tree == layer.commit.tree && head == layer.parent.id {
        layer.commit.id.clone()
    } else {
        repo.files_commit(files_tree, head, &candidate.message)
            .await?
    };
    repo.publish(&files).await?;

    let mut worktree = candidate.worktree.clone();
    worktree.target = Some(candidate.target.clone());
    worktree.sync = None;
    let source = worktree.source.take();
    if !work.span.is_empty() {
        worktree.work = Some(work.span.clone());
        worktree.landings.truncate(work.landings);
        worktree.landings.push(Landing {
            commit: layer.commit.id.clone(),
            files: files.clone(),
        });
    }
    let landed = worktree
        .landings
        .last()
        .map_or(&layer.commit.id, |last| &last.commit)
        .clone();
    worktree.standing = repo.standing(&worktree, &files, Some(&landed)).await?;
    let lines = repo.lines(&Vec::from_iter(worktree.work.clone())).await?;
    repo.keep(&work.span).await?;

    let name = &candidate.ticket.name;
    let update_others = |store: &Store| -> Result<()> {
        for other in store.tickets(candidate.ticket.project, None, None)? {
            let Some(mut theirs) = other.own_worktree().cloned() else {
                continue;
            };
            if let Some(inherited) = theirs.source.take_if(|it| it.ticket == *name) {
                theirs.base = inherited.commit;
            } else if let Some(source) = source.as_ref().filter(|it| it.ticket == other.name)
                && theirs.landings.is_empty()
            {
                // Its work landed as part of this ticket's.
                theirs.landings.push(Landing {
                    commit: layer.commit.id.clone(),
                    files: source.commit.clone(),
                });
            } else {
                continue;
            }
            theirs.standing.stamp.clear();
            store.edit_ticket(other.id, |other| other.worktree = Some(theirs))?;
        }
        Ok(())
    };
    let update = |ticket: &mut TicketRecord| {
        ticket.worktree = Some(worktree.clone());
        ticket.merged = Some(landed);
        ticket.lines = lines;
        if !work.span.is_empty() {
            ticket.forced.clone_from(&candidate.forced);
        }
    };
    let stored = project.engine().store.write(|store| {
        update_others(store)?;
        store.settle(candidate.ticket.id)?;
        store.edit_ticket(candidate.ticket.id, update)
    });
    stored.await?;
    repo.settle_on(&worktree, &files).await
}
