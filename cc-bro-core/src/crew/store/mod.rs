//! The SQLite store: opening it, transactions, and small documents.

mod records;
mod tickets;

use std::path::{Path, PathBuf};

pub(super) use records::{Choice, Ending, Plan, ProjectId, TicketId, TicketRecord, TurnRecord};
use rusqlite::{Connection, Params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Context, Error, ErrorKind, Result, platform};

const FORMAT: i64 = 1;

/// "ccbr": tells this store from any other SQLite file.
const APPLICATION_ID: i64 = 0x6363_6272;

/// A small record that is stored whole under a key.
pub(super) trait Document: Serialize + DeserializeOwned {
    const KIND: &'static str;
}

pub(super) struct Store {
    db: Connection,
    path: PathBuf,
}

impl Store {
    pub fn open(home: &Path) -> Result<Self> {
        let path = home.join("store.db");
        if !path.exists() {
            Self::create(&path)?;
        }
        let store = Self::connect(path)?;
        let number = |name| store.db.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
        match (store.checked(number("application_id"))?, store.checked(number("user_version"))?) {
            (APPLICATION_ID, FORMAT) => {}
            (APPLICATION_ID, newer) if newer > FORMAT => {
                let path = store.path.display();
                return Err(ErrorKind::Store
                    .because(format!("{path} has format {newer}, from a newer cc-bro; this one reads format {FORMAT}"))
                    .with_hint("Upgrade cc-bro. The store was not changed."));
            }
            _ => return Err(store.damaged("it is empty, or not a cc-bro store")),
        }
        store.batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608")?;
        store.db.set_prepared_statement_cache_capacity(48);
        Ok(store)
    }

    /// The store gets its name only when complete, so an empty file under that name is always damage.
    fn create(path: &Path) -> Result<()> {
        let draft = path.with_extension("new");
        let doing = format!("cannot create {}", path.display());
        platform::open_private(&draft).and_then(|file| file.set_len(0)).context(ErrorKind::Store, &doing)?;
        let header = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}");
        Self::connect(draft.clone())?.batch(&format!("BEGIN; {} {header}; COMMIT", include_str!("schema.sql")))?;
        std::fs::rename(draft, path).context(ErrorKind::Store, doing)
    }

    fn connect(path: PathBuf) -> Result<Self> {
        let db = Connection::open(&path).context(ErrorKind::Store, format!("cannot open {}", path.display()))?;
        Ok(Self { db, path })
    }

    /// Runs `work` as one transaction that is on disk when this returns.
    pub fn durably<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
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

    pub fn document<D: Document>(&self, key: &str) -> Result<Option<D>> {
        Ok(self
            .records("SELECT 0, data FROM documents WHERE kind = ? AND key = ?", (D::KIND, key))?
            .pop()
            .map(|row| row.1))
    }

    pub fn document_keys<D: Document>(&self) -> Result<Vec<String>> {
        self.rows("SELECT key FROM documents WHERE kind = ? ORDER BY key", [D::KIND], |row| row.get(0))
    }

    pub fn put_document<D: Document>(&self, key: &str, document: &D) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", (D::KIND, key, json(document)?))
    }

    pub fn remove_document<D: Document>(&self, key: &str) -> Result<()> {
        self.execute("DELETE FROM documents WHERE kind = ? AND key = ?", (D::KIND, key))
    }

    /// Changes a document, which starts from its default.
    pub fn edit_document<D: Document + Default, T>(
        &self,
        key: &str,
        edit: impl FnOnce(&mut D) -> Result<T>,
    ) -> Result<T> {
        let mut document = self.document(key)?.unwrap_or_default();
        let value = edit(&mut document)?;
        self.put_document(key, &document)?;
        Ok(value)
    }

    pub fn projects(&self) -> Result<Vec<(ProjectId, PathBuf)>> {
        self.rows("SELECT id, root FROM projects ORDER BY root", [], |row| {
            Ok((row.get(0)?, row.get::<_, String>(1)?.into()))
        })
    }

    /// Adds a project, or with `id` moves one.
    pub fn put_project(&self, id: Option<ProjectId>, root: &str) -> Result<ProjectId> {
        self.execute(
            "INSERT INTO projects VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET root = excluded.root",
            (id, root),
        )?;
        Ok(id.unwrap_or_else(|| self.db.last_insert_rowid()))
    }

    fn batch(&self, sql: &str) -> Result<()> {
        self.checked(self.db.execute_batch(sql))
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.checked(self.db.prepare_cached(sql).and_then(|mut statement| statement.execute(params))).map(drop)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.checked(self.db.prepare_cached(sql).and_then(|mut statement| statement.query_map(params, read)?.collect()))
    }

    /// Runs a query for a number and a JSON record.
    fn records<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<(i64, T)>> {
        let rows = self.rows(sql, params, |row| Ok((row.get(0)?, serde_json::from_str(row.get_ref(1)?.as_str()?))))?;
        rows.into_iter().map(|(number, record)| Ok((number, record.map_err(|error| self.damaged(error))?))).collect()
    }

    fn checked<T>(&self, outcome: rusqlite::Result<T>) -> Result<T> {
        outcome.map_err(|error| match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DatabaseCorrupt | rusqlite::ErrorCode::NotADatabase) => self.damaged(error),
            _ => ErrorKind::Store
                .because(format!("cannot use {}: {error}", self.path.display()))
                .with_hint("Check that its disk has free space and is writable, then run the command again."),
        })
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        ErrorKind::Store.because(format!("{} is damaged: {cause}", self.path.display())).with_hint(
            "Restore it from a backup, or move it away to start with no tickets. Worktrees are not affected.",
        )
    }
}

fn json(record: &impl Serialize) -> Result<String> {
    serde_json::to_string(record).context(ErrorKind::Store, "cannot store a record")
}
