//! Putting the roster together.

use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::catalog::Catalog;
use super::probes::Freshness;
use super::record::Records;
use super::report::{Installation, Roster, RosterMode, RosterQuery, WorkerDetails, WorkerRow};
use super::{Allowance, View, Worker, rows};
use crate::transport::Probe;
use crate::{Access, ErrorKind, Result, Support};

impl View<'_> {
    pub async fn roster(&self, query: &RosterQuery) -> Result<Roster> {
        let catalog = Catalog::load(self.workers.home.root())?;
        let clis = self.clis_named(query.worker.as_deref())?;
        let mut workers = Vec::new();
        for rows in join_all(clis.iter().map(|cli| self.rows(cli, query, &catalog))).await {
            workers.extend(rows?);
        }
        if query.worker.is_none() {
            // An allowed worker may have been removed since.
            for id in &self.settings.allow {
                if !workers.iter().any(|row| row.id == *id) {
                    workers.push(bare_row(id));
                }
            }
        }
        workers.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(Roster {
            mode: if query.full {
                RosterMode::Full
            } else {
                RosterMode::Compact
            },
            rules: self.settings.rules.clone(),
            default_worker: self.settings.usual_worker(),
            workers,
        })
    }

    /// Every CLI, or only one. The name of a CLI that has providers stands for all of them.
    fn clis_named(&self, id: Option<&str>) -> Result<Vec<Worker>> {
        let Some(id) = id else {
            return self.workers.clis();
        };
        match self.workers.built_in(id) {
            Some(cli) => Ok(vec![cli]),
            None => Ok(vec![self.workers.get(id)?]),
        }
    }

    /// One CLI's rows: one, or one for each of its providers.
    async fn rows(
        &self,
        cli: &Worker,
        query: &RosterQuery,
        catalog: &Catalog,
    ) -> Result<Vec<WorkerRow>> {
        let is_allowed = |id: &String| self.settings.allow.contains(id);
        let has_providers = cli.descriptor.per_provider && cli.provider().is_none();
        if !has_providers && !query.full && !is_allowed(&cli.id) {
            return Ok(vec![bare_row(&cli.id)]);
        }
        let freshness = if query.refresh {
            Freshness::Now
        } else {
            Freshness::Recent
        };
        let probe = self.probe(cli, freshness).await;
        let mut ids = BTreeSet::new();
        if has_providers {
            ids = self.provider_ids(cli, probe.as_deref().ok());
        }
        if ids.is_empty() {
            ids.insert(cli.id.clone());
        }
        let mut rows = Vec::new();
        for id in ids {
            let mut row = bare_row(&id);
            row.allowed = is_allowed(&id);
            if query.full || row.allowed {
                let worker = Worker { id, ..cli.clone() };
                let probe = probe.as_deref().map_err(Clone::clone);
                row.details = Some(self.details(&worker, probe, query, catalog)?);
            }
            rows.push(row);
        }
        Ok(rows)
    }

    /// A worker for each provider that the CLI has models of, or that the project allows.
    fn provider_ids(&self, cli: &Worker, probe: Option<&Probe>) -> BTreeSet<String> {
        let prefix = format!("{}:", cli.id);
        let models = probe.into_iter().flat_map(|probe| &probe.models);
        let listed = models
            .filter_map(|model| model.id.split_once('/'))
            .map(|(provider, _)| format!("{prefix}{provider}"));
        let allowed = self
            .settings
            .allow
            .iter()
            .filter(|id| id.starts_with(&prefix));
        listed.chain(allowed.cloned()).collect()
    }

    fn details(
        &self,
        worker: &Worker,
        probe: Result<&Probe>,
        query: &RosterQuery,
        catalog: &Catalog,
    ) -> Result<WorkerDetails> {
        let descriptor = &worker.descriptor;
        let setting = |field| self.settings.of_worker(&worker.id, field);
        let unknown = Probe::default();
        let offer = self.offer(worker, probe.as_ref().copied().unwrap_or(&unknown), catalog)?;
        let login = if probe.is_ok() {
            offer.login()
        } else {
            Support::Unknown
        };
        let default = offer.resolve(
            setting("model").as_deref(),
            None,
            setting("effort").as_deref(),
        );
        let error = match (probe, &default) {
            (Err(error), _) => Some(error),
            _ if login == Support::No => Some(worker.signed_out()),
            (_, Err(error)) if error.kind != ErrorKind::NotLoggedIn => Some(error.clone()),
            _ => None,
        };
        let default = default.unwrap_or_default();
        let records = Records::load(&self.workers.store.lock(), &worker.id)?;
        let (models, superseded) = rows::rows(&offer, default.model.as_deref(), &records, query);
        let allowance = Allowance::load(&self.workers.store.lock(), &worker.id)?;
        let mut details = WorkerDetails {
            login,
            level: descriptor.level,
            steering: descriptor.steering,
            network: descriptor.network(self.settings.access),
            confined: descriptor.is_confined(self.host.sandbox())
                && self.settings.access != Access::Full,
            default_model: default.model,
            default_effort: default.effort.or(offer.probe.default_effort.clone()),
            note: setting("note"),
            error,
            spent: allowance.spent(jiff::Timestamp::now()),
            quota: allowance.windows,
            record: records.total(|_| true),
            capabilities: None,
            models,
            superseded: None,
            installation: None,
        };
        if details.models.is_empty() {
            details.capabilities = Some(offer.capabilities(None, query.full));
        }
        if superseded > 0 {
            details.superseded = Some(superseded);
        }
        if query.full {
            details.installation = Some(Installation {
                path: worker.find(&self.host).ok(),
                version: offer.probe.version.clone(),
                tested_version: descriptor.tested_version.clone(),
                access: descriptor.levels(self.host.sandbox()),
                actions: descriptor.actions.clone(),
            });
        }
        Ok(details)
    }
}

fn bare_row(id: &str) -> WorkerRow {
    WorkerRow {
        id: id.to_owned(),
        allowed: false,
        details: None,
    }
}
