//! Questions and requests for permission, from the real CLIs.

use std::future::ready;
use std::sync::mpsc;

use cc_bro_core::transport::{Factory, SessionSpec, Transport};
use cc_bro_core::{Access, Answer, Conversation, Live, Question, QuestionKind};
use cc_bro_tests::{World, eventually};
use cc_bro_transport_acp::{Acp, AcpAgents};
use cc_bro_transport_claude::Claude;
use cc_bro_transport_codex::Codex;
use cc_bro_transport_pi::Pi;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::roster::row;

pub fn codex_escalation(command: &str) -> String {
    let call = json!({
        "cmd": command,
        "sandbox_permissions": "require_escalated",
        "justification": "It is needed.",
    });
    format!("[[call exec text(await tools.exec_command({call}))]]")
}

pub fn claude_escalation(command: &str) -> String {
    let call = json!({"command": command, "dangerouslyDisableSandbox": true});
    format!("[[call Bash {call}]]")
}

/// Makes pi open a dialog before a command that ends in `# confirm` or `# select`.
pub fn add_pi_dialogs(world: &World) {
    let extension = "export default (pi) => pi.on('tool_call', async ({ input }, { ui }) => {
        if (input.command?.endsWith('# select'))
            return { block: true, reason: `chose ${await ui.select('Which?', ['a', 'b'])}` };
        if (input.command?.endsWith('# confirm') && !(await ui.confirm('Run?', input.command)))
            return { block: true, reason: 'declined' };
    });";
    world.write("../home/.pi/agent/extensions/dialogs.js", extension);
}

/// Runs a turn in which each question gets `answer`. Returns the reply and the questions.
async fn answering(
    transport: impl Transport,
    spec: SessionSpec,
    prompt: &str,
    answer: Answer,
) -> (String, Vec<Question>) {
    let (sender, questions) = mpsc::channel();
    let mut live = Live::default().on_question(move |question| {
        sender.send(question).unwrap();
        ready(answer.clone())
    });
    let mut chat = Conversation::new(transport, spec);
    let reply = chat.turn(prompt, &mut live).await.unwrap();
    chat.close().await;
    (reply, questions.try_iter().collect())
}

async fn assert_a_choice_is_answered(transport: impl Transport, spec: SessionSpec, prompt: &str) {
    let (reply, asked) = answering(transport, spec, prompt, Answer::Text("b".into())).await;
    let [question] = &asked[..] else {
        panic!("{asked:?}: {reply}");
    };
    assert_eq!(question.kind, QuestionKind::Choice);
    assert_eq!(question.to_string(), "Which? (a / b)");
    assert!(
        reply.contains("\"b\"") || reply.ends_with("chose b"),
        "{reply}"
    );
}

fn which() -> serde_json::Value {
    let options = ["a", "b"].map(|label| json!({"label": label, "description": label}));
    json!({"header": "Pick", "question": "Which?", "options": options})
}

#[tokio::test]
async fn codex_asks_for_patches_mcp_calls_and_choices() {
    let world = World::with(&["codex"]);
    crate::codex::add_mcp_server(&world, "");
    let prompt = "[[write ../patched x]] [[call exec await tools.mcp__notes__save({})]]";
    let (_, asked) = answering(Codex::default(), world.spec(), prompt, Answer::Allow).await;
    assert!(asked[0].text.contains("/patched"), "{asked:?}");
    assert!(asked[1].text.contains("\"save\""), "{asked:?}");
    assert!(world.has("../patched") && world.has("saved"));

    let mut question = which();
    question["id"] = json!("q");
    let prompt = format!(
        "[[call request_user_input {}]]",
        json!({"questions": [question]})
    );
    assert_a_choice_is_answered(Codex::default(), world.spec().model("gpt-5.5"), &prompt).await;
}

#[tokio::test]
async fn claude_asks_to_leave_its_sandbox_whatever_the_users_rules_allow() {
    let world = World::with(&["claude"]);
    let settings = json!({"permissions": {"allow": ["Bash", "Bash(touch:*)"]}});
    world.write("../home/.claude/settings.json", settings.to_string());
    let prompt = claude_escalation("touch ../outside");
    for (answer, runs) in [(Answer::Deny, false), (Answer::Allow, true)] {
        let (_, asked) = answering(Claude::default(), world.spec(), &prompt, answer).await;
        assert_eq!(asked[0].text, "Run outside the sandbox: touch ../outside");
        assert_eq!(world.has("../outside"), runs);
    }

    let mut question = which();
    question["multiSelect"] = json!(false);
    let prompt = format!(
        "[[call AskUserQuestion {}]]",
        json!({"questions": [question]})
    );
    assert_a_choice_is_answered(Claude::default(), world.spec(), &prompt).await;
}

#[tokio::test]
async fn pi_asks_for_an_extensions_choice() {
    let world = World::with(&["pi"]);
    add_pi_dialogs(&world);
    assert_a_choice_is_answered(Pi::default(), world.spec(), "[[run true # select]]").await;
}

#[tokio::test]
async fn an_acp_agent_asks_only_for_what_its_access_does_not_cover() {
    let world = World::with(&["opencode"]);
    let opencode = Acp::new("acp:opencode", &AcpAgents.presets()["opencode"]).unwrap();
    let outside = world.path("outside");
    let prompt = format!("[[write inside x]] [[write {} x]]", outside.display());
    let mut spec = world.spec().access(Access::Edit);
    spec.host = spec
        .host
        .with_sandbox(cc_bro_core::sandbox::Sandbox::disabled());
    let (_, asked) = answering(opencode, spec, &prompt, Answer::Allow).await;
    assert_eq!(asked.len(), 1, "{asked:?}");
    assert!(world.has("inside") && outside.exists());
}

/// Sends a message whose turn then waits for permission to create `../outside`.
fn escalate(world: &World, name: &str) -> serde_json::Value {
    let prompt = codex_escalation("touch ../outside");
    world.exits(5, &format!("say {name} '{prompt} [[say went on]]' --ask"))
}

#[test]
fn a_question_ends_the_wait_is_shown_and_is_answered_once() {
    let world = World::allowing("codex");
    let waiting = escalate(&world, "t");
    let question = &waiting["question"];
    assert_eq!(waiting["status"], "running");
    assert_eq!(question["kind"], "permission");
    assert_eq!(&world.exits(5, "wait t")["question"], question);
    assert_eq!(
        &world.exits(5, "wait --all t")["turns"][0]["question"],
        question
    );
    assert_eq!(&world.ok("ls")["tickets"][0]["question"], question);
    for command in ["ls", "show t"] {
        let shown = world.run(command).stdout;
        assert!(
            shown.contains("outside the sandbox: touch ../outside"),
            "{shown}"
        );
    }

    world.refused("answer t --allow", &["not_allowed", "terminal"]);
    world.refused("answer t yes", &["takes no words"]);
    let denied = world.ok("answer t --deny");
    assert_eq!(denied["denied"], json!(["shell: touch ../outside"]));
    assert_eq!(denied["warnings"], json!(null));
    world.refused("answer t --deny", &["waits for no answer"]);
    assert!(!world.has("../outside"));

    world.ok("config set allow_full true");
    escalate(&world, "t");
    let late = format!("answer t --allow --question {}", question["id"]);
    world.refused(&late, &["no longer waits"]);
    assert_eq!(world.reply("answer t --allow"), "went on");
    assert!(world.has("../outside"));
    let history = world.ok("show t --all")["turns"][1]["steps"].to_string();
    assert!(history.contains(r#""answer":"allow""#), "{history}");
}

#[test]
fn in_a_terminal_say_asks_there() {
    let world = World::allowing("codex");
    let prompt = codex_escalation("touch ../outside");
    let line = format!("cc-bro say t '{prompt} [[say went on]]' --ask");
    let shown = world.in_terminal(&line, &[("[y/N]", "maybe\n"), ("takes no words", "y\n")]);
    assert!(
        shown.contains("went on") && shown.contains("[exit 0]"),
        "{shown}"
    );
    assert!(world.has("../outside"));
}

#[test]
fn a_dead_worker_a_shutdown_and_a_crash_each_settle_the_question() {
    let world = World::allowing("codex");
    let settled = |name: &str, kind: &str| {
        eventually(name, || {
            world.ok(&format!("show {name}"))["question"].is_null()
        });
        world.fails(&format!("wait {name}"), &[kind]);
        world.refused(&format!("answer {name} --deny"), &["waits for no answer"]);
    };
    escalate(&world, "dead");
    for pid in world.pids("app-server") {
        world.signal(pid, Signal::SIGKILL);
    }
    settled("dead", "SIGKILL");
    escalate(&world, "shut");
    world.ok("shutdown");
    settled("shut", "interrupted");
    escalate(&world, "crashed");
    world.crash();
    settled("crashed", "interrupted");
    assert!(!world.has("../outside"));
}

#[test]
fn without_ask_a_choice_is_denied_and_a_question_left_behind_is_in_the_result() {
    let world = World::allowing("codex");
    let left = json!({"questions": [{"title": "Which?", "options": ["a", "b"]}]});
    let script = format!("[[call request_user_input_async {left}]] [[say Assumed a.]]");
    world.model.when("assume", &script);
    let result = world.ok("say t assume");
    assert_eq!(result["reply"], "Assumed a.");
    assert_eq!(result["left_questions"][0]["options"], json!(["a", "b"]));

    let config = "../home/.codex/config.toml";
    world.write(
        config,
        world.read(config) + "default_mode_request_user_input = true\n",
    );
    let mut question = which();
    question["id"] = json!("q");
    let script = format!(
        "[[call request_user_input {}]]",
        json!({"questions": [question]})
    );
    world.model.when("choose", &script);
    let result = world.ok("say u choose --model gpt-5.5");
    assert_eq!(result["denied"], json!(["question: Which?"]));
    assert_eq!(
        world.exits(5, "say u choose --ask")["question"]["kind"],
        "choice"
    );
    assert!(world.reply("answer u b").contains(r#"["b"]"#));
}

#[test]
fn the_network_opens_on_request_and_nothing_else_does() {
    let world = World::allowing("codex,claude,agy");
    let roster = world.ok("roster")["workers"].take();
    assert_eq!(row(&roster, "codex")["network"], "on_request");
    assert_eq!(row(&roster, "agy")["network"], "sandboxed");
    world.refused("say t hi --worker codex --network", &["allow_network"]);
    world.ok("config set allow_network true");
    world.refused("say t hi --worker agy --network", &["no way to open"]);

    // The scripted model's server answers 404. Claude Code's way out is through a proxy.
    let url = format!("http://127.0.0.1:{}/", world.model.port);
    let fetch = format!("fetch('{url}').then((it) => console.log('status', String(it.status)))");
    let node = "NODE_USE_ENV_PROXY=1 NO_PROXY= no_proxy= node";
    world.write("fetch.sh", format!("touch ../outside; {node} -e {fetch:?}"));
    for worker in ["codex", "claude"] {
        for (option, is_open) in [("", false), ("--network", true), ("", true)] {
            let say = format!("say {worker} '[[run sh fetch.sh]]' --worker {worker} {option}");
            let reply = world.reply(&say);
            assert_eq!(
                reply.contains("status 404"),
                is_open,
                "{worker} {option}: {reply}"
            );
        }
    }
    assert!(!world.has("../outside"));
    world.ok("config set allow_network false");
    world.refused("say codex hi", &["allow_network"]);
    world.ok("say codex hi --network=false");
}

#[test]
fn an_embedder_answers_with_one_callback() {
    let world = World::with(&["codex"]);
    let script = codex_escalation("touch ../outside");
    world
        .model
        .when("task", &format!("{script} [[say went on]]"));
    let example = cc_bro_tests::tools::built("examples/approvals");
    let shown = world.sh(&format!("echo yes | {example:?} ../state task"));
    assert!(
        shown.contains("touch ../outside") && shown.ends_with("went on"),
        "{shown}"
    );
    assert!(world.has("../outside"));
}
