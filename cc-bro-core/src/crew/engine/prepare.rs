//! A turn's first phase: all that must hold, or be ready, before a model is called.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::turn::Turn;
use super::verify::Verifier;
use super::workspace::Workspace;
use crate::crew::model::{Plan, Settings};
use crate::crew::workers::Worker;
use crate::process::Host;
use crate::token::digest;
use crate::transport::SessionSpec;
use crate::{Attachment, Conversation, ErrorKind, Input, Remedy, Result, platform};

/// A ticket's conversation, kept between turns.
pub(super) struct Warm {
    pub conversation: Conversation,
    /// A digest of everything that its process was started with.
    fingerprint: String,
}

impl Turn<'_> {
    /// Refuses a turn that was fine when it was accepted, and is no longer.
    pub fn validate(&self, input: &Input) -> Result<Arc<Settings>> {
        let settings = self.engine.settings(self.ticket.project)?;
        settings.require_allowed(&self.ticket.worker, &self.record.plan.choice)?;
        for file in &input.attachments {
            require_copy(file)?;
        }
        Ok(settings)
    }

    pub async fn prepare<'w>(
        &mut self,
        workspace: &mut Workspace,
        settings: &Settings,
        warm: &'w mut Option<Warm>,
    ) -> Result<(&'w mut Conversation, Verifier)> {
        let verifier = Verifier::new(&self.record.plan)?;
        let conversation = self.conversation(workspace.worker_host(self), warm).await?;
        conversation.set_stall_limit(match settings.stall_seconds {
            0 => None,
            seconds => Some(Duration::from_secs(seconds)),
        });
        self.take_baseline(workspace).await;
        self.save();
        Ok((conversation, verifier))
    }

    /// Has the worker start while the set-up runs, if it needs nothing that the set-up makes.
    pub async fn start_early(
        &mut self,
        workspace: &Workspace,
        warm: &mut Option<Warm>,
    ) -> Result<()> {
        if self.worker()?.transport.describe().starts_early {
            let conversation = self.conversation(workspace.worker_host(self), warm).await?;
            conversation.start_early(&self.live).await?;
        }
        Ok(())
    }

    fn worker(&self) -> Result<Worker> {
        let definition = self.record.plan.definition.clone();
        let workers = &self.engine.workers;
        workers.with_definition(&self.ticket.worker, definition)
    }

    /// The warm conversation if it was started just as this turn would, else one that resumes it.
    async fn conversation<'w>(
        &mut self,
        host: Host,
        warm: &'w mut Option<Warm>,
    ) -> Result<&'w mut Conversation> {
        let worker = self.worker()?;
        let fingerprint = fingerprint(&worker.find(&host)?, &host, &self.record.plan);
        if let Some(mut outdated) = warm.take_if(|warm| warm.fingerprint != fingerprint) {
            self.restart(&mut outdated.conversation).await;
        }
        let plan = &self.record.plan;
        let kept = match warm.take() {
            Some(kept) => kept,
            None => {
                let spec = SessionSpec {
                    resume: self.engine.store.lock().ticket(self.ticket.id)?.session,
                    model: plan.choice.model.clone(),
                    effort: plan.choice.effort.clone(),
                    network: plan.choice.network,
                    ..SessionSpec::new(host).access(plan.choice.access)
                };
                Warm {
                    conversation: Conversation::new(worker.transport, spec),
                    fingerprint,
                }
            }
        };
        Ok(&mut warm.insert(kept).conversation)
    }
}

fn fingerprint(program: &Path, host: &Host, plan: &Plan) -> String {
    let program = (program, platform::file_stamp(program));
    // A process stays in its directory when that is moved and another takes the path.
    let dir = (host.dir(), platform::file_identity(host.dir()).ok());
    let env: Vec<_> = host.env().significant().collect();
    let umask = host.env().umask();
    let parts = (
        program,
        dir,
        env,
        umask,
        host.sandbox(),
        &plan.choice,
        &plan.definition,
    );
    digest(format!("{parts:?}"))
}

fn require_copy(file: &Attachment) -> Result<()> {
    if file
        .path
        .metadata()
        .is_ok_and(|copy| copy.len() == file.bytes)
    {
        return Ok(());
    }
    Err(ErrorKind::UnsupportedInput
        .because(format!("the stored copy of {} is gone", file.name))
        .with_remedy(Remedy::AttachAgain))
}

pub(in crate::crew) fn require_checkout(dir: &Path) -> Result<()> {
    if dir.is_dir() {
        return Ok(());
    }
    let dir = dir.display();
    Err(ErrorKind::NotFound
        .because(format!("the ticket's checkout, {dir}, no longer exists"))
        .with_hint("Restore the directory, or start a new ticket."))
}
