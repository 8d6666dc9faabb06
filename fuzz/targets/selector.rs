//! A path or a regex on the first line, and the output to search on the rest.

#![no_main]

use cc_bro_core::serde_json::json;
use cc_bro_core::template::Template;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((source, output)) = text.split_once('\n') else {
        return;
    };
    let (format, selector) = match source.strip_prefix('/') {
        Some(regex) => ("text", json!({"regex": regex})),
        None if output.contains('\n') => ("jsonl", json!({"path": source, "when": {"type": "a"}})),
        None => ("json", json!({"path": source})),
    };
    // Any step may refuse its input. None may panic or hang.
    let Ok(template) = Template::parse(&json!({
        "command": "x",
        "newArgs": ["{prompt}"],
        "resumeArgs": ["{session}", "{prompt}"],
        "format": format,
        "reply": selector,
        "session": selector,
    })) else {
        return;
    };
    let mut extractor = template.extractor();
    for line in output.split('\n') {
        let _ = extractor.feed(line.as_bytes());
    }
    let _ = extractor.finish();
});
