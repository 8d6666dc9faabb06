//! Which workers there are, what each offers, and how each has done.

mod allowance;
mod catalog;
mod choose;
mod defaults;
mod definitions;
pub(super) mod notes;
mod offer;
mod probes;
mod record;
pub(super) mod report;
mod roster;
mod rows;
mod trial;
mod undeclared;
mod worker;

use std::path::Path;
use std::sync::Arc;

pub(super) use allowance::Allowance;
pub(super) use choose::{Chosen, ModelRequest};
pub use record::TrackRecord;
pub(super) use record::{record_acceptance, record_turn};
pub use trial::{Trial, TrialStep};
pub(super) use worker::Worker;

use super::model::{ProjectId, Settings};
use super::store::{Home, SharedStore};
use crate::process::Host;
use crate::transport::Registry;
use crate::{Env, Result};

/// The built-in transports, and the workers that users defined.
pub(super) struct Workers {
    pub registry: Registry,
    home: Arc<Home>,
    store: SharedStore,
    probes: probes::ProbeCache,
}

/// The workers as one sender sees them from one project, or from none.
pub(super) struct View<'a> {
    workers: &'a Workers,
    owner: ProjectId,
    settings: Arc<Settings>,
    host: Host,
}

impl Workers {
    pub fn new(registry: Registry, home: Arc<Home>, store: SharedStore) -> Self {
        Self {
            registry,
            home,
            store,
            probes: probes::ProbeCache::default(),
        }
    }

    /// The CLIs are asked about themselves in `dir`, as their configuration can differ by
    /// directory.
    pub fn view(&self, owner: ProjectId, env: &Env, dir: &Path) -> Result<View<'_>> {
        let settings = self.store.lock().settings(owner)?;
        Ok(View {
            workers: self,
            owner,
            host: self.home.host(env, dir).with_sandbox(settings.sandbox(dir)),
            settings,
        })
    }
}
