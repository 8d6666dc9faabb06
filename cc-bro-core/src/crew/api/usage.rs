//! What a project's turns have used.

use jiff::Timestamp;

use super::Project;
use crate::Result;
use crate::crew::model::{ModelUsage, Receipt, UsageReport, WorkerUsage};
use crate::crew::store::Sums;
use crate::crew::workers::Allowance;

/// # Spending
impl Project {
    /// Totals turns, tokens and reported cost, by worker and model.
    ///
    /// With `since`, only the turns that ended from then on count. It takes the same short time
    /// however many turns there are.
    ///
    /// ```no_run
    /// use cc_bro_core::jiff::{SignedDuration, Timestamp};
    ///
    /// # fn example(project: cc_bro_core::Project) -> cc_bro_core::Result<()> {
    /// let today = project.usage(Some(Timestamp::now() - SignedDuration::from_hours(24)))?;
    /// if let Some(cost) = today.total.cost {
    ///     println!("{} turns cost {cost}", today.total.turns);
    /// }
    /// # Ok(()) }
    /// ```
    pub fn usage(&self, since: Option<Timestamp>) -> Result<UsageReport> {
        let rows = self.engine().read().store.usage(self.id, since)?;
        let total = |rows: &[(String, String, Sums)]| {
            let sums = rows.iter().map(|(_, _, sums)| *sums);
            sums.fold(Sums::default(), Sums::plus).total()
        };
        let mut workers = Vec::new();
        for of_worker in rows.chunk_by(|(a, ..), (b, ..)| a == b) {
            let models = of_worker.iter().map(|(_, model, sums)| ModelUsage {
                model: Some(model.clone()).filter(|model| !model.is_empty()),
                total: sums.total(),
            });
            workers.push(WorkerUsage {
                worker: of_worker[0].0.clone(),
                total: total(of_worker),
                models: models.collect(),
            });
        }
        Ok(UsageReport {
            since,
            total: total(&rows),
            workers,
        })
    }

    /// Tells the sender of a message what its worker has left.
    pub(super) fn add_allowance(&self, receipt: &mut Receipt) {
        let allowance = match Allowance::load(&self.store(), &receipt.worker) {
            Ok(allowance) => allowance,
            Err(error) => return tracing::warn!(%error, "a receipt lacks the worker's allowance"),
        };
        receipt.spent = allowance.spent(Timestamp::now());
        receipt.quota = allowance.windows;
        if let Some(spent) = receipt.spent {
            let until = spent.resets_at.map(|time| format!(" until {time}"));
            receipt.warnings.push(format!(
                "the allowance of {} was last reported spent{}, so this turn may fail",
                receipt.worker,
                until.unwrap_or_default()
            ));
        }
    }
}
