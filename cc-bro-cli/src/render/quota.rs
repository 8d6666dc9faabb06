//! A worker's allowance as text.

use cc_bro_core::QuotaWindow;
use cc_bro_core::jiff::{SignedDuration, Timestamp};

use crate::output::one_line;

/// One line for each window.
pub fn quota(windows: &[QuotaWindow]) -> Vec<String> {
    let now = Timestamp::now();
    windows.iter().map(|window| line(window, now)).collect()
}

fn line(window: &QuotaWindow, now: Timestamp) -> String {
    let name = match window.window_minutes {
        Some(minutes) => period(minutes),
        None => one_line(&window.name, 40),
    };
    let mut text = match window.used_percent {
        Some(percent) => format!("Quota ({name}): {percent}% used"),
        None => format!("Quota ({name}): not spent"),
    };
    text += &match minutes(now.duration_since(window.as_of)) {
        0 => " just now".to_owned(),
        age => format!(" {} ago", period(age)),
    };
    match window.resets_at {
        Some(time) if time <= now => text + ", renewed since",
        Some(time) => text + ", renews in " + &period(minutes(time.duration_since(now)).max(1)),
        None => text,
    }
}

fn minutes(duration: SignedDuration) -> u64 {
    duration.as_mins().try_into().unwrap_or(0)
}

/// In its two largest units.
fn period(minutes: u64) -> String {
    let days = minutes / (24 * 60);
    let hours = minutes / 60 % 24;
    match (days, hours, minutes % 60) {
        (0, 0, minutes) => format!("{minutes}m"),
        (0, hours, 0) => format!("{hours}h"),
        (0, hours, minutes) => format!("{hours}h {minutes}m"),
        (days, 0, _) => format!("{days}d"),
        (days, hours, _) => format!("{days}d {hours}h"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_says_its_age_and_its_renewal() {
        let window = QuotaWindow::new("primary");
        let after = |minutes| window.as_of + SignedDuration::from_mins(minutes);
        let known = window
            .clone()
            .with_used_percent(Some(97.0))
            .with_minutes(Some(300))
            .with_reset(Some(after(130)));
        assert_eq!(
            line(&known, after(5)),
            "Quota (5h): 97% used 5m ago, renews in 2h 5m"
        );
        assert_eq!(
            line(&known, after(1500)),
            "Quota (5h): 97% used 1d 1h ago, renewed since"
        );
        assert_eq!(
            line(&window, after(0)),
            "Quota (primary): not spent just now"
        );
    }
}
