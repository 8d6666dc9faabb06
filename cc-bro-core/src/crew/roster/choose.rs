//! Choosing the model and effort for a message, and making sure that its files would reach them.

use std::sync::Arc;

use super::catalog::Catalog;
use super::{Freshness, RosterQuery, Worker};
use crate::crew::settings::Settings;
use crate::crew::store::Choice;
use crate::crew::{Message, Project};
use crate::transport::Probe;
use crate::{Attachment, ErrorKind, Remedy, Result, Support};

const UNPROVEN: &str = ". No trial has proven this route, or the CLI's version or one of the \
                        template's configFiles differs from the trial's";

/// What a message asks of a worker.
#[derive(Clone, Copy)]
pub(in crate::crew) struct Wish<'a> {
    pub model: Option<&'a str>,
    pub effort: Option<&'a str>,
    pub has_files: bool,
}

impl<'a> Wish<'a> {
    pub fn of(message: &'a Message) -> Self {
        Self {
            model: message.model.as_deref(),
            effort: message.effort.as_deref(),
            has_files: !message.attach.is_empty(),
        }
    }
}

/// A choice, and the answer of the CLI that it rests on.
pub(in crate::crew) struct Chosen {
    pub choice: Choice,
    probe: Arc<Probe>,
}

impl Project {
    /// The message's model and effort, else the ticket's, else the settings', else the CLI's.
    pub(in crate::crew) async fn choose(
        &self,
        worker: &Worker,
        wish: Wish<'_>,
        earlier: &Choice,
        settings: &Settings,
    ) -> Result<Chosen> {
        let (view, catalog) = (self.view(), Catalog::built_in());
        let usual = |field| settings.of_worker(&worker.id, field);
        let model = wish
            .model
            .map(Into::into)
            .or(earlier
                .model
                .clone()
                .filter(|_| worker.descriptor.takes_model))
            .or_else(|| usual("model"));
        let usual_effort = earlier.effort.clone().or_else(|| usual("effort"));
        worker
            .descriptor
            .admit_choice(model.as_deref(), wish.effort.or(usual_effort.as_deref()))?;
        let attempt = async |freshness| {
            let probe = match view.probe(worker, freshness).await {
                // Without its model list, such a CLI could be steered to another provider.
                Err(error)
                    if error.kind == ErrorKind::NotInstalled || worker.descriptor.per_provider =>
                {
                    return Err(error);
                }
                answer => answer.unwrap_or_default(),
            };
            let offer = view.offer(worker, &probe, settings, &catalog)?;
            let choice = offer.resolve(model.as_deref(), wish.effort, usual_effort.as_deref())?;
            Ok(Chosen {
                choice,
                probe: Arc::clone(&probe),
            })
        };
        // A wrapper script can hide an upgrade, and a proof of a media route holds for one version only.
        if wish.has_files && !worker.descriptor.unproven.is_empty() {
            return attempt(Freshness::Now).await;
        }
        match attempt(Freshness::Any).await {
            Err(error) if error.kind != ErrorKind::NotAllowed => attempt(Freshness::Now).await,
            outcome => outcome,
        }
    }

    /// Refuses files that might not reach the chosen model, naming the models that would take them.
    pub(in crate::crew) async fn admit_attachments(
        &self,
        worker: &Worker,
        chosen: &Chosen,
        files: &[Attachment],
    ) -> Result<()> {
        let (view, catalog) = (self.view(), Catalog::load(self.crew.home())?);
        let offer = view.offer(worker, &chosen.probe, &*self.settings()?, &catalog)?;
        let model = chosen.choice.model.as_deref();
        for file in files {
            let (carried, taken) = (
                offer.carried().get(file.modality),
                offer.taken_by(model).get(file.modality),
            );
            let admitted = worker.descriptor.admit_attachment(file, carried);
            let Err(error) = admitted.and_then(|()| file.admit_for_model(model, taken)) else {
                continue;
            };
            let unproven =
                worker.descriptor.unproven.contains(&file.modality) && carried != Support::Yes;
            let mut error = error.with_remedy(self.takers(file).await?);
            if unproven {
                error.message += UNPROVEN;
            }
            return Err(error);
        }
        Ok(())
    }

    async fn takers(&self, file: &Attachment) -> Result<Remedy> {
        let mut takers = Vec::new();
        for row in self.roster(RosterQuery::default()).await?.workers {
            let Some(details) = row.details else { continue };
            let forwarded = self
                .crew
                .engine
                .worker(&row.id)
                .is_ok_and(|it| it.descriptor.formats.contains(&file.mime));
            let takes = |capabilities: &super::Capabilities| {
                forwarded && capabilities.input.get(file.modality) == Support::Yes
            };
            takers.extend(
                details
                    .capabilities
                    .iter()
                    .filter(|it| takes(it))
                    .map(|_| (row.id.clone(), None)),
            );
            let models = details
                .models
                .iter()
                .filter(|model| takes(&model.capabilities))
                .take(3);
            takers.extend(models.map(|model| (row.id.clone(), Some(model.id.clone()))));
        }
        if takers.is_empty() {
            return Ok(Remedy::ConvertFile {
                mime: file.mime.clone(),
            });
        }
        Ok(Remedy::ChooseTaker { takers })
    }
}
