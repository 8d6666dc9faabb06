//! Telling the user's commands from those of a confined worker, which can reach the socket too.
//!
//! A worker can clear its environment, but it cannot open a file in the home for writing. So a
//! client takes a write lock there, on the byte at its process ID, and the runner looks for that.

use std::fs::File;
use std::io;
use std::sync::{Mutex, PoisonError};

use crate::home::CLIENTS_LOCK;
use crate::platform::{self, Accepted};

/// Closing any descriptor of the file would drop the lock, so a process opens it only once.
static LOCKED: Mutex<Option<File>> = Mutex::new(None);

/// Takes this process's lock if it can, and returns the byte that the runner is to look at.
pub fn claim() -> Option<u32> {
    let byte = std::process::id();
    lock(byte).ok()?;
    Some(byte)
}

fn lock(byte: u32) -> io::Result<()> {
    let mut locked = LOCKED.lock().unwrap_or_else(PoisonError::into_inner);
    if !locked
        .as_ref()
        .is_some_and(|file| platform::is_at(file, CLIENTS_LOCK))
    {
        *locked = None;
        let file = platform::open_private(CLIENTS_LOCK)?;
        platform::lock_byte(&file, byte)?;
        *locked = Some(file);
    }
    Ok(())
}

/// Whether the process at the other end holds the lock that it claims.
pub fn may_write_home(connection: &Accepted, claim: Option<u32>) -> bool {
    let (Some(byte), Ok(file)) = (claim, File::open(CLIENTS_LOCK)) else {
        return false;
    };
    platform::peer_locks_byte(connection, &file, byte)
}
