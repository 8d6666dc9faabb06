//! Running the set-up, the hooks and the checks on commits that have yet to land.

use std::path::PathBuf;
use std::sync::Arc;

use crate::crew::api::Project;
use crate::crew::engine::script::{Ran, Script};
use crate::crew::git::{LandingCheckout, Repo};
use crate::crew::model::{Happening, Settings};
use crate::crew::store::TicketRecord;
use crate::{Error, ErrorKind, Event, Remedy, Result, ResultExt, StepState};

/// The landing checkout, in use by one merge or commit. Its user holds the landing lock.
pub(in crate::crew::api) struct Bench<'a> {
    project: &'a Project,
    repo: &'a Repo,
    settings: Arc<Settings>,
    checkout: LandingCheckout,
    /// The directory of the user's hooks, if they are to run.
    hooks: Option<PathBuf>,
    is_set_up: bool,
    steps: u32,
    pub warnings: Vec<String>,
}

/// A new commit in the shadow repository.
#[derive(Clone)]
pub(in crate::crew::api) struct Commit {
    pub id: String,
    /// Its files, which a hook may have rewritten.
    pub tree: String,
}

impl<'a> Bench<'a> {
    pub async fn open(project: &'a Project, repo: &'a Repo, skip_hooks: bool) -> Result<Self> {
        let mut hooks = None;
        if !skip_hooks {
            hooks = repo.commit_hooks().await?;
        }
        Ok(Self {
            project,
            repo,
            settings: project.settings()?,
            checkout: repo.landing_checkout()?,
            hooks,
            is_set_up: false,
            steps: 0,
            warnings: Vec::new(),
        })
    }

    /// Commits `tree` on `parent` as `git commit` would. A hook that objects is a `CheckFailed`.
    pub async fn commit(
        &mut self,
        ticket: &TicketRecord,
        parent: &str,
        tree: &str,
        message: &str,
    ) -> Result<Commit> {
        let mut tree = tree.to_owned();
        let mut message = message.to_owned();
        if let Some(hooks) = self.hooks.clone() {
            self.switch(parent, &tree).await?;
            // A hook may need the project's tools, though not at their newest.
            if !self.is_set_up {
                self.set_up(ticket).await?;
            }
            std::fs::write(self.checkout.message_file(), &message)
                .or_fail(ErrorKind::Store, "cannot write the commit message")?;
            for name in ["pre-commit", "commit-msg"] {
                if !crate::platform::is_executable(&hooks.join(name)) {
                    continue;
                }
                let host = self
                    .repo
                    .host_in(self.checkout.top(), &self.checkout.dir(), None)?;
                let script =
                    Script::hook(&host, ticket.choice.access, name, &self.settings, |host| {
                        self.checkout.hook(host, &hooks, name)
                    });
                let ran = self.run(ticket, script).await?;
                if !ran.passed {
                    let ticket = ticket.name.clone();
                    return Err(ErrorKind::CheckFailed
                        .because(format!(
                            "the {name} hook refused {ticket}: {}",
                            ran.last_words()
                        ))
                        .with_remedy(ran.remedy.unwrap_or(Remedy::SatisfyHook { ticket })));
                }
            }
            tree = self.checkout.staged_tree(&tree).await?;
            message = self.checkout.read_message()?;
        }
        let id = self.repo.user_commit(&tree, &[parent], &message).await?;
        Ok(Commit { id, tree })
    }

    /// Runs `checks` on the files of `commit`. Says what failed, if anything did.
    ///
    /// Progress is reported as that of `ticket`.
    pub async fn check(
        &mut self,
        ticket: &TicketRecord,
        commit: &str,
        checks: &[String],
    ) -> Result<Option<Error>> {
        if checks.is_empty() {
            return Ok(None);
        }
        self.switch(commit, commit).await?;
        // What the set-up makes may depend on any file, so it is never taken to be up to date.
        match self.set_up(ticket).await {
            Err(error) if error.kind == ErrorKind::CheckFailed => return Ok(Some(error)),
            outcome => outcome?,
        }
        let host = self
            .repo
            .host_in(self.checkout.top(), &self.checkout.dir(), None)?;
        let host = self.repo.hide_checkout(host).await?;
        for command in checks {
            let ran = self
                .run(
                    ticket,
                    Script::check(&host, ticket.choice.access, command, &self.settings),
                )
                .await?;
            if !ran.passed {
                return Ok(Some(failure(&format!("`{command}`"), ran)));
            }
        }
        Ok(None)
    }

    async fn switch(&mut self, head: &str, tree: &str) -> Result<()> {
        let warnings = tokio::select! {
            warnings = self.checkout.switch(head, tree) => warnings?,
            error = self.project.give_up_on_git() => return Err(error),
        };
        for warning in warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        Ok(())
    }

    async fn set_up(&mut self, ticket: &TicketRecord) -> Result<()> {
        let settings = Arc::clone(&self.settings);
        if let Some(command) = &settings.setup {
            let host = self
                .repo
                .host_in(self.checkout.top(), &self.checkout.dir(), None)?;
            let script = Script::setup(
                &host,
                ticket.choice.access,
                command,
                self.repo.dir(),
                &settings,
            );
            let ran = self.run(ticket, script).await?;
            if !ran.passed {
                return Err(failure(&format!("the set-up, `{command}`,"), ran));
            }
        }
        self.is_set_up = true;
        Ok(())
    }

    async fn run(&mut self, ticket: &TicketRecord, script: Script) -> Result<Ran> {
        self.steps += 1;
        let step = script.step(format!("landing-{}", self.steps));
        let post = |step| {
            self.project.engine().feed.post(
                ticket,
                ticket.last_turn,
                Happening::Worker(Event::Step(step)),
            )
        };
        post(step(StepState::Running));
        let ran = script.run(|| {}, self.project.shutting_down()).await?;
        post(step(ran.state()).with_output(&ran.output));
        Ok(ran)
    }
}

fn failure(what: &str, ran: Ran) -> Error {
    let error = ErrorKind::CheckFailed.because(format!("{what} failed: {}", ran.last_words()));
    match ran.remedy {
        Some(remedy) => error.with_remedy(remedy),
        None => error,
    }
}
