//! Turning the library's remedies into hints that name commands.

mod wording;

use cc_bro_core::crew::Ticket;
use cc_bro_core::crew::roster::Roster;
use cc_bro_core::{Error, TurnResult};

/// An answer that may hold errors.
pub trait Advise: Sized {
    /// Words the hint of each error for the command line.
    fn advise(&mut self);

    /// Like [`advise`](Self::advise), by value.
    fn advised(mut self) -> Self {
        self.advise();
        self
    }
}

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
        self.error.advise();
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
