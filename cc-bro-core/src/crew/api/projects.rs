//! Setting up, finding and moving projects.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Crew, Project};
use crate::crew::git::Checkout;
use crate::crew::model::ProjectId;
use crate::crew::model::names::nearest;
use crate::crew::store::{Store, TicketRecord};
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
            Some(project) => project,
            None => {
                let usual_root = in_main_checkout(&root);
                let id = self
                    .engine
                    .store
                    .lock()
                    .commit(|store| store.put_project(None, utf8(&usual_root)?))?;
                Project {
                    root,
                    ..self.project_at(id, usual_root)
                }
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

    /// The project that `dir` is in.
    ///
    /// Every worktree of its repository counts, a ticket's too. A repository nested in it does not.
    /// Outside any project, the error is `NotFound`.
    pub fn project(&self, dir: impl AsRef<Path>) -> Result<Project> {
        let dir = canonical(dir.as_ref())?;
        if let Some(mut project) = self.find(&dir)? {
            project.is_found_from_below = dir != project.root;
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
        // The store changes last, so that after a failure here all of this can be done again.
        let repo = project.repo()?;
        let tickets = project.store().tickets(project.id, None, None)?;
        if repo.checkout().is_ok() {
            for worktree in tickets.iter().filter_map(TicketRecord::own_worktree) {
                repo.repair_worktree(worktree).await?;
            }
            repo.forget(&from);
            repo.open_shadow().await?;
        }
        let record_move = |store: &Store| {
            for ticket in &tickets {
                if let Some(inside) = ticket
                    .dir
                    .as_ref()
                    .and_then(|dir| dir.strip_prefix(&from).ok())
                {
                    store.edit_ticket(ticket.id, |it| it.dir = Some(project.root.join(inside)))?;
                }
            }
            store.put_project(Some(project.id), path)
        };
        self.engine.store.write(record_move).await?;
        Ok(project)
    }

    fn project_at(&self, id: ProjectId, root: PathBuf) -> Project {
        Project {
            crew: self.clone(),
            id,
            usual_root: root.clone(),
            is_found_from_below: false,
            root,
        }
    }

    fn find(&self, dir: &Path) -> Result<Option<Project>> {
        let mut projects = self.projects()?.into_iter();
        if let Some(owner) = self.engine.home.owner_of(dir) {
            return Ok(projects.find(|project| project.id == owner));
        }
        let checkout = Checkout::containing(dir);
        let found = projects.filter_map(|mut project| {
            project.root = root_in(checkout.as_ref(), &project.usual_root)?;
            dir.starts_with(&project.root).then_some(project)
        });
        // The innermost wins and, of two in one repository, the one from this checkout.
        Ok(found.max_by_key(|it| (it.root.iter().count(), it.root == it.usual_root)))
    }
}

/// Where the project at `root` is in `checkout`, if both are in one repository or both in none.
fn root_in(checkout: Option<&Checkout>, root: &Path) -> Option<PathBuf> {
    match (checkout, Checkout::containing(root)) {
        (None, None) => Some(root.to_owned()),
        (Some(here), Some(there)) if here.common_dir == there.common_dir && root.exists() => {
            Some(here.top.iter().chain(there.prefix_of(root)).collect())
        }
        _ => None,
    }
}

/// The same directory in its repository's main checkout, which outlives any other, if it is there.
fn in_main_checkout(dir: &Path) -> PathBuf {
    if let Some(checkout) = Checkout::containing(dir)
        && let Some(top) = checkout.main_top()
    {
        let twin: PathBuf = top.iter().chain(checkout.prefix_of(dir)).collect();
        if Checkout::containing(&twin).is_some_and(|main| main.top == top) && twin.is_dir() {
            return twin;
        }
    }
    dir.to_owned()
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
