//! Proving, with real calls, that a user-defined worker starts, resumes and carries what it claims.

mod pass;

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use pass::VALIDITY;
pub(super) use pass::{Pass, Proof};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Workers;
use crate::attachment::sample;
use crate::token::random_word;
use crate::transport::{Probe, SessionSpec};
use crate::{
    Access, Attachment, Conversation, Env, ErrorKind, Input, Live, Modality, Result, ResultExt,
    scratch, text,
};

/// Some CLIs take a minute to start.
const CALL_DEADLINE: Duration = Duration::from_secs(180);

/// How a trial went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Trial {
    /// Whether a new session and a resume both worked. A media route that failed only stays unknown.
    pub passed: bool,
    /// The steps that ran, in order.
    pub steps: Vec<TrialStep>,
    /// The kinds of attachment that were proven to reach the model.
    pub verified: Vec<Modality>,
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
        let probe = Probe::of(&*worker.transport, &host)
            .await
            .unwrap_or_default();
        let model = model.or(probe.default_model());
        let spec = SessionSpec {
            model: model.map(Into::into),
            ..SessionSpec::new(host.clone()).access(Access::Edit)
        };
        let open = || Conversation::new(worker.transport.clone(), spec.clone());

        let mut trial = Trial {
            passed: false,
            steps: Vec::new(),
            verified: Vec::new(),
            valid_until: None,
        };
        let mut report = |step: &str, outcome: Result<String>| {
            let (passed, output) = (
                outcome.is_ok(),
                outcome.unwrap_or_else(|error| error.message),
            );
            let step = TrialStep {
                step: step.to_owned(),
                passed,
                output: text::head(&output, 2000),
            };
            on_step(&step);
            trial.steps.push(step);
            passed
        };
        let (code, mut chat) = (random_word("CODE"), open());
        let first = format!(
            "This is a connection test. Use no tools. Remember the code {code}. Reply with the word OK."
        );
        let second =
            "Use no tools. What code did I ask you to remember? Reply with only that code.";
        trial.passed = report("new", call(&mut chat, first.into(), &[]).await)
            && report("resume", call(&mut chat, second.into(), &[code]).await);
        for kind in worker.descriptor.unproven.iter().filter(|_| trial.passed) {
            if report(
                kind.name(),
                send_sample(&mut open(), *kind, scratch.path()).await,
            ) {
                trial.verified.push(*kind);
            }
        }

        let key = Pass::key(self.factory(id)?.prefix(), definition);
        let store = self.store.lock();
        if !trial.passed {
            return store.remove_document::<Pass>(&key).map(|()| trial);
        }
        let version = Proof::version(&worker, &probe, &host);
        let pass = Pass {
            at: Timestamp::now(),
            proof: Proof {
                version,
                model: spec.model,
                inputs: trial.verified.clone(),
            },
        };
        store.put_document(&key, &pass)?;
        Ok(Trial {
            valid_until: pass.at.checked_add(VALIDITY).ok(),
            ..trial
        })
    }
}

async fn send_sample(chat: &mut Conversation, kind: Modality, scratch: &Path) -> Result<String> {
    let sample = sample::generate(kind)?;
    let original = scratch.join("sample");
    std::fs::write(&original, sample.content)
        .or_fail(ErrorKind::Store, "cannot write the sample")?;
    let attachments = Attachment::snapshot([original], scratch.join(kind.name())).await?;
    call(
        chat,
        Input {
            attachments,
            ..sample.question.into()
        },
        &sample.answer,
    )
    .await
}

/// One call in a process of its own, whose reply must hold the words of `expected` in order.
async fn call(chat: &mut Conversation, input: Input, expected: &[String]) -> Result<String> {
    let reply =
        tokio::time::timeout(CALL_DEADLINE, chat.run(input, None, &mut Live::default())).await;
    chat.close().await;
    let reply = reply.or_fail(
        ErrorKind::Stalled,
        format!("the CLI did not end within {} s", CALL_DEADLINE.as_secs()),
    )??;
    let words: Vec<&str> = reply
        .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-')
        .filter(|word| !word.is_empty())
        .collect();
    let mut rest = words.iter();
    if expected
        .iter()
        .all(|wanted| rest.any(|word| word.eq_ignore_ascii_case(wanted)))
    {
        return Ok(reply);
    }
    Err(ErrorKind::WorkerFailed.because(format!(
        "the reply should have named \"{}\", but was: {reply}",
        expected.join(" ")
    )))
}
