//! Bringing a store of an earlier format up to date.
//!
//! A record may gain a field that has a default. Any other change needs the next format: a script
//! here, the same change in `schema.sql`, and a fixture of the format that was released.

use super::Store;
use crate::Result;

/// The script at index `n` takes format `n + 1` to the next.
const SCRIPTS: &[&str] = &[include_str!("2.sql")];

pub(super) const FORMAT: i64 = SCRIPTS.len() as i64 + 1;

impl Store {
    /// One transaction does it all, so a crash or a full disk leaves the old format whole.
    pub(super) fn migrate(&self, from: i64) -> Result<()> {
        if from == FORMAT {
            return Ok(());
        }
        tracing::info!(from, to = FORMAT, "migrating the store");
        self.transaction(|store| {
            for (format, script) in (1..).zip(SCRIPTS) {
                if format >= from {
                    store.batch(script)?;
                }
            }
            store.batch(&format!("PRAGMA user_version = {FORMAT}"))
        })
    }
}
