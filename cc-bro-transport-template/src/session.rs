//! One process for each turn.

use std::sync::Arc;

use cc_bro_core::process::{Output, Process};
use cc_bro_core::template::{Extracted, Extractor, Template};
use cc_bro_core::transport::{Session, SessionSpec, async_trait};
use cc_bro_core::{Error, ErrorKind, Input, Live, Result, text};

pub(crate) struct Calls {
    pub template: Arc<Template>,
    pub spec: SessionSpec,
}

#[async_trait]
impl Session for Calls {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        let mut values = self.template.setup().prepare(&self.spec)?;
        (values.prompt, values.session) = (input.text, live.session().map(Into::into));
        values.attachments = input
            .attachments
            .into_iter()
            .map(|file| (file.modality, file.path))
            .collect();
        let call = self.template.expand(&values)?;
        let mut process = call.launch(&self.spec.host).spawn()?;
        process.send_last(call.stdin);

        let (mut extractor, mut last_line) = (self.template.extractor(), Vec::new());
        let ending = read(&mut process, &mut extractor, &mut last_line, live).await;
        let found = extractor.finish();
        // Even a turn that was stopped or failed may have begun a session, which the next one should continue.
        if let Some(id) = found.as_ref().ok().and_then(|found| found.session.as_ref()) {
            live.report_session(id)?;
        }
        let mut output = ending?;
        output.stdout = last_line;
        judge(&output, found)
    }
}

async fn read(
    process: &mut Process,
    extractor: &mut Extractor<'_>,
    last_line: &mut Vec<u8>,
    live: &mut Live,
) -> Result<Output> {
    let (remote, mut malformed) = (live.remote(), None);
    let drain = async {
        while let Some(line) = process.next_line().await? {
            remote.report_progress();
            // Reading goes on after a bad line, because the exit status and stderr say more about it.
            malformed = malformed.take().or_else(|| extractor.feed(&line).err());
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
    malformed
        .filter(|_| output.status.success())
        .map_or(Ok(output), Err)
}

fn judge(output: &Output, found: Result<Extracted>) -> Result<String> {
    if let Some(error) = found.as_ref().ok().and_then(|found| found.error.as_ref()) {
        return Err(ErrorKind::WorkerFailed.because(text::head(error, 2000)));
    }
    if !output.status.success() {
        return Err(output.error());
    }
    let (kind, cause) = match found? {
        Extracted {
            cut_short: Some(reason),
            ..
        } => (
            ErrorKind::Blocked,
            format!("the turn was cut short at {reason:?}"),
        ),
        Extracted { session: None, .. } => (
            ErrorKind::Protocol,
            "the output has no session ID".to_owned(),
        ),
        Extracted {
            reply: Some(reply), ..
        } if !reply.trim().is_empty() => return Ok(reply),
        _ => (
            ErrorKind::WorkerFailed,
            "the output has no reply".to_owned(),
        ),
    };
    Err(kind.because(format!("{cause}; {}", output.error())))
}
