//! Choosing a message's model and effort, and making sure that its files would reach that model.

use std::sync::Arc;

use super::catalog::Catalog;
use super::probes::Freshness;
use super::report::{Capabilities, RosterQuery};
use super::{View, Worker};
use crate::crew::model::{Choice, Message};
use crate::transport::Probe;
use crate::{Attachment, ErrorKind, Remedy, Result, Support};

/// Follows the reason why a file was refused.
const UNPROVEN: &str = ". No trial has proven this route, or the CLI's version or one of the \
                        template's configFiles differs from the trial's";

/// How many of each worker's models are named as taking a file.
const MAX_TAKERS_PER_WORKER: usize = 3;

/// What a message asks of a worker.
#[derive(Clone, Copy, Default)]
pub(in crate::crew) struct ModelRequest<'a> {
    pub model: Option<&'a str>,
    pub effort: Option<&'a str>,
    pub has_files: bool,
}

impl<'a> ModelRequest<'a> {
    pub fn of(message: &'a Message) -> Self {
        Self {
            model: message.model.as_deref(),
            effort: message.effort.as_deref(),
            has_files: !message.attach.is_empty(),
        }
    }
}

/// A model and an effort, and the answer of the CLI that they rest on.
pub(in crate::crew) struct Chosen {
    pub choice: Choice,
    probe: Arc<Probe>,
}

impl View<'_> {
    /// The message's model and effort, else the ticket's, else the settings', else the CLI's.
    pub async fn choose(
        &self,
        worker: &Worker,
        request: ModelRequest<'_>,
        earlier: &Choice,
    ) -> Result<Chosen> {
        let setting = |field| self.settings.of_worker(&worker.id, field);
        let mut model = request.model.map(str::to_owned);
        if model.is_none() && worker.descriptor.takes_model {
            model.clone_from(&earlier.model);
        }
        let model = model.or_else(|| setting("model"));
        let usual_effort = earlier.effort.clone().or_else(|| setting("effort"));
        worker
            .descriptor
            .validate_choice(model.as_deref(), request.effort.or(usual_effort.as_deref()))?;

        let catalog = Catalog::built_in();
        let attempt = async |freshness| {
            let probe = self.probe_or_nothing(worker, freshness).await?;
            let offer = self.offer(worker, &probe, &catalog)?;
            let choice =
                offer.resolve(model.as_deref(), request.effort, usual_effort.as_deref())?;
            Ok(Chosen { choice, probe })
        };
        // A wrapper script can hide an upgrade, and a proof of a media route holds for one version.
        if request.has_files && !worker.descriptor.unproven.is_empty() {
            return attempt(Freshness::Now).await;
        }
        match attempt(Freshness::Any).await {
            Err(error) if error.kind != ErrorKind::NotAllowed => attempt(Freshness::Now).await,
            chosen => chosen,
        }
    }

    /// A CLI that cannot describe itself may still run a turn.
    async fn probe_or_nothing(&self, worker: &Worker, freshness: Freshness) -> Result<Arc<Probe>> {
        match self.probe(worker, freshness).await {
            Err(error) if error.kind == ErrorKind::NotInstalled => Err(error),
            // Without its model list, such a CLI could be steered to another provider.
            Err(error) if worker.descriptor.per_provider => Err(error),
            probe => Ok(probe.unwrap_or_default()),
        }
    }

    /// Refuses files that might not reach the chosen model, naming the models that would take them.
    pub async fn validate_attachments(
        &self,
        worker: &Worker,
        chosen: &Chosen,
        files: &[Attachment],
    ) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let catalog = Catalog::load(self.workers.home.root())?;
        let offer = self.offer(worker, &chosen.probe, &catalog)?;
        let model = chosen.choice.model.as_deref();
        for file in files {
            let carried = offer.carried().get(file.modality);
            let taken = offer.taken_by(model).get(file.modality);
            let verdict = worker
                .descriptor
                .validate_attachment(file, carried)
                .and_then(|()| file.validate_for_model(model, taken));
            let Err(mut error) = verdict else {
                continue;
            };
            if worker.descriptor.unproven.contains(&file.modality) && carried != Support::Yes {
                error.message += UNPROVEN;
            }
            return Err(error.with_remedy(self.remedy_for(file).await?));
        }
        Ok(())
    }

    async fn remedy_for(&self, file: &Attachment) -> Result<Remedy> {
        let takes =
            |capabilities: &Capabilities| capabilities.input.get(file.modality) == Support::Yes;
        let mut takers = Vec::new();
        for row in self.roster(&RosterQuery::default()).await?.workers {
            let Some(details) = row.details else {
                continue;
            };
            let worker = self.workers.get(&row.id);
            if !worker.is_ok_and(|worker| worker.descriptor.formats.contains(&file.mime)) {
                continue;
            }
            if details.capabilities.as_ref().is_some_and(takes) {
                takers.push((row.id.clone(), None));
            }
            let models = details
                .models
                .into_iter()
                .filter(|model| takes(&model.capabilities));
            for model in models.take(MAX_TAKERS_PER_WORKER) {
                takers.push((row.id.clone(), Some(model.id)));
            }
        }
        if takers.is_empty() {
            return Ok(Remedy::ConvertFile {
                mime: file.mime.clone(),
            });
        }
        Ok(Remedy::ChooseTaker { takers })
    }
}
