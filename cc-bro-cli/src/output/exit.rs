//! The exit codes.

use std::process::ExitCode;

use cc_bro_core::ErrorKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// The work ran and did not succeed.
    Failed = 1,
    /// Nothing was changed, and no worker got the prompt.
    Refused = 2,
    TimedOut = 3,
    /// A fault in cc-bro or its store.
    Fault = 4,
    /// The turn waits for an answer.
    Asked = 5,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Store | ErrorKind::Internal => Self::Fault,
            ErrorKind::Conflict | ErrorKind::CheckFailed => Self::Failed,
            _ => Self::Refused,
        }
    }
}
