//! The Antigravity CLI's stream-json mode, in the shapes that its users have recorded.

use serde_json::{Value, json};

use crate::mind::{self, Act};
use crate::{die, flags, is};

const MODELS: [&str; 5] = [
    "gemini-3.8-flash-low",
    "gemini-3.8-flash-medium",
    "gemini-3.8-flash-high",
    "claude-sonnet-4-6",
    "gpt-oss-120b-medium",
];

pub fn main(words: &[&str]) {
    assert_eq!(
        std::env::var("AGY_CLI_DISABLE_AUTO_UPDATE").as_deref(),
        Ok("true")
    );
    match words {
        ["--version"] => println!("{}", if is("old") { "1.4.2" } else { "1.5.9" }),
        ["models"] if is("signed-out") => die(1, "Please sign in"),
        ["models"] => {
            println!("Fetching models");
            for id in MODELS {
                println!("{id}\tA label");
            }
        }
        ["-p", "/model", "--output-format", "json"] => {
            assert!(!is("signed-out"), "this would open a browser");
            let model = json!({"id": MODELS[1], "label": "Flash", "effort": "medium"});
            println!("{}", json!({"command": {"data": model}}));
        }
        _ => stream(words),
    }
}

fn early_failure(error: &str) -> ! {
    let result = json!({
        "conversation_id": "",
        "status": "ERROR",
        "response": "",
        "error": error,
        "finished_reason": "error",
    });
    println!("{}", json!({"event": "result", "result": result}));
    die(1, error)
}

#[derive(Default)]
struct Process {
    id: String,
    index: u64,
    /// These two last for the life of the process.
    denied: Vec<Value>,
    old_error: bool,
    response: String,
}

impl Process {
    fn step(&self, kind: &str, state: &str, mut fields: Value) {
        fields["conversation_id"] = json!(self.id);
        fields["step_index"] = json!(self.index);
        fields["step_type"] = json!(kind);
        fields["state"] = json!(state);
        println!("{}", json!({"event": "step_update", "step_update": fields}));
    }

    fn say(&mut self, text: &str) {
        self.index += 2;
        self.response += &format!("{text}\n");
        self.step("agent_response", "ACTIVE", json!({"text_delta": text}));
        let usage = json!({
            "input_tokens": 60,
            "output_tokens": 10,
            "thinking_tokens": 2,
            "cache_read_tokens": 40,
        });
        self.step(
            "agent_response",
            "DONE",
            json!({"text_delta": "\n", "usage": usage}),
        );
    }

    fn tool(&self, state: &str, command: &str, mut info: Value) {
        info["parameters"] = json!({"CommandLine": command});
        self.step(
            "tool",
            state,
            json!({"tool_name": "run_command", "tool_info": info}),
        );
    }

    /// Returns whether the turn goes on.
    fn show(&mut self, act: Act, result: &mut Value) -> bool {
        let problem = |message: &str| json!({"error": {"type": "TOOL_ERROR", "message": message}});
        match act {
            Act::Narrate(text) => self.say(text),
            Act::ToolBegins(command) => {
                self.index += 1;
                self.tool("ACTIVE", command, json!({}));
            }
            Act::ToolEnds(command, None) => {
                self.tool("ERROR", command, problem("permission check failed"))
            }
            Act::ToolEnds(command, _) if is("no-sandbox") => self.tool(
                "ERROR",
                command,
                problem("sandbox: user namespaces are disabled"),
            ),
            Act::ToolEnds(command, output) => self.tool("DONE", command, json!({"output": output})),
            Act::Fault(fault) => {
                self.fault(fault, result);
                return false;
            }
        }
        true
    }

    fn fault(&mut self, fault: &str, result: &mut Value) {
        self.index += 1;
        match fault {
            "soft-denial" => {
                self.tool("DONE", "make deploy", json!({}));
                self.denied = vec![json!({"action": "command", "display_name": "Bash"})];
            }
            "refused-sub-agent" => {
                self.step("subagent", "DONE", json!({}));
                self.say("I will report when it has finished.");
                self.denied = vec![json!({"action": "command", "display_name": "Bash"})];
            }
            "timeout" => result["finished_reason"] = json!("print_timeout"),
            "canceled" => result["status"] = json!("CANCELED"),
            // As after an error in an earlier process.
            "stale-error" => {
                self.say("fine");
                self.old_error = true;
            }
            _ => {
                self.step("error_message", "DONE", json!({}));
                let error = if fault == "quota" {
                    "Individual quota reached. Resets in 167h59m3s."
                } else {
                    "the model failed"
                };
                result["status"] = json!("ERROR");
                result["error"] = json!(error);
            }
        }
    }
}

fn stream(words: &[&str]) {
    let switches = [
        "--disable-slash-commands",
        "--sandbox",
        "--dangerously-skip-permissions",
    ];
    let options = [
        "--input-format",
        "--output-format",
        "--add-dir",
        "--mode",
        "--settings",
        "--model",
        "--effort",
        "--conversation",
    ];
    let flags = flags(words, &switches, &options, "flags provided but not defined");
    assert_eq!(
        [
            flags["--input-format"],
            flags["--output-format"],
            flags["--disable-slash-commands"]
        ],
        ["stream-json", "stream-json", ""]
    );
    assert_eq!(
        std::path::Path::new(flags["--add-dir"]),
        std::env::current_dir().unwrap()
    );
    let settings: Value = flags
        .get("--settings")
        .map_or(Value::Null, |json| json.parse().unwrap());
    let may_write = !settings["permissions"]["deny"]
        .to_string()
        .contains("write_file(*)");
    if flags
        .get("--model")
        .is_some_and(|id| !MODELS.contains(id) || flags.contains_key("--effort"))
    {
        early_failure("invalid model selection");
    }
    let flaky = mind::state_dir().join("flaky");
    if std::fs::remove_file(flaky).is_ok() {
        early_failure("Eligibility check failed: 503");
    }
    if is("signed-out") {
        early_failure("authentication failed or timed out");
    }
    let mut process = Process::default();
    for line in std::io::stdin().lines() {
        let message: Value = line.unwrap().parse().unwrap();
        assert_eq!(message["event"], "user");
        if process.id.is_empty() {
            process.id = flags
                .get("--conversation")
                .filter(|id| mind::knows(id))
                .map_or_else(mind::begin, ToString::to_string);
            println!(
                "{}",
                json!({"event": "init", "conversation_id": process.id, "init": {"tools": []}})
            );
        }
        let lifetime =
            json!({"input_tokens": 99_999, "output_tokens": 9999, "cache_read_tokens": 0});
        let mut result =
            json!({"conversation_id": process.id, "status": "SUCCESS", "usage": lifetime});
        process.step("user_input", "DONE", json!({}));
        let prompt = message["message"]["content"].as_str().unwrap();
        let answer = mind::think(&process.id.clone(), prompt, may_write, |act| {
            process.show(act, &mut result)
        });
        if let Some(answer) = answer.filter(|answer| !answer.is_empty()) {
            process.say(&answer);
        }
        // A real one repeats all the text. For a huge reply that would only slow the stand-in.
        result["response"] = json!(cc_bro_core::text::head(
            &std::mem::take(&mut process.response),
            10_000
        ));
        if !process.denied.is_empty() {
            result["denied_actions"] = json!(process.denied);
        }
        if process.old_error {
            result["status"] = json!("ERROR");
            result["error"] = json!("an earlier failure");
        }
        println!("{}", json!({"event": "result", "result": result}));
    }
}
