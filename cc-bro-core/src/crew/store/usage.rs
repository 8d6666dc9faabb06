//! Running totals of what turns have used.
//!
//! Each row has the sums up to its time, so that the total of any period takes two look-ups for
//! each model, however many turns there are.

use jiff::Timestamp;
use rusqlite::Row;

use super::Store;
use crate::crew::model::{ProjectId, UsageTotal};
use crate::{Dollars, Result, Usage};

/// The most that one turn can add to a sum. A worker's absurd count must not fill it for good.
const MAX_COUNT: u64 = 1_000_000_000_000;

const COLUMNS: &str = "at, turns, with_tokens, input, output, with_cached, cached, with_cost, cost";

/// Sums, and how many turns each is over.
#[derive(Clone, Copy, Default)]
pub(in crate::crew) struct Sums {
    turns: i64,
    with_tokens: i64,
    input: i64,
    output: i64,
    with_cached: i64,
    cached: i64,
    with_cost: i64,
    /// In billionths of a dollar.
    cost: i64,
}

impl Sums {
    fn of_turn(usage: Option<Usage>) -> Self {
        let count = |count: Option<u64>| count.unwrap_or(0).min(MAX_COUNT).cast_signed();
        let cached = usage.and_then(|usage| usage.cached);
        let cost = usage.and_then(|usage| usage.cost);
        Self {
            turns: 1,
            with_tokens: usage.is_some().into(),
            input: count(usage.map(|usage| usage.input)),
            output: count(usage.map(|usage| usage.output)),
            with_cached: cached.is_some().into(),
            cached: count(cached),
            with_cost: cost.is_some().into(),
            cost: count(cost.map(|cost| cost.nanos)),
        }
    }

    /// A row of [`COLUMNS`]: its time, and its sums.
    fn read(row: &Row<'_>) -> rusqlite::Result<(i64, Self)> {
        let sums = Self {
            turns: row.get(1)?,
            with_tokens: row.get(2)?,
            input: row.get(3)?,
            output: row.get(4)?,
            with_cached: row.get(5)?,
            cached: row.get(6)?,
            with_cost: row.get(7)?,
            cost: row.get(8)?,
        };
        Ok((row.get(0)?, sums))
    }

    pub fn plus(self, other: Self) -> Self {
        self.combine(other, i64::saturating_add)
    }

    fn combine(self, other: Self, rule: fn(i64, i64) -> i64) -> Self {
        Self {
            turns: rule(self.turns, other.turns),
            with_tokens: rule(self.with_tokens, other.with_tokens),
            input: rule(self.input, other.input),
            output: rule(self.output, other.output),
            with_cached: rule(self.with_cached, other.with_cached),
            cached: rule(self.cached, other.cached),
            with_cost: rule(self.with_cost, other.with_cost),
            cost: rule(self.cost, other.cost),
        }
    }

    pub fn total(self) -> UsageTotal {
        let known = |sum: i64, turns: i64| match turns {
            0 => None,
            _ => Some(sum.unsigned_abs()),
        };
        UsageTotal {
            turns: self.turns.unsigned_abs(),
            input: known(self.input, self.with_tokens),
            cached: known(self.cached, self.with_cached),
            output: known(self.output, self.with_tokens),
            cost: known(self.cost, self.with_cost).map(|nanos| Dollars { nanos }),
            turns_without_tokens: self.turns.abs_diff(self.with_tokens),
            turns_without_cost: self.turns.abs_diff(self.with_cost),
        }
    }
}

impl Store {
    /// Counts a turn that ended at `at`. An unnamed model is `""`.
    pub fn add_usage(
        &self,
        project: ProjectId,
        worker: &str,
        model: &str,
        at: Timestamp,
        usage: Option<Usage>,
    ) -> Result<()> {
        let (last_at, earlier) = self.sums_before(project, worker, model, i64::MAX)?;
        let sums = earlier.plus(Sums::of_turn(usage));
        let sql = "INSERT OR REPLACE INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let row = (
            project,
            worker,
            model,
            // The clock may have been set back, and the latest row must have the largest sums.
            at.as_millisecond().max(last_at),
            sums.turns,
            sums.with_tokens,
            sums.input,
            sums.output,
            sums.with_cached,
            sums.cached,
            sums.with_cost,
            sums.cost,
        );
        self.execute(sql, row)
    }

    /// The sums of each worker and model that has ended a turn since `since`, in order.
    pub fn usage(
        &self,
        project: ProjectId,
        since: Option<Timestamp>,
    ) -> Result<Vec<(String, String, Sums)>> {
        let since = since.map_or(i64::MIN, Timestamp::as_millisecond);
        let mut found = Vec::new();
        let mut last = (String::new(), String::new());
        while let Some((worker, model)) = self.model_after(project, &last.0, &last.1)? {
            let (_, latest) = self.sums_before(project, &worker, &model, i64::MAX)?;
            let (_, earlier) = self.sums_before(project, &worker, &model, since)?;
            let sums = latest.combine(earlier, i64::saturating_sub);
            if sums.turns > 0 {
                found.push((worker.clone(), model.clone(), sums));
            }
            last = (worker, model);
        }
        Ok(found)
    }

    /// The next worker and model that have rows. The time in the key makes this one seek.
    fn model_after(
        &self,
        project: ProjectId,
        worker: &str,
        model: &str,
    ) -> Result<Option<(String, String)>> {
        let sql = "
            SELECT worker, model FROM usage WHERE project = ? AND (worker, model, at) > (?, ?, ?)
            ORDER BY worker, model LIMIT 1";
        let key = (project, worker, model, i64::MAX);
        Ok(self.rows(sql, key, |row| row.try_into())?.pop())
    }

    /// The last row before a time, in milliseconds.
    fn sums_before(
        &self,
        project: ProjectId,
        worker: &str,
        model: &str,
        before: i64,
    ) -> Result<(i64, Sums)> {
        let sql = format!(
            "SELECT {COLUMNS} FROM usage WHERE project = ? AND worker = ? AND model = ? AND at < ?
             ORDER BY at DESC LIMIT 1"
        );
        let mut rows = self.rows(&sql, (project, worker, model, before), Sums::read)?;
        Ok(rows.pop().unwrap_or_default())
    }
}
