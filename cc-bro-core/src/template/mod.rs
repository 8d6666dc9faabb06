//! Templates: a CLI's command lines and output, described in JSON.
//!
//! Parsing, expanding and extracting do no I/O.
//!
//! ```
//! use cc_bro_core::template::{Template, Values};
//!
//! let template = Template::parse(&serde_json::json!({
//!     "command": "my-agent",
//!     "newArgs": ["--prompt", "{prompt}"],
//!     "resumeArgs": ["--resume", "{session}", "--prompt", "{prompt}"],
//!     "format": "json",
//!     "reply": {"path": "reply"},
//!     "session": {"path": "session_id"}
//! }))?;
//! let mut values = Values::default();
//! values.prompt = "Explain {session}".into();
//! assert_eq!(template.expand(&values)?.args, ["--prompt", "Explain {session}"]);
//!
//! let mut extractor = template.extractor();
//! extractor.feed(br#"{"reply": "Done.", "session_id": "s1"}"#)?;
//! assert_eq!(extractor.finish()?.reply.as_deref(), Some("Done."));
//! # Ok::<(), cc_bro_core::Error>(())
//! ```

mod credentials;
mod diagnosis;
mod expand;
mod extract;
mod fields;
mod selector;
mod setup;
#[cfg(test)]
mod tests;

#[cfg(feature = "crew")]
pub(crate) use diagnosis::LOSS_WARNING;
pub use expand::{Invocation, Values};
pub use extract::{Extracted, Extractor};
use fields::Fields;
use selector::{Format, Selector};
use serde_json::Value;
pub use setup::Setup;

use crate::transport::Descriptor;
use crate::{Modality, Result};

/// Linux allows 128 KiB in one argument. This leaves room for the text around the placeholder.
const MAX_ARGUMENT_BYTES: usize = 130_000;

/// A valid template.
#[derive(Clone, Debug)]
pub struct Template {
    setup: Setup,
    new_args: Vec<String>,
    resume_args: Vec<String>,
    model_args: Vec<String>,
    effort_args: Vec<String>,
    stdin: String,
    guard_slash: bool,
    routes: Vec<Route>,
    format: Format,
    reply: Selector,
    session: Selector,
    error: Option<Selector>,
    finished: Option<Selector>,
}

/// How one kind of attachment is passed.
#[derive(Clone, Debug)]
struct Route {
    kind: Modality,
    args: Vec<String>,
    /// Added to the prompt, on a line of its own.
    prompt: String,
}

impl Template {
    /// Validates a template. The error lists every [problem](crate::Error::problems), by field.
    pub fn parse(json: &Value) -> Result<Self> {
        const NEW: &[&str] = &["prompt", "model", "effort"];
        const RESUME: &[&str] = &["prompt", "session", "model", "effort"];
        let mut fields = Fields::root(json);
        let setup = Setup::read(&mut fields);
        fields.require(&["newArgs", "resumeArgs", "format", "reply", "session"]);
        let format = fields.typed("format", "\"json\", \"jsonl\" or \"text\"");
        let [reply, session, error, finished] = ["reply", "session", "error", "finished"]
            .map(|key| Selector::read(&mut fields, key, format));
        let template = Self {
            setup,
            new_args: fields.patterns("newArgs", NEW),
            resume_args: fields.patterns("resumeArgs", RESUME),
            model_args: fields.patterns("modelArgs", &["model"]),
            effort_args: fields.patterns("effortArgs", &["effort"]),
            stdin: fields.pattern("stdin", NEW),
            guard_slash: fields
                .typed("guardSlash", "true or false")
                .unwrap_or_default(),
            routes: fields
                .nested("attachments", read_routes)
                .unwrap_or_default(),
            format: format.unwrap_or_default(),
            reply: reply.unwrap_or_default(),
            session: session.unwrap_or_default(),
            error,
            finished,
        };
        template.require_placeholders(json, &mut fields);
        fields.finish()?;
        Ok(template)
    }

    fn require_placeholders(&self, json: &Value, fields: &mut Fields) {
        let mut require = |key: &str, args: &[String], needed: &str, exception: &str| {
            // A field that is missing, or is no array, has its own problem already.
            if json[key].is_array() && !args.iter().any(|arg| arg.contains(needed)) {
                fields.problem(key, format!("must contain {needed}{exception}"));
            }
        };
        if !self.stdin.contains("{prompt}") {
            let exception = ", unless stdin does";
            require("newArgs", &self.new_args, "{prompt}", exception);
            require("resumeArgs", &self.resume_args, "{prompt}", exception);
        }
        require("resumeArgs", &self.resume_args, "{session}", "");
        if !self.model_args.is_empty() {
            require("modelArgs", &self.model_args, "{model}", "");
        }
        if !self.effort_args.is_empty() {
            require("effortArgs", &self.effort_args, "{effort}", "");
        }
    }

    /// The parts that say how to start the CLI.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// What a worker made from this template can do.
    pub fn describe(&self, id: &str) -> Descriptor {
        let args = || {
            [
                &self.new_args,
                &self.resume_args,
                &self.model_args,
                &self.effort_args,
            ]
            .into_iter()
            .flatten()
        };
        let uses = |placeholder| {
            args()
                .chain([&self.stdin])
                .any(|pattern| pattern.contains(placeholder))
        };
        let copies = args()
            .map(|arg| arg.matches("{prompt}").count())
            .max()
            .unwrap_or(0);
        let mut worker = self.setup.describe(id);
        worker.takes_model = uses("{model}");
        worker.takes_effort = uses("{effort}");
        worker.max_argument_bytes = MAX_ARGUMENT_BYTES.checked_div(copies);
        worker.unproven = self.routes.iter().map(|route| route.kind).collect();
        // A trial sends a PNG. JPEG is the one other format that every vision API takes.
        worker.formats = ["image/png", "image/jpeg", "application/pdf"]
            .map(String::from)
            .into();
        worker
    }
}

fn read_routes(fields: &mut Fields) -> Vec<Route> {
    let read = |kind: Modality| {
        fields.nested(kind.name(), |fields| {
            let names = &["file", "fileDir"];
            let route = Route {
                kind,
                args: fields.patterns("args", names),
                prompt: fields.pattern("prompt", names),
            };
            if !route
                .args
                .iter()
                .chain([&route.prompt])
                .any(|pattern| pattern.contains("{file}"))
            {
                fields.problem("args", "must contain {file}, unless prompt does");
            }
            route
        })
    };
    [Modality::Image, Modality::Pdf]
        .into_iter()
        .filter_map(read)
        .collect()
}
