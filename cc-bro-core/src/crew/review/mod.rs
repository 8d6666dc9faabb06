//! Reviews: what a reviewer is asked, what it concluded, and whether that still holds.

mod account;
mod brief;
mod findings;
mod standing;
mod verdict;

pub(super) use account::Account;
pub(super) use brief::Brief;
pub(super) use findings::findings;
pub(super) use standing::{NewReview, latest, outdate_by_turn, record_verdict};
pub(super) use verdict::verdict;
