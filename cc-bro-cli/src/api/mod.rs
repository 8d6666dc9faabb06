//! The calls that the command line, the board and the MCP server make.

mod answer;

use std::path::PathBuf;
use std::time::Duration;

pub use answer::answer;
use cc_bro_core::crew::roster::RosterQuery;
use cc_bro_core::crew::{ListQuery, Receipt};
use cc_bro_core::transport::Actions;
use cc_bro_core::{Error, ErrorKind, Message, Result, ResultExt};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Call {
    Init {
        allow: Option<Vec<String>>,
        default_worker: Option<String>,
        moved_from: Option<PathBuf>,
    },
    Project,
    Projects,
    Roster {
        query: RosterQuery,
        global: bool,
    },
    Say {
        name: String,
        message: Box<Message>,
    },
    Review {
        name: String,
        request: Box<Message>,
    },
    Retry {
        name: String,
    },
    /// After the timeout, the answer is the first turn as it stands.
    Wait {
        turns: Vec<(String, Option<u32>)>,
        timeout: Option<Duration>,
        follow: bool,
    },
    Watch {
        name: Option<String>,
    },
    Show {
        name: String,
        all: bool,
    },
    List(ListQuery),
    Diff {
        name: String,
        turn: Option<u32>,
    },
    Stop {
        name: String,
    },
    Done {
        name: String,
    },
    Merge {
        name: String,
    },
    Clean {
        dry_run: bool,
    },
    Note {
        worker: String,
        text: String,
    },
    Notes,
    DecideNote {
        id: u32,
        accept: bool,
    },
    Settings {
        global: bool,
    },
    Setting {
        key: String,
        global: bool,
    },
    /// `null` unsets a key.
    Configure {
        changes: Vec<(String, Value)>,
        revision: Option<String>,
        global: bool,
    },
    Validate {
        id: String,
        definition: Value,
    },
    Trial {
        id: String,
        definition: Value,
        model: Option<String>,
    },
    SaveWorker {
        id: String,
        definition: Value,
    },
    RemoveWorker {
        id: String,
    },
    Definition {
        id: String,
    },
    SavedWorkers,
    Presets {
        prefix: String,
    },
    Actions {
        id: String,
    },
}

impl Call {
    /// Whether it changes nothing, and so may be dropped half way or sent again.
    pub fn only_reads(&self) -> bool {
        matches!(
            self,
            Self::Project
                | Self::Projects
                | Self::Roster { .. }
                | Self::Wait { .. }
                | Self::Watch { .. }
                | Self::Show { .. }
                | Self::List(_)
                | Self::Diff { .. }
                | Self::Notes
                | Self::Settings { .. }
                | Self::Setting { .. }
                | Self::Validate { .. }
                | Self::Definition { .. }
                | Self::SavedWorkers
                | Self::Presets { .. }
                | Self::Actions { .. }
        )
    }
}

/// The tickets that `ls` lists.
pub fn list_query(all: bool, limit: Option<usize>) -> ListQuery {
    let usual = if all {
        ListQuery::ALL
    } else {
        ListQuery::default()
    };
    limit.map_or(usual, |limit| {
        usual.limit(if limit == 0 { usize::MAX } else { limit })
    })
}

/// The call that `roster` makes.
pub fn roster_call(worker: Option<String>, full: bool, refresh: bool) -> Call {
    let mut query = RosterQuery::default();
    (query.worker, query.full, query.refresh) = (worker, full, refresh);
    query.into()
}

impl From<RosterQuery> for Call {
    fn from(query: RosterQuery) -> Self {
        Self::Roster {
            query,
            global: false,
        }
    }
}

/// An error while waiting for an accepted message. It must not read as a refusal, or as advice to send it again.
pub fn failed_after(receipt: &Receipt, error: Error) -> Error {
    let (name, turn) = (&receipt.name, receipt.turn);
    let kind = if error.kind == ErrorKind::Store {
        ErrorKind::Store
    } else {
        ErrorKind::Internal
    };
    kind.because(format!(
        "the message was accepted as turn {turn} of {name}, but waiting for it failed: {error}"
    ))
    .with_hint(format!(
        "Do not send it again. Once that is mended, run `cc-bro wait {name} {turn}`."
    ))
}

/// One of a worker's own commands.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Login,
    Install,
    Upgrade,
}

impl Action {
    pub fn of(self, actions: Actions) -> Vec<String> {
        match self {
            Self::Login => actions.login,
            Self::Install => actions.install,
            Self::Upgrade => actions.upgrade,
        }
    }
}

pub fn to_json(value: impl Serialize) -> Result<String> {
    serde_json::to_string(&value).or_fail(ErrorKind::Internal, "cannot write JSON")
}
