//! Reading the JSON that programs print. They add and drop fields freely, so a missing one is no error.
//!
//! ```
//! use cc_bro_core::json::{at, items};
//!
//! let event = serde_json::json!({"item": {"text": "Done."}});
//! assert_eq!((at(&event, "/item/text"), at(&event, "/item/phase")), ("Done.", ""));
//! assert!(items(&event["changes"]).is_empty());
//! ```

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::{ErrorKind, Result, text};

/// The string at a JSON pointer, or `""` if there is none.
pub fn at<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value
        .pointer(pointer)
        .and_then(|found| found.as_str())
        .unwrap_or_default()
}

/// The items of a JSON array, or none if `value` is something else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Reads the JSON object on a line of a program's output.
///
/// A line with no object, such as a log line, gives `None`. A line that begins as an object and breaks off is an
/// error: it may have been the event that ends the turn.
pub(crate) fn parse_line(line: &[u8]) -> Result<Option<Value>> {
    let line = String::from_utf8_lossy(line);
    let Some(start) = line.find('{') else {
        return Ok(None);
    };
    let parse = |text: &str| {
        serde_json::Deserializer::from_str(text)
            .into_iter::<Value>()
            .next()
            .transpose()
    };
    match parse(&line[start..]).or_else(|_| parse(&mend_surrogates(&line[start..]))) {
        Err(error) if line.starts_with("{\"") => Err(ErrorKind::Protocol.because(format!(
            "malformed JSON ({error}): {}",
            text::head(&line, 200)
        ))),
        parsed => Ok(parsed.ok().flatten()),
    }
}

/// Parses JSON that a program printed.
pub(crate) fn parse(json: &str) -> serde_json::Result<Value> {
    json.parse().or_else(|_| mend_surrogates(json).parse())
}

/// JavaScript programs that cut text inside an emoji write half a surrogate pair, which is not Unicode.
fn mend_surrogates(json: &str) -> std::borrow::Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
            .expect("a valid regex")
    });
    ESCAPE.replace_all(json, |found: &Captures| {
        found.get(1).map_or(&found[0], |_| "\u{fffd}").to_owned()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn noise_is_skipped_and_a_broken_event_is_not() {
        assert_eq!(parse_line(b"starting {soon}"), Ok(None));
        assert_eq!(
            parse_line(b"\x1b[0m{\"a\":1}\x1b[0m"),
            Ok(Some(json!({"a": 1})))
        );
        assert_eq!(
            parse_line(b"{\"a\":").unwrap_err().kind,
            ErrorKind::Protocol
        );
    }

    #[test]
    fn half_an_emoji_does_not_lose_the_event() {
        let parsed = parse_line(br#"{"a":"\ud83d\ude00 \ud83d \\ud83d"}"#);
        assert_eq!(parsed, Ok(Some(json!({"a": "😀 \u{fffd} \\ud83d"}))));
    }
}
