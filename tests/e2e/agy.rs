//! agy, on its stand-in.

use cc_bro_tests::World;
use serde_json::json;

use crate::roster::{row, worker};

/// The arguments of the latest stand-in.
pub fn last_launch(world: &World) -> String {
    let words: Vec<String> = serde_json::from_str(
        world
            .read("../home/.stand-in/launches")
            .lines()
            .last()
            .unwrap(),
    )
    .unwrap();
    words.join(" ")
}

#[test]
fn one_warm_process_gives_replies_without_narration_and_usage_for_each_turn() {
    let world = World::allowing("agy");
    let result =
        world.ok("say t '[[note Running.]] [[garbage]] [[run echo hi]] [[say All pass.]]'");
    assert_eq!(
        (&result["reply"], &result["usage"]),
        (
            &json!("All pass."),
            &json!({"input": 200, "cached": 80, "output": 20})
        )
    );
    assert!(last_launch(&world).contains("--mode accept-edits --sandbox"));
    let process = world.workers();
    world.ok("say t '[[sleep 0.3]]' --bg");
    assert_eq!(
        world.ok("say t next --bg")["reason"],
        "this worker cannot be steered during a turn"
    );
    assert_eq!(
        (
            world.ok("wait t")["usage"]["output"].take(),
            world.workers()
        ),
        (json!(10), process)
    );
}

#[test]
fn efforts_map_to_listed_ids_and_media_is_false() {
    let world = World::allowing("agy");
    let flash = row(&worker(&world, "agy", "")["models"], "gemini-3.8-flash");
    assert_eq!(
        (&flash["efforts"], &flash["capabilities"]["input"]["image"]),
        (&json!(["low", "medium", "high"]), &json!(false))
    );
    assert_eq!(
        world.ok("say t hi --effort high")["model"],
        "gemini-3.8-flash-high"
    );
    assert_eq!(
        world.ok("say t hi --model gpt-oss-120b")["model"],
        "gpt-oss-120b-medium"
    );
    world.ok("config set workers.agy.effort low");
    assert_eq!(world.ok("say u hi")["model"], "gemini-3.8-flash-low");
    world.refused(
        "say t hi --model claude-sonnet-4-6 --effort low",
        &["none to choose"],
    );
    assert_eq!(crate::attachments::arrivals(&world, ""), "");
}

#[test]
fn false_successes_fail() {
    let world = World::allowing("agy");
    assert_eq!(
        world.fails(
            "say t '[[note Deploying.]] [[soft-denial]]'",
            &["blocked", "command"]
        )["denied"],
        json!(["run_command: make deploy"])
    );
    assert_eq!(
        world.fails("say t [[refused-sub-agent]]", &["blocked", "sub-agent"])["denied"],
        json!(["command"])
    );
    world.fails(
        "say t '[[note Half an ans]] [[timeout]]'",
        &["print_timeout", "Half an ans"],
    );
    world.fails("say t [[empty]]", &["without a reply"]);
    world.fails("say t [[canceled]]", &["CANCELED"]);
    world.fails("say t [[half-line]]", &["protocol"]);
    let session = world.ok("show t")["session"].take();
    std::fs::remove_file(world.path("home/.stand-in").join(session.as_str().unwrap())).unwrap();
    assert_eq!(
        world.fails("say t hi", &["session_lost"])["session"],
        session
    );
}

#[tokio::test]
async fn false_failures_succeed() {
    use cc_bro_core::transport::Transport;
    let world = World::with(&["agy"]);
    // Driven directly: core would restart the process after the denial, and so clear its list.
    let spec = world.spec();
    let mut session = cc_bro_transport_agy::Agy::default()
        .open(spec.clone())
        .await
        .unwrap();
    let mut live = cc_bro_core::Live::default();
    session
        .turn("[[soft-denial]]".into(), &mut live)
        .await
        .unwrap_err();
    assert_eq!(
        session
            .turn("[[run true]] [[say good]]".into(), &mut live)
            .await
            .unwrap(),
        "good"
    );
    assert_eq!(
        session
            .turn("[[stale-error]]".into(), &mut live)
            .await
            .unwrap(),
        "fine"
    );
    assert!(live.warnings()[0].contains("an earlier failure"));
    assert_eq!(
        session
            .turn("[[run true]] [[say on]]".into(), &mut live)
            .await
            .unwrap(),
        "on"
    );
    session
        .turn("[[note partly]] [[fail]]".into(), &mut live)
        .await
        .unwrap_err();
    spec.host.end_processes().await;
}

#[test]
fn a_deny_rule_lets_the_turn_go_on_and_a_transient_start_is_retried() {
    let world = World::allowing("agy");
    world.write("../home/.stand-in/flaky", "");
    let result = world.ok("say t '[[run touch a]] [[say reviewed]]' --access read-only");
    assert_eq!(
        (&result["reply"], &result["denied"]),
        (&json!("reviewed"), &json!(["run_command: touch a"]))
    );
}

#[test]
fn quota_login_version_and_sandbox_failures_are_typed() {
    let mut world = World::allowing("agy");
    let resets: jiff::Timestamp = world.fails("say t [[quota]]", &["quota"])["error"]["resets_at"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    assert_eq!(
        resets.duration_since(jiff::Timestamp::now()).as_hours(),
        167
    );
    world.set("STAND_IN", "no-sandbox");
    world.fails(
        "say t '[[run true]]'",
        &[
            "blocked",
            "namespaces",
            "cc-bro config set allow_full true",
            "--access full",
        ],
    );
    assert!(!last_launch(&world).contains("dangerously"));
    world.set("STAND_IN", "signed-out");
    assert_eq!(
        world.fails("say u hi", &["not_logged_in"])["session"],
        json!(null)
    );
    assert_eq!(worker(&world, "agy", "--refresh")["login"], false);
    world.set("STAND_IN", "old");
    world.refused("say v hi", &["1.4.2 is too old"]);
    let upgrade = world.run("worker upgrade agy");
    assert!(upgrade.stderr.contains("agy update"), "{upgrade:?}");
}
