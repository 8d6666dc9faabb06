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
    let (model, steps) = (
        world.model.last().model,
        world.ok("show t --all")["turns"][0]["steps"].take(),
    );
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
    world.refused("say t hi --access read-only", &["cannot enforce"]);
    world.ok("say t hi");
    let (mut stream, mut status) = (
        std::net::TcpStream::connect(("127.0.0.1", port)).unwrap(),
        [0; 12],
    );
    stream
        .write_all(b"GET /session HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
        .and_then(|()| stream.read_exact(&mut status))
        .unwrap();
    assert_eq!(&status, b"HTTP/1.1 401");
    world.ok("worker rm acp:mine");
    world.refused("worker add acp:unheard", &["-- COMMAND"]);
}
