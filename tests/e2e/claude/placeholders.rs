//! The empty files that Claude Code's sandbox keeps in a checkout while a command runs.

use cc_bro_tests::{World, eventually};
use nix::sys::signal::Signal;
use serde_json::json;

use super::cli_pids;
use crate::tickets::column;

/// The placeholders in the repository and in any worktree.
fn placeholders(world: &World) -> String {
    world.sh("find . ~/.cc-bro -type f -empty -perm 444")
}

/// Starts a turn that makes `work.txt` and then stays in its command.
fn start_command(world: &World, options: &str) {
    world.ok(&format!(
        "say t '[[run echo x > work.txt; sleep 600]]' --bg {options}"
    ));
    eventually("the command", || !world.pids("sleep 600").is_empty());
    eventually("its file", || {
        !world.sh("find . ~/.cc-bro -name work.txt").is_empty()
    });
    let found = placeholders(world);
    assert!(
        found.contains(".bashrc") && found.contains(".git/config.lock"),
        "{found}"
    );
}

fn kill_cli(world: &World) {
    for pid in cli_pids(world) {
        world.signal(pid, Signal::SIGKILL);
    }
}

#[test]
fn a_killed_cli_leaves_none() {
    let world = World::allowing("claude");
    start_command(&world, "");
    kill_cli(&world);
    let result = world.fails("wait t", &["worker_failed"]);
    assert_eq!(column(&result["changes"], "path"), json!(["work.txt"]));
    assert_eq!(placeholders(&world), "");
    assert_eq!(world.reply("say t next"), "echo: next");
}

#[test]
fn a_stop_leaves_none() {
    let world = World::allowing("claude");
    start_command(&world, "");
    world.ok("stop t");
    assert_eq!(
        column(&world.exits(1, "wait t")["changes"], "path"),
        json!(["work.txt"])
    );
    assert_eq!(placeholders(&world), "");
}

#[test]
fn a_crash_of_both_the_runner_and_the_cli_leaves_none_to_merge() {
    let world = World::allowing("claude");
    start_command(&world, "--worktree");
    world.crash();
    kill_cli(&world);
    world.ok("ls");
    assert_eq!(placeholders(&world), "");
    world.ok("say t 'go on'");
    world.ok("merge t");
    assert_eq!(world.sh("git ls-files"), "README.md\nwork.txt");
}

#[test]
fn while_they_are_there_no_diff_and_no_other_ticket_shows_them() {
    let world = World::allowing("claude");
    world.ok("say other '[[hold gate]] [[write mine.txt x]]' --bg");
    world.model.await_prompt("hold gate");
    start_command(&world, "");
    world.model.open("gate");
    let result = world.ok("wait other");
    assert_eq!(
        column(&result["changes"], "path"),
        json!(["mine.txt", "work.txt"])
    );
    assert_eq!(result.get("warnings"), None);
    assert!(placeholders(&world).contains(".bashrc"));

    world.sh("cc-bro stop t && rm mine.txt work.txt && cc-bro done t other");
    world.ok("say w '[[run echo x > work.txt; sleep 600]]' --bg --worktree");
    eventually("its file", || {
        !world.sh("find ~/.cc-bro -name work.txt").is_empty()
    });
    assert_eq!(
        column(&world.ok("diff w")["changes"], "path"),
        json!(["work.txt"])
    );
}
