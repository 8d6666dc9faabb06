//! The store's files: creating, opening and closing them, and never harming one that is unexpected.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::journal::MAX_LOG_BYTES;
use super::migrations::FORMAT;
use super::{Store, damaged};
use crate::token::random_word;
use crate::{ErrorKind, Remedy, Result, ResultExt, platform};

/// "ccbr": tells this store from any other SQLite file.
const APPLICATION_ID: i64 = 0x6363_6272;

/// The journal makes checkpoints long before this, unless a turn streams for long and none ends.
const MAX_LOG_PAGES: u64 = 16_000;

/// Only some other program could hold a lock on the store, and every ticket would wait for that.
const BUSY_TIMEOUT: Duration = Duration::from_millis(20);

/// SQLite's log, which holds the latest transactions.
pub(super) fn log_of(store: &Path) -> PathBuf {
    store.with_extension("db-wal")
}

pub(super) fn connect(path: &Path) -> Result<Connection> {
    let doing = format!("cannot open {}", path.display());
    let db = Connection::open(path).or_fail(ErrorKind::Store, &doing)?;
    // Closing must not write to a store that is refused. This also keeps the files that reading
    // needs on a full disk.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)
        .or_fail(ErrorKind::Store, doing)?;
    Ok(db)
}

impl Store {
    pub(super) fn open(home: &Path) -> Result<Self> {
        let path = home.join("store.db");
        if !path.exists() {
            Self::create(&path)?;
        }
        // SQLite would delete the log of an empty file.
        if path.metadata().is_ok_and(|file| file.len() == 0) {
            return Err(damaged(&path, "it is empty"));
        }
        let mut store = Self::at(path)?;
        let format = store.format()?;
        store.batch(&format!(
            "PRAGMA journal_mode = WAL;
             PRAGMA synchronous = NORMAL;
             PRAGMA journal_size_limit = {MAX_LOG_BYTES};
             PRAGMA wal_autocheckpoint = {MAX_LOG_PAGES}"
        ))?;
        store.migrate(format)?;
        store.checked(store.db.busy_timeout(BUSY_TIMEOUT))?;
        store.db.set_prepared_statement_cache_capacity(48);
        // The first read of a new store makes its log.
        store.projects()?;
        store.identity = store.identify();
        Ok(store)
    }

    fn at(path: PathBuf) -> Result<Self> {
        Ok(Self {
            db: connect(&path)?,
            path,
            identity: [None, None],
            commits: Default::default(),
            settings: Default::default(),
        })
    }

    /// The store's format, if it is one that this version reads.
    fn format(&self) -> Result<i64> {
        let pragma = |name| {
            self.checked(
                self.db
                    .pragma_query_value(None, name, |row| row.get::<_, i64>(0)),
            )
        };
        let format = pragma("user_version")?;
        if pragma("application_id")? != APPLICATION_ID || format < 1 {
            return Err(self.damaged("it is not a cc-bro store"));
        }
        if format > FORMAT {
            let cause = format!(
                "{} has format {format}, from a newer cc-bro; this one reads format {FORMAT}",
                self.path.display()
            );
            let hint = "Upgrade cc-bro. The store was not changed.";
            return Err(ErrorKind::Store.because(cause).with_hint(hint));
        }
        Ok(format)
    }

    /// The store gets its name only when complete, so an empty file of that name is always damage.
    fn create(path: &Path) -> Result<()> {
        let draft = path.with_extension("new");
        let doing = format!("cannot create {}", path.display());
        platform::open_private(&draft)
            .and_then(|file| file.set_len(0))
            .or_fail(ErrorKind::Store, &doing)?;
        let schema = include_str!("schema.sql");
        Self::at(draft.clone())?.batch(&format!(
            "BEGIN;
             {schema}
             PRAGMA application_id = {APPLICATION_ID};
             PRAGMA user_version = {FORMAT};
             COMMIT"
        ))?;
        // The log of a store that was moved away would be played into this one.
        if log_of(path).metadata().is_ok_and(|log| log.len() > 0) {
            let aside = log_of(&path.with_file_name(random_word("orphaned")));
            std::fs::rename(log_of(path), aside).or_fail(ErrorKind::Store, &doing)?;
        }
        std::fs::rename(draft, path).or_fail(ErrorKind::Store, doing)
    }

    pub(super) fn close(&self) {
        for sql in ["PRAGMA wal_checkpoint(TRUNCATE)", "PRAGMA query_only = ON"] {
            if let Err(error) = self.batch(sql) {
                tracing::warn!(%error, "cannot close the store cleanly");
            }
        }
    }

    /// SQLite would go on writing to files that no later crew will find.
    pub fn require_in_place(&self) -> Result<()> {
        if self.identity == self.identify() {
            return Ok(());
        }
        let path = self.path.display();
        Err(ErrorKind::Store
            .because(format!(
                "{path} was moved, replaced or deleted while it was in use"
            ))
            .with_remedy(Remedy::PutStoreBack))
    }

    fn identify(&self) -> [Option<String>; 2] {
        [&self.path, &log_of(&self.path)].map(|file| platform::file_identity(file).ok())
    }
}
