//! Settings, and the notes that can become settings.

use cc_bro_core::Result;
use cc_bro_core::crew::{Note, Setting};
use cc_bro_core::json::items;
use serde_json::Value;

use super::{App, require_terminal};
use crate::api::Call;
use crate::args::ConfigAction;
use crate::output::{Exit, one_line};
use crate::render::{table, value};

impl App {
    pub(super) fn config(&self, action: ConfigAction, global: bool) -> Result<Exit> {
        let (key, new) = match action {
            ConfigAction::Get { key: None } => {
                return self.show(Call::Settings { global }, all_settings);
            }
            ConfigAction::Get { key: Some(key) } => {
                return self.show(Call::Setting { key, global }, |it: Setting| {
                    value(&it.value)
                });
            }
            ConfigAction::Set { key, value } => (key, value.into()),
            ConfigAction::Unset { key } => (key, Value::Null),
        };
        self.client.call(Call::Configure {
            changes: vec![(key.clone(), new)],
            revision: None,
            global,
        })?;
        self.show(Call::Setting { key, global }, |it: Setting| {
            format!("{} = {}", it.key, value(&it.value))
        })
    }

    pub(super) fn note(&self, worker: String, text: String) -> Result<Exit> {
        self.show(Call::Note { worker, text }, |note: Note| {
            format!("Proposed. The user can accept it on the board, or with `cc-bro notes --accept {}`.", note.id)
        })
    }

    pub(super) fn notes(&self, accept: Option<u32>, dismiss: Option<u32>) -> Result<Exit> {
        let Some(id) = accept.or(dismiss) else {
            return self.show(Call::Notes, proposals);
        };
        if accept.is_some() {
            require_terminal(
                "accepting a note",
                "A person can accept it in a terminal, or on the board: `cc-bro ui`.".into(),
            )?;
        }
        let verb = if accept.is_some() {
            "Accepted"
        } else {
            "Dismissed"
        };
        self.show(
            Call::DecideNote {
                id,
                accept: accept.is_some(),
            },
            |note: Note| format!("{verb} the note about {}.", note.worker),
        )
    }
}

fn all_settings(answer: Value) -> String {
    let row = |(key, it): (&String, &Value)| {
        [
            one_line(key, 80),
            one_line(&value(it), 60),
            value(&answer["sources"][key]),
        ]
    };
    table(
        ["KEY", "VALUE", "FROM"],
        &answer["settings"]
            .as_object()
            .into_iter()
            .flatten()
            .map(row)
            .collect::<Vec<_>>(),
    )
}

fn proposals(answer: Value) -> String {
    let row = |note: &Value| ["id", "worker", "text"].map(|key| one_line(&value(&note[key]), 1000));
    match items(&answer["notes"]) {
        [] => "No notes are waiting.".into(),
        notes => table(
            ["N", "WORKER", "NOTE"],
            &notes.iter().map(row).collect::<Vec<_>>(),
        ),
    }
}
