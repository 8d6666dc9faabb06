//! Templates and ACP agents that declare no state.

use cc_bro_tests::World;
use serde_json::json;

use crate::roster::worker;

#[test]
fn a_template_is_confined_to_the_usual_places_and_gains_read_only() {
    let world = World::with(&["toy"]);
    // The stand-in's memory now lies in `~/.toy`.
    world.sh("mkdir ~/.toy && ln -s .toy ~/.stand-in");
    let template = world.toy_template(json!({}));
    assert_eq!(
        world.ok("template add toy ../toy.json")["warnings"],
        json!(null)
    );
    assert_eq!(world.ok("template show toy"), template);
    world.ok("init --allow custom:toy");
    assert_eq!(worker(&world, "custom:toy", "")["confined"], true);
    world.ok("say r '[[write a x]]' --access read-only");
    world.ok("say t '[[write b x]] [[write ../outside x]]'");
    let written = ["a", "b", "../outside"].map(|file| world.has(file));
    assert_eq!(written, [false, true, false]);
    world.ok("config set confine false");
    world.refused("say r again", &["cannot enforce"]);
}

#[test]
fn a_template_that_passes_only_unconfined_says_so_until_it_declares_its_state() {
    let world = World::with(&["toy"]);
    world.toy_template(json!({}));
    let added = world.run("template add toy ../toy.json");
    assert!(added.stderr.contains("only unconfined"), "{added:?}");
    assert!(!added.stderr.contains('✗'), "{added:?}");
    world.ok("init --allow custom:toy");
    assert_eq!(worker(&world, "custom:toy", "")["confined"], false);
    assert_eq!(world.reply("say t hi"), "echo: hi");

    world.allow_toy(json!({"state": ["~/.stand-in"]}));
    assert_eq!(worker(&world, "custom:toy", "")["confined"], true);
    world.ok("say t '[[write ../outside x]]'");
    assert!(!world.has("../outside"));
}

#[test]
fn an_agent_added_by_its_command_is_confined_if_it_starts_so() {
    let world = World::with(&["opencode", "codex-acp"]);
    let added = world.ok("worker add acp:mine -- opencode acp");
    assert_eq!(added["warnings"], json!(null));
    world.ok("init --allow acp:mine");
    world.write("work.sh", "touch inside ~/outside");
    world.ok("say t '[[run sh work.sh]]'");
    assert!(world.has("inside") && !world.has("../home/outside"));

    let added = world.ok("worker add acp:codex -- codex-acp");
    assert!(added["warnings"].to_string().contains("sandbox of its own"));
    world.script("fussy", "touch ~/anywhere && exec opencode acp");
    let added = world.ok("worker add acp:fussy -- fussy");
    assert!(added["warnings"].to_string().contains("only unconfined"));
}
