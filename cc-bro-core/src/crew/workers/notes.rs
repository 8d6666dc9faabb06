//! Notes about workers that a manager proposes and only a person accepts.

use serde::{Deserialize, Serialize};

use crate::crew::model::ProjectId;
use crate::crew::model::settings::Shape;
use crate::crew::store::{Document, Store};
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

pub(in crate::crew) fn propose(
    store: &Store,
    project: ProjectId,
    worker: &str,
    text: &str,
) -> Result<Note> {
    let text = text.trim();
    if text.is_empty() || text.len() > MAX_NOTE_BYTES {
        return Err(ErrorKind::Invalid
            .because(format!("a note has 1 to {MAX_NOTE_BYTES} bytes"))
            .with_hint("Write a sentence or two."));
    }
    store.edit_document(&project.to_string(), |proposals: &mut Proposals| {
        if proposals.open.len() >= MAX_PROPOSALS {
            return Err(ErrorKind::Invalid
                .because(format!("at most {MAX_PROPOSALS} notes may be waiting"))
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
    })
}

pub(in crate::crew) fn waiting(store: &Store, project: ProjectId) -> Result<Vec<Note>> {
    let proposals: Option<Proposals> = store.document(&project.to_string())?;
    Ok(proposals.unwrap_or_default().open)
}

/// Removes a note from those that wait.
pub(in crate::crew) fn take(store: &Store, project: ProjectId, id: u32) -> Result<Note> {
    store.edit_document(
        &project.to_string(),
        |proposals: &mut Proposals| match proposals.open.iter().position(|note| note.id == id) {
            Some(index) => Ok(proposals.open.remove(index)),
            None => Err(ErrorKind::NotFound
                .because(format!("no note {id} is waiting"))
                .with_remedy(Remedy::ListNotes)),
        },
    )
}

/// Moves a note from those that wait to the end of its worker's `note` setting.
pub(in crate::crew) fn accept(store: &Store, project: ProjectId, id: u32) -> Result<Note> {
    let note = take(store, project, id)?;
    let text = match store.settings(project)?.of_worker(&note.worker, "note") {
        Some(earlier) => format!("{earlier}\n{}", note.text),
        None => note.text.clone(),
    };
    let key = format!("workers.{}.note", note.worker);
    let value = Shape::Text.validate(&key, text.into())?;
    store.change_settings(project, vec![(key, value)])?;
    Ok(note)
}
