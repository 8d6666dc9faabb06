//! Landing, syncing and cleaning.

use super::{COMMIT, Fixture};
use crate::ErrorKind;
use crate::crew::git::{Advance, Origin};

#[tokio::test]
async fn submodules_come_from_the_users_copies_and_block_only_when_touched() {
    let fixture = Fixture::new(&format!(
        "git clone -q . ../lib; git -c protocol.file.allow=always submodule add -q ../lib lib; \
         {COMMIT}; rm -rf ../lib"
    ));
    let mut worktree = fixture.worktree("t", Origin::Head).await;
    assert_eq!(
        fixture.changed(Some(&worktree), "cp lib/README a").await,
        "a +20 -0"
    );
    assert_eq!(fixture.land(&mut worktree).await, Ok(Advance::Moved));
    for script in ["echo x >> lib/README", "git -C lib commit -qam x"] {
        fixture.turn(Some(&worktree), script).await;
        let error = fixture.land(&mut worktree).await.unwrap_err();
        assert!(error.message.ends_with("leave out: lib"), "{error}");
    }
}

#[tokio::test]
async fn a_failed_landing_leaves_branch_index_and_files_as_they_were() {
    let fixture = Fixture::new(&format!(
        "echo 'z filter=f' > .gitattributes; git config filter.f.clean cat; echo z > z; \
         echo gone > gone; {COMMIT}; echo s > staged; git add staged"
    ));
    let mut worktree = fixture.worktree("t", Origin::Head).await;
    let edits = "echo a > README; rm gone; mkdir -p d/e; echo n > d/e/n; echo y > z";
    fixture.turn(Some(&worktree), edits).await;
    let state =
        "git rev-parse HEAD; git ls-files -s; git status -s; find * | xargs ls -ld; cat README z";
    let before = fixture.sh(state);
    for (fault, repair) in [
        (
            "touch .git/refs/heads/main.lock",
            "rm .git/refs/heads/main.lock",
        ),
        (
            "git config filter.f.required true; git config filter.f.smudge false",
            "git config filter.f.smudge cat",
        ),
        (
            "git config filter.f.smudge 'kill -9 $PPID'",
            "git config filter.f.smudge cat",
        ),
    ] {
        fixture.sh(fault);
        let error = fixture.land(&mut worktree).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Blocked, "{error}");
        fixture.sh(repair);
        assert_eq!(fixture.sh(state), before, "{fault}");
    }
    assert_eq!(fixture.land(&mut worktree).await, Ok(Advance::Moved));
}

#[tokio::test]
async fn a_sync_names_every_kind_of_conflict_and_can_be_written_twice() {
    let fixture = Fixture::new(&format!(
        "seq 100 200 > moved; echo d > doomed; printf '\\0a' > bin; {COMMIT}"
    ));
    let mut worktree = fixture.worktree("t", Origin::Head).await;
    let ours = "echo ours >> README; echo e >> doomed; printf '\\0b' > bin; echo m >> moved";
    fixture.turn(Some(&worktree), ours).await;
    fixture.sh(&format!(
        "echo theirs >> README; rm doomed; printf '\\0c' > bin; mv moved there; {COMMIT}"
    ));
    let repo = &fixture.repo;
    let tip = fixture.sh("git rev-parse HEAD");
    let work = repo.work(&worktree, None).await.unwrap();
    let (sync, _) = repo
        .plan_sync(&worktree, &work, &tip)
        .await
        .unwrap()
        .unwrap();
    assert_eq!(sync.conflicts, ["README", "bin", "doomed"]);
    for words in ["modify/delete", "binary", "+theirs", " next"] {
        assert!(sync.account.contains(words), "{words}: {}", sync.account);
    }
    repo.write_sync(&worktree, &sync).await.unwrap();
    repo.write_sync(&worktree, &sync).await.unwrap();
    worktree.base = tip;
    assert_eq!(
        fixture.sh_in(&worktree.path, "ls; tail -1 there"),
        "README\nbin\ndoomed\nthere\nm"
    );
    let markers = async || {
        repo.markers_left(&repo.work(&worktree, None).await?, &sync)
            .await
    };
    assert_eq!(markers().await.unwrap(), ["README"]);
    fixture.sh_in(&worktree.path, "sed -i '/^[<>]/d' README");
    assert_eq!(markers().await.unwrap(), ["README"]);
    fixture.sh_in(&worktree.path, "sed -i '/^=/d' README");
    assert_eq!(markers().await.unwrap(), [""; 0]);
}

#[tokio::test]
async fn uncommitted_work_can_be_the_base_and_a_ticket_the_start() {
    let fixture = Fixture::new("echo wip > wip");
    let mut first = fixture.worktree("first", Origin::Files).await;
    assert_eq!(fixture.changed(Some(&first), "cp wip a").await, "a +1 -0");
    let second = fixture
        .worktree("second", Origin::Ticket("first", &first))
        .await;
    assert_eq!(fixture.changed(Some(&second), "cp a b").await, "b +1 -0");
    assert_eq!(fixture.work(&second).await, "a +1 -0, b +1 -0");
    fixture.land(&mut first).await.unwrap();
    assert_eq!(
        fixture.sh("git ls-files; git status -s"),
        "README\na\n?? wip"
    );
}

#[tokio::test]
async fn only_ignored_files_that_nothing_could_rebuild_are_leftovers() {
    let fixture = Fixture::new(&format!(
        "printf 'lib/\\n.env*\\ncache/\\ndeps/\\n' > .gitignore; echo '.env*' > .worktreeinclude; \
         {COMMIT}; echo a > .env; echo b > .env.test; mkdir lib; echo same > lib/same"
    ));
    let worktree = fixture.worktree("t", Origin::Head).await;
    fixture.sh_in(&worktree.path, "mkdir deps; echo d > deps/d; echo l > lock");
    fixture.repo.note_setup(&worktree).await.unwrap();
    let script = "mkdir -p web/lib lib cache; echo u > web/lib/util.sh; echo same > lib/same; \
        touch cache/CACHEDIR.TAG; echo more >> .env.test";
    assert_eq!(fixture.changed(Some(&worktree), script).await, "");
    let work = fixture.repo.work(&worktree, None).await.unwrap();
    let leftovers = fixture.repo.leftovers(&worktree, &work).await.unwrap();
    assert_eq!(leftovers.entries, [".env.test", "web/lib/"]);
}
