//! The calls of a trial, and what each reply must hold.

use std::path::Path;
use std::time::Duration;

use super::TrialStep;
use crate::attachment::sample;
use crate::crew::workers::Worker;
use crate::process::Host;
use crate::template::LOSS_WARNING;
use crate::token::random_word;
use crate::transport::{Probe, SessionSpec};
use crate::{
    Access, Attachment, Conversation, ErrorKind, Input, Live, Modality, Result, ResultExt, text,
};

/// Some CLIs take a minute to start.
const CALL_DEADLINE: Duration = Duration::from_secs(180);

/// The first reply is asked to end with these lines, to show a selector that keeps only some.
const LATER_LINES: [&str; 2] = ["LINE-2", "LINE-3"];

/// One worker, in one scratch directory.
pub(super) struct Calls {
    pub worker: Worker,
    pub probe: Probe,
    pub spec: SessionSpec,
}

impl Calls {
    pub async fn new(worker: Worker, host: Host, model: Option<&str>) -> Self {
        // A fault that fails the probe also fails the first call, which reports it.
        let probe = Probe::of(&*worker.transport, &host).await;
        let probe = probe.unwrap_or_default();
        let mut spec = SessionSpec::new(host).access(Access::Edit);
        spec.model = model.or(probe.default_model()).map(Into::into);
        Self {
            worker,
            probe,
            spec,
        }
    }

    /// Starts a session and, if that works, resumes it.
    pub async fn start_and_resume(&self, mut on_step: impl FnMut(TrialStep)) -> bool {
        let code = random_word("CODE");
        let mut chat = self.open();
        let new = step("new", start(&mut chat, &code).await);
        let started = new.passed;
        on_step(new);
        if !started {
            return false;
        }
        let question =
            "Use no tools. What code did I ask you to remember? Reply with only that code.";
        let resume = step("resume", ask(&mut chat, question.into(), &[code]).await);
        let resumed = resume.passed;
        on_step(resume);
        resumed
    }

    /// Sends a generated file, whose content the reply must name.
    pub async fn send_sample(&self, kind: Modality, scratch: &Path) -> TrialStep {
        let send = async {
            let sample = sample::generate(kind)?;
            let original = scratch.join("sample");
            std::fs::write(&original, sample.content)
                .or_fail(ErrorKind::Store, "cannot write the sample")?;
            let mut input = Input::from(sample.question);
            input.attachments = Attachment::snapshot([original], scratch.join(kind.name())).await?;
            ask(&mut self.open(), input, &sample.answer).await
        };
        step(kind.name(), send.await)
    }

    fn open(&self) -> Conversation {
        Conversation::new(self.worker.transport.clone(), self.spec.clone())
    }
}

fn step(name: &str, outcome: Result<String>) -> TrialStep {
    let passed = outcome.is_ok();
    let output = outcome.unwrap_or_else(|error| match &error.hint {
        Some(hint) => format!("{}\n{hint}", error.message),
        None => error.message,
    });
    TrialStep {
        step: name.to_owned(),
        passed,
        output: text::head(&output, 2500),
    }
}

async fn start(chat: &mut Conversation, code: &str) -> Result<String> {
    let prompt = format!(
        "This is a connection test. Use no tools. Remember the code {code}. \
         Reply with exactly these lines:\nOK\n\n{}",
        LATER_LINES.join("\n")
    );
    let mut live = Live::default();
    let reply = call(chat, prompt.into(), &mut live).await?;
    let kept = LATER_LINES.iter().filter(|line| reply.contains(**line));
    let kept = kept.count();
    let loss = live
        .warnings()
        .iter()
        .find(|it| it.starts_with(LOSS_WARNING));
    match loss {
        _ if kept == LATER_LINES.len() => Ok(reply),
        Some(loss) => Err(ErrorKind::Invalid.because(loss)),
        // A model that gave only its first line shows nothing about the selector.
        None if kept == 0 => Ok(reply),
        None => Err(ErrorKind::Invalid
            .because(format!(
                "only part of a reply of several lines was kept: {reply:?}"
            ))
            .with_hint("Make the reply selector take the whole reply, not its last piece.")),
    }
}

/// A call whose reply must hold the words of `expected`, in order.
async fn ask(chat: &mut Conversation, input: Input, expected: &[String]) -> Result<String> {
    let reply = call(chat, input, &mut Live::default()).await?;
    let mut words = reply.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
    let mut is_next = |wanted: &String| words.any(|word| word.eq_ignore_ascii_case(wanted));
    if expected.iter().all(&mut is_next) {
        return Ok(reply);
    }
    Err(ErrorKind::WorkerFailed.because(format!(
        "the reply should have named \"{}\", but was: {reply}",
        expected.join(" ")
    )))
}

/// One call, in a process of its own.
async fn call(chat: &mut Conversation, input: Input, live: &mut Live) -> Result<String> {
    let reply = tokio::time::timeout(CALL_DEADLINE, chat.run(input, None, live)).await;
    chat.close().await;
    let seconds = CALL_DEADLINE.as_secs();
    reply.or_fail(
        ErrorKind::Stalled,
        format!("the CLI did not end within {seconds} s"),
    )?
}
