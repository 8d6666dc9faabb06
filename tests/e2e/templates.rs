//! Custom templates: the presets on the real CLIs, and faults on the `toy` stand-in and on scripts.

use cc_bro_tests::{World, eventually};
use serde_json::{Value, json};

use crate::attachments::arrivals;
use crate::roster::worker;
use crate::tickets::column;

fn with_toy(changes: Value) -> World {
    let world = World::with(&["toy"]);
    world.allow_toy(changes);
    world
}

/// Proves a preset, and returns what its trial verified.
fn prove_preset(name: &str) -> (World, Value) {
    let world = World::with(&[name]);
    let mut trial = world.ok(&format!("template add {name} --preset {name}"));
    world.ok(&format!("init --allow custom:{name}"));
    let file = world.dir.join("a.txt").display().to_string();
    let escape = if name == "gemini" {
        "[[call enter_plan_mode {}]] [[call exit_plan_mode {\"plan_filename\": \"p.md\"}]]"
    } else {
        ""
    };
    world.run(&format!(
        "say r '{escape} [[write {file} x]] [[run touch b.txt]]' --access read-only"
    ));
    assert!(
        !world.model.last().tool_results.is_empty() && world.sh("git status --short").is_empty()
    );
    let result = world.ok(&format!(
        "say t '/init -x \"$(y)\" [[write {file} x]] [[run touch b.txt]] [[say done]]'"
    ));
    assert_eq!(
        (column(&result["changes"], "path"), &result["usage"]),
        (json!(["a.txt", "b.txt"]), &json!(null))
    );
    assert!(world.model.last().prompt().contains("/init -x \"$(y)\""));
    world.fails("say t '[[fail 400]]'", &["scripted 400"]);
    (world, trial["verified"].take())
}

#[test]
fn the_codex_preset_works() {
    let (world, verified) = prove_preset("codex");
    assert_eq!(verified, json!([]));
    world.fails("say t '[[note only narration]] [[empty]]'", &["cut short"]);
}

#[test]
fn the_gemini_preset_works_and_its_trial_catches_dropped_media() {
    let (world, verified) = prove_preset("gemini");
    assert_eq!((verified, arrivals(&world, "")), (json!([]), String::new()));
}

#[test]
fn the_opencode_preset_works_and_its_media_routes_verify() {
    let (world, verified) = prove_preset("opencode");
    assert_eq!(
        (verified, arrivals(&world, "")),
        (json!(["image", "pdf"]), "png jpg pdf".into())
    );
    assert_eq!(arrivals(&world, "--model local/plain"), "");
    world.fails(
        &format!(
            "say t '[[note I will.]] [[write {} x]]'",
            world.path("outside").display()
        ),
        &["blocked"],
    );
}

#[test]
fn only_the_exact_template_of_a_recent_trial_is_saved() {
    let world = World::with(&["toy"]);
    let original = world.toy_template(json!({}));
    world.refused("template save toy ../toy.json", &["has not passed a trial"]);
    assert_eq!(
        column(&world.ok("template test ../toy.json")["steps"], "step"),
        json!(["new", "resume"])
    );
    world.sh("cc-bro shutdown; cc-bro template save toy ../toy.json");
    world.toy_template(json!({"versionArgs": ["--version"]}));
    world.refused("template save toy ../toy.json", &["has not passed a trial"]);

    world.toy_template(json!({"env": {"STAND_IN": "forgetful"}}));
    let failed = world.exits(1, "template add toy ../toy.json")["steps"][1].take();
    assert!(failed["step"] == "resume" && failed["output"].as_str().unwrap().contains("no code"));
    assert_eq!(
        (
            world.ok("template show toy"),
            world.sh("ls ~/.cc-bro/trials")
        ),
        (original, String::new())
    );

    world.toy_template(json!({}));
    world.ok("shutdown");
    let earlier = (jiff::Timestamp::now() - jiff::SignedDuration::from_mins(15)).to_string();
    let store = rusqlite::Connection::open(world.home().join("store.db")).unwrap();
    assert_eq!(
        store.execute(
            "UPDATE documents SET data = json_set(data, '$.at', ?) WHERE kind = 'trial'",
            [earlier]
        ),
        Ok(1)
    );
    world.refused("template save late ../toy.json", &["15 minutes"]);
    assert_eq!(
        column(&world.ok("template ls")["templates"], "worker"),
        json!(["custom:toy"])
    );
}

#[test]
fn a_custom_worker_is_degraded_and_a_turn_keeps_its_template() {
    let world = with_toy(json!({}));
    let row = worker(&world, "custom:toy", "");
    assert_eq!(
        json!([
            row["level"],
            row["login"],
            row["steering"],
            row["capabilities"]["input"]["image"]
        ]),
        json!(["degraded", "unknown", false, "unknown"])
    );
    world.refused("say t hi --effort high", &["effortArgs"]);
    world.refused("say t hi --model=--evil", &["not a model"]);
    world.refused("say t hi --access read-only", &["cannot enforce"]);
    let until_go = "[[run while ! test -e go; do sleep 0.02; done]]";
    world.ok(&format!(
        "say t 'CODE-q {until_go}' --bg --worktree --model any"
    ));
    assert_eq!(world.ok("say t [[recall]] --bg")["outcome"], "queued");
    world.ok("template rm toy");
    world.sh("cd ~/.cc-bro/projects/1/worktrees/t-* && touch go");
    assert_eq!(world.reply("wait t"), "CODE-q");
    world.refused("say t more", &["no worker"]);
}

#[test]
fn a_prompt_reaches_the_program_as_text() {
    let world = with_toy(json!({}));
    assert_eq!(
        world.reply("say t '\"a\" $(touch b) {session}\né'"),
        "echo: \"a\" $(touch b) {session}\né"
    );
    assert_eq!(
        (world.reply("say t -- --json"), world.has("b")),
        ("echo:  --json".into(), false)
    );
    world.write("../long", "x".repeat(140_000));
    world.refused("say t --file ../long", &["stdin"]);
    world.toy_template(
        json!({"newArgs": [], "resumeArgs": ["--resume", "{session}"], "stdin": "{prompt}"}),
    );
    world.ok("template add toy ../toy.json");
    assert_eq!(world.reply("say t --file ../long").len(), 140_006);
}

#[test]
fn what_only_looks_like_success_fails_the_turn() {
    let world = with_toy(json!({}));
    world.ok("say t hi");
    world.fails("say t [[broken]]", &["worker_failed", "out of order"]);
    world.fails("say t [[garbage]]", &["protocol", "not JSON"]);
    world.fails("say t [[empty]]", &["no reply"]);
    world.fails("say t [[no-id]]", &["no session ID"]);
    world.fails("say t [[new-id]]", &["session_lost"]);
    world.ok("say t 'still the first session'");
}

#[test]
fn a_media_proof_lapses_with_the_version_or_the_template() {
    let route = json!({"image": {"args": ["--image", "{file}"]}});
    let models = json!([
        {"id": "seeing", "default": true},
        {"id": "blind", "inputs": []},
        {"id": "other", "inputs": ["image"]},
    ]);
    let mut world =
        with_toy(json!({"attachments": route, "versionArgs": ["--version"], "models": models}));
    world.write("a.png", cc_bro_tests::media::image(image::ImageFormat::Png));
    world.sh("cc-bro say t look --attach a.png && cc-bro say u look --attach a.png --model other");
    world.refused(
        "say v look --attach a.png --model blind",
        &["does not take image"],
    );
    world.set("TOY_VERSION", "1.0.1");
    world.refused("say t look --attach a.png", &["not known to carry image"]);
    world.toy_template(json!({"attachments": {"image": {"prompt": "see {file}"}}}));
    assert_eq!(
        world.ok("template add toy ../toy.json")["verified"],
        json!([])
    );
}

#[test]
fn a_cli_that_misbehaves_neither_hangs_nor_bloats_the_runner() {
    let world = with_toy(json!({
        "format": "jsonl",
        "newArgs": [],
        "resumeArgs": ["--resume", "{session}"],
        "stdin": "{prompt}",
    }));
    let answer = r#"printf '\033[1m{"session_id": "s", "reply": "fine"}\033[0m\r\n\r\n'"#;
    world.write("../long", "x".repeat(900_000));
    let noise = format!(
        "yes '{{\"pad\": \"{}\"}}' | head -n 2000",
        "x".repeat(50_000)
    );
    for (name, before) in [
        ("lines", noise.as_str()),
        ("stderr", "head -c 200000000 /dev/zero >&2"),
        ("child", "sleep 4701 &"),
        ("deaf", ":"),
    ] {
        world.script("toy", &format!("{before}\n{answer}"));
        assert_eq!(world.reply(&format!("say {name} --file ../long")), "fine");
    }
    world.script("toy", "head -c 1000000000 /dev/zero");
    world.fails("say flood hi", &["over 64 MiB"]);
    let resident: u64 = world
        .sh(&format!("ps -o rss= -p {}", world.runner()))
        .trim()
        .parse()
        .unwrap();
    assert!(resident < 90_000, "{resident} KB");

    world.script("toy", "setsid sleep 4702 & exec sleep 4703");
    world.ok("say endless hi --bg");
    eventually("both children", || {
        world.pids("sleep 4702").len() + world.pids("sleep 4703").len() == 2
    });
    world.sh("cc-bro stop endless; cc-bro stop child");
    assert_eq!(world.workers(), []);
}

#[test]
fn a_text_selector_that_loses_lines_fails_the_trial_and_warns_once_saved() {
    let world = World::with(&[]);
    let print = r#"printf 'Reply: %s\nSession: s\n'"#;
    let memory = "echo \"$prompt\" >> ~/.toy/log; case $prompt in *'What code'*) \
                  prompt=$(grep -o 'CODE-[0-9a-f]*' ~/.toy/log | tail -n 1);; esac";
    let cli =
        |reply: &str| world.script("toy", &format!("prompt=$(cat); {memory}; {print} {reply}"));
    let template = |regex: &str| {
        world.toy_template(json!({
            "newArgs": [], "resumeArgs": ["{session}"], "stdin": "{prompt}", "format": "text",
            "reply": {"regex": regex}, "session": {"regex": "Session: (.+)"},
        }));
    };
    cli("\"$prompt\"");
    template("Reply: (.+)");
    let trial = world.exits(1, "template test ../toy.json");
    let output = trial["steps"][0]["output"].as_str().unwrap();
    let better: Value = output.split_once("keeps it: ").unwrap().1.parse().unwrap();
    template(better["regex"].as_str().unwrap());
    world.sh("cc-bro template add toy ../toy.json && cc-bro init --allow custom:toy");
    assert_eq!(world.reply("say t 'one\n\ntwo'"), "one\n\ntwo");

    // A model that answers the trial in one line shows nothing of the selector.
    cli("\"$(echo \"$prompt\" | head -n 1)\"");
    template("Reply: (.+)");
    world.ok("template add toy ../toy.json");
    cli("\"$prompt\"");
    let result = world.ok("say t 'one\ntwo'");
    assert_eq!(result["reply"], "one");
    assert!(
        result["warnings"].to_string().contains("dropped text"),
        "{result}"
    );
}

#[test]
fn a_failed_trial_leads_to_the_fix() {
    let world = World::with(&[]);
    let cause = || world.exits(1, "template test ../toy.json")["steps"][0]["output"].to_string();
    let answer = r#"printf '{\n"session_id": "s", "result": {"text": "OK"}\n}\n'"#;
    world.script("toy", &format!("echo 'a new version is out' >&2; {answer}"));
    world.toy_template(json!({}));
    let wrong_path = cause();
    assert!(
        wrong_path.contains("has: session_id, result.text"),
        "{wrong_path}"
    );
    assert!(!wrong_path.contains("new version"), "{wrong_path}");

    world.sh("sed -i '1s|.*|#!/opt/none/sh|' ../bin/toy");
    assert!(cause().contains("its interpreter, /opt/none/sh, does not exist"));
    world.sh(r"sed -i '1s|.*|#!/bin/sh\r|' ../bin/toy");
    assert!(cause().contains("Unix line endings"));
    world.sh("chmod -x ../bin/toy");
    world.refused("template test ../toy.json", &["not executable", "chmod +x"]);
    world.toy_template(json!({"reply": "result.text"}));
    world.refused("template test ../toy.json", &[r#"{"path":"result.text"}"#]);
}

#[test]
fn actions_run_only_on_a_terminal() {
    let world = with_toy(json!({"actions": {"login": ["touch", "signed in"]}}));
    world.refused(
        "worker login custom:toy",
        &["terminal", "touch 'signed in'"],
    );
    world.refused("worker install custom:toy", &["no install command"]);
    world.refused(
        "worker install codex",
        &["npm install --global @openai/codex@latest"],
    );
    assert!(!world.has("signed in"));
    world.in_terminal("cc-bro worker login custom:toy", &[]);
    assert!(world.has("signed in"));
}

#[test]
fn the_published_schema_agrees_with_the_parser() {
    let world = World::with(&[]);
    let schema: Value = include_str!("../../docs/template.schema.json")
        .parse()
        .unwrap();
    let schema = jsonschema::validator_for(&schema).unwrap();
    let valid =
        ["codex", "gemini", "opencode"].map(|name| world.ok(&format!("template preset {name}")));
    let valid = valid.into_iter().chain([world.toy_template(
        json!({"models": [{"id": "m", "default": true, "efforts": [], "inputs": ["pdf"]}]}),
    )]);
    let invalid = [
        json!({"extra": 1}),
        json!({"format": "xml"}),
        json!({"newArgs": "a b"}),
        json!({"reply": {}}),
        json!({"access": {"all": {}}}),
    ];
    let cases = valid
        .map(|it| (it, true))
        .chain(invalid.map(|changes| (world.toy_template(changes), false)));
    for (template, expected) in cases {
        let parses = cc_bro_core::template::Template::parse(&template).is_ok();
        assert_eq!(
            (schema.is_valid(&template), parses),
            (expected, expected),
            "{template}"
        );
    }
}
