//! Confining a defined worker whose definition has neither `state` nor `sandboxed`.
//!
//! It is tried with the usual places for a CLI's state. Whether that worked is saved beside the
//! definition, which stays as the user wrote it.

use serde_json::Value;

use super::{Worker, Workers};
use crate::process::Host;
use crate::transport::{Confinement, Probe};

/// `definition`, confined to the usual places.
pub(super) fn with_usual_state(definition: &Value) -> Value {
    let mut definition = definition.clone();
    if let Some(keys) = definition.as_object_mut() {
        keys.insert("state".to_owned(), "usual".into());
    }
    definition
}

impl Workers {
    /// `worker` confined to the usual places, if it declares nothing and that is worth a try.
    pub(super) fn confined_form(&self, worker: &Worker) -> Option<Worker> {
        if worker.descriptor.confinement != Confinement::Unconfined || self.has_sandbox(worker) {
            return None;
        }
        let definition = with_usual_state(worker.definition.as_ref()?);
        self.draft(&worker.id, &definition).ok()
    }

    /// Whether it runs a CLI that is known to have a sandbox, or an adapter such as `NAME-acp`.
    /// That sandbox would not start inside cc-bro's, and no call without tools can show it.
    fn has_sandbox(&self, worker: &Worker) -> bool {
        let name = worker.descriptor.program.rsplit('/').next();
        let name = name.unwrap_or_default();
        let name = name.strip_suffix("-acp").unwrap_or(name);
        let transports = self.registry.transports.values();
        transports
            .map(|transport| transport.describe())
            .any(|cli| cli.confinement == Confinement::Own && cli.program == name)
    }

    /// Whether to confine a worker that has no trial: always, unless it starts only unconfined.
    pub(super) async fn starts_confined(&self, worker: &Worker, host: &Host) -> bool {
        let Some(confined) = self.confined_form(worker) else {
            return false;
        };
        let starts = async |worker: &Worker| Probe::of(&*worker.transport, host).await.is_ok();
        // One failure may be chance, which must not cost the confinement.
        starts(&confined).await || !starts(worker).await || starts(&confined).await
    }

    /// What to tell the user of a worker that will not be confined.
    pub(super) fn unconfined_warning(&self, worker: &Worker) -> Option<String> {
        if worker.descriptor.confinement != Confinement::Unconfined {
            return None;
        }
        let program = &worker.descriptor.program;
        Some(if self.has_sandbox(worker) {
            format!(
                "`{program}` has a sandbox of its own, so cc-bro does not confine it. If the \
                 definition turns that sandbox on, add \"sandboxed\": true."
            )
        } else {
            format!(
                "`{program}` worked only unconfined, so it will have all your rights. To confine \
                 it, list the paths that it writes for itself, as in \"state\": [\"~/.my-agent\"]."
            )
        })
    }
}
