//! Real programs under the running kernel's confinement.

use std::path::{Path, PathBuf};

use super::*;
use crate::process::Host;
use crate::transport::Descriptor;
use crate::{Access, Env};

/// A home, a repository `main`, and its linked worktree `linked`.
struct Place {
    root: PathBuf,
    env: Env,
    _scratch: tempfile::TempDir,
}

impl Place {
    async fn new() -> Self {
        // Programs under /tmp are never trusted.
        let scratch = tempfile::tempdir_in("/var/tmp").unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let path = format!("{0}/main/bin:{0}/bin:/usr/bin:/bin", root.display());
        let env = Env::default()
            .with("PATH", path)
            .with("HOME", root.join("home"))
            .with("TMPDIR", root.join("tmp"))
            .with("GIT_CONFIG_NOSYSTEM", "1");
        let place = Self {
            root,
            env,
            _scratch: scratch,
        };
        let script = "mkdir home tmp bin outside main && cd main && git init -qb main
            git config user.name Tests; git config user.email tests@example.invalid
            echo deps > .gitignore; echo code > tracked; mkdir deps bin; echo dep > deps/a
            git add . && git commit -qm first && git worktree add -qb cc-bro/a ../linked";
        assert!(succeeds(&place.host(""), script).await);
        place
    }

    fn host(&self, dir: &str) -> Host {
        Host::new(self.env.clone(), self.path(dir), self.path("data"))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }
}

async fn succeeds(host: &Host, script: &str) -> bool {
    let launch = host.launch("sh").args(["-ec", script]);
    let output = launch.output().await.unwrap();
    println!("{script}: {}", output.stderr);
    output.status.success()
}

async fn assert_bounds(host: &Host, allowed: &[&str], refused: &[&str]) {
    for script in allowed {
        assert!(succeeds(host, script).await, "refused: {script}");
    }
    for script in refused {
        assert!(!succeeds(host, script).await, "allowed: {script}");
    }
}

#[tokio::test]
async fn each_level_writes_only_its_own_places() {
    let place = Place::new().await;
    let sandbox = Sandbox::default().writable("~/extra");
    let host = place.host("main").with_sandbox(sandbox);
    let always = ["echo > /dev/null", "echo > $(mktemp)", "cat tracked"];
    let edit = ["echo > new", "mv new deps/", "echo > ~/extra/a"];
    let full = ["echo > ../outside/a", "echo > ../tmp/a", "mkdir ~/a"];
    let reader = host.confined(Access::ReadOnly);
    assert_bounds(&reader, &always, &[edit, full].concat()).await;
    assert_bounds(&reader, &[], &["rm tracked", ": > tracked"]).await;
    let editor = host.confined(Access::Edit);
    assert_bounds(&editor, &[always, edit].concat(), &full).await;
    assert_bounds(&host.confined(Access::Full), &full, &[]).await;
    let disabled = host.with_sandbox(Sandbox::disabled());
    assert!(succeeds(&disabled.confined(Access::ReadOnly), full[0]).await);
}

#[tokio::test]
async fn the_temporary_directory_goes_with_its_host() {
    let place = Place::new().await;
    let host = place.host("main").confined(Access::ReadOnly);
    assert!(succeeds(&host, "echo > $TMPDIR/a").await);
    assert!(succeeds(&host, "cat $TMPDIR/a").await);
    drop(host);
    assert_eq!(place.path("tmp").read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_worktree_commits_but_reaches_no_hook_configuration_or_other_branch() {
    let place = Place::new().await;
    assert!(succeeds(&place.host("main"), "git pack-refs --all").await);
    let sandbox = Sandbox::default().branch("cc-bro/a");
    let host = place.host("linked").with_sandbox(sandbox);
    let refused = [
        "echo > ../main/tracked",
        "echo > ../main/.git/hooks/pre-commit",
        "git config core.fsmonitor x",
        "git update-ref refs/heads/main HEAD",
        "ln ../main/.git/config stolen",
    ];
    let commit = ["echo more >> tracked && git commit -qam second"];
    assert_bounds(&host.confined(Access::Edit), &commit, &refused).await;
    let subfolder = place.host("main/deps").confined(Access::Edit);
    let commit = ["echo > ../tracked && git commit -qam third"];
    assert_bounds(&subfolder, &commit, &["echo > ../../outside/a"]).await;
}

#[tokio::test]
async fn what_a_worker_plants_widens_no_later_launch() {
    let place = Place::new().await;
    let sandbox = Sandbox::default().writable("out").writable("out/new");
    let host = place.host("linked").with_sandbox(sandbox);
    let host = host.confined(Access::Edit);
    let plant = "rm -r out; ln -s ../outside out; echo 'gitdir: ../main/.git' > .git";
    let refused = ["echo > ../outside/a", "echo > ../main/.git/hooks/a"];
    assert_bounds(&host, &[plant], &refused).await;
    assert!(!place.path("outside/new").exists());

    // A worker with wider rights links a path of the user's checkout, and this one's TMPDIR.
    let plant = "ln -s ../outside main/out; dir=$(echo tmp/*); rm -r $dir; ln -s ../outside $dir";
    assert!(succeeds(&place.host(""), plant).await);
    assert!(!succeeds(&host, refused[0]).await);
    let sandbox = Sandbox::default().writable("../main/out");
    let host = host.with_sandbox(sandbox.distrust(place.path("main")));
    assert!(!succeeds(&host.confined(Access::Edit), refused[0]).await);
}

#[tokio::test]
async fn a_cli_writes_its_state_and_its_data_but_not_beside_them() {
    let place = Place::new().await;
    let prepare = "mkdir -p home/.cli/plugins";
    assert!(succeeds(&place.host(""), prepare).await);
    let state = ["~/.cli/auth.json", "~/.cli/*.lock", "$XDG_STATE_HOME/cli"];
    let cli = Descriptor::new("cli", "sh").with_state(state);
    let host = place.host("main").for_worker(&cli, Access::ReadOnly);
    host.data_dir("sessions").unwrap();
    let allowed = [
        "grep -x '{}' ~/.cli/auth.json",
        "echo renewed > ~/.cli/auth.json",
        "mkdir ~/.cli/auth.json.lock; rmdir ~/.cli/auth.json.lock",
        "echo > ~/.local/state/cli/log",
        "echo > ../data/sessions/a",
    ];
    let refused = ["echo > ~/.cli/plugins/a.js", "echo > ../data/a"];
    assert_bounds(&host, &allowed, &refused).await;
}

#[tokio::test]
async fn a_cli_that_declares_nothing_gets_the_usual_places_and_leaves_no_empty_one() {
    let place = Place::new().await;
    let cli = Descriptor::new("cli", "/opt/cli");
    let [first, second] = [(); 2].map(|()| place.host("main").for_worker(&cli, Access::ReadOnly));
    drop(first);
    assert_bounds(&second, &["echo > ~/.cli/a"], &["mkdir ~/.other"]).await;
    assert!(place.path("home/.config/cli").exists());
    drop(second);
    assert!(place.path("home/.cli/a").exists());
    assert!(!place.path("home/.config/cli").exists());
}

#[tokio::test]
async fn hidden_files_cannot_be_read_and_revealed_ones_can() {
    let place = Place::new().await;
    let link = "ln -s main alias; ln -s tracked main/ignored-link";
    assert!(succeeds(&place.host(""), link).await);
    let sandbox = Sandbox::default()
        .hide(place.path("main"))
        .reveal(place.path("main/.git"))
        .reveal(place.path("main/deps"))
        .reveal(place.path("main/ignored-link"));
    let host = place.host("linked").with_sandbox(sandbox);
    let allowed = [
        "cat tracked ../main/deps/a",
        "git status",
        "mkdir -p a; echo > b; mv b a/; cat a/b",
        "file=$(mktemp); cat $file",
    ];
    let refused = ["cat ../main/tracked", "cat ../alias/tracked"];
    for access in [Access::Edit, Access::Full] {
        assert_bounds(&host.confined(access), &allowed, &refused).await;
    }
    let one_file = Sandbox::default().hide(place.path("main/tracked"));
    let host = host.with_sandbox(one_file).confined(Access::ReadOnly);
    assert_bounds(&host, &["cat ../main/.gitignore"], &refused).await;
}

#[tokio::test]
async fn no_unconfined_program_comes_from_a_checkout() {
    let place = Place::new().await;
    let plant = r"printf '#!/bin/sh\necho planted' > main/bin/git
        printf '#!/usr/bin/env sh\ngit version' > bin/cli
        chmod +x main/bin/git bin/cli
        for name in cli only-here; do cp main/bin/git main/bin/$name; done
        ln -s ../main/bin/git bin/git; cp main/bin/git main/bin/sh";
    assert!(succeeds(&place.host(""), plant).await);
    let sandbox = Sandbox::default().distrust(place.path("main"));
    let host = place.host("linked").with_sandbox(sandbox);

    let git = host.launch_trusted("git").arg("version").output().await;
    assert!(git.unwrap().text().starts_with("git version"));
    let of_another_project = place.host("outside").trusted_path();
    let first = std::env::split_paths(&of_another_project).next();
    assert_eq!(first.as_deref(), Some(Path::new(&place.path("bin"))));

    let cli = Descriptor::new("cli", "cli").with_sandbox();
    let host = host.for_worker(&cli, Access::Edit);
    let said = host.launch("cli").output().await.unwrap().text();
    assert!(said.starts_with("git version"), "{said}");
    let error = host.find("only-here").unwrap_err();
    assert!(error.message.contains("a worker could replace"), "{error}");
}

#[tokio::test]
async fn a_launch_has_the_umask_of_its_sender() {
    let place = Place::new().await;
    for (mask, shown) in [(0o022, "0022"), (0o077, "0077")] {
        let host = Host::new(place.env.clone().with_umask(mask), &place.root, "data");
        let launch = host.confined(Access::Edit).launch("sh");
        let output = launch.args(["-c", "umask"]).output().await.unwrap();
        assert_eq!(output.text(), shown);
    }
}
