//! The main job, on the real Codex: tickets, follow-ups, the queue, stop and retry.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use cc_bro_core::Crew;
use cc_bro_core::crew::Delivery;
use cc_bro_tests::{Ran, World, eventually};
use cc_bro_transport_codex::Codex;
use serde_json::{Value, json};

pub fn column(rows: &Value, key: &str) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[key].clone())
        .collect()
}

#[test]
fn a_ticket_edits_the_repository_and_reports_this_turn_alone() {
    let world = World::allowing("codex");
    let mut result = world.ok("say fix '[[note Looking.]] [[write a.txt hello]] [[say Fixed.]]'");
    assert!(
        result["session"].take().is_string()
            && result["duration_ms"].take().is_u64()
            && result["started_at"].take().is_string()
    );
    let expected = json!({
        "name": "fix", "turn": 1, "status": "completed", "reply": "Fixed.", "worker": "codex",
        "model": "gpt-6.3-astra", "session": null, "started_at": null, "duration_ms": null,
        "usage": {"input": 200, "cached": 80, "output": 20},
        "context": {"used": 110, "size": 258_400},
        "changes": [{"path": "a.txt", "added": 1, "removed": 0, "kind": "added"}], "error": null,
    });
    assert_eq!((result, world.read("a.txt")), (expected, "hello\n".into()));
    let turn = &world.ok("show fix --all")["turns"][0];
    assert_eq!(
        column(&turn["steps"], "type"),
        json!(["text", "step", "file_change"])
    );
}

#[test]
fn a_follow_up_recalls_warm_after_idle_expiry_and_after_shutdown() {
    let world = World::allowing("codex");
    world.ok("say t CODE-abc");
    let server = world.pids("app-server");
    assert_eq!(
        (world.reply("say t [[recall]]"), world.pids("app-server")),
        ("CODE-abc".into(), server)
    );
    world.ok("config set idle_seconds 1");
    world.ok("say t again");
    eventually("idle expiry", || world.workers().is_empty());
    assert_eq!(world.reply("say t [[recall]]"), "CODE-abc");
    world.ok("shutdown");
    assert_eq!(world.workers(), []);
    assert_eq!(world.reply("say t [[recall]]"), "CODE-abc");
}

/// Each follow-up is sent at about the moment when the turn before it ends.
pub async fn race_follow_ups(world: &World, crew: Crew, worker: &str) {
    let project = crew.init(&world.dir, [worker]).await.unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    let mut outcomes = Vec::new();
    for round in 0..200 {
        // Ten tickets, so that histories stay short.
        let name = format!("t{}", round / 20);
        let text = format!("follow-up {round}.");
        let usual = project
            .say(&name, "a measure")
            .await
            .unwrap()
            .wait()
            .await
            .unwrap()
            .duration_ms
            .unwrap()
            .min(100);
        project
            .say(&name, format!("opener {round}."))
            .await
            .unwrap();
        tokio::time::sleep(std::time::Duration::from_micros(
            random.u64(0..=usual * 1500),
        ))
        .await;
        let accepted = project.say(&name, &text).await.unwrap();
        let result = accepted.wait().await.unwrap();
        assert_eq!(
            (result.turn, result.reply),
            (accepted.receipt.turn, Some(format!("echo: {text}"))),
            "{:?}",
            result.error
        );
        let history = world.model.last().prompts;
        let copies = |text: String| history.iter().filter(|prompt| **prompt == text).count();
        assert!(
            (round / 20 * 20..=round).all(|it| copies(format!("follow-up {it}.")) == 1
                && copies(format!("opener {it}.")) == 1)
        );
        outcomes.push(accepted.receipt.outcome);
    }
    assert!(
        outcomes.contains(&Delivery::Injected)
            && outcomes
                .iter()
                .any(|outcome| *outcome != Delivery::Injected)
    );
    crew.shutdown().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn two_hundred_racing_follow_ups_each_arrive_once_in_the_turn_of_their_receipt() {
    let world = World::with(&["codex"]);
    let crew = Crew::builder(world.home())
        .env(world.env.clone())
        .transport(Codex::default())
        .open()
        .await
        .unwrap();
    race_follow_ups(&world, crew, "codex").await;
}

#[test]
fn a_follow_up_joins_the_turn_unless_something_makes_it_wait() {
    let world = World::allowing("codex");
    assert_eq!(world.ok("say t '[[hold a]]' --bg")["outcome"], "started");
    world.model.await_prompt("hold a");
    let joined = world.ok("say t '[[hold b]] [[say steered]]' --bg");
    assert_eq!(
        (&joined["outcome"], &joined["turn"]),
        (&json!("injected"), &json!(1))
    );
    assert_eq!(
        world.ok("say t second --bg --effort low")["reason"],
        "another model, effort or access needs a new turn"
    );
    assert_eq!(
        world.ok("say t third --bg")["reason"],
        "earlier messages are waiting"
    );
    assert_eq!(
        world.exits(3, "wait t 1 --timeout 0.05")["status"],
        "running"
    );
    ["a", "b"].iter().for_each(|gate| world.model.open(gate));
    assert_eq!(world.reply("wait t"), "echo: third");
    assert_eq!(
        column(&world.ok("show t --all")["turns"], "reply"),
        json!(["steered", "echo: second", "echo: third"])
    );
    assert_eq!(world.model.last().options["reasoning"]["effort"], "low");
}

#[test]
fn stop_ends_a_command_cancels_the_queue_and_retry_runs_both() {
    let world = World::allowing("codex");
    world.ok("say t 'CODE-x1 [[run test -e go || sleep 4321]] [[say ran]]' --bg");
    world.ok("say t [[recall]] --bg --queue");
    eventually("the command", || !world.pids("sleep 4321").is_empty());
    assert_eq!(world.ok("stop t")["stopped"], json!([1, 2]));
    assert_eq!(world.workers(), []);
    assert_eq!(
        world.fails("wait t 1", &["stopped", "cc-bro retry t"])["status"],
        "stopped"
    );
    world.write("go", "");
    assert_eq!(world.reply("retry t"), "CODE-x1");
    assert_eq!(
        column(&world.ok("show t --all")["turns"], "status"),
        json!(["stopped", "stopped", "completed", "completed"])
    );
    world.refused("retry t", &["nothing to retry"]);
}

#[test]
fn a_second_retry_repeats_only_the_last_attempt() {
    let world = World::allowing("codex");
    world.fails(
        "say t '[[fail 400 2]] [[say at last]]'",
        &["worker_failed", "scripted 400"],
    );
    world.fails("retry t", &["scripted 400"]);
    let result = world.ok("retry t");
    assert_eq!(
        (&result["turn"], &result["reply"]),
        (&json!(3), &json!("at last"))
    );
}

#[test]
fn the_concurrency_limit_spans_projects_and_the_allowlist_is_checked_again() {
    let mut world = World::allowing("codex");
    world.ok("config set concurrency 1 --global");
    world.ok("say first '[[hold a]]' --bg");
    let first_project = world.dir.clone();
    world.dir = world.path("tmp");
    world.ok("init --allow codex");
    assert!(
        world.ok("say second never --bg")["reason"]
            .as_str()
            .unwrap()
            .contains("concurrency")
    );
    assert_eq!(world.ok("ls")["tickets"][0]["state"], "queued");
    world.ok("config set allow ''");
    world.model.open("a");
    world.fails("wait second", &["not_allowed"]);
    assert!(
        world
            .model
            .requests()
            .iter()
            .all(|request| request.prompt() != "never")
    );
    world.dir = first_project;
    assert_eq!(
        column(&world.ok("ls")["tickets"], "status"),
        json!(["completed"])
    );
}

#[test]
fn warm_workers_are_capped_and_done_ends_one() {
    let world = World::allowing("agy");
    world.ok("config set max_warm 2 --global");
    ["a", "b", "c"]
        .iter()
        .for_each(|name| _ = world.ok(&format!("say {name} CODE-{name}")));
    eventually("the oldest to close", || world.workers().len() == 2);
    assert_eq!(
        (world.ok("done c")["state"].clone(), world.workers().len()),
        (json!("done"), 1)
    );
    assert_eq!(
        column(&world.ok("ls")["tickets"], "name"),
        json!(["b", "a"])
    );
    assert_eq!(
        column(&world.ok("ls --all")["tickets"], "name"),
        json!(["c", "b", "a"])
    );
    assert_eq!(world.reply("say c [[recall]]"), "CODE-c");
    assert_eq!(world.ok("ls --limit 1")["more"], true);
    assert_eq!(
        column(&world.ok("ls")["tickets"], "state"),
        json!(["review", "review", "review"])
    );
}

#[test]
fn wait_any_gives_the_first_to_finish() {
    let world = World::allowing("agy");
    world.ok("say slow [[freeze]] --bg");
    world.ok("say quick '[[sleep 0.2]]' --bg");
    assert_eq!(world.ok("wait --any slow quick")["name"], "quick");
    world.refused("wait slow quick", &["--any"]);
    world.refused("done slow", &["busy", "cc-bro stop slow"]);
}

#[test]
fn a_turn_runs_in_its_senders_environment_which_is_never_stored() {
    let mut world = World::allowing("codex");
    world.set("CLAUDECODE", "1");
    for secret in ["first-s3cr3t", "second-s3cr3t"] {
        world.set("MY_VALUE", secret);
        world.ok("say t '[[run echo \"$MY_VALUE$CLAUDECODE\" > seen]] [[say done]]' --check ''");
        assert_eq!(world.read("seen").trim(), secret);
        std::fs::remove_file(world.dir.join("seen")).unwrap();
    }
    let server = world.pids("app-server");
    world.set("SHLVL", "9");
    world.ok("say t again");
    assert_eq!(world.pids("app-server"), server);
    assert_eq!(
        world.sh("grep -rl s3cr3t ~/.cc-bro; find ~/.cc-bro -maxdepth 1 -perm /077"),
        ""
    );
}

#[test]
fn awkward_and_large_prompts_arrive_whole() {
    let world = World::allowing("codex");
    let large = "long line é\n".repeat(40_000) + "end";
    for prompt in ["--help", "/init", "\"a\" 'b' $(c) \\", "a\u{2028}b", &large] {
        let mut child = world
            .command("say t - --json")
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(prompt.as_bytes())
            .unwrap();
        assert!(
            Ran::of(child).json(0)["reply"] == format!("echo: {prompt}")
                && world.model.last().prompt() == prompt
        );
    }
    assert_eq!(world.reply("say u -- -x"), "echo: -x");
    world.write("my é.TXT", b"\xEF\xBB\xBFone\r\ntwo");
    assert_eq!(world.reply("say u --file 'my é.TXT'"), "echo: one\r\ntwo");
}

#[test]
fn refusals_name_the_cause_and_leave_no_ticket() {
    let world = World::allowing("codex");
    world.write("big", "x".repeat(1_000_001));
    world.write("latin", b"caf\xE9");
    world.refused("say ../x hi", &["invalid", "not a valid ticket name"]);
    world.refused("say t hi --worker codx", &["not_found", "codex"]);
    world.refused(
        "say t hi --worker agy",
        &["not_allowed", "cc-bro init --allow codex,agy"],
    );
    world.refused("say t ' '", &["empty"]);
    world.refused("say t --file big", &["limit of 1000000 bytes"]);
    world.refused("say t --file latin", &["UTF-8"]);
    world.refused("say t hi --access full", &["allow_full"]);
    world.refused("say t hi --fix 1", &["--check"]);
    world.refused("say t hi --bogus", &["--bogus"]);
    world.ok("config set allow codex,agy");
    world.refused("say t hi", &["--worker"]);
    world.refused("say t hi --worker agy", &["not_installed"]);
    assert_eq!(
        (world.ok("ls --all"), world.model.requests().len()),
        (json!({"tickets": []}), 0)
    );
    world.ok("say t hi --worker codex");
    world.refused("say t hi --worker agy", &["belongs to codex"]);
    world.refused("wait t 2", &["no turn 2"]);
}

#[test]
fn a_worker_cannot_delegate_or_give_itself_leave_to() {
    let world = World::allowing("agy");
    let attempt = |command: &str| {
        _ = world.ok(&format!(
            "say t '[[run cc-bro --json {command} > ../answer]]'"
        ))
    };
    for command in [
        "say inner hi",
        "stop t",
        "done t",
        "config set allow_nested true",
        "shutdown",
    ] {
        attempt(command);
        assert!(world.read("../answer").contains("not_allowed"), "{command}");
    }
    world.ok("config set allow_nested true");
    attempt("say inner hi");
    assert!(world.read("../answer").contains("echo: hi"));
}

#[test]
fn settings_are_global_and_overridden_per_project() {
    let mut world = World::allowing("agy");
    let get = |world: &World| world.ok("config get stall_seconds");
    assert_eq!(
        get(&world),
        json!({"key": "stall_seconds", "value": 1800, "source": "default"})
    );
    world.ok("config set stall_seconds 60 --global");
    world.ok("config set stall_seconds 0");
    world.write("sub/dir/file", "");
    world.dir.push("sub/dir");
    assert_eq!(get(&world)["value"], 0);
    assert_eq!(
        world.ok("config unset stall_seconds"),
        json!({"key": "stall_seconds", "value": 60, "source": "global"})
    );
    world.refused("config set concurency 2", &["concurrency"]);
    world.refused("config set concurrency -1", &["from 1 to 1000"]);
    world.refused("config set workers.nobody.note x", &["no worker"]);
}

#[test]
fn watch_prints_each_update_on_a_line() {
    let world = World::allowing("agy");
    world.ok("say t '[[run while ! test -e go; do sleep 0.02; done]]' --bg");
    let mut watch = world.spawn("watch t");
    let mut lines = BufReader::new(watch.stdout.take().unwrap())
        .lines()
        .map(|line| line.unwrap().parse::<Value>().unwrap());
    std::thread::scope(|scope| {
        let first = scope.spawn(|| lines.find(|line| line["type"] == "accepted"));
        eventually("the watch to begin", || {
            world.ok("say t ping --bg").is_object() && first.is_finished()
        });
    });
    world.write("go", "");
    assert_eq!(
        lines.find(|line| line["type"] == "finished"),
        Some(json!({
            "name": "t",
            "turn": 1,
            "type": "finished",
            "status": "completed",
            "succeeded": true,
        }))
    );
    world.ok("shutdown");
    lines.for_each(drop);
    assert!(watch.wait().unwrap().success());
}
