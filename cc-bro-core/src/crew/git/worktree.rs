//! A ticket's own branch and worktree.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Git, copy_index};
use crate::crew::{Worktree, digest, home};
use crate::{Context, ErrorKind, Result};

/// The settings through which adding or merging a file runs a program.
const PROGRAM_SETTINGS: &str = r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::crew) struct WorktreeRecord {
    pub path: PathBuf,
    pub branch: String,
    /// The commit that it began from.
    pub base: String,
    /// The project's directory within the repository.
    prefix: PathBuf,
    /// The name of its directory under `.git/worktrees`. Its own `.git` file is within the worker's reach.
    admin: String,
    /// A digest of the repository's [`PROGRAM_SETTINGS`] before any worker ran here.
    programs: String,
}

/// A worktree's files, as a tree in the user's repository.
pub(in crate::crew) struct Work {
    pub head: String,
    pub tree: String,
    /// Whether the files differ from `head`.
    pub uncommitted: bool,
}

impl WorktreeRecord {
    /// `git` is in the project's directory. What the worktree lacks is added to `warnings`.
    pub async fn create(git: &Git, parent: &Path, ticket: &str, warnings: &mut Vec<String>) -> Result<Self> {
        let refuse = |cause: String, hint: &str| {
            ErrorKind::Invalid.because(format!("cannot make a worktree: {cause}")).with_hint(hint)
        };
        let place = git.dir.display();
        let top = git.top().await?.ok_or_else(|| {
            refuse(
                format!("{place} is not in a Git repository"),
                "Run `git init` and commit, or leave out `--worktree`.",
            )
        })?;
        let base = git.head().await?.ok_or_else(|| {
            refuse("the repository has no commit yet".into(), "Commit something, or leave out `--worktree`.")
        })?;
        let prefix = git.dir.strip_prefix(&top).unwrap_or(Path::new("")).to_owned();
        let committed = format!("{base}:{}", prefix.display());
        if git.ask(&["cat-file", "-e", &committed]).await?.is_none() {
            return Err(refuse(format!("nothing in {place} is committed"), "Commit it, or leave out `--worktree`."));
        }
        let branch = format!("cc-bro/{ticket}");
        let reference = format!("refs/heads/{branch}");
        if git.ask(&["check-ref-format", &reference]).await?.is_none() {
            return Err(refuse(format!("Git does not allow a branch named {branch}"), "Use another ticket name."));
        }
        if git.ask(&["show-ref", "--verify", "--quiet", &reference]).await?.is_some() {
            return Err(refuse(
                format!("the branch {branch} exists"),
                "Use another ticket name, or delete that branch.",
            ));
        }
        let dir = home::scratch_dir(parent, &format!("{ticket}-"))?;
        let path = dir.path().to_owned();
        let added = git.run(&["worktree", "add", "--quiet", "-b", &branch, &path.to_string_lossy(), &base]).await;
        if let Err(error) = added {
            git.ask(&["update-ref", "-d", &reference, &base]).await?;
            return Err(error);
        }
        let (at_top, at_worktree) = (git.at(&top), git.at(&path));
        let (dirty, git_dir, programs) =
            tokio::try_join!(at_top.dirty_paths(), at_worktree.path("--git-dir"), programs(git))?;
        if !dirty.is_empty() {
            warnings.push(format!(
                "the worktree starts from HEAD, without your uncommitted changes to {}",
                some_of(&dirty)
            ));
        }
        if path.join(".gitmodules").exists() {
            warnings.push("submodules are not checked out in the worktree".to_owned());
        }
        let admin = git_dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { path: dir.keep(), branch, base, prefix, admin, programs })
    }

    /// The project's directory in this worktree.
    pub fn dir(&self) -> PathBuf {
        self.path.iter().chain(&self.prefix).collect()
    }

    pub fn public(&self) -> Worktree {
        Worktree { path: self.path.clone(), branch: self.branch.clone() }
    }

    /// Git in this worktree, reached through the user's repository. Refuses if that would run a new program.
    pub async fn git(&self, project: &Git) -> Result<Git> {
        let git =
            project.at(&self.path).with("GIT_DIR", self.git_dir(project).await?).with("GIT_WORK_TREE", &self.path);
        if programs(&git).await? == self.programs {
            return Ok(git);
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

    async fn git_dir(&self, project: &Git) -> Result<PathBuf> {
        Ok(project.path("--git-common-dir").await?.join("worktrees").join(&self.admin))
    }

    /// Writes the files to the repository's objects. No ref and no index changes.
    pub async fn work(&self, project: &Git) -> Result<Work> {
        let (git, git_dir) = (self.git(project).await?, self.git_dir(project).await?);
        self.require_settled(&git, &git_dir).await?;
        let scratch = home::scratch_dir(self.path.parent().unwrap_or(&self.path), ".index-")?;
        let index = scratch.path().join("index");
        copy_index(&git_dir.join("index"), &index).context(ErrorKind::Invalid, "cannot read the worktree's index")?;
        let git = git.with("GIT_INDEX_FILE", index);
        let stale = git.stale_files(None, false).await?;
        let mut nested: Vec<String> =
            stale.iter().filter(|file| file.is_repository()).map(|file| file.display()).collect();
        let staged = git.list(&["ls-files", "-z", "--stage"]).await?;
        let submodules = staged.iter().filter_map(|entry| Some(entry.strip_prefix("160000 ")?.split_once('\t')?.1));
        let has_files = |path: &&str| self.path.join(path).read_dir().is_ok_and(|mut entries| entries.next().is_some());
        nested.extend(submodules.filter(has_files).map(Into::into));
        if !nested.is_empty() {
            return Err(ErrorKind::Invalid
                .because(format!(
                    "the worktree has files in a submodule or nested repository, which a commit would leave out: {}",
                    some_of(&nested)
                ))
                .with_hint(format!("In {}, save what you need from there and empty it.", self.path.display())));
        }
        let tree = git.write_tree(&stale).await?;
        let head = git.run(&["rev-parse", "--verify", "HEAD^{commit}"]).await?;
        Ok(Work { uncommitted: git.run(&["rev-parse", &format!("{head}^{{tree}}")]).await? != tree, head, tree })
    }

    /// Half way through a merge or a rebase, the files hold conflict markers and lack later commits.
    async fn require_settled(&self, git: &Git, git_dir: &Path) -> Result<()> {
        let (branch, place) = (&self.branch, self.path.display());
        let under_way = ["MERGE_HEAD", "rebase-merge", "rebase-apply"].iter().any(|sign| git_dir.join(sign).exists());
        if under_way || !git.list(&["ls-files", "-z", "--unmerged"]).await?.is_empty() {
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

    /// The last commit on the ticket's branch, if that still exists.
    pub async fn tip(&self, project: &Git) -> Result<Option<String>> {
        project.ask(&["rev-parse", "--verify", "--quiet", &format!("refs/heads/{}", self.branch)]).await
    }

    /// Removes the worktree and its branch, whatever they hold.
    pub async fn remove(&self, project: &Git) -> Result<()> {
        // A half-deleted worktree would look like one in which the worker had deleted files.
        let doomed = self.path.with_added_extension("removing");
        let doing = format!("cannot remove {}", self.path.display());
        if self.path.exists() {
            std::fs::rename(&self.path, &doomed).context(ErrorKind::Store, &doing)?;
        }
        project.ask(&["worktree", "remove", "--force", &self.path.to_string_lossy()]).await?;
        project.ask(&["branch", "--quiet", "-D", &self.branch]).await?;
        if doomed.exists() {
            tokio::fs::remove_dir_all(doomed).await.context(ErrorKind::Store, doing)?;
        }
        Ok(())
    }

    /// Points the worktree at a repository that has moved.
    pub async fn repair(&self, project: &Git) -> Result<()> {
        if self.path.exists() {
            project.run(&["worktree", "repair", &self.path.to_string_lossy()]).await?;
        }
        Ok(())
    }
}

async fn programs(git: &Git) -> Result<String> {
    Ok(digest(git.ask(&["config", "--get-regexp", PROGRAM_SETTINGS]).await?.unwrap_or_default()))
}

/// The first few paths, for a message.
pub(in crate::crew) fn some_of(paths: &[String]) -> String {
    const SHOWN: usize = 20;
    let rest = paths.len().checked_sub(SHOWN + 1).map(|more| format!(" and {} more", more + 1));
    paths[..paths.len().min(SHOWN)].join(", ") + &rest.unwrap_or_default()
}
