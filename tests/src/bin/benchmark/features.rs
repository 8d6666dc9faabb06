//! The roster, attachments, templates and MCP.

use std::cell::RefCell;

use cc_bro_core::Access;
use cc_bro_core::process::Host;
use cc_bro_core::sandbox::Sandbox;
use cc_bro_core::template::Template;
use cc_bro_core::transport::Factory;
use cc_bro_tests::{World, media};
use serde_json::json;

use crate::measure::{
    Piped, line, mcp_server, milliseconds, race, race_and_tidy, run, runner_megabytes,
};

pub fn roster() {
    let world = World::allowing("codex,pi:local");
    let alone = |id: &str| {
        _ = run(
            world.command(&format!("roster --refresh --worker {id}")),
            id,
        )
    };
    race(
        "Roster of Codex and pi",
        15,
        &mut [
            ("pi's own probe, by a bare client", &mut || {
                Piped::start(line(&world, "pi --mode rpc --no-session"))
                    .ask(json!({"type": "get_available_models"}), "sight");
            }),
            ("cold, pi alone", &mut || alone("pi:local")),
            ("cold, Codex alone", &mut || alone("codex")),
            ("cold, both", &mut || {
                _ = run(world.command("roster --refresh"), "codex")
            }),
            ("cached", &mut || {
                _ = run(world.command("roster --json"), "codex")
            }),
        ],
    );
    let cursor = World::allowing("cursor-agent");
    race(
        "Roster of 248 Cursor variants",
        15,
        &mut [("cached", &mut || {
            _ = run(cursor.command("roster --json"), "acme")
        })],
    );
    let [ours, cursors] = [&world, &cursor].map(|world| world.run("roster --json").stdout.len());
    println!(
        "Compact JSON: {ours} bytes for Codex and pi, {cursors} for Cursor; a receipt is {}",
        cursor.run("say t hi --bg --json").stdout.len()
    );
}

pub fn confinement() {
    let world = World::with(&[]);
    world.sh("git worktree add -q -b cc-bro/t ../linked");
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let host = Host::new(world.env.clone(), world.path("linked"), world.path("data"));
    let hiding = host
        .clone()
        .with_sandbox(Sandbox::default().hide(&world.dir));
    // Each launch has a new host, as a turn's does. The search for its leftovers is not timed.
    let used = RefCell::new(Vec::new());
    let launch = |host: Host| {
        let output = runtime.block_on(host.launch("true").output());
        output.unwrap().success().unwrap();
        used.borrow_mut().push(host);
    };
    race_and_tidy(
        "Launching `true` in a worktree",
        300,
        &mut [
            ("not confined", &mut || launch(host.confined(Access::Full))),
            ("read-only", &mut || launch(host.confined(Access::ReadOnly))),
            ("edit", &mut || launch(host.confined(Access::Edit))),
            ("edit, with the main checkout hidden", &mut || {
                launch(hiding.confined(Access::Edit))
            }),
        ],
        || used.borrow_mut().clear(),
    );
}

pub fn attachments() {
    let world = World::allowing("codex");
    let mut random = fastrand::Rng::with_seed(1);
    // Noise does not compress, so this is just under 16 MiB.
    image::RgbImage::from_fn(2360, 2360, |_, _| {
        image::Rgb([(); 3].map(|()| random.u8(..)))
    })
    .save(world.path("noise.png"))
    .unwrap();
    world.write("../sound", media::wav(16 << 20));
    world.ok("say t '[[hold never]]' --bg");
    world.model.await_prompt("hold never");
    let before = runner_megabytes(&world, "VmRSS:");
    let accept = |file: &str| {
        _ = run(
            world.command(&format!(
                "say t look --bg --attach ../{file} --attach ../{file}"
            )),
            "queued",
        )
    };
    race(
        "Accepting 32 MiB",
        5,
        &mut [
            ("two PNGs", &mut || accept("noise.png")),
            ("two WAVs", &mut || accept("sound")),
        ],
    );
    println!(
        "Runner: {before:.1} MB before, {:.1} MB after",
        runner_megabytes(&world, "VmRSS:")
    );
}

pub fn template() {
    let mut world = World::with(&["toy"]);
    world.dir = world.path("tmp");
    world.allow_toy(json!({}));
    let direct = format!(
        "toy --resume {} --prompt hi",
        world.ok("say t hi")["session"]
    );
    race(
        "A template turn, outside Git",
        60,
        &mut [
            ("the command itself", &mut || {
                _ = run(line(&world, &direct), "echo: hi")
            }),
            ("cc-bro say", &mut || {
                _ = run(world.command("say t hi"), "echo: hi")
            }),
        ],
    );
    let template =
        Template::parse(&cc_bro_transport_template::Templates.presets()["opencode"]).unwrap();
    for size in [20, 400] {
        let part = json!({
            "id": "prt_0123456789", "messageID": "msg_0123456789", "type": "text",
            "text": "a \"word\"\n".repeat(size / 10), "time": {"start": 1, "end": 2},
        });
        let event = json!({
            "type": "text", "timestamp": 1_798_893_967_020_u64, "sessionID": "ses_0123456789",
            "part": part,
        });
        let event = event.to_string();
        let mut extractor = template.extractor();
        let lines = 200_000_000 / event.len();
        let time = milliseconds(|| {
            (0..lines).for_each(|_| {
                extractor
                    .feed(std::hint::black_box(event.as_bytes()))
                    .unwrap()
            })
        });
        println!(
            "jsonl extraction, every {}-byte line matching: {:.0} MB/s",
            event.len(),
            200_000.0 / time
        );
    }
}

pub fn mcp() {
    let world = World::allowing("agy");
    world.ok("say t hi");
    let mut start = || drop(mcp_server(&world));
    race(
        "From starting the server",
        30,
        &mut [("to the answer to initialize, and its exit", &mut start)],
    );
    let mut server = mcp_server(&world);
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    let tools = server.ask(list, "roster");
    race(
        "show",
        200,
        &mut [
            ("the whole call over MCP", &mut || {
                server.call_tool("show", json!({"name": "t"}));
            }),
            ("on the command line", &mut || {
                run(world.command("show t --json"), "echo: hi");
            }),
        ],
    );
    println!("The tool list is {} bytes", tools.len());
}
