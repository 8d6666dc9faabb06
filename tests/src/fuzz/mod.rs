//! Seeded mutation fuzzing of each transport's events, of templates, and of the runner's protocol.
//!
//! The seeds are recorded afresh from the CLIs. A mutant may be refused in any way, but must never
//! cause a panic or a hang.

mod mutate;
mod runner;
mod template;
mod transport;

use std::time::{Duration, Instant};

use fastrand::Rng;

/// What can be fuzzed.
pub const TARGETS: [&str; 7] = [
    "codex",
    "pi",
    "agy",
    "cursor-agent",
    "gemini",
    "template",
    "runner",
];

const MIN_CASES: usize = 30;

/// A case that takes longer than this has hung.
const DEADLINE: Duration = Duration::from_secs(60);

/// Tries one mutant, and panics on a finding.
type Case = Box<dyn FnMut(&mut Rng)>;

/// Fuzzes one target for at least `time` and 30 cases, and returns how many cases it tried.
///
/// Panics on a finding.
pub fn run(target: &str, seed: u64, time: Duration) -> usize {
    let start = Instant::now();
    let mut random = Rng::with_seed(seed);
    let mut case = match target {
        "template" => template::case(),
        "runner" => runner::case(),
        program => transport::case(program),
    };
    let mut cases = 0;
    while cases < MIN_CASES || start.elapsed() < time {
        case(&mut random);
        cases += 1;
    }
    cases
}
