//! Real work under random faults, with an audit of what became of it.
//!
//! The seed fixes each actor's choices. How they interleave with the kills is up to the machine.

pub mod landings;
mod leaks;
pub mod turns;

use std::collections::BTreeMap;
use std::sync::Mutex;

/// What happened, and what should not have.
#[derive(Debug, Default)]
pub struct Audit {
    /// How often each fault was injected, and each outcome seen.
    pub counts: BTreeMap<String, usize>,
    /// Each broken promise.
    pub violations: Vec<String>,
}

/// An audit that several threads add to.
#[derive(Default)]
struct Tally(Mutex<Audit>);

impl Tally {
    fn count(&self, what: impl Into<String>) {
        let mut audit = self.0.lock().unwrap();
        *audit.counts.entry(what.into()).or_default() += 1;
    }

    fn violation(&self, what: String) {
        self.0.lock().unwrap().violations.push(what);
    }

    fn has_violations(&self) -> bool {
        !self.0.lock().unwrap().violations.is_empty()
    }

    fn finish(self) -> Audit {
        self.0.into_inner().unwrap()
    }
}

/// A variable in a process's environment.
fn variable(pid: u32, name: &str) -> Option<String> {
    let environment = std::fs::read_to_string(format!("/proc/{pid}/environ")).ok()?;
    let prefix = format!("{name}=");
    let mut entries = environment.split('\0');
    let value = entries.find_map(|entry| entry.strip_prefix(&prefix))?;
    Some(value.to_owned())
}
