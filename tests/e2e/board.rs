//! The board: its guards over plain HTTP, and its pages in Chromium with real workers behind them.

use cc_bro_tests::{Site, World, media, tools};
use serde_json::json;

#[test]
fn only_the_page_with_its_token_learns_or_changes_anything() {
    let world = World::allowing("agy");
    world.ok("say secret-name hi");
    assert!(!world.has(world.home().join("board.json")));
    let site = Site::open(&world);
    assert!(site.host.starts_with("127.0.0.1:"));
    let list = json!({"dir": world.dir, "call": {"list": {}}}).to_string();
    assert!(
        site.send("POST /api/call", None, &list)
            .contains("secret-name")
    );
    let wrong = [
        ("Authorization", "", "401"),
        ("Authorization", "Bearer 0", "401"),
        ("Host", "example.test", "403"),
        ("Origin", "http://example.test", "403"),
        ("Origin", "", "403"),
    ];
    for route in [
        "call",
        "send",
        "changes",
        "markdown",
        "attachment",
        "terminal",
    ] {
        for (name, value, status) in wrong {
            let response = site.send(&format!("POST /api/{route}"), Some((name, value)), &list);
            assert!(
                response.starts_with(&format!("HTTP/1.1 {status}"))
                    && response.ends_with("\r\n\r\n"),
                "{response}"
            );
        }
    }
    let page = site.send("GET /", Some(("Authorization", "")), "");
    assert!(
        page.contains("content-security-policy: default-src 'none'; script-src 'self' 'sha256-")
            && !page.contains(&site.token)
    );
    assert!(
        site.send("POST /api/call", None, &" ".repeat((4 << 20) + 1))
            .starts_with("HTTP/1.1 413")
    );
    let elsewhere = json!({"dir": world.dir, "path": world.home().join("board.json")}).to_string();
    assert!(
        site.send("POST /api/attachment", None, &elsewhere)
            .starts_with("HTTP/1.1 204")
    );

    // Nothing that a worker can read in the home opens the board.
    world.script("xdg-open", "true");
    world.ok("ui");
    assert!(world.has(world.home().join("board.html")));
    site.send("POST /api/call", None, &list);
    world.sh(&format!("! grep -rqs {} ~/.cc-bro", site.token));
    let stored: serde_json::Value = world.read(world.home().join("board.json")).parse().unwrap();
    let digest = format!("Bearer {}", stored["digests"][0].as_str().unwrap());
    let response = site.send("POST /api/call", Some(("Authorization", &digest)), &list);
    assert!(response.starts_with("HTTP/1.1 401"), "{response}");

    // With no page open, the next runner leaves the port closed until `ui`.
    world.sh("cc-bro shutdown; cc-bro ls");
    assert!(!world.has(world.home().join("board.open")));
    assert_ne!(Site::open(&world).token, site.token);
    assert!(
        site.send("POST /api/call", None, &list)
            .contains("secret-name")
    );
}

#[test]
fn the_page_is_small_and_its_libraries_are_as_published() {
    let assets = tools::workspace().join("cc-bro-cli/assets");
    let files = walkdir::WalkDir::new(&assets)
        .into_iter()
        .map(Result::unwrap);
    let files = files.filter(|file| file.file_type().is_file());
    let bytes: u64 = files.map(|file| file.metadata().unwrap().len()).sum();
    assert!(bytes < 250_000, "{bytes}");
    let published = tools::workspace().join("tests/web/node_modules");
    for (name, dir) in [
        ("preact.mjs", "preact/dist"),
        ("hooks.mjs", "preact/hooks/dist"),
        ("htm.mjs", "htm/dist"),
    ] {
        let ours = std::fs::read(assets.join("vendor").join(name)).unwrap();
        let theirs = std::fs::read(published.join(dir).join(name)).unwrap();
        assert!(ours == theirs, "copy {dir}/{name} to assets/vendor");
    }
}

#[test]
fn the_board_stays_true_and_loses_no_input() {
    World::allowing("agy").node("board.js");
}

#[test]
fn work_lands_from_the_browser() {
    World::allowing("agy,pi:local").node("landing.js");
}

#[test]
fn questions_quota_and_hand_over_in_the_browser() {
    let mut world = World::allowing("codex,pi:local");
    world.set("SCREENSHOTS", screenshots_dir());
    let options = ["red", "blue"].map(|label| json!({"label": label, "description": label}));
    let question = json!({"id": "q", "header": "Pick", "question": "Which?", "options": options});
    let choose = format!(
        "[[call request_user_input {}]]",
        json!({"questions": [question]})
    );
    let leave = crate::questions::codex_escalation("touch ../outside");
    world
        .model
        .when("please leave", &format!("{leave} [[say Went on.]]"));
    world.model.when("please choose", &choose);
    world
        .model
        .when("please spend", "[[write half.txt done]] [[quota]]");
    world.model.when("Finish this work", "[[run cat half.txt]]");
    world.node("workers.js");
}

#[test]
fn a_tickets_whole_life_in_the_browser() {
    let world = World::allowing("codex,pi:local");
    let image = media::image(media::ImageFormat::Png);
    world.write("../shot é.png", &image);
    world.node("tickets.js");
    assert!(
        world
            .model
            .requests()
            .iter()
            .any(|request| request.media.iter().any(|file| file.bytes == image))
    );
}

/// The terminal emulator is a stand-in, which records what it was asked to run.
#[test]
fn settings_and_templates_in_the_browser() {
    let world = World::with(&["codex", "pi", "toy"]);
    world.ok("init --allow codex,pi:local");
    world.script(
        "x-terminal-emulator",
        &format!("echo \"$@\" > {}", world.path("terminal").display()),
    );
    world.node("settings.js");
}

fn screenshots_dir() -> std::path::PathBuf {
    let dir = tools::workspace().join("target/screenshots");
    std::fs::create_dir_all(&dir).unwrap();
    dir
}

#[test]
fn screenshots_in_both_themes() {
    let mut world = World::allowing("codex,pi:local");
    world.script("cargo", "sleep 600");
    let fix = "[[note The comparison excludes the last second.]] \
               [[run grep -n until auth.rs]] \
               [[run perl -pi -e \"s/now >/now >=/\" auth.rs]] \
               [[say `expired` compared with `>`, so a token lived **one second too long**. \
               It now uses `>=`.\\n\\n- No caller had to change.]]";
    // Codex runs commands in a login shell, which resets PATH.
    world.write(
        "../home/.profile",
        format!("PATH={}:$PATH", world.path("bin").display()),
    );
    world
        .model
        .when("typos", "[[run echo four >> README.md]] [[say Fixed.]]");
    world.model.when("A token still", fix);
    world
        .model
        .when("Review another", "[[say No findings.\\nVERDICT: approve]]");
    world.model.when("Upgrade the", "[[quota]]");
    world.model.when("orders page", "[[run cargo bench]]");
    world.model.when("checkout test", "[[run cargo test]]");
    world.set("SCREENSHOTS", screenshots_dir());
    world.node("screenshots.js");
}
