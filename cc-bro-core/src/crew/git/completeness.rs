//! Whether a commit of a worktree's files would hold all of its work.

use std::collections::BTreeSet;
use std::path::Path;

use super::run::Git;
use super::{Checkout, Repo, Work, some_of};
use crate::crew::model::{Span, WorktreeRecord};
use crate::{ErrorKind, Result};

impl Repo {
    /// Refuses work that a commit of the worktree's files would not truly hold.
    pub async fn require_whole(&self, worktree: &WorktreeRecord, work: &Work) -> Result<()> {
        let checkout = self.checkout_of(worktree)?;
        let git = checkout.git(&self.host);
        let branch = &worktree.branch;
        let place = worktree.path.display();
        let refuse =
            |cause: String, hint: String| Err(ErrorKind::Invalid.because(cause).with_hint(hint));
        // Half way through, the files hold conflict markers and lack later commits.
        if checkout.is_merging() || !git.run(&["ls-files", "--unmerged"]).await?.is_empty() {
            return refuse(
                "the worktree is in the middle of a merge or a rebase".into(),
                format!("Finish or abort it in {place}."),
            );
        }
        if work.branch.as_ref() != Some(branch) {
            return refuse(
                format!("the worktree has left its branch, {branch}"),
                format!("If it holds the ticket's work, run `git switch -C {branch}` in {place}."),
            );
        }
        let mut nested: Vec<String> = work.span.after.unread.keys().cloned().collect();
        nested.extend(self.touched_submodules(&checkout, work).await?);
        if !nested.is_empty() {
            return refuse(
                format!(
                    "the worktree has work in a submodule or nested repository, which a commit \
                     would leave out: {}",
                    some_of(&nested)
                ),
                format!("In {place}, bring that work to your own copy, or else undo it."),
            );
        }
        Ok(())
    }

    /// The submodules with edits, or at a commit that only this worktree has.
    pub(super) async fn touched_submodules(
        &self,
        checkout: &Checkout,
        work: &Work,
    ) -> Result<Vec<String>> {
        let Span { before, after } = &work.span;
        let user = self.checkout()?;
        let mut touched = BTreeSet::new();
        for entry in self.shadow().delta(&before.tree, &after.tree).await? {
            if !entry.new.is_submodule() {
                continue;
            }
            let is_known = match Checkout::at(&user.top.join(&entry.path)) {
                Some(copy) => copy
                    .git(&self.host)
                    .commit_named(&entry.new.id)
                    .await?
                    .is_some(),
                None if after.has_submodules => {
                    let args = ["branch", "--remotes", "--contains", &entry.new.id];
                    let git = Git::new(&self.host, &checkout.top.join(&entry.path)).confined([]);
                    git.ask(&args)
                        .await?
                        .is_some_and(|branches| !branches.is_empty())
                }
                None => false,
            };
            if !is_known {
                touched.insert(entry.name());
            }
        }
        if after.has_submodules {
            for (path, _) in checkout.git(&self.host).submodules().await? {
                if self.has_edits(&checkout.top.join(&path)).await? {
                    touched.insert(path.to_string_lossy().into_owned());
                }
            }
        }
        Ok(touched.into_iter().collect())
    }

    async fn has_edits(&self, submodule: &Path) -> Result<bool> {
        let Some(inner) = Checkout::at(submodule) else {
            return Ok(submodule
                .read_dir()
                .is_ok_and(|mut entries| entries.next().is_some()));
        };
        let git = inner.git(&self.host).confined([]);
        let args = [
            "status",
            "--porcelain",
            "--untracked-files=normal",
            "--ignore-submodules=none",
        ];
        Ok(!git.run(&args).await?.is_empty())
    }
}
