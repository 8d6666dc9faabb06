//! What a worker has left in its worktree.

use std::path::PathBuf;

use super::index::copy_index;
use super::{Git, some_of};
use crate::crew::model::WorktreeRecord;
use crate::scratch;
use crate::{ErrorKind, Result, ResultExt};

/// A worktree in which it is safe to run Git.
pub(in crate::crew) struct OpenWorktree<'a> {
    pub(super) record: &'a WorktreeRecord,
    pub(super) git: Git,
    pub(super) git_dir: PathBuf,
}

/// A worktree's files, as a tree in the user's repository.
pub(in crate::crew) struct Work {
    pub head: String,
    pub tree: String,
    /// Whether the files differ from `head`.
    pub uncommitted: bool,
}

impl OpenWorktree<'_> {
    /// Writes the files to the repository's objects. No ref and no index changes.
    pub async fn work(&self) -> Result<Work> {
        self.require_settled().await?;
        let Self {
            record,
            git,
            git_dir,
        } = self;
        let scratch = scratch::dir(record.path.parent().unwrap_or(&record.path), ".index-")?;
        let index = scratch.path().join("index");
        copy_index(&git_dir.join("index"), &index)
            .or_fail(ErrorKind::Invalid, "cannot read the worktree's index")?;
        let git = git.with("GIT_INDEX_FILE", index);
        let stale = git.stale_files(None, false).await?;
        let mut nested: Vec<String> = stale
            .iter()
            .filter(|file| file.is_repository())
            .map(|file| file.display())
            .collect();
        let staged = git.list(&["ls-files", "-z", "--stage"]).await?;
        let submodules = staged
            .iter()
            .filter_map(|entry| Some(entry.strip_prefix("160000 ")?.split_once('\t')?.1));
        let has_files = |path: &&str| {
            record
                .path
                .join(path)
                .read_dir()
                .is_ok_and(|mut entries| entries.next().is_some())
        };
        nested.extend(submodules.filter(has_files).map(Into::into));
        if !nested.is_empty() {
            return Err(ErrorKind::Invalid
                .because(format!(
                    "the worktree has files in a submodule or nested repository, which a commit would leave out: {}",
                    some_of(&nested)
                ))
                .with_hint(format!("In {}, save what you need from there and empty it.", record.path.display())));
        }
        let tree = git.write_tree(&stale).await?;
        let head = git.run(&["rev-parse", "--verify", "HEAD^{commit}"]).await?;
        Ok(Work {
            uncommitted: git.run(&["rev-parse", &format!("{head}^{{tree}}")]).await? != tree,
            head,
            tree,
        })
    }

    /// Half way through a merge or a rebase, the files hold conflict markers and lack later commits.
    async fn require_settled(&self) -> Result<()> {
        let Self {
            record,
            git,
            git_dir,
        } = self;
        let (branch, place) = (&record.branch, record.path.display());
        let under_way = ["MERGE_HEAD", "rebase-merge", "rebase-apply"]
            .iter()
            .any(|sign| git_dir.join(sign).exists());
        if under_way
            || !git
                .list(&["ls-files", "-z", "--unmerged"])
                .await?
                .is_empty()
        {
            return Err(ErrorKind::Invalid
                .because("the worktree is in the middle of a merge or a rebase")
                .with_hint(format!("Finish or abort it in {place}.")));
        }
        if git.branch().await?.as_ref() != Some(branch) {
            return Err(ErrorKind::Invalid.because(format!("the worktree has left its branch, {branch}")).with_hint(
                format!("If what it holds now is the ticket's work, run `git switch -C {branch}` in {place}."),
            ));
        }
        Ok(())
    }

    /// Moves its branch and index to a commit of its work. Its files stay as they are.
    pub async fn advance_to(&self, commit: &str) -> Result<()> {
        self.git
            .run(&["reset", "--quiet", "--mixed", commit, "--"])
            .await
            .map(drop)
    }
}
