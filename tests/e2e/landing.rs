//! From a reply to the user's branch, through the binary: real dependencies, faults, and a model.

use std::collections::BTreeMap;

use cc_bro_tests::{Ran, World, eventually};
use serde_json::json;

use crate::tickets::column;
use crate::worktrees::{Fuse, work};

/// Makes the repository an npm project whose test needs a dependency, `.env` and `login.txt`.
pub fn npm_project(world: &World) {
    world.write(
        "../lib/package.json",
        r#"{"name": "two", "version": "1.0.0"}"#,
    );
    world.write("../lib/index.js", "module.exports = 2;");
    world.write(
        "package.json",
        r#"{"scripts": {"test": "node --env-file=.env test.js"}}"#,
    );
    let test = "require('assert').equal(require('two'), process.env.N); \
        require('fs').readFileSync('login.txt');";
    world.write("test.js", test);
    world.sh(
        "printf 'audit=false\\nupdate-notifier=false\\n' > ~/.npmrc; \
         npm pack -s ../lib; npm install -s ./two-1.0.0.tgz; echo N=2 > .env; \
         printf '.env\\nnode_modules\\n' > .gitignore; git add .; git commit -qm npm",
    );
}

#[test]
fn an_npm_project_is_told_its_set_up_and_passes_its_tests_in_a_worktree_and_on_landing() {
    let world = World::with(&["pi"]);
    npm_project(&world);
    world.write(".worktreeinclude", ".env");
    for command in ["init --allow pi:local", "doctor"] {
        assert!(
            world
                .run(command)
                .stdout
                .contains("config set setup 'npm ci'"),
            "{command}"
        );
    }
    world.ok("config set setup 'npm ci'");
    world.ok("config set check 'npm test'");
    assert_eq!(world.ok("doctor")["suggested_setup"], json!(null));
    let result = world.ok("say t '[[write login.txt fixed]]' --worktree");
    assert_eq!(column(&result["changes"], "path"), json!(["login.txt"]));
    let merge = world.run("merge t");
    assert_eq!(merge.code, 0, "{merge:?}");
    assert!(merge.stderr.contains("check: npm test"), "{merge:?}");
    world.ok("done t");
    assert_eq!(world.ok("clean")["tickets"][0]["kept"], json!(null));
    assert!(!world.home().join("projects/1/saved").exists());
}

#[test]
fn a_piped_diff_reproduces_bytes_modes_and_links_and_a_merge_takes_the_senders_umask() {
    let world = World::allowing("agy");
    world.write(
        "../edit",
        "printf 'caf\\351\\r\\n' > latin; head -c 5000000 /dev/urandom > big; \
         chmod +x README.md; ln -s latin link; printf x > no-newline",
    );
    work(&world, "t", &format!("sh {}", world.path("edit").display()));
    let tree = world.sh("cc-bro diff t | git apply --index; git write-tree; git reset -q --hard");
    assert_eq!(world.run("diff t --stat -- link").stdout, "link (+1 -0)\n");
    world.sh("umask 027; cc-bro merge t");
    assert_eq!(
        world.sh("git rev-parse HEAD^{tree}; stat -c %a latin"),
        format!("{tree}\n640")
    );
}

#[test]
fn an_lfs_object_that_cannot_be_fetched_changes_nothing() {
    let world = World::allowing("agy");
    world.sh("git lfs install --local; git lfs track '*.dat'; git add .; git commit -qm lfs");
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n",
        "a".repeat(64)
    );
    let pointer = world.write("../pointer", pointer);
    work(
        &world,
        "t",
        &format!("echo new > README.md; cp {} z.dat", pointer.display()),
    );
    let state = || world.sh("git rev-parse HEAD; git status -s; git ls-files -s; cat README.md");
    let before = state();
    world.refused("merge t", &["blocked", "z.dat"]);
    assert_eq!(state(), before);
}

/// Starts a merge of `t`, and returns once its Git has changed one file and waits in a filter.
fn stalled_merge(world: &World) -> std::process::Child {
    world.sh("echo 'z filter=slow' > .gitattributes; git add .; git commit -qm filter");
    work(world, "t", "echo new > README.md; echo z > z");
    world.sh("git config filter.slow.smudge 'sleep 4821'; git config filter.slow.required true");
    world.sh("git config filter.slow.clean cat");
    let merge = world.spawn("merge t");
    eventually("the filter", || !world.pids("sleep 4821").is_empty());
    assert_eq!(world.read("README.md"), "new\n");
    merge
}

#[test]
fn a_shutdown_ends_a_stalled_merge_and_puts_the_files_back() {
    let world = World::allowing("agy");
    let merge = stalled_merge(&world);
    world.ok("shutdown");
    assert_ne!(Ran::of(merge).code, 0);
    assert_eq!(world.pids("sleep 4821"), [0u32; 0]);
    assert_eq!(
        world.sh("git status -s; ls .git | grep -c lock || true"),
        "0"
    );
}

#[test]
fn a_merge_whose_git_died_with_the_runner_is_undone_by_the_next_command() {
    let world = World::allowing("agy");
    let merge = stalled_merge(&world);
    world.crash();
    assert_ne!(Ran::of(merge).code, 0);
    for pid in [world.pids("--ff-only"), world.pids("sleep 4821")].concat() {
        world.signal(pid, nix::sys::signal::Signal::SIGKILL);
    }
    eventually("Git to end", || world.pids("--ff-only").is_empty());
    world.sh("git config filter.slow.smudge cat");
    // While the user has a Git running there, the lock may be theirs.
    let mut users_git = std::process::Command::new("git")
        .args(["hash-object", "--stdin"])
        .env_clear()
        .current_dir(world.sh("pwd"))
        .stdin(std::process::Stdio::piped())
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    world.refused("merge t", &["index.lock"]);
    users_git.wait().unwrap();
    world.ok("ls");
    assert_eq!(world.sh("git status -s"), "");
    assert_eq!(world.ok("merge t")["files"], json!(["README.md", "z"]));
}

#[test]
fn edits_after_a_crash_are_not_blamed_on_the_interrupted_turn() {
    let world = World::allowing("pi:local");
    world.ok("say t '[[write a.txt a]] [[hold never]]' --bg");
    eventually("the step to end", || {
        let shown = world.ok("show t --all");
        let mut steps = shown["turns"][0]["steps"].as_array().unwrap().iter();
        steps.any(|step| step["state"] == "done")
    });
    world.crash();
    world.sh("sleep 0.2; echo mine >> README.md");
    assert_eq!(
        column(&world.ok("diff t")["changes"], "path"),
        json!(["a.txt"])
    );
    world.sh("echo mine >> a.txt");
    assert!(!world.run("diff t").stdout.contains("mine"));
}

#[test]
fn a_sync_that_is_killed_at_any_step_can_be_run_again() {
    let world = World::allowing("agy");
    let fuse = Fuse::new(&world);
    for calls in (0..).step_by(7) {
        let name = format!("t{calls}");
        let path = work(&world, &name, "echo ours > mine");
        world.sh(&format!("echo {calls} >> README.md; git commit -qam more"));
        let survived = fuse.run(&world, calls, &format!("sync {name}")).code == 0;
        world.ok(&format!("sync {name}"));
        assert_eq!(
            world.read(format!("{path}/README.md")),
            world.read("README.md")
        );
        assert_eq!(
            column(&world.ok(&format!("diff {name}"))["changes"], "path"),
            json!(["mine"])
        );
        if survived {
            assert!(calls > 14, "only {calls} points were tried");
            break;
        }
    }
}

#[test]
fn a_conflict_is_resolved_through_mcp_alone() {
    let world = World::allowing("pi:local");
    world.model.when(
        "conflicts with your work",
        "[[write shared both]] [[say Resolved.]]",
    );
    world.node("queue.js");
}

/// Passes unless the files `p` and `q` are both there.
const CHECK: &str = "! { test -e p && test -e q; }";

type Files = BTreeMap<String, String>;

/// What the test knows to be true, without asking cc-bro.
struct Model {
    world: World,
    fuse: Fuse,
    random: u64,
    /// For each open ticket, the content of each file that it has written since it last landed.
    tickets: BTreeMap<String, Files>,
    /// The content of the ignored files that workers wrote.
    ignored: Vec<String>,
    steps: u32,
    landings: u32,
}

impl Model {
    fn below(&mut self, limit: usize) -> usize {
        self.random = self
            .random
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.random >> 33) as usize % limit
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    fn committed(&self) -> Files {
        let lines = self.world.sh("git grep '' main -- ':!README.md'");
        let file = |line: &str| {
            let (path, content) = line.strip_prefix("main:")?.split_once(':')?;
            Some((path.to_owned(), content.to_owned()))
        };
        lines.lines().map(|line| file(line).unwrap()).collect()
    }

    fn edit(&mut self) {
        let name = self.pick(&["a", "b", "c"]);
        let own = format!("{name}{}", self.below(2));
        let path = self
            .pick(&[&own, &own, &own, "shared", "p", "q"])
            .to_owned();
        let content = format!("{name}-{}", self.steps);
        let before = self.pick(&[
            "true",
            "git update-index --assume-unchanged shared",
            "git update-index --skip-worktree shared",
        ]);
        let after = self.pick(&["true", "git add -A; git commit -qm own"]);
        let ignored = format!("out-{}", self.steps);
        let command =
            format!("{before}; echo {content} > {path}; {after}; echo {ignored} > {ignored}.log");
        let option = if self.tickets.contains_key(name) {
            ""
        } else {
            "--worktree"
        };
        let ran = self
            .world
            .run(&format!("say {name} '[[run {command}]]' {option}"));
        assert!(
            ran.code == 0 || ran.stderr.contains("the check failed"),
            "{ran:?}"
        );
        self.tickets
            .entry(name.to_owned())
            .or_default()
            .insert(path, content);
        self.ignored.push(ignored);
    }

    fn change_main(&mut self) {
        let steps = self.steps;
        let path = self.pick(&["user", "user", "shared"]);
        let commit = format!("echo user-{steps} > {path}; git add {path}; git commit -qm user");
        let prune = "git reflog expire --expire=now --all; git gc -q --prune=now";
        let is_users = self.world.sh("git log -1 --format=%s") == "user";
        let script = match self.below(3) {
            0 if is_users => format!("git reset -q --keep HEAD~; {prune}"),
            1 => format!("git commit -q --amend -m reworded-{steps}; {prune}"),
            _ => commit,
        };
        self.world.sh(&script);
    }

    fn merge(&mut self) {
        let mut names: Vec<String> = self.tickets.keys().cloned().collect();
        names.retain(|_| self.below(3) > 0);
        if names.is_empty() {
            return;
        }
        for name in &names {
            let shown = column(&self.world.ok(&format!("diff {name}"))["changes"], "path");
            let written = json!(Vec::from_iter(self.tickets[name].keys()));
            assert!(
                self.tickets[name].is_empty() || shown == written,
                "{name}: {shown}"
            );
        }
        let mut expected = self.committed();
        let command = format!("--json merge {}", names.join(" "));
        if self.below(2) == 0 {
            let calls = self.below(70 * names.len());
            self.fuse.run(&self.world, calls, &command);
        }
        let answer: serde_json::Value = self.world.run(&command).stdout.parse().unwrap();
        let answers = answer["tickets"]
            .as_array()
            .cloned()
            .unwrap_or(vec![answer]);
        for (name, answer) in names.iter().zip(answers) {
            if answer["error"].is_null() {
                expected.append(self.tickets.get_mut(name).unwrap());
                self.landings += 1;
            } else {
                let message = answer["error"]["message"].to_string();
                assert!(
                    message.contains("conflicts") || message.contains("check"),
                    "{answer}"
                );
            }
        }
        assert_eq!(self.committed(), expected, "step {}", self.steps);
    }

    fn assert_sound(&self) {
        self.world.sh(CHECK);
        let state = "git status -s; cat loose; git rev-list --merges main";
        assert_eq!(
            self.world.sh(state),
            "A  staged\n?? loose\nmine",
            "step {}",
            self.steps
        );
    }
}

#[test]
fn whatever_happens_the_target_gains_exactly_the_diff_and_no_file_is_lost() {
    for seed in [1, 2] {
        let world = World::allowing("agy");
        world.sh("echo '*.log' > .gitignore; echo first > shared; git add .; git commit -qm files");
        world.ok(&format!("config set check '{CHECK}'"));
        let mut model = Model {
            fuse: Fuse::new(&world),
            world,
            random: seed,
            tickets: BTreeMap::new(),
            ignored: Vec::new(),
            steps: 0,
            landings: 0,
        };
        for step in 0..30 {
            model.steps = step;
            let action = model.below(10);
            if action < 2 {
                model.world.sh("git rm -qf --ignore-unmatch staged");
                model.change_main();
            }
            model
                .world
                .sh("echo mine > loose; echo s > staged; git add staged");
            match action {
                0..2 => {}
                2..7 => model.edit(),
                _ => model.merge(),
            }
            model.assert_sound();
        }
        assert!(
            model.landings >= 3,
            "seed {seed} landed only {} times",
            model.landings
        );

        let names = Vec::from_iter(model.tickets.keys().map(String::as_str)).join(" ");
        model.world.ok(&format!("done {names}"));
        model.world.ok("clean");
        let kept = model
            .world
            .sh("cd ~/.cc-bro/projects/1; cat worktrees/*/* saved/*/* || true");
        let unlanded = model.tickets.values().flat_map(Files::values);
        for content in unlanded.chain(&model.ignored) {
            assert!(
                kept.lines().any(|line| line == content),
                "seed {seed} lost {content}"
            );
        }
    }
}
