//! The runner's life, and crashes.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Duration;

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
    world.set(
        "CC_BRO_HOME",
        world.path(&["a long é directory name"; 12].join("/")),
    );
    let commands: Vec<_> = (0..20).map(|_| world.spawn("doctor")).collect();
    let pids: Vec<_> = commands
        .into_iter()
        .map(|child| Ran::of(child).json(0)["runner"]["pid"].clone())
        .collect();
    assert_eq!(pids, vec![json!(world.runner()); 20]);
    assert_eq!(runners(&world), [world.runner()]);
    assert_eq!(
        world.sh("cd \"$CC_BRO_HOME\"; ls -ld . runner.sock | cut -c1-10"),
        "drwx------\nsrw-------"
    );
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
    let prompt = "CODE-k [[run test -e go || { setsid sleep 4322 & sleep 4323; }]] [[say ran]]";
    world.ok(&format!("say t '{prompt}' --bg --access full"));
    world.ok("say t [[recall]] --bg --queue");
    let waiting = world.spawn("wait t 1");
    eventually("the command", || {
        world.pids("sleep 4322").len() + world.pids("sleep 4323").len() >= 3
    });
    world.crash();
    assert_eq!(Ran::of(waiting).json(1)["status"], "interrupted");
    assert_eq!(world.workers(), []);
    let turns = world.ok("show t --all")["turns"].take();
    assert_eq!(
        column(&turns, "status"),
        json!(["interrupted", "interrupted"])
    );
    assert_eq!(turns[1]["messages"][0]["text"], "[[recall]]");
    assert_eq!(world.model.requests().len(), 1);
    world.write("go", "");
    assert_eq!(world.reply("retry t"), "CODE-k");
}

#[test]
fn the_temporary_directories_that_a_crash_leaves_are_removed() {
    let world = World::allowing("agy");
    world.write("../tmp/cc-bro-of-another-home/file", "");
    world.ok("say t hi --bg --check 'touch $TMPDIR/file; sleep 600'");
    let files = || world.sh("find ../tmp -path '*/cc-bro-*/file'");
    eventually("the check", || files().lines().count() == 2);
    world.crash();
    world.ok("say u hi");
    assert_eq!(files(), "../tmp/cc-bro-of-another-home/file");
}

#[test]
fn a_killed_worker_fails_its_turn_and_the_ticket_resumes() {
    let world = World::allowing("codex");
    let kill = || {
        world
            .pids("app-server")
            .into_iter()
            .for_each(|pid| world.signal(pid, Signal::SIGKILL))
    };
    world.ok("say t 'CODE-w [[hold never]]' --bg");
    world.model.await_prompt("hold never");
    eventually("the session", || world.ok("show t")["session"].is_string());
    kill();
    world.fails("wait t", &["worker_failed", "SIGKILL"]);
    assert_eq!(world.reply("say t [[recall]]"), "CODE-w");
    let idle = world.pids("app-server")[0];
    kill();
    eventually("the idle worker's end", || {
        world
            .sh(&format!("ps -o pid= -p {idle} || true"))
            .is_empty()
    });
    assert_eq!(world.reply("say t [[recall]]"), "CODE-w");
}

#[test]
fn a_frozen_worker_stalls_and_is_ended() {
    let world = World::allowing("agy");
    world.ok("config set stall_seconds 1");
    world.ok("say t [[freeze]] --bg");
    eventually("the session", || world.ok("show t")["session"].is_string());
    world
        .pids("--input-format")
        .into_iter()
        .for_each(|pid| world.signal(pid, Signal::SIGSTOP));
    world.fails("wait t", &["stalled"]);
    assert_eq!(world.workers(), []);
}

#[test]
fn shutdown_interrupts_and_tells_those_who_wait() {
    let world = World::allowing("agy");
    world.ok("say t [[freeze]] --bg");
    let waiting = world.spawn("wait t");
    assert_eq!(
        world.ok("shutdown"),
        json!({"was_running": true, "interrupted": 1})
    );
    assert_eq!(Ran::of(waiting).json(1)["status"], "interrupted");
}

#[test]
fn a_newer_binary_replaces_the_runner_once_its_turns_have_ended() {
    let world = World::allowing("agy");
    let old = world.runner();
    world.ok("say t '[[run while ! test -e go; do sleep 0.02; done]] [[say unharmed]]' --bg");
    world.sh(&format!(
        "rm ../bin/cc-bro; cp {} ../bin/cc-bro",
        tools::built("cc-bro").display()
    ));
    let runner = world.ok("doctor")["runner"].take();
    assert_eq!(runner["pid"], old);
    assert_eq!(runner["retiring"], true);
    let waiting = world.spawn("wait t");
    world.write("go", "");
    assert_eq!(Ran::of(waiting).json(0)["reply"], "unharmed");
    let new = world.ok("doctor")["runner"]["pid"].take();
    assert_ne!(new, old);
    let older = Ran::from(
        world
            .program(tools::built("cc-bro"))
            .args(["doctor", "--json"])
            .output()
            .unwrap(),
    );
    assert_eq!(older.json(0)["runner"]["pid"], new);
}

#[test]
fn a_deleted_socket_is_made_again_by_the_same_runner() {
    let world = World::allowing("agy");
    let runner = world.runner();
    world.ok("say t [[freeze]] --bg");
    std::fs::remove_file(world.home().join("runner.sock")).unwrap();
    assert_eq!(world.ok("show t")["status"], "running");
    assert_eq!(runners(&world), [runner]);
}

#[test]
fn garbage_on_the_socket_harms_nobody() {
    let world = World::allowing("agy");
    for garbage in [
        &b"\xff\xfe\n"[..],
        b"{\"dir\":\"/\",\"env\":[],\"ask\":\"fly\"}\n",
        b"{\"dir\":",
    ] {
        let mut stream =
            std::os::unix::net::UnixStream::connect(world.home().join("runner.sock")).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(30)))
            .unwrap();
        stream
            .write_all(garbage)
            .and_then(|()| stream.shutdown(std::net::Shutdown::Write))
            .unwrap();
        assert!(
            std::io::read_to_string(stream)
                .unwrap()
                .contains("does not understand")
        );
    }
    assert_eq!(world.reply("say t hi"), "echo: hi");
}

#[test]
fn a_runner_that_loses_the_race_to_start_gives_way() {
    let world = World::allowing("agy");
    let first = world.runner();
    assert_eq!(world.sh("cd ~/.cc-bro && cc-bro runner"), r#"{"Ok":null}"#);
    eventually("the loser's exit", || runners(&world) == [first]);
}

#[test]
fn a_long_lived_client_outlasts_an_older_binary_and_a_new_home() {
    let world = World::with(&["agy"]);
    let install = |age: &str| {
        format!(
            "rm ../bin/cc-bro; cp {:?} ../bin/cc-bro; touch -t {age} ../bin/cc-bro",
            tools::built("cc-bro")
        )
    };
    world.sh(&(install("203001010000") + "; cc-bro init --allow agy"));
    let mut server = world.command("mcp").stdin(Stdio::piped()).spawn().unwrap();
    let mut stdin = server.stdin.take().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut ask = |method: &str, params| {
        writeln!(
            stdin,
            "{}",
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        )
        .unwrap();
        lines.next().unwrap().unwrap()
    };
    ask(
        "initialize",
        json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "t", "version": "1"},
        }),
    );
    for upset in [
        install("200001010000"),
        "rm -r ~/.cc-bro; cc-bro init --allow agy".to_owned(),
    ] {
        world.sh(&format!("cc-bro shutdown; {upset}"));
        let answer = ask(
            "tools/call",
            json!({"name": "say", "arguments": {"name": "t", "message": "hi"}}),
        );
        assert!(answer.contains("echo: hi"), "{answer}");
    }
    drop(stdin);
    server.wait().unwrap();
}

#[test]
fn a_child_that_goes_on_printing_does_not_hold_up_a_check() {
    let world = World::allowing("agy");
    let check = "while echo tick; do sleep 0.02; done & exit 0";
    let result = world.ok(&format!("say t hi --timeout 30 --check '{check}'"));
    assert_eq!(result["check"]["passed"], true);
}

#[test]
fn each_turn_has_its_senders_umask() {
    let world = World::with(&["agy"]);
    world.sh("umask 077; cc-bro init --allow agy");
    for (umask, mode) in [("022", "644"), ("027", "640")] {
        world.sh(&format!(
            "umask {umask}; cc-bro say t '[[run touch by-worker-{umask}]]' \
             --check 'touch by-check-{umask}'"
        ));
        let modes = world.sh(&format!("stat -c %a by-worker-{umask} by-check-{umask}"));
        assert_eq!(modes, format!("{mode}\n{mode}"));
    }
}

#[test]
fn the_log_is_quiet_until_a_command_raises_its_level() {
    let mut world = World::allowing("agy");
    let log = world.home().join("runner.log");
    world.set("SOME_TOKEN", "hush-4711");
    world.ok("say t first-message");
    assert_eq!(world.read(&log), "");
    world.set("CC_BRO_LOG", "cc_bro_core=loud");
    world.refused("ls", &["CC_BRO_LOG", "debug"]);
    world.set("CC_BRO_LOG", "trace");
    world.ok("say u second-message");
    let logged = world.read(&log);
    assert!(logged.contains("echo: second-message"), "{logged}");
    assert!(!logged.contains("hush-4711"), "{logged}");
}

#[test]
fn an_older_custom_binary_and_a_newer_stock_one_share_a_runner() {
    let world = World::with(&[]);
    let custom = tools::built("examples/custom_cli");
    world.sh(&format!(
        "cp {custom:?} ../bin/custom; touch -t 200001010000 ../bin/custom"
    ));
    world.ok("doctor");
    world.sh("custom doctor");
    let runner = world.runner();
    for command in ["cc-bro doctor", "custom doctor", "cc-bro doctor"] {
        world.sh(command);
        assert_eq!(world.runner(), runner);
    }
}
