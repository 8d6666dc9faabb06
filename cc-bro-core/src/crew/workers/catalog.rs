//! Facts about models that no CLI reports, and the user's additions to them.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::LazyLock;

use jiff::civil::Date;
use serde::Deserialize;

use crate::transport::Variant;
use crate::{ErrorKind, InputSupport, Result, Support, text_file};

const FRESH_DAYS: i32 = 60;

/// What is known of one model. In the user's file, whatever is left out keeps its built-in value.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Entry {
    pub aliases: Vec<String>,
    pub summary: Option<String>,
    pub input: InputSupport,
    pub context_tokens: Option<u64>,
    pub max_output_tokens: Option<u64>,
    /// US dollars for a million output tokens.
    pub output_price: Option<f64>,
    pub price_tier: Option<String>,
    /// Models of one line succeed each other in order of `version`.
    pub line: Option<String>,
    pub version: Vec<u32>,
    pub grades: BTreeMap<String, serde_json::Value>,
    pub picks: Vec<String>,
    pub as_of: Option<Date>,
    pub source: Option<String>,
}

impl Entry {
    pub fn is_stale(&self, today: Date) -> bool {
        self.as_of.is_some_and(|date| {
            today
                .since(date)
                .is_ok_and(|age| age.get_days() > FRESH_DAYS)
        })
    }

    fn over(self, base: &Self) -> Self {
        let base = base.clone();
        Self {
            aliases: [self.aliases, base.aliases].concat(),
            summary: self.summary.or(base.summary),
            input: self.input.combine(base.input, Support::or),
            context_tokens: self.context_tokens.or(base.context_tokens),
            max_output_tokens: self.max_output_tokens.or(base.max_output_tokens),
            output_price: self.output_price.or(base.output_price),
            price_tier: self.price_tier.or(base.price_tier),
            line: self.line.or(base.line),
            version: if self.version.is_empty() {
                base.version
            } else {
                self.version
            },
            as_of: self.as_of.or(base.as_of),
            source: self.source.or(base.source),
            ..self
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    models: HashMap<String, Entry>,
}

impl File {
    fn get(&self, name: &str) -> Option<(&String, &Entry)> {
        if let Some(found) = self.models.get_key_value(name) {
            return Some(found);
        }
        self.models
            .iter()
            .filter(|(_, entry)| entry.aliases.iter().any(|alias| alias == name))
            .min_by_key(|(id, _)| *id)
    }
}

static BUILT_IN: LazyLock<File> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../data/catalog.json"))
        .expect("a test parses the catalog")
});

/// The built-in catalog under the user's `models.json`.
pub(super) struct Catalog {
    user: File,
}

impl Catalog {
    /// For work that needs no facts, and so should not fail over a broken `models.json`.
    pub fn built_in() -> Self {
        Self {
            user: File::default(),
        }
    }

    pub fn load(home: &Path) -> Result<Self> {
        let path = home.join("models.json");
        if !path.exists() {
            return Ok(Self::built_in());
        }
        let hint =
            r#"Fix or remove that file. Its form is {"models": {"MODEL-ID": {"summary": "…"}}}."#;
        let user = text_file::read_json(&path)
            .map_err(|error| error.with_kind(ErrorKind::Invalid).with_hint(hint))?;
        Ok(Self { user })
    }

    /// Tries the ID, then the ID without its provider, then that without its effort and speed.
    pub(super) fn find(&self, id: &str) -> Option<Entry> {
        let bare = id.rsplit('/').next().unwrap_or(id);
        let family = Variant::parse(bare).family;
        let names = [id, bare, family.as_str()];
        let built_in = names.iter().find_map(|name| BUILT_IN.get(name));
        let user = names
            .into_iter()
            .chain(built_in.map(|(id, _)| id.as_str()))
            .find_map(|name| self.user.get(name));
        let base = built_in
            .map(|(_, entry)| entry)
            .or_else(|| BUILT_IN.models.get(user?.0));
        match user {
            Some((_, entry)) => Some(entry.clone().over(base.unwrap_or(&Entry::default()))),
            None => base.cloned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn every_built_in_entry_is_dated_and_sourced_and_none_is_graded() {
        assert!(BUILT_IN.models.len() > 30);
        for (id, entry) in &BUILT_IN.models {
            assert!(
                entry.as_of.is_some() && entry.source.is_some() && entry.summary.is_some(),
                "{id}"
            );
            assert!(entry.grades.is_empty() && entry.picks.is_empty(), "{id}");
        }
    }

    #[test]
    fn matching_is_exact_but_for_provider_effort_and_speed() {
        let user = serde_json::from_str(
            r#"{"models": {"acme-2": {"aliases": ["acme-two"], "summary": "A."}}}"#,
        )
        .unwrap();
        let catalog = Catalog { user };
        let found = |id| catalog.find(id).is_some();
        assert_eq!(
            [
                "acme-2",
                "hub/acme/acme-2",
                "acme-2-high-fast",
                "x/acme-two-low"
            ]
            .map(found),
            [true; 4]
        );
        assert_eq!(
            ["acme", "acme-2.1", "Acme-2", "acme-2-mini"].map(found),
            [false; 4]
        );
    }

    #[test]
    fn an_entry_is_stale_after_sixty_days() {
        let entry = Entry {
            as_of: Some(date(2027, 1, 1)),
            ..Entry::default()
        };
        assert_eq!(
            [
                entry.is_stale(date(2027, 3, 2)),
                entry.is_stale(date(2027, 3, 3))
            ],
            [false, true]
        );
    }
}
