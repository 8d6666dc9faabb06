//! Landing a ticket's work on the user's branch.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Project;
use crate::crew::git::{self, Git, OpenWorktree, some_of};
use crate::crew::model::{Happening, WorktreeRecord};
use crate::crew::store::TicketRecord;
use crate::{ErrorKind, Remedy, Result};

/// A finished merge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Merged {
    /// The ticket.
    pub name: String,
    /// The branch that now has its work.
    pub into: String,
    /// That branch's new tip.
    pub commit: String,
    /// The files that changed there. Empty if the branch already had the work.
    pub files: Vec<String>,
    /// What went wrong after the branch had moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Project {
    /// Commits what is in a ticket's worktree, and merges it into the branch that the project has checked out.
    ///
    /// The whole merge is worked out first. On a conflict, or an overlap with uncommitted edits, the error is a
    /// [`Conflict`](ErrorKind::Conflict) that names the files, and neither side has changed. No hook runs.
    /// Dropping the future does not stop a merge that has begun.
    pub async fn merge(&self, name: &str) -> Result<Merged> {
        let (project, name) = (self.clone(), name.to_owned());
        self.crew
            .run_to_completion(async move { project.land(&name).await })
            .await
    }

    async fn land(&self, name: &str) -> Result<Merged> {
        self.crew.refuse_worker("merge")?;
        let _ticket = self.hold_ticket(name).await;
        let ticket = self.ticket(name)?;
        self.engine().require_idle(&ticket)?;
        let worktree = ticket.own_worktree().ok_or_else(|| {
            ErrorKind::Invalid
                .because(format!(
                    "{name} has no worktree of its own, so there is nothing to merge"
                ))
                .with_remedy(Remedy::SeeDiff {
                    ticket: name.to_owned(),
                })
        })?;
        let _repository = self.hold_repository().await;
        let project = self.git();
        let git = project.at(&project.path("--show-toplevel").await?);
        let into = git.branch().await?.ok_or_else(|| {
            ErrorKind::Invalid
                .because("the checkout has a detached HEAD, so there is no branch to merge into")
                .with_hint("Run `git switch BRANCH`, then merge again.")
        })?;
        let ours = git.run(&["rev-parse", "--verify", "HEAD^{commit}"]).await?;
        require_present(name, worktree)?;
        let open = worktree.open(&git).await?;
        let theirs = commit_work(&git, &ticket, &open).await?;
        let commit = combine(&git, &ours, &theirs, name, worktree).await?;
        let files = git
            .list(&["diff-tree", "-r", "-z", "--name-only", &ours, &commit])
            .await?;
        refuse_overlap(&git, &files).await?;

        // One command moves the branch, the index and the files, and it checks again that nothing is overwritten.
        git.run(&[
            "merge",
            "--quiet",
            "--ff-only",
            "--no-squash",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-verify-signatures",
            &commit,
        ])
        .await
        .map_err(|error| error.with_kind(ErrorKind::Conflict))?;
        // The merge has happened, so nothing from here on may say that it has not.
        let noted = self.store().commit(|store| {
            store.edit_ticket(ticket.id, |it| it.merged = Some(commit.clone()))?;
            store.settle(ticket.id)
        });
        let advanced = open.advance_to(&theirs).await;
        let warning = |error| {
            format!(
                "the ticket may still look unmerged; merge it again once this is mended: {error}"
            )
        };
        let warnings = [noted, advanced]
            .into_iter()
            .filter_map(Result::err)
            .map(warning)
            .collect();
        self.engine()
            .feed
            .post(&ticket, ticket.last_turn, Happening::Merged);
        Ok(Merged {
            name: name.to_owned(),
            into,
            commit,
            files,
            warnings,
        })
    }
}

fn require_present(name: &str, worktree: &WorktreeRecord) -> Result<()> {
    if worktree.path.exists() {
        return Ok(());
    }
    let (path, branch) = (worktree.path.display(), &worktree.branch);
    Err(ErrorKind::NotFound
        .because(format!("the worktree of {name}, {path}, no longer exists"))
        .with_remedy(Remedy::ApplyDiff {
            ticket: name.to_owned(),
            branch: branch.clone(),
        }))
}

/// A commit with all of the ticket's work. No ref points to a new one yet.
async fn commit_work(
    git: &Git,
    ticket: &TicketRecord,
    worktree: &OpenWorktree<'_>,
) -> Result<String> {
    let work = worktree.work().await?;
    if !work.uncommitted {
        return Ok(work.head);
    }
    let message = format!(
        "{}\n\nTicket {}, written by {}.\n",
        ticket.title, ticket.name, ticket.worker
    );
    commit(git, &work.tree, &[&work.head], message).await
}

/// The commit that the user's branch should move to.
async fn combine(
    git: &Git,
    ours: &str,
    theirs: &str,
    name: &str,
    worktree: &WorktreeRecord,
) -> Result<String> {
    if git.is_ancestor(theirs, ours).await? {
        return Ok(ours.to_owned());
    }
    if git.is_ancestor(ours, theirs).await? {
        return Ok(theirs.to_owned());
    }
    let args = [
        "merge-tree",
        "--write-tree",
        "--name-only",
        "--no-messages",
        "-z",
        ours,
        theirs,
    ];
    let output = git.attempt(&args, Vec::new()).await?;
    let fields: Vec<String> = git::items(&output.stdout)
        .map(|field| String::from_utf8_lossy(field).into_owned())
        .collect();
    match (output.status.code(), fields.split_first()) {
        (Some(0), Some((tree, _))) => {
            commit(git, tree, &[ours, theirs], format!("Merge ticket {name}\n")).await
        }
        (Some(1), Some((_, conflicts))) => Err(ErrorKind::Conflict
            .because(format!(
                "{name} conflicts with your branch in {}; nothing was changed",
                some_of(conflicts)
            ))
            .with_hint(format!(
                "Commit in {}, merge your branch there, then merge again.",
                worktree.path.display()
            ))),
        _ => Err(output
            .error()
            .with_kind(ErrorKind::Invalid)
            .with_hint("Merging needs Git 2.38 or later.")),
    }
}

async fn commit(git: &Git, tree: &str, parents: &[&str], message: String) -> Result<String> {
    for role in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
        if git.ask(&["var", role]).await?.is_none() {
            return Err(ErrorKind::Invalid
                .because("Git has no identity to commit with")
                .with_hint("Run `git config --global user.name NAME` and `git config --global user.email ADDRESS`."));
        }
    }
    let args: Vec<&str> = ["commit-tree", tree]
        .into_iter()
        .chain(parents.iter().flat_map(|parent| ["-p", parent]))
        .collect();
    let id = git
        .bytes(&args, message.replace('\0', "").into_bytes())
        .await?;
    Ok(String::from_utf8_lossy(&id).trim().to_owned())
}

async fn refuse_overlap(git: &Git, incoming: &[String]) -> Result<()> {
    let files: std::collections::HashSet<&Path> = incoming.iter().map(Path::new).collect();
    let dirs: std::collections::HashSet<&Path> = files
        .iter()
        .flat_map(|file| file.ancestors().skip(1))
        .collect();
    let collides = |path: &String| {
        dirs.contains(Path::new(path))
            || Path::new(path).ancestors().any(|part| files.contains(part))
    };
    let overlap: Vec<String> = git
        .dirty_paths()
        .await?
        .into_iter()
        .filter(collides)
        .collect();
    if overlap.is_empty() {
        return Ok(());
    }
    Err(ErrorKind::Conflict
        .because(format!(
            "the merge would overwrite your uncommitted changes to {}; nothing was changed",
            some_of(&overlap)
        ))
        .with_hint("Commit or stash them, then merge again."))
}
