//! Finding and ending the processes that belong to a launch.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::platform::{self, Running};
use crate::sync::lock;

/// How long a process has to end by itself after being asked.
pub(crate) const GRACE: Duration = Duration::from_secs(1);

/// A process stuck in the kernel outlives even a kill; nobody waits for it longer than this.
const PATIENCE: Duration = Duration::from_secs(5);

/// Process IDs, each with its start time.
type Members = HashMap<u32, u64>;

type Table = HashMap<u32, Running>;

/// Every running process. Callers who ask at once share one listing, so ending many workers costs a few, not one each.
fn all_processes() -> Arc<Table> {
    static LATEST: Mutex<Option<(Instant, Arc<Table>)>> = Mutex::new(None);
    let asked = Instant::now();
    let mut latest = lock(&LATEST);
    latest.take_if(|(began, _)| *began <= asked);
    Arc::clone(
        &latest
            .get_or_insert_with(|| (Instant::now(), Arc::new(platform::processes(None))))
            .1,
    )
}

/// Markers are dotted paths: `a.1.2` lies within `a.1`, and `a.12` does not.
fn within(marker: &str, scope: &str) -> bool {
    marker
        .strip_prefix(scope)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The processes marked within `scope`, the groups led by `leaders`, those already `known`, and all their descendants.
fn members(table: &Table, scope: &str, leaders: &[u32], known: &Members) -> Members {
    let claimed = |pid: u32, process: &Running| {
        process
            .marker
            .as_deref()
            .is_some_and(|marker| within(marker, scope))
            || leaders
                .iter()
                .any(|leader| *leader == pid || Some(*leader) == process.group)
            || known.get(&pid) == Some(&process.started)
    };
    let belongs = |pid: u32| {
        let lineage =
            std::iter::successors(Some(pid), |pid| table.get(pid)?.parent).take(table.len());
        // Walking stops at this process: a marker that it inherited says nothing about what it started.
        let mut lineage = lineage.take_while(|pid| *pid != std::process::id());
        lineage.any(|pid| table.get(&pid).is_some_and(|process| claimed(pid, process)))
    };
    table
        .iter()
        .filter(|(pid, _)| belongs(**pid))
        .map(|(pid, process)| (*pid, process.started))
        .collect()
}

/// The processes of `scope` that are running now.
#[cfg(feature = "conformance")]
pub(crate) fn survivors(scope: &str) -> Vec<u32> {
    members(&all_processes(), scope, &[], &Members::new())
        .into_keys()
        .collect()
}

/// The [`MARKER`](super::MARKER) of the nearest ancestor of this process that has one: the sign of running in a worker.
pub fn inherited_marker() -> Option<String> {
    let look_up = |pid: u32| platform::processes(Some(&[pid])).remove(&pid);
    std::iter::successors(look_up(std::process::id()), |process| {
        look_up(process.parent?)
    })
    .take(64)
    .find_map(|process| process.marker)
}

/// Asks the processes of `scope` to end, kills those left after `grace`, and blocks until they are gone.
pub(crate) fn end(scope: &str, leaders: &[u32], grace: Duration) {
    let start = Instant::now();
    let mut known = Members::new();
    // Each round lists them afresh, because a process may fork while it is being ended.
    while start.elapsed() < PATIENCE {
        known = members(&all_processes(), scope, leaders, &known);
        if known.is_empty() {
            return;
        }
        let force = start.elapsed() >= grace;
        known
            .keys()
            .for_each(|pid| platform::end_process(*pid, force));
        await_exit(&known, start + if force { PATIENCE } else { grace });
    }
}

/// No portable event tells of the end of another's child, so this looks again at growing intervals.
fn await_exit(members: &Members, deadline: Instant) {
    let pids: Vec<u32> = members.keys().copied().collect();
    let mut pause = Duration::from_micros(500);
    while Instant::now() < deadline && !platform::processes(Some(&pids)).is_empty() {
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(20));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_scope_and_its_descendants_are_members() {
        let base = std::process::id() + 100;
        let process = |pid: u32, parent: u32, marker: Option<&str>| {
            (
                base + pid,
                Running {
                    started: 7,
                    parent: Some(base + parent),
                    group: None,
                    marker: marker.map(Into::into),
                },
            )
        };
        let table = HashMap::from([
            process(1, 0, Some("a.1.1")),
            process(2, 1, None),
            process(3, 0, Some("a.12")),
            process(4, 0, None),
        ]);
        let reused_id = Members::from([(base + 4, 6)]);
        assert_eq!(
            members(&table, "a.1", &[], &reused_id),
            Members::from([(base + 1, 7), (base + 2, 7)])
        );
    }
}
