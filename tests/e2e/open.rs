//! Taking a ticket over in its CLI's own interface.

use cc_bro_tests::{World, eventually, tools};
use serde_json::json;

#[test]
fn a_ticket_is_held_while_it_is_open_even_across_a_restart() {
    let world = World::allowing("agy");
    let session = world.ok("say t hello --worktree")["session"].take();
    let real = tools::program("agy");
    let inside = world.path("inside");
    let leave = world.path("leave");
    world.script(
        "agy",
        &format!(
            r#"[ -t 0 ] || exec {real:?} "$@"
            trap 'echo "$PWD $*" > {inside:?}' INT; echo ready
            until [ -e {leave:?} ]; do sleep 0.05; done"#
        ),
    );
    let screen = std::thread::scope(|scope| {
        let terminal = scope.spawn(|| {
            let line = "trap : INT; setsid -wc cc-bro open t";
            world.in_terminal(line, &[("ready", "\x03")])
        });
        let checks = scope.spawn(|| {
            eventually("Ctrl-C", || inside.exists());
            world.ok("shutdown");
            for command in ["say t more", "merge t", "done t", "sync t", "drop t"] {
                world.refused(command, &["busy", "open in a terminal"]);
            }
            assert!(
                world
                    .in_terminal("cc-bro open t", &[])
                    .contains("open in a terminal")
            );
        });
        let checked = checks.join();
        world.write(&leave, "");
        checked.unwrap();
        terminal.join().unwrap()
    });
    assert!(screen.contains("[exit 0]"), "{screen}");
    let checkout = world.ok("show t")["worktree"]["path"].take();
    let [checkout, session] = [&checkout, &session].map(|it| it.as_str().unwrap());
    let expected = format!("{checkout} --conversation {session}");
    assert!(world.read(&inside).starts_with(&expected));
}

#[test]
fn only_an_idle_ticket_with_an_interface_is_opened_and_never_by_a_worker() {
    let world = World::with(&["codex", "toy"]);
    world.allow_toy(json!({}));
    world.ok("init --allow codex,custom:toy");
    let session = world.ok("say toy hello --worker custom:toy")["session"].take();
    world.refused("open toy", &["no interface", session.as_str().unwrap()]);
    world.ok("say t '[[hold gate]]' --worker codex --bg");
    world.refused("open t", &["busy", "has not finished"]);
    world.model.open("gate");
    world.ok("wait t");
    assert!(world.run("open t").stdout.starts_with("cd "));
    assert_eq!(world.pids("app-server"), [0; 0]);
    let refusal = world.sh("CC_BRO_RUN=some.worker cc-bro open t 2>&1 || true");
    assert!(refusal.contains("a worker may not"), "{refusal}");
}

/// Types a message into the real interface once it shows the history, and leaves when that is
/// answered. `first_keys` gets past what comes before.
fn the_next_turn_knows_what_was_typed(world: &World, first_keys: &[(&str, &str)], leave: &str) {
    world.model.when("CODE-sent", "[[say begun]]");
    world.model.when("CODE-typed", "[[say understood]]");
    world.ok("say t CODE-sent");
    // Within a paste, the return key would be part of the text.
    let typing = [
        ("begun", "\x1b[200~CODE-typed\x1b[201~"),
        ("CODE-typed", "\r"),
        ("understood", leave),
    ];
    let keys = [first_keys, &typing].concat();
    let screen = world.in_terminal("timeout --foreground 45 cc-bro open t", &keys);
    assert!(
        screen.contains("[exit 0]"),
        "{}",
        cc_bro_core::text::plain(screen.as_bytes())
    );
    assert_eq!(world.reply("say t [[recall]]"), "CODE-typed");
}

#[test]
fn pi() {
    the_next_turn_knows_what_was_typed(&World::allowing("pi:local"), &[], "\x04");
}

#[test]
fn claude() {
    let world = World::allowing("claude");
    let repo = world.dir.to_str().unwrap();
    let known_user = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": {"approved": ["none"]},
        "projects": {repo: {"hasTrustDialogAccepted": true}},
    });
    world.write("../home/.claude.json", known_user.to_string());
    the_next_turn_knows_what_was_typed(&world, &[], "\x04\x04");
}

#[test]
fn codex() {
    let world = World::allowing("codex");
    let trusted = format!(
        "[projects.{:?}]\ntrust_level = \"trusted\"\n\n[analytics]",
        world.dir
    );
    world.edit("../home/.codex/config.toml", "[analytics]", &trusted);
    // It asks the terminal where the cursor is.
    the_next_turn_knows_what_was_typed(&world, &[("\x1b[6n", "\x1b[1;1R")], "\x04");
}
