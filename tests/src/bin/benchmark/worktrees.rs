//! Worktrees and landing, beside the Git commands that a person would type.

use std::cell::Cell;
use std::path::PathBuf;
use std::process::Command;

use cc_bro_core::{Crew, Message, Project};
use cc_bro_tests::{Site, World, tools};
use cc_bro_transport_agy::Agy;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::measure::{SelfTimed, fill_repository, mcp_server, milliseconds, race_self_timed, run};

const CHECK: &str = "sleep 1";

const WORKTRUNK: &str = "worktrunk@0.67.0";

/// Gives a new name each time.
#[derive(Default)]
struct Names(Cell<u32>);

impl Names {
    fn next(&self) -> String {
        self.0.set(self.0.get() + 1);
        format!("n{}", self.0.get())
    }

    fn take(&self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.next()).collect()
    }
}

fn time_shell(world: &World, line: &str) -> f64 {
    milliseconds(|| drop(world.sh(line)))
}

fn time_cc_bro(world: &World, arguments: &str) -> f64 {
    milliseconds(|| drop(world.ok(arguments)))
}

pub fn receipt() {
    let world = World::allowing("agy");
    fill_repository(&world, 20_000);
    let names = Names::default();
    let mut send = || {
        let name = names.next();
        let time = time_cc_bro(&world, &format!("say {name} hi --worktree --bg"));
        world.ok(&format!("drop {name}"));
        time
    };
    let mut status = || time_shell(&world, "exec git status");
    race_self_timed(
        "The receipt for a worktree of 20,000 files",
        10,
        &mut [
            ("git status", &mut status),
            ("cc-bro say --worktree --bg", &mut send),
        ],
    );
}

pub fn setup() {
    let world = World::allowing("codex");
    world.ok(&format!("config set setup '{CHECK}'"));
    let names = Names::default();
    let mut tickets = || {
        let names = names.take(5).join(" ");
        let line = format!(
            "for name in {names}; do cc-bro say $name hi --worktree --bg || exit; done
             cc-bro wait --all {names}"
        );
        let time = time_shell(&world, &line);
        world.ok(&format!("drop {names}"));
        time
    };
    let mut script = || {
        let names = names.take(5).join(" ");
        // Git can fail to add two worktrees at once, so only what follows runs side by side.
        let line = format!(
            "for name in {names}; do
                 git worktree add -q ../$name || exit
                 (cd ../$name && {CHECK} && codex exec -s workspace-write hi > reply) &
             done
             wait
             for name in {names}; do grep -q 'echo: hi' ../$name/reply || exit; done"
        );
        time_shell(&world, &line)
    };
    race_self_timed(
        "Five tickets with a one-second set-up, until all have replied",
        7,
        &mut [
            ("a script around codex exec", &mut script),
            ("cc-bro", &mut tickets),
        ],
    );
}

pub fn landing() {
    for count in [8, 80] {
        land(count);
    }
}

fn land(count: usize) {
    let world = World::allowing("agy");
    let names = Names::default();
    let mut queue = || {
        let names = names.take(count).join(" ");
        // The check is set only for the merge, so that the turns before it take no time.
        world.ok("config set check ''");
        for name in names.split(' ') {
            world.ok(&format!("say {name} '[[write {name} hi]]' --worktree"));
        }
        world.ok(&format!("config set check '{CHECK}'"));
        let time = time_cc_bro(&world, &format!("merge {names}"));
        world.ok(&format!("drop {names}"));
        time
    };
    let branches = || {
        let names = names.take(count).join(" ");
        world.sh(&format!(
            "set -e
             for name in {names}; do
                 git worktree add -q ../$name
                 (cd ../$name; echo hi > $name; git add .; git commit -qm $name)
             done"
        ));
        names
    };
    let mut by_hand = || {
        let line = format!(
            "set -e; for name in {}; do git merge -q --no-edit $name; {CHECK}; done",
            branches()
        );
        time_shell(&world, &line)
    };
    let target = world.sh("git branch --show-current");
    let wt = worktrunk();
    world.write(
        "../home/.config/worktrunk/config.toml",
        format!("pre-merge = '{CHECK}'"),
    );
    let mut by_worktrunk = || {
        let line = format!(
            "set -e; for name in {}; do {wt:?} -C ../$name merge {target} --no-remove; done",
            branches()
        );
        time_shell(&world, &line)
    };
    let title = format!("Landing {count} tickets with a one-second check");
    let mut contenders: Vec<SelfTimed> = vec![("cc-bro merge", &mut queue)];
    // The others take a second more for each.
    if count <= 8 {
        contenders.push(("git merge and the check, for each", &mut by_hand));
        contenders.push(("wt merge, for each", &mut by_worktrunk));
    }
    race_self_timed(&title, 3, &mut contenders);
}

/// The program `wt`, which is built on first use.
fn worktrunk() -> PathBuf {
    let root = tools::workspace().join("target/rivals/worktrunk");
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["install", "--locked", WORKTRUNK])
        .args(["--no-default-features", "--features", "cli", "--root"])
        .arg(&root);
    run(cargo, "");
    root.join("bin/wt")
}

/// One way to give a verb to cc-bro, or to do the same by hand.
type Way<'a> = Box<dyn FnMut(Verb) + 'a>;

#[derive(Clone, Copy, Debug)]
enum Verb {
    Diff,
    Sync,
    Merge,
}

pub fn verbs() {
    for files in [5000, 50_000] {
        verbs_in(files);
    }
}

/// Each way has a worktree of its own, of one repository.
fn verbs_in(files: usize) {
    let world = World::allowing("agy");
    fill_repository(&world, files);
    let worktree_of = |name| {
        let result = world.ok(&format!("say {name} hi --worktree"));
        result["worktree"]["path"].as_str().unwrap().to_owned()
    };
    let runtime = Runtime::new().unwrap();
    let (project, library_dir) = runtime.block_on(embedded_ticket(&world));
    world.sh("git worktree add -q ../hand");
    let dirs = [
        "../hand".to_owned(),
        worktree_of("cli"),
        worktree_of("mcp"),
        worktree_of("board"),
        library_dir,
    ];
    let branch = world.sh("git branch --show-current");
    let mut server = mcp_server(&world);

    let by_hand: Way = Box::new(|verb| {
        let commit = "git -C ../hand add -A && git -C ../hand commit -qm work";
        world.sh(&match verb {
            Verb::Diff => format!("cd ../hand && git add -N . && git diff --merge-base {branch}"),
            Verb::Sync => format!("{commit} && git -C ../hand merge -q --no-edit {branch}"),
            Verb::Merge => format!("{commit} && git merge -q --no-edit hand"),
        });
    });
    let command_line: Way = Box::new(|verb| drop(world.ok(&format!("{} cli", verb.name()))));
    let mcp: Way = Box::new(|verb| drop(server.call_tool(verb.name(), json!({"name": "mcp"}))));
    let site = Site::open(&world);
    let board: Way = Box::new(|verb| call_board(&world, &site, verb));
    let library: Way = Box::new(|verb| runtime.block_on(call(&project, verb)).unwrap());
    let mut ways = [by_hand, command_line, mcp, board, library];

    let names = Names::default();
    for verb in [Verb::Diff, Verb::Sync, Verb::Merge] {
        let mut ways = ways.iter_mut().zip(&dirs).map(|(way, dir)| {
            let names = &names;
            let world = &world;
            move || {
                let name = names.next();
                world.write(format!("{dir}/d1/{name}"), "the ticket's");
                world.sh(&format!(
                    "echo user > d2/{name} && git add d2 && git commit -qm {name}"
                ));
                milliseconds(|| way(verb))
            }
        });
        let mut next = || ways.next().unwrap();
        race_self_timed(
            &format!("{} in {files} files", verb.name()),
            7,
            &mut [
                ("Git by hand", &mut next()),
                ("command line", &mut next()),
                ("MCP", &mut next()),
                ("the board's calls", &mut next()),
                ("library", &mut next()),
            ],
        );
    }
    runtime.block_on(project.crew().shutdown());
}

impl Verb {
    fn name(self) -> &'static str {
        match self {
            Self::Diff => "diff",
            Self::Sync => "sync",
            Self::Merge => "merge",
        }
    }
}

/// A crew in a home of its own, with the ticket `library`, and that ticket's worktree.
async fn embedded_ticket(world: &World) -> (Project, String) {
    let builder = Crew::builder(world.path("embedded")).env(world.env.clone());
    let crew = builder.transport(Agy::default()).open().await.unwrap();
    let project = crew.init(&world.dir, ["agy"]).await.unwrap();
    let turn = project.say("library", Message::new("hi").worktree()).await;
    let worktree = turn.unwrap().await.unwrap().worktree.unwrap();
    (project, worktree.path.display().to_string())
}

async fn call(project: &Project, verb: Verb) -> cc_bro_core::Result<()> {
    match verb {
        Verb::Diff => drop(project.diff("library", None).await?),
        Verb::Sync => drop(project.sync("library", "").await?.await?.success()?),
        Verb::Merge => drop(project.merge("library").await?),
    }
    Ok(())
}

fn call_board(world: &World, site: &Site, verb: Verb) {
    let post = |call: Value| {
        let body = json!({"dir": world.dir, "call": call}).to_string();
        let response = site.send("POST /api/call", None, &body);
        // The line of an answer begins with this sign, and that of an error with another.
        assert!(response.contains("\n="), "{response}");
    };
    match verb {
        Verb::Diff => post(json!({"diff": {"name": "board"}})),
        Verb::Sync => {
            post(json!({"sync": {"name": "board", "message": ""}}));
            let wait = json!({"turns": [["board", null]], "follow": false});
            post(json!({"wait": wait}));
        }
        Verb::Merge => {
            let merge = json!({
                "names": ["board"],
                "sync": false, "dry_run": false, "force": false, "no_verify": false,
            });
            post(json!({"merge": merge}));
        }
    }
}
