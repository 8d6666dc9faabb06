//! Sending messages, and waiting for what comes of them.

use std::time::Duration;

use cc_bro_core::crew::{Receipt, TurnResult, Update};
use cc_bro_core::{ErrorKind, Message, Result, text_file};

use super::App;
use crate::api::{Call, failed_after};
use crate::args::{ModelChoice, Say, Waiting};
use crate::output::{self, Exit, harmless, labelled};
use crate::progress::Spinner;
use crate::render;

/// The turns that `wait` is to wait for.
pub(super) fn targets(words: Vec<String>, any: bool) -> Result<Vec<(String, Option<u32>)>> {
    let misuse = || {
        ErrorKind::Invalid
            .because("`wait` takes one ticket, then at most a turn's number")
            .with_hint("For several tickets, run `cc-bro wait --any NAME...`.")
    };
    match words.as_slice() {
        _ if any || words.len() == 1 => Ok(words.into_iter().map(|name| (name, None)).collect()),
        [name, turn] => Ok(vec![(
            name.clone(),
            Some(turn.parse().map_err(|_| misuse())?),
        )]),
        _ => Err(misuse()),
    }
}

fn message(text: String, worker: Option<String>, choice: ModelChoice) -> Box<Message> {
    let mut message = Message::new(text);
    (message.worker, message.model, message.effort) = (worker, choice.model, choice.effort);
    Box::new(message)
}

impl App {
    pub(super) fn say(&self, say: Say) -> Result<Exit> {
        let text = match (say.message, say.file) {
            (_, Some(file)) => text_file::read(&self.client.path(file))?,
            (Some(dash), _) if dash == "-" => {
                text_file::read_from(std::io::stdin(), "standard input")?
            }
            (text, _) => text.unwrap_or_default(),
        };
        let mut message = message(text, say.worker, say.model);
        message.attach = say
            .attach
            .iter()
            .map(|file| self.client.path(file))
            .collect();
        message.schema = say
            .schema
            .map(|file| text_file::read_json(&self.client.path(file)))
            .transpose()?;
        (message.title, message.access, message.worktree) = (say.title, say.access, say.worktree);
        (message.queue, message.check, message.fix) = (say.queue, say.check, say.fix);
        self.send(
            Call::Say {
                name: say.name,
                message,
            },
            &say.waiting,
        )
    }

    pub(super) fn review(
        &self,
        name: String,
        by: String,
        focus: Option<String>,
        choice: ModelChoice,
        waiting: &Waiting,
    ) -> Result<Exit> {
        self.send(
            Call::Review {
                name,
                request: message(focus.unwrap_or_default(), Some(by), choice),
            },
            waiting,
        )
    }

    /// Makes a call that gives a receipt, and prints that or the turn's result.
    pub(super) fn send(&self, call: Call, waiting: &Waiting) -> Result<Exit> {
        let reply = self.client.call(call)?;
        let receipt: Receipt = reply.parse()?;
        if !(waiting.bg && self.output.json) {
            receipt
                .warnings
                .iter()
                .for_each(|warning| output::remark(&labelled("warning", warning)));
        }
        if waiting.bg {
            return self.output.show(&reply, render::receipt);
        }
        if let Some(reason) = receipt.reason.as_ref().filter(|_| !self.output.json) {
            output::remark(&labelled("queued", reason));
        }
        let turn = (receipt.name.clone(), Some(receipt.turn));
        self.wait(vec![turn], waiting.timeout)
            .map_err(|error| failed_after(&receipt, error))
    }

    pub(super) fn wait(
        &self,
        turns: Vec<(String, Option<u32>)>,
        timeout: Option<Duration>,
    ) -> Result<Exit> {
        let names: Vec<&str> = turns.iter().map(|(name, _)| name.as_str()).collect();
        let (spinner, several) = (
            Spinner::start(&output::one_line(&names.join(", "), 60)),
            names.len() > 1,
        );
        let reply = self.client.stream(
            Call::Wait {
                turns,
                timeout,
                follow: spinner.is_some(),
            },
            |line| {
                if let (Some(spinner), Ok(update)) = (&spinner, serde_json::from_str(line)) {
                    spinner.update(&update);
                }
                true
            },
        )?;
        drop(spinner);
        let result: TurnResult = reply.parse()?;
        let (name, turn) = (&result.name, result.turn);
        if self.output.json {
            output::print_json(&reply.0);
        } else {
            if several && result.status.is_finished() {
                output::remark(&labelled("finished", &format!("{name}, turn {turn}")));
            }
            let answer = result.answer.as_ref().map(ToString::to_string);
            output::print(&harmless(
                answer
                    .as_deref()
                    .or(result.reply.as_deref())
                    .unwrap_or_default(),
            ));
            render::remarks(&result)
                .iter()
                .for_each(|line| output::remark(line));
            if !result.status.is_finished() {
                output::remark(&format!(
                    "{name} is still {}. `cc-bro wait {name} {turn}` goes on waiting.",
                    result.status
                ));
            }
        }
        Ok(match result.status.is_finished() {
            false => Exit::TimedOut,
            true if result.succeeded() => Exit::Done,
            true => Exit::Failed,
        })
    }

    pub(super) fn watch(&self, name: Option<String>) -> Result<Exit> {
        let as_text = |line: &str| render::update(&serde_json::from_str::<Update>(line).ok()?);
        let print = |line: &str| match self.output.json {
            true => line.is_empty() || output::print_json(line),
            false => as_text(line).is_none_or(|text| output::print(&text)),
        };
        self.client
            .stream(Call::Watch { name }, print)
            .map(|_| Exit::Done)
    }
}
