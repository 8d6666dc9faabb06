//! The home directory and the SQLite store in it. This layer knows nothing of the engine or of Git.

mod documents;
mod file;
mod home;
mod journal;
mod migrations;
mod rows;
mod settings;
mod shared;
#[cfg(test)]
mod tests;
mod tickets;
mod turns;
mod usage;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::error::Error as _;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use documents::Document;
pub(super) use home::Home;
pub(super) use rows::{
    CheckRecord, Ending, Outcome, Predecessor, ReviewRecord, TicketRecord, TurnRecord,
};
use rusqlite::{Connection, ErrorCode, Params, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub(super) use shared::SharedStore;
pub(super) use usage::Sums;

use super::model::{ProjectId, Settings};
use crate::{Error, ErrorKind, Remedy, Result, ResultExt};

pub(super) struct Store {
    db: Connection,
    path: PathBuf,
    /// Which files it opened: the database, and its log.
    identity: [Option<String>; 2],
    /// How many transactions were committed that must reach the disk.
    commits: Cell<u64>,
    settings: RefCell<HashMap<ProjectId, Arc<Settings>>>,
}

impl Store {
    /// Runs `work` as one transaction, which the next [`SharedStore::sync`] puts on the disk.
    ///
    /// It refuses if the store's files were moved, because no later crew would find what it wrote.
    pub fn commit<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        self.require_in_place()?;
        let value = self.transaction(work)?;
        self.request_sync();
        Ok(value)
    }

    /// Runs `work` as one transaction. It survives a crash of this process, maybe not of the
    /// machine.
    pub fn transaction<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let transaction = self.checked(self.db.unchecked_transaction())?;
        let value = work(self)?;
        self.checked(transaction.commit())?;
        Ok(value)
    }

    /// Has the next [`SharedStore::sync`] put all that was written so far on the disk.
    pub fn request_sync(&self) {
        self.commits.set(self.commits.get() + 1);
    }

    fn batch(&self, sql: &str) -> Result<()> {
        self.checked(self.db.execute_batch(sql))
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        let mut statement = self.checked(self.db.prepare_cached(sql))?;
        self.checked(statement.execute(params))?;
        Ok(())
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.checked(self.db.prepare_cached(sql))?;
        let rows = self.checked(statement.query_map(params, read))?;
        self.checked(rows.collect())
    }

    /// Runs a query for a number and a JSON record. Each record may be unreadable by itself.
    fn each_record<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<Vec<(i64, Result<T>)>> {
        self.rows(sql, params, |row| {
            let record = serde_json::from_str(row.get_ref(1)?.as_str()?);
            let record = record.map_err(|error| self.damaged(&error).with_source(error));
            Ok((row.get(0)?, record))
        })
    }

    /// Runs a query for a number and a JSON record, and fails if any record is unreadable.
    fn records<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<Vec<(i64, T)>> {
        let rows = self.each_record(sql, params)?;
        rows.into_iter()
            .map(|(number, record)| Ok((number, record?)))
            .collect()
    }

    fn checked<T>(&self, outcome: rusqlite::Result<T>) -> Result<T> {
        outcome.map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                self.damaged(&error).with_source(error)
            }
            Some(ErrorCode::ReadOnly) if self.is_closed() => Error::closed(),
            _ => unwritable(&self.path, &error).with_source(error),
        })
    }

    fn is_closed(&self) -> bool {
        self.db
            .pragma_query_value(None, "query_only", |row| row.get(0))
            .unwrap_or(false)
    }

    fn damaged(&self, cause: impl Display) -> Error {
        damaged(&self.path, cause)
    }
}

/// Whether one record is at fault, in a store that works otherwise.
pub(super) fn is_unreadable_record(error: &Error) -> bool {
    error
        .source()
        .is_some_and(|source| source.is::<serde_json::Error>())
}

fn damaged(path: &Path, cause: impl Display) -> Error {
    ErrorKind::Store
        .because(format!("{} is damaged: {cause}", path.display()))
        .with_remedy(Remedy::ReplaceStore)
}

fn unwritable(path: &Path, cause: impl Display) -> Error {
    let hint = "Check that its disk has free space and is writable, then run the command again.";
    ErrorKind::Store
        .because(format!("cannot use {}: {cause}", path.display()))
        .with_hint(hint)
}

fn json(record: &impl Serialize) -> Result<String> {
    serde_json::to_string(record).or_fail(ErrorKind::Store, "cannot store a record")
}
