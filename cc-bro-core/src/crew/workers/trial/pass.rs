//! What a trial leaves behind: leave to save its definition, and the proof of its media routes.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::crew::store::{Document, Store};
use crate::crew::workers::Worker;
use crate::process::Host;
use crate::token::digest;
use crate::transport::Probe;
use crate::{ErrorKind, Modality, Remedy, Result, platform};

pub(super) const VALIDITY: SignedDuration = SignedDuration::from_mins(15);

/// The media that reached one model through one version of a CLI.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::crew) struct Proof {
    pub version: String,
    pub model: Option<String>,
    pub inputs: Vec<Modality>,
}

impl Proof {
    /// A CLI that tells no version is known by its file. Its configuration counts too, as that
    /// picks the default model.
    pub fn version(worker: &Worker, probe: &Probe, host: &Host) -> String {
        let version = probe
            .version
            .clone()
            .or_else(|| platform::file_stamp(&worker.find(host).ok()?));
        let configuration: Vec<_> = probe
            .watch_files
            .iter()
            .map(|file| platform::file_stamp(file))
            .collect();
        format!("{version:?} {configuration:?}")
    }
}

/// A passed trial, which lets its definition be saved.
#[derive(Serialize, Deserialize)]
pub(in crate::crew) struct Pass {
    pub(super) at: Timestamp,
    pub proof: Proof,
    /// Whether it passed confined to the usual places, having declared none.
    #[serde(default)]
    pub usual_state: bool,
}

impl Document for Pass {
    const KIND: &'static str = "trial";
}

impl Pass {
    /// Layout and the order of keys are not part of a definition.
    pub(super) fn key(prefix: &str, definition: &Value) -> String {
        let mut sorted = definition.clone();
        sorted.sort_all_objects();
        digest(format!("{prefix} {sorted}"))
    }

    /// The pass of exactly this definition, if it is still valid.
    pub fn redeem(store: &Store, prefix: &str, definition: &Value) -> Result<Self> {
        if let Some(pass) = store.document::<Self>(&Self::key(prefix, definition))?
            && (SignedDuration::ZERO..VALIDITY).contains(&Timestamp::now().duration_since(pass.at))
        {
            return Ok(pass);
        }
        Err(ErrorKind::NotAllowed
            .because("this exact template has not passed a trial in the last 15 minutes")
            .with_remedy(Remedy::RunTrial))
    }
}
