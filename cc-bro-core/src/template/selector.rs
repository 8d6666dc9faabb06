//! Where in a CLI's output a value is.

use std::borrow::Cow;
use std::fmt;

use jsonpath_rust::parser::model::JpQuery;
use regex::Regex;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::fields::Fields;
use crate::json;

/// The parser of JSONPath takes exponential time over nested filters, and recurses on each bracket.
const MAX_PATH_BYTES: usize = 300;
const MAX_PATH_NESTING: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Format {
    #[default]
    Json,
    Jsonl,
    Text,
}

#[derive(Clone, Debug)]
enum Path {
    Dotted(Vec<String>),
    Query(JpQuery),
}

/// One entry of `when`.
#[derive(Clone, Debug)]
pub(super) struct Condition {
    pub source: String,
    path: Path,
    expected: Value,
}

impl Condition {
    fn holds(&self, document: &Document) -> bool {
        let Some(part) = self.path.enter(document) else {
            return false;
        };
        self.path
            .descend(&part)
            .is_some_and(|found| is_json_of(found, &self.expected))
    }

    /// The JSON that `document` has where this condition looks.
    pub fn found_in(&self, document: &Document) -> Option<String> {
        let part = self.path.enter(document)?;
        self.path.descend(&part).map(Into::into)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Selector {
    /// The path or the regex, as written.
    pub source: String,
    path: Option<Path>,
    pub when: Vec<Condition>,
    pub regex: Option<Regex>,
    /// For `finished`: the value of a turn that ran to its end.
    pub equals: Option<String>,
}

impl Selector {
    /// Reads the selector under `key`. With a format that is itself faulty, either kind passes.
    pub fn read<'a>(fields: &mut Fields<'a>, key: &'a str, format: Option<Format>) -> Option<Self> {
        let json = fields.get(key)?;
        let is_text = match format {
            Some(format) => format == Format::Text,
            None => json.get("regex").is_some(),
        };
        if !json.is_object() {
            let mut example = match (is_text, json.as_str()) {
                (true, given) => json!({"regex": given.unwrap_or("Label: (.+)")}),
                (false, given) => json!({"path": given.unwrap_or("result.text")}),
            };
            if key == "finished" {
                example["equals"] = "stop".into();
            }
            fields.problem(key, format!("must be an object, such as {example}"));
            return None;
        }
        fields.within(key, json, |fields| {
            let mut selector = Self::default();
            if key == "finished" {
                fields.require(&["equals"]);
                selector.equals = fields.get("equals").map(|value| match value {
                    Value::String(text) => text.clone(),
                    other => other.to_string(),
                });
            }
            if is_text {
                selector.read_regex(fields);
            } else {
                selector.read_path(fields);
            }
            selector
        })
    }

    fn read_regex(&mut self, fields: &mut Fields) {
        fields.require(&["regex"]);
        let Some(source) = fields.typed("regex", "a string") else {
            return;
        };
        self.source = source;
        match compile(&self.source) {
            Ok(regex) if regex.captures_len() > 1 => self.regex = Some(regex),
            Ok(_) => fields.problem("regex", "needs a capture group, such as (.+)"),
            Err(error) => {
                let message = error.to_string();
                fields.problem("regex", message.lines().last().unwrap_or_default());
            }
        }
    }

    fn read_path(&mut self, fields: &mut Fields) {
        fields.require(&["path"]);
        let conditions: serde_json::Map<String, Value> = fields
            .typed("when", "an object of paths and values")
            .unwrap_or_default();
        for (source, expected) in conditions {
            match Path::parse(&source) {
                Ok(path) => self.when.push(Condition {
                    source,
                    path,
                    expected,
                }),
                Err(why) => fields.problem(&format!("when.{source}"), why),
            }
        }
        let Some(source) = fields.typed("path", "a string") else {
            return;
        };
        self.source = source;
        match Path::parse(&self.source) {
            Ok(path) => self.path = Some(path),
            Err(why) => fields.problem("path", why),
        }
    }

    /// The part of a matching document in which the value may be. It is not resolved yet, because
    /// a later document usually outdates it.
    pub fn candidate<'a>(&self, document: &Document<'a>) -> Option<Cow<'a, str>> {
        if !self.when.iter().all(|condition| condition.holds(document)) {
            return None;
        }
        self.path.as_ref()?.enter(document)
    }

    /// The JSON of the value in a candidate, unless it is missing or null.
    pub fn resolve<'a>(&self, candidate: &'a str) -> Option<&'a str> {
        self.path
            .as_ref()?
            .descend(candidate)
            .filter(|json| *json != "null")
    }

    pub fn capture(&self, output: &str) -> Option<String> {
        let found = self.regex.as_ref()?.captures(output)?;
        Some(found.get(1)?.as_str().to_owned())
    }
}

/// In a selector, `^` and `$` match at each line.
pub(super) fn compile(source: &str) -> Result<Regex, regex::Error> {
    regex::RegexBuilder::new(source).multi_line(true).build()
}

fn is_json_of(json: &str, expected: &Value) -> bool {
    let unquoted = json
        .strip_prefix('"')
        .and_then(|quoted| quoted.strip_suffix('"'));
    match (unquoted, expected) {
        (Some(plain), Value::String(expected)) if !plain.contains('\\') => plain == expected,
        _ => json::parse(json).is_ok_and(|found| found == *expected),
    }
}

/// The deepest nesting of brackets in `source`.
fn nesting(source: &str) -> usize {
    let mut depth = 0_usize;
    let mut deepest = 0;
    for letter in source.chars() {
        match letter {
            '[' | '(' => depth += 1,
            ']' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

impl Path {
    fn parse(source: &str) -> Result<Self, String> {
        if source.len() > MAX_PATH_BYTES || nesting(source) > MAX_PATH_NESTING {
            return Err(format!(
                "is over {MAX_PATH_BYTES} bytes long or {MAX_PATH_NESTING} brackets deep"
            ));
        }
        if source.starts_with('$') {
            return jsonpath_rust::parser::parse_json_path(source)
                .map(Self::Query)
                .map_err(|_| "is not valid JSONPath".into());
        }
        let keys: Vec<String> = source.split('.').map(Into::into).collect();
        if keys.iter().any(|key| key.is_empty() || key.contains('[')) {
            let expected = "must be keys and indexes joined by dots, as in choices.0.text, \
                            or JSONPath starting with $";
            return Err(expected.into());
        }
        Ok(Self::Dotted(keys))
    }

    fn descend<'a>(&self, part: &'a str) -> Option<&'a str> {
        let Self::Dotted(keys) = self else {
            return Some(part);
        };
        keys.iter().skip(1).try_fold(part, |json, key| {
            serde_json::from_str::<Members>(json).ok()?.get(key)
        })
    }

    /// A dotted path's first step, or the last match of a query.
    fn enter<'a>(&self, document: &Document<'a>) -> Option<Cow<'a, str>> {
        match self {
            Self::Dotted(keys) => document.members.get(keys.first()?).map(Cow::Borrowed),
            Self::Query(query) => {
                let tree = document
                    .tree
                    .get_or_init(|| json::parse(document.json).unwrap_or_default());
                let mut matches = jsonpath_rust::query::js_path_process(query, tree).ok()?;
                Some(matches.pop()?.val().to_string().into())
            }
        }
    }
}

/// Valid JSON. A dotted path reads only the levels that it passes, which is several times faster
/// than a whole tree.
pub(super) struct Document<'a> {
    json: &'a str,
    members: Members<'a>,
    tree: std::cell::OnceCell<Value>,
}

impl<'a> Document<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        Ok(Self {
            json,
            members: serde_json::from_str(json)?,
            tree: std::cell::OnceCell::new(),
        })
    }
}

/// One level of an object or an array, with the values left unparsed.
struct Members<'a>(Vec<(Cow<'a, str>, &'a str)>);

impl<'a> Members<'a> {
    fn get(&self, key: &str) -> Option<&'a str> {
        self.0
            .iter()
            .rev()
            .find(|(name, _)| name == key)
            .map(|(_, json)| *json)
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Members(Vec::with_capacity(8)))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);
        while let Some((Key(key), value)) = map.next_entry::<Key, &RawValue>()? {
            self.0.push((key, value.get()));
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(value) = items.next_element::<&RawValue>()? {
            self.0.push((self.0.len().to_string().into(), value.get()));
        }
        Ok(self)
    }
}
