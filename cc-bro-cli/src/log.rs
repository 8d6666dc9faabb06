//! The runner's log: warnings by default, more with `CC_BRO_LOG`, and bounded either way.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use cc_bro_core::{Env, ErrorKind, Result};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Registry, fmt, reload};

use crate::{home, platform};

pub const VARIABLE: &str = "CC_BRO_LOG";

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A raw line to a worker can hold a whole attachment.
const MAX_RECORD_BYTES: usize = 16 << 10;

/// The filter that a sender asks for. Whatever it does not name still logs warnings.
pub fn requested_filter(env: &Env) -> Result<Option<Targets>> {
    let Some(text) = env.get(VARIABLE) else {
        return Ok(None);
    };
    let filter: Targets = text.to_string_lossy().parse().map_err(|error| {
        ErrorKind::Invalid
            .because(format!("{VARIABLE} is not a log filter: {error}"))
            .with_hint("Use a level such as `debug`, or a list such as `info,cc_bro_core=trace`.")
    })?;
    let default = filter.default_level().unwrap_or(LevelFilter::WARN);
    Ok(Some(filter.with_default(default)))
}

/// Changes what the log takes while the runner is up.
pub struct Log(reload::Handle<Targets, Registry>);

impl Log {
    /// Sends this process's `tracing` events to the log in the working directory.
    pub fn start() -> Self {
        let (filter, handle) = reload::Layer::new(Targets::new().with_default(LevelFilter::WARN));
        let lines = fmt::layer()
            .with_writer(Mutex::new(BoundedFile::new(Path::new("."))))
            // It would report a full disk on stderr, which is this same file.
            .log_internal_errors(false);
        // This fails if a custom binary has installed a subscriber, which then gets the events.
        let _ = Registry::default().with(filter).with(lines).try_init();
        let log = Self(handle);
        log.follow(&Env::current());
        log
    }

    /// Takes over a sender's filter. One that sets none leaves the log as it is.
    pub fn follow(&self, env: &Env) {
        // A client refuses a bad filter before it sends anything.
        if let Ok(Some(filter)) = requested_filter(env) {
            // This fails only where `start` found another subscriber.
            let _ = self.0.reload(filter);
        }
    }
}

/// Takes one record in each write.
struct BoundedFile {
    path: PathBuf,
    old_path: PathBuf,
}

impl BoundedFile {
    fn new(dir: &Path) -> Self {
        Self {
            path: dir.join(home::LOG),
            old_path: dir.join(home::OLD_LOG),
        }
    }

    /// Copies instead of renaming, because the runner's stderr is open on the same file.
    fn rotate(&self, file: &mut File) -> io::Result<()> {
        let mut old = platform::open_private(&self.old_path)?;
        old.set_len(0)?;
        let copied = io::copy(file, &mut old);
        file.set_len(0)?;
        copied.map(drop)
    }
}

impl Write for BoundedFile {
    fn write(&mut self, record: &[u8]) -> io::Result<usize> {
        let mut file = platform::open_private(&self.path)?;
        if file.metadata()?.len() >= MAX_FILE_BYTES {
            self.rotate(&mut file)?;
        }
        if record.len() > MAX_RECORD_BYTES {
            let start = String::from_utf8_lossy(&record[..MAX_RECORD_BYTES]);
            writeln!(file, "{start}… ({} bytes in all)", record.len())?;
        } else {
            file.write_all(record)?;
        }
        Ok(record.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tracing::Level;

    use super::*;

    #[test]
    fn the_log_keeps_its_latest_records_within_its_limit() {
        let dir = tempfile::tempdir().unwrap();
        let mut log = BoundedFile::new(dir.path());
        for number in 0..300 {
            let record = format!("{number} {}\n", "é".repeat(20_000));
            log.write_all(record.as_bytes()).unwrap();
        }
        let old = std::fs::read_to_string(&log.old_path).unwrap();
        let new = std::fs::read_to_string(&log.path).unwrap();
        let limit = MAX_FILE_BYTES as usize + MAX_RECORD_BYTES + 100;
        assert!(old.len() <= limit && new.len() <= limit);
        let numbers: Vec<u32> = (old + &new)
            .lines()
            .map(|line| line.split(' ').next().unwrap().parse().unwrap())
            .collect();
        assert!(numbers.len() > 64);
        assert_eq!(numbers, Vec::from_iter(numbers[0]..300));
    }

    #[test]
    fn a_filter_for_one_target_keeps_the_warnings_of_the_rest() {
        let filter_of = |text| requested_filter(&Env::default().with(VARIABLE, text));
        let filter = filter_of("cc_bro_core=trace").unwrap().unwrap();
        assert!(filter.would_enable("cc_bro_core::process", &Level::TRACE));
        assert!(filter.would_enable("cc_bro_cli", &Level::WARN));
        assert!(!filter.would_enable("cc_bro_cli", &Level::INFO));
        assert_eq!(filter_of("a=loud").unwrap_err().kind, ErrorKind::Invalid);
    }
}
