//! What an embedder uses to follow a turn and to read its answer.

use futures_util::StreamExt;
use serde_json::json;

use super::Fixture;
use crate::crew::{Happening, Message, TurnStatus};
use crate::transport::mock::{Gate, Script};
use crate::{ErrorKind, Event};

const COMPLETED: Happening = Happening::Finished {
    status: TurnStatus::Completed,
    succeeded: true,
};

fn text(text: &str) -> Happening {
    Happening::Worker(Event::text(text))
}

#[tokio::test]
async fn events_run_from_the_start_of_a_turn_whenever_they_are_asked_for() {
    let fixture = Fixture::new().await;
    let gate = Gate::new();
    let script = Script::new()
        .emit(Event::text("early"))
        .pause(&gate)
        .emit(Event::delta("la"))
        .emit(Event::text("late"));
    fixture.writer.push(script.reply("done"));
    let turn = fixture.project.say("t", "go").await.unwrap();
    gate.reached().await;

    let midway = turn.events();
    let mut updates = fixture.project.updates();
    gate.open();

    let delta = Happening::Worker(Event::delta("la"));
    assert_eq!(
        midway.collect::<Vec<_>>().await,
        [
            Happening::Started,
            text("early"),
            delta,
            text("late"),
            COMPLETED
        ]
    );
    assert_eq!(
        turn.events().collect::<Vec<_>>().await,
        [Happening::Started, text("early"), text("late"), COMPLETED]
    );
    assert_eq!(updates.next().await.unwrap().what, text("late"));
}

#[tokio::test]
async fn a_flood_of_deltas_costs_a_slow_listener_no_other_event() {
    let fixture = Fixture::new().await;
    let gate = Gate::new();
    let mut script = Script::new().pause(&gate).emit(Event::text("first"));
    for _ in 0..5000 {
        script = script.emit(Event::delta("x"));
    }
    fixture
        .writer
        .push(script.emit(Event::text("last")).reply("done"));
    let turn = fixture.project.say("t", "go").await.unwrap();
    gate.reached().await;
    let events = turn.events();
    gate.open();
    assert!(turn.await.unwrap().succeeded());

    let mut events: Vec<Happening> = events.collect().await;
    events.retain(|event| !matches!(event, Happening::Worker(Event::Delta { .. })));
    assert_eq!(
        events,
        [Happening::Started, text("first"), text("last"), COMPLETED]
    );
}

#[tokio::test]
async fn the_events_of_a_turn_that_never_starts_end_too() {
    let fixture = Fixture::new().await;
    fixture.writer.push(Script::new().pause(&Gate::new()));
    fixture.project.say("t", "one").await.unwrap();
    let queued = fixture
        .project
        .say("t", Message::new("two").queue())
        .await
        .unwrap();
    let events = queued.events();

    fixture.crew().shutdown().await;

    let interrupted = Happening::Finished {
        status: TurnStatus::Interrupted,
        succeeded: false,
    };
    assert_eq!(events.collect::<Vec<_>>().await, [interrupted]);
}

#[tokio::test]
async fn a_result_lists_a_hundred_changes_and_counts_the_rest() {
    let fixture = Fixture::with_git().await;
    let script = Script::new()
        .run("mkdir out && cd out && touch $(seq 300)")
        .write("README", "edited");

    let result = fixture.turn("t", "go", script.reply("done")).await;

    let changes = result.changes.unwrap();
    assert_eq!((changes.len(), result.changes_omitted), (100, Some(201)));
    assert_eq!(changes[0].path, "README");
    assert_eq!(
        fixture.project.diff("t", None).await.unwrap().changes.len(),
        301
    );
}

#[tokio::test]
async fn wait_all_gives_every_result_in_the_order_asked() {
    let fixture = Fixture::new().await;
    let gate = Gate::new();
    fixture
        .writer
        .push(Script::when("slow").pause(&gate).reply("one"));
    fixture.project.say("slow", "slow").await.unwrap();
    assert!(
        fixture
            .turn("quick", "quick", Script::when("quick").reply("two"))
            .await
            .succeeded()
    );

    let waiting = fixture.project.wait_all(&[("slow", None), ("quick", None)]);
    let (results, ()) = tokio::join!(waiting, async { gate.open() });

    let replies: Vec<_> = results
        .unwrap()
        .into_iter()
        .filter_map(|result| result.reply)
        .collect();
    assert_eq!(replies, ["one", "two"]);
}

#[cfg(feature = "schemars")]
#[tokio::test]
async fn ask_returns_a_rust_value_after_one_repair() {
    #[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
    struct Triage {
        /// The tests that fail.
        failing: Vec<String>,
    }
    let fixture = Fixture::new().await;
    fixture.writer.push(r#"{"failing": 1}"#);
    fixture.writer.push(r#"{"failing": ["login"]}"#);

    let triage: Triage = fixture.project.ask("t", "Run the tests.").await.unwrap();

    assert_eq!(triage.failing, ["login"]);
    assert!(fixture.writer.prompts()[0].contains("The tests that fail."));
}

#[tokio::test]
async fn an_answer_that_is_nested_too_deeply_fails_its_turn_and_harms_nothing() {
    let fixture = Fixture::new().await;
    let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
    let message = Message::new("go").schema(json!({}));
    fixture.writer.push(nested(126).as_str());

    let result = fixture
        .turn("t", message.clone(), nested(126).as_str())
        .await;

    let error = result.error.unwrap();
    assert_eq!(error.kind, ErrorKind::WorkerFailed);
    assert!(error.message.contains("64 levels"), "{error}");
    let result = fixture.turn("t", message, nested(64).as_str()).await;
    assert_eq!(result.answer.unwrap().to_string(), nested(64));
    let history = fixture.project.history("t").await.unwrap();
    let json = serde_json::to_string(&history).unwrap();
    assert_eq!(serde_json::from_str(&json).ok(), Some(history));
}
