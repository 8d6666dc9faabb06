//! Many worktree tickets under random kills, from set-up to clean-up, beside a busy user.
//!
//! Every line of the project's files begins with the name of whoever wrote it, and the workers keep
//! a ledger of theirs. So the audit knows where each line must be without asking cc-bro.

mod audit;
mod client;
mod manager;
mod user;

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fastrand::Rng;
use manager::Manager;
use serde_json::json;
use user::User;

use super::{Audit, Tally};
use crate::{Ran, World};

const MANAGERS: usize = 2;

/// Makes a worker resolve conflicts and satisfy the check. It is in the check's output and in every
/// commit's subject, which are what a sync shows the worker.
const MEND: &str = "[[run sh act.sh mend]]";

const FILES: [(&str, &str); 8] = [
    ("act.sh", include_str!("act.sh")),
    ("check.sh", include_str!("check.sh")),
    ("setup.sh", include_str!("setup.sh")),
    ("trespass.sh", include_str!("trespass.sh")),
    (".gitignore", "deps/\nignored/\n"),
    ("shared.txt", "user first\n"),
    ("user/log", "user first\n"),
    ("user/draft", "user first\n"),
];

/// A line that a patch adds or removes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Edit {
    path: String,
    line: String,
    is_added: bool,
}

/// What the audit needs to know of a ticket whose manager has finished with it.
#[derive(Default)]
struct Ticket {
    name: String,
    /// What its diffs showed just before it was merged.
    shown: BTreeSet<Edit>,
    is_dropped: bool,
    /// Whether its worker was given permission to write outside.
    is_permitted: bool,
}

struct Run {
    world: World,
    tally: Tally,
    /// How long each verb last took, so that a kill can fall at any point of it.
    durations: Mutex<HashMap<String, Duration>>,
    /// The round's commands and their answers, which are printed if its audit fails.
    history: Mutex<Vec<String>>,
}

/// Runs rounds until `landings` commits of tickets are on the target, or an audit fails.
pub fn run(seed: u64, landings: usize) -> Audit {
    let run = Run {
        world: create_project(),
        tally: Tally::default(),
        durations: Mutex::default(),
        history: Mutex::default(),
    };
    let mut random = Rng::with_seed(seed);
    let mut user = User::new(&run, random.fork());
    let mut landed = 0;
    let mut round = 0;
    while landed < landings && !run.tally.has_violations() {
        run.history.lock().unwrap().clear();
        let start = run.git(&["rev-parse", "main"]);
        let tickets = run.play_round(round, &mut user, &mut random);
        landed += run.audit_round(start.trim(), &tickets);
        user.audit();
        round += 1;
    }
    if run.tally.has_violations() {
        eprintln!("{}", run.history.lock().unwrap().join("\n"));
    }
    run.tally.finish()
}

fn create_project() -> World {
    let mut world = World::with(&["codex", "toy"]);
    world.set("WORLD", world.path(""));
    for dir in ["ledger", "outside"] {
        std::fs::create_dir(world.path(dir)).unwrap();
    }
    for (path, content) in FILES {
        world.write(path, content);
    }
    world.sh("git add . && git commit -qm project && git branch -M main");
    world.allow_toy(json!({"state": ["~/.stand-in"]}));
    world.ok("init --allow codex,custom:toy");
    world.ok("config set setup 'sh setup.sh'");
    world.ok("config set check 'sh check.sh'");
    world.ok("config set allow_full true");
    world.ok(&format!("config set writable {:?}", world.path("ledger")));
    world
}

impl Run {
    fn play_round(&self, round: usize, user: &mut User, random: &mut Rng) -> Vec<Ticket> {
        let is_over = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    user.act();
                }
            });
            let mut threads = Vec::new();
            for number in 0..MANAGERS {
                let manager = Manager::new(self, round, number, random.fork());
                threads.push(scope.spawn(|| manager.run()));
            }
            // The user must stop even if a manager has panicked.
            let results: Vec<_> = threads.into_iter().map(|thread| thread.join()).collect();
            is_over.store(true, Ordering::Relaxed);
            results.into_iter().flat_map(Result::unwrap).collect()
        })
    }

    fn try_git(&self, args: &[&str]) -> Ran {
        let mut git = self.world.program("git");
        git.args(args).output().unwrap().into()
    }

    #[track_caller]
    fn git(&self, args: &[&str]) -> String {
        let ran = self.try_git(args);
        assert_eq!(ran.code, 0, "git {args:?}: {ran:?}");
        ran.stdout
    }
}

/// The lines that a patch adds or removes. One that it only moves is neither.
fn edits(patch: &str) -> BTreeSet<Edit> {
    let mut balance: HashMap<(&str, &str), i32> = HashMap::new();
    let mut path = "";
    for line in patch.lines() {
        if let Some(name) = line.strip_prefix("--- a/").or(line.strip_prefix("+++ b/")) {
            path = name;
        } else if line.ends_with(" /dev/null") {
            continue;
        } else if let Some(text) = line.strip_prefix('+') {
            *balance.entry((path, text)).or_default() += 1;
        } else if let Some(text) = line.strip_prefix('-') {
            *balance.entry((path, text)).or_default() -= 1;
        }
    }
    balance.retain(|_, count| *count != 0);
    let edits = balance.into_iter().map(|((path, line), count)| Edit {
        path: path.to_owned(),
        line: line.to_owned(),
        is_added: count > 0,
    });
    edits.collect()
}
