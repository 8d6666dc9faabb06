//! Running the user's check after a reply.

use std::time::Duration;

use crate::crew::model::CheckResult;
use crate::process::{Host, Process};
use crate::{Error, Live, Result, Step, StepState, platform, text};

/// Test runners put their summary last.
const OUTPUT_TAIL_BYTES: usize = 8 << 10;

pub(super) async fn run(
    host: &Host,
    command: &str,
    deadline: Duration,
    attempts: u32,
    live: &mut Live,
) -> Result<CheckResult> {
    let step = |state| Step::new(format!("check-{attempts}"), "check", command, state);
    live.emit(step(StepState::Running));
    let (host, remote) = (host.branch(), live.remote());
    let [shell, flag] = platform::SHELL;
    let mut process = host
        .launch(shell)
        .args([flag, &format!("exec 2>&1; {command}")])
        .spawn()?;
    process.send_last([]);
    let mut output = String::new();
    let ending = tokio::select! {
        ending = tokio::time::timeout(deadline, follow(&mut process, &mut output, live)) => Some(ending),
        () = remote.stopped() => None,
    };
    host.end_processes().await;
    let (exit_code, remark) = match ending.ok_or_else(Error::stopped)? {
        Ok(Ok(code)) => (code, process.stderr()),
        Ok(Err(error)) => (None, error.message),
        Err(_) => (
            None,
            format!(
                "cc-bro ended the check after {} s (`check_seconds`)",
                deadline.as_secs()
            ),
        ),
    };
    let output = text::tail((output + &remark).trim(), OUTPUT_TAIL_BYTES);
    let passed = exit_code == Some(0);
    live.emit(
        step(if passed {
            StepState::Done
        } else {
            StepState::Failed
        })
        .with_output(&output),
    );
    Ok(CheckResult {
        passed,
        exit_code,
        output,
        attempts,
    })
}

async fn follow(process: &mut Process, output: &mut String, live: &Live) -> Result<Option<i32>> {
    while let Some(line) = process.next_line().await? {
        live.report_progress();
        *output += &text::plain(&line[line.len().saturating_sub(2 * OUTPUT_TAIL_BYTES)..]);
        output.push('\n');
        if output.len() > 8 * OUTPUT_TAIL_BYTES {
            *output = text::tail(output, 2 * OUTPUT_TAIL_BYTES);
        }
    }
    Ok(process.finish().await?.status.code())
}
