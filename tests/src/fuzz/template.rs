//! Parsing mutants of templates, and reading mutants of output with them.

use cc_bro_core::template::{Template, Values};
use cc_bro_core::transport::Factory;
use cc_bro_transport_template::Templates;
use serde_json::{Value, json};

use super::Case;
use super::mutate::Mutator;

fn template(format: &str, selector: Value) -> Value {
    json!({
        "command": "x",
        "newArgs": ["{prompt}"],
        "resumeArgs": ["{session}", "--", "{prompt}"],
        "format": format,
        "reply": selector,
        "session": selector,
    })
}

/// Any step may refuse its input, so no result is looked at.
fn exercise(json: &Value, output: &[u8]) {
    let Ok(template) = Template::parse(json) else {
        return;
    };
    let _ = template.describe("custom:x");
    let _ = template.expand(&Values::default());
    let mut extractor = template.extractor();
    for line in output.split(|byte| *byte == b'\n') {
        let _ = extractor.feed(line);
    }
    let _ = extractor.finish();
}

pub(super) fn case() -> Case {
    let mut seeds: Vec<Value> = Templates.presets().into_values().collect();
    seeds.push(template("text", json!({"regex": "text\":\"(.+)"})));
    let query = json!({"path": "$..item[?@.text != 'a'].text", "when": {"$.list[-1:]": 1}});
    seeds.push(template("jsonl", query));
    let events = [
        json!({"type": "thread.started", "thread_id": "t", "list": [1]}),
        json!({"type": "item.completed", "item": {"type": "agent_message", "text": "hi"}}),
    ];
    let mutator = Mutator::new(seeds.iter().chain(&events).cloned());
    let original = events.map(|event| event.to_string()).join("\n");
    Box::new(move |random| {
        let mut json = random.choice(&seeds).unwrap().clone();
        for _ in 0..random.u8(..3) {
            mutator.value(&mut json, random);
        }
        let output = mutator.lines(&original, random);
        let outcome = std::panic::catch_unwind(|| exercise(&json, &output));
        let output = String::from_utf8_lossy(&output);
        assert!(outcome.is_ok(), "a panic on {json} with {output}");
    })
}
