//! The Cursor CLI's print mode, in the shapes that its users have recorded.

use serde_json::{Value, json};

use crate::mind::{self, Act};
use crate::{die, flags, is};

/// About 250 variants, with the irregular ones.
fn models() -> Vec<String> {
    let irregular = [
        "auto",
        "composer-2.5",
        "gpt-5.5-high",
        "gpt-5.5-extra-high",
        "claude-4.6-opus-high-thinking",
    ];
    let mut ids: Vec<String> = irregular
        .iter()
        .chain(&["gpt-5.3-codex-low", "gpt-5.3-codex", "gpt-5.3-codex-high"])
        .map(ToString::to_string)
        .collect();
    for family in 1..=40 {
        ids.extend(["low", "medium", "high"].iter().flat_map(|effort| {
            ["", "-fast"].map(|speed| format!("acme-{family}-{effort}{speed}"))
        }));
    }
    ids
}

pub fn main(words: &[&str]) {
    match words {
        ["--version"] => println!("2026.10.05-0a1b2c3"),
        _ if is("signed-out") => die(
            1,
            "Error: Authentication required. Please run 'agent login' first.",
        ),
        ["models"] => {
            println!("Available models\n");
            println!("\x1b[36mauto\x1b[39m \x1b[2m- Auto\x1b[22m (current, default)");
            println!("composer-2.5");
            for id in &models()[2..] {
                println!("{id} - A  label\u{200b} (NO ZDR)");
            }
            println!("\nTip: use --model <id> to switch.");
        }
        _ => print_mode(words),
    }
}

fn complaint(fault: &str) -> &'static str {
    match fault {
        "quota" => "ActionRequiredError: You've hit your usage limit. It resets on 2/14/2027.",
        "free-plan" => "ActionRequiredError: Named models unavailable on the free plan",
        "policy" => "Your administrator has disabled headless use",
        "keychain" => "Error: Your macOS login keychain is locked",
        "old" => "error: unknown option '--trust'",
        "model" => "Cannot use this model: x. Available models: auto",
        "expired" => "Error: Authentication required",
        _ => "RetriableError: Connection lost",
    }
}

/// Starting rewrites the configuration, which fails if another process is doing the same.
fn rewrite_configuration() {
    let claim = mind::state_dir().join("starting");
    let lock = std::fs::File::create(claim).unwrap();
    if lock.try_lock().is_err() || std::fs::remove_file(mind::state_dir().join("flaky")).is_ok() {
        die(
            1,
            "Error: ENOENT: no such file or directory, \
             rename 'cli-config.json.tmp' -> 'cli-config.json'",
        );
    }
    if is("slow-start") {
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
}

fn print_mode(words: &[&str]) {
    let options = [
        "--output-format",
        "--workspace",
        "--sandbox",
        "--mode",
        "--model",
        "--resume",
    ];
    let flags = flags(
        words,
        &["--print", "--trust", "--force"],
        &options,
        "error: unknown option",
    );
    assert_eq!(
        [flags["--print"], flags["--trust"], flags["--output-format"]],
        ["", "", "stream-json"]
    );
    assert_eq!(
        ["--force", "--sandbox", "--mode"]
            .iter()
            .filter(|flag| flags.contains_key(*flag))
            .count(),
        1
    );
    if flags.contains_key("--sandbox") && is("no-sandbox") {
        die(
            1,
            "Error: Sandbox mode is enabled but not available on this system.",
        );
    }
    if flags
        .get("--model")
        .is_some_and(|id| !id.contains('[') && !models().contains(&(*id).to_owned()))
    {
        die(1, complaint("model"));
    }
    rewrite_configuration();
    let prompt = std::io::read_to_string(std::io::stdin()).unwrap();
    // An unknown ID opens an empty chat under that same ID.
    let id = flags
        .get("--resume")
        .map_or_else(mind::begin, ToString::to_string);
    let chat = mind::state_dir().join(format!(
        "../.cursor/chats/{:x}/{id}",
        md5::compute(flags["--workspace"])
    ));
    std::fs::create_dir_all(&chat)
        .and_then(|()| std::fs::write(chat.join("store.db"), ""))
        .unwrap();

    let emit = |kind: &str, subtype: &str, mut fields: Value| {
        fields["type"] = json!(kind);
        fields["subtype"] = json!(subtype);
        fields["session_id"] = json!(id);
        println!("{fields}");
    };
    let message = |role: &str, text: &str| {
        emit(
            role,
            "",
            json!({"message": {"role": role, "content": [{"type": "text", "text": text}]}}),
        )
    };
    let tool = |subtype, call: Value| {
        emit(
            "tool_call",
            subtype,
            json!({
                "call_id": "call-a\nfc_b",
                "tool_call": {"hookAdditionalContexts": [], "shellToolCall": call},
            }),
        );
    };
    emit(
        "system",
        "init",
        json!({"model": "A display name", "permissionMode": "default"}),
    );
    message("user", &prompt);
    emit("thinking", "delta", json!({"text": "Thinking"}));
    let mut glued = String::new();
    let mut lingers = false;
    let answer = mind::think(&id, &prompt, !flags.contains_key("--mode"), |act| {
        match act {
            Act::Narrate(text) => {
                glued += text;
                message("assistant", text);
            }
            Act::ToolBegins(command) => tool("started", json!({"args": {"command": command}})),
            Act::ToolEnds(command, None) => tool(
                "completed",
                json!({"result": {"rejected": {"command": command, "reason": ""}}}),
            ),
            Act::ToolEnds(_, output) => tool(
                "completed",
                json!({"result": {"success": {"stdout": output}, "isBackground": false}}),
            ),
            Act::Fault("linger") => lingers = true,
            Act::Fault("reconnect") => emit("connection", "reconnecting", json!({"attempt": 1})),
            Act::Fault(fault) => die(1, complaint(fault)),
        }
        true
    });
    let answer = answer.unwrap_or_default();
    message("assistant", &answer);
    let usage = json!({
        "inputTokens": 50,
        "outputTokens": 10,
        "cacheReadTokens": 40,
        "cacheWriteTokens": 10,
    });
    emit(
        "result",
        "success",
        json!({"is_error": false, "result": glued + &answer, "usage": usage}),
    );
    if lingers {
        std::process::Command::new("sleep")
            .arg("987")
            .status()
            .unwrap();
    }
}
