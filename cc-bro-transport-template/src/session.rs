//! One process for each turn.

use std::sync::Arc;

use cc_bro_core::process::{Output, Process};
use cc_bro_core::template::{Extracted, Extractor, Template};
use cc_bro_core::transport::{Session, SessionSpec, async_trait};
use cc_bro_core::{Error, ErrorKind, Event, Input, Live, Result, text};

pub(crate) struct Calls {
    pub template: Arc<Template>,
    pub spec: SessionSpec,
}

#[async_trait]
impl Session for Calls {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        let mut values = self.template.setup().prepare(&self.spec)?;
        values.prompt = input.text;
        values.session = live.session().map(Into::into);
        values.attachments = input
            .attachments
            .into_iter()
            .map(|file| (file.modality, file.path))
            .collect();
        let call = self.template.expand(&values)?;
        let mut process = call.launch(&self.spec.host).spawn()?;
        process.send_last(call.stdin);

        let mut extractor = self.template.extractor();
        let mut last_line = Vec::new();
        let ending = read(&mut process, &mut extractor, &mut last_line, live).await;
        let found = extractor.finish();
        // Even a turn that was stopped or failed may have begun a session, which the next one
        // should continue.
        if let Some(id) = found.as_ref().ok().and_then(|found| found.session.as_ref()) {
            live.report_session(id)?;
        }
        let mut output = ending?;
        output.stdout = last_line;
        judge(&output, found, live)
    }
}

async fn read(
    process: &mut Process,
    extractor: &mut Extractor<'_>,
    last_line: &mut Vec<u8>,
    live: &mut Live,
) -> Result<Output> {
    let remote = live.remote();
    let mut malformed = None;
    let drain = async {
        while let Some(line) = process.next_line().await? {
            remote.report_progress();
            // Reading goes on after a bad line, because the exit status and stderr say more about
            // it.
            if malformed.is_none() {
                malformed = extractor.feed(&line).err();
            }
            if !line.trim_ascii().is_empty() {
                *last_line = line;
            }
        }
        process.finish().await
    };
    let output = tokio::select! {
        output = drain => output?,
        () = live.stop_requested() => return Err(Error::stopped()),
    };
    match malformed {
        Some(error) if output.status.success() => Err(error),
        _ => Ok(output),
    }
}

fn judge(output: &Output, found: Result<Extracted>, live: &mut Live) -> Result<String> {
    if let Some(error) = found.as_ref().ok().and_then(|found| found.error.as_ref()) {
        return Err(ErrorKind::WorkerFailed.because(text::head(error, 2000)));
    }
    if !output.status.success() {
        return Err(output.error());
    }
    let found = found?;
    if let Some(reason) = found.cut_short {
        let cause = format!("the turn was cut short at {reason:?}; {}", output.error());
        return Err(ErrorKind::Blocked.because(cause));
    }
    let (kind, lacking) = match found.reply {
        _ if found.session.is_none() => (ErrorKind::Protocol, "session ID"),
        Some(reply) if !reply.trim().is_empty() => {
            if let Some(loss) = found.loss {
                live.emit(Event::warning(loss));
            }
            return Ok(reply);
        }
        _ => (ErrorKind::WorkerFailed, "reply"),
    };
    let Some(miss) = found.miss else {
        return Err(kind.because(format!("the output has no {lacking}; {}", output.error())));
    };
    // The CLI succeeded, so its stderr is more likely noise than the cause.
    if !output.stderr.is_empty() {
        let stderr = text::tail(&output.stderr, 900);
        live.emit(Event::warning(format!(
            "`{}` said: {stderr}",
            output.program
        )));
    }
    Err(kind.because(format!("the output has no {lacking}: {miss}")))
}
