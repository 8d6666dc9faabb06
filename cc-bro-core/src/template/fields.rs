//! Reading a JSON object field by field, gathering every problem instead of stopping at the first.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::credentials::find_credentials;
use super::expand::{EVERYWHERE, PLACEHOLDERS};
use crate::{ErrorKind, Problem, Remedy, Result, text};

/// Far above any real definition, support files included.
const MAX_BYTES: usize = 256 << 10;

pub(super) struct Fields<'a> {
    object: &'a Value,
    /// The path of this object, ending in a dot unless it is the root.
    path: String,
    known: Vec<&'a str>,
    problems: Vec<Problem>,
}

impl<'a> Fields<'a> {
    pub fn root(object: &'a Value) -> Self {
        let mut fields = Self {
            object,
            path: String::new(),
            known: vec!["$schema", "description"],
            problems: Vec::new(),
        };
        if object.is_object() && object.to_string().len() <= MAX_BYTES {
            find_credentials(object, "", &mut fields.problems);
        } else {
            fields.object = &Value::Null;
            fields.problem("(root)", "must be a JSON object of at most 256 KiB");
        }
        fields
    }

    pub fn problem(&mut self, key: &str, message: impl Into<String>) {
        self.problems.push(Problem {
            field: format!("{}{key}", self.path),
            message: message.into(),
        });
    }

    pub fn keys(&self) -> Vec<&'a str> {
        self.object
            .as_object()
            .into_iter()
            .flat_map(|object| object.keys().map(String::as_str))
            .collect()
    }

    pub fn get(&mut self, key: &'a str) -> Option<&'a Value> {
        self.known.push(key);
        self.object.get(key).filter(|value| !value.is_null())
    }

    pub fn require(&mut self, keys: &[&'a str]) {
        for key in keys {
            if self.object.is_object() && self.get(key).is_none() {
                self.problem(key, "is required");
            }
        }
    }

    /// An optional field, which must be what `expected` describes.
    pub fn typed<T: DeserializeOwned>(&mut self, key: &'a str, expected: &str) -> Option<T> {
        let value = T::deserialize(self.get(key)?).ok();
        if value.is_none() {
            self.problem(key, format!("must be {expected}"));
        }
        value
    }

    /// An optional string that may use these placeholders, and those that work everywhere.
    pub fn pattern(&mut self, key: &'a str, allowed: &[&str]) -> String {
        let pattern: String = self.typed(key, "a string").unwrap_or_default();
        self.check_pattern(key, &pattern, allowed);
        pattern
    }

    /// An optional list of such strings.
    pub fn patterns(&mut self, key: &'a str, allowed: &[&str]) -> Vec<String> {
        let patterns: Vec<String> = self
            .typed(key, "an array of strings, one for each argument")
            .unwrap_or_default();
        for (index, pattern) in patterns.iter().enumerate() {
            self.check_pattern(&format!("{key}[{index}]"), pattern, allowed);
        }
        patterns
    }

    /// An optional object.
    pub fn nested<T>(&mut self, key: &'a str, read: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let object = self.get(key)?;
        self.within(key, object, read)
    }

    pub fn within<T>(
        &mut self,
        key: &str,
        object: &'a Value,
        read: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        if !object.is_object() {
            self.problem(key, "must be an object");
            return None;
        }
        let mut inner = Self {
            object,
            path: format!("{}{key}.", self.path),
            known: Vec::new(),
            problems: Vec::new(),
        };
        let value = read(&mut inner);
        self.problems.extend(inner.into_problems());
        Some(value)
    }

    pub fn finish(self) -> Result<()> {
        let problems = self.into_problems();
        if problems.is_empty() {
            return Ok(());
        }
        let list: String = problems
            .iter()
            .map(|problem| format!("\n  {}: {}", problem.field, problem.message))
            .collect();
        let mut error = ErrorKind::Invalid.because(format!("the definition is not valid:{list}"));
        error.problems = problems;
        Err(error.with_remedy(Remedy::CorrectFields))
    }

    fn into_problems(mut self) -> Vec<Problem> {
        let known = std::mem::take(&mut self.known);
        for key in self.keys().into_iter().filter(|key| !known.contains(key)) {
            let guess = near_miss(key, &known).map(|meant| format!("; did you mean {meant}?"));
            self.problem(
                key,
                format!("is not a known key{}", guess.unwrap_or_default()),
            );
        }
        self.problems
    }

    fn check_pattern(&mut self, key: &str, pattern: &str, allowed: &[&str]) {
        static BRACED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(\$?)\{( *[A-Za-z_]{2,20} *)\}").expect("a valid regex"));
        if pattern.contains('\0') {
            self.problem(key, "must not contain a NUL character");
        }
        for (_, [dollar, name]) in BRACED.captures_iter(pattern).map(|found| found.extract()) {
            if allowed.contains(&name) || EVERYWHERE.contains(&name) {
                continue;
            }
            match near_miss(name.trim(), &PLACEHOLDERS) {
                Some(exact) if exact == name => {
                    self.problem(key, format!("cannot use {{{name}}} here"))
                }
                Some(meant) if dollar.is_empty() => self.problem(
                    key,
                    format!("{{{name}}} is not a placeholder; did you mean {{{meant}}}?"),
                ),
                _ => {}
            }
        }
    }
}

fn near_miss<'k>(word: &str, known: &[&'k str]) -> Option<&'k str> {
    let word = text::head(word, 40).to_lowercase();
    let distance = |candidate: &str| strsim::damerau_levenshtein(&word, &candidate.to_lowercase());
    let near = known
        .iter()
        .filter(|candidate| distance(candidate) <= if candidate.len() > 5 { 2 } else { 1 });
    near.min_by_key(|candidate| distance(candidate)).copied()
}
