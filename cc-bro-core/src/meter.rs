//! What a worker says of money, allowance and context.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const NANOS_PER_DOLLAR: f64 = 1e9;

/// An amount of US dollars, which adds up without rounding. In JSON it is a number.
///
/// ```
/// let cost = cc_bro_core::Dollars::from(0.1).plus(0.2.into());
/// assert_eq!(f64::from(cost), 0.3);
/// assert_eq!(cost.to_string(), "$0.30");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(type = "number"))]
#[serde(from = "f64", into = "f64")]
pub struct Dollars {
    pub(crate) nanos: u64,
}

impl Dollars {
    /// The sum of two amounts.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self {
            nanos: self.nanos.saturating_add(other.nanos),
        }
    }
}

/// What is negative, or not a number, counts as nothing.
impl From<f64> for Dollars {
    fn from(dollars: f64) -> Self {
        Self {
            nanos: (dollars * NANOS_PER_DOLLAR).round() as u64,
        }
    }
}

impl From<Dollars> for f64 {
    fn from(dollars: Dollars) -> Self {
        dollars.nanos as f64 / NANOS_PER_DOLLAR
    }
}

/// To the cent. What is less than a cent is not shown as nothing.
impl fmt::Display for Dollars {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match f64::from(*self) {
            dollars if dollars > 0.0 && dollars < 0.01 => formatter.write_str("<$0.01"),
            dollars => write!(formatter, "${dollars:.2}"),
        }
    }
}

/// How full a conversation's context is, in tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct ContextUse {
    /// What the conversation takes up.
    pub used: u64,
    /// What the model has room for.
    pub size: u64,
}

/// One of the periods over which an account's allowance is counted, as its CLI reported it.
///
/// ```
/// let window = cc_bro_core::QuotaWindow::new("weekly")
///     .with_used_percent(Some(97.5))
///     .with_minutes(Some(7 * 24 * 60))
///     .with_reset(None);
/// assert_eq!(window.used_percent, Some(97));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct QuotaWindow {
    /// The CLI's name for it. A report replaces the earlier one of the same name.
    pub name: String,
    /// How much of it is used, from 0 to 100.
    pub used_percent: Option<u8>,
    /// How long it is.
    pub window_minutes: Option<u64>,
    /// When it is renewed.
    #[cfg_attr(feature = "typescript", ts(as = "Option<String>"))]
    pub resets_at: Option<Timestamp>,
    /// When this was reported.
    #[cfg_attr(feature = "typescript", ts(as = "String"))]
    pub as_of: Timestamp,
}

impl QuotaWindow {
    /// A window that is reported now, and of which only the name is known.
    pub fn new(name: &str) -> Self {
        Self {
            name: crate::text::head(name, 100),
            used_percent: None,
            window_minutes: None,
            resets_at: None,
            as_of: Timestamp::now(),
        }
    }

    /// Sets how much is used. It is rounded down, so that only a spent window says 100.
    #[must_use]
    pub fn with_used_percent(mut self, percent: Option<f64>) -> Self {
        self.used_percent = percent.map(|percent| percent.min(100.0) as u8);
        self
    }

    /// Sets its length.
    #[must_use]
    pub fn with_minutes(mut self, minutes: Option<u64>) -> Self {
        self.window_minutes = minutes;
        self
    }

    /// Sets when it is renewed.
    #[must_use]
    pub fn with_reset(mut self, at: Option<Timestamp>) -> Self {
        self.resets_at = at;
        self
    }
}
