//! The runner's life, crashes, and a home that is out of order.

use std::time::Duration;

use cc_bro_core::Crew;
use cc_bro_tests::{Ran, World, eventually, tools};
use nix::sys::signal::Signal;
use serde_json::json;

use crate::tickets::column;

fn runners(world: &World) -> Vec<u32> {
    world.pids("runner --detached")
}

#[test]
fn twenty_racing_commands_start_one_runner_under_a_very_long_home() {
    let mut world = World::with(&[]);
    world.set("CC_BRO_HOME", world.path(&["a long é directory name"; 12].join("/")));
    let commands: Vec<_> = (0..20).map(|_| world.spawn("doctor")).collect();
    let pids: Vec<_> = commands.into_iter().map(|child| Ran::of(child).json(0)["runner"]["pid"].clone()).collect();
    assert_eq!((pids, runners(&world)), (vec![json!(world.runner()); 20], vec![world.runner()]));
    assert_eq!(world.sh("cd \"$CC_BRO_HOME\"; ls -ld . runner.sock | cut -c1-10"), "drwx------\nsrw-------");
}

#[test]
fn the_runner_keeps_nothing_of_its_caller_and_exits_when_idle() {
    let world = World::with(&["agy"]);
    // This would hang if the runner kept the extra descriptor.
    world.sh("cc-bro init --allow agy 3>&1 | cat");
    let runner = nix::unistd::Pid::from_raw(world.runner().cast_signed());
    assert_eq!(nix::unistd::getsid(Some(runner)), Ok(runner));
    let mut say = world.spawn("say t '[[sleep 0.5]] [[say finished]]'");
    eventually("the turn", || !world.pids("--input-format").is_empty());
    say.kill().and_then(|()| say.wait()).unwrap();
    assert_eq!(world.reply("wait t"), "finished");
    world.ok("done t");
    world.ok("config set idle_seconds 1 --global");
    eventually("the runner's exit", || world.processes().is_empty());
    assert_eq!(world.ok("shutdown")["was_running"], false);
}

#[test]
fn a_killed_runner_leaves_interrupted_turns_and_no_worker() {
    let world = World::allowing("codex");
    world.ok("config set allow_full true");
    world.ok("say t 'CODE-k [[run test -e go || { setsid sleep 4322 & sleep 4323; }]] [[say ran]]' --bg --access full");
    world.ok("say t [[recall]] --bg --queue");
    let waiting = world.spawn("wait t 1");
    eventually("the command", || world.pids("sleep 4322").len() + world.pids("sleep 4323").len() >= 3);
    world.crash();
    assert_eq!(Ran::of(waiting).json(1)["status"], "interrupted");
    assert_eq!(world.workers(), []);
    let turns = world.ok("show t --all")["turns"].take();
    assert_eq!(
        (column(&turns, "status"), &turns[1]["messages"][0]["text"]),
        (json!(["interrupted", "interrupted"]), &json!("[[recall]]"))
    );
    assert_eq!(world.model.requests().len(), 1);
    world.write("go", "");
    assert_eq!(world.reply("retry t"), "CODE-k");
}

#[test]
fn a_killed_worker_fails_its_turn_and_the_ticket_resumes() {
    let world = World::allowing("codex");
    let kill = || world.pids("app-server").into_iter().for_each(|pid| world.signal(pid, Signal::SIGKILL));
    world.ok("say t 'CODE-w [[hold never]]' --bg");
    world.model.await_prompt("hold never");
    eventually("the session", || world.ok("show t")["session"].is_string());
    kill();
    world.fails("wait t", &["worker_failed", "SIGKILL"]);
    assert_eq!(world.reply("say t [[recall]]"), "CODE-w");
    let idle = world.pids("app-server")[0];
    kill();
    eventually("the idle worker's end", || world.sh(&format!("ps -o pid= -p {idle} || true")).is_empty());
    assert_eq!(world.reply("say t [[recall]]"), "CODE-w");
}

#[test]
fn a_frozen_worker_stalls_and_is_ended() {
    let world = World::allowing("agy");
    world.ok("config set stall_seconds 1");
    world.ok("say t [[freeze]] --bg");
    eventually("the session", || world.ok("show t")["session"].is_string());
    world.pids("--input-format").into_iter().for_each(|pid| world.signal(pid, Signal::SIGSTOP));
    world.fails("wait t", &["stalled"]);
    assert_eq!(world.workers(), []);
}

#[test]
fn shutdown_interrupts_and_tells_those_who_wait() {
    let world = World::allowing("agy");
    world.ok("say t [[freeze]] --bg");
    let waiting = world.spawn("wait t");
    assert_eq!(world.ok("shutdown"), json!({"was_running": true, "interrupted": 1}));
    assert_eq!(Ran::of(waiting).json(1)["status"], "interrupted");
}

#[test]
fn a_newer_binary_replaces_the_runner_once_its_turns_have_ended() {
    let world = World::allowing("agy");
    let old = world.runner();
    world.ok("say t '[[run while ! test -e go; do sleep 0.02; done]] [[say unharmed]]' --bg");
    world.sh(&format!("rm ../bin/cc-bro; cp {} ../bin/cc-bro", tools::built("cc-bro").display()));
    let runner = world.ok("doctor")["runner"].take();
    assert_eq!((&runner["pid"], &runner["retiring"]), (&json!(old), &json!(true)));
    let waiting = world.spawn("wait t");
    world.write("go", "");
    assert_eq!(Ran::of(waiting).json(0)["reply"], "unharmed");
    let new = world.ok("doctor")["runner"]["pid"].take();
    assert_ne!(new, old);
    let older = Ran::from(world.program(tools::built("cc-bro")).args(["doctor", "--json"]).output().unwrap());
    assert_eq!(older.json(0)["runner"]["pid"], new);
}

#[test]
fn a_deleted_socket_is_made_again_by_the_same_runner() {
    let world = World::allowing("agy");
    let runner = world.runner();
    world.ok("say t [[freeze]] --bg");
    std::fs::remove_file(world.home().join("runner.sock")).unwrap();
    assert_eq!((world.ok("show t")["status"].clone(), runners(&world)), (json!("running"), vec![runner]));
}

#[test]
fn a_damaged_or_newer_store_is_an_error_and_is_left_alone() {
    let world = World::allowing("agy");
    world.ok("say t hi");
    world.ok("shutdown");
    let path = world.home().join("store.db");
    let whole = std::fs::read(&path).unwrap();
    let mut newer = whole.clone();
    newer[63] = 2;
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

/// A limit on the size of files stands in for a full disk: writes fail, and reads go on.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_refuses_new_work_and_loses_no_result() {
    let world = World::with(&["agy"]);
    world.sh("trap '' XFSZ; cc-bro init --allow agy");
    world.ok("say t '[[run while ! test -e ../go; do sleep 0.02; done]] [[say kept]]' --bg");
    eventually("the command", || !world.pids("sleep 0.02").is_empty());
    let limit = |bytes: &str| world.sh(&format!("prlimit --pid {} --fsize={bytes}:", world.runner()));
    limit("0");
    world.errs(4, "say u hi", &["free space"]);
    world.write("../go", "");
    world.errs(4, "wait t", &["free space"]);
    limit("unlimited");
    assert_eq!(world.reply("wait t"), "kept");
    assert_eq!(column(&world.ok("ls")["tickets"], "name"), json!(["t"]));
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
    assert!(Crew::builder(world.home()).open().await.unwrap_err().hint.unwrap().contains("cc-bro shutdown"));
}

#[test]
fn a_moved_project_keeps_its_tickets_and_worktrees() {
    let mut world = World::allowing("codex");
    world.ok("say t 'CODE-m [[write a.txt hi]]' --worktree");
    let (old, new) = (world.dir.clone(), world.path("moved"));
    std::fs::rename(&old, &new).unwrap();
    world.dir = new;
    world.refused("ls", &["--moved-from", old.to_str().unwrap()]);
    world.ok(&format!("init --moved-from {}", old.display()));
    assert_eq!(world.reply("say t [[recall]]"), "CODE-m");
    assert_eq!(world.ok("diff t --turn 1")["changes"][0]["path"], "a.txt");
    assert_eq!(world.ok("merge t")["files"], json!(["a.txt"]));
}

#[test]
fn a_project_folder_deleted_under_a_queued_turn_fails_it_by_name() {
    let world = World::allowing("agy");
    world.ok("say t '[[run sleep 0.3; rm -rf \"$PWD\"]]' --bg");
    let queued = world.spawn("say t next");
    assert!(Ran::of(queued).json(1)["error"]["message"].as_str().unwrap().contains("no longer exists"));
    std::fs::create_dir(&world.dir).unwrap();
    assert_eq!(world.reply("retry t"), "echo: next");
}

/// What a jump of the clock leaves behind: stored times that lie in the future.
#[test]
fn times_from_the_future_neither_reorder_tickets_nor_pin_a_cache() {
    let world = World::allowing("agy");
    world.ok("say older hi");
    world.ok("shutdown");
    let store = rusqlite::Connection::open(world.home().join("store.db")).unwrap();
    let future = "'2999-01-01T00:00:00Z'";
    let shift = format!(
        "UPDATE tickets SET data = json_set(data, '$.updated_at', {future}); UPDATE documents SET data = json_replace(data, '$.at', {future})"
    );
    store.execute_batch(&shift).unwrap();
    drop(store);
    world.ok("say newer hi");
    assert_eq!(column(&world.ok("ls")["tickets"], "name"), json!(["newer", "older"]));
    world.write("../home/.stand-in/launches", "");
    world.ok("roster");
    assert!(world.read("../home/.stand-in/launches").contains("models"));
}

#[test]
fn garbage_on_the_socket_harms_nobody() {
    let world = World::allowing("agy");
    for garbage in [&b"\xff\xfe\n"[..], b"{\"dir\":\"/\",\"env\":[],\"ask\":\"fly\"}\n", b"{\"dir\":"] {
        let mut stream = std::os::unix::net::UnixStream::connect(world.home().join("runner.sock")).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        std::io::Write::write_all(&mut stream, garbage)
            .and_then(|()| stream.shutdown(std::net::Shutdown::Write))
            .unwrap();
        assert!(std::io::read_to_string(stream).unwrap().contains("does not understand"));
    }
    assert_eq!(world.reply("say t hi"), "echo: hi");
}
