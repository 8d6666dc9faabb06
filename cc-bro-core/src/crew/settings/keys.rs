//! Which settings there are, and which values each takes.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::conversation::DEFAULT_STALL;
use crate::crew::names::nearest;
use crate::{Access, ErrorKind, Remedy, Result};

const MAX_TEXT_BYTES: usize = 8 << 10;
const YEAR: u64 = 365 * 24 * 3600;

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Number { least: u64, most: u64, default: u64 },
    Flag,
    Text,
    List,
    Access,
}

pub(super) const KEYS: [(&str, Shape); 12] = [
    ("allow", Shape::List),
    ("default_worker", Shape::Text),
    ("access", Shape::Access),
    ("allow_full", Shape::Flag),
    ("allow_nested", Shape::Flag),
    ("check", Shape::Text),
    (
        "check_seconds",
        Shape::Number {
            least: 1,
            most: YEAR,
            default: 600,
        },
    ),
    (
        "concurrency",
        Shape::Number {
            least: 1,
            most: 1000,
            default: 8,
        },
    ),
    (
        "idle_seconds",
        Shape::Number {
            least: 0,
            most: YEAR,
            default: 300,
        },
    ),
    (
        "max_warm",
        Shape::Number {
            least: 0,
            most: 1000,
            default: 16,
        },
    ),
    (
        "stall_seconds",
        Shape::Number {
            least: 0,
            most: YEAR,
            default: DEFAULT_STALL.as_secs(),
        },
    ),
    ("rules", Shape::Text),
];

const WORKER_KEYS: [(&str, Shape); 4] = [
    ("model", Shape::Text),
    ("effort", Shape::Text),
    ("note", Shape::Text),
    ("hidden", Shape::List),
];

/// Splits `workers.ID.field`. The ID may hold dots.
pub(super) fn worker_key(key: &str) -> Option<(&str, &str)> {
    key.strip_prefix("workers.")?.rsplit_once('.')
}

impl Shape {
    pub fn of(key: &str) -> Result<Self> {
        let (table, name) =
            worker_key(key).map_or((&KEYS[..], key), |(_, field)| (&WORKER_KEYS[..], field));
        table
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, shape)| *shape)
            .ok_or_else(|| {
                let similar = nearest(name, table.iter().map(|(known, _)| *known));
                ErrorKind::Invalid
                    .because(format!("there is no setting `{key}`{similar}"))
                    .with_remedy(Remedy::ListSettings)
            })
    }

    pub fn default(self) -> Value {
        match self {
            Self::Number { default, .. } => default.into(),
            Self::Flag => false.into(),
            Self::Text => Value::Null,
            Self::List => json!([]),
            Self::Access => json!(Access::default()),
        }
    }

    /// Takes a value of the right type, or its spelling on a command line.
    pub fn admit(self, key: &str, value: Value) -> Result<Value> {
        let value = match (self, value) {
            (Self::Number { .. } | Self::Flag, Value::String(word)) => {
                word.parse().unwrap_or_default()
            }
            (Self::List, Value::String(list)) if list.starts_with('[') => {
                list.parse().unwrap_or_default()
            }
            (Self::List, Value::String(list)) => list
                .split(',')
                .map(str::trim)
                .filter(|item| !item.is_empty())
                .collect(),
            (_, value) => value,
        };
        let (valid, expected) = match self {
            Self::Number { least, most, .. } => (
                value
                    .as_u64()
                    .is_some_and(|number| (least..=most).contains(&number)),
                format!("a whole number from {least} to {most}"),
            ),
            Self::Flag => (value.is_boolean(), "true or false".into()),
            Self::Text => (
                value
                    .as_str()
                    .is_some_and(|text| text.len() <= MAX_TEXT_BYTES),
                "text of up to 8 KB".into(),
            ),
            Self::List => (
                Vec::<String>::deserialize(&value).is_ok(),
                "a list separated by commas".into(),
            ),
            Self::Access => (
                Access::deserialize(&value).is_ok(),
                "read-only, edit or full".into(),
            ),
        };
        let error = || ErrorKind::Invalid.because(format!("`{key}` takes {expected}"));
        valid.then_some(value).ok_or_else(|| {
            error().with_remedy(Remedy::SetValue {
                setting: key.to_owned(),
            })
        })
    }
}
