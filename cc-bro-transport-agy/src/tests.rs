//! Turns replayed from transcripts, which were written from the documented shapes of the version
//! that their directory names.

use std::sync::mpsc;

use cc_bro_core::{ErrorKind, Event, Live, Result, StepState, Usage};

use crate::turn::{History, Turn};

macro_rules! transcript {
    ($name:literal) => {
        include_str!(concat!("../transcripts/1.5.9/", $name, ".jsonl"))
    };
}

struct Replay {
    outcome: Result<String>,
    live: Live,
    steps: Vec<StepState>,
}

fn replay(history: &mut History, transcript: &str) -> Replay {
    let (sender, events) = mpsc::channel();
    let mut live = Live::new(move |event| {
        if let Event::Step(step) = event {
            sender.send(step.state).unwrap();
        }
    });
    let mut turn = Turn::new(history);
    let outcome = transcript.lines().find_map(|line| {
        let message = serde_json::from_str(line).unwrap();
        turn.handle(message, &mut live).transpose()
    });
    Replay {
        outcome: outcome.expect("the turn did not end"),
        steps: events.try_iter().collect(),
        live,
    }
}

#[test]
fn a_command_that_exits_with_1_has_failed() {
    use StepState::{Done, Failed, Running};
    let turn = replay(&mut History::default(), transcript!("tools"));
    assert_eq!(turn.outcome.unwrap(), "Fixed the date.");
    assert_eq!(turn.steps, [Running, Failed, Running, Done]);
    assert_eq!(turn.live.usage(), Some(Usage::new(900, Some(300), 25)));
}

#[test]
fn a_softly_denied_step_is_never_done() {
    let turn = replay(&mut History::default(), transcript!("soft-denial"));
    assert_eq!(turn.outcome.unwrap_err().kind, ErrorKind::Blocked);
    assert_eq!(turn.steps, [StepState::Running, StepState::Denied]);
    assert_eq!(turn.live.denied(), ["run_command: ./release.sh"]);
}

#[test]
fn a_refused_sub_agent_blocks_its_turn_and_no_later_one() {
    let mut history = History::default();
    let turn = replay(&mut history, transcript!("refused-sub-agent"));
    assert_eq!(turn.outcome.unwrap_err().kind, ErrorKind::Blocked);
    assert_eq!(turn.live.denied(), ["command"]);
    let later = replay(&mut history, transcript!("refused-sub-agent"));
    assert!(later.outcome.is_ok());
}
