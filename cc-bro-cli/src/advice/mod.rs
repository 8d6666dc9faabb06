//! Turning the library's remedies into hints that name commands.

mod wording;

use std::collections::BTreeMap;

use cc_bro_core::crew::roster::Roster;
use cc_bro_core::crew::{self, Ticket};
use cc_bro_core::transport::Actions;
use cc_bro_core::{Error, TurnResult};
use serde_json::Value;

/// Every answer and update passes through this. One that holds no [`Error`] has an empty `impl`.
pub trait Advise: Sized {
    /// Words the hint of each error for the command line.
    fn advise(&mut self) {}

    /// Like [`advise`](Self::advise), by value.
    fn advised(mut self) -> Self {
        self.advise();
        self
    }
}

impl Advise for () {}
impl Advise for Actions {}
impl Advise for BTreeMap<String, Value> {}
impl Advise for String {}
impl Advise for Value {}
impl Advise for crew::Cleaned {}
impl Advise for crew::Diff {}
impl Advise for crew::Note {}
impl Advise for crew::Receipt {}
impl Advise for crew::Setting {}
impl Advise for crew::TicketList {}
impl Advise for crew::TicketSummary {}
impl Advise for crew::Trial {}
impl Advise for crew::TrialStep {}
impl Advise for crew::Update {}

impl Advise for Error {
    fn advise(&mut self) {
        self.reword_remedy(wording::wording);
    }
}

impl<T: Advise> Advise for Option<T> {
    fn advise(&mut self) {
        if let Some(value) = self {
            value.advise();
        }
    }
}

impl<T: Advise> Advise for Vec<T> {
    fn advise(&mut self) {
        for value in self {
            value.advise();
        }
    }
}

impl Advise for TurnResult {
    fn advise(&mut self) {
        self.hint = self.remedy().as_ref().map(wording::wording);
        self.error.advise();
        if let Some(check) = &mut self.check {
            check.hint = check.remedy.as_ref().map(wording::wording);
        }
    }
}

impl Advise for Ticket {
    fn advise(&mut self) {
        self.turns.advise();
    }
}

impl Advise for Roster {
    fn advise(&mut self) {
        for details in self.workers.iter_mut().flat_map(|row| &mut row.details) {
            details.error.advise();
        }
    }
}
