//! Turns replayed from what the real Codex sent. Each file's directory names its version.

use cc_bro_core::json::{at, decode_call};
use cc_bro_core::{Error, ErrorKind, Live, Result, Usage};
use serde_json::Value;

use crate::requests;
use crate::turn::{Thread, Turn};

macro_rules! transcript {
    ($name:literal) => {
        include_str!(concat!("../transcripts/0.177.4/", $name, ".jsonl"))
    };
}

struct Replay {
    outcome: Result<String>,
    live: Live,
    busy_agents: usize,
}

/// Plays one turn, which begins with the response to `turn/start`.
async fn replay(transcript: &str) -> Replay {
    let mut messages = transcript
        .lines()
        .map(|line| line.parse::<Value>().unwrap());
    let started = messages.next().unwrap();
    let mut thread = Thread::new("thread-1".into());
    let mut turn = Turn::new(&mut thread, at(&started, "/result/turn/id").into());
    let mut live = Live::default();
    for message in messages {
        let method = at(&message, "/method");
        let params = message["params"].clone();
        if message.get("id").is_some() {
            requests::answer(method, params, &turn, &mut live)
                .await
                .unwrap();
            continue;
        }
        let notification = decode_call(method, params).unwrap();
        if let Some(outcome) = turn.handle(notification, &mut live).transpose() {
            return Replay {
                outcome,
                live,
                busy_agents: turn.busy_agents.len(),
            };
        }
    }
    panic!("the turn did not end");
}

async fn failure(transcript: &str) -> Error {
    replay(transcript).await.outcome.unwrap_err()
}

#[tokio::test]
async fn the_reply_has_no_narration_and_usage_adds_up() {
    let turn = replay(transcript!("tools")).await;
    assert_eq!(turn.outcome.unwrap(), "Done.");
    assert_eq!(turn.live.session(), Some("thread-1"));
    assert_eq!(turn.live.usage(), Some(Usage::new(300, Some(120), 30)));
    assert_eq!(turn.live.denied(), [""; 0]);
}

#[tokio::test]
async fn refusals_are_recorded_and_a_broken_mcp_server_is_warned_of() {
    let turn = replay(transcript!("refusals")).await;
    assert_eq!(
        turn.live.denied(),
        ["shell: touch ../a", "edit: /work/b", "mcp: notes.save"]
    );
    assert_eq!(turn.live.warnings().len(), 1);
    assert!(turn.live.warnings()[0].contains("MCP server broken"));
}

#[tokio::test]
async fn a_sub_agent_is_busy_until_its_turn_ends_and_its_tokens_count() {
    let left = replay(transcript!("sub-agent-left")).await;
    assert_eq!(left.outcome.unwrap(), "parent");
    assert_eq!(left.busy_agents, 1);

    let finished = replay(transcript!("sub-agent-finished")).await;
    assert_eq!(finished.outcome.unwrap(), "parent");
    assert_eq!(finished.busy_agents, 0);
    assert_eq!(finished.live.usage().unwrap().output, 40);
    assert_eq!(finished.live.denied(), ["shell: touch ../c"]);
}

#[tokio::test]
async fn failures_are_typed() {
    let quota = failure(transcript!("quota")).await;
    assert_eq!(quota.kind, ErrorKind::Quota);
    assert!(quota.resets_at.is_some());
    assert_eq!(
        failure(transcript!("rate-limit")).await.kind,
        ErrorKind::WorkerFailed
    );
    let overflow = failure(transcript!("overflow")).await;
    assert!(overflow.hint.unwrap().contains("context window"));
}
