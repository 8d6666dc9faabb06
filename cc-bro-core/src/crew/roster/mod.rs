//! The roster: which workers and models a project can use, and what each can receive.
//!
//! ```no_run
//! use cc_bro_core::Support;
//! use cc_bro_core::crew::roster::RosterQuery;
//!
//! # async fn example(project: cc_bro_core::Project) -> cc_bro_core::Result<()> {
//! let roster = project.roster(RosterQuery::default()).await?;
//! let models = roster.workers.iter().flat_map(|worker| &worker.details).flat_map(|details| &details.models);
//! let sighted = models.filter(|model| model.capabilities.input.image == Support::Yes);
//! # Ok(()) }
//! ```

mod catalog;
mod choose;
mod offer;
mod probes;
mod record;
mod report;
mod rows;
mod worker;

use std::collections::BTreeSet;

pub(super) use choose::Wish;
use futures_util::future::join_all;
use probes::Freshness;
pub(super) use probes::Probes;
pub use record::TrackRecord;
pub(super) use record::{record_acceptance, record_turn};
pub use report::{
    Capabilities, Installation, Limit, Limits, ModelRow, Roster, RosterMode, RosterQuery, Source,
    Sources, WorkerDetails, WorkerRow,
};
pub(super) use worker::Worker;

use super::settings::{GLOBAL, Settings};
use super::store::ProjectId;
use super::{Crew, Project};
use crate::process::Host;
use crate::transport::Probe;
use crate::{Access, ErrorKind, Result, Support};

/// A project, or no project, from which workers are looked at.
pub(super) struct View<'a> {
    crew: &'a Crew,
    owner: ProjectId,
    host: Host,
}

/// # Workers and settings
impl Crew {
    /// The roster outside any project, under the global settings.
    pub async fn roster(&self, query: RosterQuery) -> Result<Roster> {
        self.view()?.roster(&query).await
    }

    fn view(&self) -> Result<View<'_>> {
        Ok(View {
            crew: self,
            owner: GLOBAL,
            host: self
                .engine
                .home
                .host(&self.env, &self.engine.home.dir("probes")?),
        })
    }
}

/// # Workers and settings
impl Project {
    /// Which workers and models this project can use. No model is called, and a broken CLI spoils only its own row.
    pub async fn roster(&self, query: RosterQuery) -> Result<Roster> {
        self.view().roster(&query).await
    }

    fn view(&self) -> View<'_> {
        View {
            crew: &self.crew,
            owner: self.id,
            host: self.crew.engine.home.host(&self.crew.env, self.root()),
        }
    }

    /// Fills the cache, so that the first message to each of these workers need not wait for a probe.
    pub(super) async fn probe_ahead(&self, ids: &[String]) {
        let view = self.view();
        let workers: Vec<Worker> = ids
            .iter()
            .filter_map(|id| self.crew.engine.worker(id).ok())
            .collect();
        join_all(
            workers
                .iter()
                .map(|worker| view.probe(worker, Freshness::Recent)),
        )
        .await;
    }
}

impl View<'_> {
    async fn roster(&self, query: &RosterQuery) -> Result<Roster> {
        let engine = &self.crew.engine;
        let settings = engine.settings(self.owner)?;
        let catalog = catalog::Catalog::load(engine.home.root())?;
        let clis = match &query.worker {
            Some(id) if !engine.registry.transports.contains_key(id) => vec![engine.worker(id)?],
            only => engine
                .clis()?
                .into_iter()
                .filter(|cli| only.as_ref().is_none_or(|id| *id == cli.id))
                .collect(),
        };
        let mut workers = Vec::new();
        for rows in join_all(
            clis.iter()
                .map(|cli| self.rows(cli, query, &settings, &catalog)),
        )
        .await
        {
            workers.extend(rows?);
        }
        if query.worker.is_none() {
            let listed: BTreeSet<String> = workers
                .iter()
                .map(|row: &WorkerRow| row.id.clone())
                .collect();
            let vanished = settings
                .allow
                .iter()
                .filter(|id| !listed.contains(*id))
                .cloned();
            workers.extend(vanished.map(|id| WorkerRow {
                id,
                allowed: false,
                details: None,
            }));
        }
        workers.sort_by(|a, b| a.id.cmp(&b.id));
        let mode = if query.full {
            RosterMode::Full
        } else {
            RosterMode::Compact
        };
        Ok(Roster {
            mode,
            rules: settings.rules.clone(),
            default_worker: settings.usual_worker(),
            workers,
        })
    }

    /// One CLI's rows: one, or one for each of its providers.
    async fn rows(
        &self,
        cli: &Worker,
        query: &RosterQuery,
        settings: &Settings,
        catalog: &catalog::Catalog,
    ) -> Result<Vec<WorkerRow>> {
        let allowed = &settings.allow;
        let detailed = |id: &String| query.full || allowed.contains(id);
        let has_providers = cli.descriptor.per_provider && cli.provider().is_none();
        if !has_providers && !detailed(&cli.id) {
            return Ok(vec![WorkerRow {
                id: cli.id.clone(),
                allowed: false,
                details: None,
            }]);
        }
        let probe = self
            .probe(
                cli,
                if query.refresh {
                    Freshness::Now
                } else {
                    Freshness::Recent
                },
            )
            .await;
        let mut ids = BTreeSet::new();
        if has_providers {
            let providers = probe
                .iter()
                .flat_map(|probe| &probe.models)
                .filter_map(|model| model.id.split_once('/'));
            ids.extend(providers.map(|(provider, _)| format!("{}:{provider}", cli.id)));
            ids.extend(
                allowed
                    .iter()
                    .filter(|id| id.split_once(':').is_some_and(|(name, _)| name == cli.id))
                    .cloned(),
            );
        }
        if ids.is_empty() {
            ids.insert(cli.id.clone());
        }
        let row = |id: String| {
            let worker = Worker {
                id: id.clone(),
                ..cli.clone()
            };
            let probe = probe.as_deref().map_err(Clone::clone);
            let details = detailed(&id)
                .then(|| self.details(&worker, probe, query, settings, catalog))
                .transpose()?;
            Ok(WorkerRow {
                allowed: allowed.contains(&id),
                id,
                details,
            })
        };
        ids.into_iter().map(row).collect()
    }

    fn details(
        &self,
        worker: &Worker,
        probe: Result<&Probe>,
        query: &RosterQuery,
        settings: &Settings,
        catalog: &catalog::Catalog,
    ) -> Result<WorkerDetails> {
        let (descriptor, nothing) = (&worker.descriptor, Probe::default());
        let offer = self.offer(
            worker,
            probe.as_ref().copied().unwrap_or(&nothing),
            settings,
            catalog,
        )?;
        let records = record::Records::load(&self.crew.engine.state().store, &worker.id)?;
        let default = offer.resolve(
            settings.of_worker(&worker.id, "model").as_deref(),
            None,
            settings.of_worker(&worker.id, "effort").as_deref(),
        );
        let default_model = default
            .as_ref()
            .ok()
            .and_then(|choice| choice.model.clone());
        let (models, superseded) = rows::rows(&offer, default_model.as_deref(), &records, query);
        let login = if probe.is_ok() {
            offer.login()
        } else {
            Support::Unknown
        };
        let signed_out = (login == Support::No).then(|| worker.signed_out());
        Ok(WorkerDetails {
            login,
            level: descriptor.level,
            steering: descriptor.steering,
            confined: descriptor.confined && settings.access != Access::Full,
            default_model,
            default_effort: default
                .as_ref()
                .ok()
                .and_then(|choice| choice.effort.clone())
                .or(offer.probe.default_effort.clone()),
            note: settings.of_worker(&worker.id, "note"),
            error: probe.err().or(signed_out).or(default
                .err()
                .filter(|error| error.kind != ErrorKind::NotLoggedIn)),
            record: records.total(|_| true),
            capabilities: models
                .is_empty()
                .then(|| offer.capabilities(None, query.full)),
            models,
            superseded: (superseded > 0).then_some(superseded),
            installation: query.full.then(|| Installation {
                path: worker.find(&self.host).ok(),
                version: offer.probe.version.clone(),
                tested_version: descriptor.tested_version.clone(),
                access: descriptor.access.clone(),
                actions: descriptor.actions.clone(),
            }),
        })
    }
}
