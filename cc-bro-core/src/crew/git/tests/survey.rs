//! Scans that skip `git status`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use proptest::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::{COMMIT, Fixture, Repo};
use crate::crew::git::provided::Provided;
use crate::crew::git::tracker::Subject;

const START: &str = "mkdir src build; echo a > src/a; echo kept > build/kept; \
    printf 'build/\\n*.log\\n' > .gitignore; git add -f build";

/// Each can follow any other. `$n` is a digit, so most edits keep a file's size.
const STEPS: [&str; 24] = [
    ":",
    "echo $n > README",
    "touch -r README ../time; echo $n > README; touch -r ../time README",
    "chmod +x README",
    "printf '%s\\r\\n' $n > README",
    "echo \"* text=$(test $n -lt 5 && echo auto)\" > .gitattributes",
    "echo $n > large",
    "rm -rf src",
    "mkdir -p src/deep; echo $n > src/deep/b",
    "mkdir -p empty$n",
    "test ! -d src || mv src moved$n",
    "ln -sfn $n link",
    "echo $n > build/kept",
    "mkdir -p build/out; echo $n > build/out/$n",
    "echo $n > $n.log",
    "echo 'src/' >> .gitignore",
    "echo '*.log' > .gitignore",
    "mkdir -p own; touch own/$((n % 2)); echo '*' > own/.gitignore",
    "echo link > .git/info/exclude",
    "git add -A -- . :!nested; git commit -q --allow-empty -m $n",
    "git update-ref HEAD $(git commit-tree -p HEAD -m $n HEAD^{tree})",
    "git branch -f b$n || :; git symbolic-ref HEAD refs/heads/b$n; git pack-refs --all",
    "truncate -s 500000$n large",
    "git init -q nested; echo $n > nested/$n",
];

/// All that a scan says.
async fn scan(repo: &Repo) -> impl PartialEq + std::fmt::Debug + use<> {
    let subject = Subject {
        checkout: &repo.checkout().unwrap(),
        dir: Some(repo.dir()),
        provided: &Provided::default(),
    };
    let scan = repo.scan(subject).await.unwrap();
    // Whether Git names a directory or what is in it depends on the last scan, so compare files.
    let entries = scan.ignored.iter().map(|name| repo.dir().join(name));
    let ignored: BTreeSet<PathBuf> = entries
        .flat_map(|entry| WalkDir::new(entry).follow_root_links(false))
        .map(Result::unwrap)
        .filter(|entry| !entry.file_type().is_dir())
        .map(DirEntry::into_path)
        .collect();
    (scan.snapshot, scan.head, scan.branch, ignored)
}

#[tokio::main(flavor = "current_thread")]
async fn agrees_with_git(steps: &[(&str, u8)]) {
    let fixture = Fixture::new(&format!("{START}; {COMMIT}"));
    let quick = fixture.repo.surveying();
    let data = quick.home.join("2");
    let thorough = Repo::new(quick.host.clone(), &quick.home, data, Arc::default());
    for (step, digit) in steps {
        fixture.sh(&format!("n={digit}; {step}"));
        let expected = scan(&thorough).await;
        // The first two may still learn what is ignored. The third rests on a survey.
        for _ in 0..3 {
            assert_eq!(scan(&quick).await, expected, "after {step}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, ..crate::seeded() })]

    #[test]
    fn a_scan_that_may_skip_git_agrees_with_one_that_may_not(
        steps in prop::collection::vec((prop::sample::select(&STEPS[..]), 0..10_u8), 12),
    ) {
        agrees_with_git(&steps);
    }
}

#[test]
fn an_ignored_gitignore_still_has_its_say() {
    agrees_with_git(&[
        ("mkdir own; touch own/file; echo '*' > own/.gitignore", 0),
        ("echo '*.tmp' > own/.gitignore", 0),
    ]);
}

#[tokio::test]
async fn a_turn_that_changes_nothing_needs_no_git_and_a_diff_always_asks_it() {
    let fixture = Fixture::new(&format!("{START}; {COMMIT}"));
    for _ in 0..2 {
        assert_eq!(fixture.changed(None, "echo more >> a.log").await, "");
    }
    fixture.sh("echo '[broken' >> .git/config");
    assert_eq!(fixture.changed(None, "echo more >> a.log").await, "");
    let error = fixture.repo.snapshot().await.unwrap_err();
    assert!(error.message.contains("bad config"), "{error}");
}
