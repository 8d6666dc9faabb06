//! Passing on the CLI's permission prompts, and the questions of its `AskUserQuestion` tool.

use cc_bro_core::transport::{Answer, Live, Question, Result, json};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) const QUESTION_TOOL: &str = "AskUserQuestion";

/// What the CLI asks of its host.
#[derive(Debug, Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(crate) enum HostRequest {
    CanUseTool(ToolRequest),
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub(crate) struct ToolRequest {
    tool_name: String,
    input: Map<String, Value>,
    pub tool_use_id: String,
}

#[derive(Debug, Serialize)]
#[serde(
    tag = "behavior",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
pub(crate) enum Decision {
    Allow { updated_input: Map<String, Value> },
    Deny { message: &'static str },
}

#[derive(Deserialize)]
struct Asked {
    question: String,
    #[serde(default)]
    options: Vec<Offered>,
}

#[derive(Deserialize)]
struct Offered {
    label: String,
}

pub(crate) async fn decide(request: &ToolRequest, live: &mut Live) -> Result<Decision> {
    let mut input = request.input.clone();
    if request.tool_name == QUESTION_TOOL {
        let questions = input.get("questions").unwrap_or(&Value::Null);
        // Those that were denied are left out, and core has recorded them.
        let answers = ask_each(json::decode(questions)?, live).await;
        input.insert("answers".into(), answers.into());
    } else if live.ask(permission(request)).await != Answer::Allow {
        return Ok(Decision::Deny {
            message: "The user did not allow this.",
        });
    }
    Ok(Decision::Allow {
        updated_input: input,
    })
}

fn permission(request: &ToolRequest) -> Question {
    let field = |name| request.input.get(name).and_then(Value::as_str);
    let tool = &request.tool_name;
    let is_unsandboxed = request.input.get("dangerouslyDisableSandbox") == Some(&true.into());
    Question::permission(
        match (tool.as_str(), field("command"), field("file_path")) {
            ("Bash", Some(command), _) if is_unsandboxed => {
                format!("Run outside the sandbox: {command}")
            }
            ("Bash", Some(command), _) => format!("Run: {command}"),
            ("Read" | "Write" | "Edit", _, Some(path)) => format!("{tool}: {path}"),
            _ => format!("Use {tool}: {}", Value::Object(request.input.clone())),
        },
    )
}

async fn ask_each(questions: Vec<Asked>, live: &mut Live) -> Map<String, Value> {
    let mut answers = Map::new();
    for asked in questions {
        let options = asked.options.into_iter().map(|option| option.label);
        if let Answer::Text(text) = live.ask(Question::choice(&asked.question, options)).await {
            answers.insert(asked.question, text.into());
        }
    }
    answers
}
