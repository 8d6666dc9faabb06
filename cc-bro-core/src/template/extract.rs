//! Taking the reply and the session ID out of a CLI's output.

use std::borrow::Cow;

use serde_json::Value;

use super::Template;
use super::selector::{Document, Format, Selector};
use crate::process::admit_output;
use crate::{ErrorKind, Result, json, text};

/// What a CLI's output held.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extracted {
    /// The final reply.
    pub reply: Option<String>,
    /// The session's ID.
    pub session: Option<String>,
    /// What the `error` selector found.
    pub error: Option<String>,
    /// What the `finished` selector found, if that is not the value of a finished turn.
    pub cut_short: Option<String>,
}

/// Reads one call's stdout, a line at a time. With `jsonl`, its memory does not grow with the output.
#[derive(Debug)]
pub struct Extractor<'a> {
    template: &'a Template,
    /// The whole output, for the formats that need it.
    output: Vec<u8>,
    matches: [Matches; 4],
}

/// One selector's matches. Only the latest that has a value counts, so they are resolved in batches, from the end.
#[derive(Debug, Default)]
struct Matches {
    /// Candidates, each ended by a NUL, which JSON cannot contain.
    pending: String,
    latest: Option<String>,
}

impl Matches {
    const BATCH_BYTES: usize = 64 << 10;

    fn add(&mut self, selector: &Selector, candidate: &str) {
        self.pending.extend([candidate, "\0"]);
        if self.pending.len() > Self::BATCH_BYTES {
            self.settle(selector);
        }
    }

    fn settle(&mut self, selector: &Selector) -> Option<&str> {
        let found = self
            .pending
            .rsplit_terminator('\0')
            .find_map(|candidate| selector.resolve(candidate));
        self.latest = found.map(Into::into).or(self.latest.take());
        self.pending.clear();
        self.latest.as_deref()
    }
}

impl Template {
    /// Begins to read one call's output.
    pub fn extractor(&self) -> Extractor<'_> {
        Extractor {
            template: self,
            output: Vec::new(),
            matches: Default::default(),
        }
    }

    fn selectors(&self) -> [Option<&Selector>; 4] {
        [
            Some(&self.reply),
            Some(&self.session),
            self.error.as_ref(),
            self.finished.as_ref(),
        ]
    }
}

impl Extractor<'_> {
    /// Takes the next line, without its ending. Blank lines and colour codes are passed over.
    pub fn feed(&mut self, line: &[u8]) -> Result<()> {
        if self.template.format == Format::Jsonl {
            return self.read_json(line);
        }
        admit_output(self.output.len() + line.len())?;
        self.output.extend(line.iter().chain(b"\n"));
        Ok(())
    }

    /// Ends the output, or what there is of it.
    pub fn finish(mut self) -> Result<Extracted> {
        let output = std::mem::take(&mut self.output);
        let [reply, session, error, finished] = if self.template.format == Format::Text {
            let output = text::plain(&output);
            self.template
                .selectors()
                .map(|selector| selector?.capture(&output))
        } else {
            self.read_json(&output)?;
            let selectors = self.template.selectors();
            let values = [0, 1, 2, 3]
                .map(|index| json::parse(self.matches[index].settle(selectors[index]?)?).ok());
            if let Some(other) = values[0].as_ref().filter(|reply| !reply.is_string()) {
                let found = text::head(&other.to_string(), 200);
                return Err(ErrorKind::Protocol.because(format!(
                    "the reply selector found {found}, which is not text"
                )));
            }
            values.map(|value| match value? {
                Value::String(text) => Some(text),
                other => Some(other.to_string()),
            })
        };
        let expected = self
            .template
            .finished
            .as_ref()
            .and_then(|selector| selector.equals.as_ref());
        Ok(Extracted {
            reply,
            session: session.map(|id| id.trim().to_owned()),
            error: error.filter(|error| !matches!(error.trim(), "" | "false")),
            cut_short: finished.filter(|found| Some(found) != expected),
        })
    }

    fn read_json(&mut self, bytes: &[u8]) -> Result<()> {
        let json = match std::str::from_utf8(bytes) {
            Ok(clean) if memchr::memchr(0x1b, bytes).is_none() => {
                Cow::Borrowed(clean.trim_start_matches('\u{feff}'))
            }
            _ => Cow::Owned(text::plain(bytes)),
        };
        if json.trim_ascii().is_empty() {
            return Ok(());
        }
        let document = Document::parse(&json).map_err(|error| {
            ErrorKind::Protocol.because(format!(
                "the output is not JSON ({error}): {}",
                text::head(json.trim(), 500)
            ))
        })?;
        for (selector, matches) in self.template.selectors().into_iter().zip(&mut self.matches) {
            if let Some((selector, candidate)) =
                selector.and_then(|it| Some((it, it.candidate(&document)?)))
            {
                matches.add(selector, &candidate);
            }
        }
        Ok(())
    }
}
