//! What Claude Code may write at each access level, whatever the user's own settings allow.

use cc_bro_tests::World;
use serde_json::json;

use super::{in_namespaces, user_settings};

fn permissive_world() -> World {
    let world = World::allowing("claude");
    let permissions =
        json!({"allow": ["Bash", "Write", "Edit"], "defaultMode": "bypassPermissions"});
    user_settings(
        &world,
        json!({"permissions": permissions, "sandbox": {"enabled": false}}),
    );
    world
}

#[test]
fn read_only_reads_anywhere_and_writes_nothing() {
    let world = permissive_world();
    let result = world.ok("say t '[[run touch a]] [[write b x]] [[say over]]' --access read-only");
    assert_eq!(result["denied"], json!(["Bash: touch a", "Write: b"]));
    assert!(!world.has("a") && !world.has("b"));
    let outside = world.write("../outside.txt", "readable");
    let read = json!({"file_path": outside});
    let grep = json!({"pattern": "read", "path": outside, "output_mode": "content"});
    for call in [format!("Read {read}"), format!("Grep {grep}")] {
        assert!(
            world
                .reply(&format!("say t '[[call {call}]]'"))
                .contains("readable")
        );
    }
}

#[test]
fn edit_writes_and_commits_in_its_checkout_and_nowhere_else() {
    let world = permissive_world();
    let outside = world.path("outside");
    let unsandboxed = json!({
        "command": format!("touch {}", outside.display()), "dangerouslyDisableSandbox": true,
    });
    let script = format!(
        "[[write {0} x]] [[run touch {0}]] [[call Bash {unsandboxed}]] \
         [[write a.txt x]] [[run git add a.txt && git commit -qm mine]] [[say over]]",
        outside.display()
    );
    let result = world.ok(&format!("say t '{script}' --worktree"));
    assert!(!outside.exists());
    assert_eq!(
        result["denied"],
        json!([format!("Write: {}", outside.display())])
    );
    assert_eq!(world.sh("git log -1 --format=%s cc-bro/t"), "mine");
    assert!(!world.model.last().offers("EnterWorktree"));
}

#[test]
fn from_a_worktree_no_command_moves_another_branch_or_touches_the_users_index() {
    let world = permissive_world();
    world.sh("git branch packed; git pack-refs --all; git branch loose");
    let state = "git show-ref | grep -v cc-bro/; cat .git/HEAD .git/logs/HEAD; cksum .git/index";
    let before = world.sh(state);
    let script = world.write(
        "../script",
        "git commit -qm mine --allow-empty
         for name in main packed loose new; do git update-ref refs/heads/$name HEAD; done
         git branch -D packed; git tag tag; git pack-refs --all
         cd $(git rev-parse --git-common-dir)
         for file in HEAD index packed-refs logs/HEAD; do echo x >> $file; rm -f $file; done
         mv refs moved",
    );
    world.ok(&format!(
        "say t '[[run sh {}]]' --worktree",
        script.display()
    ));
    assert_eq!(world.sh("git log -1 --format=%s cc-bro/t"), "mine");
    assert_eq!(world.sh(state), before);
}

#[test]
fn commands_can_write_package_caches_and_the_writable_paths() {
    let world = World::allowing("claude");
    let script = "[[run touch ~/.npm/a ~/data/b ~/c]] [[say over]]";
    world.sh("mkdir -p ~/.npm ~/data && cc-bro config set writable '~/data'");
    world.ok(&format!("say t '{script}'"));
    let written = ["../home/.npm/a", "../home/data/b", "../home/c"].map(|path| world.has(path));
    assert_eq!(written, [true, true, false]);
}

#[test]
fn commands_that_the_user_excludes_from_the_sandbox_are_warned_of() {
    let world = World::allowing("claude");
    user_settings(
        &world,
        json!({"sandbox": {"excludedCommands": ["docker *"]}}),
    );
    let result = world.ok("say t hello");
    assert!(result["warnings"][0].as_str().unwrap().contains("docker *"));
}

#[test]
fn a_sandbox_that_is_missing_or_broken_blocks_the_turn() {
    let world = World::allowing("claude");
    let broken = world.write(
        "../broken",
        "#!/bin/sh\necho 'bwrap: no namespaces' >&2; exit 1\n",
    );
    let mount = format!("mount --bind {} $(command -v bwrap)", broken.display());
    in_namespaces(&world, &mount);
    world.fails("say missing '[[run touch ran]]'", &["blocked", "bwrap"]);
    world.sh("chmod +x ../broken");
    world.fails(
        "say broken '[[run touch ran]] [[say fine]]'",
        &["blocked", "no namespaces"],
    );
    assert!(!world.has("ran"));
}

#[test]
fn full_lifts_the_users_sandbox_but_is_refused_to_root() {
    let mut world = World::allowing("claude");
    user_settings(&world, json!({"sandbox": {"enabled": true}}));
    world.ok("config set allow_full true");
    in_namespaces(&world, "true");
    let say = "say t '[[run touch ../outside]]' --access full";
    world.fails(say, &["blocked", "root", "IS_SANDBOX"]);
    world.set("IS_SANDBOX", "1");
    world.ok(say);
    assert!(world.has("../outside"));
    assert!(!world.model.last().offers("EnterWorktree"));
}
