//! Answers that must be JSON of a given shape.

use serde_json::Value;

use crate::input::schema_request;
use crate::{Error, ErrorKind, Result, ResultExt, text};

/// The schema is sent with the prompt, which must still fit the CLIs' limit.
const MAX_SCHEMA_BYTES: usize = 40_000;

/// JSON readers refuse deep nesting, and an answer travels inside a result, inside a ticket.
const MAX_DEPTH: usize = 64;

/// How many of an answer's misfits are named.
const MAX_MISFITS: usize = 10;

pub(in crate::crew) struct Schema {
    value: Value,
    validator: jsonschema::Validator,
}

impl Schema {
    /// References to other files or to URLs are refused, not fetched.
    pub fn compile(value: Value) -> Result<Self> {
        if is_deeper_than(&value, MAX_DEPTH) || value.to_string().len() > MAX_SCHEMA_BYTES {
            let cause = format!(
                "the schema is over the limit of {MAX_SCHEMA_BYTES} bytes, or of {MAX_DEPTH} levels"
            );
            let error = ErrorKind::Invalid.because(cause);
            return Err(error.with_hint("Ask for a smaller answer."));
        }
        let validator = jsonschema::validator_for(&value)
            .map_err(|error| error.to_owned())
            .or_fail(ErrorKind::Invalid, "the schema is not valid")
            .with_hint("Give one self-contained JSON Schema.")?;
        Ok(Self { value, validator })
    }

    pub fn parse(source: &str) -> Result<Self> {
        let value = source.parse::<Value>();
        Self::compile(value.or_fail(ErrorKind::Invalid, "the schema is not valid")?)
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    /// What is added to the prompt.
    pub fn request(&self) -> String {
        schema_request(&self.value)
    }

    /// The answer in a reply, or why it does not fit.
    pub fn read(&self, reply: &str) -> Result<Value> {
        let answer = Self::parse_answer(reply)?;
        let misfits: Vec<String> = self
            .validator
            .iter_errors(&answer)
            .take(MAX_MISFITS)
            .map(|misfit| {
                let cause = text::head(&misfit.to_string(), 300);
                format!("{cause} (at \"{}\")", misfit.instance_path())
            })
            .collect();
        if misfits.is_empty() {
            return Ok(answer);
        }
        let cause = format!("the answer does not fit the schema: {}", misfits.join("; "));
        Err(ErrorKind::WorkerFailed.because(cause))
    }

    /// The JSON in a reply, which models like to put in a code fence.
    pub fn parse_answer(reply: &str) -> Result<Value> {
        let mut answer = reply.parse::<Value>();
        if answer.is_err()
            && let Some(code) = fenced_code(reply)
        {
            answer = code.parse();
        }
        let answer = answer.or_fail(ErrorKind::WorkerFailed, "the answer is not JSON")?;
        if is_deeper_than(&answer, MAX_DEPTH) {
            let cause = format!("the answer is nested over the limit of {MAX_DEPTH} levels");
            return Err(ErrorKind::WorkerFailed.because(cause));
        }
        Ok(answer)
    }

    pub fn repair_request(misfit: &Error) -> String {
        format!(
            "Your reply cannot be used: {misfit}.\n\
             Reply again with only a JSON value that fits the schema."
        )
    }
}

fn fenced_code(reply: &str) -> Option<&str> {
    let (_, rest) = reply.split_once("```")?;
    let (code, _) = rest.rsplit_once("```")?;
    Some(code.trim_start_matches("json"))
}

fn is_deeper_than(value: &Value, levels: usize) -> bool {
    let is_deep = |inner| is_deeper_than(inner, levels - 1);
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(is_deep),
        Value::Object(fields) => levels == 0 || fields.values().any(is_deep),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_answer_may_be_fenced() {
        let schema = Schema::compile(json!({"type": "array"})).unwrap();
        assert_eq!(schema.read("Here:\n```json\n[1]\n```"), Ok(json!([1])));
        assert!(schema.read("{}").unwrap_err().message.contains("not fit"));
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
        let schema = Schema::compile(json!({})).unwrap();
        assert!(schema.read(&nested(64)).is_ok());
        assert!(schema.read(&nested(65)).unwrap_err().message.contains("64"));
    }
}
