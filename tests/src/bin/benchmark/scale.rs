//! Many tickets, large turns and large repositories.

use cc_bro_tests::{World, eventually};
use serde_json::Value;

use crate::measure::{fill_repository, milliseconds, race, run, runner_megabytes};

/// Copies a real ticket's rows until there are `tickets`, none of them done.
fn with_tickets(tickets: usize) -> World {
    let world = World::allowing("agy");
    world.sh("cc-bro say t '[[write a.txt hi]] [[steps 5]]' && cc-bro shutdown");
    let copies = format!(
        "CREATE TEMP TABLE n AS
             WITH RECURSIVE s(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM s WHERE i < {tickets})
             SELECT i FROM s;
         INSERT INTO tickets
             SELECT i, project, 't' || i, 0, i, json_set(data, '$.name', 't' || i) FROM n, tickets;
         INSERT INTO turns
             SELECT i, number, status, duration_ms, error, unanswered, data FROM n, turns;
         INSERT INTO messages SELECT i, turn, place, data FROM n, messages;
         INSERT INTO entries SELECT i, turn, place, data FROM n, entries;
         INSERT INTO usage
             SELECT project, worker, model, at + i, turns * i, with_tokens * i, input * i,
                 output * i, with_cached * i, cached * i, with_cost * i, cost * i
             FROM n, usage;"
    );
    rusqlite::Connection::open(world.home().join("store.db"))
        .unwrap()
        .execute_batch(&copies)
        .unwrap();
    world
}

pub fn store() {
    let worlds = [10, 10_000, 100_000].map(with_tickets);
    // The ticket is busy, so that only the receipt is timed and not a turn beside it.
    worlds
        .iter()
        .for_each(|world| _ = world.ok("say busy [[freeze]] --bg"));
    for command in [
        "ls",
        "ls --json",
        "show t7 --json",
        "roster --json",
        "usage --json",
        "say busy hi --bg --json",
    ] {
        let [mut few, mut many, mut most] = worlds
            .each_ref()
            .map(|world| move || _ = run(world.command(command), ""));
        race(
            command,
            60,
            &mut [
                ("10 tickets", &mut few),
                ("10,000 tickets", &mut many),
                ("100,000 tickets", &mut most),
            ],
        );
    }
    worlds[1].ok("stop busy");
    let page: Value = worlds[1].node("speed.js").parse().unwrap();
    let [served, paint, step] = ["served", "paint", "step"].map(|key| page[key].as_f64().unwrap());
    println!(
        "Board with 10,000 tickets: served in {served:.0} ms, painted in {paint:.0} ms, \
         a step shows after {step:.0} ms"
    );
    println!(
        "Opening, and the longest task (0 is under 50 ms): \
         5,000 steps {} ms, a 20,000-line diff {} ms",
        page["steps"], page["diff"]
    );
}

pub fn crowd() {
    let world = World::allowing("agy");
    world.ok("config set concurrency 200");
    (0..200)
        .for_each(|ticket| _ = world.ok(&format!("say t{ticket} '[[steps 3]] [[freeze]]' --bg")));
    eventually("200 workers", || {
        world.run("ls --json").stdout.matches("step 2").count() == 200
    });
    race(
        "200 tickets running",
        30,
        &mut [("ls", &mut || _ = run(world.command("ls"), "running"))],
    );
    println!(
        "Runner: {:.1} MB resident",
        runner_megabytes(&world, "VmRSS:")
    );
    println!(
        "Shutting them all down: {:.0} ms",
        milliseconds(|| _ = world.ok("shutdown"))
    );
}

pub fn large_turns() {
    for script in ["steps 10000", "steps 100000", "big 5000000", "big 50000000"] {
        let world = World::allowing("agy");
        let time = milliseconds(|| _ = run(world.command(&format!("say t '[[{script}]]'")), ""));
        let peak = runner_megabytes(&world, "VmHWM:");
        let after = runner_megabytes(&world, "VmRSS:");
        world.ok("shutdown");
        let disk = world
            .sh("cat ~/.cc-bro/store.db* | wc -c")
            .trim()
            .parse::<f64>()
            .unwrap()
            / 1e6;
        println!(
            "{script:<14} {time:>7.0} ms, runner peak {peak:.0} MB and then {after:.0} MB, \
             store {disk:.1} MB"
        );
    }
}

pub fn git() {
    let [mut outside, small, large] = [(); 3].map(|()| World::with(&["agy"]));
    outside.dir = outside.path("tmp");
    fill_repository(&large, 50_000);
    [&outside, &small, &large]
        .iter()
        .for_each(|world| _ = world.ok("init --allow agy"));
    let turn =
        |world: &World, script: &str| _ = run(world.command(&format!("say t '{script}'")), "");
    let status = || {
        let mut git = large.program("git");
        git.arg("status");
        run(git, "")
    };
    for (title, script) in [
        ("A turn that changes nothing", "hi"),
        ("A turn that edits a file", "[[run echo x >> README.md]]"),
    ] {
        race(
            title,
            20,
            &mut [
                ("outside Git", &mut || turn(&outside, script)),
                ("in a small repository", &mut || turn(&small, script)),
                ("in 50,000 files", &mut || turn(&large, script)),
                ("one git status in 50,000 files", &mut || _ = status()),
            ],
        );
    }
}
