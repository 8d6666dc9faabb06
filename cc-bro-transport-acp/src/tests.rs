//! Turns replayed from what real agents sent. Each file's directory names the agent's version.

use cc_bro_core::json::decode;
use cc_bro_core::process::{Host, Incoming, Peer};
use cc_bro_core::{Env, ErrorKind, Live, Result, Usage, json};
use serde_json::json;

use crate::quirks::Make;
use crate::turn::{Turn, usage};

/// Plays a transcript as the answer to one prompt.
async fn replay(make: Make, name: &str) -> (Result<String>, Live) {
    let dir = concat!(env!("CARGO_MANIFEST_DIR"), "/transcripts");
    let host = Host::new(Env::current(), dir, std::env::temp_dir());
    let mut peer = Peer::new(host.launch("cat").arg(name).spawn().unwrap());
    let mut turn = Turn::new("session-1", make, false);
    let mut live = Live::default();
    loop {
        match peer.next().await.unwrap() {
            Incoming::Notification { method, params } => {
                let notification = json::decode_call(&method, params).unwrap();
                turn.handle(notification, &mut live).unwrap();
            }
            Incoming::Response { result, .. } => return (turn.finish(result, &mut live), live),
            request => panic!("{request:?}"),
        }
    }
}

#[tokio::test]
async fn a_new_message_id_ends_the_narration() {
    let (reply, live) = replay(Make::Other, "codex-acp-2.14.1/narration.jsonl").await;
    assert_eq!(reply.unwrap(), "Done.");
    assert_eq!(live.usage(), Some(Usage::new(200, Some(80), 20)));
}

#[tokio::test]
async fn a_providers_failure_is_not_the_reply() {
    let (outcome, _) = replay(Make::Other, "codex-acp-2.14.1/500.jsonl").await;
    let error = outcome.unwrap_err();
    assert_eq!(error.kind, ErrorKind::WorkerFailed);
    assert!(error.message.contains("high demand"), "{error}");

    let (outcome, live) = replay(Make::Other, "codex-acp-2.14.1/overflow.jsonl").await;
    assert!(!outcome.unwrap_err().is_retryable());
    assert_eq!(live.usage().unwrap().output, 0);
}

#[tokio::test]
async fn a_spent_quota_says_when_it_renews() {
    let (outcome, _) = replay(Make::Other, "codex-acp-2.14.1/quota.jsonl").await;
    let error = outcome.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Quota);
    assert!(error.resets_at.is_some());
}

#[tokio::test]
async fn pi_acps_notices_are_not_the_reply() {
    let (failed, _) = replay(Make::PiAcp, "pi-acp-0.0.34/500.jsonl").await;
    assert_eq!(failed.unwrap(), "");
    let (recovered, _) = replay(Make::PiAcp, "pi-acp-0.0.34/recovered.jsonl").await;
    assert_eq!(recovered.unwrap(), "Done.");
}

#[test]
fn the_total_tells_what_the_counts_include() {
    let read = |input, total| {
        let tokens = json!({
            "inputTokens": input,
            "cachedReadTokens": 40,
            "outputTokens": 10,
            "thoughtTokens": 4,
            "totalTokens": total,
        });
        usage(&decode(&tokens).unwrap())
    };
    assert_eq!(read(100, 110), Usage::new(100, Some(40), 10));
    assert_eq!(read(60, 110), Usage::new(100, Some(40), 10));
    assert_eq!(read(60, 114), Usage::new(100, Some(40), 14));
    assert_eq!(read(100, 250_000), Usage::new(100, Some(40), 10));
}
