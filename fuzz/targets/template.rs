//! A template's JSON on the first line, and what its program prints on the rest.

#![no_main]

use cc_bro_core::serde_json;
use cc_bro_core::template::{Template, Values};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut lines = data.split_inclusive(|byte| *byte == b'\n');
    let Ok(json) = serde_json::from_slice(lines.next().unwrap_or_default()) else {
        return;
    };
    // Any step may refuse its input. None may panic or hang.
    let Ok(template) = Template::parse(&json) else {
        return;
    };
    let _ = template.describe("custom:fuzzed");
    let mut values = Values::default();
    values.prompt = "/é {session}".into();
    let _ = template.expand(&values);
    values.session = Some("s1".into());
    values.model = Some("m".into());
    let _ = template.expand(&values);
    let mut extractor = template.extractor();
    for line in lines {
        let _ = extractor.feed(line.strip_suffix(b"\n").unwrap_or(line));
    }
    let _ = extractor.finish();
});
