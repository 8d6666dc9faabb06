//! Reading the JSON that programs print.
//!
//! Describe a protocol with serde types, and read it with
//! [`Process::receive`](crate::process::Process::receive). Programs add and drop fields freely, so
//! require only what a turn cannot do without:
//!
//! ```
//! use cc_bro_core::json::{decode, lenient};
//! use serde::Deserialize;
//! use serde_json::json;
//!
//! #[derive(Debug, Deserialize, PartialEq)]
//! #[serde(tag = "type", rename_all = "snake_case")]
//! enum Event {
//!     Result {
//!         session_id: String,
//!         #[serde(default, deserialize_with = "lenient")]
//!         text: String,
//!     },
//!     #[serde(other)]
//!     Other,
//! }
//!
//! assert_eq!(decode::<Event>(&json!({"type": "news"}))?, Event::Other);
//! assert!(decode::<Event>(&json!({"type": "result", "session_id": "s", "text": null})).is_ok());
//! assert!(decode::<Event>(&json!({"type": "result", "sessionId": "s"})).is_err());
//! # Ok::<(), cc_bro_core::Error>(())
//! ```

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::{ErrorKind, Result, text};

/// Reads a program's message as a `T`. A misfit is a `Protocol` error that quotes the message.
pub fn decode<T: DeserializeOwned>(message: &Value) -> Result<T> {
    T::deserialize(message).map_err(|error| {
        let quoted = text::head(&message.to_string(), 300);
        ErrorKind::Protocol.because(format!("unexpected message ({error}): {quoted}"))
    })
}

/// Reads a JSON-RPC notification or request as a variant of an enum.
///
/// Unlike serde alone, this lets a unit variant, `#[serde(other)]` included, ignore its parameters.
///
/// ```
/// use cc_bro_core::json::decode_call;
/// use serde_json::json;
///
/// #[derive(Debug, PartialEq, serde::Deserialize)]
/// #[serde(tag = "method", content = "params")]
/// enum Notification {
///     #[serde(rename = "log")]
///     Log { text: String },
///     #[serde(other)]
///     Other,
/// }
///
/// assert_eq!(decode_call::<Notification>("news", json!({"a": 1}))?, Notification::Other);
/// assert!(decode_call::<Notification>("log", json!({"a": 1})).is_err());
/// # Ok::<(), cc_bro_core::Error>(())
/// ```
pub fn decode_call<T: DeserializeOwned>(method: &str, params: Value) -> Result<T> {
    let bare = json!({"method": method});
    let mut call = bare.clone();
    call["params"] = params;
    T::deserialize(&call)
        .or_else(|_| T::deserialize(&bare))
        .or_else(|_| decode(&call))
}

/// Reads a field, or gives its default if it is `null` or has another shape.
///
/// Use it as `#[serde(default, deserialize_with = "lenient")]`, on details that are not worth
/// failing a turn for.
pub fn lenient<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Default,
{
    let value = Value::deserialize(deserializer)?;
    if value.is_null() {
        return Ok(T::default());
    }
    Ok(T::deserialize(value).unwrap_or_else(|_| {
        let expected = std::any::type_name::<T>();
        tracing::debug!(expected, "ignored a field of another shape");
        T::default()
    }))
}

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
/// A line with no object, such as a log line, gives `None`. A line that begins as an object and
/// breaks off is an error: it may have been the event that ends the turn.
pub(crate) fn parse_line(line: &[u8]) -> Result<Option<Value>> {
    let line = String::from_utf8_lossy(line);
    let Some(start) = line.find('{') else {
        return Ok(None);
    };
    let object = &line[start..];
    match first_value(object).or_else(|_| first_value(&replace_lone_surrogates(object))) {
        Ok(value) => Ok(value),
        Err(error) if line.starts_with("{\"") => {
            let quoted = text::head(&line, 200);
            Err(ErrorKind::Protocol.because(format!("malformed JSON ({error}): {quoted}")))
        }
        Err(_) => Ok(None),
    }
}

fn first_value(text: &str) -> serde_json::Result<Option<Value>> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    values.next().transpose()
}

/// Parses JSON that a program printed.
pub(crate) fn parse(json: &str) -> serde_json::Result<Value> {
    json.parse()
        .or_else(|_| replace_lone_surrogates(json).parse())
}

/// A JavaScript program that cuts text inside an emoji writes half a surrogate pair, which is not
/// Unicode.
fn replace_lone_surrogates(json: &str) -> Cow<'_, str> {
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
    use super::*;

    #[test]
    fn noise_is_skipped_and_a_broken_event_is_not() {
        assert_eq!(parse_line(b"starting {soon}").unwrap(), None);
        assert_eq!(
            parse_line(b"\x1b[0m{\"a\":1}\x1b[0m").unwrap(),
            Some(json!({"a": 1}))
        );
        assert_eq!(
            parse_line(b"{\"a\":").unwrap_err().kind,
            ErrorKind::Protocol
        );
    }

    #[test]
    fn half_an_emoji_does_not_lose_the_event() {
        let parsed = parse_line(br#"{"a":"\ud83d\ude00 \ud83d \\ud83d"}"#).unwrap();
        assert_eq!(parsed, Some(json!({"a": "😀 \u{fffd} \\ud83d"})));
    }

    #[test]
    fn a_call_with_optional_parameters_keeps_them() {
        #[derive(Debug, PartialEq, Deserialize)]
        #[serde(tag = "method", content = "params")]
        enum Call {
            Count(Option<u32>),
        }
        let call: Call = decode_call("Count", json!(3)).unwrap();
        assert_eq!(call, Call::Count(Some(3)));
    }
}
