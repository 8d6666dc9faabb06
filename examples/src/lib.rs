//! A whole transport, written against the public API alone. It drives `opencode run`, one process
//! per turn.
//!
//! Note what is missing: there is no code for deadlines, stopping, checking the session or ending
//! processes.

use cc_bro_core::json::at;
use cc_bro_core::process::{Host, provider_error};
use cc_bro_core::transport::{
    Descriptor, Model, Probe, Session, SessionSpec, Transport, async_trait,
};
use cc_bro_core::{Event, Input, Live, Result, Step, StepState, Usage};
use serde_json::Value;

/// The worker `opencode`.
pub struct OpenCode;

#[async_trait]
impl Transport for OpenCode {
    fn describe(&self) -> Descriptor {
        // OpenCode would silently ignore an unknown effort, so none is offered.
        Descriptor::new("opencode", "opencode")
            .with_steps()
            .with_models()
            .with_state([
                "$XDG_DATA_HOME/opencode",
                "$XDG_STATE_HOME/opencode",
                "$XDG_CACHE_HOME/opencode",
            ])
    }

    async fn probe(&self, host: &Host) -> Result<Probe> {
        let ask = async |arg| host.launch("opencode").arg(arg).output().await?.success();
        let mut probe = Probe::default();
        probe.version = ask("--version").await?.version();
        probe.models = ask("models")
            .await?
            .text()
            .lines()
            .map(Model::new)
            .collect();
        Ok(probe)
    }

    async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>> {
        Ok(Box::new(Runs(spec)))
    }
}

struct Runs(SessionSpec);

#[async_trait]
impl Session for Runs {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        let spec = &self.0;
        let mut process = spec
            .host
            .launch("opencode")
            .args(["run", "--format", "json"])
            .option("--dir", Some(spec.host.dir()))
            .option("--session", live.session())
            .option("--model", spec.model.as_ref())
            .spawn()?;
        // On stdin a prompt can never be taken for a flag.
        process.send_last(input.text);

        let mut reply = String::new();
        let mut failure = None;
        while let Some(event) = process.next_json().await? {
            if let Some(id) = event["sessionID"].as_str() {
                live.report_session(id)?;
            }
            match at(&event, "/type") {
                "text" => {
                    reply = at(&event, "/part/text").to_owned();
                    live.emit(Event::text(&reply));
                }
                "tool_use" => {
                    // What came before a tool was narration. If nothing follows, core fails the
                    // turn.
                    reply.clear();
                    live.emit(step(&event["part"]));
                }
                "step_finish" => live.emit(usage(&event["part"]["tokens"])),
                "error" => failure = Some(event["error"].clone()),
                _ => live.report_progress(),
            }
        }
        let output = process.finish().await?;
        match failure {
            Some(error) => {
                let status = error["data"]["statusCode"].as_i64();
                Err(provider_error(status, error.to_string()))
            }
            None => output.success().map(|_| reply),
        }
    }
}

fn step(part: &Value) -> Step {
    let state = if part["state"]["status"] == "completed" {
        StepState::Done
    } else {
        StepState::Failed
    };
    Step::new(
        at(part, "/callID"),
        at(part, "/tool"),
        at(part, "/state/title"),
        state,
    )
    .with_output(at(part, "/state/output"))
}

fn usage(tokens: &Value) -> Usage {
    let count = |name: &str| tokens[name].as_u64().unwrap_or(0);
    let output = count("output").saturating_add(count("reasoning"));
    Usage::from_parts(
        count("input"),
        tokens["cache"]["read"].as_u64(),
        tokens["cache"]["write"].as_u64(),
        output,
    )
}
