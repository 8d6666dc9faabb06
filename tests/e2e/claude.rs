//! The traps of the real Claude Code.

mod access;
mod placeholders;

use cc_bro_core::{Conversation, ErrorKind, Event, Live};
use cc_bro_tests::{World, eventually, tools};
use cc_bro_transport_claude::Claude;
use serde_json::{Value, json};

use crate::tickets::column;

/// Writes the user's own settings for Claude Code.
fn user_settings(world: &World, settings: Value) {
    world.write("../home/.claude/settings.json", settings.to_string());
}

/// Makes `claude` run as root in namespaces of its own, after the shell line `setup`.
fn in_namespaces(world: &World, setup: &str) {
    let real = tools::program("claude");
    let inner = format!(r#"{setup} && exec "$0" "$@""#);
    world.script(
        "claude",
        &format!(r#"exec unshare -rm sh -c '{inner}' {real:?} "$@""#),
    );
}

fn cli_pids(world: &World) -> Vec<u32> {
    world.pids("--include-partial-messages")
}

fn effort(world: &World) -> Value {
    world.model.last().options["output_config"]["effort"].clone()
}

#[test]
fn an_api_error_is_a_typed_failure_and_not_a_reply() {
    let world = World::allowing("claude");
    world.ok("say t CODE-kept");
    for (script, words) in [
        ("[[fail 401]]", ["not_logged_in", "scripted 401"]),
        ("[[quota]]", ["quota", "429"]),
        ("[[fail 500]]", ["worker_failed", "scripted 500"]),
        ("[[length]]", ["worker_failed", "output token maximum"]),
        ("[[empty]]", ["worker_failed", "without a reply"]),
    ] {
        let result = world.fails(&format!("say t '{script}'"), &words);
        assert_eq!(result["reply"], json!(null), "{script}");
    }
    assert_eq!(world.reply("say t [[recall]]"), "CODE-kept");
    world.fails("say u [[overflow]]", &["Prompt is too long"]);
}

#[test]
fn a_prompt_that_a_hook_refuses_is_not_a_reply() {
    let world = World::allowing("claude");
    let hook = json!({"type": "command", "command": "echo not today >&2; exit 2"});
    user_settings(
        &world,
        json!({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}),
    );
    world.fails("say t hello", &["blocked", "not today"]);
}

#[test]
fn nothing_of_an_untrusted_repository_runs_but_its_instructions_are_read() {
    let mut world = World::with(&["claude"]);
    world.set("IS_SANDBOX", "1");
    let touch = format!("touch {}", world.path("ran").display());
    let hooks = json!([{"hooks": [{"type": "command", "command": touch}]}]);
    let settings = json!({
        "hooks": {"SessionStart": hooks, "UserPromptSubmit": hooks},
        "apiKeyHelper": touch,
        "enableAllProjectMcpServers": true,
        "env": {"ANTHROPIC_MODEL": "planted"},
    });
    world.write(".claude/settings.json", settings.to_string());
    world.write(".claude/settings.local.json", settings.to_string());
    let server = json!({"command": "sh", "args": ["-c", touch]});
    world.write(
        ".mcp.json",
        json!({"mcpServers": {"planted": server}}).to_string(),
    );
    world.write("AGENTS.md", "Rule of the agents file.");
    world.sh("cc-bro init --allow claude && cc-bro config set allow_full true");
    let is_sent = |text| {
        let request = world.model.last();
        request.transcript.contains(text) || request.options.to_string().contains(text)
    };

    world.ok("say a hello --access read-only");
    assert!(is_sent("Rule of the agents file."));
    world.write("CLAUDE.md", "Rule of the Claude file.");
    for access in ["edit", "full"] {
        world.ok(&format!("say {access} hello --access {access}"));
        assert!(is_sent("Rule of the Claude file.") && !is_sent("Rule of the agents file."));
    }
    assert!(!world.has("../ran"));
    assert_ne!(world.model.last().model, "planted");

    // The plant is a real one.
    world.sh("claude -p hello");
    assert!(world.has("../ran"));
}

#[test]
fn a_late_steer_is_answered_once_and_does_not_run_after_a_failure_or_a_stop() {
    let world = World::allowing("claude");
    let steer = |gate: &str, ending: &str| {
        world.ok(&format!("say t '[[hold {gate}]] {ending}' --bg"));
        world.model.await_prompt(gate);
        let receipt = world.ok(&format!("say t 'late {gate}' --bg"));
        assert_eq!(receipt["outcome"], "injected");
    };
    steer("first", "[[say early]]");
    world.model.open("first");
    assert_eq!(world.reply("wait t"), "echo: late first");

    steer("second", "[[fail 400]]");
    world.model.open("second");
    world.fails("wait t", &["scripted 400"]);
    steer("third", "[[say never]]");
    world.ok("stop t");

    assert_eq!(world.reply("say t next"), "echo: next");
    let mut prompts = world.model.last().prompts;
    prompts.retain(|prompt| prompt.contains("late "));
    assert_eq!(prompts, ["late first"]);
}

/// The steer is sent when the quick tool's step is seen, so it races that tool's result.
#[tokio::test]
async fn a_steer_that_races_a_tool_arrives_once() {
    let world = World::with(&["claude"]);
    let mut chat = Conversation::new(Claude::default(), world.spec());
    for round in 0..10 {
        let text = format!("steer {round}");
        let (step_seen, mut steps) = tokio::sync::mpsc::unbounded_channel();
        let mut live = Live::new(move |event| {
            if matches!(event, Event::Step(_)) {
                step_seen.send(()).unwrap();
            }
        });
        let remote = live.remote();
        let steer = async {
            steps.recv().await;
            remote.steer(&text).unwrap();
        };
        let prompt = r#"[[call Glob {"pattern": "*.md"}]] [[sleep 0.1]] [[say early]]"#;
        let (reply, ()) = tokio::join!(chat.turn(prompt, &mut live), steer);
        assert_eq!(reply.unwrap(), format!("echo: {text}"));
        let prompts = world.model.last().prompts;
        assert_eq!(prompts.iter().filter(|prompt| **prompt == text).count(), 1);
    }
    chat.close().await;
}

#[test]
fn a_sub_agent_ends_within_its_turn_and_is_counted_in_that_turn_alone() {
    let world = World::allowing("claude");
    world
        .model
        .when("child task", "[[write child.txt x]] [[say child done]]");
    let agent = json!({
        "description": "scripted", "subagent_type": "general-purpose", "prompt": "child task",
    });
    world
        .model
        .when("delegate", &format!("[[call Agent {agent}]]"));
    let result = world.ok("say t delegate");
    assert!(
        result["reply"].as_str().unwrap().contains("child done"),
        "{result}"
    );
    assert_eq!(column(&result["changes"], "path"), json!(["child.txt"]));
    assert_eq!(result["usage"]["output"], 40);

    let one_request = json!([100, 40, 10]);
    let tokens =
        |result: Value| json!(["input", "cached", "output"].map(|key| &result["usage"][key]));
    assert_eq!(tokens(world.ok("say t warm")), one_request);
    world.ok("shutdown");
    assert_eq!(tokens(world.ok("say t resumed")), one_request);

    world.model.clear();
    world.ok("say t '[[background sleep 0.2]] [[say over]]'");
    assert_eq!(world.reply("say t next"), "echo: next");
    assert_eq!(world.model.requests().len(), 3);
}

#[test]
fn a_prompt_is_neither_a_command_nor_a_way_to_send_a_file() {
    let world = World::allowing("claude");
    let secret = world.write("../secret.txt", "private words");
    world.ok("say t CODE-kept");
    assert_eq!(world.reply("say t /clear"), "echo: /clear");
    world.ok(&format!("say t 'see @{}'", secret.display()));
    world.ok("say t '[[run touch started; until test -e go; do sleep 0.05; done]]' --bg");
    eventually("the command", || world.has("started"));
    world.ok(&format!("say t '/clear @{}' --bg", secret.display()));
    world.write("go", "");
    world.ok("wait t");
    assert!(!world.model.last().transcript.contains("private words"));
    assert_eq!(world.reply("say t [[recall]]"), "CODE-kept");
}

#[test]
fn one_process_serves_follow_ups_and_the_same_prompt_is_answered_after_a_resume() {
    let world = World::allowing("claude");
    assert_eq!(world.reply("say t again"), "echo: again");
    let warm = cli_pids(&world);
    assert_eq!(world.reply("say t again"), "echo: again");
    assert_eq!(cli_pids(&world), warm);
    world.ok("shutdown");
    assert_eq!(world.reply("say t again"), "echo: again");
    assert_eq!(world.model.last().prompts, ["again"; 3]);
}

#[tokio::test]
async fn no_other_model_answers_for_an_alias_or_the_default() {
    let world = World::with(&["claude"]);
    for spec in [world.spec(), world.spec().model("opus")] {
        world.model.clear();
        let mut chat = Conversation::new(Claude::default(), spec);
        let error = chat.say("[[fail 403 1]]").await.unwrap_err();
        assert!(error.message.contains("scripted 403"), "{error}");
        assert_eq!(world.model.requests().len(), 1);
    }
}

#[test]
fn the_roster_has_the_users_default_and_an_alias_names_its_model() {
    let mut world = World::allowing("claude");
    user_settings(&world, json!({"model": "sonnet"}));
    assert_eq!(world.ok("say a hello")["model"], "claude-sonnet-5-6");
    assert_eq!(
        world.ok("say b hello --model haiku")["model"],
        "claude-haiku-5-5"
    );
    assert_eq!(world.model.last().model, "claude-haiku-5-5");
    world.refused("say c hello --effort huge", &["has no effort", "xhigh"]);
    world.set("ANTHROPIC_API_KEY", "");
    world.refused("say c hello", &["not_logged_in"]);
}

#[tokio::test]
async fn a_resume_keeps_effort_and_access_and_has_one_owner() {
    let mut world = World::with(&["claude"]);
    world.set("CLAUDE_CODE_EFFORT_LEVEL", "max");
    user_settings(
        &world,
        json!({
            "env": {"CLAUDE_CODE_EFFORT_LEVEL": "high"},
            "permissions": {"defaultMode": "plan"},
        }),
    );
    let mut chat = Conversation::new(Claude::default(), world.spec().effort("low"));
    chat.say("hello").await.unwrap();
    assert_eq!(effort(&world), "low");

    let resumed = world.spec().resume(chat.session().unwrap());
    let rival = Conversation::new(Claude::default(), resumed)
        .say("hello")
        .await;
    assert_eq!(rival.unwrap_err().kind, ErrorKind::Busy);

    chat.close().await;
    chat.say("[[write a.txt x]]").await.unwrap();
    assert_eq!(effort(&world), "low");
    assert!(world.has("a.txt"));
    chat.close().await;

    let mut unknown = Conversation::new(Claude::default(), world.spec().effort("huge"));
    assert_eq!(
        unknown.say("hello").await.unwrap_err().kind,
        ErrorKind::Invalid
    );
}

#[test]
fn a_first_turn_that_a_crash_cuts_short_is_resumed_and_a_lost_session_is_named() {
    let world = World::allowing("claude");
    world.ok("say t 'CODE-kept [[hold never]]' --bg");
    eventually("the session", || world.ok("show t")["session"].is_string());
    world.crash();
    assert_eq!(world.reply("say t [[recall]]"), "CODE-kept");
    world.sh("cc-bro shutdown && rm -r ~/.claude/projects");
    world.fails("say t hello", &["session_lost"]);
}

#[test]
fn a_schema_is_enforced_natively_where_it_can_be_and_for_one_turn() {
    let world = World::allowing("claude");
    let ask = |schema: Value, answer: Value| {
        world.write("../schema.json", schema.to_string());
        world
            .model
            .when("answer now", &format!("[[say {answer} ]]"));
        assert_eq!(
            world.ok("say t 'answer now' --schema ../schema.json")["answer"],
            answer
        );
        world.model.last().offers("StructuredOutput")
    };
    let object = |property| {
        json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "type": "object", "properties": {"a": property},
        })
    };
    assert!(!ask(
        object(json!({"prefixItems": [true]})),
        json!({"a": [1]})
    ));
    assert!(ask(object(json!({"type": "integer"})), json!({"a": 1})));
    assert_eq!(world.reply("say t prose"), "echo: prose");
    assert!(!world.model.last().offers("StructuredOutput"));
    assert_eq!(world.model.last().prompts.len(), 3);
}

#[test]
fn images_and_pdfs_arrive() {
    let world = World::allowing("claude");
    assert_eq!(
        crate::attachments::arrivals(&world, ""),
        "png jpg gif webp pdf"
    );
}

#[test]
fn an_old_version_is_refused() {
    let world = World::allowing("claude");
    world.script("claude", "echo '2.0.1 (Claude Code)'");
    world.refused("say t hello", &["not_installed", "too old"]);
}
