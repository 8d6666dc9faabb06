//! The commits that cc-bro makes: hooks, signatures and branches.

use super::Fixture;
use super::landing::assert_error;
use crate::ErrorKind;
use crate::crew::{CommitOptions, MergeOptions, Message};
use crate::transport::mock::Script;

impl Fixture {
    fn hook(&self, path: &str, body: &str) {
        std::fs::write(
            self.project.root().join(path),
            format!("#!/bin/sh\n{body}\n"),
        )
        .unwrap();
        self.sh(&format!("chmod +x {path}"));
    }
}

#[tokio::test]
async fn the_users_hooks_run_confined_and_what_they_rewrite_is_checked() {
    let fixture = Fixture::with_check("! grep -q BAD a").await;
    let escape = fixture.project.root().join("escaped");
    fixture.sh("mkdir hooks; git config core.hooksPath hooks");
    let format = "tr a-z A-Z < a > a.new; mv a.new a; git add a";
    let scan = "if git diff --cached | grep -q secret; then echo leak; exit 1; fi";
    fixture.hook(
        "hooks/pre-commit",
        &format!("touch {}; {scan}; {format}", escape.display()),
    );
    fixture.hook("hooks/commit-msg", "echo Change-Id: 1 >> $1");
    fixture.sh("git add .; git commit -qm hooks --no-verify");

    fixture
        .work("leak", "echo secret > a; echo true > hooks/pre-commit")
        .await;
    let error = fixture.project.merge("leak").await.unwrap_err();
    assert_error(
        &error,
        ErrorKind::CheckFailed,
        "pre-commit hook refused leak",
    );
    fixture.work("bad", "echo bad > a").await;
    assert_error(
        &fixture.project.merge("bad").await.unwrap_err(),
        ErrorKind::CheckFailed,
        "grep",
    );
    let error = fixture
        .project
        .commit("bad", CommitOptions::default())
        .await
        .unwrap_err();
    assert_error(&error, ErrorKind::CheckFailed, "after the pre-commit hook");

    let path = fixture.work("good", "echo good > a").await;
    let committed = fixture
        .project
        .commit("good", CommitOptions::default().message("Add a"))
        .await;
    assert_eq!(committed.unwrap().files, ["a"]);
    let seen = fixture.sh(&format!(
        "cd {path}; git status -s; cat a; git log -1 --format=%B"
    ));
    assert_eq!(seen.trim(), "GOOD\nAdd a\nChange-Id: 1");
    fixture.project.merge("good").await.unwrap();
    assert_eq!(
        fixture.sh("cat a; git log -1 --format=%B | grep -c Change-Id"),
        "GOOD\n1\n"
    );
    assert!(!escape.exists());

    fixture.work("skip", "echo secret > b").await;
    fixture
        .merge("skip", MergeOptions::default().skip_hooks(true))
        .await
        .unwrap();
}

#[tokio::test]
async fn commits_are_signed_when_the_users_git_signs() {
    let fixture = Fixture::with_git().await;
    fixture.sh("ssh-keygen -qt ed25519 -N '' -f ~/key; \
         echo test@example.com $(cat ~/key.pub) > ~/signers; \
         git config gpg.format ssh; git config user.signingKey ~/key; \
         git config commit.gpgSign true; \
         git config gpg.ssh.allowedSignersFile ~/signers");
    fixture.work("t", "echo a > a").await;
    fixture
        .project
        .commit("t", CommitOptions::default())
        .await
        .unwrap();
    fixture.project.merge("t").await.unwrap();
    assert_eq!(
        fixture.sh("git show -s --format=%G? cc-bro/t; git show -s --format=%G?"),
        "G\nG\n"
    );

    fixture.work("u", "echo b > b").await;
    fixture.sh("rm ~/key");
    let before = fixture.state();
    assert_error(
        &fixture.project.merge("u").await.unwrap_err(),
        ErrorKind::Invalid,
        "key",
    );
    assert_eq!(fixture.state(), before);
}

#[tokio::test]
async fn a_commit_goes_on_another_branch_again_and_again_but_never_on_the_target() {
    let fixture = Fixture::with_git().await;
    fixture.work("t", "echo 1 > a").await;
    let commit = async |branch| {
        fixture
            .project
            .commit("t", CommitOptions::default().branch(branch))
            .await
    };
    assert_eq!(commit("fix/a").await.unwrap().files, ["a"]);
    assert_eq!(commit("fix/a").await.unwrap().files, [""; 0]);
    let _second = fixture
        .turn("t", "More", Script::new().run("echo 2 > a").reply("Done."))
        .await;
    commit("fix/a").await.unwrap();
    assert_eq!(
        fixture.sh("git show fix/a:a; git rev-list --count fix/a; ls"),
        "2\n3\nREADME\n"
    );
    assert_error(
        &commit("main").await.unwrap_err(),
        ErrorKind::Invalid,
        "only a merge moves",
    );
    assert_error(
        &commit("a..b").await.unwrap_err(),
        ErrorKind::Invalid,
        "cannot be the name",
    );
}

#[tokio::test]
async fn the_workers_own_commits_are_replaced_unless_they_were_pushed() {
    let fixture = Fixture::with_git().await;
    fixture.sh("echo .env | tee .gitignore > .worktreeinclude; git add .; git commit -qm env");
    fixture.sh("echo KEY > .env");
    let path = fixture
        .work("t", "echo a > a; git add -f .env a; git commit -qm all")
        .await;
    let commit = async || {
        fixture
            .project
            .commit("t", CommitOptions::default())
            .await
            .unwrap()
    };
    let log = || fixture.sh("git log --format=%s --name-only main..cc-bro/t | xargs");
    commit().await;
    assert_eq!(log(), "Do t a\n");
    fixture.sh(&format!(
        "cd {path}; touch b; git add b; git commit -qm pushed; \
         git update-ref refs/remotes/origin/t HEAD; touch c; git add c; git commit -qm own"
    ));
    commit().await;
    assert_eq!(log(), "Do t c pushed b Do t a\n");
}

#[tokio::test]
async fn a_signer_or_a_remote_that_a_worker_planted_cannot_write_outside() {
    let fixture = Fixture::with_git().await;
    fixture.work("t", "echo a > a").await;
    let escape = fixture.root.path().join("escaped");
    fixture.hook(
        ".git/planted",
        &format!("touch {}; exit 1", escape.display()),
    );
    fixture.sh(
        "git config commit.gpgSign true; git config gpg.program $PWD/.git/planted; \
         git config remote.r.url $PWD; git config remote.r.promisor true; \
         git config remote.r.uploadPack $PWD/.git/planted",
    );
    assert_error(
        &fixture.project.merge("t").await.unwrap_err(),
        ErrorKind::Invalid,
        "sign",
    );
    let missing = Message::new("Work").start_from("1".repeat(40));
    assert!(fixture.project.say("u", missing).await.is_err());
    assert!(!escape.exists());
}
