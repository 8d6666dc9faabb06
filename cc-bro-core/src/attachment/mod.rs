//! Files that go to the model with a prompt.

#[cfg(feature = "attachments")]
mod inspect;
#[cfg(any(feature = "crew", feature = "conformance"))]
pub(crate) mod sample;
mod shrink;
#[cfg(feature = "attachments")]
mod snapshot;

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

pub(crate) use self::shrink::warn_of_shrinking;
use crate::{ErrorKind, Modality, Result, ResultExt, Support};

/// A private copy of a file, of known type and found whole. [`Attachment::snapshot`] makes one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Attachment {
    /// The original's file name, for people.
    pub name: String,
    /// The copy: an absolute path, with a plain file name and the extension that its content calls
    /// for.
    pub path: PathBuf,
    /// The MIME type, from its content.
    pub mime: String,
    /// The kind of input.
    pub modality: Modality,
    /// Its size.
    pub bytes: u64,
}

impl Attachment {
    /// The most files on one message.
    pub const MAX_COUNT: usize = 8;
    /// The largest file: 20 MiB.
    pub const MAX_BYTES: u64 = 20 << 20;
    /// The largest sum of the files on one message: 32 MiB.
    pub const MAX_TOTAL_BYTES: u64 = 32 << 20;

    /// The content, in standard Base64.
    pub async fn base64(&self) -> Result<String> {
        let content = tokio::fs::read(&self.path).await;
        Ok(BASE64_STANDARD.encode(content.or_fail(
            ErrorKind::Store,
            format!("cannot read the copy of {}", self.name),
        )?))
    }

    pub(crate) fn validate_for_model(&self, model: Option<&str>, support: Support) -> Result<()> {
        let model = model.map_or("the default model".into(), |id| format!("the model {id}"));
        let verb = match support {
            Support::Yes => return Ok(()),
            Support::No => "does not",
            Support::Unknown => "is not known to",
        };
        let name = &self.name;
        let kind = self.modality;
        Err(ErrorKind::UnsupportedInput.because(format!(
            "cannot attach {name}: {model} {verb} take {kind} input"
        )))
    }
}

/// Refuses a set of files, given by name and size, that is past a limit.
pub(crate) fn validate_sizes<'a>(
    files: impl ExactSizeIterator<Item = (&'a str, u64)>,
) -> Result<()> {
    let refuse = |cause: String| {
        Err(ErrorKind::Invalid
            .because(cause)
            .with_hint("Send fewer or smaller files."))
    };
    if files.len() > Attachment::MAX_COUNT {
        return refuse(format!(
            "{} attachments are over the limit of {}",
            files.len(),
            Attachment::MAX_COUNT
        ));
    }
    let mut total = 0;
    for (name, bytes) in files {
        if bytes > Attachment::MAX_BYTES {
            return refuse(format!(
                "cannot attach {name}: {bytes} bytes is over the limit of 20 MiB for one file"
            ));
        }
        total += bytes;
    }
    if total > Attachment::MAX_TOTAL_BYTES {
        return refuse(format!(
            "the attachments total {total} bytes, over the limit of 32 MiB"
        ));
    }
    Ok(())
}
