//! Questions and requests for permission, from the real CLIs.

use std::future::ready;
use std::sync::mpsc;

use cc_bro_core::transport::{Factory, SessionSpec, Transport};
use cc_bro_core::{Access, Answer, Conversation, Live, Question, QuestionKind};
use cc_bro_tests::World;
use cc_bro_transport_acp::{Acp, AcpAgents};
use cc_bro_transport_claude::Claude;
use cc_bro_transport_codex::Codex;
use cc_bro_transport_pi::Pi;
use serde_json::json;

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
