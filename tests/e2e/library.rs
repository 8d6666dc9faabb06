//! What only a program that embeds the library can do: drop futures and runtimes, and keep handles
//! past a shutdown.

use std::time::Duration;

use cc_bro_core::crew::roster::RosterQuery;
use cc_bro_core::crew::{CrewBuilder, Happening, ListQuery, TurnStatus};
use cc_bro_core::{Conversation, Crew, ErrorKind, Live, Message, Project};
use cc_bro_tests::{World, eventually};
use cc_bro_transport_agy::Agy;
use futures_util::StreamExt;

fn builder(world: &World) -> CrewBuilder {
    Crew::builder(world.home())
        .env(world.env.clone())
        .transport(Agy::default())
}

async fn project(world: &World) -> Project {
    builder(world)
        .open()
        .await
        .unwrap()
        .init(&world.dir, ["agy"])
        .await
        .unwrap()
}

async fn until(holds: impl Fn() -> bool) {
    while !holds() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

#[tokio::test]
async fn a_subscriber_that_never_reads_stalls_nothing_and_steps_are_bounded() {
    let world = World::with(&["agy"]);
    let open = || builder(&world).open();
    let crew = open().await.unwrap();
    assert_eq!(open().await.unwrap_err().kind, ErrorKind::Busy);
    let project = crew.init(&world.dir, ["agy"]).await.unwrap();
    let mut asleep = project.updates();
    let result = project
        .say("t", Message::new("[[steps 6000]] [[say done]]"))
        .await
        .unwrap()
        .wait()
        .await
        .unwrap();
    assert_eq!(result.status, TurnStatus::Completed);
    assert!(
        matches!(asleep.next().await.unwrap().what, Happening::Lagged { missed } if missed > 10_000)
    );
    let turn = project.history("t").await.unwrap().turns.remove(0);
    assert_eq!(
        (turn.steps.unwrap().len(), turn.steps_dropped),
        (4999, Some(1001))
    );
    crew.shutdown().await;
    open().await.unwrap().shutdown().await;
}

#[tokio::test]
async fn a_dropped_turn_ends_its_worker_and_keeps_its_session() {
    let world = World::with(&["agy"]);
    let mut chat = Conversation::new(Agy::default(), world.spec());
    tokio::select! {
        reply = chat.say("CODE-d [[run sleep 0.2; touch began; sleep 4324]]") => {
            panic!("{reply:?}")
        }
        () = until(|| world.has("began")) => {}
    }
    eventually("the worker's end", || world.workers().is_empty());
    assert_eq!(chat.say("[[recall]]").await.unwrap(), "CODE-d");
    chat.close().await;
}

#[tokio::test]
async fn a_dropped_say_sends_nothing_and_leaves_its_name_free() {
    let world = World::with(&["agy"]);
    let project = project(&world).await;
    let message = Message::new("hi").worktree();
    tokio::select! {
        biased;
        sent = project.say("t", message.clone()) => panic!("{sent:?}"),
        () = std::future::ready(()) => {}
    }
    let result = project
        .say("t", message)
        .await
        .unwrap()
        .wait()
        .await
        .unwrap();
    assert_eq!(
        (result.turn, world.sh("git worktree list").lines().count()),
        (1, 2)
    );
    project.crew().shutdown().await;
}

#[test]
fn turns_are_interrupted_with_the_runtime_that_sent_them() {
    let world = World::with(&["agy"]);
    let runtime = || {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
    };
    let project = runtime().block_on(project(&world));
    runtime().block_on(project.say("unstarted", "hi")).unwrap();
    runtime().block_on(async {
        project
            .say("running", "[[run touch began; sleep 4325]]")
            .await
            .unwrap();
        project.say("running", "queued").await.unwrap();
        until(|| world.has("began")).await;
    });
    runtime().block_on(async {
        for (name, turn) in [("unstarted", 1), ("running", 1), ("running", 2)] {
            assert_eq!(
                project.wait(name, Some(turn)).await.unwrap().status,
                TurnStatus::Interrupted
            );
        }
        assert_eq!(
            project
                .retry("unstarted")
                .await
                .unwrap()
                .wait()
                .await
                .unwrap()
                .into_reply()
                .unwrap(),
            "echo: hi"
        );
        project.crew().shutdown().await;
    });
}

#[tokio::test]
async fn after_a_shutdown_a_crew_reads_and_changes_nothing() {
    let world = World::with(&["agy"]);
    let project = project(&world).await;
    let updates = project.updates().of_ticket("t").into_stream();
    let turn = project
        .say("t", Message::new("[[sleep 0.2]]").check("false"))
        .await
        .unwrap();
    assert_eq!(turn.wait_timeout(Duration::ZERO).await, Ok(None));
    assert_eq!(
        turn.wait().await.unwrap().success().unwrap_err().kind,
        ErrorKind::CheckFailed
    );
    project.crew().shutdown().await;

    let last = updates.collect::<Vec<_>>().await.pop().unwrap().what;
    assert!(matches!(
        last,
        Happening::Finished {
            status: TurnStatus::Completed,
            succeeded: false,
            ..
        }
    ));
    assert_eq!(
        (
            project.updates().next().await,
            project.list(ListQuery::ALL).unwrap().tickets.len()
        ),
        (None, 1)
    );
    let refusals = [
        project.say("t", "more").await.err(),
        project.merge("t").await.err(),
        project.clean().await.err(),
        project.config().set("concurrency", 2).err(),
    ];
    assert_eq!(
        refusals.map(|error| error.unwrap().kind),
        [ErrorKind::Closed; 4]
    );
}

#[test]
fn a_steer_that_no_worker_would_take_is_refused() {
    let remote = Live::default().remote();
    assert_eq!(
        (remote.steer(" ").unwrap_err().kind, remote.steer("go on")),
        (ErrorKind::Invalid, Ok(1))
    );
}

/// It need only compile.
#[expect(dead_code)]
fn every_future_can_be_spawned(project: Project, mut chat: Conversation) -> impl Send {
    async move {
        let crew = project.crew();
        let seen = std::cell::Cell::new(0);
        _ = chat.turn("", &mut Live::new(move |_| seen.set(1))).await;
        _ = (
            crew.init("", [""]).await,
            crew.relocate("", "").await,
            crew.trial("", &().into(), None, |_| {}).await,
        );
        _ = (
            project.say("", "").await,
            project.review("", "", "").await,
            project.retry("").await,
        );
        _ = (
            project.wait("", None).await,
            project.history("").await,
            project.diff("", None).await,
        );
        _ = (
            project.stop("").await,
            project.mark_done("").await,
            project.merge("").await,
            project.clean().await,
        );
        _ = (
            project.roster(RosterQuery::default()).await,
            crew.shutdown().await,
        );
    }
}
