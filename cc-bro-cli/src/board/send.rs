//! A message from the page, with its uploaded files.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use cc_bro_core::crew::Receipt;
use cc_bro_core::{Attachment, ErrorKind, Message, Result, ResultExt};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::request::{Context, Mode, Named, Request};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SendFromPage {
    name: String,
    message: Message,
    /// The message's only attachments: each a name, and the content in Base64.
    files: Vec<(PathBuf, String)>,
}

impl Named for SendFromPage {
    const NAME: &'static str = "send";
}

impl Request for SendFromPage {
    type Answer = Receipt;
    const MODE: Mode = Mode::Write;

    async fn answer(mut self, context: &Context) -> Result<Receipt> {
        let project = context.project()?;
        let mut uploads = Vec::new();
        self.message.attach.clear();
        // One past the limit is enough for the crew to refuse.
        for (name, content) in self.files.into_iter().take(Attachment::MAX_COUNT + 1) {
            let (dir, path) = store_upload(context.crew.home(), &name, content).await?;
            uploads.push(dir);
            self.message.attach.push(path);
        }
        Ok(project.say(&self.name, self.message).await?.receipt)
    }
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
