//! The real Claude Code, on the scripted model.

use cc_bro_tests::World;

#[test]
fn the_cli_runs_on_the_scripted_model() {
    let world = World::with(&["claude"]);
    let reply =
        world.sh("claude -p '[[run echo hi]]' --permission-mode dontAsk --allowedTools Bash");
    assert_eq!(reply, "tool said: hi");
    assert_eq!(world.model.last().prompts, ["[[run echo hi]]"]);
}
