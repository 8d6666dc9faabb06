//! Totals, allowance and the limit on a turn's time.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::*;
use crate::crew::roster::{RosterQuery, WorkerDetails};
use crate::crew::{TurnStatus, UsageTotal};
use crate::transport::mock::Gate;
use crate::{ErrorKind, QuotaWindow, Remedy, Usage};

async fn writer(fixture: &Fixture) -> WorkerDetails {
    let query = RosterQuery::default().worker("writer");
    let mut roster = fixture.project.roster(query).await.unwrap();
    roster.workers.remove(0).details.unwrap()
}

fn in_hours(hours: i64) -> Timestamp {
    Timestamp::now() + SignedDuration::from_hours(hours)
}

fn window(percent: f64, resets_at: Timestamp) -> QuotaWindow {
    QuotaWindow::new("short")
        .with_used_percent(Some(percent))
        .with_reset(Some(resets_at))
}

#[tokio::test]
async fn totals_count_failed_turns_and_never_take_unknown_for_zero() {
    let fixture = Fixture::new().await;
    let priced = Usage::new(100, Some(40), 10).with_cost(Some(0.1));
    let twice = Script::new().emit(priced).emit(priced).reply("done");
    assert!(fixture.turn("a", "go", twice).await.succeeded());
    let failure = ErrorKind::WorkerFailed.because("broken");
    let failed = Script::new().emit(Usage::new(5, None, 1)).fail(failure);
    assert!(!fixture.turn("a", "go", failed).await.succeeded());
    fixture.reviewer.push(Script::new().reply("fine"));
    let silent = Message::new("go").worker("reviewer");
    assert!(
        fixture
            .project
            .say("b", silent)
            .await
            .unwrap()
            .await
            .unwrap()
            .succeeded()
    );

    let report = fixture.project.usage(None).unwrap();
    let total = json!({
        "turns": 3, "input": 205, "cached": 80, "output": 21, "cost": 0.2,
        "turns_without_tokens": 1, "turns_without_cost": 2,
    });
    assert_eq!(json!(report.total), total);
    let unknown = UsageTotal {
        turns: 1,
        turns_without_tokens: 1,
        turns_without_cost: 1,
        ..UsageTotal::default()
    };
    assert_eq!(report.workers[0].worker, "reviewer");
    assert_eq!(report.workers[0].total, unknown);
    assert_eq!(report.workers[1].total.turns, 2);

    let other = add_project(fixture.crew(), fixture.root.path().join("other")).await;
    assert_eq!(other.usage(None).unwrap().total, UsageTotal::default());
}

#[tokio::test]
async fn a_period_has_only_its_own_turns() {
    let fixture = Fixture::new().await;
    let used = |input| Script::new().emit(Usage::new(input, None, 1)).reply("done");
    assert!(fixture.turn("a", "go", used(u64::MAX)).await.succeeded());
    fixture.sql("UPDATE usage SET at = at - 7200000");
    assert!(fixture.turn("a", "go", used(7)).await.succeeded());
    let since = |hours| fixture.project.usage(Some(in_hours(hours))).unwrap();
    assert_eq!(since(-3).total.turns, 2);
    assert_eq!(since(-1).total.input, Some(7));
    assert_eq!(since(1).workers, []);
}

#[tokio::test]
async fn a_spent_worker_is_marked_and_warned_of_until_a_turn_works() {
    let fixture = Fixture::new().await;
    let renewal = in_hours(2);
    let nearly = Script::new().emit(window(97.0, renewal)).reply("done");
    assert!(fixture.turn("a", "go", nearly).await.succeeded());
    let details = writer(&fixture).await;
    assert_eq!(details.quota[0].used_percent, Some(97));
    assert_eq!(details.spent, None);

    let refusal = ErrorKind::Quota.because("spent");
    let spent = Script::new().emit(window(100.0, renewal)).fail(refusal);
    let error = fixture.turn("a", "go", spent).await.error.unwrap();
    assert_eq!(error.resets_at, Some(renewal));
    let hand_over = Remedy::WaitOrHandOver {
        ticket: "a".into(),
        workers: vec!["reviewer".into()],
    };
    assert_eq!(error.remedy(), Some(&hand_over));
    assert_eq!(
        writer(&fixture).await.spent.unwrap().resets_at,
        Some(renewal)
    );
    assert_eq!(fixture.reviewer.prompts(), [""; 0]);

    fixture.writer.push(Script::new().reply("done"));
    let retried = fixture.project.retry("a").await.unwrap();
    assert_eq!(retried.receipt.quota[0].used_percent, Some(100));
    assert!(retried.receipt.warnings[0].contains("spent until"));
    assert!(retried.await.unwrap().succeeded());
    assert_eq!(writer(&fixture).await.spent, None);
}

#[tokio::test]
async fn turn_seconds_fails_the_running_turn_and_not_the_next() {
    let fixture = Fixture::new().await;
    fixture.project.config().set("turn_seconds", 1).unwrap();
    let never = Gate::new();
    fixture
        .writer
        .push(Script::new().pause(&never).reply("late"));
    let overdue = fixture.project.say("a", "go").await.unwrap();
    // A check keeps the message from joining the running turn.
    let next = Message::new("next").check("true");
    fixture.writer.push(Script::when("next").reply("done"));
    let next = fixture.project.say("a", next).await.unwrap();

    let overdue = overdue.await.unwrap();
    assert_eq!(overdue.status, TurnStatus::Failed);
    let error = overdue.error.unwrap();
    assert_eq!(error.message, "the turn was still running after 1 s");
    assert_eq!(error.kind, ErrorKind::Stalled);
    assert_eq!(next.await.unwrap().reply.as_deref(), Some("done"));
}
