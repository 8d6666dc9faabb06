//! What a worker inherits from its sender, and what it may leave behind.

use cc_bro_tests::{World, eventually};
use serde_json::json;

use super::last_output;

#[test]
fn a_worker_sent_from_a_hook_of_a_manager_inherits_neither() {
    let mut world = World::allowing("pi:local");
    let manager = [
        "CLAUDE_CODE_MESSAGING_TOKEN",
        "CLAUDE_CODE_MESSAGING_SOCKET",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_CHILD_NOTES_DIR",
        "CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS",
        "CLAUDE_PID",
        "CLAUDE_EFFORT",
        "CLAUDE_PROJECT_DIR",
    ];
    for name in manager {
        world.set(name, "of-the-manager");
    }
    world.write(
        ".git/hooks/post-commit",
        "#!/bin/sh\n[ -n \"$CC_BRO_RUN\" ] && exit\n\
         exec cc-bro say t '[[run git commit -q --allow-empty -m worker; umask; env]]' --worktree",
    );
    world.sh("chmod +x .git/hooks/post-commit; umask 027
        GIT_DIR=$PWD/.git GIT_WORK_TREE=$PWD git commit -q --allow-empty -m user");
    let seen = last_output(&world);
    assert!(seen.contains("0027") && seen.contains("HOME="), "{seen}");
    for leak in [
        "of-the-manager",
        "GIT_DIR",
        "GIT_INDEX_FILE",
        "GIT_WORK_TREE",
    ] {
        assert!(!seen.contains(leak), "{leak} in {seen}");
    }
    let tips = world.sh("git log -1 --format=%s main; git log -1 --format=%s cc-bro/t");
    assert_eq!(tips, "user\nworker");
}

#[test]
fn another_pane_keeps_a_server_running_and_a_restart_says_that_it_ended_one() {
    let mut world = World::allowing("pi:local");
    world.set("TMUX_PANE", "%1");
    world.ok("say t '[[run sleep 4801 >/dev/null 2>&1 &]]'");
    world.set("TMUX_PANE", "%2");
    world.set("TERM_SESSION_ID", "2");
    assert_eq!(world.ok("say t more")["warnings"], json!(null));
    assert_eq!(world.pids("sleep 4801").len(), 1);

    world.set("DATABASE_URL", "other");
    let warnings = world.ok("say t more")["warnings"].to_string();
    assert!(warnings.contains("left running: sleep"), "{warnings}");
    assert_eq!(world.pids("sleep 4801").len(), 0);
    world.set("DATABASE_URL", "a third");
    assert_eq!(world.ok("say t more")["warnings"], json!(null));
}

#[test]
fn a_daemon_that_overwrites_its_environment_is_ended() {
    let world = World::allowing("pi:local");
    let start = "say t '[[run redis-server --port 0 --unixsocket socket --daemonize yes]] \
                 [[run env -i sleep 4802 >/dev/null 2>&1 &]]'";
    let running = || world.pids("redis-server").len() + world.pids("sleep 4802").len();
    let endings: [&dyn Fn(); 3] = [
        &|| drop(world.ok("stop t")),
        &|| drop(world.ok("shutdown")),
        &|| {
            world.crash();
            world.ok("ls");
        },
    ];
    for end in endings {
        world.ok(start);
        eventually("both daemons", || running() == 2);
        end();
        eventually("their end", || running() == 0);
    }
}
