//! `cc-bro notes`

use cc_bro_core::Result;
use cc_bro_core::crew::Note;
use serde::{Deserialize, Serialize};

use crate::advice::Advise;
use crate::app::{App, Command, require_terminal};
use crate::mcp::Tool;
use crate::output::{Exit, one_line};
use crate::render::table;
use crate::request::{Context, Mode, Request};

/// List the proposed notes, or decide on one in a terminal
#[derive(clap::Args)]
#[command(after_help = example!("notes --accept 1"))]
pub struct Notes {
    /// Add this note to its worker's
    #[arg(long, value_name = "N", conflicts_with = "dismiss")]
    accept: Option<u32>,
    /// Discard this note
    #[arg(long, value_name = "N")]
    dismiss: Option<u32>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ListNotes;

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct NoteList {
    notes: Vec<Note>,
}

impl Advise for NoteList {}

impl Request for ListNotes {
    type Answer = NoteList;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<NoteList> {
        let notes = context.project()?.proposed_notes()?;
        Ok(NoteList { notes })
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct DecideNote {
    id: u32,
    accept: bool,
}

impl Request for DecideNote {
    type Answer = Note;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Note> {
        let project = context.project()?;
        if self.accept {
            project.accept_note(self.id)
        } else {
            project.dismiss_note(self.id)
        }
    }
}

impl Command for Notes {
    const TOOL: Option<Tool> = None;

    fn run(self, app: &App) -> Result<Exit> {
        let Some(id) = self.accept.or(self.dismiss) else {
            return app.show(ListNotes, render);
        };
        let accept = self.accept.is_some();
        if accept {
            let hint = "A person can accept it in a terminal, or on the board: `cc-bro ui`.";
            require_terminal("accepting a note", hint)?;
        }
        let verb = if accept { "Accepted" } else { "Dismissed" };
        app.show(DecideNote { id, accept }, |note| {
            format!("{verb} the note about {}.", note.worker)
        })
    }
}

fn render(list: NoteList) -> String {
    if list.notes.is_empty() {
        return "No notes are waiting.".into();
    }
    let row = |note: &Note| {
        [
            note.id.to_string(),
            one_line(&note.worker, 1000),
            one_line(&note.text, 1000),
        ]
    };
    let rows: Vec<_> = list.notes.iter().map(row).collect();
    table(["N", "WORKER", "NOTE"], &rows)
}
