//! Many turns under random faults, with an audit of what became of every message.
//!
//! The seed fixes each sender's choices. How they interleave with the kills is up to the machine.

mod audit;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use cc_bro_core::json::at;
use fastrand::Rng;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::{Ran, World};

/// Ticket N belongs to worker N modulo ten: three in ten to the real CLIs.
const WORKERS: [&str; 10] = [
    "codex",
    "agy",
    "cursor-agent",
    "pi:local",
    "custom:toy",
    "claude",
    "agy",
    "cursor-agent",
    "custom:toy",
    "agy",
];
const STAND_IN_SCRIPTS: [&str; 7] = [
    "[[sleep 0.2]]",
    "[[steps 20]]",
    "[[garbage]]",
    "[[half-line]]",
    "[[crash]]",
    "[[freeze]]",
    "[[fail]]",
];
const MODEL_SCRIPTS: [&str; 4] = [
    "[[sleep 0.2]]",
    "[[run sleep 0.2]]",
    "[[fail 400]]",
    "[[hold never]]",
];
const SENDERS: usize = 2;

/// What each sender sends in a round. A round has one kill or freeze, and ends with an audit.
const MESSAGES: usize = 3;

/// What happened, and what should not have.
#[derive(Debug, Default)]
pub struct Audit {
    /// How often each fault was injected, and each outcome seen.
    pub counts: BTreeMap<String, usize>,
    /// Each broken promise.
    pub violations: Vec<String>,
}

/// A message's ticket and serial number. Its text has them as `<ticket/serial>`.
type Tag = (usize, usize);

struct Run {
    world: World,
    tickets: usize,
    /// Each acknowledged message, and the turn on its receipt.
    acknowledged: Mutex<Vec<(Tag, usize)>>,
    audit: Mutex<Audit>,
}

/// Sends messages until `turns` turns exist.
pub fn run(seed: u64, turns: usize, tickets: usize) -> Audit {
    let world = World::with(&["claude", "codex", "pi", "agy", "cursor-agent", "toy"]);
    world.allow_toy(json!({}));
    world.ok("init --allow claude,codex,pi:local,agy,cursor-agent,custom:toy");
    world.sh("cc-bro config set stall_seconds 3 && cc-bro config set concurrency 16");
    let run = Run {
        world,
        tickets,
        acknowledged: Mutex::default(),
        audit: Mutex::default(),
    };
    let mut random = Rng::with_seed(seed);
    for round in 0.. {
        let doomed = std::thread::scope(|scope| {
            for sender in 0..SENDERS {
                let run = &run;
                let dice = random.fork();
                scope.spawn(move || run.send(sender, round, dice));
            }
            run.sabotage(&mut random.fork())
        });
        let so_far = run.audit_round(round, &doomed);
        // Not after every round, so that workers also meet faults while warm.
        if round % 10 == 9 || so_far >= turns {
            run.audit_everything();
        }
        if so_far >= turns {
            break;
        }
    }
    run.audit.into_inner().unwrap()
}

impl Run {
    fn count(&self, what: &str) {
        *self
            .audit
            .lock()
            .unwrap()
            .counts
            .entry(what.to_owned())
            .or_default() += 1;
    }

    fn violation(&self, what: String) {
        self.audit.lock().unwrap().violations.push(what);
    }

    /// A sender has tickets of its own, so the order of each ticket's messages is known.
    fn send(&self, sender: usize, round: usize, mut random: Rng) {
        let mut last = None;
        for serial in round * MESSAGES..(round + 1) * MESSAGES {
            // Staying on a ticket is what makes steers and queues.
            let ticket = match last {
                Some(ticket) if random.bool() => ticket,
                _ => random.usize(..self.tickets / SENDERS) * SENDERS + sender,
            };
            last = Some(ticket);
            let worker = WORKERS[ticket % WORKERS.len()];
            let scripts = if matches!(worker, "claude" | "codex" | "pi:local") {
                &MODEL_SCRIPTS[..]
            } else {
                &STAND_IN_SCRIPTS[..]
            };
            let script = if random.u8(..10) < 4 {
                *random.choice(scripts).unwrap()
            } else {
                ""
            };
            self.count(&format!(
                "sent: {}",
                if script.is_empty() { "plain" } else { script }
            ));
            let say = format!(
                "--json say t{ticket} '<{ticket}/{serial}> {script}' --worker {worker} --bg"
            );
            // The worker inherits this, which tells the audit whose each process is.
            let mut client = self
                .world
                .command(&say)
                .env("TICKET", format!("t{ticket}"))
                .spawn()
                .unwrap();
            std::thread::sleep(Duration::from_micros(random.u64(..6000)));
            if random.u8(..20) == 0 {
                self.count("fault: client killed");
                client.kill().unwrap();
            }
            let ran = Ran::of(client);
            if ran.code == 0 {
                let receipt = ran.json(0);
                self.count(&format!("receipt: {}", at(&receipt, "/outcome")));
                self.acknowledged
                    .lock()
                    .unwrap()
                    .push(((ticket, serial), receipt["turn"].as_u64().unwrap() as usize));
            }
            match random.u8(..12) {
                0 => self.count(&format!(
                    "fault: stop, exit {}",
                    self.world.run(&format!("stop t{ticket}")).code
                )),
                1..6 => {
                    self.world.run(&format!("wait t{ticket} --timeout 0.4"));
                }
                _ => {}
            }
        }
    }

    /// Kills or freezes one process. Returns the processes that the next command must end.
    fn sabotage(&self, random: &mut Rng) -> Vec<u32> {
        std::thread::sleep(Duration::from_millis(random.u64(..300)));
        let workers = self
            .world
            .workers()
            .into_iter()
            .filter(|(_, line)| !line.is_empty() && !line.contains("git"));
        let workers: Vec<u32> = workers.map(|(pid, _)| pid).collect();
        let (victims, signal, name, doomed) = match random.u8(..6) {
            0 => (
                self.world.pids("runner --detached"),
                Signal::SIGKILL,
                "runner killed",
                workers,
            ),
            1 => (workers, Signal::SIGSTOP, "worker frozen", Vec::new()),
            _ => (workers, Signal::SIGKILL, "worker killed", Vec::new()),
        };
        let Some(pid) = random.choice(victims) else {
            return Vec::new();
        };
        self.world.signal(pid, signal);
        self.count(&format!("fault: {name}"));
        doomed
    }
}
