//! Checking the tickets against what the models received, and the processes against the tickets.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use cc_bro_core::json::{at, items};
use cc_bro_core::process::MARKER;
use serde_json::Value;

use super::{MESSAGES, Run, Tag};

/// An idle runner's streams, locks, store, socket and runtime.
const IDLE_DESCRIPTORS: usize = 18;

/// A warm worker's three streams, its process and a lock on its session.
const WORKER_DESCRIPTORS: usize = 5;

fn tags<'a>(prompts: impl Iterator<Item = &'a str>) -> Vec<Tag> {
    let read = |prompt: &str| {
        let (ticket, serial) = prompt
            .split_once('<')?
            .1
            .split_once('>')?
            .0
            .split_once('/')?;
        ticket.parse().ok().zip(serial.parse().ok())
    };
    prompts.filter_map(read).collect()
}

/// A variable in a process's environment.
fn variable(pid: u32, name: &str) -> Option<String> {
    let environment = std::fs::read_to_string(format!("/proc/{pid}/environ")).ok()?;
    environment
        .split('\0')
        .find_map(|entry| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}

impl Run {
    /// Checks the messages of one round, and every process. Returns how many turns there are.
    pub(super) fn audit_round(&self, round: usize, doomed: &[u32]) -> usize {
        let tickets = self.settle();
        self.audit_messages(|(_, serial)| serial / MESSAGES == round);
        let completed = tickets
            .iter()
            .filter(|ticket| ticket["status"] == "completed");
        self.audit_leaks(
            &completed.map(|ticket| at(ticket, "/name")).collect(),
            doomed,
        );
        self.count("audits");
        tickets
            .iter()
            .map(|ticket| ticket["turn"].as_u64().unwrap() as usize)
            .sum()
    }

    /// Checks every message again, and that nothing at all is left once no worker may stay warm.
    pub(super) fn audit_everything(&self) {
        self.audit_messages(|_| true);
        self.world.ok("config set max_warm 0 --global");
        self.audit_leaks(&HashSet::new(), &[]);
        let placeholders = self.world.sh("find . -type f -empty -perm 444");
        if !placeholders.is_empty() {
            self.violation(format!("a sandbox left: {placeholders}"));
        }
        self.world.ok("config unset max_warm --global");
        self.audit
            .lock()
            .unwrap()
            .counts
            .retain(|what, _| !what.starts_with("turns"));
        for turn in self
            .settle()
            .iter()
            .flat_map(|ticket| self.turns(at(ticket, "/name")))
        {
            self.count(&format!(
                "turns {} {}",
                at(&turn, "/status"),
                at(&turn, "/error/kind")
            ));
        }
    }

    /// The tickets, once their turns have ended.
    fn settle(&self) -> Vec<Value> {
        let list = || items(&self.world.ok("ls")["tickets"]).to_vec();
        for ticket in list().iter().filter(|ticket| ticket["state"] != "review") {
            if self
                .world
                .run(&format!("wait {} --timeout 60", at(ticket, "/name")))
                .code
                == 3
            {
                self.violation(format!("stuck: {ticket}"));
            }
        }
        list()
    }

    fn turns(&self, name: &str) -> Vec<Value> {
        items(&self.world.ok(&format!("show {name} --all"))["turns"]).to_vec()
    }

    fn audit_messages(&self, is_due: impl Fn(&Tag) -> bool) {
        let (conversations, times) = self.conversations();
        let mut histories = HashMap::new();
        for (tag, number) in self
            .acknowledged
            .lock()
            .unwrap()
            .iter()
            .filter(|(tag, _)| is_due(tag))
        {
            let turn = &histories
                .entry(tag.0)
                .or_insert_with(|| self.turns(&format!("t{}", tag.0)))[number - 1];
            let texts = || {
                items(&turn["messages"])
                    .iter()
                    .map(|sent| at(sent, "/text"))
            };
            let last = texts().next_back().unwrap_or_default();
            let echoed = at(turn, "/reply") == format!("echo: {last}") || last.contains("[[run");
            let ended_well = if turn["status"] == "completed" {
                times.contains_key(tag) && echoed
            } else {
                turn["error"].is_object()
            };
            if !(tags(texts()).contains(tag) && ended_well) {
                self.violation(format!("lost: {tag:?} in {turn}"));
            }
        }
        for (tag, count) in &times {
            if *count > 1 {
                self.violation(format!("doubled: {tag:?}"));
            }
        }
        for tags in &conversations {
            if !tags.is_sorted_by(|a, b| a.0 == b.0 && a.1 < b.1) {
                self.violation(format!("out of order: {tags:?}"));
            }
        }
    }

    /// Each conversation as its model saw it. A real CLI sends the whole of it with every request.
    fn conversations(&self) -> (Vec<Vec<Tag>>, HashMap<Tag, usize>) {
        let requests = self.world.model.requests();
        let mut conversations: Vec<_> = requests
            .iter()
            .map(|request| tags(request.prompts.iter().map(String::as_str)))
            .collect();
        let fresh = requests
            .iter()
            .filter(|request| request.tool_results.is_empty());
        let mut deliveries = tags(fresh.map(|request| request.prompt()));
        let files = self
            .world
            .path("home/.stand-in")
            .read_dir()
            .unwrap()
            .map(|file| file.unwrap().path());
        for file in files.filter(|file| !file.ends_with("launches")) {
            let memory = tags(self.world.read(file).lines());
            deliveries.extend(&memory);
            conversations.push(memory);
        }
        let mut times: HashMap<_, usize> = conversations
            .iter()
            .flatten()
            .map(|tag| (*tag, 0))
            .collect();
        for tag in deliveries {
            *times.entry(tag).or_default() += 1;
        }
        (conversations, times)
    }

    /// Closing takes a moment, and opens files of its own. What is still there after ten seconds
    /// has leaked.
    fn audit_leaks(&self, warm: &HashSet<&str>, doomed: &[u32]) {
        let start = Instant::now();
        while let Err(leak) = self.find_leak(warm, doomed) {
            if start.elapsed() > Duration::from_secs(10) {
                return self.violation(format!("leaked: {leak}"));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Only a ticket that is `warm` may have processes, and those of one launch.
    fn find_leak(&self, warm: &HashSet<&str>, doomed: &[u32]) -> Result<(), String> {
        let mut launches = HashMap::new();
        for (pid, line) in self.world.workers() {
            let [ticket, launch] =
                ["TICKET", MARKER].map(|name| variable(pid, name).unwrap_or_default());
            let is_only = *launches.entry(ticket.clone()).or_insert(launch.clone()) == launch;
            if !is_only || !warm.contains(ticket.as_str()) || doomed.contains(&pid) {
                return Err(format!("`{line}` of {ticket:?}"));
            }
        }
        let open = std::fs::read_dir(format!("/proc/{}/fd", self.world.runner()))
            .unwrap()
            .flatten();
        let open: Vec<PathBuf> = open
            .filter_map(|entry| entry.path().read_link().ok())
            .collect();
        // A worker that was killed while idle keeps its descriptors until its next turn, or until
        // it would have expired.
        let allowed = IDLE_DESCRIPTORS + WORKER_DESCRIPTORS * warm.len().min(16);
        if open.len() <= allowed {
            Ok(())
        } else {
            Err(format!("{open:?}"))
        }
    }
}
