//! Finding and ending the processes that belong to a launch.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::tag::Tag;
use crate::platform::{self, Running};
use crate::sync::lock;

/// How long a process has to end by itself after being asked.
pub(crate) const GRACE: Duration = Duration::from_secs(1);

/// A process stuck in the kernel outlives even a kill; nobody waits for it longer than this.
const PATIENCE: Duration = Duration::from_secs(5);

/// Process IDs, each with its start time.
type Members = HashMap<u32, u64>;

type Table = HashMap<u32, Running>;

/// Process groups that were seen to belong to a scope, each with the start time of its latest
/// member.
pub(crate) type Groups = HashMap<u32, u64>;

/// Every running process. Callers who ask at once share one listing, so that ending many workers
/// does not cost one each.
fn all_processes() -> Arc<Table> {
    static LATEST: Mutex<Option<(Instant, Arc<Table>)>> = Mutex::new(None);
    let asked = Instant::now();
    let mut latest = lock(&LATEST);
    if let Some((began, table)) = &*latest
        && *began > asked
    {
        return Arc::clone(table);
    }
    let began = Instant::now();
    let table = Arc::new(platform::processes(None));
    *latest = Some((began, Arc::clone(&table)));
    table
}

/// Markers are dotted paths: `a.1.2` lies within `a.1`, and `a.12` does not.
fn within(marker: &str, scope: &str) -> bool {
    marker
        .strip_prefix(scope)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// A process and its ancestors, short of this process: a marker that this one inherited says
/// nothing about what it started.
fn lineage(table: &Table, pid: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(pid), |pid| table.get(pid)?.parent)
        .take(table.len())
        .take_while(|pid| *pid != std::process::id())
}

/// The processes marked within `scope`, the groups led by `leaders`, those already `known`, and
/// all their descendants.
fn members(table: &Table, scope: &str, leaders: &[u32], known: &Members) -> Members {
    let scope_tag = Tag::of_scope(scope);
    let is_claimed = |pid: u32| {
        let Some(process) = table.get(&pid) else {
            return false;
        };
        let marked = process
            .marker
            .as_deref()
            .is_some_and(|it| within(it, scope));
        let tags = process.tag.zip(scope_tag);
        marked
            || tags.is_some_and(|(tag, scope)| tag.is_within(scope))
            || leaders.contains(&pid)
            || process.group.is_some_and(|group| leaders.contains(&group))
            || known.get(&pid) == Some(&process.started)
    };
    table
        .iter()
        .filter(|(pid, _)| lineage(table, **pid).any(is_claimed))
        .map(|(pid, process)| (*pid, process.started))
        .collect()
}

/// Those of `groups` that still have a member as old as the one that was seen. The ID of a group
/// that emptied may be someone else's by now.
fn lasting_groups(table: &Table, groups: &Groups) -> Vec<u32> {
    let is_old_member = |process: &Running| {
        let group = process.group?;
        if process.started > *groups.get(&group)? {
            return None;
        }
        Some(group)
    };
    let lasting: HashSet<u32> = table.values().filter_map(is_old_member).collect();
    lasting.into_iter().collect()
}

/// The groups of the processes of `scope`, and those of `earlier` that are still there.
pub(crate) fn groups(scope: &str, leaders: &[u32], earlier: &Groups) -> Groups {
    let table = all_processes();
    let leaders = [leaders, &lasting_groups(&table, earlier)].concat();
    let own_group = table.get(&std::process::id()).and_then(|own| own.group);
    // A member may start another until the next look, which comes within a second.
    let now = jiff::Timestamp::now().as_second().cast_unsigned() + 1;
    members(&table, scope, &leaders, &Members::new())
        .into_keys()
        .filter_map(|pid| table.get(&pid)?.group)
        .filter(|group| Some(*group) != own_group)
        .map(|group| (group, now))
        .collect()
}

/// The names of the programs that were started within `scope` and left to run by themselves, such
/// as a server. A CLI's own helpers stay its children, and in its session.
#[cfg(feature = "crew")]
pub(crate) fn background_programs(scope: &str, leaders: &[u32]) -> Vec<String> {
    let table = all_processes();
    let members = members(&table, scope, leaders, &Members::new());
    let own_session = table.get(&std::process::id()).and_then(|own| own.session);
    let is_helper = |pid: u32| {
        table[&pid].session == own_session && lineage(&table, pid).any(|it| leaders.contains(&it))
    };
    // The innermost process says more than the shell or the sandbox around it.
    let parents: HashSet<u32> = members.keys().filter_map(|pid| table[pid].parent).collect();
    let mut names: Vec<String> = members
        .keys()
        .filter(|pid| !is_helper(**pid) && !parents.contains(pid))
        .map(|pid| table[pid].name.clone())
        .collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// The processes of `scope` that are running now.
#[cfg(feature = "conformance")]
pub(crate) fn survivors(scope: &str) -> Vec<u32> {
    members(&all_processes(), scope, &[], &Members::new())
        .into_keys()
        .collect()
}

/// The [`MARKER`](super::MARKER) of the nearest ancestor of this process that has one: the sign of
/// running in a worker.
pub fn inherited_marker() -> Option<String> {
    let look_up = |pid: u32| platform::processes(Some(&[pid])).remove(&pid);
    std::iter::successors(look_up(std::process::id()), |process| {
        look_up(process.parent?)
    })
    .take(64)
    .find_map(|process| process.marker)
}

/// `leaders`, and those of the remembered `groups` that are still there.
pub(crate) fn with_groups(mut leaders: Vec<u32>, groups: &Groups) -> Vec<u32> {
    if !groups.is_empty() {
        leaders.extend(lasting_groups(&all_processes(), groups));
    }
    leaders
}

/// Asks the processes of `scope` to end, kills those left after `grace`, and blocks until they are
/// gone.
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
        for pid in known.keys() {
            platform::end_process(*pid, force);
        }
        await_exit(&known, start + if force { PATIENCE } else { grace });
    }
    tracing::warn!(processes = ?known.keys(), "some processes may have outlived a kill");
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
    use crate::Env;
    use crate::process::{Host, Process};

    #[test]
    fn only_the_scope_and_its_descendants_are_members() {
        let base = std::process::id() + 100;
        let process = |pid: u32, parent: u32, marker: Option<&str>| {
            (
                base + pid,
                Running {
                    started: 7,
                    parent: Some(base + parent),
                    marker: marker.map(Into::into),
                    ..Running::default()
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

    #[test]
    fn a_tag_lies_within_the_prefixes_of_its_marker() {
        let tag = Tag::new("home.a.1.2");
        for scope in ["home", "home.a", "home.a.1", "home.a.1.2"] {
            assert!(tag.is_within(Tag::new(scope)), "{scope}");
        }
        for scope in ["other", "home.b", "home.a.12", "home.a.1.3"] {
            assert!(!tag.is_within(Tag::new(scope)), "{scope}");
        }
    }

    /// Starts a shell in a session of its own. On a line of input it leaves an orphan, and exits.
    async fn detaching_shell(host: &Host, prefix: &str) -> Process {
        let script = "echo ready; read go; sleep 600 >/dev/null 2>&1 & echo $!";
        let command = format!("read go; exec setsid -w {prefix} sh -c '{script}'");
        let mut shell = host.launch("sh").args(["-c", &command]).spawn().unwrap();
        shell.send("\n");
        shell.next_line().await.unwrap();
        shell
    }

    async fn assert_orphan_ends(host: &Host, mut shell: Process) {
        shell.send("\n");
        let line = shell.next_line().await.unwrap().unwrap();
        let orphan: u32 = String::from_utf8(line).unwrap().parse().unwrap();
        shell.finish().await.unwrap();
        assert_eq!(platform::processes(Some(&[orphan])).len(), 1);
        host.end_processes().await;
        assert_eq!(platform::processes(Some(&[orphan])).len(), 0);
    }

    #[tokio::test]
    async fn an_orphan_with_no_environment_is_found_by_its_tag() {
        let host = Host::new(Env::current(), ".", ".");
        let shell = detaching_shell(&host, "env -i").await;
        assert_orphan_ends(&host, shell).await;
    }

    #[tokio::test]
    async fn an_orphan_with_no_tag_either_is_found_by_its_remembered_group() {
        let host = Host::new(Env::current(), ".", ".");
        let shell = detaching_shell(&host, "prlimit --locks=unlimited env -i").await;
        host.remember_groups().await;
        assert_orphan_ends(&host, shell).await;
    }
}
