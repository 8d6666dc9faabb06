//! The checkout of a turn: making it ready, bringing it up to date, and recording what changed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Engine;
use super::prepare::Warm;
use super::script::{Ran, Script};
use super::turn::Turn;
use crate::crew::git::{Baseline, Repo, TurnChanges, clock, some_of};
use crate::crew::model::{ProjectId, Settings, Stage, Tally, WorktreeRecord};
use crate::crew::store::TicketRecord;
use crate::process::Host;
use crate::sync::catch_panic;
use crate::{Access, Env, Error, ErrorKind, Event, Remedy, Result, Step, StepState};

const GIT_DEADLINE: Duration = Duration::from_secs(120);

/// How long Git may go on once the turn has been stopped.
const GIT_GRACE: Duration = Duration::from_secs(3);

/// Where a turn runs.
pub(super) struct Workspace {
    pub repo: Repo,
    /// The ticket's own or, for a review, its writer's.
    pub worktree: Option<WorktreeRecord>,
    baseline: Option<Baseline>,
}

impl Engine {
    /// A project's repository as seen from `dir`, for a sender whose environment is `env`.
    pub fn repo(&self, project: ProjectId, env: &Env, dir: &Path) -> Result<Repo> {
        let sandbox = self.settings(project)?.sandbox(dir);
        let host = self.home.host(env, dir).with_sandbox(sandbox);
        let data = self.home.project_path(project, "");
        Ok(Repo::new(host, self.home.root(), data, self.git.clone()))
    }

    /// The project's directory in the checkout of the user's that a ticket belongs to.
    pub fn user_dir(&self, ticket: &TicketRecord) -> Result<PathBuf> {
        match &ticket.dir {
            // A worktree of its own outlives the checkout that it was made from.
            Some(dir) if ticket.worktree.is_none() || dir.exists() => Ok(dir.clone()),
            _ => self.store.lock().project_root(ticket.project),
        }
    }
}

impl Turn<'_> {
    /// Finds the turn's checkout. A new worktree is created and set up.
    pub async fn open_workspace(
        &mut self,
        settings: &Settings,
        warm: &mut Option<Warm>,
    ) -> Result<Workspace> {
        let dir = self.engine.user_dir(self.ticket)?;
        let owner = self.ticket.review_of.as_ref().unwrap_or(&self.ticket.name);
        let owner = self
            .engine
            .read()
            .store
            .ticket_named(self.ticket.project, owner)?;
        let mut workspace = Workspace {
            repo: self.engine.repo(self.ticket.project, &self.env, &dir)?,
            worktree: owner.and_then(|owner| owner.worktree),
            baseline: None,
        };
        if self.ticket.own_worktree().is_some() {
            self.take_awaited_files(&mut workspace, settings).await?;
            self.create_worktree(&mut workspace, settings).await?;
            super::require_checkout(&self.checkout)?;
            self.set_up(&mut workspace, settings, warm).await?;
        }
        super::require_checkout(&self.checkout)?;
        Ok(workspace)
    }

    async fn create_worktree(
        &mut self,
        workspace: &mut Workspace,
        settings: &Settings,
    ) -> Result<()> {
        let Some(worktree) = workspace.worktree.as_ref().filter(|it| it.is_planned()) else {
            return Ok(());
        };
        let creating = workspace.repo.create_worktree(worktree);
        for warning in self
            .git_step("worktree", &worktree.branch, settings, creating)
            .await?
        {
            self.live.emit(Event::warning(warning));
        }
        self.edit_worktree(workspace, |it| it.stage = Stage::CheckedOut)
            .await
    }

    async fn set_up(
        &mut self,
        workspace: &mut Workspace,
        settings: &Settings,
        warm: &mut Option<Warm>,
    ) -> Result<()> {
        let Some(worktree) = workspace
            .worktree
            .as_ref()
            .filter(|it| it.stage != Stage::Ready)
        else {
            return Ok(());
        };
        if let Some(command) = &settings.setup {
            self.start_early(workspace, warm).await?;
            let host = workspace.script_host(self)?;
            let script = Script::setup(
                &host,
                self.record.plan.choice.access,
                command,
                workspace.repo.dir(),
                settings,
            );
            let ran = self.run_script(script, "setup".into()).await?;
            let noted = self
                .within_deadline(settings, workspace.repo.note_setup(worktree))
                .await;
            if !ran.passed {
                let ticket = self.ticket.name.clone();
                return Err(ErrorKind::CheckFailed
                    .because(format!(
                        "the set-up, `{command}`, failed: {}",
                        ran.last_words()
                    ))
                    .with_remedy(ran.remedy.unwrap_or(Remedy::MendSetup { ticket })));
            }
            noted?;
        }
        self.edit_worktree(workspace, |it| it.stage = Stage::Ready)
            .await
    }

    /// Stores a change to the ticket's worktree. It is on the disk before the turn goes on.
    pub async fn edit_worktree(
        &mut self,
        workspace: &mut Workspace,
        edit: impl FnOnce(&mut WorktreeRecord),
    ) -> Result<()> {
        let edit = |ticket: &mut TicketRecord| {
            if let Some(worktree) = &mut ticket.worktree {
                edit(worktree);
            }
        };
        let id = self.ticket.id;
        let stored = self
            .engine
            .store
            .write(|store| store.edit_ticket(id, edit))
            .await?;
        workspace.worktree = stored.worktree;
        Ok(())
    }

    /// Does work of Git's that may take long, as a step that the sender sees.
    pub async fn git_step<T>(
        &mut self,
        kind: &str,
        detail: &str,
        settings: &Settings,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let step = |state| Step::new(kind, kind, detail, state);
        self.live.emit(step(StepState::Running));
        let outcome = self.within_deadline(settings, work).await;
        match &outcome {
            Ok(_) => self.live.emit(step(StepState::Done)),
            Err(_) => self.live.emit(step(StepState::Failed)),
        }
        outcome
    }

    async fn within_deadline<T>(
        &mut self,
        settings: &Settings,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let remote = self.live.remote();
        tokio::select! {
            outcome = work => outcome,
            () = remote.stopped() => Err(Error::stopped()),
            error = git_deadline(settings) => Err(error),
        }
    }

    pub async fn run_script(&mut self, script: Script, id: String) -> Result<Ran> {
        let step = script.step(id);
        self.live.emit(step(StepState::Running));
        let remote = self.live.remote();
        let stopped = async {
            remote.stopped().await;
            Error::stopped()
        };
        let live = &mut self.live;
        let ran = script.run(move || live.report_progress(), stopped).await?;
        self.live.emit(step(ran.state()).with_output(&ran.output));
        Ok(ran)
    }

    /// Runs a check on the turn's files. In a worktree it cannot read those of the user.
    pub async fn run_check(
        &mut self,
        workspace: &mut Workspace,
        command: &str,
        attempt: u32,
    ) -> Result<Ran> {
        let settings = self.engine.settings(self.ticket.project)?;
        let mut host = workspace.script_host(self)?;
        if workspace.worktree.is_some() {
            host = self
                .within_deadline(&settings, workspace.repo.hide_checkout(host))
                .await?;
        }
        let start = clock::boundary().await;
        let script = Script::check(&host, self.record.plan.choice.access, command, &settings);
        let ran = self.run_script(script, format!("check-{attempt}")).await;
        if let Some(baseline) = &mut workspace.baseline {
            baseline.note_check(start).await;
        }
        ran
    }

    pub async fn take_baseline(&mut self, workspace: &mut Workspace) {
        let taking = workspace.repo.baseline(workspace.worktree.as_ref());
        workspace.baseline = self.ask_git(taking).await.flatten();
        self.record.before = workspace.baseline.as_ref().map(|it| it.snapshot.clone());
    }

    pub async fn note_changes(&mut self, workspace: &Workspace) {
        let Workspace {
            repo,
            worktree,
            baseline,
        } = workspace;
        let Some(baseline) = baseline else {
            return;
        };
        let Some(Some(turn)) = self
            .ask_git(repo.turn_changes(baseline, worktree.as_ref()))
            .await
        else {
            return;
        };
        let tallying = tally(
            self.engine,
            self.ticket,
            self.record.number,
            workspace,
            &turn,
        );
        // The tally can take much longer, and its failure must not cost the turn its changes.
        let mut changes = None;
        let listing = async {
            let listed = repo.changes(&turn.span, &[]).await?;
            repo.keep(&turn.span).await?;
            changes = Some(listed);
            Ok::<_, Error>(())
        };
        let both = async {
            let (listed, tally) = tokio::join!(listing, tallying);
            listed.and(tally)
        };
        self.record.tally = self.ask_git(both).await.flatten();
        let Some(changes) = changes else {
            return;
        };
        for warning in turn.warnings {
            self.live.emit(Event::warning(warning));
        }
        if turn.span.after.has_submodules && self.record.plan.choice.access != Access::ReadOnly {
            let warning = "`changes` does not list files inside submodules";
            self.live.emit(Event::warning(warning));
        }
        self.outcome.changes = Some(changes);
        self.outcome.ignored = turn.ignored;
        self.record.before = Some(turn.span.before);
        self.record.after = Some(turn.span.after);
    }

    /// Trouble with Git costs a turn its evidence, not its work, and never its ending.
    async fn ask_git<T>(&mut self, question: impl Future<Output = Result<T>>) -> Option<T> {
        let remote = self.live.remote();
        let deadline = async {
            tokio::select! {
                () = remote.stopped() => tokio::time::sleep(GIT_GRACE).await,
                () = tokio::time::sleep(GIT_DEADLINE) => {}
            }
        };
        let answer = tokio::select! {
            answer = catch_panic("cc-bro", question) => answer,
            () = deadline => Err(ErrorKind::Stalled.because("Git took too long")),
        };
        if let Err(error) = &answer {
            let warning = format!("changes are unknown: {error}");
            self.live.emit(Event::warning(warning));
        }
        answer.ok()
    }

    /// Fails the turn if markers of the last sync's conflicts are left, or else ends that sync.
    pub async fn require_resolved(&mut self, workspace: &mut Workspace) -> Result<()> {
        let Some(worktree) = workspace.worktree.as_ref() else {
            return Ok(());
        };
        let (Some(sync), None) = (&worktree.sync, &self.ticket.review_of) else {
            return Ok(());
        };
        let repo = &workspace.repo;
        let settings = self.engine.settings(self.ticket.project)?;
        let search = async {
            repo.markers_left(&repo.work(worktree, None).await?, sync)
                .await
        };
        let markers = self.within_deadline(&settings, search).await?;
        if markers.is_empty() {
            return self.edit_worktree(workspace, |it| it.sync = None).await;
        }
        let ticket = self.ticket.name.clone();
        Err(ErrorKind::Conflict
            .because(format!(
                "conflict markers are left in {}",
                some_of(&markers)
            ))
            .with_remedy(Remedy::Sync { ticket }))
    }
}

impl Workspace {
    /// The host of the turn's worker, which may move only its worktree's branch.
    pub fn worker_host(&self, turn: &Turn) -> Host {
        let mut sandbox = self.repo.sandbox().clone();
        if let Some(worktree) = &self.worktree {
            sandbox = sandbox.branch(&worktree.branch);
        }
        turn.engine
            .home
            .host(&turn.env, &turn.checkout)
            .with_sandbox(sandbox)
    }

    fn script_host(&self, turn: &Turn) -> Result<Host> {
        match &self.worktree {
            Some(it) => self
                .repo
                .host_in(&it.path, &turn.checkout, Some(&it.branch)),
            None => Ok(self.worker_host(turn)),
        }
    }
}

/// Ends when Git has had as long as a set-up may take. A filter can stall it for ever.
pub(in crate::crew) async fn git_deadline(settings: &Settings) -> Error {
    let seconds = settings.setup_seconds;
    tokio::time::sleep(Duration::from_secs(seconds)).await;
    let setting = "setup_seconds".to_owned();
    ErrorKind::Stalled
        .because(format!(
            "Git, or one of its filters, did not finish in {seconds} s"
        ))
        .with_remedy(Remedy::SetValue { setting })
}

/// What all the ticket's turns add up to, with turn `number`. `None` if that has not changed.
async fn tally(
    engine: &Engine,
    ticket: &TicketRecord,
    number: u32,
    workspace: &Workspace,
    turn: &TurnChanges,
) -> Result<Option<Tally>> {
    let repo = &workspace.repo;
    if let (Some(worktree), Some(work), None) = (&workspace.worktree, &turn.work, &ticket.review_of)
    {
        let observation = repo.observe(worktree, work).await?;
        return Ok(Some(Tally::Worktree(Box::new(observation))));
    }
    if turn.span.is_empty() {
        return Ok(None);
    }
    let mut spans = engine.read().store.spans_before(ticket.id, number)?;
    spans.push(turn.span.clone());
    Ok(Some(Tally::Shared(
        repo.lines(&repo.join(spans).await?).await?,
    )))
}
