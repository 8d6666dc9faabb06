//! Which settings there are, and which values each takes.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::conversation::DEFAULT_STALL;
use crate::crew::model::names::nearest;
use crate::{Access, ErrorKind, Remedy, Result};

const MAX_TEXT_BYTES: usize = 8 << 10;
pub(in crate::crew) const MAX_FIX_ROUNDS: u32 = 20;
const YEAR: u64 = 365 * 24 * 3600;

/// The values that a setting takes.
#[derive(Clone, Copy)]
pub(in crate::crew) enum Shape {
    Number { min: u64, max: u64, default: u64 },
    Flag { default: bool },
    Text,
    List,
    Access,
}

const fn number(min: u64, max: u64, default: u64) -> Shape {
    Shape::Number { min, max, default }
}

pub(super) const KEYS: &[(&str, Shape)] = &[
    ("allow", Shape::List),
    ("default_worker", Shape::Text),
    ("access", Shape::Access),
    ("allow_full", Shape::Flag { default: false }),
    ("allow_network", Shape::Flag { default: false }),
    ("allow_nested", Shape::Flag { default: false }),
    ("confine", Shape::Flag { default: true }),
    ("writable", Shape::List),
    ("check", Shape::Text),
    ("check_seconds", number(1, YEAR, 600)),
    ("fix", number(0, MAX_FIX_ROUNDS as u64, 0)),
    ("setup", Shape::Text),
    ("setup_seconds", number(1, YEAR, 1200)),
    ("concurrency", number(1, 1000, 8)),
    ("idle_seconds", number(0, YEAR, 300)),
    ("max_warm", number(0, 1000, 16)),
    ("stall_seconds", number(0, YEAR, DEFAULT_STALL.as_secs())),
    ("turn_seconds", number(0, YEAR, 0)),
    ("rules", Shape::Text),
];

const WORKER_KEYS: &[(&str, Shape)] = &[
    ("model", Shape::Text),
    ("effort", Shape::Text),
    ("note", Shape::Text),
    ("hidden", Shape::List),
];

/// Splits `workers.ID.field`. The ID may hold dots.
pub(in crate::crew) fn worker_key(key: &str) -> Option<(&str, &str)> {
    key.strip_prefix("workers.")?.rsplit_once('.')
}

impl Shape {
    pub fn of(key: &str) -> Result<Self> {
        let (table, name) = match worker_key(key) {
            Some((_, field)) => (WORKER_KEYS, field),
            None => (KEYS, key),
        };
        if let Some((_, shape)) = table.iter().find(|(known, _)| *known == name) {
            return Ok(*shape);
        }
        let similar = nearest(name, table.iter().map(|(known, _)| *known));
        Err(ErrorKind::Invalid
            .because(format!("there is no setting `{key}`{similar}"))
            .with_remedy(Remedy::ListSettings))
    }

    pub fn default(self) -> Value {
        match self {
            Self::Number { default, .. } => default.into(),
            Self::Flag { default } => default.into(),
            Self::Text => Value::Null,
            Self::List => json!([]),
            Self::Access => json!(Access::default()),
        }
    }

    /// Takes a value of the right type, or its spelling on a command line.
    pub fn validate(self, key: &str, value: Value) -> Result<Value> {
        let value = match value {
            Value::String(word) => self.parse(word),
            value => value,
        };
        if self.fits(&value) {
            return Ok(value);
        }
        Err(ErrorKind::Invalid
            .because(format!("`{key}` takes {}", self.description()))
            .with_remedy(Remedy::SetValue {
                setting: key.to_owned(),
            }))
    }

    /// Gives `null`, which fits no shape, for a word that cannot be read.
    fn parse(self, word: String) -> Value {
        match self {
            Self::Number { .. } | Self::Flag { .. } => word.parse().unwrap_or_default(),
            Self::List if word.starts_with('[') => word.parse().unwrap_or_default(),
            Self::List => word
                .split(',')
                .map(str::trim)
                .filter(|item| !item.is_empty())
                .collect(),
            Self::Text | Self::Access => word.into(),
        }
    }

    fn fits(self, value: &Value) -> bool {
        match self {
            Self::Number { min, max, .. } => value
                .as_u64()
                .is_some_and(|number| (min..=max).contains(&number)),
            Self::Flag { .. } => value.is_boolean(),
            Self::Text => value
                .as_str()
                .is_some_and(|text| text.len() <= MAX_TEXT_BYTES),
            Self::List => Vec::<String>::deserialize(value).is_ok(),
            Self::Access => Access::deserialize(value).is_ok(),
        }
    }

    fn description(self) -> String {
        match self {
            Self::Number { min, max, .. } => format!("a whole number from {min} to {max}"),
            Self::Flag { .. } => "true or false".to_owned(),
            Self::Text => "text of up to 8 KB".to_owned(),
            Self::List => "a list separated by commas".to_owned(),
            Self::Access => "read-only, edit or full".to_owned(),
        }
    }
}
