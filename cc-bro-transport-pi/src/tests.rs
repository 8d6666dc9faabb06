//! Turns replayed from what the real pi sent. Each file's directory names its version.

use cc_bro_core::transport::Control;
use cc_bro_core::{ErrorKind, Live, Result, Usage};

use crate::turn::Turn;

macro_rules! transcript {
    ($name:literal) => {
        include_str!(concat!("../transcripts/1.12.0/", $name, ".jsonl"))
    };
}

fn replay(mut turn: Turn, transcript: &str, live: &mut Live) -> Result<String> {
    for line in transcript.lines() {
        assert!(!turn.is_over(), "the turn ended before: {line}");
        turn.handle(serde_json::from_str(line).unwrap(), live)?;
    }
    assert!(turn.is_over());
    turn.outcome()
}

#[test]
fn a_turn_outlasts_a_retry_and_a_tool_that_pi_lacks_is_denied() {
    let mut live = Live::default();
    let reply = replay(Turn::new(0), transcript!("retry-and-tools"), &mut live);
    assert_eq!(reply.unwrap(), "Done.");
    assert_eq!(live.denied(), ["write: a.txt"]);
    assert_eq!(
        live.usage(),
        Some(Usage::new(300, Some(120), 30).with_cost(Some(0.000312)))
    );
}

#[test]
fn a_steer_is_confirmed_by_its_echo() {
    let mut live = Live::default();
    live.remote().steer("ECHO steered").unwrap();
    let steer = live.remote().undelivered().remove(0);
    let mut turn = Turn::new(0);
    turn.control(Control::Steer(steer));
    assert_eq!(
        replay(turn, transcript!("steer"), &mut live).unwrap(),
        "steered"
    );
    assert_eq!(live.remote().undelivered(), []);
}

#[test]
fn a_refused_login_and_a_missing_image_fail_the_turn() {
    let kind = |images| {
        let outcome = replay(Turn::new(images), transcript!("401"), &mut Live::default());
        outcome.unwrap_err().kind
    };
    assert_eq!(kind(0), ErrorKind::NotLoggedIn);
    assert_eq!(kind(1), ErrorKind::UnsupportedInput);
}
