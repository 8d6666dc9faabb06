//! Where in a CLI's output a value is.

use std::borrow::Cow;
use std::fmt;

use jsonpath_rust::parser::model::JpQuery;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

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

#[derive(Clone, Debug, Default)]
pub(super) struct Selector {
    path: Option<Path>,
    when: Vec<(Path, Value)>,
    regex: Option<regex::Regex>,
    /// For `finished`: the value of a turn that ran to its end.
    pub equals: Option<String>,
}

impl Selector {
    /// With a format that is itself faulty, either kind of selector passes.
    pub fn read(fields: &mut Fields, format: Option<Format>, compares: bool) -> Option<Self> {
        let mut selector = Self::default();
        if compares {
            fields.require(&["equals"]);
            selector.equals = fields
                .get("equals")
                .map(|value| value.as_str().map_or_else(|| value.to_string(), Into::into));
        }
        if format.map_or_else(
            || fields.keys().contains(&"regex"),
            |format| format == Format::Text,
        ) {
            fields.require(&["regex"]);
            let source: String = fields.typed("regex", "a string")?;
            match regex::RegexBuilder::new(&source).multi_line(true).build() {
                Ok(regex) if regex.captures_len() > 1 => selector.regex = Some(regex),
                Ok(_) => fields.problem("regex", "needs a capture group, such as (.+)"),
                Err(error) => fields.problem(
                    "regex",
                    error.to_string().lines().last().unwrap_or_default(),
                ),
            }
            return Some(selector);
        }
        fields.require(&["path"]);
        let conditions: serde_json::Map<String, Value> = fields
            .typed("when", "an object of paths and values")
            .unwrap_or_default();
        let path: Option<String> = fields.typed("path", "a string");
        let mut parse = |key: &str, source: &str| {
            Path::parse(source)
                .inspect_err(|why| fields.problem(key, why))
                .ok()
        };
        selector.when = conditions
            .into_iter()
            .filter_map(|(path, value)| Some((parse(&format!("when.{path}"), &path)?, value)))
            .collect();
        selector.path = parse("path", &path?);
        Some(selector)
    }

    /// The part of a matching document in which the value may be. Most are outdated before anyone needs to look.
    pub fn candidate<'a>(&self, document: &Document<'a>) -> Option<Cow<'a, str>> {
        let holds = |(path, expected): &(Path, Value)| {
            path.enter(document).is_some_and(|part| {
                path.descend(&part)
                    .is_some_and(|found| is_json_of(found, expected))
            })
        };
        self.when
            .iter()
            .all(holds)
            .then(|| self.path.as_ref()?.enter(document))
            .flatten()
    }

    /// The JSON of the value in a candidate, unless it is missing or null.
    pub fn resolve<'a>(&self, candidate: &'a str) -> Option<&'a str> {
        self.path
            .as_ref()?
            .descend(candidate)
            .filter(|json| *json != "null")
    }

    pub fn capture(&self, output: &str) -> Option<String> {
        Some(
            self.regex
                .as_ref()?
                .captures(output)?
                .get(1)?
                .as_str()
                .to_owned(),
        )
    }
}

fn is_json_of(json: &str, expected: &Value) -> bool {
    match (
        json.strip_prefix('"')
            .and_then(|quoted| quoted.strip_suffix('"')),
        expected,
    ) {
        (Some(plain), Value::String(expected)) if !plain.contains('\\') => plain == expected,
        _ => json::parse(json).is_ok_and(|found| found == *expected),
    }
}

impl Path {
    fn parse(source: &str) -> Result<Self, String> {
        let step = |depth: &mut usize, letter| {
            *depth = match letter {
                '[' | '(' => *depth + 1,
                ']' | ')' => depth.saturating_sub(1),
                _ => *depth,
            };
            Some(*depth)
        };
        match source {
            _ if source.len() > MAX_PATH_BYTES
                || source.chars().scan(0, step).any(|depth| depth > MAX_PATH_NESTING) =>
            {
                Err(format!("is over {MAX_PATH_BYTES} bytes long or {MAX_PATH_NESTING} brackets deep"))
            }
            _ if source.starts_with('$') => jsonpath_rust::parser::parse_json_path(source)
                .map(Self::Query)
                .map_err(|_| "is not valid JSONPath".into()),
            _ if source.split('.').any(|key| key.is_empty() || key.contains('[')) => {
                Err("must be keys and indexes joined by dots, as in choices.0.text, or JSONPath starting with $".into())
            }
            _ => Ok(Self::Dotted(source.split('.').map(Into::into).collect())),
        }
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
                Some(
                    jsonpath_rust::query::js_path_process(query, tree)
                        .ok()?
                        .pop()?
                        .val()
                        .to_string()
                        .into(),
                )
            }
        }
    }
}

/// Valid JSON. A dotted path reads only the levels that it passes, which is several times faster than a whole tree.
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
