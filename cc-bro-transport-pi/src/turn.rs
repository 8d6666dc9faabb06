//! One turn: from the prompt until pi has settled and holds no steer.

use std::collections::{HashMap, VecDeque};

use cc_bro_core::json::{at, items};
use cc_bro_core::transport::Control;
use cc_bro_core::{ErrorKind, Event, Input, Live, Result, Steer, Step, StepState, Usage, text};
use serde_json::{Value, json};

use crate::rpc;
use crate::session::Rpc;

#[derive(Default)]
pub(crate) struct Turn {
    /// An abort before the prompt's response succeeds, and the turn runs anyway.
    accepted: bool,
    settled: bool,
    stopping: bool,
    /// How many images the echo of the prompt must hold; `None` once that has been seen.
    images: Option<usize>,
    /// Steers that pi was sent and has not echoed, oldest first.
    steers: VecDeque<Steer>,
    unanswered_steers: usize,
    /// The arguments of running tools, which their end events lack.
    details: HashMap<String, String>,
    last_answer: Value,
}

/// A leading slash could run a command or expand a template.
fn disarmed(text: &str) -> String {
    format!("{}{text}", if text.starts_with('/') { " " } else { "" })
}

fn text_of(message: &Value) -> String {
    items(&message["content"])
        .iter()
        .filter(|block| block["type"] == "text")
        .map(|block| at(block, "/text"))
        .collect()
}

impl Turn {
    pub async fn run(pi: &mut Rpc, input: Input, live: &mut Live) -> Result<String> {
        let mut images = Vec::new();
        for file in &input.attachments {
            images.push(
                json!({"type": "image", "data": file.base64().await?, "mimeType": file.mime}),
            );
        }
        let mut turn = Self {
            images: Some(images.len()),
            ..Self::default()
        };
        let mut prompt =
            json!({"id": "prompt", "type": "prompt", "message": disarmed(&input.text)});
        prompt["images"] = images.into();
        pi.process.send_json(&std::mem::take(&mut prompt));
        let mut resumable = false;
        while !turn.settled || turn.unanswered_steers > 0 {
            tokio::select! {
                control = live.control(), if turn.accepted && !turn.settled => turn.control(pi, control),
                event = pi.process.expect_json() => turn.event(pi, event?, live)?,
            }
            if !resumable && pi.file.exists() {
                live.report_session(&pi.id)?;
                resumable = true;
            }
        }
        if !turn.steers.is_empty() && !turn.stopping {
            // Left in pi's queue, a late steer would ride along with the next prompt.
            let left = items(&rpc::call(&mut pi.process, "clear_queue").await?["steering"]).len();
            turn.steers
                .iter()
                .rev()
                .skip(left)
                .for_each(|taken| live.confirm_steer(taken.id));
        }
        turn.outcome()
    }

    fn control(&mut self, pi: &Rpc, control: Control) {
        match control {
            Control::Steer(steer) => {
                pi.process
                    .send_json(&json!({"id": steer.id.to_string(), "type": "steer", "message": disarmed(&steer.text)}));
                self.unanswered_steers += 1;
                self.steers.push_back(steer);
            }
            Control::Stop => {
                // An abort alone would move queued steers into the history, unseen by the model.
                self.stopping = true;
                pi.process.send_json(&json!({"type": "clear_queue"}));
                pi.process.send_json(&json!({"type": "abort"}));
            }
        }
    }

    fn event(&mut self, pi: &Rpc, mut event: Value, live: &mut Live) -> Result<()> {
        match at(&event, "/type") {
            "response" => self.response(&event)?,
            "message_end" => self.message(event["message"].take(), live)?,
            "tool_execution_start" | "tool_execution_end" => self.tool(&event, live),
            "message_update" | "tool_execution_update" => live.report_progress(),
            "auto_retry_start" => live.emit(Event::retry(at(&event, "/errorMessage"))),
            "compaction_start" => {
                live.emit(Step::new("compaction", "compact", "", StepState::Running))
            }
            "compaction_end" => {
                live.emit(Step::new("compaction", "compact", "", StepState::Done));
                report_usage(&event["result"]["usage"], live);
            }
            // `agent_end` can come several times, with more work after it.
            "agent_settled" => self.settled = self.accepted,
            _ if rpc::cancel_dialog(&pi.process, &event) => {
                live.emit(Event::warning(format!(
                    "a pi extension asked {:?}, and was refused",
                    at(&event, "/title")
                )));
            }
            _ => {}
        }
        Ok(())
    }

    fn response(&mut self, response: &Value) -> Result<()> {
        match (at(response, "/command"), at(response, "/data/disposition")) {
            ("prompt", "started") => self.accepted = true,
            ("prompt", "") => return Err(rpc::failure(at(response, "/error"))),
            ("prompt", other) => {
                return Err(ErrorKind::WorkerFailed.because(format!(
                    "pi did not give the prompt to the model: it was {other}"
                )));
            }
            ("steer", disposition) => {
                self.unanswered_steers = self.unanswered_steers.saturating_sub(1);
                self.steers.retain(|steer| {
                    disposition == "queued" || at(response, "/id").parse() != Ok(steer.id)
                });
            }
            _ => {}
        }
        Ok(())
    }

    fn message(&mut self, message: Value, live: &mut Live) -> Result<()> {
        match at(&message, "/role") {
            "user" => match self.images.take() {
                Some(sent)
                    if items(&message["content"])
                        .iter()
                        .filter(|block| block["type"] == "image")
                        .count()
                        < sent =>
                {
                    let note = text::tail(&text_of(&message), 200);
                    return Err(
                        ErrorKind::UnsupportedInput.because(format!("pi dropped an image: {note}"))
                    );
                }
                Some(_) => {}
                // There is no ID to match by: only order, and the start of the text.
                None => {
                    let echoed = |steer: &mut Steer| {
                        !self.stopping
                            && text_of(&message)
                                .trim_start()
                                .starts_with(steer.text.trim())
                    };
                    self.steers
                        .pop_front_if(echoed)
                        .into_iter()
                        .for_each(|steer| live.confirm_steer(steer.id));
                }
            },
            "assistant" => {
                if !matches!(at(&message, "/stopReason"), "error" | "aborted") {
                    live.emit(Event::text(text_of(&message)));
                }
                report_usage(&message["usage"], live);
                self.last_answer = message;
            }
            _ => {}
        }
        Ok(())
    }

    fn tool(&mut self, event: &Value, live: &mut Live) {
        let (id, tool) = (at(event, "/toolCallId"), at(event, "/toolName"));
        if event["type"] == "tool_execution_start" {
            let detail = ["command", "pattern", "path"]
                .iter()
                .find_map(|key| event["args"][key].as_str());
            let step = Step::new(id, tool, detail.unwrap_or_default(), StepState::Running);
            self.details.insert(id.to_owned(), step.detail.clone());
            return live.emit(step);
        }
        let (detail, output) = (
            self.details.remove(id).unwrap_or_default(),
            text_of(&event["result"]),
        );
        let state = match event["isError"] == true {
            false => StepState::Done,
            true if output == format!("Tool {tool} not found") => StepState::Denied,
            true => StepState::Failed,
        };
        live.emit(Step::new(id, tool, &detail, state).with_output(&output));
        if state == StepState::Done && matches!(tool, "write" | "edit") {
            live.emit(Event::file_change(detail));
        }
    }

    /// A failed model call settles like any other, so only the last message tells.
    fn outcome(&self) -> Result<String> {
        let answer = text_of(&self.last_answer);
        match at(&self.last_answer, "/stopReason") {
            "stop" => Ok(answer),
            "length" => Err(ErrorKind::WorkerFailed.because(format!(
                "the answer hit the model's output limit: {}",
                text::tail(&answer, 500)
            ))),
            "error" | "aborted" => Err(rpc::failure(
                self.last_answer["errorMessage"]
                    .as_str()
                    .unwrap_or("pi gave up on the turn"),
            )),
            _ => Ok(String::new()),
        }
    }
}

/// A call that failed or was cut off reports zeros, which are not a measurement.
fn report_usage(usage: &Value, live: &mut Live) {
    let count = |key: &str| usage[key].as_u64();
    let usage = Usage::from_parts(
        count("input").unwrap_or(0),
        count("cacheRead"),
        count("cacheWrite"),
        count("output").unwrap_or(0),
    );
    if usage.input > 0 || usage.output > 0 {
        live.emit(usage);
    }
}
