//! The store's files: creating, opening and closing them, and never harming one that is not as expected.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::{Store, damaged};
use crate::token::random_word;
use crate::{ErrorKind, Remedy, Result, ResultExt, platform};

const FORMAT: i64 = 1;

/// "ccbr": tells this store from any other SQLite file.
const APPLICATION_ID: i64 = 0x6363_6272;

/// SQLite's log, which holds the latest transactions.
fn log_of(store: &Path) -> PathBuf {
    store.with_extension("db-wal")
}

impl Store {
    pub fn open(home: &Path) -> Result<Self> {
        let path = home.join("store.db");
        if !path.exists() {
            Self::create(&path)?;
        }
        // SQLite would delete the log of an empty file.
        let is_empty = path.metadata().is_ok_and(|file| file.len() == 0);
        if is_empty {
            return Err(damaged(&path, "it is empty"));
        }
        let mut store = Self::connect(path)?;
        // Closing must not write to a store that is refused. It also keeps the files that reading needs on a full disk.
        store.checked(
            store
                .db
                .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true),
        )?;
        let number = |name| {
            store
                .db
                .pragma_query_value(None, name, |row| row.get::<_, i64>(0))
        };
        match (
            store.checked(number("application_id"))?,
            store.checked(number("user_version"))?,
        ) {
            (APPLICATION_ID, FORMAT) => {}
            (APPLICATION_ID, newer) if newer > FORMAT => {
                let path = store.path.display();
                return Err(ErrorKind::Store
                    .because(format!("{path} has format {newer}, from a newer cc-bro; this one reads format {FORMAT}"))
                    .with_hint("Upgrade cc-bro. The store was not changed."));
            }
            _ => return Err(store.damaged("it is not a cc-bro store")),
        }
        store.batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608")?;
        // Only some other program could hold a lock on it, and every ticket would wait for that.
        store.checked(store.db.busy_timeout(Duration::from_millis(20)))?;
        store.db.set_prepared_statement_cache_capacity(48);
        // The first read of a new store makes its log.
        store.projects()?;
        store.identity = store.identify();
        Ok(store)
    }

    /// The store gets its name only when complete, so an empty file under that name is always damage.
    fn create(path: &Path) -> Result<()> {
        let draft = path.with_extension("new");
        let doing = format!("cannot create {}", path.display());
        platform::open_private(&draft)
            .and_then(|file| file.set_len(0))
            .or_fail(ErrorKind::Store, &doing)?;
        let header =
            format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}");
        Self::connect(draft.clone())?.batch(&format!(
            "BEGIN; {} {header}; COMMIT",
            include_str!("schema.sql")
        ))?;
        // The log of a store that was moved away would be played into this one.
        if log_of(path).metadata().is_ok_and(|log| log.len() > 0) {
            let aside = log_of(&path.with_file_name(random_word("orphaned")));
            std::fs::rename(log_of(path), aside).or_fail(ErrorKind::Store, &doing)?;
        }
        std::fs::rename(draft, path).or_fail(ErrorKind::Store, doing)
    }

    fn connect(path: PathBuf) -> Result<Self> {
        let db = Connection::open(&path)
            .or_fail(ErrorKind::Store, format!("cannot open {}", path.display()))?;
        Ok(Self {
            db,
            path,
            identity: [None, None],
        })
    }

    /// Leaves everything in the one file, if the disk has room, and refuses writes from then on.
    pub fn close(&self) {
        let _ = self.batch("PRAGMA wal_checkpoint(TRUNCATE)");
        let _ = self.batch("PRAGMA query_only = ON");
    }

    /// SQLite would go on writing to files that no later crew will find.
    pub fn require_in_place(&self) -> Result<()> {
        if self.identity == self.identify() {
            return Ok(());
        }
        Err(ErrorKind::Store
            .because(format!(
                "{} was moved, replaced or deleted while it was in use",
                self.path.display()
            ))
            .with_remedy(Remedy::PutStoreBack))
    }

    fn identify(&self) -> [Option<String>; 2] {
        [&self.path, &log_of(&self.path)].map(|file| platform::file_identity(file).ok())
    }
}
