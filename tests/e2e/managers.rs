//! What manager agents use: the skill and the MCP server.

use cc_bro_tests::World;
use serde_json::json;

/// A Markdown page's code blocks, each with what follows its opening fence.
pub fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap())
}

/// A world with what the skill and the docs take for granted.
pub fn documented_world() -> World {
    let world = World::with(&["codex", "pi"]);
    world.edit(
        "../home/.pi/agent/models.json",
        "\"local\":",
        "\"anthropic\":",
    );
    world.write(
        "screen.png",
        cc_bro_tests::media::image(image::ImageFormat::Png),
    );
    world
        .sh("echo 'test -e login.txt' > test.sh; chmod +x test.sh; git add .; git commit -qm test");
    world
        .model
        .when("login test", "[[write login.txt fixed]] [[say Fixed.]]");
    world
        .model
        .when("The check", "[[write login.txt fixed]] [[say Fixed.]]");
    world
        .model
        .when("Review another", "[[say VERDICT: approve]]");
    // pi also lists this provider's built-in models, whose API the scripted model does not speak.
    world.sh("cc-bro config set workers.pi:anthropic.model sight --global");
    world
}

#[test]
fn every_command_in_the_skill_works() {
    let world = documented_world();
    world.ok("init --allow codex,pi:anthropic");
    let skill = world.run("setup --print").stdout;
    assert!(skill.len() < 3500);
    for (_, code) in blocks(&skill) {
        world.sh(&format!("set -e\n{code}"));
    }
    assert_eq!(world.ok("notes")["notes"][0]["worker"], "codex");
    assert_eq!(world.read("login.txt"), "fixed\n");
}

#[test]
fn setup_installs_and_updates_the_skill_but_keeps_an_edit() {
    let world = World::with(&[]);
    let path = world.ok("setup")["path"].as_str().unwrap().to_owned();
    let expected = world.path("home/.claude/skills/cc-bro/SKILL.md");
    assert_eq!(path, expected.to_str().unwrap());
    assert_eq!(world.ok("setup")["outcome"], "unchanged");
    // As an earlier version left it: the digest is that of "old".
    world.write(&path, "old\n<!-- cc-bro setup cba06b5736faf67e -->\n");
    assert_eq!(world.ok("setup")["outcome"], "updated");
    world.edit(&path, "Delegating", "My way of delegating");
    let edited = world.read(&path);
    world.refused("setup", &["edited", "--force"]);
    assert_eq!(
        world.read(world.ok("setup --force")["backup"].as_str().unwrap()),
        edited
    );
}

#[test]
fn the_typescript_sdk_uses_every_tool() {
    World::allowing("codex,pi:local").node("mcp.js");
}

#[test]
fn codex_as_manager_delegates_to_pi_and_codex_as_worker_may_not() {
    let world = World::allowing("codex,pi:local");
    world.sh("codex mcp add cc-bro -- cc-bro mcp");
    let configure = |lines: &str| {
        let table = "[mcp_servers.cc-bro]";
        world.edit(
            "../home/.codex/config.toml",
            table,
            &format!("{table}\n{lines}"),
        );
    };
    let use_tool = |tool: &str, arguments: &str| {
        let script = format!("[[call exec text(await tools.mcp__cc_bro__{tool}({arguments}))]]");
        world.model.when("manage", &script);
    };
    let say = |name: &str| {
        use_tool(
            "say",
            &format!("{{name: '{name}', message: 'for pi', worker: 'pi:local'}}"),
        );
    };
    configure("required = true\nenv_vars = [\"PI_OFFLINE\"]");
    world
        .model
        .when("for pi", "[[write by-pi.txt hello]] [[say pi did it]]");

    // Without a setting, Codex runs only the tools that can destroy nothing and call no model.
    use_tool("note", "{worker: 'codex', text: 'Thorough.'}");
    world.sh("codex exec manage");
    assert_eq!(world.ok("notes")["notes"][0]["text"], "Thorough.");
    say("t");
    world.sh("codex exec manage");
    assert_eq!(world.ok("ls")["tickets"], json!([]));

    configure("default_tools_approval_mode = \"approve\"");
    assert!(world.sh("codex exec manage").contains("pi did it"));
    assert_eq!(world.read("by-pi.txt"), "hello\n");
    assert_eq!(world.reply("wait t"), "pi did it");

    say("u");
    let reply = world.reply("say w manage --worker codex");
    assert!(reply.contains("a worker may not delegate"), "{reply}");
}

#[test]
fn a_command_in_codexs_sandbox_points_to_mcp() {
    let world = World::allowing("codex");
    let command = format!("[[run {} ls]]", world.path("bin/cc-bro").display());
    let shown = world.sh(&format!("codex exec --sandbox workspace-write '{command}'"));
    assert!(
        shown.contains("Codex's sandbox") && shown.contains("codex mcp add"),
        "{shown}"
    );
}

#[test]
fn claude_code_as_manager_delegates_by_command_and_from_its_sandbox_by_mcp() {
    let world = World::with(&["claude", "agy"]);
    world.ok("init --allow agy");
    world.sh("claude mcp add --scope user cc-bro -- cc-bro mcp");
    let manage = |script: &str, options: &str| {
        world.model.when("manage", script);
        world.sh(&format!(
            "claude -p manage --permission-mode dontAsk {options}"
        ))
    };
    let by_command = "[[run cc-bro say first one]]";
    let by_mcp = r#"[[call mcp__cc-bro__say {"name": "second", "message": "two"}]]"#;
    manage(&format!("{by_command} {by_mcp}"), "");
    assert_eq!(world.ok("ls")["tickets"], json!([]));

    let allowed = "--allowedTools mcp__cc-bro 'Bash(cc-bro:*)'";
    assert_eq!(manage(by_command, allowed), "tool said: echo: one");

    let sandbox = json!({"sandbox": {"enabled": true, "failIfUnavailable": true}});
    let sandboxed = format!("--settings '{sandbox}' {allowed}");
    for preparation in ["ls", "shutdown"] {
        world.ok(preparation);
        let shown = manage("[[run cc-bro ls]]", &sandboxed);
        for words in [
            "Exit code 2",
            "Claude Code's Bash sandbox",
            "claude mcp add",
        ] {
            assert!(shown.contains(words), "{shown}");
        }
    }
    assert!(manage(by_mcp, &sandboxed).contains("echo: two"));
    assert_eq!(world.reply("wait second"), "echo: two");
}
