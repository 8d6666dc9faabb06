//! Making worktrees ready, finding the right checkout, and removing worktrees.

use std::path::Path;
use std::process::{Command, Stdio};

use super::{Fixture, env};
use crate::crew::{CleanedTicket, DiffQuery, Message, TurnStatus};
use crate::transport::mock::{Gate, Script};
use crate::{ErrorKind, Event};

impl Fixture {
    /// Marks the tickets done, and cleans. The answers are in the order of `names`.
    async fn clean(&self, names: &[&str]) -> Vec<CleanedTicket> {
        for name in names {
            self.project.mark_done(name).await.unwrap();
        }
        let mut tickets = self.project.clean().await.unwrap().tickets;
        tickets.sort_by_key(|ticket| names.iter().position(|name| *name == ticket.name));
        tickets
    }
}

#[tokio::test]
async fn a_worktree_is_set_up_once_and_a_failed_set_up_calls_no_model() {
    let fixture = Fixture::with_git().await;
    fixture.sh("printf '.env\\nother\\nCLAUDE.local.md\\n' > .gitignore; \
         printf '\\357\\273\\277.env\\r\\nloose\\r\\n' > .worktreeinclude; \
         git add .; git commit -qm i; \
         mkdir 'sub é'; touch .env 'sub é/.env' other loose CLAUDE.local.md");
    fixture.set("setup", "echo no registry; exit 3");
    let turn = fixture
        .project
        .say("t", Message::new("Work").worktree())
        .await
        .unwrap();
    let failed = turn.wait().await.unwrap();
    assert!(failed.error.unwrap().message.ends_with("no registry"));
    assert_eq!(fixture.writer.prompts().len(), 0);

    fixture.set(
        "setup",
        "echo $CC_BRO_PROJECT >> made; echo x >> README; ! touch $CC_BRO_PROJECT/x",
    );
    fixture
        .writer
        .push(Script::new().run("echo a > a; git add -A").reply("Done."));
    let retried = fixture
        .project
        .retry("t")
        .await
        .unwrap()
        .wait()
        .await
        .unwrap();
    assert!(retried.succeeded(), "{retried:?}");
    assert!(fixture.turn("t", "More", "Done.").await.succeeded());
    let path = retried.worktree.unwrap().path;
    assert_eq!(
        fixture.sh(&format!(
            "cd {}; cat made; ls -A . sub* | grep -v ^.git | xargs",
            path.display()
        )),
        format!(
            "{}\n.: .env .worktreeinclude CLAUDE.local.md README a made sub é sub é: .env\n",
            fixture.project.root().display()
        )
    );
    assert_eq!(fixture.paths("t").await, ["a"]);
    let turns = fixture.project.history("t").await.unwrap().turns;
    let mut steps = turns[1].steps.iter().flatten();
    assert!(steps.any(|it| matches!(&it.event, Event::Step(step) if step.tool == "setup")));
}

#[tokio::test]
async fn a_stalled_filter_holds_up_neither_the_receipt_nor_another_ticket() {
    let fixture = Fixture::with_git().await;
    fixture.sh(
        "git branch plain; echo 'README filter=slow' > .gitattributes; git add .; \
         git commit -qm f; \
         git config filter.slow.smudge 'sleep 4811'",
    );
    let stalled = fixture
        .project
        .say("stalled", Message::new("Work").worktree())
        .await
        .unwrap();
    fixture.sh("git switch -q plain");
    fixture.work("other", "true").await;
    fixture.project.stop("stalled").await.unwrap();
    assert_eq!(stalled.wait().await.unwrap().status, TurnStatus::Stopped);

    fixture.set("setup_seconds", "1");
    let late = fixture
        .project
        .retry("stalled")
        .await
        .unwrap()
        .wait()
        .await
        .unwrap();
    assert_eq!(late.error.unwrap().kind, ErrorKind::Stalled);
    assert_eq!(
        fixture.sh("grep -l 'sleep.481[1]' /proc/*/cmdline 2>/dev/null || true"),
        ""
    );
    fixture.sh("git config filter.slow.smudge cat");
    fixture.set("setup_seconds", "100");
    fixture.writer.push("Done.");
    assert!(
        fixture
            .project
            .retry("stalled")
            .await
            .unwrap()
            .wait()
            .await
            .unwrap()
            .succeeded()
    );
}

#[tokio::test]
async fn a_ticket_belongs_to_the_checkout_that_it_was_made_from() {
    let fixture = Fixture::with_git().await;
    fixture.sh("git worktree add -qb feature .claude/worktrees/feature; git init -q nested");
    let root = fixture.project.root();
    let linked = fixture
        .crew()
        .project(root.join(".claude/worktrees/feature"))
        .unwrap();
    for (name, message) in [
        ("own", Message::new("Work").worktree()),
        ("shared", "Work".into()),
    ] {
        fixture
            .writer
            .push(Script::new().write(name, "x").reply("Done."));
        assert!(
            linked
                .say(name, message)
                .await
                .unwrap()
                .wait()
                .await
                .unwrap()
                .succeeded()
        );
    }
    assert!(
        fixture
            .turn(
                "shared",
                "More",
                Script::new().write("more", "x").reply("Done.")
            )
            .await
            .succeeded()
    );
    assert_eq!(fixture.project.merge("own").await.unwrap().into, "feature");
    assert_eq!(
        fixture.sh("ls . .claude/worktrees/feature | xargs"),
        ".: README nested .claude/worktrees/feature: README more own shared\n"
    );
    assert_eq!(fixture.paths("shared").await, ["more", "shared"]);
    let nested = fixture.crew().project(root.join("nested"));
    assert_eq!(nested.unwrap_err().kind, ErrorKind::NotFound);
}

#[tokio::test]
async fn a_merge_during_a_shared_turn_is_not_blamed_on_it() {
    let fixture = Fixture::with_git().await;
    fixture.work("own", "echo a > a").await;
    let gate = Gate::new();
    fixture
        .writer
        .push(Script::new().write("b", "b\n").pause(&gate).reply("Done."));
    let turn = fixture.project.say("shared", "Work").await.unwrap();
    gate.reached().await;
    fixture.project.merge("own").await.unwrap();
    gate.open();
    assert_eq!(turn.wait().await.unwrap().changes.unwrap().len(), 1);
    assert_eq!(fixture.paths("shared").await, ["b"]);
}

#[tokio::test]
async fn a_check_in_a_worktree_cannot_test_the_users_files() {
    let fixture = Fixture::with_git().await;
    let site = ".venv/lib/python3/site-packages";
    fixture.sh(&format!(
        "mkdir -p src {site}; echo good > src/m; echo .venv > .gitignore; git add .; \
         git commit -qm src; echo $PWD/src > {site}/m.pth"
    ));
    let root = fixture.project.root();
    let sender = env(fixture.root.path())
        .with("SOURCES", format!("/usr:{}/src", root.display()))
        .with("VIRTUAL_ENV", root.join(".venv"));
    let project = fixture.crew().with_env(sender).project(root).unwrap();
    let check = format!(
        "cat ${{SOURCES#*:}}/m $PYTHONPATH/m; wc -l < {0}/{site}/m.pth; cat {0}/src/m",
        root.display()
    );
    fixture
        .writer
        .push(Script::new().write("src/m", "broken\n").reply("Done."));
    let turn = project
        .say("t", Message::new("Work").worktree().check(check))
        .await
        .unwrap();
    let output = turn.wait().await.unwrap().check.unwrap().output;
    assert!(output.starts_with("broken\nbroken\n1\n"), "{output}");
    assert!(output.ends_with("Permission denied"), "{output}");
}

#[tokio::test]
async fn clean_saves_small_ignored_files_and_keeps_a_worktree_with_large_ones() {
    let fixture = Fixture::with_git().await;
    fixture.sh("printf 'lib/\\nbuilt\\ndeps\\n' > .gitignore; git add .; git commit -qm ignore");
    fixture.set("setup", "mkdir -p deps; touch deps/d");
    fixture.set("check", "date > built");
    fixture
        .work(
            "small",
            "mkdir -p web/lib empty/lib; echo u > web/lib/util.sh; echo a > a",
        )
        .await;
    assert_eq!(
        fixture.project.turn("small", None).unwrap().ignored,
        ["web/lib/"]
    );
    assert_eq!(
        fixture.project.merge("small").await.unwrap().ignored,
        ["web/lib/"]
    );
    let large = fixture
        .work("large", "mkdir lib; truncate -s 20M lib/model")
        .await;
    let cleaned = fixture.clean(&["small", "large"]).await;
    let saved = cleaned[0].saved.as_ref().unwrap().display();
    assert_eq!(
        fixture.sh(&format!("cd {saved}; grep -r ''")),
        "web/lib/util.sh:u\n"
    );
    assert!(
        cleaned[1]
            .kept
            .as_ref()
            .unwrap()
            .ends_with("ignored files: lib/")
    );
    assert!(Path::new(&large).exists());
}

#[tokio::test]
async fn clean_saves_what_a_worker_changed_in_the_files_of_the_set_up() {
    let fixture = Fixture::with_git().await;
    fixture.sh("printf '.env\\ndata/\\nout/\\n' > .gitignore; git add .; git commit -qm ignore");
    fixture.set(
        "setup",
        r"echo A=1 > .env; mkdir -p data; printf '\0' > data/db",
    );
    let build = r#"mkdir -p out; echo same > out/page; printf '\0%s' "$PWD" > out/program"#;
    fixture.set("check", build);
    let edits = r"echo B=2 >> .env; rm data/db; printf '\0row' > data/db; echo a > a";
    fixture.work("t", &format!("{edits}; {build}")).await;
    fixture.project.merge("t").await.unwrap();

    let cleaned = fixture.clean(&["t"]).await;

    let saved = cleaned[0].saved.as_ref().unwrap().display();
    assert_eq!(
        fixture.sh(&format!("cd {saved}; find . -type f | sort")),
        "./.env\n./data/db\n"
    );
}

#[tokio::test]
async fn clean_frees_squashed_work_and_keeps_what_is_in_use_or_broken() {
    let fixture = Fixture::with_git().await;
    let locked = fixture.work("locked", "true").await;
    let busy = fixture.work("busy", "true").await;
    let broken = fixture.work("broken", "true").await;
    let squashed = fixture
        .work("squashed", "echo 1 > a; git add a; git commit -qm a")
        .await;
    fixture.sh(&format!(
        "git worktree lock --reason mine {locked}; \
         echo x > $(git -C {broken} rev-parse --git-dir)/index; \
         git merge -q --squash cc-bro/squashed; git commit -qm squashed; \
         echo 2 > a; git commit -qam a"
    ));
    let mut cat = Command::new("cat")
        .current_dir(&busy)
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let cleaned = fixture
        .clean(&["locked", "busy", "broken", "squashed"])
        .await;
    drop(cat.stdin.take());
    cat.wait().unwrap();
    for (ticket, words) in cleaned.iter().zip(["locked: mine", "(cat)", "index"]) {
        assert!(
            ticket.kept.as_ref().is_some_and(|it| it.contains(words)),
            "{ticket:?}"
        );
    }
    assert!(!Path::new(&squashed).exists());
    assert_eq!(fixture.paths("squashed").await, ["a"]);
}

#[tokio::test]
async fn a_dropped_ticket_keeps_its_diff_whatever_git_prunes() {
    let fixture = Fixture::with_git().await;
    let gate = Gate::new();
    let script = Script::new()
        .run("echo a >> README; git commit -qam a; echo b > b")
        .pause(&gate)
        .reply("Done.");
    fixture.writer.push(script);
    let turn = fixture
        .project
        .say("t", Message::new("Work").worktree())
        .await
        .unwrap();
    gate.reached().await;
    assert!(fixture.project.drop_ticket("t").await.unwrap().removed);
    assert_eq!(turn.wait().await.unwrap().status, TurnStatus::Stopped);
    fixture.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_eq!(
        fixture.sh("git branch; git worktree list | wc -l"),
        "* main\n1\n"
    );
    let diff = fixture
        .project
        .diff_with("t", DiffQuery::default().exact(true))
        .await
        .unwrap();
    std::fs::write(fixture.root.path().join("patch"), diff.bytes()).unwrap();
    assert_eq!(
        fixture.sh("git apply ../patch; cat README b"),
        "hello\na\nb\n"
    );
    assert!(fixture.project.say("t", "More").await.is_err());

    assert!(
        fixture
            .turn(
                "shared",
                "Work",
                Script::new().write("c", "c").reply("Done.")
            )
            .await
            .succeeded()
    );
    assert!(!fixture.project.drop_ticket("shared").await.unwrap().removed);
    assert_eq!(fixture.sh("cat c"), "c");
}

#[tokio::test]
async fn a_move_of_the_project_that_failed_half_way_can_be_recorded_again() {
    let fixture = Fixture::with_git().await;
    let path = fixture.work("t", "echo a > a").await;
    let from = fixture.project.root();
    let to = from.with_file_name("moved");
    fixture.sh("cp .git/config ../config; echo [ >> .git/config; mv $PWD ../moved");
    assert!(fixture.crew().relocate(from, &to).await.is_err());
    std::fs::copy(to.with_file_name("config"), to.join(".git/config")).unwrap();
    let project = fixture.crew().relocate(from, &to).await.unwrap();
    assert_eq!(project.merge("t").await.unwrap().files, ["a"]);
    let pointer = std::fs::read_to_string(Path::new(&path).join(".git")).unwrap();
    assert!(pointer.contains("/moved/"));
}

#[tokio::test]
async fn worktrees_in_the_form_of_store_format_1_show_diff_merge_and_clean() {
    let fixture = Fixture::with_git().await;
    fixture
        .work(
            "open",
            "echo a > a; git add a; git commit -qm a; echo b > b",
        )
        .await;
    fixture
        .work("merged", "echo c > c; git add c; git commit -qm c")
        .await;
    fixture.sh("git commit -qm on --allow-empty; git merge -q --no-edit cc-bro/merged");
    fixture.sh("cd ../home/projects/1; rm -r worktrees/*.json snapshots/indexes");
    fixture.sql(
        "UPDATE tickets SET data = json_set(data, '$.worktree', json_object(
            'path', data ->> '$.worktree.path', 'branch', data ->> '$.worktree.branch',
            'base', data ->> '$.worktree.base', 'prefix', '', 'admin', data ->> '$.worktree.admin',
            'programs', 'af1349b9f5f9a1a6a0404dea36dcc949'))",
    );
    assert_eq!(fixture.summary("open").await.target, None);
    assert_eq!(fixture.paths("open").await, ["a", "b"]);
    assert_eq!(fixture.paths("merged").await, ["c"]);
    assert_eq!(
        fixture.project.merge("open").await.unwrap().files,
        ["a", "b"]
    );
    let cleaned = fixture.clean(&["open", "merged"]).await;
    assert!(
        cleaned.iter().all(|ticket| ticket.kept.is_none()),
        "{cleaned:?}"
    );
    assert_eq!(fixture.paths("merged").await, ["c"]);
}
