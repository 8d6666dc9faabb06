//! Many turns under random faults, with an audit of what became of every message.
//!
//! The seed fixes each sender's choices. How they interleave with the kills is up to the machine.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cc_bro_core::text::{at, items};
use fastrand::Rng;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::{Ran, World};

/// Ticket N belongs to worker N modulo ten: a fifth of them to the real CLIs.
const WORKERS: [&str; 10] =
    ["codex", "agy", "cursor-agent", "pi:local", "custom:toy", "agy", "agy", "cursor-agent", "custom:toy", "agy"];
const STAND_IN_SCRIPTS: [&str; 7] =
    ["[[sleep 0.2]]", "[[steps 20]]", "[[garbage]]", "[[half-line]]", "[[crash]]", "[[freeze]]", "[[fail]]"];
const MODEL_SCRIPTS: [&str; 4] = ["[[sleep 0.2]]", "[[run sleep 0.2]]", "[[fail 400]]", "[[hold never]]"];
const SENDERS: usize = 2;

/// An idle runner's streams, locks, store, socket and runtime.
const IDLE_DESCRIPTORS: usize = 15;

/// Everything is audited after this many messages.
const ROUND: usize = 50;

/// What happened, and what should not have.
#[derive(Debug, Default)]
pub struct Audit {
    /// How often each fault was injected, and each outcome seen.
    pub counts: BTreeMap<String, usize>,
    /// Each broken promise.
    pub violations: Vec<String>,
}

struct Run {
    world: World,
    tickets: usize,
    /// Each acknowledged message: its ticket, its tag, and the turn on its receipt.
    acknowledged: Mutex<Vec<(usize, String, u64)>>,
    audit: Mutex<Audit>,
}

/// Sends messages until `turns` turns exist.
pub fn run(seed: u64, turns: usize, tickets: usize) -> Audit {
    let world = World::with(&["codex", "pi", "agy", "cursor-agent", "toy"]);
    let toy = json!({
        "command": "toy", "newArgs": [], "resumeArgs": ["--resume", "{session}"], "stdin": "{prompt}",
        "format": "json", "reply": {"path": "reply"}, "session": {"path": "session_id"},
    });
    world.write("../toy.json", toy.to_string());
    world.sh("cc-bro template add toy ../toy.json && cc-bro init --allow codex,pi:local,agy,cursor-agent,custom:toy");
    world.sh("cc-bro config set stall_seconds 3 && cc-bro config set concurrency 16");
    let run = Run { world, tickets, acknowledged: Mutex::default(), audit: Mutex::default() };
    let mut random = Rng::with_seed(seed);
    for round in 0.. {
        let sending = AtomicBool::new(true);
        std::thread::scope(|scope| {
            let (run, sending, mut dice) = (&run, &sending, random.fork());
            let start = |sender| (sender, random.fork());
            let senders = Vec::from_iter(
                (0..SENDERS).map(start).map(|(sender, dice)| scope.spawn(move || run.send(sender, round, dice))),
            );
            scope.spawn(move || {
                while sending.load(Ordering::SeqCst) {
                    run.sabotage(&mut dice);
                }
            });
            senders
                .into_iter()
                .for_each(|sender| _ = sender.join().map_err(|_| run.violation("a sender gave up".into())));
            sending.store(false, Ordering::SeqCst);
        });
        if run.audit() >= turns {
            break;
        }
    }
    run.audit.into_inner().unwrap()
}

/// A message's ticket and serial number.
type Tag = (usize, usize);

fn tags<'a>(prompts: impl Iterator<Item = &'a str>) -> Vec<Tag> {
    let read = |prompt: &str| {
        let (ticket, serial) = prompt.split_once('<')?.1.split_once('>')?.0.split_once('/')?;
        ticket.parse().ok().zip(serial.parse().ok())
    };
    prompts.filter_map(read).collect()
}

impl Run {
    fn count(&self, what: &str) {
        *self.audit.lock().unwrap().counts.entry(what.to_owned()).or_default() += 1;
    }

    fn violation(&self, what: String) {
        self.audit.lock().unwrap().violations.push(what);
    }

    /// A sender has tickets of its own, so the order of each ticket's messages is known.
    fn send(&self, sender: usize, round: usize, mut random: Rng) {
        let mut ticket = sender;
        for serial in round * ROUND..round * ROUND + ROUND / SENDERS {
            // Staying on a ticket is what makes steers and queues.
            if random.u8(..3) > 0 {
                ticket = random.usize(..self.tickets / SENDERS) * SENDERS + sender;
            }
            let worker = WORKERS[ticket % WORKERS.len()];
            let scripts =
                if matches!(worker, "codex" | "pi:local") { &MODEL_SCRIPTS[..] } else { &STAND_IN_SCRIPTS[..] };
            let script = *random.choice(scripts).filter(|_| random.u8(..10) < 4).unwrap_or(&"");
            self.count(&format!("sent: {}", if script.is_empty() { "plain" } else { script }));
            let tag = format!("<{ticket}/{serial}>");
            let mut client = self.world.spawn(&format!("say t{ticket} '{tag} {script}' --worker {worker} --bg"));
            std::thread::sleep(Duration::from_micros(random.u64(..6000)));
            if random.u8(..20) == 0 {
                self.count("fault: client killed");
                let _ = client.kill();
            }
            let ran = Ran::of(client);
            if ran.code == 0 {
                let receipt = ran.json(0);
                self.count(&format!("receipt: {}", at(&receipt, "/outcome")));
                self.acknowledged.lock().unwrap().push((ticket, tag, receipt["turn"].as_u64().unwrap()));
            }
            match random.u8(..12) {
                0 => self.count(&format!("fault: stop, exit {}", self.world.run(&format!("stop t{ticket}")).code)),
                1..6 => drop(self.world.run(&format!("wait t{ticket} --timeout 0.4"))),
                _ => {}
            }
        }
    }

    fn sabotage(&self, random: &mut Rng) {
        std::thread::sleep(Duration::from_millis(random.u64(100..900)));
        let (victims, signal, name) = match random.u8(..6) {
            0 => (self.world.pids("runner --detached"), Signal::SIGKILL, "runner killed"),
            choice => {
                let workers =
                    self.world.workers().into_iter().filter(|(_, line)| !line.is_empty() && !line.contains("git"));
                let (signal, name) =
                    if choice == 1 { (Signal::SIGSTOP, "worker frozen") } else { (Signal::SIGKILL, "worker killed") };
                (workers.map(|(pid, _)| pid).collect(), signal, name)
            }
        };
        if let Some(pid) = random.choice(victims) {
            self.world.signal(pid, signal);
            self.count(&format!("fault: {name}"));
        }
    }

    /// Each conversation as its model saw it. A real CLI sends the whole of it with every request.
    fn conversations(&self) -> (Vec<Vec<Tag>>, HashMap<Tag, usize>) {
        let requests = self.world.model.requests();
        let mut conversations: Vec<_> =
            requests.iter().map(|request| tags(request.prompts.iter().map(String::as_str))).collect();
        let fresh = requests.iter().filter(|request| request.tool_results.is_empty());
        let mut deliveries = tags(fresh.map(|request| request.prompt()));
        for file in std::fs::read_dir(self.world.path("home/.stand-in")).unwrap() {
            let memory = tags(std::fs::read_to_string(file.unwrap().path()).unwrap().lines());
            deliveries.extend(&memory);
            conversations.push(memory);
        }
        let mut times: HashMap<_, usize> = conversations.iter().flatten().map(|tag| (*tag, 0)).collect();
        deliveries.iter().for_each(|tag| *times.entry(*tag).or_default() += 1);
        (conversations, times)
    }

    /// Returns how many turns there are.
    fn audit(&self) -> usize {
        let mut histories = HashMap::new();
        for ticket in items(&self.world.ok("ls")["tickets"]) {
            let name = at(ticket, "/name");
            if self.world.run(&format!("wait {name} --timeout 60")).code == 3 {
                self.violation(format!("stuck: {name}"));
            }
            histories.insert(name.to_owned(), self.world.ok(&format!("show {name} --all"))["turns"].take());
        }
        let (conversations, times) = self.conversations();
        for (ticket, tag, number) in self.acknowledged.lock().unwrap().iter() {
            let turn = &histories[&format!("t{ticket}")][*number as usize - 1];
            let stored = items(&turn["messages"]).iter().any(|sent| at(sent, "/text").starts_with(tag));
            let reached = times.contains_key(&tags([tag.as_str()].into_iter())[0]);
            let last = items(&turn["messages"]).last().map_or("", |sent| at(sent, "/text"));
            let answered = reached && (at(turn, "/reply") == format!("echo: {last}") || last.contains("[[run"));
            if !stored || !(if turn["status"] == "completed" { answered } else { turn["error"].is_object() }) {
                self.violation(format!("lost: {tag} in {turn}"));
            }
        }
        times.iter().filter(|(_, times)| **times > 1).for_each(|(tag, _)| self.violation(format!("doubled: {tag:?}")));
        let disordered = conversations.iter().filter(|tags| !tags.is_sorted_by(|a, b| a.0 == b.0 && a.1 < b.1));
        disordered.for_each(|tags| self.violation(format!("out of order: {tags:?}")));
        self.audit_leaks();

        let mut audit = self.audit.lock().unwrap();
        audit.counts.retain(|what, _| !what.starts_with("turns"));
        for turn in histories.values().flat_map(items) {
            *audit.counts.entry(format!("turns {} {}", at(turn, "/status"), at(turn, "/error/kind"))).or_default() += 1;
        }
        histories.values().map(|turns| items(turns).len()).sum()
    }

    /// With no worker allowed to stay warm, nothing may be left.
    fn audit_leaks(&self) {
        self.world.ok("config set max_warm 0 --global");
        let descriptors = || {
            let open = std::fs::read_dir(format!("/proc/{}/fd", self.world.runner())).into_iter().flatten().flatten();
            open.filter_map(|entry| entry.path().read_link().ok()).collect::<Vec<_>>()
        };
        let start = Instant::now();
        // Closing takes a moment, and opens files of its own. What is still there after ten seconds has leaked.
        loop {
            match (self.world.workers(), descriptors()) {
                (workers, open) if workers.is_empty() && open.len() <= IDLE_DESCRIPTORS => break,
                left if start.elapsed() > Duration::from_secs(10) => break self.violation(format!("leaked: {left:?}")),
                _ => std::thread::sleep(Duration::from_millis(20)),
            }
        }
        self.world.ok("config unset max_warm --global");
    }
}
