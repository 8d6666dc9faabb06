//! The roster's rows of models.

use jiff::Timestamp;
use jiff::tz::Offset;

use super::catalog::Entry;
use super::offer::{Offer, all_efforts, family};
use super::record::Records;
use super::report::{Capabilities, Limit, Limits, ModelRow, RosterQuery, Source, Sources};
use crate::transport::Model;
use crate::{InputSupport, Support};

impl Offer<'_> {
    pub fn capabilities(&self, model: Option<&Model>, full: bool) -> Capabilities {
        let taken = self.taken_by(model.map(|model| model.id.as_str()));
        let mut capabilities = Capabilities {
            input: taken.combine(self.carried(), Support::and),
            limits: None,
        };
        if full {
            capabilities.limits = Some(self.limits(model.unwrap_or(&Model::default())));
        }
        capabilities
    }

    fn limits(&self, model: &Model) -> Limits {
        let entry = self.catalog.find(&model.id).unwrap_or_default();
        let source = |reported: Option<u64>, listed: Option<u64>| match (reported, listed) {
            (Some(_), _) => Source::Cli,
            (None, Some(_)) => Source::CatalogApiLimit,
            (None, None) => Source::Unknown,
        };
        let input = if model.inputs != InputSupport::default() {
            Source::Cli
        } else if entry.input != InputSupport::default() {
            Source::Catalog
        } else {
            Source::Unknown
        };
        Limits {
            context_tokens: Limit(model.context_tokens.or(entry.context_tokens)),
            max_output_tokens: Limit(model.max_output_tokens.or(entry.max_output_tokens)),
            sources: Sources {
                input,
                context_tokens: source(model.context_tokens, entry.context_tokens),
                max_output_tokens: source(model.max_output_tokens, entry.max_output_tokens),
            },
        }
    }
}

/// The variants behind one row.
struct Group<'a> {
    id: &'a str,
    family: &'a str,
    /// Never empty.
    members: Vec<&'a Model>,
    entry: Entry,
}

impl Group<'_> {
    fn has(&self, id: &str) -> bool {
        self.members.iter().any(|model| model.id == id)
    }

    fn context_tokens(&self) -> Option<u64> {
        let reported = self.members.iter().filter_map(|model| model.context_tokens);
        reported.min().or(self.entry.context_tokens)
    }

    /// The newest model of the same line, or the one that the CLI recommends, if it is on offer.
    fn successor<'a>(&self, groups: &[Group<'a>]) -> Option<&'a str> {
        let is_newer = |other: &&Group| {
            other.entry.line.is_some()
                && other.entry.line == self.entry.line
                && other.entry.version > self.entry.version
        };
        let is_recommended = |other: &&Group| {
            self.members
                .iter()
                .any(|model| model.superseded_by.as_deref() == Some(other.id))
        };
        let newest = groups
            .iter()
            .filter(is_newer)
            .max_by_key(|other| &other.entry.version);
        let successor = newest.or_else(|| groups.iter().find(is_recommended))?;
        Some(successor.family)
    }

    /// What every member can receive.
    fn capabilities(&self, offer: &Offer, full: bool) -> Capabilities {
        let mut common = offer.capabilities(self.members.first().copied(), full);
        for model in self.members.iter().skip(1) {
            let input = offer.capabilities(Some(model), false).input;
            common.input = common.input.combine(input, Support::agree);
        }
        common
    }

    fn row(&self, offer: &Offer, records: &Records, full: bool) -> ModelRow {
        let entry = self.entry.clone();
        let today = Offset::UTC.to_datetime(Timestamp::now()).date();
        let mut row = ModelRow {
            id: self.id.to_owned(),
            efforts: all_efforts(&self.members),
            capabilities: self.capabilities(offer, full),
            stale: entry.is_stale(today),
            summary: entry.summary,
            price_tier: entry.price_tier,
            picks: entry.picks,
            grades: entry.grades,
            record: records.total(|id| self.has(id)),
            hidden: self.members.iter().all(|model| offer.is_hidden(model)),
            hidden_by: Vec::new(),
            superseded_by: None,
            as_of: None,
            catalog_source: None,
        };
        if full {
            row.hidden_by = self
                .members
                .iter()
                .flat_map(|model| offer.hidden_by(model))
                .collect();
            row.as_of = entry.as_of;
            row.catalog_source = entry.source;
        }
        row
    }
}

/// A worker's rows, and how many superseded ones were left out.
pub(super) fn rows(
    offer: &Offer,
    default: Option<&str>,
    records: &Records,
    query: &RosterQuery,
) -> (Vec<ModelRow>, usize) {
    let groups = groups(offer, default, query);
    let current: Vec<&Group> = groups
        .iter()
        .filter(|group| group.successor(&groups).is_none())
        .collect();
    let cheapest = sole_best(&current, |group| Some(-group.entry.output_price?));
    let longest = sole_best(&current, |group| Some(group.context_tokens()? as f64));
    let mut rows = Vec::new();
    for group in &groups {
        let successor = group.successor(&groups);
        let is_wanted = !group.entry.picks.is_empty() || default.is_some_and(|id| group.has(id));
        if successor.is_some() && !is_wanted && !query.full {
            continue;
        }
        let mut row = group.row(offer, records, query.full);
        row.superseded_by = successor.map(str::to_owned);
        for (pick, best) in [("cheapest", cheapest), ("longest_context", longest)] {
            if best == Some(group.family) {
                row.picks.push(pick.to_owned());
            }
        }
        rows.push(row);
    }
    let left_out = groups.len() - rows.len();
    (rows, left_out)
}

/// One group for each family or, in the full view, for each variant.
fn groups<'a>(offer: &Offer<'a>, default: Option<&str>, query: &RosterQuery) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    for model in offer.models.iter().copied() {
        if model.unlisted && default != Some(&model.id) {
            continue;
        }
        if !query.hidden && offer.is_hidden(model) {
            continue;
        }
        let id = if query.full { &model.id } else { family(model) };
        match groups.iter_mut().find(|group| group.id == id) {
            Some(group) => group.members.push(model),
            None => groups.push(Group {
                id,
                family: family(model),
                members: vec![model],
                entry: offer.catalog.find(id).unwrap_or_default(),
            }),
        }
    }
    groups
}

/// The family with the highest score, if there is another and it beats them all.
fn sole_best<'a>(groups: &[&Group<'a>], score: impl Fn(&Group) -> Option<f64>) -> Option<&'a str> {
    let mut scored: Vec<(f64, &str)> = groups
        .iter()
        .filter_map(|group| Some((score(group)?, group.family)))
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (top, best) = *scored.first()?;
    let (runner_up, _) = scored.iter().find(|(_, other)| *other != best)?;
    if *runner_up < top { Some(best) } else { None }
}
