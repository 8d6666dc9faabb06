//! Starting a ticket from a ref, from the user's files, or from another ticket.

use super::Fixture;
use crate::ErrorKind;
use crate::crew::{ChangeKind, Delivery, Message, TurnStatus};
use crate::transport::mock::{Gate, Script};

fn writes(path: &str) -> Script {
    Script::new()
        .write(path, path)
        .reply(format!("wrote {path}"))
}

fn from(origin: &str) -> Message {
    Message::new("go on").start_from(origin)
}

impl Fixture {
    async fn paths_in_diff(&self, name: &str) -> Vec<String> {
        let diff = self.project.diff(name, None).await.unwrap();
        diff.changes.into_iter().map(|change| change.path).collect()
    }
}

#[tokio::test]
async fn a_local_branch_is_the_start_and_the_target() {
    let fixture = Fixture::with_git().await;
    fixture.sh(
        "git switch -qc release && touch r && git add r && git commit -qm r; git switch -q main",
    );

    let script = Script::new().run("test -e r").write("a", "a").reply("done");
    assert!(fixture.turn("t", from("release"), script).await.succeeded());

    assert_eq!(fixture.project.merge("t").await.unwrap().into, "release");
    assert_eq!(
        fixture.sh("git ls-tree --name-only release"),
        "README\na\nr\n"
    );
    assert_eq!(fixture.sh("git ls-tree --name-only main"), "README\n");
}

#[tokio::test]
async fn uncommitted_work_is_in_the_base_and_not_in_the_diff() {
    let fixture = Fixture::with_git().await;
    fixture.sh("echo mine > README && echo new > untracked");

    let script = Script::new()
        .run("grep mine README && test -e untracked")
        .write("a", "a");
    assert!(
        fixture
            .turn("t", from("."), script.reply("done"))
            .await
            .succeeded()
    );

    assert_eq!(fixture.paths_in_diff("t").await, ["a"]);
    assert_eq!(fixture.project.merge("t").await.unwrap().files, ["a"]);
    assert_eq!(
        fixture.sh("git status --porcelain"),
        " M README\n?? untracked\n"
    );
}

#[tokio::test]
async fn a_chain_holds_its_source_until_that_lands() {
    let fixture = Fixture::with_git().await;
    let first = Message::new("Write the parser.")
        .worktree()
        .check("test -e a");
    assert!(fixture.turn("one", first, writes("a")).await.succeeded());

    fixture.reviewer.push(
        Script::new()
            .run("echo more >> a")
            .write("b", "b")
            .reply("done"),
    );
    let turn = fixture
        .project
        .say("two", from("one").worker("reviewer"))
        .await
        .unwrap();
    assert!(turn.await.unwrap().check.unwrap().passed);

    let prompt = &fixture.reviewer.prompts()[0];
    let parts = ["Write the parser.", "wrote a", "# Your task\n\ngo on"];
    assert!(parts.iter().all(|part| prompt.contains(part)), "{prompt}");
    let diff = fixture.project.diff("two", None).await.unwrap();
    assert_eq!(diff.changes[0].kind, ChangeKind::Added);
    fixture.project.merge("one").await.unwrap();
    let diff = fixture.project.diff("two", None).await.unwrap();
    assert_eq!(diff.changes[0].kind, ChangeKind::Edited);
    fixture.project.merge("two").await.unwrap();
    assert_eq!(fixture.sh("cat a b"), "amore\nb");

    fixture.reviewer.push("done");
    assert!(
        fixture
            .project
            .say("two", "thanks")
            .await
            .unwrap()
            .await
            .unwrap()
            .succeeded()
    );
    assert_eq!(fixture.reviewer.prompts()[1], "thanks");
}

#[tokio::test]
async fn a_ticket_waits_for_a_source_that_is_still_working() {
    let fixture = Fixture::with_git().await;
    let project = &fixture.project;
    let gate = Gate::new();
    fixture.writer.push(
        Script::new()
            .pause(&gate)
            .write("a", "a")
            .reply("late reply"),
    );
    fixture.writer.push(writes("b"));
    project
        .say("one", Message::new("go").worktree())
        .await
        .unwrap();
    gate.reached().await;

    let second = project.say("two", from("one")).await.unwrap();
    assert_eq!(second.receipt.outcome, Delivery::Queued);
    gate.open();

    assert!(second.await.unwrap().succeeded());
    assert_eq!(fixture.paths_in_diff("two").await, ["a", "b"]);
    assert!(fixture.writer.prompts()[1].contains("late reply"));
}

#[tokio::test]
async fn no_message_goes_out_until_the_awaited_work_has_succeeded() {
    let fixture = Fixture::with_git().await;
    let project = &fixture.project;
    let gate = Gate::new();
    fixture
        .writer
        .push(Script::new().pause(&gate).reply("done"));
    project
        .say("one", Message::new("go").worktree().check("test -e a"))
        .await
        .unwrap();
    project.say("two", from("one")).await.unwrap();
    let follow_up = project.say("two", "and more").await.unwrap();
    gate.open();

    assert_eq!(follow_up.await.unwrap().status, TurnStatus::Failed);
    assert_eq!(fixture.writer.prompts(), ["go"]);

    assert!(fixture.turn("one", "again", writes("a")).await.succeeded());
    fixture.writer.push(writes("b"));
    fixture.writer.push(writes("c"));
    assert!(
        project
            .retry("two")
            .await
            .unwrap()
            .await
            .unwrap()
            .succeeded()
    );
    assert_eq!(fixture.paths_in_diff("two").await, ["a", "b", "c"]);
}

#[tokio::test]
async fn a_failed_ticket_is_handed_over_with_its_half_done_files() {
    let fixture = Fixture::with_git().await;
    let spent = Script::new()
        .write("half", "half")
        .fail(ErrorKind::Quota.because("spent"));
    assert!(!fixture.turn("one", "Port it.", spent).await.succeeded());

    fixture
        .reviewer
        .push(Script::new().run("test -e half").reply("done"));
    let turn = fixture
        .project
        .say("two", from("one").worker("reviewer"))
        .await
        .unwrap();

    assert!(turn.receipt.warnings[0].contains("one has no worktree"));
    assert!(turn.await.unwrap().succeeded());
    assert!(fixture.reviewer.prompts()[0].contains("did not complete: spent"));
}

#[tokio::test]
async fn a_name_must_be_exactly_one_of_a_ticket_and_a_ref() {
    let fixture = Fixture::with_git().await;
    let first = Message::new("go").worktree();
    assert!(fixture.turn("main", first, writes("a")).await.succeeded());
    let refusal = async |origin| fixture.project.say("t", from(origin)).await.unwrap_err();

    assert!(
        refusal("main")
            .await
            .hint
            .unwrap()
            .contains("`ticket:main`")
    );
    assert_eq!(refusal("mian").await.kind, ErrorKind::NotFound);
    assert_eq!(refusal("ref:--all").await.kind, ErrorKind::Invalid);

    assert!(
        fixture
            .turn("t", from("ticket:main"), "done")
            .await
            .succeeded()
    );
    assert!(
        fixture
            .turn("r", from("ref:main"), "done")
            .await
            .succeeded()
    );
    assert_eq!(fixture.paths_in_diff("t").await, ["a"]);
    assert!(fixture.paths_in_diff("r").await.is_empty());
}

#[tokio::test]
async fn from_a_subdirectory_the_receipt_says_where_the_worker_runs() {
    let fixture = Fixture::with_git().await;
    let root = fixture.project.root();
    fixture.sh("mkdir web");
    let dir_from = async |dir: &str| {
        let project = fixture.crew().project(root.join(dir)).unwrap();
        project.say("t", "go").await.unwrap().receipt.dir
    };
    assert_eq!(dir_from("web").await.as_deref(), Some(root));
    assert_eq!(dir_from(".").await, None);
    fixture.crew().shutdown().await;
}
