//! Which message goes into which turn, and when that runs.

use super::{Fixture, add_project};
use crate::crew::{Delivery, Happening, Message, TurnStatus};
use crate::transport::mock::{Gate, Script};
use crate::{ErrorKind, Remedy};

#[tokio::test]
async fn turns_start_oldest_first_across_projects_with_different_limits() {
    let fixture = Fixture::new().await;
    let busy = &fixture.project;
    let other = add_project(fixture.crew(), fixture.root.path().join("other")).await;
    busy.config().set("concurrency", 10).unwrap();
    let first = Gate::new();
    let rest = Gate::new();
    fixture
        .writer
        .push(Script::when("first").pause(&first).reply("done"));
    for _ in 0..30 {
        fixture
            .writer
            .push(Script::when("more").pause(&rest).reply("done"));
    }

    let finishing = busy.say("a0", "first").await.unwrap();
    for number in 1..10 {
        busy.say(&format!("a{number}"), "more").await.unwrap();
    }
    let waiting = other.say("b", "more").await.unwrap();
    assert_eq!(waiting.receipt.outcome, Delivery::Queued);
    for number in 10..30 {
        busy.say(&format!("a{number}"), "more").await.unwrap();
    }
    first.open();
    assert!(finishing.await.unwrap().succeeded());

    assert_eq!(other.turn("b", None).unwrap().status, TurnStatus::Running);
    assert_eq!(busy.turn("a10", None).unwrap().status, TurnStatus::Queued);
    fixture.crew().shutdown().await;
}

#[tokio::test]
async fn a_follow_up_joins_the_running_turn_unless_it_needs_its_own() {
    let fixture = Fixture::new().await;
    let project = &fixture.project;
    let gate = Gate::new();
    fixture.writer.push(Script::new().pause(&gate).reply("one"));
    fixture.writer.push("two");
    let first = project.say("t", "begin").await.unwrap();
    gate.reached().await;

    let joined = project.say("t", "also this").await.unwrap().receipt;
    assert_eq!((joined.outcome, joined.turn), (Delivery::Injected, 1));
    let second = project
        .say("t", Message::new("think harder").effort("high"))
        .await
        .unwrap();
    assert_eq!(
        (second.receipt.outcome, second.receipt.turn),
        (Delivery::Queued, 2)
    );
    gate.open();

    assert_eq!(first.await.unwrap().into_reply().unwrap(), "one");
    assert_eq!(second.await.unwrap().into_reply().unwrap(), "two");
    assert_eq!(
        fixture.writer.prompts(),
        ["begin", "also this", "think harder"]
    );
}

#[tokio::test]
async fn a_follow_up_that_comes_during_the_check_is_answered_in_the_same_turn() {
    let fixture = Fixture::new().await;
    let project = &fixture.project;
    fixture.writer.push("one");
    fixture.writer.push("two");
    let check = "until [ -e go ]; do sleep 0.01; done";
    let turn = project
        .say("t", Message::new("begin").check(check))
        .await
        .unwrap();
    let mut events = turn.events();
    while !matches!(
        events.next().await.unwrap(),
        Happening::Worker(crate::Event::Step(_))
    ) {}

    assert_eq!(project.say("t", "late").await.unwrap().receipt.turn, 1);
    fixture.sh("touch go");

    let result = turn.await.unwrap();
    assert_eq!(result.reply.as_deref(), Some("two"));
    assert_eq!(result.check.unwrap().attempts, 2);
}

#[tokio::test]
async fn a_stop_ends_every_turn_and_retry_sends_them_again_in_order() {
    let fixture = Fixture::new().await;
    let project = &fixture.project;
    let gate = Gate::new();
    fixture.writer.push(Script::new().pause(&gate));
    project.say("t", "one").await.unwrap();
    project.say("t", Message::new("two").queue()).await.unwrap();
    gate.reached().await;

    assert_eq!(project.stop("t").await.unwrap(), [1, 2]);
    fixture.writer.push("first");
    fixture.writer.push("second");
    let result = project.retry("t").await.unwrap().await.unwrap();

    assert_eq!((result.turn, result.reply.as_deref()), (4, Some("second")));
    assert_eq!(fixture.writer.prompts(), ["one", "one", "two"]);
    let stopped = project.turn("t", Some(1)).unwrap();
    assert_eq!(
        (stopped.status, stopped.retried_as),
        (TurnStatus::Stopped, Some(3))
    );
}

#[tokio::test]
async fn a_failure_advises_a_retry_only_where_that_can_help() {
    let fixture = Fixture::new().await;
    let remedy = async |error| {
        let result = fixture.turn("t", "go", Script::new().fail(error)).await;
        result.error.unwrap().remedy().cloned().unwrap()
    };
    let ticket = || "t".to_owned();
    let failed = ErrorKind::WorkerFailed.because("no");
    assert_eq!(
        remedy(failed.clone()).await,
        Remedy::Retry { ticket: ticket() }
    );
    assert_eq!(
        remedy(failed.permanent()).await,
        Remedy::FollowUp { ticket: ticket() }
    );
    assert_eq!(
        remedy(ErrorKind::Stalled.because("silent")).await,
        Remedy::RaiseStallLimit { ticket: ticket() }
    );
}
