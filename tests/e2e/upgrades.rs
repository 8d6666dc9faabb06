//! What earlier versions stored opens whole. `tests/fixtures/make-store` records the archives.

use std::path::PathBuf;

use cc_bro_tests::{Ran, World, eventually, tools};
use rusqlite::Connection;
use serde_json::{Value, json};

/// What the fixtures' paths begin with.
const FIXTURE_ROOT: &str = "/fixture";

fn fixture(path: &str) -> PathBuf {
    tools::workspace().join("tests/fixtures").join(path)
}

fn open_store(world: &World) -> Connection {
    Connection::open(world.home().join("store.db")).unwrap()
}

fn number(store: &Connection, sql: &str) -> i64 {
    store.query_row(sql, [], |row| row.get(0)).unwrap()
}

/// A world with the home and the repository of a store format, as if they had been made there.
fn restore(format: i64) -> World {
    let world = World::with(&["toy"]);
    let root = world.dir.parent().unwrap().to_str().unwrap();
    let archive = fixture(&format!("store-{format}/worktrees.tar.gz"));
    world.sh(&format!("rm -rf .git && tar -xzf {archive:?} -C .."));
    let files = world.sh(&format!("grep -rIl {FIXTURE_ROOT} .git ../home ../answers"));
    for file in files.lines() {
        world.write(file, world.read(file).replace(FIXTURE_ROOT, root));
    }
    let store = open_store(&world);
    assert_eq!(number(&store, "PRAGMA user_version"), format);
    let columns = [
        ("projects", "root"),
        ("tickets", "data"),
        ("turns", "data"),
        ("entries", "data"),
    ];
    for (table, column) in columns {
        let sql = format!("UPDATE {table} SET {column} = replace({column}, ?, ?)");
        store.execute(&sql, [FIXTURE_ROOT, root]).unwrap();
    }
    world
}

/// Later versions may add to an answer, and must keep all that it had.
#[track_caller]
fn assert_holds(answer: &Value, expected: &Value, place: &str) {
    match (answer, expected) {
        (_, Value::Object(fields)) => {
            for (key, field) in fields {
                assert_holds(&answer[key], field, &format!("{place}/{key}"));
            }
        }
        (Value::Array(found), Value::Array(items)) if found.len() == items.len() => {
            for (found, item) in found.iter().zip(items) {
                assert_holds(found, item, place);
            }
        }
        _ => assert_eq!(answer, expected, "{place}"),
    }
}

/// Checks the recorded answers, and takes the unmerged ticket of a restored world to its end.
fn assert_work_goes_on(world: &World) {
    let answers = world.sh("ls ../answers");
    assert_eq!(answers.lines().count(), 7);
    for command in answers.lines() {
        let expected = world.read(format!("../answers/{command}")).parse().unwrap();
        assert_holds(&world.ok(command), &expected, command);
    }
    assert_eq!(world.reply("say open [[recall]]"), "CODE-42");
    assert_eq!(
        world.ok("merge open")["files"],
        json!(["README.md", "committed.txt", "new.txt", "old.txt"])
    );
    assert_eq!(world.read("README.md"), "one\ntwo\nthree\nfour\n");
    assert_eq!(world.sh("git status --porcelain"), "?? shared.txt");

    world.ok("done open landed");
    let cleaned = world.ok("clean");
    assert_eq!(world.sh("git branch"), "* main", "{cleaned}");
    assert_eq!(world.sh("find ../home -name only.log | xargs cat"), "c");
}

#[test]
fn worktrees_of_format_1_show_diff_resume_merge_and_clean() {
    assert_work_goes_on(&restore(1));
}

#[test]
fn worktrees_of_format_2_show_diff_resume_merge_and_clean() {
    let world = restore(2);
    assert_work_goes_on(&world);
    let format = number(&open_store(&world), "PRAGMA user_version");
    assert_eq!(format, 2, "record the new format with make-store");
}

#[test]
fn an_upgrade_that_is_killed_half_way_is_done_again() {
    const TURNS: i64 = 4000;

    // Another ticket with a long history makes the upgrade outgrow SQLite's cache, so that it
    // writes to the log long before it commits.
    let world = restore(1);
    let history = format!(
        "INSERT INTO tickets
         SELECT 100, project, 'long', TRUE, 100, json_set(data, '$.name', 'long')
         FROM tickets WHERE name = 'shared';
         WITH RECURSIVE numbers(n) AS (SELECT 1 UNION SELECT n + 1 FROM numbers WHERE n < {TURNS})
         INSERT INTO turns
         SELECT 100, n, TRUE, json_set(data, '$.result.reply', hex(zeroblob(5000)))
         FROM numbers, (SELECT data FROM turns WHERE ticket = 3)"
    );
    open_store(&world).execute_batch(&history).unwrap();

    let mut client = world.spawn("ls");
    let log = world.home().join("store.db-wal");
    eventually("the upgrade's first writes", || {
        log.metadata().is_ok_and(|log| log.len() > 1 << 20)
    });
    // The client would start another runner.
    client.kill().unwrap();
    world.crash();
    Ran::of(client);

    // Opening the store itself here would do the recovery that is cc-bro's to do.
    world.sh("mkdir ../copy && cp ../home/.cc-bro/store.db* ../copy");
    let copy = Connection::open(world.path("copy/store.db")).unwrap();
    let format = number(&copy, "PRAGMA user_version");
    assert_eq!(format, 1, "the kill came too late");

    assert_work_goes_on(&world);
    let completed = "SELECT count(*) FROM turns WHERE ticket = 100 AND status = 'completed'";
    assert_eq!(number(&open_store(&world), completed), TURNS);
}

/// A crash left this store, with a turn running and one queued. `answers.json` is what its own
/// version then said.
#[test]
fn a_store_of_format_1_opens_whole() {
    let world = World::with(&["agy"]);
    let store = std::fs::read(fixture("store-1/store.db")).unwrap();
    world.write(world.home().join("store.db"), store);
    world.ok("init --moved-from /fixture/repo");
    let answers: serde_json::Map<String, Value> =
        cc_bro_core::text_file::read_json(&fixture("store-1/answers.json")).unwrap();
    assert!(answers.len() > 8);
    for (command, expected) in answers {
        assert_holds(&world.ok(&command), &expected, &command);
    }
    let record = &crate::roster::worker(&world, "agy", "")["record"];
    assert_eq!(record["turns"], 6);
}
