//! From a worker's ID to its transport.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use crate::crew::definitions::Saved;
use crate::crew::engine::Engine;
use crate::crew::names::{admit_name, nearest};
use crate::process::Host;
use crate::transport::{Descriptor, Transport};
use crate::{Error, ErrorKind, Remedy, Result};

#[derive(Clone)]
pub(in crate::crew) struct Worker {
    pub id: String,
    pub transport: Arc<dyn Transport>,
    pub descriptor: Descriptor,
    /// Set for a worker that the user defined.
    pub definition: Option<Value>,
}

impl Worker {
    fn new(id: &str, transport: Arc<dyn Transport>, definition: Option<Value>) -> Self {
        Self {
            id: id.to_owned(),
            descriptor: transport.describe(),
            transport,
            definition,
        }
    }

    pub fn provider(&self) -> Option<&str> {
        self.id
            .split_once(':')
            .filter(|_| self.descriptor.per_provider)
            .map(|(_, provider)| provider)
    }

    pub fn find(&self, host: &Host) -> Result<PathBuf> {
        host.find(&self.descriptor.program).map_err(|error| {
            match self.descriptor.actions.install.as_slice() {
                [] => error.with_hint("Install it, or add its directory to PATH."),
                command => error.with_remedy(Remedy::Install {
                    worker: self.id.clone(),
                    command: command.join(" "),
                }),
            }
        })
    }

    pub fn signed_out(&self) -> Error {
        ErrorKind::NotLoggedIn
            .because(format!("{} is not signed in", self.id))
            .with_remedy(Remedy::SignIn {
                worker: self.id.clone(),
            })
    }
}

impl Engine {
    /// The worker as it is defined now.
    pub(in crate::crew) fn worker(self: &Arc<Self>, id: &str) -> Result<Worker> {
        let saved: Option<Saved> = self.state().store.document(id)?;
        self.worker_as(id, saved.map(|saved| saved.definition))
    }

    /// The worker with the definition that a turn was accepted with.
    pub(in crate::crew) fn worker_as(
        self: &Arc<Self>,
        id: &str,
        definition: Option<Value>,
    ) -> Result<Worker> {
        let (name, rest) = id
            .split_once(':')
            .map_or((id, None), |(name, rest)| (name, Some(rest)));
        if let (Some(factory), Some(definition)) = (self.registry.factories.get(name), definition) {
            return Ok(Worker::new(
                id,
                factory.build(id, &definition)?,
                Some(definition),
            ));
        }
        let transport = self
            .registry
            .transports
            .get(id)
            .or(self.registry.transports.get(name));
        let worker = transport.map(|transport| Worker::new(id, Arc::clone(transport), None));
        match (worker, rest) {
            (Some(worker), Some(provider)) if worker.descriptor.per_provider => {
                admit_name("provider", provider).map(|()| worker)
            }
            (Some(worker), None) if worker.descriptor.per_provider => Err(ErrorKind::Invalid
                .because(format!(
                    "{id} has one worker for each provider, named {id}:PROVIDER"
                ))
                .with_remedy(Remedy::ListProviders {
                    worker: id.to_owned(),
                })),
            (Some(worker), _) if worker.descriptor.id == id => Ok(worker),
            _ => {
                let clis = self.clis()?;
                let similar = nearest(id, clis.iter().map(|cli| cli.id.as_str()));
                Err(ErrorKind::NotFound
                    .because(format!("there is no worker {id:?}{similar}"))
                    .with_remedy(Remedy::ListWorkers))
            }
        }
    }

    /// Each transport, and each saved definition that this registry can build.
    pub(in crate::crew) fn clis(self: &Arc<Self>) -> Result<Vec<Worker>> {
        let built_in = self
            .registry
            .transports
            .iter()
            .map(|(id, transport)| Worker::new(id, Arc::clone(transport), None));
        let mut clis: Vec<Worker> = built_in.collect();
        let saved = self.state().store.document_keys::<Saved>()?;
        let buildable = |id: &&String| {
            id.split_once(':')
                .is_some_and(|(prefix, _)| self.registry.factories.contains_key(prefix))
        };
        clis.extend(
            saved
                .iter()
                .filter(buildable)
                .filter_map(|id| self.worker(id).ok()),
        );
        Ok(clis)
    }
}
