//! Cursor, on its stand-in.

use cc_bro_tests::{Ran, World, eventually};
use serde_json::json;

use crate::agy::last_launch;
use crate::roster::{row, worker};

#[test]
fn the_reply_has_no_narration_and_rejected_tools_are_reported() {
    let world = World::allowing("cursor-agent");
    let result = world.ok(
        "say t '[[note Running.]] [[garbage]] [[reconnect]] [[run echo hi]] [[say All pass.]]'",
    );
    assert_eq!(
        (&result["reply"], &result["usage"]),
        (
            &json!("All pass."),
            &json!({"input": 100, "cached": 40, "output": 10})
        )
    );
    assert!(last_launch(&world).ends_with("--sandbox enabled --model auto"));
    assert_eq!(
        world.ok("say t '[[run make]] [[say I could not.]]' --access read-only")["denied"],
        json!(["shell: make"])
    );
    world.fails(
        "say t '[[note I will.]] [[run make]] [[empty]]'",
        &["blocked"],
    );
    assert_eq!(crate::attachments::arrivals(&world, ""), "");
}

#[test]
fn variants_fold_into_families_and_an_effort_maps_to_a_listed_id() {
    let world = World::allowing("cursor-agent");
    let compact = worker(&world, "cursor-agent", "");
    let full = worker(&world, "cursor-agent", "--full");
    assert_eq!(
        [&compact, &full].map(|it| it["models"].as_array().unwrap().len()),
        [45, 248]
    );
    assert!(world.ok("roster").to_string().len() < 16_000);
    assert_eq!(
        row(&compact["models"], "gpt-5.5")["capabilities"]["input"]["image"],
        "unknown"
    );
    for (options, id) in [
        ("--model acme-2", "acme-2-medium"),
        ("--model acme-2-low-fast --effort high", "acme-2-high-fast"),
        ("--model gpt-5.5 --effort xhigh", "gpt-5.5-extra-high"),
        (
            "--model claude-4.6-opus --effort high",
            "claude-4.6-opus-high-thinking",
        ),
        ("--model gpt-5.3-codex", "gpt-5.3-codex"),
        ("--model acme-2[context=1m]", "acme-2[context=1m]"),
    ] {
        assert_eq!(
            world.ok(&format!("say t{} hi {options}", fastrand::u32(..)))["model"],
            id
        );
        assert!(last_launch(&world).ends_with(id));
    }
    world.refused(
        "say t hi --model acme-2 --effort max",
        &["low, medium, high"],
    );
}

#[test]
fn variants_that_disagree_give_unknown() {
    let world = World::with(&["agy"]);
    world.ok("init --allow agy");
    world.write(
        world.home().join("models.json"),
        r#"{"models": {"gemini-3.8-flash-low": {"input": {"text": false}}}}"#,
    );
    let family = row(&worker(&world, "agy", "")["models"], "gemini-3.8-flash");
    assert_eq!(family["capabilities"]["input"]["text"], "unknown");
    assert_eq!(
        row(
            &worker(&world, "agy", "--full")["models"],
            "gemini-3.8-flash-low"
        )["capabilities"]["input"]["text"],
        false
    );
}

#[test]
fn stderr_becomes_typed_errors() {
    let mut world = World::allowing("cursor-agent");
    assert_eq!(
        world.fails("say t [[quota]]", &["quota"])["error"]["resets_at"],
        "2027-02-14T00:00:00Z"
    );
    let faults = [
        ("expired", "not_logged_in"),
        ("keychain", "not_logged_in"),
        ("model", "invalid"),
        ("free-plan", "--model auto"),
        ("policy", "not_allowed"),
        ("old", "upgrade"),
        ("lost", "Connection lost"),
    ];
    for (fault, words) in faults {
        world.fails(&format!("say t [[{fault}]]"), &[words]);
    }
    world.set("STAND_IN", "no-sandbox");
    world.fails("say t hi", &["blocked", "not available", "allow_full"]);
    world.sh("cc-bro config set allow_full true && cc-bro say t hi --access full");
    world.set("STAND_IN", "signed-out");
    assert_eq!(worker(&world, "cursor-agent", "--refresh")["login"], false);
}

#[test]
fn a_process_that_lingers_delays_no_reply_and_is_ended() {
    let world = World::allowing("cursor-agent");
    assert_eq!(world.reply("say t '[[linger]] [[say done]]'"), "done");
    eventually("its end", || world.workers().is_empty());
}

#[test]
fn launches_take_turns_and_a_collision_is_retried() {
    let mut world = World::allowing("cursor-agent");
    world.set("STAND_IN", "slow-start");
    world.write("../home/.stand-in/flaky", "");
    let commands: Vec<_> = (0..6)
        .map(|index| world.spawn(&format!("say t{index} hi")))
        .collect();
    for child in commands {
        Ran::of(child).json(0);
    }
    assert_eq!(
        world
            .read("../home/.stand-in/launches")
            .matches("--print")
            .count(),
        7
    );
}

#[test]
fn a_lost_chat_is_warned_of() {
    let world = World::allowing("cursor-agent");
    world.ok("say t hi");
    assert_eq!(world.ok("say t again")["warnings"], json!(null));
    world.sh("rm -r ~/.cursor/chats");
    assert!(
        world.ok("say t again")["warnings"][0]
            .as_str()
            .unwrap()
            .contains("lost the earlier turns")
    );
}
