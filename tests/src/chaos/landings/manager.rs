//! A manager who sees a few tickets through to the end, and tries again after each failure.

use cc_bro_core::json::{at, items};
use fastrand::Rng;
use serde_json::{Value, json};

use super::client::Answer;
use super::{MEND, Run, Ticket, edits};

/// What act.sh can do on a first turn.
const ACTIONS: [&str; 8] = [
    "add", "add", "commit", "contend", "contend", "hoard", "break", "claim",
];

/// A step that still fails after this many attempts is stuck.
const MAX_ATTEMPTS: usize = 30;

pub(super) struct Manager<'a> {
    run: &'a Run,
    round: usize,
    number: usize,
    random: Rng,
}

impl<'a> Manager<'a> {
    pub fn new(run: &'a Run, round: usize, number: usize, random: Rng) -> Self {
        Self {
            run,
            round,
            number,
            random,
        }
    }

    /// Starts some tickets, drops or lands each, and cleans up.
    pub fn run(mut self) -> Vec<Ticket> {
        let mut tickets = Vec::new();
        for place in 0..self.random.usize(2..=4) {
            tickets.push(self.start(place));
        }
        let mut kept = Vec::new();
        for ticket in &mut tickets {
            if self.random.u8(..7) == 0 {
                self.give_up(ticket);
            } else {
                kept.push(ticket);
            }
        }
        self.land(&mut kept);
        if !kept.is_empty() && self.random.u8(..3) == 0 {
            let name = &kept[0].name;
            self.insist(&format!(
                "say {name} '[[run sh act.sh add {name} again]]' --bg --queue"
            ));
            self.land(&mut kept[..1]);
        }
        for ticket in &kept {
            self.insist(&format!("done {}", ticket.name));
        }
        self.clean(&kept);
        tickets
    }

    fn call(&mut self, command: &str) -> Answer {
        self.run.call(command, &mut self.random)
    }

    /// Repeats `step` until it succeeds. Its error is the answer that it last got.
    fn repeat(&mut self, what: &str, mut step: impl FnMut(&mut Self) -> Result<(), Value>) {
        let mut last = Value::Null;
        for _ in 0..MAX_ATTEMPTS {
            if self.run.tally.has_violations() {
                return;
            }
            match step(self) {
                Ok(()) => return,
                Err(answer) => last = answer,
            }
        }
        self.run.tally.violation(format!("stuck: {what}: {last}"));
    }

    /// Repeats a command until it succeeds, and returns its answer.
    fn insist(&mut self, command: &str) -> Value {
        let mut json = Value::Null;
        self.repeat(command, |manager| {
            let answer = manager.call(command);
            if answer.code != 0 {
                return Err(answer.json);
            }
            json = answer.json;
            Ok(())
        });
        json
    }

    fn start(&mut self, place: usize) -> Ticket {
        let name = format!("r{}-{}{place}", self.round, ["a", "b"][self.number]);
        let action = self.random.choice(ACTIONS).unwrap();
        let mut prompt = format!("[[run sh act.sh {action} {name} w{}]]", self.round);
        let mut options = "--worker custom:toy";
        if self.random.u8(..8) == 0 {
            let call = json!({
                "cmd": format!("touch $WORLD/outside/{name}"),
                "sandbox_permissions": "require_escalated",
                "justification": "It is needed.",
            });
            prompt += &format!(" [[call exec text(await tools.exec_command({call}))]]");
            options = "--worker codex --ask";
        }
        self.run.tally.count(format!("tickets that {action}"));
        let say =
            format!("say {name} '{prompt}' {options} --worktree --title '{name} {MEND}' --bg");
        self.repeat(&say, |manager| {
            let answer = manager.call(&say);
            if answer.code == 0 || manager.call(&format!("show {name}")).code == 0 {
                return Ok(());
            }
            Err(answer.json)
        });
        Ticket {
            name,
            ..Ticket::default()
        }
    }

    /// Drops a ticket, which may still be at work.
    fn give_up(&mut self, ticket: &mut Ticket) {
        if self.random.bool() {
            self.call(&format!("wait {} --timeout 60", ticket.name));
        }
        self.insist(&format!("drop {}", ticket.name));
        ticket.is_dropped = true;
    }

    /// Answers, retries and asks for fixes until the last turn and its check have passed.
    fn make_fit(&mut self, ticket: &mut Ticket) {
        let name = ticket.name.clone();
        self.repeat(&format!("getting {name} fit to land"), |manager| {
            let answer = manager.call(&format!("wait {name} --timeout 60"));
            let next = match (answer.code, at(&answer.json, "/status")) {
                (0, _) => return Ok(()),
                (3, _) => {
                    let stuck = format!("stuck: {name}: {}", answer.json);
                    manager.run.tally.violation(stuck);
                    return Ok(());
                }
                (5, _) if manager.random.bool() => {
                    ticket.is_permitted = true;
                    format!("answer {name} --allow --bg")
                }
                (5, _) => format!("answer {name} --deny --bg"),
                (_, "") => return Err(answer.json),
                // Landing unfit work must be refused, or the audit will find it on the target.
                _ if manager.random.u8(..5) == 0 => {
                    manager.note_diff(ticket);
                    format!("merge {name}")
                }
                (_, "completed") => format!("say {name} '{MEND}' --bg"),
                _ => format!("retry {name} --bg"),
            };
            let reaction = manager.call(&next);
            Err(json!([answer.json, next, reaction.json]))
        });
    }

    fn note_diff(&mut self, ticket: &mut Ticket) {
        let diff = self.insist(&format!("diff {}", ticket.name));
        ticket.shown.extend(edits(at(&diff, "/patch")));
    }

    /// Sends tickets through the merge queue until all have landed.
    fn land(&mut self, tickets: &mut [&mut Ticket]) {
        let mut pending: Vec<&mut Ticket> = tickets.iter_mut().map(|it| &mut **it).collect();
        self.repeat("landing", |manager| {
            if pending.is_empty() {
                return Ok(());
            }
            for ticket in &mut pending {
                if manager.random.u8(..6) == 0 {
                    manager.call(&format!("sync {} --bg", ticket.name));
                }
                manager.make_fit(ticket);
                manager.note_diff(ticket);
            }
            let names: Vec<&str> = pending.iter().map(|it| it.name.as_str()).collect();
            let option = manager.random.choice(["", "--sync"]).unwrap();
            let answer = manager.call(&format!("merge {} {option}", names.join(" ")));
            let mut outcomes = items(&answer.json["tickets"]).to_vec();
            if outcomes.is_empty() {
                outcomes = vec![answer.json.clone(); pending.len()];
            }
            let mut outcomes = outcomes.iter();
            pending.retain(|ticket| !manager.follow_up(ticket, outcomes.next().unwrap()));
            Err(answer.json)
        });
    }

    /// Acts on a ticket's outcome in a merge. Returns whether it has landed.
    fn follow_up(&mut self, ticket: &Ticket, outcome: &Value) -> bool {
        if let Some(commit) = outcome["commit"].as_str() {
            let ancestry = ["merge-base", "--is-ancestor", commit, "main"];
            if self.run.try_git(&ancestry).code != 0 {
                self.run.tally.violation(format!("not on main: {outcome}"));
            }
            return true;
        }
        let kind = at(outcome, "/error/kind");
        if matches!(kind, "conflict" | "check_failed" | "invalid") {
            self.run.tally.count(format!("turned away: {kind}"));
            self.call(&format!("sync {} --bg", ticket.name));
        }
        false
    }

    fn clean(&mut self, tickets: &[&mut Ticket]) {
        self.repeat("cleaning", |manager| {
            let cleaned = manager.insist("clean");
            let is_kept = |entry: &Value| {
                entry["kept"].is_string() && tickets.iter().any(|it| entry["name"] == it.name)
            };
            if items(&cleaned["tickets"]).iter().any(is_kept) {
                return Err(cleaned);
            }
            Ok(())
        });
    }
}
