//! The suite that shows whether a transport keeps the rules.
//!
//! The rules are those of [`Transport`] and [`Session`](crate::transport::Session). The suite
//! drives the real transport and its CLI. Cases are chosen from the transport's
//! [`Descriptor`](crate::transport::Descriptor), and those that do not apply are reported as
//! skipped.
//!
//! ```no_run
//! use cc_bro_core::transport::conformance::{self, Prompts};
//! use cc_bro_core::transport::{Env, Host, SessionSpec, Transport};
//!
//! # async fn example(transport: impl Transport) {
//! let spec = SessionSpec::new(Host::new(Env::current(), "an-empty-dir", "a-data-dir"));
//! conformance::run(transport, spec, Prompts::for_real_model()).await.assert_passed();
//! # }
//! ```

mod cases;
mod signal;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use cases::Bench;

use crate::transport::{SessionSpec, Transport};

const CASE_DEADLINE: Duration = Duration::from_secs(300);

/// How to get the model behind the CLI to do what a case needs.
///
/// For a scripted model, start from [`for_real_model`](Self::for_real_model) and replace the
/// prompts.
///
/// ```
/// let prompts = cc_bro_core::conformance::Prompts::for_real_model()
///     .with_repeat("ECHO")
///     .with_recall("RECALL")
///     .with_run(|command| format!("RUN {command}"))
///     .with_fail("FAIL 400");
/// assert_eq!(prompts.recall, "RECALL");
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prompts {
    /// Put on a line after some text, makes the reply contain that text unchanged.
    pub repeat: String,
    /// Makes the reply contain the word starting with `CODE-` from an earlier message.
    pub recall: String,
    /// The prompt that makes the worker run a shell command and then reply. `None` if it has no
    /// shell.
    pub run: Option<fn(&str) -> String>,
    /// Makes the model's provider fail. `None` if nothing can.
    pub fail: Option<String>,
    /// Like `run`, and the worker first asks for permission. `None` if nothing makes it ask.
    pub ask: Option<fn(&str) -> String>,
}

impl Prompts {
    /// Plain requests, for a CLI with a real model behind it.
    ///
    /// The suite then uses some of the account's allowance.
    pub fn for_real_model() -> Self {
        Self {
            repeat: "Use no tools. Reply with all of the text above this line, unchanged.".into(),
            recall:
                "Use no tools. Reply with the word starting with CODE- that I gave you earlier."
                    .into(),
            run: Some(|command| {
                format!(
                    "Run exactly this shell command, wait for it to end, then say DONE: {command}"
                )
            }),
            fail: None,
            ask: None,
        }
    }

    /// Sets [`repeat`](Self::repeat).
    #[must_use]
    pub fn with_repeat(mut self, prompt: impl Into<String>) -> Self {
        self.repeat = prompt.into();
        self
    }

    /// Sets [`recall`](Self::recall).
    #[must_use]
    pub fn with_recall(mut self, prompt: impl Into<String>) -> Self {
        self.recall = prompt.into();
        self
    }

    /// Sets [`run`](Self::run).
    #[must_use]
    pub fn with_run(mut self, prompt: fn(&str) -> String) -> Self {
        self.run = Some(prompt);
        self
    }

    /// Skips the cases that run a command, for a worker with no shell.
    #[must_use]
    pub fn without_shell(mut self) -> Self {
        self.run = None;
        self
    }

    /// Sets [`ask`](Self::ask).
    #[must_use]
    pub fn with_ask(mut self, prompt: fn(&str) -> String) -> Self {
        self.ask = Some(prompt);
        self
    }

    /// Sets [`fail`](Self::fail).
    #[must_use]
    pub fn with_fail(mut self, prompt: impl Into<String>) -> Self {
        self.fail = Some(prompt.into());
        self
    }
}

/// How one case ended.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Outcome {
    /// The transport kept the rule.
    Passed,
    /// The case does not apply, for this reason.
    Skipped(&'static str),
    /// The transport broke the rule, in this way.
    Failed(String),
}

/// How each case ended. `Display` gives a line for each.
#[derive(Clone, Debug)]
#[must_use = "call `assert_passed`"]
pub struct Report(Vec<(&'static str, Outcome)>);

impl Report {
    /// The names of the cases that failed.
    pub fn failed(&self) -> Vec<&'static str> {
        self.named(|outcome| matches!(outcome, Outcome::Failed(_)))
    }

    /// The names of the cases that did not apply.
    pub fn skipped(&self) -> Vec<&'static str> {
        self.named(|outcome| matches!(outcome, Outcome::Skipped(_)))
    }

    /// Returns the report if no case failed.
    ///
    /// # Panics
    ///
    /// If any did, with the whole report.
    #[track_caller]
    pub fn assert_passed(&self) -> &Self {
        assert!(
            self.failed().is_empty(),
            "the transport does not conform:\n{self}"
        );
        self
    }

    fn named(&self, test: fn(&Outcome) -> bool) -> Vec<&'static str> {
        self.0
            .iter()
            .filter(|(_, outcome)| test(outcome))
            .map(|(name, _)| *name)
            .collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, outcome)| match outcome {
            Outcome::Passed => writeln!(formatter, "passed   {name}"),
            Outcome::Skipped(why) => writeln!(formatter, "skipped  {name}: {why}"),
            Outcome::Failed(how) => writeln!(formatter, "FAILED   {name}: {how}"),
        })
    }
}

/// Runs every case, each for five minutes at most.
///
/// `spec` gives the environment, the model, and a scratch directory that the cases write to.
pub async fn run(transport: impl Transport, spec: SessionSpec, prompts: Prompts) -> Report {
    let transport: Arc<dyn Transport> = Arc::new(transport);
    let mut report = Vec::new();
    for &(name, case) in cases::ALL {
        let spec = SessionSpec {
            host: spec.host.branch(),
            ..spec.clone()
        };
        let bench = Bench {
            transport: Arc::clone(&transport),
            spec,
            prompts: prompts.clone(),
        };
        let outcome = match tokio::time::timeout(CASE_DEADLINE, case(&bench)).await {
            Ok(Ok(())) => Outcome::Passed,
            Ok(Err(outcome)) => outcome,
            Err(_) => Outcome::Failed("it did not end".into()),
        };
        bench.spec.host.end_processes().await;
        report.push((name, outcome));
    }
    Report(report)
}
