//! `cargo faults`: the long fault run, and the fuzzers.

use std::time::Duration;

use cc_bro_tests::{chaos, fuzz};
use clap::Parser;

#[derive(Parser)]
struct Options {
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 2000)]
    turns: usize,
    /// Fuzz each parser for this many seconds instead
    #[arg(long, value_name = "SECONDS")]
    fuzz: Option<u64>,
}

fn main() {
    let Options { seed, turns, fuzz } = Options::parse();
    if let Some(time) = fuzz.map(Duration::from_secs) {
        let fuzz = |target| {
            println!(
                "{target}: {} cases, no finding",
                fuzz::run(target, seed, time)
            )
        };
        for side_by_side in
            fuzz::TARGETS.chunks(std::thread::available_parallelism().unwrap().get())
        {
            std::thread::scope(|scope| {
                side_by_side
                    .iter()
                    .for_each(|target| _ = scope.spawn(|| fuzz(target)))
            });
        }
        return;
    }
    let audit = chaos::run(seed, turns, 50);
    audit
        .counts
        .iter()
        .for_each(|(what, count)| println!("{count:>6}  {what}"));
    assert_eq!(audit.violations, [""; 0]);
    println!("     0  lost, doubled, out of order, stuck or leaked");
}
