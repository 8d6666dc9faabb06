//! Finding processes and descriptors that should be gone.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use cc_bro_core::process::MARKER;

use super::{Tally, variable};
use crate::World;

/// An idle runner's streams, locks, store, socket and runtime.
const IDLE_DESCRIPTORS: usize = 18;

/// A warm worker's three streams, its process and a lock on its session.
const WORKER_DESCRIPTORS: usize = 5;

const MAX_WARM_WORKERS: usize = 16;

/// Closing takes a moment, and opens files of its own. What outlasts this has leaked.
const CLOSING_TIME: Duration = Duration::from_secs(10);

/// Only a ticket in `warm` may have processes: those of one launch, and none of the `doomed`.
pub(super) fn audit(world: &World, tally: &Tally, warm: &HashSet<&str>, doomed: &[u32]) {
    let start = Instant::now();
    while let Some(leak) = find(world, warm, doomed) {
        if start.elapsed() > CLOSING_TIME {
            tally.violation(format!("leaked: {leak}"));
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn find(world: &World, warm: &HashSet<&str>, doomed: &[u32]) -> Option<String> {
    let mut launches = HashMap::new();
    for (pid, line) in world.workers() {
        let ticket = variable(pid, "TICKET").unwrap_or_default();
        let launch = variable(pid, MARKER).unwrap_or_default();
        let first_launch = launches.entry(ticket.clone()).or_insert(launch.clone());
        if *first_launch != launch || !warm.contains(ticket.as_str()) || doomed.contains(&pid) {
            return Some(format!("`{line}` of {ticket:?}"));
        }
    }
    let descriptors = std::fs::read_dir(format!("/proc/{}/fd", world.runner())).unwrap();
    let open: Vec<PathBuf> = descriptors
        .flatten()
        .filter_map(|entry| entry.path().read_link().ok())
        .collect();
    // A worker that was killed while idle keeps its descriptors until its next turn, or until it
    // would have expired.
    let allowed = IDLE_DESCRIPTORS + WORKER_DESCRIPTORS * warm.len().min(MAX_WARM_WORKERS);
    if open.len() > allowed {
        return Some(format!("{open:?}"));
    }
    None
}
