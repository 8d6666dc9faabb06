//! From a worker's ID to its transport.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::Workers;
use super::definitions::Saved;
use crate::crew::model::names::{nearest, validate_name};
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

    /// The part of its ID that picks a provider, for a CLI that has a worker for each.
    pub fn provider(&self) -> Option<&str> {
        if !self.descriptor.per_provider {
            return None;
        }
        self.id.split_once(':').map(|(_, provider)| provider)
    }

    /// Its executable.
    pub fn find(&self, host: &Host) -> Result<PathBuf> {
        let install = &self.descriptor.actions.install;
        host.find_worker(&self.descriptor).map_err(|error| {
            if error.hint.is_some() {
                return error;
            }
            if install.is_empty() {
                return error.with_hint("Install it, or add its directory to PATH.");
            }
            error.with_remedy(Remedy::Install {
                worker: self.id.clone(),
                command: install.join(" "),
            })
        })
    }

    pub fn signed_out(&self) -> Error {
        let error = ErrorKind::NotLoggedIn.because(format!("{} is not signed in", self.id));
        self.descriptor
            .with_sign_in_hint(error)
            .or_remedy(Remedy::SignIn {
                worker: self.id.clone(),
            })
    }
}

impl Workers {
    /// The worker as it is defined now.
    pub fn get(&self, id: &str) -> Result<Worker> {
        let saved: Option<Saved> = self.store.lock().document(id)?;
        self.with_definition(id, saved.map(|saved| saved.effective()))
    }

    /// The worker with the definition that a turn was accepted with.
    pub fn with_definition(&self, id: &str, definition: Option<Value>) -> Result<Worker> {
        let (prefix, suffix) = match id.split_once(':') {
            Some((prefix, suffix)) => (prefix, Some(suffix)),
            None => (id, None),
        };
        if let Some(factory) = self.registry.factories.get(prefix)
            && let Some(definition) = definition
        {
            let transport = factory.build(id, &definition)?;
            return Ok(Worker::new(id, transport, Some(definition)));
        }
        match self.built_in(id).or_else(|| self.built_in(prefix)) {
            Some(cli) if cli.descriptor.per_provider => {
                let Some(provider) = suffix else {
                    return Err(ErrorKind::Invalid
                        .because(format!(
                            "{id} has one worker for each provider, named {id}:PROVIDER"
                        ))
                        .with_remedy(Remedy::ListProviders {
                            worker: id.to_owned(),
                        }));
                };
                validate_name("provider", provider)?;
                Ok(Worker {
                    id: id.to_owned(),
                    ..cli
                })
            }
            Some(cli) if cli.id == id => Ok(cli),
            _ => {
                let clis = self.clis()?;
                let similar = nearest(id, clis.iter().map(|cli| cli.id.as_str()));
                Err(ErrorKind::NotFound
                    .because(format!("there is no worker {id:?}{similar}"))
                    .with_remedy(Remedy::ListWorkers))
            }
        }
    }

    /// The registry's transport with exactly this ID.
    pub fn built_in(&self, id: &str) -> Option<Worker> {
        let transport = self.registry.transports.get(id)?;
        Some(Worker::new(id, Arc::clone(transport), None))
    }

    /// Each transport, and each saved definition that this registry can build.
    pub(super) fn clis(&self) -> Result<Vec<Worker>> {
        let transports = self.registry.transports.keys();
        let mut clis: Vec<Worker> = transports.filter_map(|id| self.built_in(id)).collect();
        for id in self.saved_ids()? {
            if self.factory(&id).is_ok()
                && let Ok(worker) = self.get(&id)
            {
                clis.push(worker);
            }
        }
        Ok(clis)
    }
}
