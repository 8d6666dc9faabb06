//! The fallback for a Codex whose app-server does not start: one `codex exec` per turn.

use cc_bro_core::json::at;
use cc_bro_core::process::Launch;
use cc_bro_core::transport::{Session, SessionSpec, async_trait};
use cc_bro_core::{Access, Error, ErrorKind, Event, Input, Live, Modality, Result, Usage};
use serde_json::json;

use crate::{items, server};

pub(crate) struct Exec {
    program: String,
    spec: SessionSpec,
    notice: String,
    /// The thread's lifetime total. After a resume it is unknown until a turn has ended, and so is that turn's usage.
    total: Option<Usage>,
}

impl Exec {
    pub fn new(program: &str, spec: SessionSpec, cause: &Error) -> Self {
        let notice = format!(
            "used `codex exec`, which cannot be steered, because app-server is unavailable: {cause}"
        );
        Self {
            program: program.to_owned(),
            total: spec.resume.is_none().then(Usage::default),
            spec,
            notice,
        }
    }

    fn launch(&self, input: &Input, session: Option<&str>) -> Result<Launch> {
        let sandbox = match self.spec.access {
            Access::ReadOnly => "read-only",
            Access::Edit => "workspace-write",
            Access::Full => "danger-full-access",
        };
        let effort = self
            .spec
            .effort
            .as_ref()
            .map(|effort| format!("model_reasoning_effort={}", json!(effort)));
        let mut launch = (self.spec.host.launch(&self.program))
            .args([
                "exec",
                "--json",
                "--skip-git-repo-check",
                "-c",
                "approval_policy=never",
                "-s",
                sandbox,
            ])
            .option("-C", Some(self.spec.host.dir()))
            .option("-m", self.spec.model.as_ref())
            .option("-c", effort)
            .option("resume", session);
        for file in &input.attachments {
            let path = file.path.to_string_lossy();
            if file.modality != Modality::Image || path.contains(',') {
                let cause = format!(
                    "`codex exec` would drop {}: it takes only images, at paths without a comma",
                    file.name
                );
                return Err(ErrorKind::UnsupportedInput.because(cause));
            }
            launch = launch.arg(format!("--image={path}"));
        }
        Ok(launch.arg("-"))
    }
}

#[async_trait]
impl Session for Exec {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        live.emit(Event::warning(&self.notice));
        let mut process = self.launch(&input, live.session())?.spawn()?;
        process.send_last(input.text);
        let (mut reply, mut ending) = (String::new(), None);
        while let Some(event) = process.next_json().await? {
            match at(&event, "/type") {
                "thread.started" => live.report_session(at(&event, "/thread_id"))?,
                "item.started" => items::report(&event["item"], false, live),
                "item.completed" => {
                    items::report(&event["item"], true, live);
                    reply = items::answer(&event["item"]).map_or(reply, Into::into);
                }
                "error" => live.emit(Event::retry(at(&event, "/message"))),
                "turn.failed" => ending = Some(Err(server::refusal(at(&event, "/error/message")))),
                "turn.completed" => {
                    let earlier = std::mem::replace(&mut self.total, items::total(&event["usage"]));
                    self.total
                        .zip(earlier)
                        .into_iter()
                        .for_each(|(total, earlier)| live.emit(total.since(earlier)));
                    ending = Some(Ok(()));
                }
                _ => {}
            }
        }
        // The thread stays locked until the process has gone.
        let output = process.finish().await?;
        ending
            .unwrap_or_else(|| Err(server::refusal(&output.error().message)))
            .map(|()| reply)
    }
}
