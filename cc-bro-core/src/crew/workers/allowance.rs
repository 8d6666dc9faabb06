//! What is left of each worker's allowance, as last reported. It is shared by all projects.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::crew::model::{Spent, TurnStatus};
use crate::crew::store::{Document, Outcome, Store, is_unreadable_record};
use crate::{ErrorKind, QuotaWindow, Result};

const MAX_WINDOWS: usize = 16;

/// How long a worker stays marked as spent when it did not say when it renews.
const UNDATED_MARK: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::crew) struct Allowance {
    pub windows: Vec<QuotaWindow>,
    /// Set by a turn that failed for want of allowance, until one completes.
    refusal: Option<Spent>,
    /// When the last turn that disproved a spent window began.
    worked_at: Option<Timestamp>,
}

impl Document for Allowance {
    const KIND: &'static str = "allowance";
}

impl Allowance {
    /// It is not worth failing for, so one that cannot be read begins again.
    pub fn load(store: &Store, worker: &str) -> Result<Self> {
        match store.document(worker) {
            Err(error) if is_unreadable_record(&error) => {
                tracing::warn!(worker, %error, "an allowance cannot be read, and begins again");
                Ok(Self::default())
            }
            allowance => Ok(allowance?.unwrap_or_default()),
        }
    }

    /// Applies `change`, and stores the result if it differs.
    pub fn edit(store: &Store, worker: &str, change: impl FnOnce(&mut Self)) -> Result<()> {
        let before = Self::load(store, worker)?;
        let mut after = before.clone();
        change(&mut after);
        if after == before {
            return Ok(());
        }
        store.put_document(worker, &after)
    }

    pub fn report(&mut self, window: QuotaWindow) {
        if let Some(known) = self.windows.iter_mut().find(|it| it.name == window.name) {
            *known = window;
            return;
        }
        if self.windows.len() == MAX_WINDOWS {
            self.windows.remove(0);
        }
        self.windows.push(window);
    }

    /// Learns from a turn that began at `started_at` and has just ended.
    pub fn note_turn(&mut self, outcome: &Outcome, started_at: Timestamp, now: Timestamp) {
        if let Some(error) = &outcome.error
            && error.kind == ErrorKind::Quota
        {
            self.refusal = Some(Spent {
                as_of: now,
                resets_at: error.resets_at,
            });
        } else if outcome.status == TurnStatus::Completed && self.spent(now).is_some() {
            // The user may have bought more, or signed in to another account.
            self.worked_at = self.worked_at.max(Some(started_at));
        }
    }

    /// The mark that lasts longest, of those that still hold.
    pub fn spent(&self, now: Timestamp) -> Option<Spent> {
        let full = self
            .windows
            .iter()
            .filter(|it| it.used_percent == Some(100));
        let marks = full.map(|window| Spent {
            as_of: window.as_of,
            resets_at: window.resets_at,
        });
        let holds = |mark: &Spent| match mark.resets_at {
            Some(resets_at) => now < resets_at,
            None => now.duration_since(mark.as_of) < UNDATED_MARK,
        };
        marks
            .chain(self.refusal)
            .filter(|mark| Some(mark.as_of) > self.worked_at && holds(mark))
            .max_by_key(|mark| mark.resets_at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minute(number: i64) -> Timestamp {
        Timestamp::from_second(number * 60).unwrap()
    }

    fn window(name: &str, percent: f64, as_of: i64, resets_at: i64) -> QuotaWindow {
        let mut window = QuotaWindow::new(name)
            .with_used_percent(Some(percent))
            .with_reset(Some(minute(resets_at)));
        window.as_of = minute(as_of);
        window
    }

    fn completed() -> Outcome {
        Outcome {
            status: TurnStatus::Completed,
            ..Outcome::default()
        }
    }

    #[test]
    fn a_worker_is_spent_until_the_last_full_window_renews() {
        let mut allowance = Allowance::default();
        allowance.report(window("short", 99.9, 1, 300));
        assert_eq!(allowance.spent(minute(2)), None);
        allowance.report(window("short", 100.0, 2, 300));
        allowance.report(window("long", 130.0, 2, 9000));
        assert_eq!(allowance.windows.len(), 2);
        assert_eq!(
            allowance.spent(minute(3)).unwrap().resets_at,
            Some(minute(9000))
        );
        assert_eq!(allowance.spent(minute(9000)), None);
    }

    #[test]
    fn only_a_turn_that_began_after_the_report_disproves_it() {
        let mut allowance = Allowance::default();
        allowance.report(window("short", 100.0, 5, 300));
        allowance.note_turn(&completed(), minute(4), minute(6));
        assert!(allowance.spent(minute(6)).is_some());
        allowance.note_turn(&completed(), minute(7), minute(8));
        assert_eq!(allowance.spent(minute(8)), None);
    }

    #[test]
    fn a_refusal_with_no_date_is_forgotten_after_an_hour() {
        let refused = Outcome {
            status: TurnStatus::Failed,
            error: Some(ErrorKind::Quota.because("spent")),
            ..Outcome::default()
        };
        let mut allowance = Allowance::default();
        allowance.note_turn(&refused, minute(0), minute(1));
        assert!(allowance.spent(minute(60)).is_some());
        assert_eq!(allowance.spent(minute(61)), None);
    }
}
