//! The roster, workers that the user defines, and notes about workers.

use serde_json::Value;

use super::{Crew, Project};
use crate::Result;
use crate::crew::model::GLOBAL;
use crate::crew::workers::notes::{self, Note};
use crate::crew::workers::report::{Roster, RosterQuery};
use crate::crew::workers::{Trial, TrialStep};
use crate::transport::Actions;

/// # Workers and settings
impl Crew {
    /// The roster outside any project, under the global settings.
    pub async fn roster(&self, query: RosterQuery) -> Result<Roster> {
        let dir = self.engine.home.dir("probes")?;
        let workers = self.engine.workers.view(GLOBAL, &self.env, &dir)?;
        workers.roster(&query).await
    }

    /// Saves the worker `id`, replacing any of that ID.
    ///
    /// The ID is `prefix:name`, with the prefix of one of the factories.
    ///
    /// If its factory [needs a trial](crate::transport::Factory::needs_trial), this exact
    /// definition must have passed [one](Self::trial) in the last 15 minutes. Saving allows it
    /// nowhere, and accepted turns keep the old definition.
    pub fn save_worker(&self, id: &str, definition: &Value) -> Result<()> {
        self.refuse_worker("define workers")?;
        self.engine.workers.save(id, definition)
    }

    /// Like [`save_worker`](Self::save_worker), and returns warnings.
    ///
    /// A definition that needs no trial and declares no `state` is confined to the usual places for
    /// a CLI's state. This probes it first, and if it starts only unconfined, saves it so and
    /// warns.
    pub async fn add_worker(&self, id: &str, definition: &Value) -> Result<Vec<String>> {
        self.refuse_worker("define workers")?;
        self.engine.workers.add(&self.env, id, definition).await
    }

    /// Checks a definition without running or saving anything. The error lists every problem.
    pub fn validate_worker(&self, id: &str, definition: &Value) -> Result<()> {
        self.engine.workers.draft(id, definition)?;
        Ok(())
    }

    /// Tries a definition with real calls, which may use some of the account's allowance.
    ///
    /// In a temporary directory, a first call is given a random code and a second must recall it
    /// under the same session ID. Each media route that the definition claims then gets a generated
    /// file, whose content the reply must name. `on_step` hears of each call as it ends. Nothing
    /// that is saved changes.
    pub async fn trial(
        &self,
        id: &str,
        definition: &Value,
        model: Option<&str>,
        on_step: impl FnMut(&TrialStep) + Send,
    ) -> Result<Trial> {
        self.refuse_worker("define workers")?;
        self.engine
            .workers
            .trial(&self.env, id, definition, model, on_step)
            .await
    }

    /// The IDs of the saved workers.
    pub fn saved_workers(&self) -> Result<Vec<String>> {
        self.engine.workers.saved_ids()
    }

    /// A saved worker's definition.
    pub fn definition(&self, id: &str) -> Result<Value> {
        self.engine.workers.definition(id)
    }

    /// Removes a saved worker, and takes it out of the settings.
    ///
    /// Its tickets stay. Turns that were accepted still run, so it stays in their allowlists.
    pub fn remove_worker(&self, id: &str) -> Result<()> {
        self.refuse_worker("define workers")?;
        self.engine.workers.remove(id)
    }

    /// The commands that install a worker's CLI and sign in to it. The library never runs them.
    pub fn actions(&self, id: &str) -> Result<Actions> {
        let workers = &self.engine.workers;
        match workers.built_in(id) {
            Some(cli) => Ok(cli.descriptor.actions),
            None => Ok(workers.get(id)?.descriptor.actions),
        }
    }
}

/// # Workers and settings
impl Project {
    /// Which workers and models this project can use.
    ///
    /// No model is called, and a broken CLI spoils only its own row.
    pub async fn roster(&self, query: RosterQuery) -> Result<Roster> {
        self.workers()?.roster(&query).await
    }

    /// Proposes a note about a worker, for the user to accept or dismiss.
    pub fn propose_note(&self, worker: &str, text: &str) -> Result<Note> {
        self.engine().workers.get(worker)?;
        self.engine()
            .store
            .write_blocking(|store| notes::propose(store, self.id, worker, text))
    }

    /// The notes that wait for a decision.
    pub fn proposed_notes(&self) -> Result<Vec<Note>> {
        notes::waiting(&self.store(), self.id)
    }

    /// Adds a proposed note to the setting `workers.<ID>.note`.
    pub fn accept_note(&self, id: u32) -> Result<Note> {
        self.crew.refuse_worker("decide on notes")?;
        self.engine()
            .store
            .write_blocking(|store| notes::accept(store, self.id, id))
    }

    /// Discards a proposed note.
    pub fn dismiss_note(&self, id: u32) -> Result<Note> {
        self.crew.refuse_worker("decide on notes")?;
        self.engine()
            .store
            .write_blocking(|store| notes::take(store, self.id, id))
    }
}
