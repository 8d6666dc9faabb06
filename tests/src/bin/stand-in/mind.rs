//! What the stand-ins have in place of a model: a memory on disk, and the prompt's directives.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use cc_bro_tests::script;
use serde_json::{Value, json};

/// Bytes that are not text, a log line with JSON in it, and an event of a new kind.
const GARBAGE: &[u8] = b"\xff\xfe not JSON\n\nloaded {\"plugins\":0}\n\
                         {\"event\":\"new\",\"type\":\"new\"}\n";

pub fn state_dir() -> PathBuf {
    let dir = Path::new(&std::env::var("HOME").unwrap()).join(".stand-in");
    std::fs::create_dir_all(&dir).unwrap();
    dir
}

pub fn append(file: &Path, record: &Value) {
    let mut file = std::fs::File::options()
        .create(true)
        .append(true)
        .open(file)
        .unwrap();
    file.write_all(format!("{record}\n").as_bytes()).unwrap();
}

/// With `STAND_IN=confining`, `--sandbox` bounds what commands write, as the real CLIs' does.
fn confine_if_asked() {
    use landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};

    static ONCE: std::sync::Once = std::sync::Once::new();
    if crate::is("confining") && std::env::args().any(|arg| arg == "--sandbox") {
        ONCE.call_once(|| {
            let write = AccessFs::from_write(ABI::V2);
            let places = [".".into(), "/dev".into(), state_dir()];
            let ruleset = Ruleset::default().handle_access(write).unwrap().create();
            let ruleset = ruleset
                .unwrap()
                .add_rules(path_beneath_rules(places, write));
            ruleset.unwrap().restrict_self().unwrap();
        });
    }
}

/// Creates a conversation.
pub fn begin() -> String {
    let id = uuid::Uuid::new_v4().to_string();
    std::fs::write(state_dir().join(&id), "").unwrap();
    id
}

pub fn knows(id: &str) -> bool {
    state_dir().join(id).exists()
}

/// What a protocol must show for a directive.
pub enum Act<'a> {
    Narrate(&'a str),
    /// A command begins, and then ends with this output. `None` if it was not allowed to run.
    ToolBegins(&'a str),
    ToolEnds(&'a str, Option<String>),
    /// A fault that only this protocol knows how to show.
    Fault(&'a str),
}

/// Remembers the prompt and plays it.
///
/// Returns the answer, or `None` if `show` ended the turn by returning false.
pub fn think(
    id: &str,
    prompt: &str,
    may_write: bool,
    mut show: impl FnMut(Act) -> bool,
) -> Option<String> {
    let memory = state_dir().join(id);
    let directives = script::directives(prompt);
    let recalls = directives.iter().any(|(verb, _)| *verb == "recall");
    let past = if recalls {
        std::fs::read_to_string(&memory).unwrap_or_default()
    } else {
        String::new()
    };
    let earlier: Vec<String> = past
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    append(&memory, &json!(prompt));
    for (verb, argument) in directives {
        if let Some(answer) = script::answer(verb, argument, &earlier) {
            return Some(answer);
        }
        let run = |command: &str| {
            confine_if_asked();
            let output = Command::new("sh")
                .args(["-c", command])
                .stdin(std::process::Stdio::null())
                .output()
                .unwrap();
            String::from_utf8_lossy(&output.stdout).into_owned()
        };
        let mut tool = |name: &str, act: &dyn Fn() -> String| {
            show(Act::ToolBegins(name)) && show(Act::ToolEnds(name, may_write.then(act)))
        };
        let goes_on = match verb {
            "run" => tool(argument, &|| run(argument)),
            "write" => tool(argument, &|| {
                argument
                    .split_once(' ')
                    .map(|(path, text)| run(&format!("echo '{text}' > {path}")))
                    .unwrap()
            }),
            "steps" => (0..argument.parse().unwrap())
                .all(|step: u32| tool(&format!("step {step}"), &|| "fine".to_owned())),
            "note" => show(Act::Narrate(argument)),
            "sleep" | "freeze" => {
                std::thread::sleep(
                    argument
                        .parse()
                        .map_or(Duration::MAX, Duration::from_secs_f64),
                );
                true
            }
            "garbage" => std::io::stdout().write_all(GARBAGE).is_ok(),
            "half-line" => {
                print!("{{\"event\":\"result\",\"type\":\"result\",\"resu");
                true
            }
            "crash" => crate::die(70, "stand-in crashed"),
            _ => show(Act::Fault(verb)),
        };
        if !goes_on {
            return None;
        }
    }
    Some(format!("echo: {prompt}"))
}
