//! Putting a ticket's work on a branch that can be pushed.

use super::merge::{Bench, commit_message};
use super::{Project, validate};
use crate::crew::git::{Advance, Repo, Work, some_of};
use crate::crew::model::{CommitOptions, Committed, Landing, WorktreeRecord};
use crate::crew::store::TicketRecord;
use crate::{ErrorKind, Remedy, Result};

/// Where a commit goes.
struct Place {
    /// The branch's last commit, if it exists.
    tip: Option<String>,
    parent: String,
    /// The files to commit.
    tree: String,
}

impl Project {
    /// Commits a ticket's work on its own branch, or on another that is not checked out.
    ///
    /// The commit is signed if the user's Git signs, and their `pre-commit` and `commit-msg` hooks
    /// run, confined. If a hook rewrites files, the ticket's check must pass on the result.
    ///
    /// Unlike [`merge`](Self::merge), this takes work whose check failed or whose review asks for
    /// changes. A ticket with an unfinished turn is `Busy`, and one with no worktree is `Invalid`.
    /// Dropping the future does not stop a commit that has begun.
    ///
    /// ```no_run
    /// # async fn example(project: cc_bro_core::Project) -> cc_bro_core::Result<()> {
    /// let options = cc_bro_core::crew::CommitOptions::default().branch("fix/login");
    /// println!("push {}", project.commit("auth-fix", options).await?.branch);
    /// # Ok(()) }
    /// ```
    pub async fn commit(&self, name: &str, options: CommitOptions) -> Result<Committed> {
        self.crew.refuse_worker("commit a ticket")?;
        let project = self.clone();
        let name = name.to_owned();
        self.crew
            .run_to_completion(async move { project.commit_work(&name, options).await })
            .await
    }

    async fn commit_work(&self, name: &str, options: CommitOptions) -> Result<Committed> {
        let _landing = self.hold_landing().await;
        let _ticket = self.hold_ticket(name).await;
        let ticket = self.ticket(name)?;
        let worktree = self.idle_worktree(&ticket, "commit")?;
        let message = commit_message(&ticket, options.message.as_deref())?;
        let repo = self.repo_of(&ticket)?;
        repo.require_identity().await?;
        let work = self.whole_work(&repo, &ticket, &worktree, None).await?;
        let branch = options.branch.unwrap_or_else(|| worktree.branch.clone());
        let place = if branch == worktree.branch {
            own_place(&repo, &ticket, &worktree, &work).await?
        } else {
            other_place(&repo, &ticket, &worktree, &work, &branch).await?
        };

        let mut committed = Committed {
            name: name.to_owned(),
            branch: branch.clone(),
            commit: place.parent.clone(),
            ..Committed::default()
        };
        let ignored = repo.leftovers(&worktree, &work).await?.entries;
        if !ignored.is_empty() {
            committed
                .warnings
                .push(format!("ignored, and so left out: {}", some_of(&ignored)));
        }
        let mut tree = place.tree.clone();
        if tree != repo.tree_of(&place.parent).await? {
            let mut bench = Bench::open(self, &repo, options.skip_hooks).await?;
            let commit = bench
                .commit(&ticket, &place.parent, &tree, &message)
                .await?;
            if commit.tree != tree {
                let checks = Vec::from_iter(validate::check_of(&ticket, &*self.settings()?));
                if let Some(failure) = bench.check(&ticket, &commit.id, &checks).await? {
                    let cause = format!("after the pre-commit hook changed the files, {failure}");
                    let remedy = Remedy::SatisfyHook {
                        ticket: name.into(),
                    };
                    return Err(ErrorKind::CheckFailed.because(cause).with_remedy(remedy));
                }
                committed
                    .warnings
                    .push("the pre-commit hook changed the files".into());
            }
            committed.warnings.extend(bench.warnings);
            committed.files = repo.changed_paths(&place.parent, &commit.tree).await?;
            committed.commit = commit.id;
            tree = commit.tree;
        }
        repo.publish(&committed.commit).await?;

        if branch == worktree.branch {
            if tree != place.tree {
                // The worktree's index is about to name these files.
                let unhooked = repo
                    .files_commit(&place.tree, &place.parent, &message)
                    .await?;
                repo.publish(&unhooked).await?;
                repo.replace_files(&worktree, &place.tree, &tree).await?;
            }
            repo.settle_on(&worktree, &committed.commit).await?;
            self.refresh_worktree(&ticket).await;
        } else {
            let tip = place.tip.as_deref();
            let never = std::future::pending();
            let advance = repo
                .advance(&branch, tip, &committed.commit, "commit", never)
                .await?;
            if advance == Advance::Overtaken {
                let error = ErrorKind::Busy.because(format!("{branch} moved meanwhile"));
                return Err(error.with_hint("Commit again."));
            }
        }
        repo.keep(&work.span).await?;
        let export = Landing {
            commit: committed.commit.clone(),
            files: work.span.after.tree,
        };
        let remember = |ticket: &mut TicketRecord| {
            if let Some(worktree) = &mut ticket.worktree {
                worktree.exports.insert(branch, export);
            }
        };
        self.engine()
            .store
            .write(|store| store.edit_ticket(ticket.id, remember))
            .await?;
        Ok(committed)
    }
}

async fn own_place(
    repo: &Repo,
    ticket: &TicketRecord,
    worktree: &WorktreeRecord,
    work: &Work,
) -> Result<Place> {
    if worktree.has_private_base {
        let ticket = ticket.name.clone();
        return Err(ErrorKind::Invalid
            .because(format!(
                "{} also holds your uncommitted work",
                worktree.branch
            ))
            .with_remedy(Remedy::CommitElsewhere { ticket }));
    }
    Ok(Place {
        tip: work.head.clone(),
        parent: repo.own_parent(worktree, work).await?,
        tree: work.span.after.tree.clone(),
    })
}

/// A new branch starts where the work left its target, so that it has nothing else.
async fn other_place(
    repo: &Repo,
    ticket: &TicketRecord,
    worktree: &WorktreeRecord,
    work: &Work,
    branch: &str,
) -> Result<Place> {
    let name = ticket.name.clone();
    let refuse = |cause: String| {
        let remedy = Remedy::CommitElsewhere {
            ticket: name.clone(),
        };
        ErrorKind::Invalid.because(cause).with_remedy(remedy)
    };
    if !repo.is_branch_name(branch).await? || branch.starts_with("cc-bro/") {
        return Err(refuse(format!(
            "{branch:?} cannot be the name of your branch"
        )));
    }
    let target = repo.target_of(worktree).await?;
    if target.as_deref() == Some(branch) {
        return Err(refuse(format!(
            "{branch} is the target of {name}, which only a merge moves"
        )));
    }
    if let Some(holder) = repo.holder_of(branch).await? {
        return Err(refuse(format!(
            "{branch} is checked out in {}",
            holder.top.display()
        )));
    }
    let tip = repo.tip(branch).await?;
    let mut base = work.span.before.tree.clone();
    let parent = match &tip {
        Some(tip) => tip.clone(),
        None => repo.public_base(worktree, work).await?,
    };
    if let Some(earlier) = worktree.exports.get(branch)
        && repo.is_ancestor(&earlier.commit, &parent).await?
    {
        base.clone_from(&earlier.files);
    }
    let merge = repo
        .merge(&base, &repo.tree_of(&parent).await?, &work.span.after.tree)
        .await?;
    if !merge.conflicts.is_empty() {
        let files = some_of(&merge.conflicts);
        let cause = format!("{name} conflicts with {branch} in {files}; nothing was changed");
        return Err(refuse(cause).with_kind(ErrorKind::Conflict));
    }
    Ok(Place {
        tip,
        parent,
        tree: merge.tree,
    })
}
