//! Running a command of the user's, confined, with a deadline: a set-up, a check or a hook.

use std::path::Path;
use std::time::Duration;

use crate::crew::model::Settings;
use crate::process::{Host, Launch, Process};
use crate::{Access, Error, Remedy, Result, Step, StepState, platform, text};

/// Test runners put their summary last.
const OUTPUT_TAIL_BYTES: usize = 8 << 10;

/// A command that is ready to run.
pub(in crate::crew) struct Script {
    host: Host,
    launch: Launch,
    /// `check`, `setup` or `hook`.
    kind: &'static str,
    detail: String,
    deadline: Duration,
    /// The setting that the deadline comes from.
    deadline_key: &'static str,
}

/// How a script ended.
pub(in crate::crew) struct Ran {
    pub passed: bool,
    pub exit_code: Option<i32>,
    pub output: String,
    /// What to do, if it failed on a write that was refused.
    pub remedy: Option<Remedy>,
}

impl Ran {
    /// Its output, to end the message of an error.
    pub fn last_words(&self) -> &str {
        if self.output.is_empty() {
            "it printed nothing"
        } else {
            &self.output
        }
    }

    pub fn state(&self) -> StepState {
        if self.passed {
            StepState::Done
        } else {
            StepState::Failed
        }
    }
}

impl Script {
    /// It may write what `edit` allows, or anything if the ticket's `access` is full.
    pub fn check(host: &Host, access: Access, command: &str, settings: &Settings) -> Self {
        let host = match access {
            Access::Full => host.confined(access),
            _ => host.confined(Access::Edit),
        };
        // Its input is closed once the process is known, and no daemon may fork before that.
        let script = format!("read -r _; exec 2>&1; {command}");
        let [shell, flag] = platform::SHELL;
        Self {
            launch: host.launch(shell).args([flag, &script]),
            host,
            kind: "check",
            detail: command.to_owned(),
            deadline: Duration::from_secs(settings.check_seconds),
            deadline_key: "check_seconds",
        }
    }

    /// `project` is the project's directory in the user's checkout.
    pub fn setup(
        host: &Host,
        access: Access,
        command: &str,
        project: &Path,
        settings: &Settings,
    ) -> Self {
        let script = Self::check(host, access, command, settings);
        Self {
            launch: script.launch.env("CC_BRO_PROJECT", project),
            kind: "setup",
            deadline: Duration::from_secs(settings.setup_seconds),
            deadline_key: "setup_seconds",
            ..script
        }
    }

    pub fn hook(
        host: &Host,
        access: Access,
        name: &str,
        settings: &Settings,
        launch: impl FnOnce(&Host) -> Launch,
    ) -> Self {
        let script = Self::check(host, access, name, settings);
        Self {
            launch: launch(&script.host),
            kind: "hook",
            ..script
        }
    }

    /// Describes its run as a step in any state.
    pub fn step(&self, id: String) -> impl Fn(StepState) -> Step + use<> {
        let kind = self.kind;
        let detail = self.detail.clone();
        move |state| Step::new(id.clone(), kind, &detail, state)
    }

    /// Runs it, and ends all that it started. `cancel` ends it early, with that error.
    pub async fn run(
        self,
        on_output: impl FnMut(),
        cancel: impl Future<Output = Error>,
    ) -> Result<Ran> {
        let mut process = self.launch.spawn()?;
        process.send_last([]);
        let mut output = String::new();
        let following = follow(&mut process, &mut output, on_output);
        let ending = tokio::select! {
            ending = tokio::time::timeout(self.deadline, following) => Ok(ending),
            error = cancel => Err(error),
        };
        self.host.end_processes().await;
        let mut exit_code = None;
        match ending? {
            Ok(Ok(code)) => {
                exit_code = code;
                output += &process.stderr();
            }
            Ok(Err(error)) => output += &error.message,
            Err(_elapsed) => {
                let seconds = self.deadline.as_secs();
                let Self {
                    kind, deadline_key, ..
                } = self;
                output += &format!("cc-bro ended the {kind} after {seconds} s (`{deadline_key}`)");
            }
        }
        let mut remedy = None;
        if exit_code != Some(0) {
            remedy = self.host.explain_refusal(&output);
        }
        Ok(Ran {
            remedy,
            passed: exit_code == Some(0),
            exit_code,
            output: text::tail(output.trim(), OUTPUT_TAIL_BYTES),
        })
    }
}

async fn follow(
    process: &mut Process,
    output: &mut String,
    mut on_output: impl FnMut(),
) -> Result<Option<i32>> {
    while let Some(line) = process.next_line().await? {
        on_output();
        *output += &text::plain(&line[line.len().saturating_sub(2 * OUTPUT_TAIL_BYTES)..]);
        output.push('\n');
        if output.len() > 8 * OUTPUT_TAIL_BYTES {
            *output = text::tail(output, 2 * OUTPUT_TAIL_BYTES);
        }
    }
    Ok(process.finish().await?.status.code())
}
