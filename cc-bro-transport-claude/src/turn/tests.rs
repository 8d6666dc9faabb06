//! Turns played from what Claude Code 2.1.358 printed, less the fields that are not read.

use std::sync::{Arc, Mutex};

use cc_bro_core::transport::{Control, Usage, json};
use serde_json::{Value, json};

use super::*;

const TOOLS: &str = include_str!("../../transcripts/tools.jsonl");
const LATE_STEER: &str = include_str!("../../transcripts/late-steer.jsonl");
const RATE_LIMIT: &str = include_str!("../../transcripts/rate-limit.jsonl");

struct Player {
    turn: Turn,
    live: Live,
    events: Arc<Mutex<Vec<Event>>>,
    /// What the turn has sent, the prompt first.
    sent: Vec<Value>,
}

impl Player {
    fn new() -> Self {
        let events = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&events);
        Self {
            turn: Turn::new(Vec::new()),
            live: Live::new(move |event| sink.lock().unwrap().push(event)),
            events,
            sent: Vec::new(),
        }
    }

    async fn steer(&mut self) {
        self.live.remote().steer("more").unwrap();
        let Control::Steer(steer) = self.live.control().await else {
            panic!("the turn was stopped");
        };
        self.turn.steer(steer);
    }

    /// Plays lines until the turn ends. `PROMPT` and `STEER` stand for the IDs that it sent.
    fn play(&mut self, transcript: &str) -> Option<Result<String>> {
        for line in transcript.lines() {
            let mut line = line.to_owned();
            self.collect();
            for (name, message) in ["PROMPT", "STEER"].iter().zip(&self.sent) {
                line = line.replace(name, message["uuid"].as_str().unwrap_or(name));
            }
            let message = json::decode(&line.parse().unwrap()).unwrap();
            self.turn.receive(message, &mut self.live).unwrap();
            self.collect();
            if let Some(outcome) = self.turn.outcome() {
                return Some(outcome);
            }
        }
        None
    }

    /// Plays lines that must end in a failure.
    fn error(&mut self, transcript: &str) -> Error {
        self.play(transcript).unwrap().unwrap_err()
    }

    fn collect(&mut self) {
        let outgoing = self.turn.take_outgoing();
        self.sent
            .extend(outgoing.iter().map(|message| json!(message)));
    }

    /// Each message, ended step and changed file.
    fn story(&self) -> Vec<String> {
        let events = self.events.lock().unwrap();
        let describe = |event: &Event| match event {
            Event::Text { text } => Some(text.clone()),
            Event::Step(step) if step.state != StepState::Running => {
                Some(format!("{:?} {step}", step.state))
            }
            Event::Quota(window) => Some(format!("{} {:?}", window.name, window.used_percent)),
            Event::Delta { text, .. } => Some(format!("{text}…")),
            Event::FileChange { path } => Some(format!("changed {path}")),
            _ => None,
        };
        events.iter().filter_map(describe).collect()
    }
}

fn cancelled(id: &str) -> String {
    json!({"type": "command_lifecycle", "command_uuid": id, "state": "cancelled"}).to_string()
}

#[test]
fn steps_end_as_they_did_and_usage_is_this_turns_with_its_sub_agent() {
    let mut player = Player::new();
    assert_eq!(player.play(TOOLS).unwrap().unwrap(), "done");
    assert_eq!(
        player.story(),
        [
            "working…",
            "working",
            "Done Bash: echo hi",
            "Failed Bash: false",
            "Done Write: a.txt",
            "changed a.txt",
            "Denied Write: ../out",
            "Done Bash: echo sub",
            "Done Agent: scripted",
            "done…",
            "done",
        ]
    );
    let usage = Usage::new(840, Some(320), 80).with_cost(Some(0.003784));
    assert_eq!(player.live.usage(), Some(usage));
    let context = player.live.context().unwrap();
    assert_eq!((context.used, context.size), (106, 1_000_000));
    assert_eq!(player.live.session(), Some("SESSION"));
}

#[test]
fn without_the_count_by_model_the_plain_one_serves() {
    let mut player = Player::new();
    player.play(&TOOLS.replace("model_usage_since_last_result", "renamed"));
    assert_eq!(player.live.usage(), Some(Usage::new(630, Some(240), 60)));
}

#[tokio::test]
async fn a_steer_that_missed_its_tool_is_read_to_its_own_result() {
    let mut player = Player::new();
    player.steer().await;
    assert_eq!(player.play(LATE_STEER).unwrap().unwrap(), "second");
    assert_eq!(player.live.remote().undelivered(), []);
    assert_eq!(player.live.usage().unwrap().output, 30);
}

#[tokio::test]
async fn a_steer_that_missed_a_failed_turn_is_interrupted() {
    let mut player = Player::new();
    player.steer().await;
    let (before, _) = LATE_STEER.split_once(r#"{"session_id""#).unwrap();
    assert!(player.play(&format!("{before}{RATE_LIMIT}")).is_none());
    let interrupt = json!({"subtype": "interrupt", "cancel_queued": true});
    assert_eq!(player.sent[2]["request"], interrupt);
    assert_eq!(player.error(&cancelled("STEER")).kind, ErrorKind::Quota);
    assert_eq!(player.live.remote().undelivered().len(), 1);
}

#[tokio::test]
async fn a_steer_is_not_sent_where_no_tool_could_bring_it_in() {
    let mut player = Player::new();
    player.steer().await;
    player.error(RATE_LIMIT);
    assert_eq!(player.sent.len(), 1);
}

#[test]
fn a_spent_subscription_says_when_it_renews() {
    let limit = json!({
        "type": "rate_limit_event",
        "rate_limit_info": {
            "status": "rejected", "resetsAt": 1_900_000_000, "rateLimitType": "five_hour",
        },
    });
    let mut player = Player::new();
    let error = player.error(&format!("{limit}\n{RATE_LIMIT}"));
    assert_eq!(error.kind, ErrorKind::Quota);
    assert_eq!(error.resets_at.unwrap().as_second(), 1_900_000_000);
    assert_eq!(player.story(), ["five_hour Some(100)"]);
    assert_eq!(player.live.usage(), None);
}

#[test]
fn a_subscription_reports_each_window() {
    let limit = json!({"type": "rate_limit_event", "rate_limit_info": {
        "status": "allowed", "resetsAt": 1_800_000_000, "rateLimitType": "five_hour",
        "unifiedWindows": {
            "five_hour": {"utilization": 0.57, "resetsAt": 1_800_000_000},
            "seven_day": {"utilization": 0.13, "resetsAt": 1_800_400_000},
        },
    }});
    let mut player = Player::new();
    player.play(&limit.to_string());
    assert_eq!(player.story(), ["five_hour Some(57)", "seven_day Some(13)"]);
}

#[test]
fn the_result_of_a_turn_that_nobody_asked_for_is_not_the_reply() {
    let unasked = json!({
        "type": "result", "is_error": false, "result": "stray", "terminal_reason": "completed",
        "origin": {"kind": "task-notification"},
    });
    let outcome = Player::new().play(&format!("{unasked}\n{TOOLS}"));
    assert_eq!(outcome.unwrap().unwrap(), "done");
}

#[test]
fn a_stop_that_cancels_the_prompt_waits_for_no_result() {
    let mut player = Player::new();
    player.turn.stop();
    assert_eq!(player.error(&cancelled("PROMPT")).kind, ErrorKind::Stopped);
}

#[test]
fn a_change_of_model_fails_the_turn() {
    let fallback = r#"{"type":"system","subtype":"model_fallback","content":"Switched"}"#;
    let error = Player::new().error(&format!("{fallback}\n{TOOLS}"));
    assert_eq!(
        error.message,
        "Claude Code changed to another model: Switched"
    );
}

#[test]
fn a_request_from_the_cli_is_declined() {
    let mut player = Player::new();
    player.play(r#"{"type":"control_request","request_id":"r","request":{"subtype":"new"}}"#);
    assert_eq!(player.sent[1]["response"]["subtype"], "error");
    assert_eq!(player.sent[1]["response"]["request_id"], "r");
}
