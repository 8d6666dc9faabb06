//! The cache of what each CLI says about itself.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{View, Worker};
use crate::crew::store::Document;
use crate::named_locks::NamedLocks;
use crate::process::Host;
use crate::sync::lock;
use crate::token::digest;
use crate::transport::Probe;
use crate::{Result, Support, platform};

const MAX_AGE: SignedDuration = SignedDuration::from_hours(1);
const MAX_FAILURE_AGE: SignedDuration = SignedDuration::from_mins(5);

/// How old a cached answer may be. None is used once the executable or its configuration changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Freshness {
    Any,
    Recent,
    Now,
}

#[derive(Clone, Serialize, Deserialize)]
struct Cached {
    at: Timestamp,
    fingerprint: String,
    answer: Result<Arc<Probe>>,
}

impl Document for Cached {
    const KIND: &'static str = "probe";
}

impl Cached {
    fn is_fresh(&self, freshness: Freshness, asked: Timestamp) -> bool {
        let age = asked.duration_since(self.at).abs();
        match (freshness, &self.answer) {
            // It was made while this call waited for its turn.
            (Freshness::Now, _) => self.at > asked && self.at <= Timestamp::now(),
            (_, Err(_)) => age < MAX_FAILURE_AGE,
            // Signing in need not change any file that is watched.
            (Freshness::Recent, Ok(probe)) if probe.login == Support::No => age < MAX_FAILURE_AGE,
            (Freshness::Recent, Ok(_)) => age < MAX_AGE,
            (Freshness::Any, Ok(_)) => true,
        }
    }
}

#[derive(Default)]
pub(super) struct ProbeCache {
    /// Spares parsing a stored list of hundreds of models for every message.
    answers: Mutex<HashMap<String, Cached>>,
    /// One CLI is probed once, however many ask.
    locks: NamedLocks,
}

impl View<'_> {
    /// Fills the cache, so that the first message to each allowed worker need not wait for a probe.
    pub async fn probe_allowed(&self) {
        let allowed = self.settings.allow.iter();
        let workers: Vec<Worker> = allowed.filter_map(|id| self.workers.get(id).ok()).collect();
        join_all(
            workers
                .iter()
                .map(|worker| self.probe(worker, Freshness::Recent)),
        )
        .await;
    }

    pub(super) async fn probe(&self, worker: &Worker, freshness: Freshness) -> Result<Arc<Probe>> {
        let asked = Timestamp::now();
        let cache = &self.workers.probes;
        let program = worker.find(&self.host)?;
        let fingerprint = |answer: &Result<Arc<Probe>>| {
            fingerprint(worker, &program, &self.host, answer.as_deref().ok())
        };
        let key = self.probe_key(worker);
        let _guard = cache.locks.hold(&key).await;
        if let Some(cached) = self.cached(&key)
            && cached.is_fresh(freshness, asked)
            && cached.fingerprint == fingerprint(&cached.answer)
        {
            return cached.answer;
        }
        let answer = Probe::of(&*worker.transport, &self.host)
            .await
            .map(Arc::new);
        let fresh = Cached {
            at: Timestamp::now(),
            fingerprint: fingerprint(&answer),
            answer: answer.clone(),
        };
        if let Err(error) = self.workers.store.lock().put_document(&key, &fresh) {
            tracing::debug!(%error, "a probe's answer is kept in memory only");
        }
        lock(&cache.answers).insert(key, fresh);
        answer
    }

    /// What the CLI last said, if that still holds.
    pub(super) fn known_probe(&self, worker: &Worker) -> Option<Arc<Probe>> {
        let program = worker.find(&self.host).ok()?;
        let cached = self.cached(&self.probe_key(worker))?;
        let probe = cached.answer.ok()?;
        if cached.fingerprint != fingerprint(worker, &program, &self.host, Some(&probe)) {
            return None;
        }
        Some(probe)
    }

    fn probe_key(&self, worker: &Worker) -> String {
        format!("{} {}", self.owner, worker.descriptor.id)
    }

    /// A stored answer that cannot be read counts as none.
    fn cached(&self, key: &str) -> Option<Cached> {
        let answers = &self.workers.probes.answers;
        if let Some(cached) = lock(answers).get(key) {
            return Some(cached.clone());
        }
        let stored: Cached = self.workers.store.lock().document(key).ok()??;
        lock(answers).insert(key.to_owned(), stored.clone());
        Some(stored)
    }
}

/// A digest of all that an answer depends on. `probe` is `None` for one that failed.
fn fingerprint(worker: &Worker, program: &Path, host: &Host, probe: Option<&Probe>) -> String {
    let watched = probe.iter().flat_map(|probe| &probe.watch_files);
    let files: Vec<_> = watched
        .map(PathBuf::as_path)
        .chain([program])
        .map(|file| (file, platform::file_stamp(file)))
        .collect();
    let variables: Vec<_> = host
        .env()
        .significant()
        .filter(|(name, _)| name.to_str().is_some_and(|name| is_watched(name, probe)))
        .collect();
    let version = env!("CARGO_PKG_VERSION");
    let confines = host.sandbox().is_enabled();
    let parts = (version, files, variables, &worker.definition, confines);
    digest(format!("{parts:?}"))
}

fn is_watched(variable: &str, probe: Option<&Probe>) -> bool {
    // Any variable could be why a probe failed.
    let Some(probe) = probe else {
        return true;
    };
    let matches = |pattern: &String| match pattern.strip_prefix('*') {
        Some(suffix) => variable.ends_with(suffix),
        None => variable == pattern,
    };
    variable == "HOME" || probe.watch_env.iter().any(matches)
}
