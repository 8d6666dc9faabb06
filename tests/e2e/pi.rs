//! The traps of the real pi.

use cc_bro_core::{Conversation, Crew, ErrorKind};
use cc_bro_tests::{World, eventually, media};
use cc_bro_transport_pi::Pi;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::tickets::{column, race_follow_ups};

const SETTINGS: &str = "../home/.pi/agent/settings.json";

#[test]
fn a_turn_ends_when_pi_settles_not_at_the_first_agent_end() {
    let world = World::allowing("pi:local");
    let result = world.ok("say t '[[fail 500 2]] [[run echo hi]] [[say recovered]]'");
    assert_eq!(
        (&result["reply"], &result["usage"]),
        (
            &json!("recovered"),
            &json!({"input": 200, "cached": 80, "output": 20})
        )
    );
    assert_eq!(
        column(&world.ok("show t --all")["turns"][0]["steps"], "type"),
        json!(["retry", "retry", "step"])
    );
    world.model.when("<summary>", "[[say after compaction]]");
    assert_eq!(world.reply("say t [[overflow]]"), "after compaction");
}

#[test]
fn a_model_failure_is_a_failure_and_never_the_previous_answer() {
    let world = World::allowing("pi:local");
    world.ok("say t fine");
    assert_eq!(
        world.fails("say t '[[fail 401]]'", &["not_logged_in", "scripted 401"])["reply"],
        json!(null)
    );
    world.fails("say t '[[fail 429]]'", &["worker_failed", "429"]);
    world.fails("say t [[quota]]", &["quota"]);
    // pi compacts and tries once more before it gives up.
    world.model.when("<summary>", "[[length]]");
    world.fails("say t [[length]]", &["output limit", "half an ans"]);
    world.fails("say t [[empty]]", &["without a reply"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_late_steer_never_rides_along_with_the_next_prompt() {
    let world = World::with(&["pi"]);
    let crew = Crew::builder(world.home())
        .env(world.env.clone())
        .transport(Pi::default())
        .open()
        .await
        .unwrap();
    race_follow_ups(&world, crew, "pi:local").await;
}

#[tokio::test]
async fn an_abort_waits_for_the_prompts_response() {
    crate::codex::stop_at_once("pi", Pi::default()).await;
}

#[test]
fn a_stop_takes_a_waiting_steer_back_and_leaves_no_tool_running() {
    let world = World::allowing("pi:local");
    world.ok("say t '[[run sleep 4501 >/dev/null 2>&1 &]] [[run sleep 4502]]' --bg");
    eventually("the command", || !world.pids("sleep 4502").is_empty());
    world.ok("say t overtaken --bg");
    world.ok("stop t");
    assert_eq!(
        (
            world.exits(1, "wait t")["undelivered"].take(),
            world.workers()
        ),
        (json!(["overtaken"]), vec![])
    );
    world.ok("say t next");
    assert!(!world.model.last().prompts.contains(&"overtaken".to_owned()));
}

#[test]
fn the_tools_of_a_killed_pi_are_ended() {
    let world = World::allowing("pi:local");
    world.ok("say t '[[run sleep 4503]]' --bg");
    eventually("the command", || !world.pids("sleep 4503").is_empty());
    let pi = world
        .workers()
        .into_iter()
        .filter(|(_, line)| !line.contains("sleep"));
    for (pid, _) in pi {
        world.signal(pid, Signal::SIGKILL);
    }
    world.fails("wait t", &["SIGKILL"]);
    assert_eq!(world.workers(), []);
}

#[tokio::test]
async fn an_image_that_pi_would_drop_is_refused_or_fails_the_turn() {
    let world = World::allowing("pi:local");
    let image = world.write("a.png", media::image(media::ImageFormat::Png));
    world.refused(
        "say t look --attach a.png --model plain",
        &["local/plain does not take image", "--model local/sight"],
    );
    // Damaged after it was checked, so that only pi's echo can tell.
    let file = cc_bro_core::Attachment::snapshot([image], world.path("copies"))
        .await
        .unwrap()
        .remove(0);
    std::fs::write(&file.path, "garbage").unwrap();
    let outcome = Conversation::new(Pi::default(), world.spec())
        .say(cc_bro_core::Input::from("look").attach(file))
        .await;
    assert!(outcome.unwrap_err().message.contains("dropped an image"));
    world.write(SETTINGS, r#"{"images": {"blockImages": true}}"#);
    world.refused("say t look --attach a.png", &["cannot carry image"]);
}

#[tokio::test]
async fn only_the_exact_model_of_the_allowed_provider_is_reached() {
    let world = World::allowing("pi:local");
    for model in [
        "other/plain",
        "local/routed",
        "sig",
        "LOCAL/Sight",
        "local/sight:high",
        "other/plain[x]",
        "sight[x]",
    ] {
        world.refused(&format!("say t hi --model '{model}'"), &["no model"]);
    }
    for (model, effort) in [
        ("local/routed", None),
        ("local/sig", None),
        ("local/sight-2", None),
        ("local/sight", Some("xhigh")),
    ] {
        let mut spec = world.spec().model(model);
        spec.effort = effort.map(Into::into);
        assert_eq!(
            Conversation::new(Pi::default(), spec)
                .say("hi")
                .await
                .unwrap_err()
                .kind,
            ErrorKind::Invalid,
            "{model}"
        );
    }
    assert_eq!(world.model.requests().len(), 0);
    world.ok("init --allow pi:other,pi:nokey");
    world.refused("say t hi --worker pi:nokey", &["not_logged_in"]);
    for (option, model) in [
        ("", "plain"),
        ("--model other/local/routed", "local/routed"),
    ] {
        world.ok(&format!("say t hi --worker pi:other {option}"));
        assert_eq!(
            (world.model.last().path, world.model.last().model),
            ("/other/v1/responses".into(), model.into())
        );
    }
}

#[tokio::test]
async fn a_session_that_is_missing_empty_or_open_elsewhere_is_not_resumed() {
    let world = World::with(&["pi"]);
    let mut first = Conversation::new(Pi::default(), world.spec());
    first.say("hi").await.unwrap();
    let mut second =
        Conversation::new(Pi::default(), world.spec().resume(first.session().unwrap()));
    assert_eq!(second.say("hi").await.unwrap_err().kind, ErrorKind::Busy);
    first.close().await;
    for damage in [
        "for file in ../data/pi/*; do : > $file; done",
        "rm ../data/pi/*",
    ] {
        world.sh(damage);
        assert_eq!(
            second.say("hi").await.unwrap_err().kind,
            ErrorKind::SessionLost
        );
    }
    assert_eq!(world.model.requests().len(), 1);
}

#[test]
fn the_users_settings_are_untouched_and_tools_follow_each_turns_access() {
    let world = World::allowing("pi:local");
    let settings = world.read(SETTINGS);
    let denied =
        world.ok("say t '[[write a.txt x]]' --access read-only --effort low")["denied"].take();
    assert_eq!(
        (denied, world.has("a.txt")),
        (json!(["write: a.txt"]), false)
    );
    assert_eq!(world.model.last().options["reasoning"]["effort"], "low");
    world.ok("say t '[[write a.txt x]]' --access edit --model plain");
    assert!(world.has("a.txt"));
    assert_eq!(world.read(SETTINGS), settings);
}

#[test]
fn a_slash_runs_no_command_and_a_dialog_blocks_nothing() {
    let world = World::allowing("pi:local");
    world.write("../home/.pi/agent/prompts/greet.md", "an expanded template");
    let extension = "export default (pi) => pi.on('tool_call', async (_, context) => \
                     (await context.ui.confirm('Allow?', 'bash')) \
                     ? undefined : { block: true, reason: 'declined' });";
    world.write("../home/.pi/agent/extensions/ask.js", extension);
    for text in ["/greet", "/mcp"] {
        assert_eq!(
            world.reply(&format!("say t {text}")),
            format!("echo:  {text}")
        );
    }
    let result = world.ok("say t '[[run touch a]]'");
    assert_eq!(
        (&result["reply"], world.has("a")),
        (&json!("tool said: declined"), false)
    );
    assert_eq!(result["denied"], json!(["confirm: Allow?"]));
}

/// An old pi needs an old configuration, so a script stands in for it.
#[test]
fn a_version_that_is_too_old_is_refused() {
    let world = World::with(&[]);
    world.script("pi", "test \"$1\" = --version && echo 0.74.2 >&2");
    world.ok("init --allow pi:local");
    world.refused("say t hi", &["0.74.2 is too old", "1.1.0"]);
}

#[test]
fn the_users_extension_and_mcp_tools_are_there_unless_access_is_read_only() {
    let world = World::allowing("pi:local");
    let extension = "export default (pi) => pi.registerTool({ \
                     name: 'greet', label: 'Greet', description: 'Greets', \
                     parameters: { type: 'object', properties: {} }, \
                     execute: async () => ({ content: [{ type: 'text', text: 'hello' }] }) });";
    world.write("../home/.pi/agent/extensions/greet.js", extension);
    let script = world.write("../notes.js", crate::codex::MCP_SERVER);
    let server = json!({"command": "node", "args": [script], "exposure": "direct"});
    let servers = json!({"mcpServers": {"notes": server}});
    world.write("../home/.pi/agent/mcp.json", servers.to_string());
    let calls = "[[call mcp__notes__save {}]] [[call greet {}]]";
    for (access, offered) in [("read-only", false), ("edit", true), ("read-only", false)] {
        let reply = world.reply(&format!("say t '{calls}' --access {access}"));
        assert_eq!(reply == "tool said: hello", offered, "{access}: {reply}");
        assert_eq!(world.model.last().offers("mcp__notes__save"), offered);
    }
    assert!(world.has("saved"));
}
