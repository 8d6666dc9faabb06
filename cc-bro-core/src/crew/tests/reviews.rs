//! What a reviewer, or a manager with little room, is shown.

use super::Fixture;
use crate::ErrorKind;
use crate::crew::{DiffQuery, Verdict};
use crate::transport::mock::Script;

#[tokio::test]
async fn the_users_own_changes_are_reviewed_with_or_without_a_base() {
    let fixture = Fixture::with_git().await;
    let project = &fixture.project;
    let nothing = project.review_changes(None, "reviewer", "").await;
    assert_eq!(nothing.unwrap_err().kind, ErrorKind::Invalid);
    fixture
        .sh("git branch topic; echo theirs > t; git add t; git commit -qm t; git switch -q topic");
    fixture.sh("echo committed > c; git add c; git commit -qm c; echo untracked > u");
    let review = async |base| {
        fixture.reviewer.push("VERDICT: changes");
        let turn = project.review_changes(base, "reviewer", "").await.unwrap();
        let result = turn.await.unwrap();
        assert_eq!(result.verdict, Some(Verdict::Changes));
        let brief = fixture.reviewer.prompts().pop().unwrap();
        (
            result.name,
            ["+untracked", "+committed", "theirs"].map(|line| brief.contains(line)),
        )
    };

    assert_eq!(
        review(None).await,
        ("review-1".into(), [true, false, false])
    );
    assert_eq!(
        review(Some("main")).await,
        ("review-2".into(), [true, true, false])
    );
    assert!(
        project
            .review_changes(Some("nowhere"), "reviewer", "")
            .await
            .is_err()
    );
}

#[tokio::test]
async fn generated_and_large_files_make_way_for_the_real_edit() {
    let fixture = Fixture::with_git().await;
    let noise = "seq 9000 > Cargo.lock; seq 90000 > big.txt; mkdir out; cd out; touch $(seq 2000)";
    let script = Script::new()
        .run(noise)
        .write("README", "the real edit\n")
        .write("z \"q\" é.rs", "new code\n");
    assert!(
        fixture
            .turn("t", "go", script.reply("done"))
            .await
            .succeeded()
    );

    let query = DiffQuery::default().abridged(20_000);
    let diff = fixture.project.diff_with("t", query.clone()).await.unwrap();
    assert!(diff.truncated && diff.patch.len() <= 20_000);
    assert!(diff.patch.contains("+the real edit") && diff.patch.contains("+new code"));
    assert_eq!(diff.omitted[..2], ["Cargo.lock", "big.txt"]);
    assert!(
        diff.omitted[2..]
            .iter()
            .all(|path| path.starts_with("out/"))
    );
    assert_eq!(
        (diff.changes.len(), diff.changes_omitted),
        (100, Some(1904))
    );

    let one = fixture
        .project
        .diff_with("t", query.path("big.txt"))
        .await
        .unwrap();
    assert_eq!(
        (one.patch.len(), one.omitted),
        (20_000, vec!["big.txt".into()])
    );

    fixture.reviewer.push("VERDICT: approve");
    let review = fixture.project.review("t", "reviewer", "").await.unwrap();
    assert!(review.await.unwrap().succeeded());
    let brief = &fixture.reviewer.prompts()[0];
    assert!(brief.contains("+the real edit") && brief.contains("matter: Cargo.lock, big.txt"));
}
