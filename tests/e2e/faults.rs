//! The short forms of `cargo faults`.

use std::time::Duration;

use cc_bro_tests::chaos::{self, Audit};
use cc_bro_tests::fuzz;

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
