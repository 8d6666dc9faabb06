//! What a person sees.

use cc_bro_tests::World;

fn screens(world: &World, commands: &[&str]) -> String {
    commands
        .iter()
        .map(|command| world.screen(command))
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn a_newcomer_with_nothing_installed() {
    let commands = [
        "ls",
        "init",
        "doctor",
        "init --allow codx",
        "init --allow pi",
        "init --allow codex",
        "say fix hi",
        "sya fix hi",
        "show fix",
        "ls",
        "roster",
    ];
    insta::assert_snapshot!(screens(&World::with(&[]), &commands));
}

#[test]
fn a_newcomer_who_is_signed_out() {
    let world = World::with(&["codex"]);
    world.edit(
        "../home/.codex/config.toml",
        "model_provider = \"scripted\"",
        "",
    );
    insta::assert_snapshot!(screens(
        &world,
        &["init", "init --allow codex", "say fix hi"]
    ));
}

#[test]
fn a_working_day() {
    let world = World::with(&["codex", "pi"]);
    world.model.when(
        "greeting",
        "[[note Adding it.]] [[run echo hello > hello.txt]] [[say Added hello.txt.]]",
    );
    world
        .model
        .when("Review another", "[[say No findings.\\nVERDICT: approve]]");
    world.model.when("break", "[[quota]]");
    let commands = [
        "init --allow codex,pi:local --default-worker codex",
        "roster",
        "roster --worker pi:local --full",
        "say greet 'Add a greeting.' --model gpt-6-lune",
        "say greet 'Add a greeting.' --worktree --check 'test -e hello.txt'",
        "diff gret",
        "diff greet",
        "review greet --by pi:local",
        "say other 'Now break.' --bg",
        "wait other",
        "ls",
        "merge greet",
        "show greet --all",
        "done greet",
        "config get",
        "doctor",
        "shutdown",
    ];
    insta::assert_snapshot!(screens(&world, &commands));
}

#[test]
fn a_terminal_gets_a_choice_of_workers_and_live_steps() {
    let world = World::with(&["agy", "cursor-agent"]);
    assert!(
        world
            .in_terminal("cc-bro init", &[("cursor-agent", " \r")])
            .contains("allows agy")
    );
    let shown = world.in_terminal(
        "cc-bro say t '[[sleep 0.3]] [[run sleep 1.2]] [[say finished]]'",
        &[],
    );
    assert!(
        ["1s", "✓ run_command: sleep 1.2", "finished\r\n", "\x1b[2m"]
            .iter()
            .all(|part| shown.contains(part)),
        "{shown:?}"
    );
    assert!(
        world.in_terminal("cc-bro ls", &[]).contains("\x1b[32m")
            && !world
                .in_terminal("NO_COLOR=1 cc-bro ls", &[])
                .contains('\x1b')
    );
}

#[test]
fn control_sequences_from_a_worker_are_harmless() {
    let world = World::allowing("agy");
    let hostile = "a\x1b]0;title\x07\x1b[2J\u{9b}31m\rb";
    world.write(
        "../prompt",
        format!("{hostile} [[run printf '{hostile}' | tee x '{hostile}']] [[say {hostile}]]"),
    );
    for command in [
        "say t --file ../prompt",
        "show t --all",
        "ls",
        "show t --all --json",
        "diff t",
    ] {
        let shown = world
            .in_terminal(&format!("NO_COLOR=1 cc-bro {command} 2>/dev/null"), &[])
            .replace("\r\n", "");
        assert!(
            shown.ends_with("[exit 0]")
                && !shown.contains(|letter: char| letter.is_control() && letter != '\t'),
            "{command}: {shown:?}"
        );
    }
    assert_eq!(world.reply("wait t"), hostile);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let world = World::allowing("agy");
    let say = "{ cc-bro say t '[[big 1000000]]'; echo $? >&2; } 2>../errors";
    assert_eq!(
        world.sh(&format!("{say} | head -c 4; cat ../errors")),
        "word0"
    );
}

#[test]
fn completions_load_in_bash() {
    assert_eq!(
        World::with(&[]).sh(
            "cc-bro completions bash > ../c; bash -c '. ../c; complete -p cc-bro' | grep -c _cc"
        ),
        "1"
    );
}
