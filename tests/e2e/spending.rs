//! What the real CLIs say of allowance, context and cost, as the command line shows it.

use cc_bro_tests::World;
use serde_json::json;

#[test]
fn cost_and_context_are_each_clis_own_and_add_up() {
    let world = World::allowing("claude,codex,pi:local");
    let prices = r#""cost":{"input":1000,"output":4000,"cacheRead":100,"cacheWrite":0}"#;
    let sight = r#""id":"sight""#;
    world.edit(
        "../home/.pi/agent/models.json",
        sight,
        &format!("{sight},{prices}"),
    );
    assert!(world.run("usage").stdout.contains("No turn has ended yet"));

    let pi = world.ok("say p '[[run true]]' --worker pi:local");
    assert_eq!(pi["usage"]["cost"], 0.208);
    assert_eq!(pi["context"], json!({"used": 110, "size": 200_000}));
    let unpriced = world.ok("say p hello --model plain");
    assert_eq!(unpriced["usage"].get("cost"), None);
    assert_eq!(unpriced.get("context"), None);

    let codex = world.ok("say x hello --worker codex");
    assert_eq!(codex["context"]["used"], 110);
    assert_eq!(codex["usage"].get("cost"), None);

    let first = world.ok("say c hello --worker claude");
    assert_eq!(first["context"], json!({"used": 110, "size": 1_000_000}));
    let cost = first["usage"]["cost"].as_f64().unwrap();
    assert_eq!(world.ok("say c again")["usage"]["cost"], cost);

    let usage = world.ok("usage --since 1h");
    assert_eq!(usage["workers"][0]["cost"], 2.0 * cost);
    assert_eq!(usage["workers"][1]["cost"], json!(null));
    assert_eq!(usage["total"]["output"], 60);
    insta::assert_snapshot!(world.run("usage").stdout);
    world.refused("usage --since lately", &["not a period", "7d"]);
}

#[test]
fn a_spent_codex_is_marked_and_names_who_could_take_over() {
    let world = World::allowing("codex,pi:local");
    let words = ["quota", "pi:local could take over", "--from t"];
    let result = world.fails("say t [[quota]] --worker codex --worktree", &words);
    let renewal = "2030-03-17T17:46:40Z";
    assert_eq!(result["error"]["resets_at"], renewal);

    let codex = crate::roster::worker(&world, "codex", "");
    assert_eq!(codex["spent"]["resets_at"], renewal);
    assert_eq!(codex["quota"][0]["used_percent"], 100);
    assert_eq!(codex["quota"][0]["window_minutes"], 300);
    let roster = world.run("roster").stdout;
    assert!(roster.contains("allowance spent"), "{roster}");
    assert!(roster.contains("Quota (5h): 100% used"), "{roster}");

    let sent = world.run("say t hello");
    assert!(
        sent.stderr.contains(&format!("spent until {renewal}")),
        "{sent:?}"
    );
    assert_eq!(
        crate::roster::worker(&world, "codex", "").get("spent"),
        None
    );
}
