//! The roster, the catalog, track records and notes.

use cc_bro_tests::World;
use serde_json::{Value, json};

use crate::tickets::column;

pub fn row(rows: &Value, id: &str) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .find(|row| row["id"] == id)
        .unwrap_or_else(|| panic!("no {id} in {rows}"))
        .clone()
}

pub fn worker(world: &World, id: &str, options: &str) -> Value {
    row(
        &world.ok(&format!("roster --worker {id} {options}"))["workers"],
        id,
    )
}

fn probes(world: &World) -> usize {
    world
        .read("../home/.stand-in/launches")
        .matches("--version")
        .count()
}

#[test]
fn the_compact_roster_is_short_and_calls_no_model() {
    let mut world = World::allowing("codex,pi:local");
    let roster = world.ok("roster");
    assert_eq!(
        column(&roster["workers"], "id"),
        json!([
            "agy",
            "claude",
            "codex",
            "cursor-agent",
            "pi:local",
            "pi:other"
        ])
    );
    assert_eq!(
        row(&roster["workers"], "pi:other"),
        json!({"id": "pi:other", "allowed": false})
    );
    let mut codex = row(&roster["workers"], "codex");
    let models = codex["models"].take();
    let expected = json!({
        "id": "codex", "allowed": true, "login": true, "level": "native", "steering": true,
        "confined": true, "network": "on_request", "default_model": "gpt-6.3-astra",
        "models": null, "superseded": 8,
    });
    assert_eq!(
        (codex, column(&models, "id")),
        (
            expected,
            json!([
                "gpt-6.3-astra",
                "gpt-6.2-sol",
                "gpt-6.1-terra",
                "gpt-6-luna"
            ])
        )
    );
    assert_eq!(
        models[0]["capabilities"],
        json!({"input": {"text": true, "image": true, "audio": true, "video": false, "pdf": false}})
    );
    assert_eq!(
        (
            &models[1]["capabilities"]["input"]["audio"],
            &models[3]["picks"]
        ),
        (&json!(false), &json!(["cheapest"]))
    );
    assert_eq!(row(&roster["workers"], "pi:local")["confined"], true);

    // pi only lists a provider's built-in models when it sees a key. Nothing is sent.
    world.set("ANTHROPIC_API_KEY", "none");
    world.ok("config set allow codex,pi:anthropic");
    let roster = world.ok("roster");
    assert!(
        row(&roster["workers"], "pi:anthropic")["models"]
            .as_array()
            .unwrap()
            .len()
            >= 3
            && roster.to_string().len() < 6000
    );
    assert_eq!(world.model.requests().len(), 0);
}

#[test]
fn each_limit_names_its_source_and_missing_stays_unknown() {
    let world = World::allowing("pi:other");
    let models = worker(&world, "pi:other", "--full")["models"].take();
    let limits = |id| {
        let it = row(&models, id)["capabilities"].take();
        json!([
            it["context_tokens"],
            it["max_output_tokens"],
            it["sources"],
            it["input"]["image"]
        ])
    };
    let sources = |context, output| {
        json!({
            "input": "cli",
            "context_tokens": context,
            "max_output_tokens": output,
        })
    };
    assert_eq!(
        limits("other/gpt-5.5"),
        json!([50_000, 128_000, sources("cli", "catalog-api-limit"), false])
    );
    assert_eq!(
        limits("other/plain"),
        json!(["unknown", "unknown", sources("unknown", "unknown"), false])
    );
}

#[test]
fn the_cache_is_renewed_on_refresh_on_a_new_executable_and_before_a_refusal() {
    let world = World::allowing("agy");
    world.sh("cc-bro roster; cc-bro shutdown; cc-bro roster; cc-bro say t hi");
    assert_eq!(probes(&world), 1);
    world.ok("roster --refresh");
    assert_eq!(probes(&world), 2);
    world.refused(
        "say t hi --model gemini-3.8-flsh",
        &["the nearest are gemini-3.8-flash"],
    );
    assert_eq!(probes(&world), 3);
    world.sh("cp ../bin/agy ../agy && mv ../agy ../bin/agy; cc-bro roster");
    assert_eq!(probes(&world), 4);
}

#[test]
fn a_broken_or_hanging_cli_spoils_only_its_own_row() {
    let world = World::allowing("codex");
    world.script("agy", "echo out of order >&2; exit 9");
    world.script("cursor-agent", "sleep 4601");
    let workers = world.ok("roster --full")["workers"].take();
    assert!(
        row(&workers, "agy")["error"]["message"]
            .as_str()
            .unwrap()
            .contains("out of order")
    );
    assert_eq!(row(&workers, "cursor-agent")["error"]["kind"], "stalled");
    assert_eq!(
        (row(&workers, "codex")["version"].take(), world.workers()),
        (json!("0.177.4"), vec![])
    );
}

#[test]
fn defaults_follow_the_clis_configuration_then_the_settings() {
    let world = World::allowing("codex");
    world.edit(
        "../home/.codex/config.toml",
        "model_provider",
        "model = \"gpt-6-sol\"\nmodel_provider",
    );
    assert_eq!(world.ok("say a hi")["model"], "gpt-6-sol");
    world.sh("cc-bro config set workers.codex.model gpt-6-luna; \
              cc-bro config set workers.codex.effort low --global");
    let codex = worker(&world, "codex", "");
    assert_eq!(
        (&codex["default_model"], &codex["default_effort"]),
        (&json!("gpt-6-luna"), &json!("low"))
    );
    assert_eq!(
        (
            world.ok("say a hi")["model"].take(),
            world.ok("say b hi")["model"].take()
        ),
        (json!("gpt-6-sol"), json!("gpt-6-luna"))
    );
    world.refused(
        "say c hi --effort hihg",
        &["no effort", "low, medium, high"],
    );
}

#[test]
fn a_hidden_model_is_absent_and_refused() {
    let world = World::allowing("codex");
    world.ok("config set workers.codex.hidden gpt-6.3-astra,gpt-6-luna");
    for view in ["", "--full"] {
        assert!(
            !column(&worker(&world, "codex", view)["models"], "id")
                .to_string()
                .contains("gpt-6-luna")
        );
    }
    world.refused("say t hi --model gpt-6-luna", &["not_allowed", "hidden"]);
    world.refused("say t hi", &["hidden", "--model"]);
}

#[test]
fn models_json_overrides_by_id_and_a_broken_one_names_its_line() {
    let world = World::allowing("codex");
    let entry = concat!(
        r#""gpt-6.2-sol": {"summary": "Mine.", "grades": {"rust": "A"}, "#,
        r#""picks": ["refactoring"], "as_of": "2020-01-01"}"#,
    );
    world.write(
        world.home().join("models.json"),
        format!("\u{feff}{{\"models\": {{\r\n{entry}\r\n}}}}\r\n"),
    );
    let model = row(&worker(&world, "codex", "")["models"], "gpt-6.2-sol");
    assert_eq!(
        json!([
            model["summary"],
            model["grades"],
            model["picks"],
            model["stale"]
        ]),
        json!(["Mine.", {"rust": "A"}, ["refactoring"], true])
    );
    world.write(
        world.home().join("models.json"),
        "{\"models\": {\n\"a\": {},\n\"b\": {\"sumary\": 1}}}",
    );
    world.refused("roster", &["models.json", "sumary", "line 3"]);
    world.ok("say t 'work goes on'");
}

#[test]
fn a_track_record_shows_once_there_is_enough_of_it() {
    let world = World::allowing("agy");
    world.sh("for name in a b c d; do cc-bro say $name hi && cc-bro done $name; done");
    assert_eq!(worker(&world, "agy", "")["record"], json!(null));
    world.sh("cc-bro say e [[fail]]; cc-bro say e again && cc-bro done e && cc-bro done e");
    let agy = worker(&world, "agy", "");
    let mut record = row(&agy["models"], "gemini-3.8-flash")["record"].take();
    assert!(agy["record"] == record && record["median_ms"].take().is_u64());
    assert_eq!(
        record,
        json!({"turns": 6, "completed": 0.83, "accepted_first_try": 0.8, "median_ms": null})
    );
}

#[test]
fn a_note_counts_only_once_a_person_has_accepted_it() {
    let world = World::allowing("agy");
    world.ok("config set rules 'Small diffs.'");
    assert_eq!(
        world.ok("note agy 'Good at SQL.'"),
        json!({"id": 1, "worker": "agy", "text": "Good at SQL."})
    );
    let receipt = world.ok("say t hi --bg");
    assert_eq!(
        (&receipt["rules"], &receipt["note"]),
        (&json!("Small diffs."), &json!(null))
    );
    world.refused("notes --accept 1", &["terminal"]);
    assert!(
        world
            .in_terminal("cc-bro notes --accept 1", &[])
            .contains("Accepted")
    );
    assert_eq!(
        (world.ok("say u hi --bg")["note"].take(), world.ok("notes")),
        (json!("Good at SQL."), json!({"notes": []}))
    );
    assert_eq!(
        (
            worker(&world, "agy", "")["note"].take(),
            world.ok("roster")["rules"].take()
        ),
        (json!("Good at SQL."), json!("Small diffs."))
    );
}

#[test]
fn a_projects_hidden_models_add_to_the_global_ones() {
    let world = World::allowing("codex");
    world.ok("config set workers.codex.hidden gpt-6-luna --global");
    world.ok("config set workers.codex.hidden gpt-6-sol");
    for model in ["gpt-6-luna", "gpt-6-sol"] {
        world.refused(&format!("say t hi --model {model}"), &["hidden"]);
    }
}

#[test]
fn a_default_that_would_never_be_used_is_refused() {
    let world = World::with(&["codex", "toy"]);
    world.allow_toy(json!({"modelArgs": []}));
    world.refused("config set workers.custom:toy.model big", &["modelArgs"]);
    world.refused("config set workers.custom:toy.effort low", &["effortArgs"]);
    world.refused(
        "config set default_worker codex",
        &["not allowed", "--allow"],
    );
    world.refused(
        "config set workers.codex.effort hihg --global",
        &["low, medium, high"],
    );
    world.ok("config set workers.codex.effort ultra");
    world.refused(
        "config set workers.codex.model gpt-6-luna",
        &["no effort \"ultra\""],
    );

    world.sh("cc-bro config set allow codex,custom:toy; cc-bro config set default_worker codex");
    world.ok("config set allow custom:toy");
    assert_eq!(world.ok("config get default_worker")["value"], json!(null));
}

#[test]
fn a_removed_worker_leaves_every_setting() {
    let world = World::with(&["agy", "toy"]);
    world.allow_toy(json!({}));
    world.ok("init --allow agy,custom:toy --default-worker custom:toy");
    world.ok("config set workers.custom:toy.note Quick. --global");
    world.ok("template rm toy");
    assert!(!world.ok("config get").to_string().contains("toy"));
    assert_eq!(world.ok("say t hi")["worker"], "agy");
}
