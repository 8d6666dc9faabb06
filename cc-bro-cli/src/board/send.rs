//! A message from the page, with its uploaded files.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use cc_bro_core::crew::Receipt;
use cc_bro_core::{Attachment, ErrorKind, Message, Project, Result, ResultExt};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::sync::Mutex;

use crate::request::{Context, Mode, Named, Request};

/// Held from looking at a ticket until the message is stored, so that two sends cannot both pass.
static SENDING: Mutex<()> = Mutex::const_new(());

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub(super) struct SendFromPage {
    name: String,
    #[cfg_attr(test, ts(type = "Partial<Message>"))]
    message: Message,
    /// The message's only attachments: each a name, and the content in Base64.
    files: Vec<(PathBuf, String)>,
    /// Whether the user means to start a ticket, not to add to one.
    is_new: bool,
    /// Given when an earlier try got no answer: how often the ticket had this text before that.
    /// If it has one more now, that try arrived. Unlike a key in memory, this outlasts the runner.
    copies_before: Option<usize>,
}

impl Named for SendFromPage {
    const NAME: &'static str = "send";
}

impl Request for SendFromPage {
    /// `None` if an earlier try had arrived.
    type Answer = Option<Receipt>;
    const MODE: Mode = Mode::Write;

    async fn answer(mut self, context: &Context) -> Result<Option<Receipt>> {
        let project = context.project()?;
        let _sending = SENDING.lock().await;
        if let Some(before) = self.copies_before
            && count_copies(&project, &self.name, &self.message.text).await? > before
        {
            return Ok(None);
        }
        if self.is_new && project.turn(&self.name, None).is_ok() {
            return Err(ErrorKind::Invalid
                .because(format!("there is already a ticket named {}", self.name))
                .with_hint("Choose another name, or open that ticket to send it a follow-up."));
        }
        let mut uploads = Vec::new();
        self.message.attach.clear();
        // One past the limit is enough for the crew to refuse.
        for (name, content) in self.files.into_iter().take(Attachment::MAX_COUNT + 1) {
            let (dir, path) = store_upload(context.crew.home(), &name, content).await?;
            uploads.push(dir);
            self.message.attach.push(path);
        }
        Ok(Some(project.say(&self.name, self.message).await?.receipt))
    }
}

/// How often a ticket was sent this text. A retry moves its messages, so they count once.
async fn count_copies(project: &Project, name: &str, text: &str) -> Result<usize> {
    let turns = match project.history(name).await {
        Ok(ticket) => ticket.turns,
        Err(error) if error.kind == ErrorKind::NotFound => return Ok(0),
        Err(error) => return Err(error),
    };
    let turns = turns.iter().filter(|turn| turn.retried_as.is_none());
    let messages = turns.flat_map(|turn| turn.messages.iter().flatten());
    Ok(messages.filter(|message| message.text == text).count())
}

/// Writes a file where the crew can copy it from, for as long as the directory is kept.
async fn store_upload(home: &Path, name: &Path, content: String) -> Result<(TempDir, PathBuf)> {
    let content = BASE64_STANDARD
        .decode(content)
        .or_fail(ErrorKind::Invalid, "an upload is damaged")?;
    let dir = tempfile::tempdir_in(home).or_fail(ErrorKind::Store, "cannot store an upload")?;
    let path = dir.path().join(name.file_name().unwrap_or("file".as_ref()));
    tokio::fs::write(&path, content)
        .await
        .or_fail(ErrorKind::Store, "cannot store an upload")?;
    Ok((dir, path))
}
