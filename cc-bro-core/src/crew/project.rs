//! Setting up and finding projects.

use std::path::{Path, PathBuf};

use serde_json::json;
use tokio::sync::OwnedMutexGuard;

use super::names::nearest;
use super::store::{ProjectId, TicketRecord};
use super::{Crew, git, settings};
use crate::{ErrorKind, Remedy, Result, ResultExt};

/// A directory in which some workers are allowed, and its tickets. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Project {
    pub(super) crew: Crew,
    pub(super) id: ProjectId,
    root: PathBuf,
}

/// # Projects
impl Crew {
    /// Makes `dir` a project in which exactly the workers in `allow` may run, or sets the allowlist of the project
    /// that it is in. A repository nested in a project becomes a project of its own. Nothing is written to `dir`.
    pub async fn init(
        &self,
        dir: impl AsRef<Path>,
        allow: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Project> {
        let root = canonical(dir.as_ref())?;
        let allow: Vec<String> = allow.into_iter().map(|id| id.as_ref().to_owned()).collect();
        let mut changes = self.config().admit([("allow".to_owned(), json!(allow))])?;
        let _one_at_a_time = self.engine.locks.hold("projects").await;
        let nested = |project: &Project| {
            root.ancestors()
                .take_while(|dir| dir.starts_with(&project.root) && *dir != project.root)
                .any(git::is_top)
        };
        let project = match self.find(&root)?.filter(|project| !nested(project)) {
            Some(project) => project,
            None => {
                let id = self
                    .engine
                    .state()
                    .store
                    .durably(|store| store.put_project(None, utf8(&root)?))?;
                Project {
                    crew: self.clone(),
                    id,
                    root,
                }
            }
        };
        if project
            .settings()?
            .default_worker
            .as_ref()
            .is_some_and(|id| !allow.contains(id))
        {
            changes.push(("default_worker".to_owned(), json!(null)));
        }
        self.engine
            .change_settings(|store| settings::write(store, project.id, changes))?;
        project.probe_ahead(&allow).await;
        Ok(project)
    }

    /// The project that `dir` is in. A ticket's worktree counts as being in its project.
    pub fn project(&self, dir: impl AsRef<Path>) -> Result<Project> {
        let dir = canonical(dir.as_ref())?;
        if let Some(project) = self.find(&dir)? {
            return Ok(project);
        }
        let vanished = self
            .projects()?
            .into_iter()
            .rfind(|project| !project.root.exists());
        let remedy = match vanished {
            Some(old) => Remedy::InitOrRelocate {
                from: old.root.display().to_string(),
            },
            None => Remedy::Init,
        };
        Err(ErrorKind::NotFound
            .because(format!("{} is not in a cc-bro project", dir.display()))
            .with_remedy(remedy))
    }

    /// Every project, in order of path.
    pub fn projects(&self) -> Result<Vec<Project>> {
        let projects = self.engine.state().store.projects()?;
        Ok(projects
            .into_iter()
            .map(|(id, root)| Project {
                crew: self.clone(),
                id,
                root,
            })
            .collect())
    }

    /// Records that the project which was at `from` is now at `to`, with its tickets, settings and worktrees.
    pub async fn relocate(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<Project> {
        self.refuse_worker("move a project")?;
        let (from, root) = (formerly_canonical(from.as_ref()), canonical(to.as_ref())?);
        let _one_at_a_time = self.engine.locks.hold("projects").await;
        let projects = self.projects()?;
        if projects.iter().any(|project| project.root == root) {
            let error =
                ErrorKind::Invalid.because(format!("{} is already a project", root.display()));
            return Err(
                error.with_hint("Move the directory to a path that is not, and run this there.")
            );
        }
        let Some(old) = projects.iter().find(|project| project.root == from) else {
            let known = nearest(
                &from.to_string_lossy(),
                projects.iter().filter_map(|project| project.root.to_str()),
            );
            let error = ErrorKind::NotFound
                .because(format!("there was no project at {}{known}", from.display()));
            return Err(
                error.with_hint("Give the path that it had, and use the same home  as then.")
            );
        };
        self.engine
            .state()
            .store
            .durably(|store| store.put_project(Some(old.id), utf8(&root)?))?;
        let project = Project {
            root,
            ..old.clone()
        };
        let tickets = self.engine.state().store.tickets(project.id, None, None)?;
        for worktree in tickets.iter().filter_map(TicketRecord::own_worktree) {
            worktree.repair(&project.git()).await?;
        }
        // This points the stored snapshots at the repository's new place.
        project.snapshots().forget(&project.root);
        project.snapshots().take(&project.root).await?;
        Ok(project)
    }

    fn find(&self, dir: &Path) -> Result<Option<Project>> {
        let owner = self.engine.home.owner_of(dir);
        let holds =
            |project: &Project| owner.map_or(dir.starts_with(&project.root), |id| id == project.id);
        // In order of path, the innermost project comes last.
        Ok(self.projects()?.into_iter().rfind(holds))
    }
}

impl Project {
    /// The project's top directory, which is where its workers run.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The directory under which the copies of its attachments are kept.
    pub fn attachments_dir(&self) -> PathBuf {
        self.crew.engine.home.project_path(self.id, "attachments")
    }

    /// The crew that it belongs to.
    pub fn crew(&self) -> &Crew {
        &self.crew
    }

    pub(super) fn settings(&self) -> Result<std::sync::Arc<settings::Settings>> {
        self.crew.engine.settings(self.id)
    }

    pub(super) fn git(&self) -> git::Git {
        git::Git::new(&self.crew.env, &self.root)
    }

    pub(super) fn snapshots(&self) -> git::Snapshots {
        git::Snapshots::new(&self.crew.engine, self.id, &self.crew.env)
    }

    /// The directory in which a ticket's worker runs.
    pub(super) fn checkout(&self, ticket: &TicketRecord) -> PathBuf {
        ticket
            .worktree
            .as_ref()
            .map_or_else(|| self.root.clone(), git::WorktreeRecord::dir)
    }

    /// Keeps messages, merges and clean-ups of one ticket from interleaving.
    pub(super) async fn hold_ticket(&self, name: &str) -> OwnedMutexGuard<()> {
        self.crew
            .engine
            .locks
            .hold(format!("ticket {} {name}", self.id))
            .await
    }

    /// Git does not expect two commands to add, remove or merge worktrees at once.
    pub(super) async fn hold_repository(&self) -> OwnedMutexGuard<()> {
        self.crew
            .engine
            .locks
            .hold(format!("repository {}", self.id))
            .await
    }

    pub(super) fn ticket(&self, name: &str) -> Result<TicketRecord> {
        let state = self.crew.engine.state();
        if let Some(ticket) = state.store.ticket_named(self.id, name)? {
            return Ok(ticket);
        }
        let recent = state.store.tickets(self.id, None, Some(200))?;
        let similar = nearest(name, recent.iter().map(|ticket| ticket.name.as_str()));
        let remedy = if recent.is_empty() {
            Remedy::StartTicket
        } else {
            Remedy::ListTickets
        };
        Err(ErrorKind::NotFound
            .because(format!(
                "there is no ticket {name:?} in this project{similar}"
            ))
            .with_remedy(remedy))
    }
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
    let resolved = || {
        Some(
            std::path::absolute(dir)
                .ok()?
                .parent()?
                .canonicalize()
                .ok()?
                .join(dir.file_name()?),
        )
    };
    resolved().unwrap_or_else(|| dir.to_owned())
}

/// Workers' protocols are JSON, which has no way to name any other path.
fn utf8(path: &Path) -> Result<&str> {
    let error = || ErrorKind::Invalid.because(format!("{} is not valid UTF-8", path.display()));
    path.to_str()
        .ok_or_else(|| error().with_hint("Rename the directory."))
}
