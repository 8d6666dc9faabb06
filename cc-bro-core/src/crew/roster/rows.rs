//! The roster's rows of models.

use super::catalog::Entry;
use super::offer::{Offer, efforts, family};
use super::record::Records;
use super::{Capabilities, Limit, Limits, ModelRow, RosterQuery, Source, Sources};
use crate::transport::Model;
use crate::{InputSupport, Support};

impl Offer<'_> {
    pub fn capabilities(&self, model: Option<&Model>, full: bool) -> Capabilities {
        let input = self
            .taken_by(model.map(|model| model.id.as_str()))
            .combine(self.carried(), Support::and);
        Capabilities {
            input,
            limits: full.then(|| self.limits(model.unwrap_or(&Model::default()))),
        }
    }

    fn limits(&self, model: &Model) -> Limits {
        let entry = self.catalog.find(&model.id).unwrap_or_default();
        let limit = |reported: Option<u64>, listed: Option<u64>| match (reported, listed) {
            (Some(_), _) => (Limit(reported), Source::Cli),
            (_, Some(_)) => (Limit(listed), Source::CatalogApiLimit),
            _ => (Limit(None), Source::Unknown),
        };
        let (context, output) = (
            limit(model.context_tokens, entry.context_tokens),
            limit(model.max_output_tokens, entry.max_output_tokens),
        );
        let known = [(model.inputs, Source::Cli), (entry.input, Source::Catalog)];
        let input = known
            .iter()
            .find(|(inputs, _)| *inputs != InputSupport::default())
            .map_or(Source::Unknown, |(_, source)| *source);
        let sources = Sources {
            input,
            context_tokens: context.1,
            max_output_tokens: output.1,
        };
        Limits {
            context_tokens: context.0,
            max_output_tokens: output.0,
            sources,
        }
    }
}

/// The variants behind one row.
struct Group<'a> {
    id: &'a str,
    members: Vec<&'a Model>,
    entry: Entry,
}

impl Group<'_> {
    fn context_tokens(&self) -> Option<u64> {
        self.members
            .iter()
            .filter_map(|model| model.context_tokens)
            .min()
            .or(self.entry.context_tokens)
    }

    /// The newest model of the same line, or the one that the CLI recommends, if the worker offers it.
    fn successor<'a>(&self, groups: &[Group<'a>]) -> Option<&'a str> {
        let newer = |other: &&Group| {
            other.entry.line.is_some()
                && other.entry.line == self.entry.line
                && other.entry.version > self.entry.version
        };
        let recommended = |other: &&Group| {
            self.members
                .iter()
                .any(|model| model.superseded_by.as_deref() == Some(other.id))
        };
        let newest = groups
            .iter()
            .filter(newer)
            .max_by_key(|other| &other.entry.version);
        newest
            .or_else(|| groups.iter().find(recommended))
            .and_then(|group| group.members.first())
            .map(|model| family(model))
    }
}

pub(super) fn distinct<'a>(words: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    words
        .filter(|word| seen.insert(*word))
        .map(Into::into)
        .collect()
}

/// A worker's rows, and how many superseded ones were left out.
pub(super) fn rows(
    offer: &Offer,
    default: Option<&str>,
    records: &Records,
    query: &RosterQuery,
) -> (Vec<ModelRow>, usize) {
    let is_default = |model: &Model| Some(model.id.as_str()) == default;
    let mut groups: Vec<Group> = Vec::new();
    for model in offer.models.iter().filter(|model| {
        (!model.unlisted || is_default(model)) && (query.hidden || !offer.is_hidden(model))
    }) {
        let id = if query.full { &model.id } else { family(model) };
        match groups.iter_mut().find(|group| group.id == id) {
            Some(group) => group.members.push(model),
            None => groups.push(Group {
                id,
                members: vec![model],
                entry: offer.catalog.find(id).unwrap_or_default(),
            }),
        }
    }
    let current: Vec<&Group> = groups
        .iter()
        .filter(|group| group.successor(&groups).is_none())
        .collect();
    let picks = [
        (
            "cheapest",
            sole_best(&current, |group| {
                group.entry.output_price.map(|price| -price)
            }),
        ),
        (
            "longest_context",
            sole_best(&current, |group| {
                group.context_tokens().map(|tokens| tokens as f64)
            }),
        ),
    ];
    let today = jiff::tz::Offset::UTC
        .to_datetime(jiff::Timestamp::now())
        .date();
    let row = |group: &Group| {
        let (entry, superseded_by) = (group.entry.clone(), group.successor(&groups));
        let stays = query.full
            || superseded_by.is_none()
            || !entry.picks.is_empty()
            || group.members.iter().any(|it| is_default(it));
        let each = group
            .members
            .iter()
            .map(|model| offer.capabilities(Some(model), query.full));
        let capabilities = each.reduce(|all, one| Capabilities {
            input: all.input.combine(one.input, Support::agree),
            ..all
        });
        let earned = picks
            .iter()
            .filter(|(_, best)| *best == group.members.first().map(|model| family(model)));
        Some(ModelRow {
            id: group.id.to_owned(),
            efforts: distinct(group.members.iter().flat_map(|model| efforts(model))),
            capabilities: capabilities.filter(|_| stays)?,
            stale: entry.is_stale(today),
            summary: entry.summary,
            price_tier: entry.price_tier,
            picks: entry
                .picks
                .into_iter()
                .chain(earned.map(|(pick, _)| (*pick).to_owned()))
                .collect(),
            grades: entry.grades,
            record: records.total(|id| group.members.iter().any(|model| model.id == id)),
            hidden: group.members.iter().all(|model| offer.is_hidden(model)),
            superseded_by: superseded_by.map(Into::into),
            as_of: entry.as_of.filter(|_| query.full),
            catalog_source: entry.source.filter(|_| query.full),
        })
    };
    let rows: Vec<ModelRow> = groups.iter().filter_map(row).collect();
    let folded = groups.len() - rows.len();
    (rows, folded)
}

/// The family with the highest score, if it beats all of at least one other.
fn sole_best<'a>(groups: &[&Group<'a>], score: impl Fn(&Group) -> Option<f64>) -> Option<&'a str> {
    let mut scored: Vec<(f64, &str)> = groups
        .iter()
        .filter_map(|group| Some((score(group)?, family(group.members.first()?))))
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (top, best) = *scored.first()?;
    scored
        .iter()
        .find(|(_, other)| *other != best)
        .filter(|(next, _)| *next < top)
        .map(|_| best)
}
