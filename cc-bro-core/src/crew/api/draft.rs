//! A worktree that no ticket owns yet. It is noted in the store first, so that no crash or error can strand it.

use serde::{Deserialize, Serialize};
use tokio::sync::OwnedMutexGuard;

use super::Project;
use crate::Result;
use crate::crew::model::WorktreeRecord;
use crate::crew::store::{Document, Store};

#[derive(Serialize, Deserialize)]
struct Note(WorktreeRecord);

impl Document for Note {
    const KIND: &'static str = "draft";
}

pub(super) struct Draft {
    pub worktree: WorktreeRecord,
    /// What the worktree lacks.
    pub warnings: Vec<String>,
    key: String,
    /// While this is held there is no other draft, so any that its next holder finds is a leftover.
    _repository: OwnedMutexGuard<()>,
}

impl Draft {
    /// Call this in the transaction that stores its ticket.
    pub fn claim(&self, store: &Store) -> Result<()> {
        store.remove_document::<Note>(&self.key)
    }
}

impl Project {
    pub(super) async fn draft_worktree(&self, ticket: &str) -> Result<Draft> {
        let (project, ticket) = (self.clone(), ticket.to_owned());
        self.crew
            .run_to_completion(async move { project.add_worktree(&ticket).await })
            .await
    }

    async fn add_worktree(&self, ticket: &str) -> Result<Draft> {
        let (_repository, engine, key) = (
            self.hold_repository().await,
            &self.crew.engine,
            self.id.to_string(),
        );
        self.discard_draft().await?;
        let parent = engine
            .home
            .dir(engine.home.project_path(self.id, "worktrees"))?;
        let mut worktree = WorktreeRecord::plan(&self.git(), &parent, ticket).await?;
        engine
            .store
            .write(|store| store.put_document(&key, &Note(worktree.clone())))
            .await?;
        match worktree.add(&self.git()).await {
            Ok(warnings) => Ok(Draft {
                worktree,
                warnings,
                key,
                _repository,
            }),
            Err(error) => {
                let _ = self.discard_draft().await;
                Err(error)
            }
        }
    }

    /// Removes the worktree of a message that was never stored. The caller holds the repository.
    pub(super) async fn discard_draft(&self) -> Result<()> {
        let (engine, key) = (&self.crew.engine, self.id.to_string());
        let Some(Note(worktree)) = engine.store.lock().document(&key)? else {
            return Ok(());
        };
        // No worker has run there, so any change or commit is the user's, and the worktree then theirs.
        let edited = self
            .git()
            .at(&worktree.path)
            .dirty_paths()
            .await
            .is_ok_and(|paths| !paths.is_empty());
        if !edited
            && worktree
                .tip(&self.git())
                .await?
                .is_none_or(|tip| tip == worktree.base)
        {
            worktree.remove(&self.git()).await?;
        }
        engine.store.lock().remove_document::<Note>(&key)
    }
}
