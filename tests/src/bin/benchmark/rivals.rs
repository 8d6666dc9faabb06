//! cc-bro beside the CLIs themselves, bare protocol clients, acpx and anyagent, all on the same
//! instant model.

use std::cell::{Cell, RefCell};
use std::process::Command;

use cc_bro_core::Crew;
use cc_bro_tests::{World, eventually, tools};
use nix::sys::signal::Signal;
use serde_json::json;

use crate::measure::{Piped, line, proc_value, race, race_and_tidy, run, runner_megabytes};

const ROUNDS: usize = 30;

/// The least that can drive `codex app-server`. Returns a closure that takes one turn.
fn bare_codex(world: &World) -> impl FnMut() + use<> {
    let mut server = Piped::start(line(world, "codex app-server"));
    let params = json!({"clientInfo": {"name": "bare", "version": "1"}});
    let initialize = json!({"id": 1, "method": "initialize", "params": params});
    server.ask(initialize, r#""id":1"#);
    let params = json!({"approvalPolicy": "never", "sandbox": "read-only"});
    let start = json!({"id": 2, "method": "thread/start", "params": params});
    let thread = server.ask_json(start, r#""id":2"#)["result"]["thread"]["id"].take();
    let mut sandbox = json!({"type": "workspaceWrite"});
    move || {
        let input = json!([{"type": "text", "text": "hi"}]);
        let params = json!({"threadId": thread, "input": input, "sandboxPolicy": sandbox.take()});
        let turn = json!({"id": 3, "method": "turn/start", "params": params});
        assert!(server.ask(turn, "turn/completed").contains("echo: hi"));
    }
}

/// A persistent acpx session. Returns a closure that takes one turn.
fn acpx<'a>(world: &'a World, agent: &str, session: &str) -> impl FnMut() + use<'a> {
    let acpx = format!("acpx --agent '{agent}' --approve-all --format quiet");
    run(
        line(world, &format!("{acpx} sessions new --name {session}")),
        "",
    );
    let prompt = format!("{acpx} prompt --session {session} hi");
    move || drop(run(line(world, &prompt), "echo: hi"))
}

/// acpx leaves its sessions running for five minutes.
fn end_everything(world: &World) {
    world.ok("shutdown");
    eventually("acpx to end", || {
        world
            .processes()
            .iter()
            .map(|(pid, _)| world.signal(*pid, Signal::SIGKILL))
            .count()
            == 0
    });
}

fn say(world: &World, name: &str) {
    run(world.command(&format!("say {name} hi")), "echo: hi");
}

fn codex_world() -> World {
    let mut world = World::with(&["codex", "acpx", "codex-acp"]);
    world.set("CODEX_PATH", world.path("bin/codex"));
    world.ok("init --allow codex");
    world
}

pub fn codex() {
    let world = codex_world();
    let first = run(
        line(&world, "codex exec --json -s workspace-write hi"),
        "echo: hi",
    );
    let thread = first.split('"').nth(7).unwrap();
    race(
        "Follow-up in a Git repository",
        ROUNDS,
        &mut [
            ("cc-bro say", &mut || say(&world, "t")),
            ("bare app-server client", &mut bare_codex(&world)),
            ("codex exec resume", &mut || {
                _ = run(
                    line(
                        &world,
                        &format!("codex exec -s workspace-write resume {thread} hi"),
                    ),
                    "echo: hi",
                )
            }),
            ("acpx with codex-acp", &mut acpx(&world, "codex-acp", "s")),
        ],
    );
    end_everything(&world);
}

pub fn first_turn() {
    let world = codex_world();
    let tickets = Cell::new(0);
    let servers = RefCell::new(Vec::new());
    // Warm servers would slow whoever comes next.
    let tidy = || {
        world.run(&format!("done n{}", tickets.replace(tickets.get() + 1)));
        servers.borrow_mut().clear();
    };
    let mut bare = || {
        let mut turn = bare_codex(&world);
        turn();
        servers.borrow_mut().push(turn);
    };
    race_and_tidy(
        "First turn of a new ticket",
        2 * ROUNDS,
        &mut [
            ("codex exec", &mut || {
                _ = run(line(&world, "codex exec -s workspace-write hi"), "echo: hi")
            }),
            ("cc-bro say", &mut || {
                say(&world, &format!("n{}", tickets.get()))
            }),
            ("bare app-server client, from cold", &mut bare),
        ],
        tidy,
    );
}

pub fn library() {
    let manifest = tools::workspace().join("tests/rivals/anyagent/Cargo.toml");
    let target = tools::workspace().join("target/rivals");
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--release", "--manifest-path"])
        .arg(manifest)
        .arg("--target-dir")
        .arg(&target);
    run(cargo, "");
    let mut world = World::with(&["codex"]);
    world.dir = world
        .write("../plain/file", "")
        .parent()
        .unwrap()
        .to_owned();
    let mut anyagent = world.program(target.join("release/anyagent-client"));
    anyagent.arg(world.path("bin/codex"));
    let mut anyagent = Piped::start(anyagent);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let builder = Crew::builder(world.home())
        .env(world.env.clone())
        .transport(cc_bro_transport_codex::Codex::default());
    let crew = runtime.block_on(builder.open()).unwrap();
    let project = runtime.block_on(crew.init(&world.dir, ["codex"])).unwrap();
    let turn = async || project.say("t", "hi").await?.wait().await?.into_reply();
    race(
        "Follow-up outside Git",
        2 * ROUNDS,
        &mut [
            ("cc-bro library, stored durably", &mut || {
                assert_eq!(runtime.block_on(turn()).unwrap(), "echo: hi")
            }),
            ("bare app-server client", &mut bare_codex(&world)),
            ("anyagent 0.0.3, which stores nothing", &mut || {
                _ = anyagent.ask("hi", "echo: hi")
            }),
        ],
    );
    runtime.block_on(crew.shutdown());
}

pub fn pi() {
    let world = World::with(&["pi", "acpx", "pi-acp"]);
    world.ok("init --allow pi:local");
    let mut bare = Piped::start(line(&world, "pi --mode rpc"));
    race(
        "Follow-up in a Git repository",
        ROUNDS,
        &mut [
            ("cc-bro say", &mut || say(&world, "t")),
            ("bare RPC client", &mut || {
                _ = bare.ask(json!({"type": "prompt", "message": "hi"}), "agent_settled")
            }),
            ("pi -p", &mut || {
                _ = run(line(&world, "pi -p --session-id bench hi"), "echo: hi")
            }),
            ("acpx with pi-acp", &mut acpx(&world, "pi-acp", "s")),
        ],
    );
    end_everything(&world);
}

pub fn claude() {
    let world = World::allowing("claude");
    let print = "claude -p --permission-mode acceptEdits";
    let session = uuid::Uuid::new_v4();
    run(
        line(&world, &format!("{print} --session-id {session} hi")),
        "echo: hi",
    );
    let stream =
        format!("{print} --input-format stream-json --output-format stream-json --verbose");
    let mut bare = Piped::start(line(&world, &stream));
    let prompt = json!({"type": "user", "message": {"role": "user", "content": "hi"}});
    race(
        "Follow-up in a Git repository",
        ROUNDS,
        &mut [
            ("cc-bro say", &mut || say(&world, "t")),
            ("bare stream-json client", &mut || {
                bare.ask(&prompt, r#""type":"result""#);
            }),
            ("claude -p --resume", &mut || {
                run(
                    line(&world, &format!("{print} --resume {session} hi")),
                    "echo: hi",
                );
            }),
        ],
    );
}

pub fn acp() {
    for (name, command) in [
        ("gemini", "gemini --acp --skip-trust"),
        ("opencode", "opencode acp"),
    ] {
        let mut world = World::with(&[name, "acpx"]);
        world.set("GEMINI_CLI_NO_RELAUNCH", "true");
        world.sh(&format!(
            "cc-bro worker add acp:{name} && cc-bro init --allow acp:{name}"
        ));
        race(
            &format!("Follow-up on {name}"),
            ROUNDS / 2,
            &mut [
                ("cc-bro say", &mut || say(&world, "t")),
                ("acpx", &mut acpx(&world, command, "s")),
            ],
        );
        end_everything(&world);
    }
}

pub fn memory() {
    let world = codex_world();
    let total = || {
        world
            .processes()
            .iter()
            .map(|(pid, _)| proc_value(*pid, "smaps_rollup", "Pss:"))
            .sum::<f64>()
            / 1024.0
    };
    (0..16).for_each(|turn| say(&world, &format!("t{}", turn % 8)));
    let ours = total();
    (0..8).for_each(|ticket| _ = world.ok(&format!("done t{ticket}")));
    // Idle threads of the blocking pool take ten seconds to end.
    std::thread::sleep(std::time::Duration::from_secs(12));
    let runner = world.runner();
    let switches = || {
        let threads = std::fs::read_dir(format!("/proc/{runner}/task"))
            .unwrap()
            .map(|task| task.unwrap().file_name());
        threads
            .map(|thread| {
                proc_value(
                    runner,
                    &format!("task/{}/status", thread.display()),
                    "voluntary_ctxt_switches:",
                )
            })
            .sum::<f64>()
    };
    let before = switches();
    std::thread::sleep(std::time::Duration::from_secs(10));
    println!(
        "Idle runner: {:.1} MB resident, of which {:.1} MB are its own; {} wake-ups in 10 s",
        runner_megabytes(&world, "VmRSS:"),
        runner_megabytes(&world, "RssAnon:"),
        switches() - before
    );
    world.ok("shutdown");
    for session in 0..8 {
        let mut turn = acpx(&world, "codex-acp", &format!("s{session}"));
        (0..2).for_each(|_| turn());
    }
    println!(
        "8 warm Codex tickets, PSS: cc-bro {ours:.0} MB, acpx {:.0} MB, {:.1}×",
        total(),
        total() / ours
    );
    end_everything(&world);
}
