//! How the crew answers each call.

use std::path::{Path, PathBuf};
use std::time::Duration;

use cc_bro_core::crew::roster::RosterQuery;
use cc_bro_core::crew::{Config, Updates};
use cc_bro_core::{Crew, ErrorKind, Project, Result, ResultExt};
use serde_json::json;

use super::{Call, to_json};
use crate::advice::Advise;

/// Takes the JSON lines that come before a call's answer. It is bounded, so a slow reader slows only its own call.
type Progress = tokio::sync::mpsc::Sender<String>;

/// Answers a call from someone in `dir`, in JSON. `crew` carries their environment.
pub async fn answer(crew: &Crew, dir: &Path, call: Call, progress: Progress) -> Result<String> {
    let project = || crew.project(dir);
    let config = |global| {
        if global {
            Ok(crew.config())
        } else {
            project_config(crew, dir)
        }
    };
    match call {
        Call::Init {
            allow,
            default_worker,
            moved_from,
        } => init(crew, dir, allow, default_worker, moved_from).await,
        Call::Project => to_json(json!({"project": project()?.root()})),
        Call::Projects => to_json(
            json!({"projects": Vec::from_iter(crew.projects()?.iter().map(|it| it.root()))}),
        ),
        Call::Roster { query, global } => match project() {
            Ok(project) if !global => to_json(project.roster(query).await?.advised()),
            _ => to_json(crew.roster(query).await?.advised()),
        },
        Call::Say { name, message } => to_json(project()?.say(&name, *message).await?.receipt),
        Call::Review { name, request } => {
            let reviewer = request.worker.clone().unwrap_or_default();
            to_json(project()?.review(&name, &reviewer, *request).await?.receipt)
        }
        Call::Retry { name } => to_json(project()?.retry(&name).await?.receipt),
        Call::Wait {
            turns,
            timeout,
            follow,
        } => wait(&project()?, &turns, timeout, follow.then_some(progress)).await,
        Call::Watch { name } => watch(&project()?, name.as_deref(), progress).await,
        Call::Show { name, all: true } => to_json(project()?.history(&name).await?.advised()),
        Call::Show { name, all: false } => to_json(project()?.show(&name).await?.advised()),
        Call::List(query) => to_json(project()?.list(query)?),
        Call::Diff { name, turn } => to_json(project()?.diff(&name, turn).await?),
        Call::Stop { name } => {
            to_json(json!({"name": name, "stopped": project()?.stop(&name).await?}))
        }
        Call::Done { name } => to_json(project()?.mark_done(&name).await?),
        Call::Merge { name } => to_json(project()?.merge(&name).await?),
        Call::Clean { dry_run: true } => to_json(project()?.preview_clean().await?),
        Call::Clean { dry_run: false } => to_json(project()?.clean().await?),
        Call::Note { worker, text } => to_json(project()?.propose_note(&worker, &text)?),
        Call::Notes => to_json(json!({"notes": project()?.proposed_notes()?})),
        Call::DecideNote { id, accept: true } => to_json(project()?.accept_note(id)?),
        Call::DecideNote { id, accept: false } => to_json(project()?.dismiss_note(id)?),
        Call::Settings { global } => settings(&config(global)?),
        Call::Setting { key, global } => to_json(config(global)?.get(&key)?),
        Call::Configure {
            changes,
            revision,
            global,
        } => {
            let config = config(global)?;
            config.apply(changes, revision.as_deref())?;
            settings(&config)
        }
        Call::Validate { id, definition } => to_json(
            crew.validate_worker(&id, &definition)
                .map(|()| json!({"id": id}))?,
        ),
        Call::Trial {
            id,
            definition,
            model,
        } => {
            let report = |step: &_| drop(to_json(step).map(|line| progress.try_send(line)));
            to_json(
                crew.trial(&id, &definition, model.as_deref(), report)
                    .await?,
            )
        }
        Call::SaveWorker { id, definition } => to_json(
            crew.save_worker(&id, &definition)
                .map(|()| json!({"saved": id}))?,
        ),
        Call::RemoveWorker { id } => {
            to_json(crew.remove_worker(&id).map(|()| json!({"removed": id}))?)
        }
        Call::Definition { id } => to_json(crew.definition(&id)?),
        Call::SavedWorkers => to_json(crew.saved_workers()?),
        Call::Presets { prefix } => to_json(crew.registry().presets(&prefix)),
        Call::Actions { id } => to_json(crew.actions(&id)?),
    }
}

fn project_config(crew: &Crew, dir: &Path) -> Result<Config> {
    crew.project(dir)
        .map(|project| project.config())
        .map_err(|error| match error.kind {
            ErrorKind::NotFound => error.with_hint("Add `--global`, or run `cc-bro init` first."),
            _ => error,
        })
}

fn settings(config: &Config) -> Result<String> {
    // Read first: a change in between then makes the revision stale, not the values.
    let revision = config.revision()?;
    let all = config.all()?;
    let values: serde_json::Map<_, _> = all
        .iter()
        .map(|it| (it.key.clone(), it.value.clone()))
        .collect();
    let sources: serde_json::Map<_, _> = all
        .iter()
        .map(|it| (it.key.clone(), json!(it.source)))
        .collect();
    to_json(json!({"settings": values, "sources": sources, "revision": revision}))
}

async fn init(
    crew: &Crew,
    dir: &Path,
    allow: Option<Vec<String>>,
    default_worker: Option<String>,
    moved_from: Option<PathBuf>,
) -> Result<String> {
    if let Some(from) = moved_from {
        crew.relocate(dir.join(from), dir).await?;
    }
    let current = || {
        serde_json::from_value(crew.project(dir)?.config().get("allow")?.value)
            .or_fail(ErrorKind::Store, "allow")
    };
    let allow: Vec<String> = allow.map_or_else(current, Ok)?;
    if let Some(id) = default_worker.as_ref().filter(|id| !allow.contains(id)) {
        let error = ErrorKind::NotAllowed.because(format!(
            "the default worker, {id}, is not among those allowed"
        ));
        return Err(error.with_hint("Add it to `--allow`."));
    }
    let project = crew.init(dir, &allow).await?;
    default_worker
        .map(|id| project.config().set("default_worker", id))
        .transpose()?;
    let mut problems = Vec::new();
    for id in &allow {
        let roster = project.roster(RosterQuery::default().worker(id)).await;
        problems.extend(roster.map_or_else(Some, |roster| {
            roster.workers.into_iter().next()?.details?.error
        }));
    }
    let default_worker = project.config().get("default_worker")?.value;
    to_json(
        json!({"project": project.root(), "allow": allow, "default_worker": default_worker, "problems": problems.advised()}),
    )
}

async fn watch(project: &Project, name: Option<&str>, progress: Progress) -> Result<String> {
    let mut updates = name.into_iter().fold(project.updates(), Updates::of_ticket);
    name.map(|name| project.turn(name, None)).transpose()?;
    // An empty update says that the watch has begun.
    let _ = progress.send(String::new()).await;
    while let Some(update) = updates.next().await {
        let _ = progress.send(to_json(update)?).await;
    }
    to_json(json!({}))
}

async fn wait(
    project: &Project,
    turns: &[(String, Option<u32>)],
    timeout: Option<Duration>,
    progress: Option<Progress>,
) -> Result<String> {
    let turns: Vec<(&str, Option<u32>)> = turns
        .iter()
        .map(|(name, turn)| (name.as_str(), *turn))
        .collect();
    let follow = async {
        if let Some(progress) = progress {
            let mut updates = project.updates();
            while let Some(update) = updates.next().await {
                if let (true, Ok(line)) = (
                    turns.iter().any(|(name, _)| *name == update.name),
                    to_json(&update),
                ) {
                    let _ = progress.send(line).await;
                }
            }
        }
        std::future::pending().await
    };
    to_json(tokio::select! {
        biased;
        result = project.wait_any(&turns) => result?,
        // Having been polled, `wait_any` has refused an empty list.
        () = tokio::time::sleep(timeout.unwrap_or(Duration::MAX)) => project.turn(turns[0].0, turns[0].1)?,
        never = follow => never,
    }.advised())
}
