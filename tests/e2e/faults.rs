//! The short forms of `cargo faults`, and the store of each released format.

use std::time::Duration;

use cc_bro_tests::chaos::{self, Audit};
use cc_bro_tests::{World, fuzz, tools};
use serde_json::Value;

#[track_caller]
fn assert_clean_despite_kills(audit: &Audit) {
    let counts = &audit.counts;
    assert_eq!(audit.violations, [""; 0], "{counts:#?}");
    let has_kills = counts.keys().any(|what| what.starts_with("fault:"));
    assert!(has_kills, "{counts:#?}");
}

#[test]
fn random_faults_lose_no_message() {
    let audit = chaos::turns::run(1, 100, 10);
    assert_clean_despite_kills(&audit);
    assert!(audit.counts["turns completed"] > 20, "{:#?}", audit.counts);
}

#[test]
fn random_kills_land_only_checked_work_and_lose_none() {
    let audit = chaos::landings::run(1, 12);
    assert_clean_despite_kills(&audit);
    assert!(audit.counts["landings"] >= 12, "{:#?}", audit.counts);
}

#[test]
fn no_parser_panics_or_hangs() {
    for target in fuzz::TARGETS {
        assert!(fuzz::run(target, 1, Duration::ZERO) >= 30);
    }
}

/// Later versions may add to an answer, and must keep all that it had.
fn holds(answer: &Value, expected: &Value) -> bool {
    match (answer, expected) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, field)| holds(&answer[key], field)),
        (Value::Array(found), Value::Array(items)) => {
            found.len() == items.len() && found.iter().zip(items).all(|(a, b)| holds(a, b))
        }
        _ => answer == expected,
    }
}

/// The fixture was left by a crash, with a turn running and one queued. `answers.json` is what its own version then said.
#[test]
fn a_store_of_format_1_opens_whole() {
    let (world, fixture) = (
        World::with(&["agy"]),
        tools::workspace().join("tests/fixtures/store-1"),
    );
    world.write(
        world.home().join("store.db"),
        std::fs::read(fixture.join("store.db")).unwrap(),
    );
    world.ok("init --moved-from /fixture/repo");
    let answers: serde_json::Map<String, Value> =
        cc_bro_core::text_file::read_json(&fixture.join("answers.json")).unwrap();
    assert!(answers.len() > 8);
    for (command, expected) in answers {
        let answer = world.ok(&command);
        assert!(holds(&answer, &expected), "{command} gave {answer:#}");
    }
    assert_eq!(
        crate::roster::worker(&world, "agy", "")["record"]["turns"],
        6
    );
}
