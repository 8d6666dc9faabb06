//! `cargo demo`: the whole story, on the real Codex and pi, with no account.

use cc_bro_tests::World;

const ONE_TICKET: [&str; 8] = [
    "init --allow codex,pi:local --default-worker codex",
    "config set check ./test.sh",
    "say greet 'Make greet.sh greet the name that it is given.' --worktree --fix 1",
    "show greet --all",
    "diff greet",
    "review greet --by pi:local",
    "merge greet",
    "done greet",
];

const FIVE_TICKETS: [&str; 8] = [
    "say bye 'Add a farewell script.' --worktree --bg",
    "say usage 'Explain the usage in the README.' --worktree --bg --worker pi:local",
    "say authors 'Start a list of authors.' --worktree --bg",
    "say testing 'Explain the tests in the README.' --worktree --bg --worker pi:local",
    "say version 'Record the version.' --worktree --bg",
    "wait --all bye usage authors testing version",
    "merge bye usage authors testing version --sync",
    "ls",
];

/// What the model answers to a prompt that has these words.
const ANSWERS: [(&str, &str); 9] = [
    (
        "Make greet.sh",
        r#"[[run echo "echo Hello, \$1" > greet.sh]] [[say It now greets by name.]]"#,
    ),
    (
        "The check",
        r#"[[note I missed the exclamation mark.]] [[run echo "echo Hello, \$1!" > greet.sh]]
        [[say greet.sh now greets by name.]]"#,
    ),
    (
        "Review another",
        "[[say The change does what was asked. Minor: greet.sh:1 could quote $1.\\n\
         VERDICT: approve]]",
    ),
    (
        "Add a farewell",
        "[[write bye.sh echo Goodbye]] [[say Added bye.sh.]]",
    ),
    (
        "Start a list",
        "[[write AUTHORS The greeters]] [[say Started AUTHORS.]]",
    ),
    (
        "Record the version",
        "[[write VERSION 1.0]] [[say It is 1.0.]]",
    ),
    (
        "Explain the usage",
        "[[run echo Run greet.sh NAME. >> README.md]] [[say Explained.]]",
    ),
    (
        "Explain the tests",
        "[[run echo Test with test.sh. >> README.md]] [[say Explained.]]",
    ),
    (
        "conflicts with your work",
        "[[run grep -v '^[<=>]' README.md > kept; mv kept README.md]] [[say I kept both lines.]]",
    ),
];

const TEST: &str = r#"#!/bin/sh
got=$(sh greet.sh Ada)
test "$got" = 'Hello, Ada!' || { echo "wanted 'Hello, Ada!', got '$got'"; exit 1; }
"#;

fn main() {
    let world = World::with(&["codex", "pi"]);
    world.write("README.md", "# Greet\n");
    world.write("greet.sh", "echo Hello\n");
    world.write("test.sh", TEST);
    world.sh("chmod +x test.sh && git add . && git commit -qm 'Add a greeting and its test'");
    for (words, answer) in ANSWERS {
        world.model.when(words, answer);
    }

    println!(
        "This runs the real Codex and pi in a scratch repository. Their model is a script on this\n\
         machine, so no account is used, and the answers are canned. Everything else is real."
    );
    tell(&world, &ONE_TICKET);
    println!("\nNow five tickets run side by side. Two of them change the same lines.");
    tell(&world, &FIVE_TICKETS);
    for command in ["git log --format=%s", "cat README.md", "sh greet.sh world"] {
        println!("\n$ {command}\n{}", world.sh(command));
    }
}

fn tell(world: &World, commands: &[&str]) {
    for command in commands {
        println!("\n$ cc-bro {command}");
        let status = world
            .command(command)
            .stdout(std::io::stdout())
            .stderr(std::io::stderr())
            .status()
            .unwrap();
        assert!(status.success(), "the demo failed");
    }
}
