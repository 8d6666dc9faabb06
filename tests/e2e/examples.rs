//! The programs in `examples/`.

use cc_bro_tests::{Ran, World, tools};

fn example(world: &World, name: &str, arguments: &str) -> String {
    world.sh(&format!(
        "{} {arguments}",
        tools::built(&format!("examples/{name}")).display()
    ))
}

#[test]
fn the_first_ticket_edits_the_repository_and_follows_up() {
    let world = World::with(&["codex"]);
    assert_eq!(
        example(
            &world,
            "first_ticket",
            "../state 'CODE-a [[write a.txt hi]] [[say Fixed.]]'"
        ),
        "Fixed."
    );
    assert_eq!(world.read("a.txt"), "hi\n");
    let recalled = example(&world, "first_ticket", "../state '[[recall]]'");
    assert_eq!(recalled, "CODE-a");
}

#[test]
fn a_derived_schema_is_enforced_by_codex_and_its_answer_read() {
    let world = World::with(&["codex"]);
    world
        .model
        .when("Which tests fail", r#"[[say {"failing": ["login"]}]]"#);
    world
        .model
        .when("Run the tests", "[[run echo testing]] [[say One fails.]]");

    let output = example(&world, "triage", "../state");

    assert!(output.contains("echo testing"), "{output}");
    assert!(output.ends_with("One fails.\n[\"login\"]"), "{output}");
    let request = world.model.requests().pop().unwrap();
    assert_eq!(request.options["text"]["format"]["strict"], true);
}

#[test]
fn a_brief_is_merged() {
    let world = crate::managers::documented_world();
    assert_eq!(example(&world, "brief_to_merge", ""), "Fixed.");
    assert_eq!(world.sh("git show HEAD:login.txt"), "fixed");
}

#[test]
fn one_transport_needs_no_database() {
    let world = World::with(&["codex"]);
    assert_eq!(
        example(&world, "no_database", "CODE-b '[[recall]]'"),
        "echo: CODE-b\nCODE-b"
    );
}

#[test]
fn three_tickets_run_side_by_side() {
    let world = World::with(&["codex"]);
    world
        .model
        .when(".", "[[hold all]] [[run touch new]] [[say Done.]]");
    let output = std::thread::scope(|scope| {
        let running = scope.spawn(|| example(&world, "three_tickets", "../state"));
        cc_bro_tests::eventually("three turns at once", || world.model.requests().len() == 3);
        world.model.open("all");
        running.join().unwrap()
    });
    assert_eq!(
        ["touch new (Done)", ": completed", "changed 1 files"]
            .map(|part| output.matches(part).count()),
        [3; 3],
        "{output}"
    );
}

#[test]
fn a_custom_binary_takes_over_from_the_stock_runner() {
    let world = World::with(&["opencode"]);
    world.refused("init --allow opencode", &["no worker"]);
    example(&world, "custom_cli", "init --allow opencode");
    assert_eq!(example(&world, "custom_cli", "say t hello"), "echo: hello");
}

#[tokio::test]
async fn the_outside_transport_is_short_and_conforms() {
    let world = World::with(&["opencode"]);
    let report = cc_bro_core::conformance::run(
        cc_bro_examples::OpenCode,
        world.spec(),
        cc_bro_tests::script::conformance_prompts(),
    )
    .await;
    assert_eq!(
        report.assert_passed().skipped(),
        ["steer", "attachments", "questions"]
    );
    assert!(include_str!("../../examples/src/lib.rs").lines().count() < 150);
}

#[test]
fn the_demo_tells_the_whole_story() {
    let ran = Ran::from(
        std::process::Command::new(tools::built("demo"))
            .env_remove("CARGO")
            .output()
            .unwrap(),
    );
    assert!(
        ran.code == 0
            && ran.stderr.contains("passed on attempt 2")
            && ran.stdout.ends_with("Hello, world!\n"),
        "{ran:?}"
    );
}
