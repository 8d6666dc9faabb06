//! Notes about workers that a manager proposes and only a person accepts.

use serde::{Deserialize, Serialize};

use super::Project;
use super::store::Document;
use crate::{ErrorKind, Remedy, Result};

const MAX_NOTE_BYTES: usize = 1000;
const MAX_PROPOSALS: usize = 100;

/// A proposed note. It reaches no roster or receipt until it is accepted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Note {
    /// Its number in the project.
    pub id: u32,
    /// The worker that it is about.
    pub worker: String,
    /// What it says.
    pub text: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Proposals {
    last_id: u32,
    open: Vec<Note>,
}

impl Document for Proposals {
    const KIND: &'static str = "notes";
}

impl Project {
    /// Proposes a note about a worker, for the user to accept or dismiss.
    pub fn propose_note(&self, worker: &str, text: &str) -> Result<Note> {
        self.crew.engine.worker(worker)?;
        let text = text.trim();
        let add = |proposals: &mut Proposals| {
            if text.is_empty()
                || text.len() > MAX_NOTE_BYTES
                || proposals.open.len() >= MAX_PROPOSALS
            {
                return Err(ErrorKind::Invalid
                    .because(format!(
                        "a note has 1 to {MAX_NOTE_BYTES} bytes, and at most {MAX_PROPOSALS} may be waiting"
                    ))
                    .with_remedy(Remedy::ListNotes));
            }
            proposals.last_id += 1;
            let note = Note {
                id: proposals.last_id,
                worker: worker.to_owned(),
                text: text.to_owned(),
            };
            proposals.open.push(note.clone());
            Ok(note)
        };
        self.crew
            .engine
            .state()
            .store
            .durably(|store| store.edit_document(&self.id.to_string(), add))
    }

    /// The notes that wait for a decision.
    pub fn proposed_notes(&self) -> Result<Vec<Note>> {
        let proposals: Option<Proposals> = self
            .crew
            .engine
            .state()
            .store
            .document(&self.id.to_string())?;
        Ok(proposals.unwrap_or_default().open)
    }

    /// Adds a proposed note to the setting `workers.<ID>.note`.
    pub fn accept_note(&self, id: u32) -> Result<Note> {
        let note = self.proposed_note(id)?;
        let earlier = self.settings()?.of_worker(&note.worker, "note");
        let text = earlier.map_or_else(
            || note.text.clone(),
            |earlier| format!("{earlier}\n{}", note.text),
        );
        self.config()
            .set(&format!("workers.{}.note", note.worker), text)?;
        self.dismiss_note(id)
    }

    /// Discards a proposed note.
    pub fn dismiss_note(&self, id: u32) -> Result<Note> {
        self.crew.refuse_worker("decide on notes")?;
        let note = self.proposed_note(id)?;
        self.crew.engine.state().store.edit_document(
            &self.id.to_string(),
            |proposals: &mut Proposals| {
                proposals.open.retain(|open| open.id != id);
                Ok(note)
            },
        )
    }

    fn proposed_note(&self, id: u32) -> Result<Note> {
        let missing = || {
            ErrorKind::NotFound
                .because(format!("no note {id} is waiting"))
                .with_remedy(Remedy::ListNotes)
        };
        self.proposed_notes()?
            .into_iter()
            .find(|note| note.id == id)
            .ok_or_else(missing)
    }
}
