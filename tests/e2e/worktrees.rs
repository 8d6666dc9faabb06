//! Worktrees, merging and cleaning.

use cc_bro_tests::{Ran, World, eventually, media};
use serde_json::json;

use crate::changes::git_state;
use crate::tickets::column;

/// Starts a ticket in a worktree, where it runs `command`. Returns the worktree's path.
pub fn work(world: &World, name: &str, command: &str) -> String {
    world.ok(&format!(
        "say {name} '[[run {command}]]' --worktree --title 'Do {name}'"
    ))["worktree"]["path"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn eight_worktree_tickets_at_once_see_only_their_own_files_and_all_merge() {
    let world = World::allowing("codex,pi:local");
    let start = |index: usize| {
        let worker = ["codex", "pi:local"][index % 2];
        world.spawn(&format!(
            "say t{index} '[[run echo x > f{index}; sleep 1; ls]]' --worktree --worker {worker}"
        ))
    };
    for (index, child) in (0..8)
        .map(start)
        .collect::<Vec<_>>()
        .into_iter()
        .enumerate()
    {
        let result = Ran::of(child).json(0);
        assert_eq!(
            (column(&result["changes"], "path"), &result["overlap"]),
            (json!([format!("f{index}")]), &json!(null)),
            "{result}"
        );
        assert!(
            (0..8).all(|other| result["reply"]
                .to_string()
                .replace("\\\\", "\\")
                .contains(&format!("f{other}\\n"))
                == (other == index)),
            "{result}"
        );
    }
    assert_eq!(world.sh("ls"), "README.md");
    let merges: Vec<_> = (0..8)
        .map(|index| world.spawn(&format!("merge t{index}")))
        .collect();
    merges
        .into_iter()
        .for_each(|child| _ = Ran::of(child).json(0));
    assert_eq!(
        (
            world.sh("ls | wc -l").trim(),
            world.sh("git status --short").as_str()
        ),
        ("9", "")
    );
}

#[test]
fn codex_starts_during_the_set_up_and_reads_the_checkout_after_it() {
    let world = World::allowing("codex");
    let setup =
        "until test -e $CC_BRO_PROJECT/../go; do sleep 0.05; done; echo MADE-LATE > AGENTS.md";
    world.ok(&format!("config set setup '{setup}'"));
    world.ok("say t hi --worktree --bg");
    eventually("the set-up", || !world.pids("MADE-LATE").is_empty());
    eventually("Codex", || !world.pids("app-server").is_empty());
    world.write("../go", "");
    assert_eq!(world.reply("wait t"), "echo: hi");
    assert!(world.model.last().transcript.contains("MADE-LATE"));

    world.ok("done t");
    world.ok("config set setup false");
    world.fails("say u hi --worktree", &["set-up"]);
    assert_eq!(world.workers(), []);
}

#[test]
fn a_worktree_that_cannot_be_made_is_refused_and_leaves_nothing() {
    let mut world = World::allowing("agy");
    world.sh("git branch cc-bro/taken; echo more >> README.md");
    world.refused("say taken hi --worktree", &["branch cc-bro/taken exists"]);
    world.refused("say a..b hi --worktree", &["does not allow a branch"]);
    assert!(
        world.ok("say t hi --worktree --bg")["warnings"][0]
            .as_str()
            .unwrap()
            .contains("uncommitted changes to README.md")
    );
    world.refused("say t hi --worktree", &["first message"]);
    world.dir = world.path("tmp");
    world.ok("init --allow agy");
    world.refused("say t hi --worktree", &["not in a Git repository"]);
    world.sh("git init -q");
    world.refused("say t hi --worktree", &["no commit yet"]);
    assert_eq!(world.ok("ls --all"), json!({"tickets": []}));
    assert_eq!(
        column(&world.ok("say t '[[write a a]]'")["changes"], "path"),
        json!(["a"])
    );
    world.refused("merge t", &["no worktree"]);
}

#[test]
fn a_conflict_or_an_overlap_names_the_files_and_changes_neither_side() {
    let world = World::allowing("pi:local");
    let path = work(&world, "t", "echo theirs > README.md; echo new > \"é new\"");
    let state = || (git_state(&world), world.sh(&format!("cat ./* {path}/*")));
    for (prepare, words) in [
        ("echo mine > 'é new'", ["uncommitted", "é new"]),
        (
            "rm 'é new'; echo mine > README.md",
            ["uncommitted", "README.md"],
        ),
        ("git commit -qam mine", ["conflicts", "README.md"]),
    ] {
        world.sh(prepare);
        let before = state();
        world.fails("merge t", &words);
        assert_eq!(state(), before);
    }
    world.sh("git reset -q --hard HEAD~; echo a > other; git add .; \
         git commit -qm other; echo staged > s; git add s; echo dirty >> other");
    assert_eq!(world.ok("merge t")["files"], json!(["README.md", "é new"]));
    assert_eq!(
        world.sh("git status --short; git log --topo-order -2 --format=%s"),
        " M other\nA  s\nDo t\nother"
    );
    assert_eq!(world.ok("merge t")["files"], json!([]));
    world.ok("say t '[[write later x]]'");
    assert_eq!(world.ok("merge t")["files"], json!(["later"]));
}

#[test]
fn a_project_may_be_a_subdirectory_of_a_linked_worktree_with_an_odd_path() {
    let mut world = World::with(&["codex"]);
    world.set("CC_BRO_HOME", world.path("my hôme"));
    world.sh(
        "mkdir 'sub dir'; echo a > 'sub dir/a'; git add .; git commit -qm sub; \
         git worktree add -q -b side '../linked\né'",
    );
    world.dir = world.path("linked\né/sub dir");
    world.ok("init --allow codex");
    assert_eq!(
        column(&world.ok("say shared '[[write c c]]'")["changes"], "path"),
        json!(["sub dir/c"])
    );
    let path = work(&world, "t", "echo b > b");
    assert_eq!(
        world
            .sh(&format!("cd '{path}' && cc-bro ls | wc -l"))
            .trim(),
        "3"
    );
    assert_eq!(
        (world.ok("merge t")["into"].take(), world.read("b")),
        (json!("side"), "b\n".into())
    );
}

#[test]
fn a_detached_head_a_missing_identity_and_a_deleted_worktree_are_named() {
    let world = World::allowing("pi:local");
    world.sh("git switch -q --detach");
    let path = work(&world, "t", "echo a > a");
    world.refused("merge t", &["detached HEAD"]);
    world.sh("git switch -q main");
    world.write("../home/.gitconfig", "[user]\nuseConfigOnly = true\n");
    world.refused("merge t", &["identity", "user.email"]);
    world.sh(&format!("rm -r {path}"));
    world.refused("say t more", &["no longer exists"]);
    world.refused("merge t", &["no longer exists"]);
    world.sh("cc-bro diff t | git apply; cc-bro done t; cc-bro clean");
    assert_eq!(
        (
            world.read("a"),
            world
                .sh("git worktree list | wc -l; git branch")
                .replace(' ', "")
        ),
        ("a\n".into(), "1\n*main".into())
    );
}

#[test]
fn work_inside_a_submodule_is_never_silently_left_out() {
    let world = World::allowing("pi:local");
    world.sh("git clone -q . ../lib; \
         git -c protocol.file.allow=always submodule add -q ../lib lib; git commit -qm lib");
    assert!(
        world.ok("say shared '[[write lib/x x]]'")["warnings"][0]
            .as_str()
            .unwrap()
            .contains("submodules")
    );
    work(&world, "outside", "echo a > a");
    world.ok("merge outside");
    for (name, command) in [
        ("inside", "echo x > lib/y"),
        ("nested", "git init -q new; echo x > new/x"),
    ] {
        work(&world, name, command);
        world.refused(
            &format!("merge {name}"),
            &["submodule or nested repository"],
        );
        world.ok(&format!("done {name}"));
    }
    assert_eq!(world.ok("clean")["bytes"], 0);
    for (name, file) in [("inside", "lib/y"), ("nested", "new/x")] {
        let dropped = world.ok(&format!("drop {name}"));
        let saved = dropped["tickets"][0]["saved"].as_str().unwrap();
        assert_eq!(world.read(format!("{saved}/{file}")), "x\n");
    }
}

#[test]
fn clean_removes_only_what_is_done_and_merged() {
    let world = World::allowing("pi:local");
    world.write("../a.png", media::image(media::ImageFormat::Png));
    let commands = [
        ("merged", "echo a > a"),
        ("loose", "echo b > b"),
        ("committed", "echo c > c; git add c; git commit -qm c"),
        ("open", "true"),
    ];
    let paths = commands.map(|(name, command)| work(&world, name, command));
    world.sh(
        "cc-bro say merged look --attach ../a.png; cc-bro merge merged; \
         for name in merged loose committed; do cc-bro done $name; done",
    );
    let exist = || paths.each_ref().map(|path| world.has(path));
    let mut planned = world.ok("clean --dry-run");
    assert_eq!(exist(), [true; 4]);
    planned["dry_run"] = json!(false);
    assert_eq!(world.ok("clean"), planned);
    assert!(
        planned["tickets"][0]["attachment_bytes"].as_u64() > Some(100)
            && planned["tickets"][1]["kept"].is_string()
    );
    assert_eq!(
        (exist(), world.sh("ls ~/.cc-bro/projects/1/attachments")),
        ([false, true, true, true], String::new())
    );
    assert_eq!(
        column(&world.ok("diff merged")["changes"], "path"),
        json!(["a"])
    );
    assert_eq!(
        column(&world.ok("clean")["tickets"], "name"),
        json!(["committed", "loose"])
    );
}

/// Wraps Git, so that it can kill the runner at its start.
pub struct Fuse(tempfile::TempDir);

impl Fuse {
    pub fn new(world: &World) -> Self {
        // Git is mostly confined, and this is one place that it may still write.
        let dir = tempfile::tempdir_in("/dev/shm").unwrap();
        let fuse = dir.path().join("fuse");
        let fuse = fuse.display();
        let git = world.sh("readlink ../bin/git");
        // Some calls run side by side, so each adds a line: rewriting a counter would lose counts.
        let burn = format!(
            "test -e {fuse} && echo >> {fuse} && read -r limit runner < {fuse} && \
             test $(wc -l < {fuse}) -gt $limit && rm {fuse} && kill -9 $runner"
        );
        world.script("git", &format!("{burn}\nexec {git} \"$@\""));
        Self(dir)
    }

    /// Runs a command whose runner is killed if it starts Git more than `calls` times.
    pub fn run(&self, world: &World, calls: usize, arguments: &str) -> Ran {
        world.ok("config get check");
        let fuse = world.write(
            self.0.path().join("fuse"),
            format!("{} {}\n", calls + 1, world.runner()),
        );
        let ran = world.run(arguments);
        // It is gone if it has burnt.
        let _ = std::fs::remove_file(fuse);
        eventually("Git to finish", || world.pids("core.hooksPath").is_empty());
        ran
    }
}

#[test]
fn a_kill_at_any_point_of_making_a_worktree_strands_nothing() {
    let world = World::allowing("agy");
    let fuse = Fuse::new(&world);
    for calls in (0..).step_by(2) {
        let say = format!("say t{calls} hi --worktree");
        if fuse.run(&world, calls, &say).code == 0 && calls >= 15 {
            break;
        }
        if world.run(&format!("show t{calls}")).code == 0 {
            world.ok(&format!("say t{calls} again"));
        } else {
            world.ok(&say);
        }
        let worktrees =
            world.sh("git worktree list; cat ~/.cc-bro/projects/1/worktrees/*/README.md");
        assert_eq!(worktrees.matches("cc-bro/t").count(), calls / 2 + 1);
        assert_eq!(worktrees.matches("three").count(), calls / 2 + 1);
    }
}

#[test]
fn a_merge_that_has_landed_is_never_reported_as_refused() {
    let world = World::allowing("agy");
    work(&world, "t", "echo x > a");
    world.sh("touch $(echo .git/worktrees/*)/index.lock");
    let merged = world.ok("merge t");
    assert!(
        merged["warnings"][0]
            .as_str()
            .unwrap()
            .contains("index.lock")
            && world.has("a")
    );
    assert_eq!(world.ok("show t")["merged"], merged["commit"]);
}

#[test]
fn a_kill_at_any_point_of_merge_or_clean_loses_no_work() {
    let world = World::allowing("agy");
    let fuse = Fuse::new(&world);
    for (command, least) in [("merge", 15), ("clean", 8)] {
        for calls in (0..).step_by(5) {
            let name = format!("{command}{calls}");
            let path = work(&world, &name, &format!("echo work > {name}"));
            world.sh("git commit -q --allow-empty -m meanwhile");
            let arguments = if command == "merge" {
                format!("merge {name}")
            } else {
                "clean".to_owned()
            };
            (command == "clean")
                .then(|| world.sh(&format!("cc-bro merge {name} && cc-bro done {name}")));
            let survived = fuse.run(&world, calls, &arguments).code == 0;
            assert!(world.has(&name) || world.has(format!("{path}/{name}")));
            world.ok(&arguments);
            assert_eq!(
                world.sh(&format!("git status --short; git show HEAD:{name}")),
                "work"
            );
            assert_eq!(world.has(&path), command == "merge");
            if survived {
                assert!(calls >= least, "only {calls} points were tried");
                break;
            }
        }
    }
    assert_eq!(
        world.sh("ls ~/.cc-bro/projects/1/worktrees | grep -c clean || true"),
        "0"
    );
}

#[test]
fn a_half_finished_rebase_is_not_merged_and_a_detached_head_cleans_nothing() {
    let world = World::allowing("agy");
    let path = work(
        &world,
        "t",
        "echo theirs > README.md; git commit -qam theirs",
    );
    world.sh(&format!(
        "echo mine > README.md; git commit -qam mine; git -C {path} rebase main || true"
    ));
    world.refused("merge t", &["middle of a merge or a rebase"]);
    world.sh(&format!(
        "cd {path}; git rebase --abort; git switch -qc other"
    ));
    world.refused("merge t", &["left its branch"]);
    world.sh(&format!(
        "git -C {path} switch -q cc-bro/t; \
         git switch -q --detach cc-bro/t; cc-bro done t; cc-bro clean"
    ));
    assert!(world.has(&path));
}

#[test]
fn paths_that_change_type_merge_whatever_the_users_merge_options() {
    let world = World::allowing("agy");
    world.sh(
        "mkdir dir; echo a > dir/a; echo secret > .gitignore; git add .; \
         git commit -qm dir; git config branch.main.mergeOptions --squash",
    );
    let path = work(
        &world,
        "t",
        "rm README.md; mkdir README.md; echo x > README.md/x; mv dir real; \
         ln -s real dir; echo t > secret; : > .gitignore",
    );
    let changed = json!([
        ".gitignore",
        "README.md",
        "README.md/x",
        "dir",
        "real/a",
        "secret"
    ]);
    assert_eq!(column(&world.ok("wait t")["changes"], "path"), changed);
    world.write("secret", "mine, and ignored");
    let ticket_side = || {
        world.sh(&format!(
            "cd {path}; git rev-parse HEAD; git status --short"
        ))
    };
    let before = ticket_side();
    world.fails("merge t", &["secret"]);
    assert_eq!(
        (ticket_side(), world.read("secret")),
        (before, "mine, and ignored".into())
    );
    world.sh("rm secret");
    assert_eq!(
        world.ok("merge t")["commit"],
        world.sh("git rev-parse HEAD")
    );
}
