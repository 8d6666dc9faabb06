//! `cargo faults`: the long fault runs, and the mutation fuzzers.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use cc_bro_tests::chaos::{self, Audit};
use cc_bro_tests::fuzz;
use clap::Parser;

const TICKETS: usize = 50;

/// Runs turns and landings under random faults, side by side, and audits both
#[derive(Parser)]
struct Options {
    /// Fixes the random choices
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many turns to run in a shared checkout; 0 leaves this part out
    #[arg(long, default_value_t = 2000)]
    turns: usize,
    /// How many commits to land from worktrees; 0 leaves this part out
    #[arg(long, default_value_t = 300)]
    landings: usize,
    /// Fuzz each protocol for this many seconds instead
    #[arg(long, value_name = "SECONDS")]
    fuzz: Option<u64>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let seed = options.seed;
    if let Some(seconds) = options.fuzz {
        fuzz_all(seed, Duration::from_secs(seconds));
        return ExitCode::SUCCESS;
    }
    let is_clean = std::thread::scope(|scope| {
        let mut parts = Vec::new();
        if options.turns > 0 {
            let turns = || chaos::turns::run(seed, options.turns, TICKETS);
            parts.push(scope.spawn(move || report("Turns", turns)));
        }
        if options.landings > 0 {
            let landings = || chaos::landings::run(seed, options.landings);
            parts.push(scope.spawn(move || report("Landings", landings)));
        }
        parts.into_iter().all(|part| part.join().unwrap())
    });
    if is_clean {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// Runs one part, and prints its audit. Returns whether that is free of violations.
fn report(title: &str, part: impl FnOnce() -> Audit) -> bool {
    let start = Instant::now();
    let audit = part();
    let mut text = format!("{title}, in {} s\n", start.elapsed().as_secs());
    for (what, count) in &audit.counts {
        text += &format!("{count:>6}  {what}\n");
    }
    text += &format!("{:>6}  violations\n", audit.violations.len());
    for violation in &audit.violations {
        text += &format!("{violation}\n");
    }
    println!("{text}");
    audit.violations.is_empty()
}

fn fuzz_all(seed: u64, time: Duration) {
    let cores = std::thread::available_parallelism().unwrap().get();
    for targets in fuzz::TARGETS.chunks(cores) {
        std::thread::scope(|scope| {
            for target in targets {
                scope.spawn(move || {
                    let cases = fuzz::run(target, seed, time);
                    println!("{target}: {cases} cases, no finding");
                });
            }
        });
    }
}
