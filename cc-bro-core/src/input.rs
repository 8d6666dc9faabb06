//! What is sent to a worker, and what it may do with it.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Attachment, Error, ErrorKind, Result};

/// The longest message, in bytes.
///
/// It leaves room for cc-bro's own additions under the lowest limit among the CLIs.
pub const MAX_PROMPT_BYTES: usize = 1_000_000;

/// Refuses a message that no worker would take.
pub(crate) fn validate_text(text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(ErrorKind::Invalid
            .because("the message is empty")
            .with_hint("Say what the worker should do."));
    }
    if text.len() > MAX_PROMPT_BYTES {
        return Err(ErrorKind::Invalid
            .because(format!(
                "the message is over the limit of {MAX_PROMPT_BYTES} bytes"
            ))
            .with_hint(
                "Put the long part in a file in the checkout, and name that file in the message.",
            ));
    }
    Ok(())
}

/// The words that ask a model for an answer that fits `schema`, to follow a prompt.
pub(crate) fn schema_request(schema: &serde_json::Value) -> String {
    format!(
        "\n\nGive your final answer as one JSON value, and nothing else, that fits this JSON \
         Schema:\n{schema}"
    )
}

/// One prompt. A string converts into one.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Input {
    /// The prompt, as opaque text.
    pub text: String,
    /// Files that must reach the model with it.
    pub attachments: Vec<Attachment>,
    pub(crate) schema: Option<serde_json::Value>,
}

impl Input {
    /// The JSON Schema of the answer, for a CLI that can enforce one.
    ///
    /// A transport may ignore it, since the text asks for it too.
    pub fn schema(&self) -> Option<&serde_json::Value> {
        self.schema.as_ref()
    }

    /// Asks for an answer that fits a JSON Schema: in the text, and natively where the CLI can.
    ///
    /// A [`Conversation`](crate::Conversation) returns the answer unchecked. A crew validates it.
    ///
    /// ```
    /// use cc_bro_core::Input;
    /// use cc_bro_core::serde_json::json;
    ///
    /// let schema = json!({"type": "array", "items": {"type": "string"}});
    /// let input = Input::from("List the failing tests.").with_schema(schema.clone());
    /// assert_eq!(input.schema(), Some(&schema));
    /// assert!(input.text.ends_with(&schema.to_string()));
    /// ```
    #[must_use]
    pub fn with_schema(mut self, schema: serde_json::Value) -> Self {
        self.text.push_str(&schema_request(&schema));
        self.schema = Some(schema);
        self
    }

    /// Adds a file.
    #[must_use]
    pub fn attach(mut self, file: Attachment) -> Self {
        self.attachments.push(file);
        self
    }
}

impl<T: Into<String>> From<T> for Input {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }
}

/// What a worker may do.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    /// Read, and change nothing.
    ReadOnly,
    /// Edit the checkout and run commands, confined by cc-bro or by the CLI's own sandbox.
    #[default]
    Edit,
    /// Anything that the user may do. A crew needs the setting `allow_full` for it.
    Full,
}

impl Access {
    /// Every level, from the narrowest.
    pub const ALL: [Self; 3] = [Self::ReadOnly, Self::Edit, Self::Full];
}

displayed_as_in_json!(Access);

impl FromStr for Access {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self, Error> {
        let found = Self::ALL
            .into_iter()
            .find(|access| access.to_string() == word);
        found.ok_or_else(|| ErrorKind::Invalid.because("access is read-only, edit or full"))
    }
}
