//! Many turns under random faults, with an audit of what became of every message.

mod audit;

use std::sync::Mutex;
use std::time::Duration;

use cc_bro_core::json::at;
use fastrand::Rng;
use nix::sys::signal::Signal;
use serde_json::json;

use super::{Audit, Tally};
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

/// Which message this is. Its text has the numbers as `<ticket/serial>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Tag {
    ticket: usize,
    serial: usize,
}

struct Run {
    world: World,
    tickets: usize,
    /// Each acknowledged message, and the turn on its receipt.
    acknowledged: Mutex<Vec<(Tag, usize)>>,
    tally: Tally,
}

/// Sends messages to `tickets` tickets until `turns` turns exist.
pub fn run(seed: u64, turns: usize, tickets: usize) -> Audit {
    let world = World::with(&["claude", "codex", "pi", "agy", "cursor-agent", "toy"]);
    world.allow_toy(json!({}));
    world.ok("init --allow claude,codex,pi:local,agy,cursor-agent,custom:toy");
    world.ok("config set stall_seconds 3");
    world.ok("config set concurrency 16");
    let run = Run {
        world,
        tickets,
        acknowledged: Mutex::default(),
        tally: Tally::default(),
    };
    let mut random = Rng::with_seed(seed);
    for round in 0.. {
        let doomed = std::thread::scope(|scope| {
            for sender in 0..SENDERS {
                let run = &run;
                let random = random.fork();
                scope.spawn(move || run.send_round(sender, round, random));
            }
            run.sabotage(&mut random.fork())
        });
        if run.audit_round(round, &doomed) >= turns {
            break;
        }
        // Not after every round, so that workers also meet faults while warm.
        if round % 10 == 9 {
            run.audit_everything();
        }
    }
    run.audit_everything();
    run.count_turns();
    run.tally.finish()
}

impl Run {
    /// A sender has tickets of its own, so the order of each ticket's messages is known.
    fn send_round(&self, sender: usize, round: usize, mut random: Rng) {
        let mut last = None;
        for serial in round * MESSAGES..(round + 1) * MESSAGES {
            // Staying on a ticket is what makes steers and queues.
            let ticket = match last {
                Some(ticket) if random.bool() => ticket,
                _ => random.usize(..self.tickets / SENDERS) * SENDERS + sender,
            };
            last = Some(ticket);
            self.send(Tag { ticket, serial }, &mut random);
            match random.u8(..12) {
                0 => {
                    let code = self.world.run(&format!("stop t{ticket}")).code;
                    self.tally.count(format!("fault: stop, exit {code}"));
                }
                1..6 => {
                    self.world.run(&format!("wait t{ticket} --timeout 0.4"));
                }
                _ => {}
            }
        }
    }

    fn send(&self, tag: Tag, random: &mut Rng) {
        let Tag { ticket, serial } = tag;
        let worker = WORKERS[ticket % WORKERS.len()];
        let scripts = match worker {
            "claude" | "codex" | "pi:local" => &MODEL_SCRIPTS[..],
            _ => &STAND_IN_SCRIPTS[..],
        };
        let mut script = "plain";
        if random.u8(..10) < 4 {
            script = random.choice(scripts).unwrap();
        }
        self.tally.count(format!("sent: {script}"));
        let mut say = self.world.command(&format!(
            "--json say t{ticket} '<{ticket}/{serial}> {script}' --worker {worker} --bg"
        ));
        // The worker inherits this, which tells the audit whose each process is.
        say.env("TICKET", format!("t{ticket}"));
        let mut client = say.spawn().unwrap();
        std::thread::sleep(Duration::from_micros(random.u64(..6000)));
        if random.u8(..20) == 0 {
            self.tally.count("fault: client killed");
            client.kill().unwrap();
        }
        let ran = Ran::of(client);
        if ran.code == 0 {
            let receipt = ran.json(0);
            let outcome = at(&receipt, "/outcome");
            self.tally.count(format!("receipt: {outcome}"));
            let turn = receipt["turn"].as_u64().unwrap() as usize;
            self.acknowledged.lock().unwrap().push((tag, turn));
        }
    }

    /// Kills or freezes one process. Returns the processes that the next command must end.
    fn sabotage(&self, random: &mut Rng) -> Vec<u32> {
        std::thread::sleep(Duration::from_millis(random.u64(..300)));
        let mut workers = Vec::new();
        for (pid, line) in self.world.workers() {
            if !line.is_empty() && !line.contains("git") {
                workers.push(pid);
            }
        }
        let fault = random.u8(..6);
        let mut strike = |victims: &[u32], signal, what: &str| {
            let Some(pid) = random.choice(victims) else {
                return false;
            };
            self.world.signal(*pid, signal);
            self.tally.count(format!("fault: {what}"));
            true
        };
        match fault {
            0 => {
                let runners = self.world.pids("runner --detached");
                if strike(&runners, Signal::SIGKILL, "runner killed") {
                    return workers;
                }
            }
            1 => {
                strike(&workers, Signal::SIGSTOP, "worker frozen");
            }
            _ => {
                strike(&workers, Signal::SIGKILL, "worker killed");
            }
        }
        Vec::new()
    }
}
