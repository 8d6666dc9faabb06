//! Questions that a turn waits on.

use super::*;
use crate::crew::TurnStatus;
use crate::process::MARKER;
use crate::{Answer, ErrorKind, Question};

fn permission() -> Script {
    Script::new()
        .ask(Question::permission("Run it?"))
        .reply("went on")
}

impl Fixture {
    /// Starts a turn that asks for permission, and returns its question.
    async fn asking(&self, name: &str) -> Question {
        self.writer.push(permission());
        let message = Message::new("work").ask(true);
        self.project.say(name, message).await.unwrap();
        let waiting = self.project.wait_any_or_question(&[(name, None)]).await;
        let waiting = waiting.unwrap();
        assert_eq!(waiting.status, TurnStatus::Running);
        waiting.question.unwrap()
    }
}

#[tokio::test]
async fn asking_stays_with_the_ticket_until_it_is_turned_off() {
    let fixture = Fixture::new().await;
    let result = fixture.turn("t", "work", permission()).await;
    assert_eq!(result.denied, ["permission: Run it?"]);

    let message = Message::new("work").ask(true);
    assert!(fixture.turn("t", message, "done").await.succeeded());
    fixture.writer.push(permission());
    let turn = fixture.project.say("t", "more").await.unwrap();
    let result = turn.answering(async |_| Answer::Allow).await.unwrap();
    assert!(result.succeeded() && result.denied.is_empty());

    let message = Message::new("work").ask(false);
    assert_eq!(
        fixture.turn("t", message, permission()).await.denied.len(),
        1
    );
}

#[tokio::test]
async fn a_waiting_turn_holds_up_only_its_own_ticket() {
    let fixture = Fixture::new().await;
    fixture.crew().config().set("concurrency", 1).unwrap();
    let question = fixture.asking("t").await;
    assert!(fixture.turn("other", "work", "done").await.succeeded());

    let project = &fixture.project;
    fixture.writer.push("next");
    let queued = project
        .say("t", Message::new("more").queue())
        .await
        .unwrap();
    let blocking = project
        .wait_any_or_question(&[("t", Some(2))])
        .await
        .unwrap();
    assert_eq!(
        (blocking.turn, blocking.question),
        (1, Some(question.clone()))
    );
    let all = project
        .wait_all(&[("other", None), ("t", Some(2))])
        .await
        .unwrap();
    assert_eq!(all[1].question, Some(question.clone()));
    assert_eq!(fixture.summary("t").await.question, Some(question));
    assert_eq!(
        project
            .answer("t", None, Answer::Deny)
            .unwrap()
            .receipt
            .turn,
        1
    );
    assert_eq!(queued.await.unwrap().into_reply().unwrap(), "next");
}

#[tokio::test]
async fn only_the_user_allows_and_only_once() {
    let fixture = Fixture::new().await;
    let question = fixture.asking("t").await;
    let project = &fixture.project;
    let refused = project.answer_unattended("t", None, Answer::Allow);
    assert_eq!(refused.unwrap_err().kind, ErrorKind::NotAllowed);
    assert!(
        project
            .answer("t", Some("q-earlier"), Answer::Allow)
            .is_err()
    );

    project.config().set("allow_full", true).unwrap();
    project.config().set("allow_nested", true).unwrap();
    let worker_env = env(fixture.root.path()).with(MARKER, "a.b");
    let worker = fixture
        .crew()
        .with_env(worker_env)
        .project(project.root())
        .unwrap();
    let refused = worker.answer("t", None, Answer::Allow);
    assert_eq!(refused.unwrap_err().kind, ErrorKind::NotAllowed);

    let id = Some(question.id.as_str());
    let turn = project.answer_unattended("t", id, Answer::Allow).unwrap();
    assert!(project.answer("t", id, Answer::Deny).is_err());
    assert_eq!(turn.await.unwrap().denied, [""; 0]);
}

#[tokio::test]
async fn a_stop_settles_the_question_and_drops_the_callback() {
    let fixture = Fixture::new().await;
    fixture.writer.push(permission());
    let project = &fixture.project;
    let turn = project
        .say("t", Message::new("work").ask(true))
        .await
        .unwrap();
    let stop_and_hang = async |_| {
        project.stop("t").await.unwrap();
        std::future::pending().await
    };
    let result = turn.answering(stop_and_hang).await.unwrap();
    assert_eq!(
        (result.status, result.question),
        (TurnStatus::Stopped, None)
    );
    assert!(project.answer("t", None, Answer::Allow).is_err());
}

#[tokio::test]
async fn neither_limit_runs_while_a_question_waits() {
    let fixture = Fixture::new().await;
    for limit in ["stall_seconds", "turn_seconds"] {
        fixture.project.config().set(limit, 2).unwrap();
    }
    fixture.asking("t").await;
    tokio::time::sleep(Duration::from_millis(2500)).await;
    let turn = fixture.project.answer("t", None, Answer::Allow).unwrap();
    assert_eq!(turn.await.unwrap().into_reply().unwrap(), "went on");
}
