//! A disk that fills or is read-only, and a clock that jumps.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use cc_bro_tests::{Ran, World, eventually, tools};
use serde_json::json;

use crate::tickets::column;

const UNTIL_GO: &str = "[[run while ! test -e ../go; do sleep 0.02; done]]";

/// A world whose `cc-bro` sees a file system of 8 MB as its home, in a mount namespace that a child
/// process holds.
struct SmallDisk {
    world: World,
    holder: Child,
}

impl SmallDisk {
    fn new() -> Self {
        let world = World::with(&["agy", "cursor-agent"]);
        let mount =
            "mkdir ~/.cc-bro && mount -t tmpfs -o size=8m disk ~/.cc-bro && echo && exec cat";
        let mut holder = world
            .program("unshare")
            .args(["-rm", "sh", "-c", mount])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        BufReader::new(holder.stdout.take().unwrap())
            .lines()
            .next()
            .expect("user namespaces are needed")
            .unwrap();
        world.script(
            "inside",
            &format!(
                "exec nsenter -t {} -U -m --preserve-credentials --wd=. \"$@\"",
                holder.id()
            ),
        );
        world.script(
            "cc-bro",
            &format!("exec inside {:?} \"$@\"", tools::built("cc-bro")),
        );
        world.ok("init --allow agy,cursor-agent --default-worker agy");
        Self { world, holder }
    }

    fn fill(&self) {
        self.world
            .sh("! inside sh -c 'cat /dev/zero >> ~/.cc-bro/filler'");
    }

    fn free(&self) {
        self.world.sh("inside rm ~/.cc-bro/filler");
    }

    /// Fills the disk under a turn, and lets that end.
    fn finish_on_a_full_disk(&self) {
        eventually("the command", || !self.world.pids("sleep 0.02").is_empty());
        self.fill();
        self.world.write("../go", "");
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        self.world.sh("inside rm -f ~/.cc-bro/filler");
        self.world.run("shutdown");
        drop(self.holder.stdin.take());
        self.holder.wait().unwrap();
    }
}

#[test]
fn a_full_disk_refuses_new_work_holds_the_queue_and_loses_no_result() {
    let disk = SmallDisk::new();
    let world = &disk.world;
    world.ok("say other [[freeze]] --bg");
    world.ok(&format!("say t '{UNTIL_GO} [[say kept]]' --bg"));
    let queued = world.spawn("say t next");
    eventually("the queued turn", || world.ok("show t")["turn"] == 2);
    disk.finish_on_a_full_disk();
    let result = world.ok("wait t 1");
    assert!(
        result["reply"] == "kept" && result["warnings"].to_string().contains("disk is full"),
        "{result}"
    );
    assert!(
        Ran::of(queued).json(4)["error"]["hint"]
            .as_str()
            .unwrap()
            .contains("Do not send it again")
    );
    world.errs(4, "say u hi", &["free space"]);
    world.errs(4, "shutdown", &["would lose results"]);
    assert_eq!(world.ok("stop other")["stopped"], json!([1]));
    assert_eq!(
        column(&world.ok("ls")["tickets"], "status"),
        json!(["queued", "stopped"])
    );

    // With no further command, the results are stored and the queue moves on.
    disk.free();
    eventually("the next turn", || {
        world.sh("cat ~/.stand-in/*").contains("next")
    });
    assert_eq!(world.reply("wait t 2"), "echo: next");
    world.ok("shutdown");
    assert_eq!(
        column(&world.ok("show t --all")["turns"], "reply"),
        json!(["kept", "echo: next"])
    );
}

#[test]
fn a_shutdown_stores_what_now_fits_and_a_full_disk_can_still_be_read() {
    let disk = SmallDisk::new();
    let world = &disk.world;
    world.ok(&format!("say t '{UNTIL_GO} [[say kept]]' --bg"));
    disk.finish_on_a_full_disk();
    world.ok("wait t");
    disk.free();
    world.ok("shutdown");
    disk.fill();
    let result = world.ok("wait t");
    assert_eq!(result["reply"], "kept");
    // Git may have had no room for its index. Nothing else is left to warn of.
    for warning in result["warnings"].as_array().into_iter().flatten() {
        let warning = warning.as_str().unwrap();
        assert!(warning.starts_with("changes are unknown"), "{warning}");
    }

    disk.free();
    world.ok("say cut [[freeze]] --bg");
    eventually("the session", || {
        world.ok("show cut")["session"].is_string()
    });
    disk.fill();
    world.sh("inside sh -c 'kill -9 $(cat ~/.cc-bro/runner.lock)'");
    assert_eq!(
        column(&world.ok("ls")["tickets"], "status"),
        json!(["interrupted", "completed"])
    );
}

#[test]
fn on_a_full_disk_an_approval_is_still_outdated_and_dropped_steps_are_admitted() {
    let disk = SmallDisk::new();
    let world = &disk.world;
    world.ok("say t hi");
    world.ok("review t --by cursor-agent --focus '[[say VERDICT: approve]]'");
    world.ok(&format!(
        "say t '{UNTIL_GO} [[steps 600]] [[write a a]]' --bg"
    ));
    disk.finish_on_a_full_disk();
    assert!(
        world.ok("wait t")["warnings"]
            .to_string()
            .contains("steps were not kept")
    );
    for ticket in [world.ok("show t"), world.ok("ls")["tickets"][0].take()] {
        assert_eq!(
            (&ticket["name"], &ticket["review"]["outdated"]),
            (&json!("t"), &json!(true))
        );
    }
}

#[test]
fn a_read_only_home_is_named_and_loses_nothing() {
    let disk = SmallDisk::new();
    let world = &disk.world;
    world.ok("say t hi");
    world.ok("shutdown");
    world.sh("inside mount -o remount,ro,bind ~/.cc-bro");
    world.errs(4, "say t more", &[".cc-bro", "Read-only", "CC_BRO_HOME"]);
    world.sh("inside mount -o remount,rw,bind ~/.cc-bro");
    assert_eq!(
        column(&world.ok("show t --all")["turns"], "reply"),
        json!(["echo: hi"])
    );
}

/// libfaketime moves the runner's wall clock, and leaves its monotonic one alone, as setting the
/// time does.
#[test]
fn a_jump_of_the_clock_stalls_reorders_and_pins_nothing() {
    let world = World::with(&["agy"]);
    let clock = world.write("../clock", "+0");
    world.sh(&format!(
        "mkdir ~/.cc-bro && cd ~/.cc-bro && LD_PRELOAD=$(faketime -m now printenv LD_PRELOAD) \
         FAKETIME_NO_CACHE=1 FAKETIME_TIMESTAMP_FILE={clock:?} DONT_FAKE_MONOTONIC=1 \
         cc-bro runner 2>>runner.log | head -1"
    ));
    world.ok("init --allow agy");
    world.ok(&format!("say long '{UNTIL_GO}' --bg"));
    let mut years = Vec::new();
    for (name, jump) in [("future", "+10y"), ("past", "-10y")] {
        world.write(&clock, jump);
        world.write("../home/.stand-in/launches", "");
        world.ok("roster");
        assert!(
            world.read("../home/.stand-in/launches").contains("models"),
            "an answer from another time was used"
        );
        years.push(
            world.ok(&format!("say {name} hi"))["started_at"]
                .as_str()
                .unwrap()[..4]
                .parse::<u32>()
                .unwrap(),
        );
    }
    world.write("../go", "");
    assert!(
        years[0] - years[1] >= 19
            && world.ok("wait long")["duration_ms"].as_u64().unwrap() < 600_000
    );
    assert_eq!(
        column(&world.ok("ls")["tickets"], "name"),
        json!(["past", "future", "long"])
    );
}
