//! The Git layer on real repositories.

mod landing;
mod survey;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::{Advance, Origin, PatchFormat, Repo};
use crate::Env;
use crate::crew::model::{Landing, Span, Stage, WorktreeRecord};
use crate::process::Host;

/// A scratch `HOME`, cc-bro home and repository, the last with one commit of `README`.
struct Fixture {
    root: tempfile::TempDir,
    env: Env,
    repo: Repo,
}

impl Fixture {
    fn new(script: &str) -> Self {
        Self::in_dir("project", script)
    }

    /// `script` runs in the repository. The project is in `dir`, which it may create.
    fn in_dir(dir: &str, script: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().canonicalize().unwrap();
        let env = Env::default()
            .with("PATH", std::env::var_os("PATH").unwrap())
            .with("HOME", path.join("home"))
            .with("GIT_CONFIG_NOSYSTEM", "1");
        let host = Host::new(env.clone(), path.join(dir), path.join("data"));
        let home = path.join("data");
        let repo = Repo::new(host, &home, home.join("1"), Arc::default());
        let fixture = Self { root, env, repo };
        let start = "mkdir home data; git config --global user.name A; \
            git config --global user.email a@example.com; git init -qb main project; cd project; \
            seq 20 > README; git add .; git commit -qm first";
        fixture.sh_in(&path, &format!("{start}; {script}"));
        fixture
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(name)
    }

    fn sh(&self, script: &str) -> String {
        self.sh_in(self.repo.dir(), script)
    }

    fn sh_in(&self, dir: &Path, script: &str) -> String {
        // A file's time may lag the clock by a tick, and a worker never starts that quickly.
        std::thread::sleep(Duration::from_millis(12));
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", script])
            .current_dir(dir)
            .env_clear()
            .envs(self.env.iter());
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    async fn worktree(&self, name: &str, origin: Origin<'_>) -> WorktreeRecord {
        let mut worktree = self.repo.plan_worktree(name, origin).await.unwrap();
        assert_eq!(self.repo.create_worktree(&worktree).await.unwrap(), [""; 0]);
        worktree.stage = Stage::Ready;
        worktree
    }

    /// Runs `script` as a turn, in `worktree` or else the user's checkout.
    async fn turn(&self, worktree: Option<&WorktreeRecord>, script: &str) -> Span {
        let baseline = self.repo.baseline(worktree).await.unwrap().unwrap();
        self.sh_in(worktree.map_or(self.repo.dir(), |it| &it.path), script);
        let turn = self.repo.turn_changes(&baseline, worktree).await;
        let span = turn.unwrap().unwrap().span;
        self.repo.keep(&span).await.unwrap();
        span
    }

    /// Each changed path, with the lines added and removed.
    async fn listed(&self, span: &Span) -> String {
        let changes = self.repo.changes(span, &[]).await.unwrap();
        let count = |lines: Option<u64>| lines.map_or("?".into(), |lines| lines.to_string());
        let line = |it: &super::super::Change| {
            format!("{} +{} -{}", it.path, count(it.added), count(it.removed))
        };
        changes.iter().map(line).collect::<Vec<_>>().join(", ")
    }

    async fn changed(&self, worktree: Option<&WorktreeRecord>, script: &str) -> String {
        self.listed(&self.turn(worktree, script).await).await
    }

    async fn work(&self, worktree: &WorktreeRecord) -> String {
        self.listed(&self.repo.work(worktree, None).await.unwrap().span)
            .await
    }

    async fn land(&self, worktree: &mut WorktreeRecord) -> crate::Result<Advance> {
        let repo = &self.repo;
        let work = repo.work(worktree, None).await?;
        repo.require_whole(worktree, &work).await?;
        let tip = repo.tip("main").await?.unwrap();
        let Span { before, after } = &work.span;
        let merge = repo
            .merge(&before.tree, &repo.tree_of(&tip).await?, &after.tree)
            .await?;
        assert_eq!(merge.conflicts, [""; 0]);
        let commit = repo.user_commit(&merge.tree, &[&tip], "Land").await?;
        let files = repo
            .files_commit(&after.tree, work.head.as_ref().unwrap(), "Work")
            .await?;
        repo.publish(&commit).await?;
        repo.publish(&files).await?;
        let never = std::future::pending();
        let advance = repo
            .advance("main", Some(&tip), &commit, "merge", never)
            .await?;
        repo.settle_on(worktree, &files).await?;
        worktree.landings.push(Landing { commit, files });
        Ok(advance)
    }
}

const COMMIT: &str = "git add -A; git commit -qm next";

#[tokio::test]
async fn no_flag_in_the_index_hides_an_edit() {
    let fixture = Fixture::new(&format!(
        "for name in a b c; do echo $name > $name; done; {COMMIT}; \
         git update-index --skip-worktree a c; git update-index --assume-unchanged b"
    ));
    let edits = "echo x > a; echo x > b; rm c";
    let expected = "a +1 -1, b +1 -1, c +0 -1";
    assert_eq!(fixture.changed(None, edits).await, expected);
    let worktree = fixture.worktree("t", Origin::Head).await;
    let flags = "git update-index --skip-worktree a c; git update-index --assume-unchanged b";
    let script = format!("{flags}; {edits}");
    assert_eq!(fixture.changed(Some(&worktree), &script).await, expected);
    assert_eq!(fixture.work(&worktree).await, expected);
}

#[tokio::test]
async fn an_edit_that_is_saved_as_a_merge_begins_is_not_rolled_back() {
    let fixture = Fixture::new(&format!("echo a > A; {COMMIT}"));
    let mut worktree = fixture.worktree("t", Origin::Head).await;
    fixture.turn(Some(&worktree), "echo theirs >> README").await;
    // This filter plays the user's editor, at the moment when `git merge` looks at the file `A`.
    fixture.sh("git config filter.editor.clean \
            'test -z \"$GIT_REFLOG_ACTION\" || echo mine >> README; cat'; \
         echo 'A filter=editor' > .git/info/attributes; touch -t 200001010000 A");
    fixture.land(&mut worktree).await.unwrap_err();
    assert_eq!(fixture.sh("tail -n 1 README"), "mine");
}

#[tokio::test]
async fn an_edit_outside_a_sparse_cone_is_seen_and_lands() {
    let fixture = Fixture::new(&format!(
        "mkdir in out; echo a > in/a; echo b > out/b; echo c > out/c; {COMMIT}; \
         git sparse-checkout set --sparse-index in"
    ));
    let script = "mkdir out; echo x > out/b; echo n > out/new";
    let mut worktree = fixture.worktree("t", Origin::Head).await;
    assert_eq!(
        fixture.changed(Some(&worktree), script).await,
        "out/b +1 -1, out/new +1 -0"
    );
    fixture.land(&mut worktree).await.unwrap();
    assert_eq!(
        fixture.sh("git show HEAD:out/b HEAD:out/c; git status -s"),
        "x\nc"
    );
    assert_eq!(fixture.work(&worktree).await, "");
    assert_eq!(
        fixture.changed(None, "mkdir -p out; echo y > out/c").await,
        "out/c +1 -1"
    );
}

#[tokio::test]
async fn lfs_and_git_crypt_files_are_whole_in_a_worktree_and_unchanged_in_a_diff() {
    let fixture = Fixture::new(&format!(
        "git lfs install --local; git lfs track '*.dat'; seq 5000 > big.dat; git-crypt init; \
         echo 'secret filter=git-crypt' >> .gitattributes; echo key > secret; {COMMIT}"
    ));
    let script = "test $(wc -l < big.dat) = 5000; grep -qx key secret; touch big.dat secret";
    assert_eq!(fixture.changed(None, script).await, "");
    let mut worktree = fixture.worktree("t", Origin::Head).await;
    assert_eq!(fixture.changed(Some(&worktree), script).await, "");
    let edits = "seq 6000 > big.dat; echo new > secret";
    assert_eq!(
        fixture.changed(Some(&worktree), edits).await,
        "big.dat +2 -2, secret +? -?"
    );
    fixture.land(&mut worktree).await.unwrap();
    let read = "wc -l < big.dat; cat secret";
    assert_eq!(fixture.sh(&format!("{read}; git status -s")), "6000\nnew");
    let landing = fixture.repo.landing_checkout().unwrap();
    let tip = fixture.sh("git rev-parse HEAD");
    landing.switch(&tip, &tip).await.unwrap();
    assert_eq!(
        fixture.sh_in(landing.top(), &format!("{read}; git status -s")),
        "6000\nnew"
    );
}

#[tokio::test]
async fn a_planted_filter_cannot_write_outside() {
    let fixture = Fixture::new("true");
    let escape = fixture.path("escaped");
    let plant = format!(
        "git config filter.p.clean 'touch {}; cat'; echo '* filter=p' > .gitattributes",
        escape.display()
    );
    assert_eq!(fixture.changed(None, &plant).await, ".gitattributes +1 -0");
    assert!(!escape.exists());
}

#[tokio::test]
async fn new_ignore_rules_neither_add_nor_delete_the_users_files() {
    let fixture = Fixture::new(&format!(
        "printf '.env\\ndeps/\\n' > .gitignore; echo .env > .worktreeinclude; {COMMIT}; \
         echo KEY > .env; mkdir deps; echo d > deps/d; echo mine > notes"
    ));
    let worktree = fixture.worktree("t", Origin::Head).await;
    let script = "echo notes > .gitignore; mkdir -p deps; echo n > deps/new; git add -A";
    let expected = ".gitignore +1 -2, deps/new +1 -0";
    assert_eq!(fixture.changed(None, script).await, expected);
    let script = format!("grep -qx KEY .env; {script}; git commit -qm all");
    assert_eq!(fixture.changed(Some(&worktree), &script).await, expected);
    assert_eq!(fixture.work(&worktree).await, expected);
}

#[tokio::test]
async fn a_folder_in_a_repository_of_dotfiles_is_all_that_is_read() {
    let script = "cd ../home; git init -q; git add .gitconfig; git commit -qm dots; \
        echo private > diary; mkdir code";
    let fixture = Fixture::in_dir("home/code", script);
    assert_eq!(fixture.changed(None, "echo a > a").await, "code/a +1 -0");
    let diary = fixture.sh("git hash-object ../diary");
    let copy = fixture.repo.shadow().ask(&["cat-file", "-e", &diary]).await;
    assert_eq!(copy, Ok(None));
}

#[tokio::test]
async fn commits_that_were_merged_in_are_not_the_workers() {
    let fixture = Fixture::new("true");
    let worktree = fixture.worktree("t", Origin::Head).await;
    fixture
        .turn(Some(&worktree), &format!("echo a > a; {COMMIT}"))
        .await;
    fixture.sh(&format!("echo o > other; {COMMIT}"));
    let script = "git merge -q --no-edit main; echo b > b";
    assert_eq!(fixture.changed(Some(&worktree), script).await, "b +1 -0");
    assert_eq!(fixture.work(&worktree).await, "a +1 -0, b +1 -0");

    let script = "echo c > c; git merge -q --no-edit cc-bro/t";
    assert_eq!(fixture.changed(None, script).await, "c +1 -0");
    let own = "git switch -qc side; echo d > d; git add d; git commit -qm d; \
        git switch -q main; git merge -q side";
    assert_eq!(fixture.changed(None, own).await, "d +1 -0");
}

#[tokio::test]
async fn a_dropped_commit_stays_out_even_after_a_merge_by_hand() {
    let fixture = Fixture::new(&format!("echo key > secret; {COMMIT}"));
    let mut worktree = fixture.worktree("t", Origin::Head).await;
    fixture.sh(&format!(
        "git reset -q --hard HEAD~; echo o > other; {COMMIT}"
    ));
    fixture
        .turn(Some(&worktree), "git merge -q --no-edit main; echo a > a")
        .await;
    assert_eq!(fixture.work(&worktree).await, "a +1 -0");
    fixture.land(&mut worktree).await.unwrap();
    assert_eq!(
        fixture.sh("ls; git rev-list --count HEAD"),
        "README\na\nother\n3"
    );
}

#[tokio::test]
async fn a_landing_counts_while_the_target_has_it_in_any_form() {
    let fixture = Fixture::new("true");
    let mut worktree = fixture.worktree("t", Origin::Head).await;
    fixture.turn(Some(&worktree), "echo a > a").await;
    fixture.land(&mut worktree).await.unwrap();
    fixture.sh(&format!(
        "git commit -q --amend -m reworded; echo b > a; {COMMIT}"
    ));
    assert_eq!(fixture.work(&worktree).await, "");
    fixture.sh("git reset -q --hard HEAD~2");
    assert_eq!(fixture.work(&worktree).await, "a +1 -0");
}

#[tokio::test]
async fn a_diff_outlives_what_git_prunes_and_reproduces_every_byte() {
    let fixture = Fixture::new(&format!(
        "mkdir d; printf 'caf\\351\\n' > d/latin; echo x > run; {COMMIT}; cp -a . ../copy"
    ));
    let script = format!(
        "printf 'th\\351\\n' >> d/latin; head -c 999 /dev/urandom > bin; chmod +x run; \
         ln -s run link; {COMMIT}; git rev-parse HEAD^{{tree}} > ../tree"
    );
    let span = fixture.turn(None, &script).await;
    fixture.sh(
        "git reset -q --hard HEAD~2; rm .git/ORIG_HEAD; git reflog expire --expire=now --all; \
         git gc -q --prune=now",
    );
    fixture.repo.compact().await.unwrap();
    let patch = fixture
        .repo
        .patch(&[span], &[], PatchFormat::Exact, 1 << 20)
        .await
        .unwrap();
    std::fs::write(fixture.path("patch"), patch.bytes).unwrap();
    let applied = fixture.sh("cd ../copy; git apply ../patch; git add -A; git write-tree");
    assert_eq!(applied, fixture.sh("cat ../tree"));
}

#[tokio::test]
async fn a_blobless_clone_fetches_what_a_diff_needs() {
    let script = format!(
        "mkdir out; echo a > out/a; {COMMIT}; git config uploadpack.allowFilter true; \
         git clone -q --filter=blob:none --sparse file://$PWD ../clone; echo b > out/a; {COMMIT}"
    );
    let fixture = Fixture::in_dir("clone", &script);
    let reset = "git fetch -q; git reset -q --hard origin/main";
    assert_eq!(fixture.changed(None, reset).await, "out/a +1 -1");
    fixture.sh_in(
        &fixture.path("project"),
        &format!("echo c > out/a; {COMMIT}"),
    );
    assert_eq!(
        fixture.changed(None, "git pull -q; echo n > new").await,
        "new +1 -0"
    );
}

#[tokio::test]
async fn small_edits_to_a_large_file_take_little_room() {
    let fixture = Fixture::new(&format!("head -c 2000000 /dev/urandom > big; {COMMIT}"));
    let mut spans = Vec::new();
    for _ in 0..4 {
        spans.push(fixture.turn(None, "echo x >> big").await);
    }
    assert!(
        super::size_of(&fixture.repo.shadow_objects())
            .await
            .unwrap()
            < 2_200_000
    );
    assert_eq!(fixture.listed(&spans[1]).await, "big +? -?");
}

#[tokio::test]
async fn turns_join_into_one_diff_around_the_users_edits() {
    let fixture = Fixture::new("true");
    let first = fixture.turn(None, "echo 1 > a; echo 1 > b").await;
    fixture.sh("echo mine > c; echo mine >> b");
    let second = fixture.turn(None, "echo 2 > a; echo 2 >> b").await;
    let joined = fixture.repo.join(vec![first, second]).await.unwrap();
    assert_eq!(fixture.listed(&joined[0]).await, "a +1 -0, b +1 -0");
    assert_eq!(fixture.listed(&joined[1]).await, "b +1 -0");
}

#[tokio::test]
async fn a_turn_without_an_end_is_not_blamed_for_later_edits() {
    let fixture = Fixture::new("true");
    let before = fixture.repo.snapshot().await.unwrap().unwrap();
    let start = SystemTime::now();
    fixture.sh("echo a > a");
    let end = SystemTime::now();
    fixture.sh("echo mine >> README");
    let (span, later) = fixture
        .repo
        .changed_between(&before, start, end)
        .await
        .unwrap()
        .unwrap();
    assert_eq!(fixture.listed(&span).await, "a +1 -0");
    assert_eq!(later, ["README"]);
}
