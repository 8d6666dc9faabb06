use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::{Access, ErrorKind};

fn definition(changes: Value) -> Value {
    let mut json = json!({
        "command": "my-agent",
        "newArgs": ["--json", "--prompt", "{prompt}"],
        "resumeArgs": ["--json", "--resume", "{session}", "--prompt", "{prompt}"],
        "modelArgs": ["--model", "{model}"],
        "effortArgs": ["--effort", "{effort}"],
        "stdin": "",
        "format": "json",
        "reply": {"path": "reply"},
        "session": {"path": "session_id"}
    });
    json.as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    json
}

fn template(changes: Value) -> Template {
    Template::parse(&definition(changes)).unwrap()
}

fn args(template: &Template, values: Values) -> Vec<String> {
    template.expand(&values).unwrap().args
}

fn prompt(text: &str) -> Values {
    Values {
        prompt: text.into(),
        ..Values::default()
    }
}

fn extract(template: &Template, output: &str) -> Result<Extracted> {
    let mut extractor = template.extractor();
    output
        .split('\n')
        .try_for_each(|line| extractor.feed(line.as_bytes()))?;
    extractor.finish()
}

fn found(reply: &str, session: &str) -> Result<Extracted> {
    Ok(Extracted {
        reply: Some(reply.into()),
        session: Some(session.into()),
        ..Extracted::default()
    })
}

#[test]
fn model_and_effort_are_added_only_when_chosen_and_before_a_double_dash() {
    let chosen = Values {
        model: Some("m".into()),
        session: Some("s".into()),
        ..prompt("hi")
    };
    assert_eq!(
        args(&template(json!({})), prompt("hi")),
        ["--json", "--prompt", "hi"]
    );
    assert_eq!(
        args(&template(json!({})), chosen),
        ["--json", "--resume", "s", "--prompt", "hi", "--model", "m"]
    );
    let dashed = template(json!({"newArgs": ["run", "--", "{prompt}"]}));
    assert_eq!(
        args(
            &dashed,
            Values {
                effort: Some("e".into()),
                ..prompt("-x")
            }
        ),
        ["run", "--effort", "e", "--", "-x"]
    );
}

#[test]
fn a_prompt_gets_a_space_only_where_it_could_act() {
    assert_eq!(args(&template(json!({})), prompt("--help"))[2], " --help");
    assert_eq!(
        args(
            &template(json!({"newArgs": ["--prompt={prompt}"]})),
            prompt("--help")
        ),
        ["--prompt=--help"]
    );
    assert_eq!(args(&template(json!({})), prompt("/init"))[2], "/init");
    assert_eq!(
        args(&template(json!({"guardSlash": true})), prompt("/init"))[2],
        " /init"
    );
}

#[test]
fn other_braces_are_literal() {
    let inline = template(
        json!({"newArgs": [r#"{"a":{"dir":"{cwd}"}}"#, "{print}", "${HOME}{}", "{prompt}"]}),
    );
    let values = Values {
        cwd: "/w".into(),
        ..prompt("x")
    };
    assert_eq!(
        args(&inline, values),
        [r#"{"a":{"dir":"/w"}}"#, "{print}", "${HOME}{}", "x"]
    );
}

#[test]
fn access_levels_add_arguments_and_read_only_is_never_assumed() {
    let levels = template(json!({"access": {"edit": {"args": ["-w"], "env": {"MODE": "w"}}}}));
    let full = levels
        .expand(&Values {
            access: Access::Full,
            ..prompt("x")
        })
        .unwrap();
    assert_eq!(
        (full.args.last().unwrap().as_str(), full.env),
        ("-w", vec![("MODE".into(), "w".into())])
    );
    assert_eq!(
        levels.describe("custom:a").access,
        [Access::Edit, Access::Full]
    );
    assert_eq!(
        levels
            .expand(&Values {
                access: Access::ReadOnly,
                ..prompt("x")
            })
            .unwrap_err()
            .kind,
        ErrorKind::NotAllowed
    );
}

#[test]
fn every_problem_is_reported_by_field_without_the_secret() {
    let error = Template::parse(&definition(json!({
        "command": "my agent",
        "newArgs": ["{promt}", "{session}", "--api-key", "hunter2hunter2"],
        "resumeArgs": ["{prompt}"],
        "env": {"KEY": "sk-abcdefghijklmnopqrstuv", "MAX_TOKENS": "10000"},
        "reply": {"path": "$.[", "wen": {}},
        "session": {"regex": "x"},
        "files": {"../x": ""},
        "actions": {"login": []},
        "modleArgs": []
    })))
    .unwrap_err();
    let mut fields: Vec<_> = error
        .problems
        .iter()
        .map(|problem| problem.field.as_str())
        .collect();
    fields.sort_unstable();
    let expected = "actions.login command env.KEY files.../x modleArgs newArgs newArgs[0] \
                    newArgs[1] newArgs[3] reply.path reply.wen resumeArgs session.path \
                    session.regex";
    assert_eq!(fields.join(" "), expected);
    assert!(
        error.message.contains("did you mean {prompt}?")
            && error.message.contains("did you mean modelArgs?")
    );
    assert!(!error.message.contains("hunter2") && !error.message.contains("sk-abc"));
}

#[test]
fn jsonl_takes_the_latest_event_that_matches() {
    let codex = template(json!({
        "format": "jsonl",
        "reply": {
            "path": "item.text",
            "when": {"type": "item.completed", "item.type": "agent_message"}
        },
        "session": {"path": "thread_id", "when": {"type": "thread.started"}}
    }));
    let output = "\u{feff}{\"type\":\"thread.started\",\"thread_id\":\"t\"}\r\n\r\n\
        {\"type\":\"item.completed\",\"item\":{\"type\":\"agent_message\",\"text\":\"first\"}}\n\
        \x1b[32m{\"type\":\"item.completed\",\
        \"item\":{\"type\":\"agent_message\",\"text\":\"last\"}}\x1b[0m\n\
        {\"type\":\"item.completed\",\"item\":{\"type\":\"reasoning\",\"text\":\"no\"}}";
    assert_eq!(extract(&codex, output), found("last", "t"));
    assert_eq!(
        extract(&codex, "Loading...").unwrap_err().kind,
        ErrorKind::Protocol
    );
}

#[test]
fn a_value_outlasts_any_number_of_later_events_that_lack_it() {
    let nested = template(json!({"format": "jsonl", "reply": {"path": "a.text"}}));
    let output = r#"{"session_id": "s", "a": {"text": "kept"}}"#.to_owned()
        + &"\n{\"a\": {\"text\": null}}".repeat(10_000);
    assert_eq!(extract(&nested, &output), found("kept", "s"));
}

#[test]
fn json_takes_indexes_and_jsonpath() {
    let paths = template(
        json!({"reply": {"path": "$.parts[?@.kind == 'text'].body"}, "session": {"path": "ids.1"}}),
    );
    let output = r#"{
        "ids": [1, 42],
        "parts": [{"kind": "text", "body": "hi"}, {"kind": "tool", "body": "no"}]
    }"#;
    assert_eq!(extract(&paths, output), found("hi", "42"));
    assert_eq!(
        extract(&template(json!({})), r#"{"reply": {"a": 1}}"#)
            .unwrap_err()
            .kind,
        ErrorKind::Protocol
    );
}

#[test]
fn text_takes_the_first_capture_group() {
    let text = template(json!({
        "format": "text",
        "reply": {"regex": "Reply: (.+)"},
        "session": {"regex": "Session: (.+)"}
    }));
    assert_eq!(
        extract(&text, "\x1b[1mSession:\x1b[0m s1\r\n\r\nReply: é done\r\n"),
        found("é done", "s1")
    );
}

#[test]
fn error_and_finished_are_read() {
    let strict = template(
        json!({"error": {"path": "error"}, "finished": {"path": "reason", "equals": "stop"}}),
    );
    let read = |output| {
        extract(&strict, output)
            .map(|it| (it.error, it.cut_short))
            .unwrap()
    };
    assert_eq!(read(r#"{"error": null, "reason": "stop"}"#), (None, None));
    assert_eq!(
        read(r#"{"error": "no", "reason": "tool"}"#),
        (Some("no".into()), Some("tool".into()))
    );
}

#[test]
fn a_text_selector_that_drops_lines_is_told_one_that_keeps_them() {
    let reply = "one\n\ntwo\nthree";
    for (selector, output) in [
        ("Reply: (.+)", format!("Session: s\nReply: {reply}\n")),
        ("^Reply: (.+)$", format!("Reply: {reply}\nSession: s\n")),
        (
            r"(?s)Reply: (.+?)\n\n",
            format!("Reply: {reply}\n\nSession: s"),
        ),
        (r"(.+)\nSession", format!("{reply}\nSession: s\n")),
        (r"^(.+)\s*\z", format!("Session: s\n{reply}\n")),
    ] {
        let with = |reply: Value| {
            template(
                json!({"format": "text", "reply": reply, "session": {"regex": "Session: (.+)"}}),
            )
        };
        let lossy = extract(&with(json!({"regex": selector})), &output).unwrap();
        let warning = lossy.loss.expect(selector);
        let (_, better) = warning.split_once("keeps it: ").expect(&warning);
        let better = with(better.parse().unwrap());
        assert_eq!(extract(&better, &output), found(reply, "s"), "{warning}");
    }
}

#[test]
fn a_text_selector_that_names_its_bounds_drops_nothing() {
    let bounded = template(json!({
        "format": "text",
        "reply": {"regex": r"(?s)Reply: (.+)\nTokens"},
        "session": {"regex": "Session: (.+)"}
    }));
    let output = "Welcome\nReply: a\nb\nTokens: 2\nBye\nSession: s";
    assert_eq!(extract(&bounded, output), found("a\nb", "s"));
}

#[test]
fn a_selector_that_misses_is_told_what_the_output_has() {
    let miss = |changes, output| extract(&template(changes), output).unwrap().miss;
    assert_eq!(
        miss(
            json!({}),
            "{\n\"session_id\": 1, \"parts\": [{\"text\": \"a\"}]\n}"
        )
        .unwrap(),
        "nothing is at `reply`. The output has: session_id, parts.0.text"
    );
    let events = json!({"format": "jsonl", "session": {"path": "id", "when": {"type": "begin"}}});
    assert_eq!(
        miss(
            events,
            "{\"type\": \"start\", \"id\": 1}\n{\"type\": \"end\"}"
        )
        .unwrap(),
        r#"nothing is at `id`. The output has: id, type. `type` is "end", "start""#
    );
    assert_eq!(miss(json!({}), "\n"), None);
}

#[test]
fn a_selector_given_as_a_string_gets_an_example() {
    let error = Template::parse(&definition(json!({"reply": "result"}))).unwrap_err();
    let expected = r#"reply: must be an object, such as {"path":"result"}"#;
    assert!(error.message.ends_with(expected), "{error}");
}

#[test]
fn a_definition_is_confined_only_as_it_declares() {
    use crate::transport::Confinement;

    for (changes, expected) in [
        (json!({}), Confinement::Unconfined),
        (json!({"sandboxed": true}), Confinement::Own),
        (json!({"state": "usual"}), Confinement::UsualPlaces),
        (
            json!({"state": ["~/.a"]}),
            Confinement::State(vec!["~/.a".into()]),
        ),
    ] {
        assert_eq!(template(changes).describe("custom:a").confinement, expected);
    }
    for state in [json!(["relative"]), json!("~/.a")] {
        assert!(Template::parse(&definition(json!({"state": state}))).is_err());
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_text_output_can_be_diagnosed(output in "(R: |S: |[aé \n])*") {
        for regex in ["R: (.*)", "(.+)", r"(a*)\n", "(?s)(a.)S"] {
            let reply = json!({"regex": regex});
            let session = json!({"regex": r"S: (.*)\s?"});
            let text = template(json!({"format": "text", "reply": reply, "session": session}));
            prop_assert!(extract(&text, &output).is_ok());
        }
    }

    #[test]
    fn a_prompt_arrives_unchanged_and_never_as_a_flag(
        text in r#"(\{session\}|\{prompt\}|[-{}$()"'\\ \né😀a])*"#,
    ) {
        let values = Values { session: Some("s".into()), ..prompt(&text) };
        let call = template(json!({"stdin": "{prompt}"})).expand(&values).unwrap();
        let argument = if text.starts_with('-') { format!(" {text}") } else { text.clone() };
        prop_assert_eq!(call.args, ["--json", "--resume", "s", "--prompt", &argument]);
        prop_assert_eq!(call.stdin, text);
    }

    #[test]
    fn dotted_paths_and_jsonpath_find_the_same_latest_reply(
        events in prop::collection::vec((any::<bool>(), ".*"), 0..8),
    ) {
        let mut output = String::new();
        let mut expected = None;
        for (wanted, text) in events {
            output += &format!("{}\n", json!({"a": {"ok": wanted, "b": [text]}}));
            if wanted {
                expected = Some(text);
            }
        }
        for (path, condition) in [("a.b.0", "a.ok"), ("$.a.b[0]", "$.a.ok")] {
            let reply = json!({"path": path, "when": {condition: true}});
            let template = template(json!({"format": "jsonl", "reply": reply}));
            prop_assert_eq!(&extract(&template, &output).unwrap().reply, &expected);
        }
    }
}
