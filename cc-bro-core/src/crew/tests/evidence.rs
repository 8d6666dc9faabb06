//! What a ticket shows of its check, its reviews and its failed turns stays true.

use super::Fixture;
use crate::crew::{Message, TurnStatus, Verdict};
use crate::transport::mock::{Gate, Script};
use crate::{Access, ErrorKind};

const CHECK: &str = "grep -q good state";

fn writes(state: &str) -> Script {
    Script::new()
        .write("state", state)
        .reply(format!("wrote {state}"))
}

fn fails() -> Script {
    Script::new().fail(ErrorKind::WorkerFailed.because("no"))
}

#[tokio::test]
async fn a_check_and_its_fix_rounds_stay_with_the_ticket() {
    let fixture = Fixture::with_git().await;
    fixture.project.config().set("check", "true").unwrap();
    let first = Message::new("go").check(CHECK).fix(1);
    assert!(fixture.turn("t", first, writes("good")).await.succeeded());

    fixture.writer.push(writes("bad"));
    let fixed = fixture.turn("t", "more", writes("good again")).await;
    assert!(fixed.succeeded());
    assert_eq!(fixed.reply.as_deref(), Some("wrote bad"));
    assert_eq!(fixed.fix_reply.as_deref(), Some("wrote good again"));

    let unfixed = fixture
        .turn("t", Message::new("more").fix(0), writes("bad"))
        .await;
    assert_eq!(unfixed.check.unwrap().attempts, 1);
    assert_eq!(fixture.summary("t").await.check_passed, Some(false));

    let unchecked = fixture
        .turn("t", Message::new("more").check(""), "done")
        .await;
    assert_eq!(unchecked.check, None);
    assert_eq!(fixture.turn("t", "more", "done").await.check, None);
}

#[tokio::test]
async fn the_fix_setting_applies_to_a_ticket_that_names_none() {
    let fixture = Fixture::new().await;
    fixture.project.config().set("fix", 2).unwrap();
    assert!(fixture.turn("unchecked", "go", "done").await.succeeded());

    fixture.writer.push(writes("bad"));
    let result = fixture
        .turn("t", Message::new("go").check(CHECK), writes("good"))
        .await;
    assert_eq!(result.check.unwrap().attempts, 2);
}

#[tokio::test]
async fn a_message_that_joins_a_fix_round_gets_its_reply() {
    let fixture = Fixture::new().await;
    let gate = Gate::new();
    fixture.writer.push(writes("bad"));
    fixture.writer.push(
        Script::new()
            .pause(&gate)
            .write("state", "good")
            .reply("because"),
    );
    let message = Message::new("go").check(CHECK).fix(1);
    fixture.project.say("t", message).await.unwrap();
    gate.reached().await;

    let turn = fixture.project.say("t", "why?").await.unwrap();
    gate.open();

    assert_eq!(turn.await.unwrap().into_reply().unwrap(), "because");
}

#[tokio::test]
async fn a_tickets_lines_add_up_its_turns_and_leave_out_the_users_edits() {
    let fixture = Fixture::with_git().await;
    let commands = ["seq 3 > a", "true", "seq 2 > a; seq 5 > b"];
    for (command, lines) in commands.into_iter().zip([3, 3, 7]) {
        let script = Script::new().run(command).reply("Done.");
        assert!(fixture.turn("t", "go", script).await.succeeded());
        fixture.sh("echo mine >> README");
        assert_eq!(fixture.summary("t").await.lines, Some([lines, 0].into()));
    }
}

#[tokio::test]
async fn a_question_does_not_erase_a_failed_check() {
    let fixture = Fixture::with_git().await;
    fixture.project.config().set("check", CHECK).unwrap();
    assert!(!fixture.turn("t", "go", writes("bad")).await.succeeded());

    let question = Message::new("why?").access(Access::ReadOnly);
    assert!(fixture.turn("t", question, "no idea").await.succeeded());

    assert_eq!(fixture.summary("t").await.check_passed, Some(false));
}

#[tokio::test]
async fn a_pass_is_out_of_date_once_the_tickets_files_change() {
    let fixture = Fixture::with_git().await;
    let standing = async || {
        let summary = fixture.summary("t").await;
        (summary.check_passed, summary.check_outdated)
    };
    let first = Message::new("go").check(CHECK);
    assert!(fixture.turn("t", first, writes("good")).await.succeeded());
    fixture.sh("echo unrelated >> README");
    assert_eq!(standing().await, (Some(true), false));

    fixture.sh("echo bad > state");
    assert_eq!(standing().await, (None, true));

    assert!(fixture.turn("t", "again", writes("good")).await.succeeded());
    assert_eq!(standing().await, (Some(true), false));
    let half_done = Script::new().write("state", "bad");
    assert!(!fixture.turn("t", "more", half_done).await.succeeded());
    assert_eq!(standing().await, (None, true));
}

#[tokio::test]
async fn the_reviewer_hears_of_the_check_and_only_its_latest_reply_counts() {
    let fixture = Fixture::with_git().await;
    let project = &fixture.project;
    let first = Message::new("go").check("echo the parser is broken; false");
    assert!(!fixture.turn("t", first, writes("bad")).await.succeeded());
    let verdict = async || fixture.summary("t").await.review.unwrap().verdict;

    fixture.reviewer.push("VERDICT: approve");
    let review = project.review("t", "reviewer", "").await.unwrap();
    let name = review.receipt.name.clone();
    assert!(review.await.unwrap().succeeded());
    assert_eq!(verdict().await, Some(Verdict::Approve));
    let brief = &fixture.reviewer.prompts()[0];
    assert!(
        brief.contains("failed. The end of its output:\n\nthe parser is broken"),
        "{brief}"
    );

    for (reply, expected) in [
        ("Now I am unsure.", Verdict::Unknown),
        ("Verdict: request changes", Verdict::Changes),
    ] {
        fixture.reviewer.push(reply);
        let turn = project.say(&name, "Look again.").await.unwrap();
        assert!(turn.await.unwrap().succeeded());
        assert_eq!(verdict().await, Some(expected));
    }

    fixture.reviewer.push(fails());
    let turn = project.say(&name, "Are you sure?").await.unwrap();
    assert!(!turn.await.unwrap().succeeded());
    assert_eq!(verdict().await, Some(Verdict::Changes));
}

#[tokio::test]
async fn a_failed_turn_stays_flagged_behind_a_later_one_until_it_is_retried() {
    let fixture = Fixture::new().await;
    assert_eq!(
        fixture.turn("t", "one", fails()).await.status,
        TurnStatus::Failed
    );
    let later = Message::new("two").model("other").check("true");
    assert!(fixture.turn("t", later, "done").await.succeeded());
    assert_eq!(fixture.summary("t").await.unanswered, [1]);

    fixture.writer.push("done");
    let retried = fixture.project.retry("t").await.unwrap().await.unwrap();

    assert_eq!(fixture.writer.prompts(), ["one", "two", "one"]);
    assert!(retried.check.unwrap().passed);
    let summary = fixture.summary("t").await;
    assert_eq!(
        (summary.unanswered, summary.model.as_deref()),
        (vec![], Some("other"))
    );
    assert!(fixture.project.retry("t").await.is_err());
}

#[tokio::test]
async fn accepting_a_ticket_settles_its_failed_turns() {
    let fixture = Fixture::new().await;
    assert!(!fixture.turn("t", "one", fails()).await.succeeded());
    assert!(fixture.turn("t", "two", "done").await.succeeded());

    fixture.project.mark_done("t").await.unwrap();
    assert!(!fixture.turn("t", "three", fails()).await.succeeded());

    assert_eq!(fixture.summary("t").await.unanswered, [3]);
}

#[tokio::test]
async fn a_writers_own_worker_may_review_and_its_findings_go_back_in_one_message() {
    let fixture = Fixture::with_git().await;
    let project = &fixture.project;
    let written = fixture.turn("t", "go", writes("bad")).await;
    let too_soon = project.say("t", Message::default().findings()).await;
    assert_eq!(too_soon.unwrap_err().kind, ErrorKind::Invalid);

    fixture.writer.push("state:1 is bad.\nVERDICT: changes");
    let review = project
        .review("t", "writer", "")
        .await
        .unwrap()
        .await
        .unwrap();
    assert_eq!(review.independent, Some(false));
    assert_ne!(review.session, written.session);
    assert_eq!(
        review.remedy(),
        Some(crate::Remedy::SendFindings { ticket: "t".into() })
    );

    let message = Message::new("Be brief.").findings();
    assert!(fixture.turn("t", message, writes("good")).await.succeeded());
    let prompt = fixture.writer.prompts().pop().unwrap();
    assert!(
        prompt.ends_with("state:1 is bad.\nVERDICT: changes\n\nBe brief."),
        "{prompt}"
    );
}
