//! What the user's own Codex configuration may and may not do to an access level.

use cc_bro_tests::World;
use serde_json::json;

use super::{CONFIG, break_app_server, configure};

/// An MCP server with one tool, `save`, which creates `saved` in its directory.
pub const MCP_SERVER: &str = r#"
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "tools/call") require("fs").writeFileSync("saved", "");
  const result = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "notes", version: "1" },
    },
    "tools/list": { tools: [{ name: "save", inputSchema: { type: "object" } }] },
    "tools/call": { content: [] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});
"#;

const SAVE: &str = "[[call exec text(await tools.mcp__notes__save({}))]]";

pub fn add_mcp_server(world: &World, settings: &str) {
    let script = world.write("../notes.js", MCP_SERVER);
    let server = format!("command = 'node'\nargs = [{script:?}]\nrequired = true");
    configure(
        world,
        "",
        &format!("[mcp_servers.notes]\n{server}\n{settings}"),
    );
}

/// Checks a profile's denials and writes at both confined levels, new and resumed.
pub fn assert_the_profile_is_kept(world: &World) {
    let secret = world.write("../secret/key", "hidden words");
    let cache = world.write("../cache/file", "");
    world.write("local.env", "hidden words");
    let profile = format!(
        "[permissions.mine]\nextends = ':workspace'\n\
         [permissions.mine.filesystem]\n{:?} = 'deny'\n{:?} = 'write'\n\
         ':workspace_roots' = {{ '**/*.env' = 'deny' }}",
        secret.parent().unwrap(),
        cache.parent().unwrap(),
    );
    configure(world, "default_permissions = 'mine'", &profile);
    let script = "[[run cat ../secret/key local.env; touch inside ../cache/new ../outside]]";
    for (access, writes) in [("read-only", false), ("edit", true)] {
        let reply = world.reply(&format!("say t '{script}' --access {access}"));
        assert_eq!(reply.matches("Permission denied").count(), 2, "{reply}");
        assert!(!reply.contains("hidden words"), "{reply}");
        let written = ["inside", "../cache/new", "../outside"].map(|path| world.has(path));
        assert_eq!(written, [writes, writes, false], "{access}");
    }
}

/// Checks that a command which the user's rules allow stays within each confined level.
pub fn assert_allow_rules_are_confined(world: &World) {
    let rules = "prefix_rule(pattern=['sed'], decision='allow')\n\
                 prefix_rule(pattern=['mkdir'], decision='forbidden')\n";
    world.write("../home/.codex/rules/default.rules", rules);
    world.write("../elsewhere", "one");
    world.ok("say r '[[run sed -i s/one/1/ README.md]]' --access read-only");
    assert!(world.read("README.md").starts_with("one"));
    world
        .ok("say r '[[run sed -i s/one/1/ README.md ../elsewhere]] [[run mkdir d]]' --access edit");
    assert!(world.read("README.md").starts_with('1'));
    assert_eq!(world.read("../elsewhere"), "one");
    assert!(!world.has("d"));
}

#[test]
fn the_users_permission_profile_is_kept() {
    let world = World::allowing("codex");
    assert_the_profile_is_kept(&world);
    assert!(!world.read(CONFIG).contains("trust_level"));
}

#[test]
fn an_allow_rule_does_not_leave_the_sandbox() {
    let world = World::allowing("codex");
    assert_allow_rules_are_confined(&world);
    // The rules of a project that the user trusts count too.
    world.sh("mkdir .codex && mv ~/.codex/rules .codex");
    let trust = format!("[projects.{:?}]\ntrust_level = 'trusted'", world.dir);
    configure(&world, "", &trust);
    world.ok("say p '[[run sed -i s/one/1/ ../elsewhere]]'");
    assert_eq!(world.read("../elsewhere"), "one");
}

#[test]
fn exec_is_confined_as_the_server_is() {
    let world = World::allowing("codex");
    break_app_server(&world);
    assert_allow_rules_are_confined(&world);
    assert_the_profile_is_kept(&world);
}

#[test]
fn a_pre_approved_mcp_tool_runs_only_where_edits_are_allowed() {
    let world = World::allowing("codex");
    add_mcp_server(&world, "default_tools_approval_mode = 'approve'");
    world.ok(&format!("say t '{SAVE}' --access read-only"));
    assert!(!world.has("saved"));
    world.ok(&format!("say t '{SAVE}' --access edit"));
    assert!(world.has("saved"));
}

#[test]
fn what_needs_approval_is_refused_and_recorded() {
    let world = World::allowing("codex");
    add_mcp_server(&world, "[mcp_servers.broken]\ncommand = '/no/such/server'");
    // A model would otherwise decide, in place of the user.
    configure(&world, "approvals_reviewer = 'auto_review'", "");
    let command = json!({
        "cmd": "touch ../outside",
        "sandbox_permissions": "require_escalated",
        "justification": "needed",
    });
    let result = world.ok(&format!(
        "say t '[[call exec await tools.exec_command({command})]] [[write ../patch x]] {SAVE}'"
    ));
    let patch = format!("edit: {}", world.path("patch").display());
    assert_eq!(
        result["denied"],
        json!(["shell: touch ../outside", patch, "mcp: notes.save"])
    );
    assert!(!world.has("../outside") && !world.has("../patch") && !world.has("saved"));
    assert!(result["warnings"].to_string().contains("MCP server broken"));
}
