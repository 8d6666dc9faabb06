//! `cc-bro answer`, and asking a person in the terminal.

use cc_bro_core::crew::Receipt;
use cc_bro_core::{Answer, ErrorKind, Question, QuestionKind, Result, ResultExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wait::Waiting;
use crate::app::{App, Command, has_terminal};
use crate::mcp::{Effect, Manager, Tool, ToolAnswer, ToolArguments, misuse};
use crate::output::{self, Exit};
use crate::render;
use crate::request::{Context, Mode, Request};

/// Answer the question that a ticket waits on, and print the reply
#[derive(clap::Args, Deserialize, JsonSchema)]
#[command(after_help = example!("answer auth-fix --allow", "answer auth-fix \"Use SQLite.\""))]
#[command(group = clap::ArgGroup::new("given").args(["text", "allow", "deny"]).required(true))]
#[command(override_usage = "cc-bro answer [OPTIONS] NAME (--allow | --deny | TEXT)")]
pub struct GiveAnswer {
    /// The ticket
    #[schemars(description = "")]
    name: String,
    /// The answer to a choice
    text: Option<String>,
    /// Permit it this once; this needs a terminal, or the setting allow_full
    #[arg(long)]
    #[serde(default)]
    #[schemars(description = "Needs the setting allow_full")]
    allow: bool,
    /// Refuse it; the worker goes on without
    #[arg(long)]
    #[serde(default)]
    #[schemars(description = "")]
    deny: bool,
    /// Answer only the question with this ID, and no later one
    #[arg(long, value_name = "ID")]
    #[schemars(description = "Its ID")]
    question: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    waiting: Waiting,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct SendAnswer {
    name: String,
    question: Option<String>,
    answer: Answer,
    /// Whether it comes from a terminal or the board.
    by_person: bool,
}

impl Request for SendAnswer {
    type Answer = Receipt;
    const MODE: Mode = Mode::Write;

    async fn answer(self, context: &Context) -> Result<Receipt> {
        let project = context.project()?;
        let question = self.question.as_deref();
        let turn = if self.by_person {
            project.answer(&self.name, question, self.answer)?
        } else {
            project.answer_unattended(&self.name, question, self.answer)?
        };
        Ok(turn.receipt)
    }
}

impl GiveAnswer {
    fn request(self, by_person: bool) -> Result<SendAnswer> {
        let answer = match (self.text, self.allow, self.deny) {
            (Some(text), false, false) => Answer::Text(text),
            (None, true, false) => Answer::Allow,
            (None, false, true) => Answer::Deny,
            _ => {
                return Err(misuse(
                    "answer needs one of \"text\", \"allow\" and \"deny\"",
                ));
            }
        };
        Ok(SendAnswer {
            name: self.name,
            question: self.question,
            answer,
            by_person,
        })
    }
}

impl Command for GiveAnswer {
    const TOOL: Option<Tool> = Some(Tool::of::<Self>());

    fn run(self, app: &App) -> Result<Exit> {
        self.waiting.run(app, self.request(has_terminal())?)
    }
}

impl ToolArguments for GiveAnswer {
    const NAME: &'static str = "answer";
    const DESCRIPTION: &'static str = "Answer a result's question with text, allow or deny.";
    const EFFECT: Effect = Effect::Delegates;

    fn call(self, manager: &Manager) -> Result<ToolAnswer> {
        self.waiting.call(manager, self.request(false)?)
    }
}

/// Puts a question to the person at the terminal. False if their input ends without an answer.
pub fn ask_in_terminal(app: &App, name: &str, question: &Question) -> Result<bool> {
    output::remark(&render::question(question));
    let answer = loop {
        output::remark(match question.kind {
            QuestionKind::Permission => "Allow this once? [y/N]",
            _ => "Your answer, or nothing to give none:",
        });
        let Some(line) = std::io::stdin().lines().next() else {
            return Ok(false);
        };
        let line = line.or_fail(ErrorKind::Invalid, "cannot read the answer")?;
        let answer = read_answer(question, line.trim());
        match question.validate(&answer) {
            Ok(()) => break answer,
            Err(error) => output::remark(&output::describe(&error)),
        }
    };
    let sent = app.call(SendAnswer {
        name: name.to_owned(),
        question: Some(question.id.clone()),
        answer,
        by_person: true,
    });
    match sent {
        Ok(_receipt) => {}
        // It was settled meanwhile, from the board or by a stop.
        Err(error) if error.kind == ErrorKind::Invalid => output::warn(&error.message),
        Err(error) => return Err(error),
    }
    Ok(true)
}

fn read_answer(question: &Question, typed: &str) -> Answer {
    match (question.kind, typed.to_lowercase().as_str()) {
        (QuestionKind::Permission, "y" | "yes") => Answer::Allow,
        (QuestionKind::Permission, "n" | "no") | (_, "") => Answer::Deny,
        _ => Answer::Text(typed.to_owned()),
    }
}
