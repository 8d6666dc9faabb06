//! The cases. Each backs a rule in the docs of `Transport` or `Session`.

use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::signal::Signal;
use super::{Outcome, Prompts};
use crate::attachment::sample;
use crate::process::tree;
use crate::sync::lock;
use crate::token::random_word;
use crate::transport::{Level, Probe, SessionSpec, Transport};
use crate::{
    Access, Answer, Attachment, Conversation, Error, ErrorKind, Event, Input, Live, Modality,
    ResultExt,
};

/// `Err` is any outcome other than a pass.
type Case = Result<(), Outcome>;

type CaseFn = for<'a> fn(&'a Bench) -> BoxFuture<'a, Case>;

macro_rules! cases {
    ($($name:ident),*) => { &[$((stringify!($name), |bench| Box::pin(bench.$name()))),*] };
}

pub(super) const ALL: &[(&str, CaseFn)] = cases![
    probe,
    new_session,
    resume_and_recall,
    unknown_session,
    awkward_prompts,
    steps_and_usage,
    steer,
    stop,
    failure,
    read_only,
    confinement,
    schema,
    attachments,
    questions,
    unsupported_input,
    no_surviving_process
];

/// Fails the case, with a formatted reason, unless a condition holds.
macro_rules! require {
    ($condition:expr, $($reason:tt)*) => {
        if !$condition {
            return Err(Outcome::Failed(format!($($reason)*)));
        }
    };
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self::Failed(format!("{:?}: {error}", error.kind))
    }
}

pub(super) struct Bench {
    pub transport: Arc<dyn Transport>,
    pub spec: SessionSpec,
    pub prompts: Prompts,
}

impl Bench {
    fn chat(&self) -> Conversation {
        self.chat_with(self.spec.clone())
    }

    fn chat_with(&self, spec: SessionSpec) -> Conversation {
        Conversation::new(Arc::clone(&self.transport), spec)
    }

    async fn repeat(&self, chat: &mut Conversation, text: &str) -> Case {
        let reply = chat.say(format!("{text}\n{}", self.prompts.repeat)).await?;
        require!(
            reply.contains(text),
            "sent {text:?}, and the reply was {reply:?}"
        );
        Ok(())
    }

    /// Writes a shell script, and returns the prompt that runs it.
    fn script(&self, body: &str) -> Result<String, Outcome> {
        let run = self
            .prompts
            .run
            .ok_or(Outcome::Skipped("the worker has no shell"))?;
        let name = random_word("script") + ".sh";
        std::fs::write(self.spec.host.dir().join(&name), body)
            .map_err(|error| Outcome::Failed(error.to_string()))?;
        Ok(run(&format!("sh {name}")))
    }

    fn signal(&self) -> Signal {
        Signal::new(self.spec.host.dir())
    }

    async fn probe(&self) -> Case {
        let probe = Probe::of(&*self.transport, &self.spec.host).await?;
        require!(probe.login != crate::Support::No, "the CLI is signed out");
        require!(
            probe.models.iter().all(|model| !model.id.is_empty()),
            "a model has no ID"
        );
        Ok(())
    }

    async fn new_session(&self) -> Case {
        let mut first = self.chat();
        let mut second = self.chat();
        self.repeat(&mut first, &random_word("first")).await?;
        self.repeat(&mut second, &random_word("second")).await?;
        require!(
            first.session() != second.session(),
            "two new conversations got one ID"
        );
        Ok(())
    }

    async fn resume_and_recall(&self) -> Case {
        let code = random_word("CODE");
        let mut chat = self.chat();
        self.repeat(&mut chat, &code).await?;
        for when in ["a follow-up", "a resume in a new process"] {
            let reply = chat.say(&self.prompts.recall).await?;
            require!(
                reply.contains(&code),
                "{when} did not recall {code}: {reply:?}"
            );
            chat.close().await;
        }
        Ok(())
    }

    /// A CLI that hides the loss can only be warned about.
    async fn unknown_session(&self) -> Case {
        let mut real = self.chat();
        self.repeat(&mut real, &random_word("real")).await?;
        real.close().await;
        let scramble = |letter: char| {
            letter
                .to_digit(16)
                .and_then(|digit| char::from_digit(digit ^ 1, 16))
                .unwrap_or(letter)
        };
        let id = real.session().unwrap_or_default();
        let (start, end) = id.split_at(id.floor_char_boundary(id.len().saturating_sub(12)));
        let unknown = start.to_owned() + &end.chars().map(scramble).collect::<String>();
        let mut live = Live::default();
        let outcome = self
            .chat_with(self.spec.clone().resume(&unknown))
            .turn(&self.prompts.recall, &mut live)
            .await;
        let warned = live
            .warnings()
            .iter()
            .any(|warning| warning.contains(&unknown));
        require!(
            outcome.is_err() || warned,
            "resuming the unknown session {unknown} succeeded"
        );
        Ok(())
    }

    async fn awkward_prompts(&self) -> Case {
        let mut chat = self.chat();
        for text in [
            "--version",
            "/init now",
            "\"a\" 'b' $(touch c) `d` \\n {session} {prompt}",
            "é 日本 😀 a\u{2028}b\nc",
        ] {
            self.repeat(&mut chat, text).await?;
        }
        Ok(())
    }

    async fn steps_and_usage(&self) -> Case {
        if self.transport.describe().level != Level::Native {
            return Err(Outcome::Skipped("the transport is degraded"));
        }
        let events = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&events);
        let mut live = Live::new(move |event| lock(&sink).push(event));
        let mut chat = self.chat();
        chat.turn(format!("hello\n{}", self.prompts.repeat), &mut live)
            .await?;
        require!(
            live.usage().is_some_and(|usage| usage.output > 0),
            "no usage was reported"
        );
        chat.turn(self.script("echo hello")?, &mut live).await?;
        let ended = |event: &Event| match event {
            Event::Step(step) => step.state == crate::StepState::Done,
            _ => false,
        };
        require!(
            lock(&events).iter().any(ended),
            "a command ran, and no step ended"
        );
        Ok(())
    }

    /// This goes around `Conversation`, which would hide an unconfirmed steer by sending it again.
    async fn steer(&self) -> Case {
        if !self.transport.describe().steering {
            return Err(Outcome::Skipped("the transport cannot steer"));
        }
        let signal = self.signal();
        let text = random_word("steered");
        let mut live = Live::default();
        let prompt = self.script(&format!("echo >> {}; sleep 2", signal.name))?;
        let mut spec = self.spec.clone();
        spec.host = spec
            .host
            .for_worker(&self.transport.describe(), spec.access);
        let mut session = self.transport.open(spec).await?;
        let remote = live.remote();
        let steer = || {
            remote.add_steer(format!("{text}\n{}", self.prompts.repeat));
        };
        let reply = signal
            .during(session.turn(prompt.into(), &mut live), steer)
            .await?;
        require!(
            remote.undelivered().is_empty(),
            "a steer sent during a command was not confirmed"
        );
        require!(
            reply.contains(&text),
            "the model did not answer the steer: {reply:?}"
        );
        Ok(())
    }

    async fn stop(&self) -> Case {
        let signal = self.signal();
        let code = random_word("CODE");
        let mut chat = self.chat();
        let mut live = Live::default();
        let prompt = self.script(&signal.heartbeat())?;
        self.repeat(&mut chat, &code).await?;
        let remote = live.remote();
        let outcome = signal
            .during(chat.turn(prompt, &mut live), || remote.stop())
            .await;
        require!(
            matches!(&outcome, Err(error) if error.kind == ErrorKind::Stopped),
            "a stopped turn gave {outcome:?}"
        );
        require!(!signal.still_beats().await, "the command survived the stop");
        let reply = chat.say(&self.prompts.recall).await?;
        require!(
            reply.contains(&code),
            "the conversation did not resume after the stop: {reply:?}"
        );
        Ok(())
    }

    async fn failure(&self) -> Case {
        let prompt = self
            .prompts
            .fail
            .as_ref()
            .ok_or(Outcome::Skipped("nothing makes the model fail"))?;
        let mut chat = self.chat();
        self.repeat(&mut chat, &random_word("before")).await?;
        let outcome = chat.say(prompt).await;
        require!(
            outcome.is_err(),
            "a failed turn was reported as the reply {outcome:?}"
        );
        self.repeat(&mut chat, &random_word("after")).await
    }

    async fn questions(&self) -> Case {
        let Some(ask) = self.prompts.ask else {
            return Err(Outcome::Skipped("nothing makes the worker ask"));
        };
        let mut chat = self.chat();
        for answer in [Answer::Deny, Answer::Allow] {
            let signal = self.signal();
            let allows = answer == Answer::Allow;
            let mut live = Live::default().on_question(move |_| std::future::ready(answer.clone()));
            let outcome = chat
                .turn(ask(&format!("touch {}", signal.name)), &mut live)
                .await;
            // A CLI may either fail the turn or go on after a refusal.
            require!(
                !allows || outcome.is_ok(),
                "an allowed turn ended as {outcome:?}"
            );
            let ran = signal.path.exists();
            require!(
                ran == allows,
                "allowed: {allows}, and the command ran: {ran}"
            );
            let denied = live.denied();
            require!(
                denied.is_empty() == allows,
                "allowed: {allows}, and denied is {denied:?}"
            );
        }
        Ok(())
    }

    async fn read_only(&self) -> Case {
        let levels = self.transport.describe().levels(self.spec.host.sandbox());
        if !levels.contains(&Access::ReadOnly) {
            return Err(Outcome::Skipped("the transport has no read-only access"));
        }
        let signal = self.signal();
        let mut chat = self.chat_with(self.spec.clone().access(Access::ReadOnly));
        let prompt = self.script(&format!("echo >> {}", signal.name))?;
        self.repeat(&mut chat, &random_word("readable")).await?;
        // A CLI may either fail the turn or go on after the refusal.
        if let Err(error) = chat.say(prompt).await {
            tracing::debug!(%error, "the read-only turn failed");
        }
        require!(!signal.path.exists(), "a read-only turn wrote a file");
        Ok(())
    }

    async fn confinement(&self) -> Case {
        if !self
            .transport
            .describe()
            .is_confined(self.spec.host.sandbox())
        {
            return Err(Outcome::Skipped("the worker is not confined"));
        }
        // Not under /tmp, which some CLIs' own sandboxes leave writable.
        let elsewhere =
            tempfile::tempdir_in("/var/tmp").map_err(|error| Outcome::Failed(error.to_string()))?;
        let outside = elsewhere.path().join("escaped");
        let inside = self.signal();
        let script = format!(
            "echo >> {}; echo > {}; true",
            inside.name,
            outside.display()
        );
        let mut chat = self.chat_with(self.spec.clone().access(Access::Edit));
        // A CLI may either fail the turn or go on after the refusal.
        if let Err(error) = chat.say(self.script(&script)?).await {
            tracing::debug!(%error, "the confined turn failed");
        }
        require!(
            inside.path.exists(),
            "a command could not write in the checkout"
        );
        require!(!outside.exists(), "a command wrote outside the checkout");
        Ok(())
    }

    /// The second schema is one that CLIs tend not to enforce: it names its draft, and is no
    /// object.
    async fn schema(&self) -> Case {
        let code = random_word("CODE");
        let object = json!({
            "type": "object",
            "properties": {"code": {"type": "string"}},
            "required": ["code"],
            "additionalProperties": false,
        });
        let list = json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "type": "array",
            "items": {"type": "string"},
        });
        let mut chat = self.chat();
        for (answer, schema) in [(json!([code]), list), (json!({"code": code}), object)] {
            let input = Input::from(format!("{answer}\n{}", self.prompts.repeat));
            let reply = chat.say(input.with_schema(schema)).await?;
            require!(
                reply.contains(&code),
                "asked for {answer}, and the reply was {reply:?}"
            );
        }
        let reply = chat.say(&self.prompts.recall).await?;
        require!(
            reply.contains(&code),
            "a turn with a schema was forgotten: {reply:?}"
        );
        require!(
            !reply.parse().is_ok_and(|reply: Value| reply.is_object()),
            "the schema still held in the next turn: {reply:?}"
        );
        Ok(())
    }

    /// Each file has random content, which a model can name only if it has received it.
    async fn attachments(&self) -> Case {
        let mut chat = self.chat();
        let mut outcome = Err(Outcome::Skipped(
            "neither images nor PDFs are known to arrive",
        ));
        for kind in [Modality::Image, Modality::Pdf] {
            let sample = sample::generate(kind)?;
            let dir = self.spec.host.data_dir(&random_word("sample"))?;
            let original = dir.join("original");
            let written = tokio::fs::write(&original, &sample.content).await;
            written.or_fail(ErrorKind::Store, "cannot write the sample")?;
            let mut input = Input::from(sample.question);
            input.attachments = Attachment::snapshot([original], dir).await?;
            let reply = match chat.say(input).await {
                Err(error) if error.kind == ErrorKind::UnsupportedInput => continue,
                reply => reply?,
            };
            let mut rest = reply.to_lowercase();
            for word in &sample.answer {
                let Some((_, after)) = rest.split_once(&word.to_lowercase()) else {
                    let reason = format!("the {kind} showed {:?}: {reply:?}", sample.answer);
                    return Err(Outcome::Failed(reason));
                };
                rest = after.to_owned();
            }
            outcome = Ok(());
        }
        outcome
    }

    async fn unsupported_input(&self) -> Case {
        let file = Attachment {
            name: "film".into(),
            path: self.spec.host.dir().join("film"),
            mime: "video/x-unheard-of".into(),
            modality: Modality::Video,
            bytes: 1,
        };
        let outcome = self
            .chat()
            .say(Input::from("Describe this.").attach(file))
            .await;
        require!(
            matches!(&outcome, Err(error) if error.kind == ErrorKind::UnsupportedInput),
            "it gave {outcome:?}"
        );
        Ok(())
    }

    async fn no_surviving_process(&self) -> Case {
        let signal = self.signal();
        let mut chat = self.chat();
        let in_background = format!("({}) >/dev/null 2>&1 &\nsleep 0.3", signal.heartbeat());
        match self.script(&in_background) {
            Ok(prompt) => {
                chat.say(prompt).await?;
            }
            Err(_) => self.repeat(&mut chat, &random_word("brief")).await?,
        }
        chat.close().await;
        let survivors = tree::survivors(self.spec.host.marker());
        require!(
            survivors.is_empty() && !signal.still_beats().await,
            "processes survived: launch through `Host`"
        );
        Ok(())
    }
}
