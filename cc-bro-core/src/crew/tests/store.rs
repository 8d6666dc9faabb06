//! Records that cannot be read spoil only themselves.

use super::Fixture;
use crate::Event;
use crate::crew::roster::RosterQuery;
use crate::transport::mock::{Gate, Script};

#[tokio::test]
async fn unreadable_statistics_hold_nothing_up() {
    let fixture = Fixture::new().await;
    fixture.sql(r#"INSERT INTO documents VALUES ('record', 'writer', '{"": {"turns": "many"}}')"#);
    fixture
        .project
        .roster(RosterQuery::default())
        .await
        .unwrap();

    for _ in 0..5 {
        let result = fixture.turn("t", "go", "done").await;
        assert_eq!((result.succeeded(), result.warnings), (true, vec![]));
    }

    fixture.project.mark_done("t").await.unwrap();
    let query = RosterQuery::default().worker("writer");
    let row = fixture
        .project
        .roster(query)
        .await
        .unwrap()
        .workers
        .remove(0);
    assert_eq!(row.details.unwrap().record.unwrap().turns, 5);
}

#[tokio::test]
async fn a_ticket_that_becomes_unreadable_mid_turn_holds_up_no_other() {
    let fixture = Fixture::new().await;
    let gate = Gate::new();
    fixture
        .writer
        .push(Script::new().pause(&gate).reply("done"));
    fixture.project.say("spoilt", "go").await.unwrap();
    gate.reached().await;
    fixture.sql("UPDATE tickets SET data = '[1'");
    gate.open();
    fixture.crew().until(|activity| activity.turns == 0).await;

    assert!(fixture.turn("other", "go", "done").await.succeeded());
    let error = fixture.project.show("spoilt").await.unwrap_err();
    assert!(error.message.contains("damaged"), "{error}");
}

#[tokio::test]
async fn a_stored_event_of_an_unknown_kind_is_shown_as_such() {
    let fixture = Fixture::new().await;
    let script = Script::new()
        .emit(Event::text("one"))
        .emit(Event::text("two"));
    assert!(
        fixture
            .turn("t", "go", script.reply("done"))
            .await
            .succeeded()
    );
    fixture.sql("UPDATE entries SET data = json_set(data, '$.type', 'dance') WHERE place = 1");

    let turn = fixture.project.history("t").await.unwrap().turns.remove(0);

    let events: Vec<Event> = turn
        .steps
        .unwrap()
        .into_iter()
        .map(|entry| entry.event)
        .collect();
    let unknown = Event::warning("a step that this version of cc-bro cannot read");
    assert_eq!(events, [Event::text("one"), unknown]);
    assert_eq!(fixture.summary("t").await.turn, 1);
}
