//! Merging and syncing.

use super::Fixture;
use crate::crew::{MergeOptions, Merged, Message, TurnStatus};
use crate::transport::mock::Script;
use crate::{Error, ErrorKind, Remedy, Result};

/// Passes unless both `x` and `y` exist, and counts its runs in the checkout that it runs in.
const NOT_BOTH: &str = "echo >> runs.log; ! { test -e x && test -e y; }";

impl Fixture {
    /// Starts a ticket in a worktree, in which its worker runs `command`.
    pub(super) async fn work(&self, name: &str, command: &str) -> String {
        let message = Message::new(format!("Do {name}")).worktree();
        let result = self
            .turn(name, message, Script::new().run(command).reply("Done."))
            .await;
        assert_eq!(result.error, None);
        result.worktree.unwrap().path.display().to_string()
    }

    pub(super) fn set(&self, key: &str, value: &str) {
        self.project.config().set(key, value).unwrap();
    }

    pub(super) async fn with_check(check: &str) -> Self {
        let fixture = Self::with_git().await;
        fixture.sh("echo '*.log' >> .git/info/exclude");
        fixture.set("check", check);
        fixture
    }

    pub(super) async fn merge(&self, name: &str, options: MergeOptions) -> Result<Merged> {
        self.project.merge_with(name, options).await
    }

    /// The branch, the index and the files.
    pub(super) fn state(&self) -> String {
        self.sh("git rev-parse HEAD; git ls-files -s; git status -s; grep -r '' * || true")
    }

    fn landing_checks(&self) -> usize {
        let log = self.crew().home().join("projects/1/landing/runs.log");
        std::fs::read(log).unwrap().len()
    }

    pub(super) async fn paths(&self, name: &str) -> Vec<String> {
        let diff = self.project.diff(name, None).await.unwrap();
        diff.changes.into_iter().map(|change| change.path).collect()
    }
}

#[track_caller]
pub(super) fn assert_error(error: &Error, kind: ErrorKind, words: &str) {
    assert!(
        error.kind == kind && error.message.contains(words),
        "{error:?}"
    );
}

#[tokio::test]
async fn a_ticket_that_is_not_fit_lands_only_by_force_which_is_recorded() {
    let fixture = Fixture::with_git().await;
    let failure = ErrorKind::WorkerFailed.because("broke");
    let first = || Message::new("Work").worktree();
    let _failed = fixture
        .turn(
            "failed",
            first(),
            Script::new().write("a", "a").fail(failure),
        )
        .await;
    let _red = fixture
        .turn(
            "red",
            first().check("false"),
            Script::new().write("b", "b").reply("Done."),
        )
        .await;
    fixture.work("refused", "echo c > c").await;
    fixture.reviewer.push("VERDICT: changes");
    let review = fixture
        .project
        .review("refused", "reviewer", "")
        .await
        .unwrap();
    assert!(review.wait().await.unwrap().succeeded());

    for (name, words) in [
        ("failed", "its last turn did not complete (failed)"),
        ("red", "its check failed"),
        ("refused", "refused.review-1 asks for changes"),
    ] {
        let before = fixture.state();
        assert_error(
            &fixture.project.merge(name).await.unwrap_err(),
            ErrorKind::Invalid,
            words,
        );
        assert_eq!(fixture.state(), before);
        let merged = fixture
            .merge(name, MergeOptions::default().force(true))
            .await
            .unwrap();
        assert_eq!(merged.forced, [words]);
        assert_eq!(fixture.summary(name).await.forced, [words]);
        assert!(
            fixture
                .sh("git log -1 --format=%B")
                .contains(&format!("Forced: {words}"))
        );
    }
}

#[tokio::test]
async fn only_the_tickets_own_work_lands_and_on_its_target() {
    let fixture = Fixture::with_git().await;
    fixture.sh("git switch -qc experiment; echo w > wip; git add .; git commit -qm wip");
    fixture
        .work("t", "echo a > a; git add a; git commit -qm own; echo b > b")
        .await;
    fixture.sh("git switch -q main");
    assert_eq!(fixture.project.merge("t").await.unwrap().into, "experiment");
    assert_eq!(
        fixture.sh("ls; git log --format=%s experiment"),
        "README\nDo t\nwip\nfirst\n"
    );

    let merged = fixture
        .merge("t", MergeOptions::default().target("main").message("Port"))
        .await;
    assert_eq!(merged.unwrap().files, ["a", "b"]);
    assert_eq!(
        fixture.sh("ls; git log --format=%s"),
        "README\na\nb\nPort\nfirst\n"
    );
    assert_eq!(fixture.summary("t").await.target.as_deref(), Some("main"));
    let missing = fixture
        .merge("t", MergeOptions::default().target("main~1"))
        .await;
    assert_error(&missing.unwrap_err(), ErrorKind::NotFound, "no branch");
}

#[tokio::test]
async fn a_queue_checks_its_stack_once_and_finds_the_ticket_at_fault() {
    let fixture = Fixture::with_check(NOT_BOTH).await;
    for name in ["a", "b", "c", "x", "d", "y", "e"] {
        fixture.work(name, &format!("echo {name} > {name}")).await;
    }
    fixture.work("clash", "echo other > d").await;
    let before = fixture.state();
    let options = MergeOptions::default();
    let rehearsal = fixture
        .project
        .merge_all(["a", "b", "c"], options.clone().dry_run(true));
    assert!(rehearsal.await.unwrap().iter().all(Result::is_ok));
    assert_eq!(fixture.state(), before);
    assert_eq!(fixture.summary("a").await.merged, None);
    let results = fixture
        .project
        .merge_all(["a", "b", "c"], options.clone())
        .await
        .unwrap();
    assert!(results.iter().all(Result::is_ok));
    assert_eq!(fixture.landing_checks(), 2);

    let names = ["x", "d", "y", "clash", "e"];
    let results = fixture.project.merge_all(names, options).await.unwrap();
    assert_error(
        results[2].as_ref().unwrap_err(),
        ErrorKind::CheckFailed,
        "main (with x, d)",
    );
    assert_error(
        results[3].as_ref().unwrap_err(),
        ErrorKind::Conflict,
        "in d",
    );
    assert_eq!(
        fixture.sh("git status -s; git log --format=%s | tr '\\n' ,"),
        "Do e,Do d,Do x,Do c,Do b,Do a,first,"
    );
}

#[tokio::test]
async fn work_that_rests_on_an_ignored_file_fails_the_last_check() {
    let fixture = Fixture::with_check("! test -e uses || test -e lib/util").await;
    fixture.sh("echo lib/ > .gitignore; git add .; git commit -qm ignore");
    fixture
        .work("t", "touch uses; mkdir lib; echo u > lib/util")
        .await;
    assert_eq!(fixture.project.turn("t", None).unwrap().ignored, ["lib/"]);
    let error = fixture.project.merge("t").await.unwrap_err();
    assert_error(&error, ErrorKind::CheckFailed, "lacks the ignored lib/");
}

#[tokio::test]
async fn a_merge_goes_again_if_the_branch_moves_during_its_check() {
    let fixture = Fixture::with_git().await;
    fixture.work("t", "touch x").await;
    let project = fixture.project.root().display().to_string();
    fixture.set("confine", "false");
    let meddle =
        format!("touch {project}/y; git -C {project} add y; git -C {project} commit -qm y");
    fixture.set(
        "check",
        &format!("test -e y || {{ {meddle}; }}; {NOT_BOTH}"),
    );
    assert_error(
        &fixture.project.merge("t").await.unwrap_err(),
        ErrorKind::CheckFailed,
        "fails",
    );
    assert_eq!(fixture.sh("ls"), "README\ny\n");
}

#[tokio::test]
async fn a_ticket_is_merged_until_it_changes_and_knows_how_far_behind_it_is() {
    let fixture = Fixture::with_git().await;
    let path = fixture.work("t", "seq 3 > a").await;
    let _second = fixture
        .turn("t", "Again", Script::new().run("seq 2 > a").reply("Done."))
        .await;
    assert_eq!(fixture.summary("t").await.lines, Some([2, 0].into()));
    fixture.sh("git commit -qm one --allow-empty; git commit -qm two --allow-empty");
    let listed = fixture
        .project
        .list_current(Default::default())
        .await
        .unwrap();
    assert_eq!(listed.tickets[0].behind, Some(2));

    let commit = fixture.project.merge("t").await.unwrap().commit;
    assert_eq!(fixture.summary("t").await.merged, Some(commit));
    assert_eq!(fixture.paths("t").await, ["a"]);
    fixture.sh(&format!("echo b > {path}/b"));
    assert_eq!(fixture.summary("t").await.merged, None);
    assert_eq!(fixture.paths("t").await, ["b"]);
    assert_eq!(fixture.project.merge("t").await.unwrap().files, ["b"]);
    fixture.sh("git reset -q --hard HEAD~2");
    assert!(fixture.summary("t").await.unmerged);
    assert_eq!(fixture.paths("t").await, ["a", "b"]);
}

#[tokio::test]
async fn a_sync_calls_the_worker_only_for_a_conflict_and_markers_never_land() {
    let fixture = Fixture::with_check("test -e README").await;
    fixture.work("t", "echo ours > README").await;
    fixture.sh("echo o > other; git add .; git commit -qm other");
    let sync = async |message| fixture.project.sync("t", message).await?.wait().await;
    let quiet = sync("").await.unwrap();
    assert!(quiet.succeeded() && quiet.check.is_some());
    assert_eq!(quiet.changes, Some(Vec::new()));
    assert_eq!(fixture.writer.prompts().len(), 1);
    assert_eq!(fixture.summary("t").await.behind, Some(0));

    fixture.sh("echo theirs > README; git commit -qam 'Reword it'");
    let conflict = fixture.project.merge("t").await.unwrap_err();
    assert_eq!(
        conflict.remedy(),
        Some(&Remedy::Sync { ticket: "t".into() })
    );
    fixture.writer.push("I did nothing.");
    let lazy = sync("Keep both.").await.unwrap();
    assert_eq!(lazy.status, TurnStatus::Failed);
    let prompt = fixture.writer.prompts().pop().unwrap();
    for words in ["in: README", "Reword it", "+theirs", "Keep both."] {
        assert!(prompt.contains(words), "{words}: {prompt}");
    }
    let forced = fixture
        .merge("t", MergeOptions::default().force(true))
        .await;
    assert_error(
        &forced.unwrap_err(),
        ErrorKind::Invalid,
        "conflict markers in README",
    );

    fixture.writer.push(
        Script::new()
            .write("README", "ours\ntheirs\n")
            .reply("Done."),
    );
    assert!(sync("").await.unwrap().succeeded());
    assert_eq!(fixture.project.merge("t").await.unwrap().files, ["README"]);
    assert_eq!(
        fixture.sh("cat README; git rev-list --merges HEAD"),
        "ours\ntheirs\n"
    );
}

#[tokio::test]
async fn with_sync_a_ticket_that_conflicts_or_fails_goes_back_once() {
    let fixture = Fixture::with_check(NOT_BOTH).await;
    fixture.work("x", "touch x; echo x > README").await;
    fixture.work("clash", "echo clash > README").await;
    fixture.work("y", "touch y").await;
    fixture.work("stubborn", "echo stubborn > README").await;
    fixture
        .writer
        .push(Script::new().write("README", "x\nclash\n").reply("Done."));
    fixture.writer.push(
        Script::when("could not be merged")
            .run("mv y z")
            .reply("Done."),
    );
    fixture.writer.push("I will not.");
    let names = ["x", "clash", "y", "stubborn"];
    let results = fixture
        .project
        .merge_all(names, MergeOptions::default().sync(true))
        .await;
    let mut results = results.unwrap();
    assert_error(
        &results.pop().unwrap().unwrap_err(),
        ErrorKind::Conflict,
        "markers are left",
    );
    assert!(results.iter().all(Result::is_ok), "{results:?}");
    assert_eq!(fixture.sh("ls; cat README"), "README\nx\nz\nx\nclash\n");
    assert_eq!(fixture.writer.prompts().len(), 7);
}

#[tokio::test]
async fn a_renamed_directory_and_a_file_that_became_one_are_listed_by_their_files() {
    let fixture = Fixture::with_git().await;
    fixture.sh("mkdir -p d/e; seq 9 > d/e/a; git add .; git commit -qm d; git gc -q");
    fixture
        .work("t", "mv d moved; rm README; mkdir README; seq 3 > README/b")
        .await;
    let changes = fixture.project.diff("t", None).await.unwrap().changes;
    let listed: Vec<_> = changes
        .iter()
        .map(|it| (it.path.as_str(), it.added))
        .collect();
    assert_eq!(
        listed,
        [
            ("README", Some(0)),
            ("README/b", Some(3)),
            ("moved/e/a", Some(0))
        ]
    );
}
