//! `cargo demo`: the whole story, on the real Codex and pi, with no account.

use cc_bro_tests::World;

const STORY: [&str; 7] = [
    "init --allow codex,pi:local --default-worker codex",
    "say greet 'Make greet.sh greet the name that it is given.' --worktree --check ./test.sh --fix 1",
    "show greet --all",
    "diff greet",
    "review greet --by pi:local",
    "merge greet",
    "done greet",
];

fn main() {
    let world = World::with(&["codex", "pi"]);
    world.write("greet.sh", "echo Hello\n");
    world.write("test.sh", "#!/bin/sh\ngot=$(sh greet.sh Ada)\ntest \"$got\" = 'Hello, Ada!' || { echo \"wanted 'Hello, Ada!', got '$got'\"; exit 1; }\n");
    world.sh("chmod +x test.sh && git add . && git commit -qm 'Add a greeting and its test'");
    world.model.when(
        "Make greet.sh",
        r#"[[run echo "echo Hello, \$1" > greet.sh]] [[say It now greets by name.]]"#,
    );
    world.model.when("The check", r#"[[note I missed the exclamation mark.]] [[run echo "echo Hello, \$1!" > greet.sh]] [[say greet.sh now greets by name.]]"#);
    world.model.when(
        "Review another",
        "[[say The change does what was asked. Minor: greet.sh:1 could quote $1.\\nVERDICT: approve]]",
    );

    println!(
        "This runs the real Codex and pi in a scratch repository. Their model is a script on this machine,"
    );
    println!("so no account is used, and the answers are canned. Everything else is real.");
    for command in STORY {
        println!("\n$ cc-bro {command}");
        let status = world
            .command(command)
            .stdout(std::io::stdout())
            .stderr(std::io::stderr())
            .status()
            .unwrap();
        assert!(status.success(), "the demo failed");
    }
    println!("\n$ sh greet.sh world\n{}", world.sh("sh greet.sh world"));
}
