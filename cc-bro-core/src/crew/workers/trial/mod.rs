//! Proving, with real calls, that a user-defined worker starts, resumes and carries what it claims.

mod calls;
mod pass;

use calls::Calls;
use jiff::Timestamp;
use pass::VALIDITY;
pub(super) use pass::{Pass, Proof};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Workers;
use crate::crew::model::GLOBAL;
use crate::{Env, Modality, Result, scratch};

/// How a trial went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Trial {
    /// Whether a new session and a resume both worked. A media route that failed only stays
    /// unknown.
    pub passed: bool,
    /// The steps that ran, in order.
    pub steps: Vec<TrialStep>,
    /// The kinds of attachment that were proven to reach the model.
    pub verified: Vec<Modality>,
    /// What to know of a definition that passed, such as that it will not be confined.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Until when this exact definition may be saved.
    #[cfg_attr(feature = "typescript", ts(as = "Option<String>"))]
    pub valid_until: Option<Timestamp>,
}

/// One call of a trial.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct TrialStep {
    /// `new`, `resume`, `image` or `pdf`.
    pub step: String,
    /// Whether it did what it should.
    pub passed: bool,
    /// The reply, or what went wrong.
    pub output: String,
}

impl Workers {
    pub async fn trial(
        &self,
        env: &Env,
        id: &str,
        definition: &Value,
        model: Option<&str>,
        mut on_step: impl FnMut(&TrialStep) + Send,
    ) -> Result<Trial> {
        let worker = self.draft(id, definition)?;
        let scratch = scratch::dir(&self.home.dir("trials")?, "trial-")?;
        // Samples lie outside the working directory, as real attachments do.
        let dir = self.home.dir(scratch.path().join("work"))?;
        let host = self.home.host(env, &dir);
        worker.find(&host)?;

        let mut trial = Trial::default();
        let mut report = |step: TrialStep| {
            on_step(&step);
            trial.steps.push(step);
        };
        // A failure here may be only that the guess was wrong, so it is not reported.
        let mut guessed = None;
        if let Some(confined) = self.confined_form(&worker) {
            let calls = Calls::new(confined, host.clone(), model).await;
            let mut steps = Vec::new();
            if calls.start_and_resume(|step| steps.push(step)).await {
                for step in steps {
                    report(step);
                }
                guessed = Some(calls);
            }
        }
        let usual_state = guessed.is_some();
        let key = Pass::key(self.factory(id)?.prefix(), definition);
        let calls = match guessed {
            Some(calls) => calls,
            None => {
                let sandbox = self.store.lock().settings(GLOBAL)?.sandbox(&dir);
                let calls = Calls::new(worker, host.clone().with_sandbox(sandbox), model).await;
                if !calls.start_and_resume(&mut report).await {
                    self.store.lock().remove_document::<Pass>(&key)?;
                    return Ok(trial);
                }
                calls
            }
        };
        for kind in &calls.worker.descriptor.unproven {
            let step = calls.send_sample(*kind, scratch.path()).await;
            if step.passed {
                trial.verified.push(*kind);
            }
            report(step);
        }

        let pass = Pass {
            at: Timestamp::now(),
            proof: Proof {
                version: Proof::version(&calls.worker, &calls.probe, &host),
                model: calls.spec.model,
                inputs: trial.verified.clone(),
            },
            usual_state,
        };
        self.store.lock().put_document(&key, &pass)?;
        trial.passed = true;
        trial
            .warnings
            .extend(self.unconfined_warning(&calls.worker));
        trial.valid_until = pass.at.checked_add(VALIDITY).ok();
        Ok(trial)
    }
}
