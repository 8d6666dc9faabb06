//! Setting up, finding and moving projects.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Crew, Project};
use crate::crew::git;
use crate::crew::model::ProjectId;
use crate::crew::model::names::nearest;
use crate::crew::store::TicketRecord;
use crate::{ErrorKind, Remedy, Result, ResultExt};

/// # Projects
impl Crew {
    /// Makes `dir` a project in which exactly the workers in `allow` may run.
    ///
    /// If `dir` is in a project already, this sets that project's allowlist. A repository nested in
    /// a project becomes a project of its own. Nothing is written to `dir`.
    pub async fn init(
        &self,
        dir: impl AsRef<Path>,
        allow: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Project> {
        let root = canonical(dir.as_ref())?;
        let allow: Vec<String> = allow.into_iter().map(|id| id.as_ref().to_owned()).collect();
        let mut changes = self
            .config()
            .validate([("allow".to_owned(), json!(allow))])?;
        let _guard = self.shared.locks.hold("projects").await;
        let project = match self.find(&root)? {
            Some(project) if !has_repository_between(&project.root, &root) => project,
            _ => {
                let id = self
                    .engine
                    .store
                    .lock()
                    .commit(|store| store.put_project(None, utf8(&root)?))?;
                self.project_at(id, root)
            }
        };
        if let Some(default) = &project.settings()?.default_worker
            && !allow.contains(default)
        {
            changes.push(("default_worker".to_owned(), Value::Null));
        }
        self.engine
            .store
            .write(|store| store.change_settings(project.id, changes))
            .await?;
        project.workers()?.probe_allowed().await;
        Ok(project)
    }

    /// The project that `dir` is in. A ticket's worktree counts as being in its project.
    pub fn project(&self, dir: impl AsRef<Path>) -> Result<Project> {
        let dir = canonical(dir.as_ref())?;
        if let Some(project) = self.find(&dir)? {
            return Ok(project);
        }
        let projects = self.projects()?;
        let remedy = match projects.iter().rfind(|project| !project.root.exists()) {
            Some(vanished) => Remedy::InitOrRelocate {
                from: vanished.root.display().to_string(),
            },
            None => Remedy::Init,
        };
        Err(ErrorKind::NotFound
            .because(format!("{} is not in a cc-bro project", dir.display()))
            .with_remedy(remedy))
    }

    /// Every project, in order of path.
    pub fn projects(&self) -> Result<Vec<Project>> {
        let rows = self.engine.store.lock().projects()?;
        Ok(rows
            .into_iter()
            .map(|(id, root)| self.project_at(id, root))
            .collect())
    }

    /// Records that the project at `from` is now at `to`, with its tickets, settings and worktrees.
    pub async fn relocate(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<Project> {
        self.refuse_worker("move a project")?;
        let from = formerly_canonical(from.as_ref());
        let root = canonical(to.as_ref())?;
        let _guard = self.shared.locks.hold("projects").await;
        let projects = self.projects()?;
        if projects.iter().any(|project| project.root == root) {
            return Err(ErrorKind::Invalid
                .because(format!("{} is already a project", root.display()))
                .with_hint("Move the directory to a path that is not, and run this there."));
        }
        let Some(old) = projects.iter().find(|project| project.root == from) else {
            let roots = projects.iter().filter_map(|project| project.root.to_str());
            let known = nearest(&from.to_string_lossy(), roots);
            return Err(ErrorKind::NotFound
                .because(format!("there was no project at {}{known}", from.display()))
                .with_hint("Give the path that it had, and use the same home as then."));
        };
        let project = self.project_at(old.id, root);
        let path = utf8(&project.root)?;
        self.engine
            .store
            .write(|store| store.put_project(Some(project.id), path))
            .await?;
        let tickets = project.store().tickets(project.id, None, None)?;
        for worktree in tickets.iter().filter_map(TicketRecord::own_worktree) {
            worktree.repair(&project.git()).await?;
        }
        // This points the stored snapshots at the repository's new place.
        project.snapshots().forget(&project.root);
        project.snapshots().take(&project.root).await?;
        Ok(project)
    }

    fn project_at(&self, id: ProjectId, root: PathBuf) -> Project {
        Project {
            crew: self.clone(),
            id,
            root,
        }
    }

    fn find(&self, dir: &Path) -> Result<Option<Project>> {
        let mut projects = self.projects()?.into_iter();
        if let Some(owner) = self.engine.home.owner_of(dir) {
            return Ok(projects.find(|project| project.id == owner));
        }
        // In order of path, the innermost project comes last.
        Ok(projects.rfind(|project| dir.starts_with(&project.root)))
    }
}

/// Whether `dir`, or a directory between it and `root`, is the top of a repository.
fn has_repository_between(root: &Path, dir: &Path) -> bool {
    dir.ancestors()
        .take_while(|dir| dir.starts_with(root) && *dir != root)
        .any(git::is_top)
}

fn canonical(dir: &Path) -> Result<PathBuf> {
    dir.canonicalize()
        .or_fail(
            ErrorKind::NotFound,
            format!("cannot find {}", dir.display()),
        )
        .with_hint("Go to the project's directory, and run the command there.")
}

/// The directory itself has gone, or is another by now, so only what is above it can be resolved.
fn formerly_canonical(dir: &Path) -> PathBuf {
    if let Ok(absolute) = std::path::absolute(dir)
        && let Some(Ok(parent)) = absolute.parent().map(Path::canonicalize)
        && let Some(name) = dir.file_name()
    {
        return parent.join(name);
    }
    dir.to_owned()
}

/// Workers' protocols are JSON, which has no way to name any other path.
fn utf8(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| {
        ErrorKind::Invalid
            .because(format!("{} is not valid UTF-8", path.display()))
            .with_hint("Rename the directory.")
    })
}
