//! A home, a store or a project that is damaged, moved or deleted.

use cc_bro_core::Crew;
use cc_bro_tests::{Ran, World, eventually};
use serde_json::json;

use crate::tickets::column;

#[test]
fn a_damaged_or_newer_store_is_an_error_and_is_left_alone() {
    let world = World::allowing("agy");
    world.ok("say t hi");
    world.ok("shutdown");
    let path = world.home().join("store.db");
    let whole = std::fs::read(&path).unwrap();
    let mut newer = whole.clone();
    // The last byte of SQLite's `user_version`.
    newer[63] += 1;
    let cases = [
        (&whole[..whole.len() / 2], "damaged"),
        (&[][..], "damaged"),
        (&[7; 9000][..], "damaged"),
        (&newer[..], "newer cc-bro"),
    ];
    for (content, words) in cases {
        std::fs::write(&path, content).unwrap();
        world.errs(4, "ls", &["store", words]);
        assert!(std::fs::read(&path).unwrap() == content);
    }
    std::fs::write(&path, whole).unwrap();
    assert_eq!(world.reply("wait t"), "echo: hi");
}

#[test]
fn a_home_that_cannot_be_written_is_named() {
    let mut world = World::with(&[]);
    // Unlike a mode bit, this also stops root.
    world.set("CC_BRO_HOME", world.dir.join("README.md/home"));
    world.errs(4, "ls", &["README.md/home", "CC_BRO_HOME"]);
}

#[tokio::test]
async fn a_second_crew_on_one_home_is_told_of_the_first() {
    let world = World::with(&[]);
    let crew = Crew::builder(world.home()).open().await.unwrap();
    world.refused("ls", &["another crew"]);
    crew.shutdown().await;
    world.ok("init --allow codex");
    let error = Crew::builder(world.home()).open().await.unwrap_err();
    assert_eq!(error.remedy(), Some(&cc_bro_core::Remedy::FreeHome));
}

#[test]
fn a_move_from_an_unknown_path_suggests_only_projects_that_exist() {
    let world = World::with(&["agy"]);
    let refusal = || world.sh("cd ..; cc-bro init --moved-from /old 2>&1 | head -1");
    assert_eq!(refusal(), "error: there was no project at /old");
    world.ok("init --allow agy");
    assert_eq!(
        refusal(),
        format!(
            "error: there was no project at /old; the nearest is {}",
            world.dir.display()
        )
    );
}

#[test]
fn a_moved_project_keeps_its_tickets_and_worktrees() {
    let mut world = World::allowing("codex,pi:local");
    world.ok("say t 'CODE-m [[write a.txt hi]]' --worktree --worker codex");
    ["codex", "pi:local"]
        .iter()
        .for_each(|id| _ = world.ok(&format!("say {id:.2} CODE-{id:.2} --worker {id}")));
    let old = world.dir.clone();
    let new = world.path("moved");
    std::fs::rename(&old, &new).unwrap();
    world.dir = new;
    world.refused("ls", &["--moved-from", old.to_str().unwrap()]);
    world.ok("init --moved-from ../repo/");
    assert_eq!(world.reply("say t [[recall]]"), "CODE-m");
    for name in ["co", "pi"] {
        assert_eq!(
            world.reply(&format!("say {name} '[[run touch {name}]] [[recall]]'")),
            format!("CODE-{name}")
        );
        assert!(world.has(name));
    }
    assert_eq!(world.ok("diff t --turn 1")["changes"][0]["path"], "a.txt");
    assert_eq!(world.ok("merge t")["files"], json!(["a.txt"]));
}

#[test]
fn a_project_folder_deleted_under_a_queued_turn_fails_it_by_name() {
    let world = World::allowing("agy");
    world.ok("say t '[[run sleep 0.3; rm -rf \"$PWD\"]]' --bg");
    let queued = world.spawn("say t next");
    assert!(
        Ran::of(queued).json(1)["error"]["message"]
            .as_str()
            .unwrap()
            .contains("no longer exists")
    );
    std::fs::create_dir(&world.dir).unwrap();
    assert_eq!(world.reply("retry t"), "echo: next");
}

#[test]
fn the_log_that_a_crash_leaves_is_never_deleted_or_played_into_another_store() {
    let world = World::allowing("agy");
    world.ok("say t hi");
    world.crash();
    let store = world.home().join("store.db");
    let log = world.sh("cksum < ~/.cc-bro/store.db-wal");
    world.write(&store, "");
    world.errs(4, "ls", &["damaged", "store.db-wal"]);
    world.ok("shutdown");
    assert_eq!(world.sh("cksum < ~/.cc-bro/store.db-wal"), log);
    std::fs::remove_file(store).unwrap();
    world.ok("init --allow agy");
    assert_eq!(
        (
            world.ok("ls"),
            world.sh("cat ~/.cc-bro/orphaned-*.db-wal | cksum")
        ),
        (json!({"tickets": []}), log)
    );
}

#[test]
fn nothing_is_acknowledged_into_a_store_that_has_been_moved_away() {
    let world = World::allowing("agy");
    world.ok("say earlier hi");
    for file in ["store.db", "store.db-wal"] {
        world.sh(&format!("mv ~/.cc-bro/{file} ~"));
        world.errs(4, "say t hi", &["moved", "Put it back"]);
        assert!(
            world.ok("wait earlier")["warnings"][0]
                .as_str()
                .unwrap()
                .contains("not safely stored")
        );
        world.sh(&format!("mv ~/{file} ~/.cc-bro"));
    }
    assert_eq!(world.ok("say t hi")["turn"], 1);
}

#[test]
fn deleting_the_home_ends_its_runner_and_workers_and_the_sender_is_told() {
    let world = World::allowing("agy");
    let sender = world.spawn("say t [[freeze]]");
    eventually("the worker", || !world.pids("--input-format").is_empty());
    world.sh("rm -r ~/.cc-bro");
    assert_ne!(Ran::of(sender).code, 2, "the worker did get the prompt");
    world.ok("shutdown");
    eventually("every process to end", || world.processes().is_empty());
}

#[test]
fn deleting_the_locks_lets_no_second_runner_in() {
    let world = World::allowing("agy");
    let runner = world.runner();
    world.ok("say t [[freeze]] --bg");
    world.sh("cd ~/.cc-bro; rm *.lock runner.sock");
    eventually("the socket", || world.run("ls").code == 0);
    assert_eq!(
        (
            world.ok("show t")["status"].take(),
            world.ok("doctor")["runner"]["pid"].take()
        ),
        (json!("running"), json!(runner))
    );
}

#[test]
fn a_warm_worker_does_not_stay_in_a_folder_that_was_replaced() {
    let world = World::allowing("agy");
    world.ok("say t hi");
    world.sh("cd .. && mv repo old && cp -r old repo");
    assert_eq!(
        column(&world.ok("say t '[[write a.txt hi]]'")["changes"], "path"),
        json!(["a.txt"])
    );
}

/// The lock makes the runner's writes fail for just as long as the test wants.
#[test]
fn a_follow_up_that_arrived_while_the_store_failed_is_not_called_undelivered() {
    let world = World::allowing("codex");
    world.ok("say t '[[hold a]]' --bg");
    world.model.await_prompt("hold a");
    assert_eq!(world.ok("say t '[[fail 400]]' --bg")["outcome"], "injected");
    let other = rusqlite::Connection::open(world.home().join("store.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    world.model.open("a");
    let result = world.fails("wait t", &["scripted 400"]);
    assert!(
        result.get("undelivered").is_none() && result["warnings"].to_string().contains("locked"),
        "{result}"
    );
}
