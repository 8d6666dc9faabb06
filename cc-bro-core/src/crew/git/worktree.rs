//! Planning, creating and removing a ticket's worktree.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::checkout::read_pointer;
use super::provided::Provided;
use super::{Checkout, Repo, files, some_of};
use crate::crew::model::{Source, Stage, Standing, WorktreeRecord};
use crate::token::random_word;
use crate::{Error, ErrorKind, Remedy, Result, ResultExt, platform};

/// How long a receipt waits for the list of uncommitted changes, where a filter could stall it.
const FILTER_PATIENCE: Duration = Duration::from_millis(500);

/// Where a new worktree starts.
#[derive(Clone, Copy)]
pub(in crate::crew) enum Origin<'a> {
    /// The last commit of the user's checkout.
    Head,
    /// A revision. A local branch also becomes the target.
    Revision(&'a str),
    /// The user's files as they are, whose uncommitted changes are then part of the base.
    Files,
    /// Another ticket's files, which count as this one's work until that ticket lands.
    Ticket(&'a str, &'a WorktreeRecord),
}

impl<'a> Origin<'a> {
    /// The files of a ticket. One that has no worktree left them in the user's checkout.
    pub fn after(ticket: &'a str, worktree: Option<&'a WorktreeRecord>) -> Self {
        worktree.map_or(Self::Files, |worktree| Self::Ticket(ticket, worktree))
    }
}

fn refusal(cause: String, hint: &str) -> Error {
    ErrorKind::Invalid
        .because(format!("cannot make a worktree: {cause}"))
        .with_hint(hint)
}

fn nothing_to_start_from(cause: &str) -> Error {
    ErrorKind::Invalid
        .because(format!("cannot make a worktree: {cause}"))
        .with_remedy(Remedy::CommitOrShareCheckout)
}

impl Repo {
    /// Says where a worktree will be, or why there can be none. It creates no branch or checkout.
    pub async fn plan_worktree(&self, ticket: &str, origin: Origin<'_>) -> Result<WorktreeRecord> {
        let checkout = self
            .checkout()
            .map_err(|error| nothing_to_start_from(&error.message))?;
        let git = checkout.git(&self.host);
        let branch = format!("cc-bro/{ticket}");
        let reference = format!("refs/heads/{branch}");
        let check_name = ["check-ref-format", &reference];
        let (is_valid, taken) = tokio::try_join!(git.ask(&check_name), git.tip(&branch))?;
        if is_valid.is_none() {
            let cause = format!("Git does not allow a branch named {branch}");
            return Err(refusal(cause, "Use another ticket name."));
        }
        if taken.is_some() {
            let cause = format!("the branch {branch} exists");
            return Err(refusal(
                cause,
                "Use another ticket name, or delete that branch.",
            ));
        }
        let admin = random_word(ticket);
        let mut worktree = WorktreeRecord {
            path: self.data.join("worktrees").join(&admin),
            branch,
            prefix: checkout.prefix_of(self.dir()).to_owned(),
            admin,
            stage: Stage::Planned,
            ..WorktreeRecord::default()
        };
        self.start_from(&mut worktree, origin).await?;
        let committed = format!("{}:{}", worktree.start(), worktree.prefix.display());
        let is_top = worktree.prefix == Path::new("");
        if !is_top && git.ask(&["cat-file", "-e", &committed]).await?.is_none() {
            let cause = format!("nothing in {} is committed", self.dir().display());
            return Err(nothing_to_start_from(&cause));
        }
        Ok(worktree)
    }

    /// Sets the base and the target of a worktree that is still only planned.
    pub async fn start_from(
        &self,
        worktree: &mut WorktreeRecord,
        origin: Origin<'_>,
    ) -> Result<()> {
        let git = self.git()?;
        match origin {
            Origin::Head | Origin::Files => {
                let (head, branch) = tokio::try_join!(git.commit_named("HEAD"), git.branch())?;
                worktree.target = branch;
                worktree.base =
                    head.ok_or_else(|| nothing_to_start_from("the repository has no commit yet"))?;
                if matches!(origin, Origin::Files) {
                    self.add_uncommitted(worktree).await?;
                }
            }
            Origin::Revision(name) => {
                let branch = name.strip_prefix("refs/heads/").unwrap_or(name);
                if let Some(tip) = self.branch_tip(branch).await? {
                    worktree.base = tip;
                    worktree.target = Some(branch.to_owned());
                } else {
                    worktree.base = git.commit_named(name).await?.ok_or_else(|| {
                        refusal(
                            format!("{name:?} names no commit"),
                            "See `git branch --all`.",
                        )
                    })?;
                    worktree.target = git.branch().await?;
                }
            }
            Origin::Ticket(ticket, source) => self.inherit(worktree, ticket, source).await?,
        }
        worktree.standing = Standing {
            base: Some(worktree.base.clone()),
            ..Standing::default()
        };
        Ok(())
    }

    async fn add_uncommitted(&self, worktree: &mut WorktreeRecord) -> Result<()> {
        let Some(files) = self.snapshot().await? else {
            return Ok(());
        };
        if files.tree != self.tree_of(&worktree.base).await? {
            let parents = [worktree.base.as_str()];
            worktree.base = self
                .internal_commit(&files.tree, &parents, "Uncommitted work")
                .await?;
            worktree.has_private_base = true;
            self.publish(&worktree.base).await?;
        }
        Ok(())
    }

    async fn inherit(
        &self,
        worktree: &mut WorktreeRecord,
        ticket: &str,
        source: &WorktreeRecord,
    ) -> Result<()> {
        worktree.target.clone_from(&source.target);
        worktree.has_private_base = source.has_private_base;
        worktree.source = None;
        let work = self.work_or_last_seen(source).await?;
        worktree.base = work.base;
        if !work.span.is_empty() {
            let message = format!("The work of ticket {ticket}");
            let parents = [worktree.base.as_str()];
            let commit = self
                .internal_commit(&work.span.after.tree, &parents, &message)
                .await?;
            worktree.source = Some(Source {
                ticket: ticket.to_owned(),
                commit,
            });
        }
        self.publish(worktree.start()).await
    }

    /// A warning of the uncommitted changes that a worktree from `HEAD` will lack.
    pub async fn uncommitted_warning(&self) -> Result<Option<String>> {
        let checkout = self.checkout()?;
        let scope = self.scope(&checkout, self.dir()).await?;
        let git = checkout.git(&self.host).confined([checkout.lfs_dir()]);
        let stalled = async {
            tokio::time::sleep(FILTER_PATIENCE).await;
            let filters = git.ask(&["config", "--get-regexp", r"^filter\."]).await;
            if matches!(filters, Ok(None)) {
                std::future::pending::<()>().await;
            }
        };
        let dirty = tokio::select! {
            status = git.status(&scope, &self.home) => status?.dirty_paths(),
            () = stalled => {
                let warning = "the worktree starts from HEAD, without uncommitted changes";
                return Ok(Some(warning.into()));
            }
        };
        if dirty.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!(
            "the worktree starts from HEAD, without your uncommitted changes to {}",
            some_of(&dirty)
        )))
    }

    /// The worktree, reached through the user's repository: its `.git` file is the worker's.
    pub(super) fn checkout_of(&self, worktree: &WorktreeRecord) -> Result<Checkout> {
        let common_dir = self.checkout()?.common_dir;
        Ok(Checkout {
            top: worktree.path.clone(),
            git_dir: common_dir.join("worktrees").join(&worktree.admin),
            common_dir,
        })
    }

    /// Creates a planned worktree with its files, replacing what an earlier attempt left.
    ///
    /// Returns warnings of what it lacks.
    pub async fn create_worktree(&self, worktree: &WorktreeRecord) -> Result<Vec<String>> {
        let user = self.checkout()?;
        let checkout = self.checkout_of(worktree)?;
        files::remove_all(&checkout.top).await?;
        platform::create_private_dir(&self.data.join("worktrees"))
            .or_fail(ErrorKind::Store, "cannot create the directory of worktrees")?;
        {
            let _list = self.shared.worktree_list.lock().await;
            files::remove_all(&checkout.git_dir).await?;
            let git = user.git(&self.host);
            let path = worktree.path.to_string_lossy();
            let mut args = vec!["worktree", "add", "--quiet", "--no-checkout", &path];
            if git.tip(&worktree.branch).await?.as_deref() == Some(worktree.start()) {
                args.push(&worktree.branch);
            } else {
                args.extend(["-b", &worktree.branch, worktree.start()]);
            }
            git.run(&args).await?;
        }
        self.share_filter_state(&user, &checkout)?;
        let git = checkout.git_for_files(&self.host);
        let check_out = git.run(&["read-tree", "-u", "--reset", "HEAD"]);
        let mut provided = Provided::default();
        let warnings = self.populate(&checkout, check_out, &mut provided).await?;
        provided.mark_ready().await;
        files::write_json(&provided_path(worktree), &provided)?;
        Ok(warnings)
    }

    /// Notes all that is in a new worktree after its set-up, so that none of it counts as work.
    pub async fn note_setup(&self, worktree: &WorktreeRecord) -> Result<()> {
        let git = self.checkout_of(worktree)?.git_for_files(&self.host);
        let status = git.status(Path::new(""), Path::new("")).await?;
        let made = status.dirty_paths().into_iter().chain(status.ignored);
        let mut provided = self.provided(worktree)?;
        provided.prepared = made.map(|path| path.trim_end_matches('/').into()).collect();
        provided.mark_ready().await;
        files::write_json(&provided_path(worktree), &provided)
    }

    pub(super) fn provided(&self, worktree: &WorktreeRecord) -> Result<Provided> {
        Ok(files::read_json(&provided_path(worktree))?.unwrap_or_default())
    }

    pub(super) fn edit_provided(
        &self,
        worktree: &WorktreeRecord,
        edit: impl FnOnce(&mut Provided),
    ) -> Result<()> {
        let mut provided = self.provided(worktree)?;
        edit(&mut provided);
        files::write_json(&provided_path(worktree), &provided)
    }

    /// Says so if the user has locked the worktree.
    pub fn lock_reason(&self, worktree: &WorktreeRecord) -> Result<Option<String>> {
        let lock = self.checkout_of(worktree)?.git_dir.join("locked");
        match read_pointer(&lock) {
            // Git locks a worktree while it adds it, and may have been killed.
            Some(reason) if !worktree.is_planned() => {
                let words = format!("its worktree is locked: {reason}");
                Ok(Some(words.trim_end_matches([':', ' ']).to_owned()))
            }
            _ => Ok(None),
        }
    }

    /// Why the worktree must not be removed just now: it is locked, or a process is in it.
    pub async fn reason_in_use(&self, worktree: &WorktreeRecord) -> Result<Option<String>> {
        if let Some(reason) = self.lock_reason(worktree)? {
            return Ok(Some(reason));
        }
        let top = worktree.path.clone();
        let processes = crate::sync::blocking(move || Ok(platform::processes_in(&top))).await?;
        let process = processes.first();
        Ok(process.map(|(pid, name)| format!("process {pid} ({name}) is in its worktree")))
    }

    /// Removes the worktree and its branch, whatever they hold.
    pub async fn remove_worktree(&self, worktree: &WorktreeRecord) -> Result<()> {
        let checkout = self.checkout_of(worktree)?;
        // A half-deleted worktree would look like one in which the worker had deleted files.
        let doomed = worktree.path.with_added_extension("removing");
        if worktree.path.exists() {
            let doing = format!("cannot remove {}", worktree.path.display());
            std::fs::rename(&worktree.path, &doomed).or_fail(ErrorKind::Store, doing)?;
        }
        {
            let _list = self.shared.worktree_list.lock().await;
            if !worktree.admin.is_empty() {
                files::remove_all(&checkout.git_dir).await?;
            }
            // This fails if the branch is gone, or if the user has checked it out, and so wants it.
            self.git()?
                .ask(&["branch", "--quiet", "-D", &worktree.branch])
                .await?;
        }
        self.forget(&worktree.path);
        files::remove_all(&doomed).await?;
        files::remove_all(&provided_path(worktree)).await
    }

    /// Points the worktree at a repository that has moved.
    pub async fn repair_worktree(&self, worktree: &WorktreeRecord) -> Result<()> {
        if worktree.path.exists() {
            let path = worktree.path.to_string_lossy();
            self.git()?.run(&["worktree", "repair", &path]).await?;
            self.share_filter_state(&self.checkout()?, &self.checkout_of(worktree)?)?;
        }
        Ok(())
    }
}

/// Beside the worktree, where its worker cannot write.
fn provided_path(worktree: &WorktreeRecord) -> PathBuf {
    worktree.path.with_added_extension("json")
}
