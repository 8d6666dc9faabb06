//! A ticket's own branch and worktree.

use std::path::Path;

use super::{Git, OpenWorktree, some_of};
use crate::crew::model::WorktreeRecord;
use crate::token::{digest, random_word};
use crate::{ErrorKind, Remedy, Result, ResultExt};

/// The settings through which adding or merging a file runs a program.
const PROGRAM_SETTINGS: &str = r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$";

impl WorktreeRecord {
    /// Says where a worktree would be, or why there can be none, and changes nothing. `git` is in the project's directory.
    pub async fn plan(git: &Git, parent: &Path, ticket: &str) -> Result<Self> {
        let refuse = |cause: String, hint: &str| {
            ErrorKind::Invalid
                .because(format!("cannot make a worktree: {cause}"))
                .with_hint(hint)
        };
        let uncommitted =
            |cause: String| refuse(cause, "").with_remedy(Remedy::CommitOrShareCheckout);
        let place = git.dir.display();
        let top = git
            .top()
            .await?
            .ok_or_else(|| uncommitted(format!("{place} is not in a Git repository")))?;
        let base = git
            .head()
            .await?
            .ok_or_else(|| uncommitted("the repository has no commit yet".into()))?;
        let prefix = git
            .dir
            .strip_prefix(&top)
            .unwrap_or(Path::new(""))
            .to_owned();
        let committed = format!("{base}:{}", prefix.display());
        if git.ask(&["cat-file", "-e", &committed]).await?.is_none() {
            return Err(uncommitted(format!("nothing in {place} is committed")));
        }
        let branch = format!("cc-bro/{ticket}");
        let reference = format!("refs/heads/{branch}");
        if git.ask(&["check-ref-format", &reference]).await?.is_none() {
            return Err(refuse(
                format!("Git does not allow a branch named {branch}"),
                "Use another ticket name.",
            ));
        }
        if git
            .ask(&["show-ref", "--verify", "--quiet", &reference])
            .await?
            .is_some()
        {
            return Err(refuse(
                format!("the branch {branch} exists"),
                "Use another ticket name, or delete that branch.",
            ));
        }
        let (path, programs) = (parent.join(random_word(ticket)), programs(git).await?);
        Ok(Self {
            path,
            branch,
            base,
            prefix,
            admin: String::new(),
            programs,
        })
    }

    /// Makes the planned worktree, and returns warnings of what it lacks.
    pub async fn add(&mut self, git: &Git) -> Result<Vec<String>> {
        git.run(&[
            "worktree",
            "add",
            "--quiet",
            "-b",
            &self.branch,
            &self.path.to_string_lossy(),
            &self.base,
        ])
        .await?;
        let (at_top, at_worktree) = (
            git.at(&git.path("--show-toplevel").await?),
            git.at(&self.path),
        );
        let (dirty, git_dir) =
            tokio::try_join!(at_top.dirty_paths(), at_worktree.path("--git-dir"))?;
        let mut warnings = Vec::new();
        if !dirty.is_empty() {
            warnings.push(format!(
                "the worktree starts from HEAD, without your uncommitted changes to {}",
                some_of(&dirty)
            ));
        }
        if self.path.join(".gitmodules").exists() {
            warnings.push("submodules are not checked out in the worktree".to_owned());
        }
        self.admin = git_dir
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Ok(warnings)
    }

    /// Git in this worktree, reached through the user's repository. Refuses if that would run a new program.
    pub async fn open(&self, project: &Git) -> Result<OpenWorktree<'_>> {
        let git_dir = project
            .path("--git-common-dir")
            .await?
            .join("worktrees")
            .join(&self.admin);
        let git = project
            .at(&self.path)
            .with("GIT_DIR", &git_dir)
            .with("GIT_WORK_TREE", &self.path);
        if programs(&git).await? == self.programs {
            return Ok(OpenWorktree {
                record: self,
                git,
                git_dir,
            });
        }
        Err(ErrorKind::NotAllowed
            .because(
                "the repository's filters or merge drivers changed after the worktree was made, and Git would run them",
            )
            .with_hint(format!(
                "See `git config --get-regexp '^(filter|merge)'`. Undo that, or commit by hand in {}.",
                self.path.display()
            )))
    }

    /// The last commit on the ticket's branch, if that still exists.
    pub async fn tip(&self, project: &Git) -> Result<Option<String>> {
        project
            .ask(&[
                "rev-parse",
                "--verify",
                "--quiet",
                &format!("refs/heads/{}", self.branch),
            ])
            .await
    }

    /// Removes the worktree and its branch, whatever they hold.
    pub async fn remove(&self, project: &Git) -> Result<()> {
        // A half-deleted worktree would look like one in which the worker had deleted files.
        let doomed = self.path.with_added_extension("removing");
        let doing = format!("cannot remove {}", self.path.display());
        if self.path.exists() {
            std::fs::rename(&self.path, &doomed).or_fail(ErrorKind::Store, &doing)?;
        }
        project
            .ask(&[
                "worktree",
                "remove",
                "--force",
                "--force",
                &self.path.to_string_lossy(),
            ])
            .await?;
        project
            .ask(&["branch", "--quiet", "-D", &self.branch])
            .await?;
        if doomed.exists() {
            tokio::fs::remove_dir_all(doomed)
                .await
                .or_fail(ErrorKind::Store, doing)?;
        }
        Ok(())
    }

    /// Points the worktree at a repository that has moved.
    pub async fn repair(&self, project: &Git) -> Result<()> {
        if self.path.exists() {
            project
                .run(&["worktree", "repair", &self.path.to_string_lossy()])
                .await?;
        }
        Ok(())
    }
}

async fn programs(git: &Git) -> Result<String> {
    Ok(digest(
        git.ask(&["config", "--get-regexp", PROGRAM_SETTINGS])
            .await?
            .unwrap_or_default(),
    ))
}
