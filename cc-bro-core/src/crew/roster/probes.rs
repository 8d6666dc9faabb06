//! The cache of what each CLI says about itself.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{View, Worker};
use crate::crew::store::Document;
use crate::sync::lock;
use crate::token::digest;
use crate::transport::Probe;
use crate::{Env, Result, Support, platform};

const MAX_AGE: SignedDuration = SignedDuration::from_hours(1);
const MAX_FAILURE_AGE: SignedDuration = SignedDuration::from_mins(5);

/// How old a cached answer may be. None is used once the executable or its configuration has changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::crew) enum Freshness {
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

/// Spares parsing a list of hundreds of models for every message.
#[derive(Default)]
pub(in crate::crew) struct Probes(Mutex<HashMap<String, Cached>>);

impl View<'_> {
    pub(in crate::crew) async fn probe(
        &self,
        worker: &Worker,
        freshness: Freshness,
    ) -> Result<Arc<Probe>> {
        let (engine, asked) = (&self.crew.engine, Timestamp::now());
        let program = worker.find(&self.host)?;
        let fingerprint = |answer: &Result<Arc<Probe>>| {
            fingerprint(worker, &program, self.host.env(), answer.as_deref().ok())
        };
        // A CLI's configuration can differ by directory.
        let key = format!("{} {}", self.owner, worker.descriptor.id);
        let _one_probe = engine.locks.hold(format!("probe {key}")).await;
        let remembered = lock(&engine.probes.0).get(&key).cloned();
        let cached = remembered.or_else(|| engine.state().store.document(&key).ok()?);
        let usable = |cached: &Cached| {
            let age = asked.duration_since(cached.at);
            let young = match freshness {
                // It was made while this call waited for the lock.
                Freshness::Now => cached.at > asked && cached.at <= Timestamp::now(),
                _ if cached.answer.is_err() => age.abs() < MAX_FAILURE_AGE,
                // Signing in need not change any file that is watched.
                Freshness::Recent
                    if cached
                        .answer
                        .as_ref()
                        .is_ok_and(|it| it.login == Support::No) =>
                {
                    age.abs() < MAX_FAILURE_AGE
                }
                Freshness::Recent => age.abs() < MAX_AGE,
                Freshness::Any => true,
            };
            young && cached.fingerprint == fingerprint(&cached.answer)
        };
        let cached = match cached.filter(usable) {
            Some(cached) => cached,
            None => {
                let answer = Probe::of(&*worker.transport, &self.host)
                    .await
                    .map(Arc::new);
                let fresh = Cached {
                    at: Timestamp::now(),
                    fingerprint: fingerprint(&answer),
                    answer,
                };
                // On a full disk the answer is still good.
                let _ = engine.state().store.put_document(&key, &fresh);
                fresh
            }
        };
        lock(&engine.probes.0).insert(key, cached.clone());
        cached.answer
    }
}

fn fingerprint(worker: &Worker, program: &Path, env: &Env, probe: Option<&Probe>) -> String {
    let files = probe
        .iter()
        .flat_map(|probe| &probe.watch_files)
        .map(AsRef::as_ref)
        .chain([program]);
    let files: Vec<_> = files
        .map(|file| (file, platform::file_stamp(file)))
        .collect();
    let matches = |name: &str, pattern: &String| {
        pattern
            .strip_prefix('*')
            .map_or(name == pattern, |end| name.ends_with(end))
    };
    // Any variable could be why a probe failed.
    let watched = |name: &str| {
        name == "HOME"
            || probe.is_none_or(|probe| probe.watch_env.iter().any(|it| matches(name, it)))
    };
    let variables: Vec<_> = env
        .inherited()
        .filter(|(name, _)| name.to_str().is_some_and(watched))
        .collect();
    digest(format!(
        "{:?}",
        (
            env!("CARGO_PKG_VERSION"),
            files,
            variables,
            &worker.definition
        )
    ))
}
