//! What is sent to a worker, and what it may do with it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Attachment, Error, ErrorKind};

/// The longest message, in bytes. It leaves room for cc-bro's own additions under the lowest limit among the CLIs.
pub const MAX_PROMPT_BYTES: usize = 1_000_000;

/// One prompt. A string converts into one.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Input {
    /// The prompt, as opaque text.
    pub text: String,
    /// Files that must reach the model with it.
    pub attachments: Vec<Attachment>,
    /// A JSON Schema for the answer, for a CLI that can enforce one. The text asks for it too.
    pub schema: Option<serde_json::Value>,
}

impl Input {
    /// Adds a file.
    #[must_use]
    pub fn attach(mut self, file: Attachment) -> Self {
        self.attachments.push(file);
        self
    }
}

impl<T: Into<String>> From<T> for Input {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// What a worker may do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    /// Read, and change nothing.
    ReadOnly,
    /// Edit the checkout and run commands, inside the CLI's own sandbox where it has one.
    #[default]
    Edit,
    /// The CLI's unconfined mode.
    Full,
}

impl Access {
    /// Every level, from the narrowest.
    pub const ALL: [Self; 3] = [Self::ReadOnly, Self::Edit, Self::Full];
}

impl fmt::Display for Access {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FromStr for Access {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self, Error> {
        let found = Self::ALL.into_iter().find(|access| access.to_string() == word);
        found.ok_or_else(|| ErrorKind::Invalid.because("access is read-only, edit or full"))
    }
}
