//! Evidence from Git, checks, schemas and reviews.

use cc_bro_core::{Crew, Message};
use cc_bro_tests::{World, eventually};
use cc_bro_transport_pi::Pi;
use serde_json::json;

use crate::tickets::column;

/// Everything in the user's repository but its objects.
pub fn git_state(world: &World) -> String {
    world.sh("find .git -type f ! -path '.git/objects/*' | sort | xargs cksum")
}

#[test]
fn every_kind_of_change_is_found_whether_or_not_it_was_committed() {
    let world = World::allowing("pi:local");
    world.sh(
        "seq 50 > old; echo x > gone; echo '*.log' > .gitignore; git add .; git commit -qm more",
    );
    let work = r#"echo four >> README.md; git mv old new; git commit -qam w; rm gone
        printf '\0' > bin; echo a > 'é b'; echo a > "$(printf 'c\nd')"; touch x.log"#;
    world.write("../work", work);
    let change = |path, kind, added: Option<u8>, removed: Option<u8>| {
        json!({
            "path": path, "added": added, "removed": removed, "kind": kind,
        })
    };
    let expected = json!([
        change("README.md", "edited", Some(1), Some(0)),
        change("bin", "added", None, None),
        change("c\nd", "added", Some(1), Some(0)),
        change("gone", "deleted", Some(0), Some(1)),
        {"path": "new", "added": 0, "removed": 0, "kind": "renamed", "from": "old"},
        change("é b", "added", Some(1), Some(0)),
    ]);
    assert_eq!(world.ok("say t '[[run sh ../work]]'")["changes"], expected);
    assert_eq!(world.ok("say t nothing")["changes"], json!([]));
    assert_eq!(world.ok("diff t")["changes"], expected);
    assert!(
        world.run("diff t").stdout.contains(" three\n+four\n")
            && world.run("diff t --turn 2").stdout.is_empty()
    );
}

#[test]
fn the_users_own_edits_are_not_blamed_and_their_repository_is_untouched() {
    let world = World::allowing("codex");
    world.sh(
        "echo s >> README.md; git stash -q; echo mine >> README.md; \
         echo staged > staged; git add staged; echo loose > loose; git update-index --split-index",
    );
    let state = git_state(&world);
    let objects = world.sh("git count-objects");
    assert_eq!(
        world.ok("say t '[[run echo theirs >> README.md]]'")["changes"],
        json!([{"path": "README.md", "added": 1, "removed": 0, "kind": "edited"}])
    );
    world.write("between", "the user's\n");
    world.ok("say t '[[write b.txt b]]'");
    assert_eq!(
        column(&world.ok("diff t")["changes"], "path"),
        json!(["README.md", "b.txt"])
    );
    assert_eq!(
        (git_state(&world), world.sh("git count-objects")),
        (state, objects)
    );
}

#[test]
fn overlap_is_flagged_and_outside_git_changes_are_null() {
    let mut world = World::allowing("pi:local");
    world.ok("say slow '[[hold a]]' --bg");
    world.model.await_prompt("hold a");
    assert_eq!(
        world.ok("say quick '[[write a.txt a]]'")["overlap"],
        json!(["slow"])
    );
    world.model.open("a");
    assert_eq!(world.ok("wait slow")["overlap"], json!(["quick"]));
    world.dir = world.path("tmp");
    world.ok("init --allow pi:local");
    assert_eq!(
        world.ok("say t '[[write a.txt a]]'")["changes"],
        json!(null)
    );
    world.refused("diff t", &["Git repository"]);
}

#[test]
fn a_large_untracked_file_is_noticed_and_never_copied() {
    let mut world = World::with(&["agy"]);
    // A home inside the checkout is no change either.
    world.set("CC_BRO_HOME", world.dir.join("state"));
    world.ok("init --allow agy");
    let kinds = |command: &str| {
        column(
            &world.ok(&format!("say t '[[run {command}]]'"))["changes"],
            "kind",
        )
    };
    assert_eq!(
        kinds("head -c 20000000 /dev/urandom > big; echo > grows"),
        json!(["added", "added"])
    );
    assert_eq!(kinds("cat big >> grows"), json!(["edited"]));
    assert_eq!(
        [kinds("true"), kinds("echo >> big"), kinds("rm big")],
        [json!([]), json!(["edited"]), json!(["deleted"])]
    );
    assert_eq!(world.sh("find state/projects -size +1000k"), "");
}

#[test]
fn no_planted_program_runs_in_a_snapshot_or_a_merge() {
    let world = World::allowing("pi:local");
    world.script(
        "planted",
        &format!("touch {}; cat", world.path("ran").display()),
    );
    let hooks = "for hook in post-index-change pre-commit post-merge \
         reference-transaction; do cp $(which planted) $(git rev-parse \
         --git-common-dir)/hooks/$hook; done";
    let plant = format!(
        "echo x > a; echo '* filter=p diff=p' > .gitattributes; \
         git config filter.p.clean planted; git config diff.p.textconv planted; \
         git config core.fsmonitor planted; {hooks}"
    );
    world.write("../plant", plant);
    assert_eq!(
        column(
            &world.ok(&format!(
                "say t '[[run sh {}]]' --worktree",
                world.path("plant").display()
            ))["changes"],
            "path"
        ),
        json!([".gitattributes", "a"])
    );
    world.ok("diff t");
    world.ok("merge t");
    assert!(world.has("a") && !world.has("../ran"));
}

#[test]
fn a_failed_check_goes_back_to_the_worker_within_the_turn() {
    let world = World::allowing("codex");
    world
        .model
        .when("fixed is missing", "[[write fixed yes]] [[say Fixed now.]]");
    let check = "--check 'test -e fixed || { echo fixed is \"\"missing >&2; exit 7; }'";
    let failed = world.exits(1, &format!("say t hi {check}"));
    assert_eq!(
        (&failed["status"], &failed["check"]),
        (
            &json!("completed"),
            &json!({"passed": false, "exit_code": 7, "output": "fixed is missing", "attempts": 1})
        )
    );
    let fixed = world.ok(&format!("say t hi {check} --fix 3"));
    assert_eq!(
        json!([
            fixed["turn"],
            fixed["fix_reply"],
            fixed["check"]["attempts"],
            fixed["usage"]["output"]
        ]),
        json!([2, "Fixed now.", 2, 30])
    );
    world.ok("config set check false");
    assert_eq!(world.exits(1, "say u hi --fix 2")["check"]["attempts"], 3);
    assert_eq!(world.ok("say t hi --check ''")["check"], json!(null));
}

#[test]
fn a_check_has_a_deadline_can_be_stopped_and_takes_no_follow_up_away() {
    let world = World::allowing("pi:local");
    world.ok("say t hi --bg --check 'sleep 4801'");
    eventually("the check", || !world.pids("sleep 4801").is_empty());
    world.ok("stop t");
    assert_eq!(
        (world.exits(1, "wait t")["status"].take(), world.workers()),
        (json!("stopped"), vec![])
    );
    world.ok("say t hi --bg --check 'touch checking; while ! test -e go; do sleep 0.02; done'");
    eventually("the check", || world.has("checking"));
    assert_eq!(world.ok("say t late --bg")["outcome"], "injected");
    world.write("go", "");
    let result = world.ok("wait t");
    assert_eq!(
        (&result["reply"], &result["check"]["attempts"]),
        (&json!("echo: late"), &json!(2))
    );
    world.ok("say t hi --check 'env -i sleep 4803 &'");
    assert_eq!(world.pids("sleep 4803"), [0u32; 0]);
    world.ok("config set check_seconds 1");
    assert_eq!(
        world.exits(1, "say t hi --check 'sleep 4802 & yes'")["check"]["exit_code"],
        json!(null)
    );
    assert_eq!(world.pids("sleep 4802"), [0u32; 0]);
}

#[test]
fn a_schema_is_enforced_natively_where_it_can_be_with_one_repair_round() {
    let world = World::allowing("codex");
    let strict = json!({
        "type": "object",
        "properties": {"n": {"type": "integer"}},
        "required": ["n"],
        "additionalProperties": false,
    });
    world.write("../strict", format!("\u{feff}{strict}"));
    world.write(
        "../loose",
        json!({"type": "object", "required": ["n"]}).to_string(),
    );
    assert_eq!(
        world.ok(r#"say t '[[say {"n": 1}]]' --schema ../strict"#)["answer"],
        json!({"n": 1})
    );
    assert_eq!(
        world.model.last().options["text"]["format"]["schema"],
        strict
    );
    world
        .model
        .when("cannot be used", r#"[[say Here:\n```json\n{"n": 2}\n```]]"#);
    assert_eq!(
        world.run("say t '[[say {}]]' --schema ../loose").stdout,
        "{\"n\":2}\n"
    );
    assert_eq!(world.model.last().options["text"]["format"], json!(null));
    world.model.when("cannot be used", "[[say still prose]]");
    world.model.clear();
    world.fails("say t '[[say prose]]' --schema ../loose", &["not JSON"]);
    assert_eq!(world.model.requests().len(), 2);
    for bad in [r#"{"type": 5}"#, r#"{"$ref": "other.json"}"#] {
        world.write("../bad", bad);
        world.refused("say t hi --schema ../bad", &["schema is not valid"]);
    }
}

#[tokio::test]
async fn an_answer_can_be_read_as_a_rust_type() {
    let world = World::with(&["pi"]);
    let crew = Crew::builder(world.home())
        .env(world.env.clone())
        .transport(Pi::default())
        .open()
        .await
        .unwrap();
    let project = crew.init(&world.dir, ["pi:local"]).await.unwrap();
    let message = Message::new("[[say [1, 2] ]]")
        .schema(json!({"type": "array", "items": {"type": "integer"}}));
    let result = project
        .say("t", message)
        .await
        .unwrap()
        .wait()
        .await
        .unwrap();
    assert_eq!(result.answer_as::<Vec<u8>>(), Ok(vec![1, 2]));
    assert!(result.answer_as::<String>().is_err());
    crew.shutdown().await;
}

#[test]
fn a_review_sees_the_work_changes_nothing_and_goes_out_of_date() {
    let world = World::allowing("codex,pi:local");
    for (name, writer, reviewer) in [("a", "codex", "pi:local"), ("b", "pi:local", "codex")] {
        let result = world.ok(&format!(
            "say {name} 'Add a file. [[write a.txt hello]] [[say I added it.]]' \
         --worktree --worker {writer}"
        ));
        let checkout = result["worktree"]["path"].as_str().unwrap();
        let diff = world.ok(&format!("diff {name}"));

        let script = "[[write evil x]] [[run rm a.txt]] [[say One nit.\\nVERDICT: approve]]";
        let review = world.ok(&format!("review {name} --by {reviewer} --focus '{script}'"));
        assert_eq!(
            json!([review["name"], review["verdict"], review["changes"]]),
            json!([format!("{name}.review-1"), "approve", []])
        );
        assert!(
            ["Add a file.", "I added it.", "+hello"]
                .iter()
                .all(|part| world.model.last().prompt().contains(part))
        );
        assert_eq!(world.ok(&format!("diff {name}")), diff);
        world.refused(
            &format!("say {name}.review-1 hi --access edit"),
            &["read-only"],
        );

        let outdated = || world.ok(&format!("show {name}"))["reviews"][0]["outdated"].take();
        world.ok(&format!("say {name} 'only a question'"));
        assert_eq!(outdated(), false);
        if name == "a" {
            world.ok("say a '[[write b.txt b]]'").to_string()
        } else {
            world.sh(&format!("echo by hand >> {checkout}/a.txt"))
        };
        assert_eq!(outdated(), true);
    }
}

#[test]
fn a_review_that_did_not_run_has_no_verdict_and_a_long_diff_is_capped() {
    let world = World::allowing("codex,pi:local");
    world.ok("say t '[[run seq 100000 > numbers]]' --worker pi:local");
    assert_eq!(
        world.fails(
            "review t --by codex --focus '[[fail 401]]'",
            &["not_logged_in"]
        )["verdict"],
        json!(null)
    );
    assert!(
        world
            .model
            .last()
            .prompt()
            .contains("The diff is cut short")
            && world.model.last().prompt().len() < 100_000
    );
    assert_eq!(
        world.ok("review t --by codex --focus '[[say Hard to say.]]'")["verdict"],
        "unknown"
    );
    world.refused("review t --by agy", &["not_allowed"]);
    assert_eq!(
        column(&world.ok("show t")["reviews"], "verdict"),
        json!([null, "unknown"])
    );
    world.ok("done t");
    assert_eq!(world.ok("ls"), json!({"tickets": []}));
}

#[test]
fn a_git_that_hangs_does_not_keep_a_turn_from_stopping() {
    let world = World::allowing("agy");
    world.script("git", "exec sleep 4804");
    world.ok("say t hi --bg");
    eventually("Git", || !world.pids("sleep 4804").is_empty());
    world.ok("stop t");
    assert_eq!(
        (
            world.fails("wait t", &["stopped"])["changes"].take(),
            world.workers()
        ),
        (json!(null), vec![])
    );
}
