//! The SQLite store: transactions, queries and their errors.

mod documents;
mod file;
mod records;
mod tickets;

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub(super) use documents::Document;
pub(super) use records::{Choice, Ending, Plan, ProjectId, TicketId, TicketRecord, TurnRecord};
use rusqlite::{Connection, Params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, ErrorKind, Remedy, Result, ResultExt};

pub(super) struct Store {
    db: Connection,
    path: PathBuf,
    /// Which files it opened.
    identity: [Option<String>; 2],
}

impl Store {
    /// Runs `work` as one transaction that the next crew will find, whatever happens once this returns.
    pub fn durably<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        self.require_in_place()?;
        self.synced(work)
    }

    /// Like [`durably`](Self::durably), wherever the store's file now is.
    pub fn synced<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        self.batch("PRAGMA synchronous = FULL")?;
        let outcome = self.atomically(work);
        self.batch("PRAGMA synchronous = NORMAL")?;
        outcome
    }

    /// Runs `work` as one transaction, which survives a crash of this process but maybe not of the machine.
    pub fn atomically<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let transaction = self.checked(self.db.unchecked_transaction())?;
        let value = work(self)?;
        self.checked(transaction.commit())?;
        Ok(value)
    }

    fn batch(&self, sql: &str) -> Result<()> {
        self.checked(self.db.execute_batch(sql))
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.checked(
            self.db
                .prepare_cached(sql)
                .and_then(|mut statement| statement.execute(params)),
        )
        .map(drop)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.checked(
            self.db
                .prepare_cached(sql)
                .and_then(|mut statement| statement.query_map(params, read)?.collect()),
        )
    }

    /// Runs a query for a number and a JSON record.
    fn records<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<Vec<(i64, T)>> {
        let rows = self.rows(sql, params, |row| {
            Ok((row.get(0)?, serde_json::from_str(row.get_ref(1)?.as_str()?)))
        })?;
        rows.into_iter()
            .map(|(number, record)| Ok((number, record.map_err(|error| self.damaged(error))?)))
            .collect()
    }

    fn checked<T>(&self, outcome: rusqlite::Result<T>) -> Result<T> {
        outcome.map_err(|error| match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DatabaseCorrupt | rusqlite::ErrorCode::NotADatabase) => self.damaged(error),
            Some(rusqlite::ErrorCode::ReadOnly) if self.is_closed() => Error::closed(),
            _ => ErrorKind::Store
                .because(format!("cannot use {}: {error}", self.path.display()))
                .with_hint("Check that its disk has free space and is writable, then run the command again."),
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

fn damaged(path: &Path, cause: impl Display) -> Error {
    ErrorKind::Store
        .because(format!("{} is damaged: {cause}", path.display()))
        .with_remedy(Remedy::ReplaceStore)
}

fn json(record: &impl Serialize) -> Result<String> {
    serde_json::to_string(record).or_fail(ErrorKind::Store, "cannot store a record")
}
