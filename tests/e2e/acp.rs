//! ACP, on the real Gemini and OpenCode.

use std::io::{Read, Write};

use cc_bro_tests::World;
use serde_json::json;

use crate::attachments::arrivals;
use crate::roster::{row, worker};
use crate::tickets::column;

fn with_agent(name: &str) -> World {
    let world = World::with(&[name]);
    world.sh(&format!(
        "cc-bro worker add acp:{name} && cc-bro init --allow acp:{name}"
    ));
    world
}

#[test]
fn gemini_keeps_its_model_after_a_load_and_replays_nothing_into_the_reply() {
    let world = with_agent("gemini");
    let first = world
        .ok("say t '[[note Looking.]] [[run touch a]] [[say first]]' --model gemini-3.8-flash");
    assert_eq!(
        (&first["reply"], &first["usage"]),
        (
            &json!("first"),
            &json!({"input": 200, "cached": 80, "output": 20})
        )
    );
    let model = world.model.last().model;
    let steps = world.ok("show t --all")["turns"][0]["steps"].take();
    assert!(
        column(&steps, "tool").to_string().contains("permitted"),
        "{steps}"
    );
    world.ok("shutdown");
    assert_eq!(
        (
            world.reply("say t '[[say second]]'"),
            world.model.last().model
        ),
        ("second".into(), model)
    );
    for text in ["/help me", " $about"] {
        assert_eq!(
            world.reply(&format!("say t '{text}'")),
            format!("echo: Task:\n{text}")
        );
    }
    world.fails("say t '[[fail 401]]'", &["not_logged_in"]);
}

#[test]
fn gemini_takes_what_both_agent_and_model_are_known_to() {
    let mut world = with_agent("gemini");
    assert_eq!(
        arrivals(&world, "--model gemini-3.8-flash"),
        "png jpg webp mp3 wav pdf"
    );
    assert_eq!(arrivals(&world, "--model auto"), "");
    world.set("GEMINI_API_KEY", "");
    world.refused("say u hi", &["not_logged_in"]);
}

#[test]
fn opencode_keeps_model_and_effort_and_takes_what_its_models_declare() {
    let world = with_agent("opencode");
    let sight = row(
        &worker(&world, "acp:opencode", "--full")["models"],
        "local/sight",
    );
    assert_eq!(
        (
            &sight["capabilities"]["context_tokens"],
            &sight["capabilities"]["input"]["audio"]
        ),
        (&json!(200_000), &json!(false))
    );
    assert_eq!(
        world.ok("say t hi --effort high")["usage"],
        json!({"input": 100, "cached": 40, "output": 10})
    );
    world.ok("shutdown");
    assert_eq!(
        world.reply("say t '/usr/bin is a path'"),
        "echo: Task:\n/usr/bin is a path"
    );
    assert_eq!(world.model.last().options["reasoning_effort"], "high");
    assert_eq!(world.ok("say t '[[run echo hi]]'")["usage"], json!(null));
    assert_eq!(arrivals(&world, "--model local/sight"), "png jpg webp pdf");
    assert_eq!(arrivals(&world, "--model local/plain"), "");
    world.write("opencode.json", r#"{"model": "local/plain"}"#);
    world.ok("say own hi");
    assert_eq!(world.model.last().model, "plain");
}

#[test]
fn a_write_outside_the_checkout_is_refused_and_recorded_unless_access_is_full() {
    let world = with_agent("opencode");
    let write = format!(
        "'[[note I will.]] [[write {} x]]'",
        world.path("outside").display()
    );
    assert!(
        world.fails(&format!("say t {write}"), &["blocked"])["denied"][0].is_string()
            && !world.has("../outside")
    );
    world.sh(&format!(
        "cc-bro config set allow_full true && cc-bro say t {write} --access full"
    ));
    assert!(world.has("../outside"));
}

#[test]
fn opencodes_port_needs_a_password_even_when_added_by_its_command() {
    let world = World::with(&["opencode"]);
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    world.sh(&format!(
        "cc-bro worker add acp:mine -- opencode acp --port {port} && cc-bro init --allow acp:mine"
    ));
    world.ok("say t hi");
    let mut stream = std::net::TcpStream::connect(("127.0.0.1", port)).unwrap();
    let mut status = [0; 12];
    stream
        .write_all(b"GET /session HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
        .and_then(|()| stream.read_exact(&mut status))
        .unwrap();
    assert_eq!(&status, b"HTTP/1.1 401");
    world.ok("worker rm acp:mine");
    world.refused("worker add acp:unheard", &["-- COMMAND"]);
}

/// An adapter that has no ready entry, added by its command.
fn with_adapter(programs: &[&str]) -> World {
    let world = World::with(programs);
    world.ok(&format!("worker add acp:adapter -- {}", programs[0]));
    world.ok("init --allow acp:adapter");
    world
}

#[test]
fn codex_acp_works_though_nothing_was_written_for_it() {
    let world = with_adapter(&["codex-acp"]);
    let first = world.ok("say t 'CODE-acp [[note Looking.]] [[say Found.]]'");
    assert_eq!(first["reply"], "Found.");
    assert_eq!(
        first["usage"],
        json!({"input": 100, "cached": 40, "output": 10})
    );
    world.ok("shutdown");
    assert_eq!(world.reply("say t [[recall]]"), "CODE-acp");
    assert_eq!(arrivals(&world, ""), "png jpg webp");
}

#[test]
fn codex_acps_failures_are_failures() {
    let world = with_adapter(&["codex-acp"]);
    let failed = world.fails("say t '[[fail 500]]'", &["worker_failed"]);
    assert_eq!(failed["reply"], json!(null));
    let spent = world.fails("say t [[quota]]", &["quota"]);
    assert_eq!(spent["error"]["resets_at"], "2030-03-17T17:46:40Z");
    let signed_out = world.fails("say t '[[fail 401]]'", &["not_logged_in", "codex-acp"]);
    let hint = signed_out["error"]["hint"].as_str().unwrap();
    assert!(!hint.contains("worker login"), "{hint}");
    world.edit(
        "../home/.codex/config.toml",
        "model_provider = \"scripted\"",
        "",
    );
    world.ok("roster --refresh");
    world.refused(
        "say u hi",
        &["not_logged_in", "documentation of `codex-acp`"],
    );
}

#[test]
fn pi_acp_takes_images_for_the_models_that_pi_gives_them_to() {
    let world = with_adapter(&["pi-acp", "pi"]);
    assert_eq!(arrivals(&world, "--model local/sight"), "png jpg webp");
    assert_eq!(arrivals(&world, "--model local/plain"), "");
    world.fails("say u '[[fail 500]]'", &["without a reply"]);
}
