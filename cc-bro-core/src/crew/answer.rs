//! Answers that must be JSON of a given shape.

use serde_json::Value;

use crate::{Error, ErrorKind, Result, ResultExt, text};

/// The schema is sent with the prompt, which must still fit the CLIs' limit.
const MAX_SCHEMA_BYTES: usize = 40_000;

pub(super) struct Schema {
    source: String,
    validator: jsonschema::Validator,
}

impl Schema {
    /// References to other files or to URLs are refused, not fetched.
    pub fn compile(schema: &Value) -> Result<Self> {
        let source = schema.to_string();
        if source.len() > MAX_SCHEMA_BYTES {
            let error = ErrorKind::Invalid.because(format!(
                "the schema is over the limit of {MAX_SCHEMA_BYTES} bytes"
            ));
            return Err(error.with_hint("Ask for a smaller answer."));
        }
        let validator = jsonschema::validator_for(schema)
            .map_err(|error| error.to_owned())
            .or_fail(ErrorKind::Invalid, "the schema is not valid")
            .with_hint("Give one self-contained JSON Schema.")?;
        Ok(Self { source, validator })
    }

    /// What is added to the prompt.
    pub fn request(&self) -> String {
        let ask = "Give your final answer as one JSON value, and nothing else, that fits this JSON Schema:";
        format!("\n\n{ask}\n{}", self.source)
    }

    /// The JSON in a reply, which models like to put in a code fence.
    pub fn read(&self, reply: &str) -> Result<Value> {
        let fenced = || {
            reply
                .split_once("```")?
                .1
                .rsplit_once("```")
                .map(|(code, _)| code.trim_start_matches("json"))
        };
        let answer = reply
            .parse::<Value>()
            .or_else(|error| fenced().map_or(Err(error), str::parse));
        let answer = answer.or_fail(ErrorKind::WorkerFailed, "the answer is not JSON")?;
        let describe = |error: jsonschema::ValidationError| {
            format!(
                "{} (at \"{}\")",
                text::head(&error.to_string(), 300),
                error.instance_path()
            )
        };
        match self
            .validator
            .iter_errors(&answer)
            .take(10)
            .map(describe)
            .collect::<Vec<_>>()
            .join("; ")
            .as_str()
        {
            "" => Ok(answer),
            misfits => Err(ErrorKind::WorkerFailed
                .because(format!("the answer does not fit the schema: {misfits}"))),
        }
    }

    pub fn repair_request(misfit: &Error) -> String {
        format!(
            "Your reply cannot be used: {misfit}.\nReply again with only a JSON value that fits the schema."
        )
    }
}
