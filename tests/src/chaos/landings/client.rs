//! Running a command, and now and then killing something while it runs.

use std::process::Child;
use std::time::{Duration, Instant};

use cc_bro_core::json::at;
use cc_bro_core::process::MARKER;
use fastrand::Rng;
use nix::sys::signal::Signal;
use serde_json::Value;

use super::Run;
use crate::Ran;
use crate::chaos::variable;

/// One command in this many meets a kill. The other manager's commands suffer it too.
fn kill_odds(verb: &str) -> u8 {
    match verb {
        "merge" | "drop" | "clean" => 3,
        "wait" => 5,
        _ => 16,
    }
}

/// How a command ended.
pub(super) struct Answer {
    pub code: i32,
    /// Null if the client was killed before it printed.
    pub json: Value,
}

impl Answer {
    pub fn error_kind(&self) -> &str {
        at(&self.json, "/error/kind")
    }
}

impl Run {
    /// Runs `cc-bro --json`, perhaps with a kill at a random point of it.
    pub(super) fn call(&self, command: &str, random: &mut Rng) -> Answer {
        let verb = command.split(' ').next().unwrap();
        let start = Instant::now();
        let mut client = self.world.spawn(command);
        let is_hit = random.u8(..kill_odds(verb)) == 0;
        if is_hit {
            self.sabotage(verb, &mut client, random);
        }
        let ran = Ran::of(client);
        if !is_hit && ran.code == 0 {
            let mut durations = self.durations.lock().unwrap();
            durations.insert(verb.to_owned(), start.elapsed());
        }
        let answer = Answer {
            code: ran.code,
            json: ran.stdout.parse().unwrap_or_default(),
        };
        let mut kind = answer.error_kind();
        if at(&answer.json, "/error/message").starts_with("the runner ended") {
            kind = "(the runner ended)";
        }
        let outcome = format!("{verb}: exit {} {kind}", answer.code);
        self.tally.count(outcome.trim());
        if matches!(kind, "internal" | "store") || ran.stderr.contains("panicked") {
            self.tally.violation(format!("`{command}` broke: {ran:?}"));
        }
        let entry = format!("cc-bro {command}\n  exit {}: {}", answer.code, answer.json);
        self.history.lock().unwrap().push(entry);
        answer
    }

    fn sabotage(&self, verb: &str, client: &mut Child, random: &mut Rng) {
        let usual = self.durations.lock().unwrap().get(verb).copied();
        let usual = usual.unwrap_or(Duration::from_millis(200));
        let moment = Instant::now() + usual.mul_f64(random.f64());
        let await_moment = || std::thread::sleep(moment.saturating_duration_since(Instant::now()));
        match random.u8(..4) {
            0 => {
                await_moment();
                client.kill().unwrap();
                self.tally.count("fault: client killed");
            }
            1 => {
                await_moment();
                let mut victims = self.launched();
                // Such processes are brief, so look out for one while the command lasts.
                while victims.is_empty() && moment.elapsed() < usual && is_running(client) {
                    victims = self.launched();
                }
                if let Some(pid) = random.choice(victims) {
                    self.world.signal(pid, Signal::SIGKILL);
                    self.tally.count("fault: worker, set-up or check killed");
                }
            }
            _ => {
                // Listing processes takes longer than some commands do.
                let runners = self.world.pids("runner --detached");
                await_moment();
                if let Some(pid) = random.choice(runners) {
                    self.world.signal(pid, Signal::SIGKILL);
                    self.tally.count(format!("fault: runner killed in {verb}"));
                }
            }
        }
    }

    /// The processes of workers, set-ups and checks.
    fn launched(&self) -> Vec<u32> {
        let mut pids = Vec::new();
        for (pid, line) in self.world.workers() {
            if variable(pid, MARKER).is_some() && !line.contains("git") {
                pids.push(pid);
            }
        }
        pids
    }
}

fn is_running(client: &mut Child) -> bool {
    client.try_wait().unwrap().is_none()
}
