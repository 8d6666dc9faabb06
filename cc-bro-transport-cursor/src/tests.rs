//! Turns replayed from transcripts, which were written from the documented shapes of the version
//! that their directory names.

use std::sync::mpsc;

use cc_bro_core::{ErrorKind, Event, Live, StepState, Usage};

use crate::errors;
use crate::turn::Turn;

macro_rules! transcript {
    ($name:literal) => {
        include_str!(concat!("../transcripts/2026.10.05/", $name, ".jsonl"))
    };
}

struct Replay {
    reply: String,
    live: Live,
    steps: Vec<StepState>,
}

fn replay(transcript: &str) -> Replay {
    let (sender, events) = mpsc::channel();
    let mut live = Live::new(move |event| {
        if let Event::Step(step) = event {
            sender.send(step.state).unwrap();
        }
    });
    let mut turn = Turn::default();
    let reply = transcript.lines().find_map(|line| {
        let message = serde_json::from_str(line).unwrap();
        turn.handle(message, &mut live).unwrap()
    });
    Replay {
        reply: reply.expect("the turn did not end"),
        steps: events.try_iter().collect(),
        live,
    }
}

#[test]
fn overlapping_calls_are_paired_and_the_reply_follows_the_last() {
    use StepState::{Done, Failed, Running};
    let turn = replay(transcript!("tools"));
    assert_eq!(turn.reply, "Fixed.\n\nOne test still fails.");
    assert_eq!(turn.steps, [Running, Running, Done, Failed]);
    assert_eq!(turn.live.usage(), Some(Usage::new(700, Some(300), 25)));
}

#[test]
fn no_refused_or_unknown_result_is_a_success() {
    use StepState::{Denied, Failed};
    let turn = replay(transcript!("refusals"));
    assert_eq!(turn.steps, [Denied, Denied, Denied, Failed, Failed]);
    assert_eq!(
        turn.live.denied(),
        ["shell: git push", "edit: /work/.env", "shell: make"]
    );
}

#[test]
fn only_the_cli_itself_can_say_that_it_lacks_an_option() {
    let kind = |stderr| errors::classify(stderr, ErrorKind::WorkerFailed.because("")).kind;
    assert_eq!(
        kind("error: unknown option '--trust'"),
        ErrorKind::NotInstalled
    );
    for server in [
        "RetriableError: [invalid_argument] error: unknown option '--system-prompt'",
        "ConnectError: unknown option in request",
    ] {
        assert_eq!(kind(server), ErrorKind::WorkerFailed, "{server}");
    }
}
