//! Moments that files' times can be compared with.
//!
//! The kernel stamps a file from a clock that moves in ticks, so a file that is written just after
//! a moment can bear a time before it.

use std::time::{Duration, SystemTime};

/// Longer than the slowest tick, which is 10 ms.
pub(super) const TICK: Duration = Duration::from_millis(12);

/// The present moment. Files that are written after this returns bear a later time.
pub(in crate::crew) async fn boundary() -> SystemTime {
    let now = SystemTime::now();
    tokio::time::sleep(TICK).await;
    now
}

#[cfg(test)]
mod tests {
    use super::super::files::last_change;
    use super::*;

    #[tokio::test]
    async fn a_boundary_parts_the_files_written_around_it() {
        let dir = tempfile::tempdir().unwrap();
        for round in 0..20 {
            let before = dir.path().join(format!("before-{round}"));
            let after = dir.path().join(format!("after-{round}"));
            std::fs::write(&before, "").unwrap();
            let moment = boundary().await;
            std::fs::write(&after, "").unwrap();
            assert!(last_change(&before).unwrap() <= moment);
            assert!(last_change(&after).unwrap() > moment);
        }
    }
}
