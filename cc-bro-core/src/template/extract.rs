//! Taking the reply and the session ID out of a CLI's output.

use std::borrow::Cow;

use serde_json::Value;

use super::Template;
use super::diagnosis::{self, Sample};
use super::selector::{Document, Format, Selector};
use crate::process::validate_output_size;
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
    /// What the output has instead, if it is not empty and lacks the session or else the reply.
    pub miss: Option<String>,
    /// A warning, if a `text` selector took only some lines of the reply. It names a better one.
    pub loss: Option<String>,
}

/// Reads one call's stdout, a line at a time.
///
/// With `jsonl`, its memory does not grow with the output.
#[derive(Debug)]
pub struct Extractor<'a> {
    template: &'a Template,
    /// The whole output, for the formats that need it.
    output: Vec<u8>,
    matches: [Matches; 4],
    sample: Sample,
}

/// One selector's matches. Only the latest that has a value counts, so they are resolved in
/// batches, from the end.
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
        if let Some(found) = found {
            self.latest = Some(found.to_owned());
        }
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
            sample: Sample::default(),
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

    /// Takes what the [`selectors`](Self::selectors) found, in their order.
    fn interpret(&self, [reply, session, error, finished]: [Option<String>; 4]) -> Extracted {
        let expected = self.finished.as_ref().and_then(|it| it.equals.as_ref());
        Extracted {
            reply,
            session: session.map(|id| id.trim().to_owned()),
            error: error.filter(|error| !matches!(error.trim(), "" | "false")),
            cut_short: finished.filter(|found| Some(found) != expected),
            ..Extracted::default()
        }
    }

    /// The first required selector that found nothing.
    fn missed(&self, found: &Extracted) -> Option<&Selector> {
        if found.session.is_none() {
            Some(&self.session)
        } else if found.reply.is_none() {
            Some(&self.reply)
        } else {
            None
        }
    }
}

impl Extractor<'_> {
    /// Takes the next line, without its ending. Blank lines and colour codes are passed over.
    pub fn feed(&mut self, line: &[u8]) -> Result<()> {
        if self.template.format == Format::Jsonl {
            return self.read_json(line);
        }
        validate_output_size(self.output.len() + line.len())?;
        self.output.extend(line.iter().chain(b"\n"));
        Ok(())
    }

    /// Ends the output, or what there is of it.
    pub fn finish(mut self) -> Result<Extracted> {
        let template = self.template;
        let output = std::mem::take(&mut self.output);
        if template.format != Format::Text {
            self.read_json(&output)?;
            let mut found = template.interpret(self.json_values()?);
            found.miss = template
                .missed(&found)
                .and_then(|selector| self.sample.explain_miss(selector));
            return Ok(found);
        }
        let output = text::plain(&output);
        let selectors = template.selectors();
        let mut found = template.interpret(selectors.map(|selector| selector?.capture(&output)));
        found.miss = template
            .missed(&found)
            .and_then(|selector| diagnosis::explain_text_miss(selector, &output));
        if let Some(reply) = &template.reply.regex {
            let others = selectors[1..].iter().flatten();
            let others: Vec<_> = others.filter_map(|other| other.regex.as_ref()).collect();
            found.loss = diagnosis::explain_loss(reply, &others, &output);
        }
        Ok(found)
    }

    /// What each selector found, as text.
    fn json_values(&mut self) -> Result<[Option<String>; 4]> {
        let selectors = self.template.selectors();
        let values: [Option<Value>; 4] = std::array::from_fn(|index| {
            let found = self.matches[index].settle(selectors[index]?)?;
            json::parse(found).ok()
        });
        if let Some(other) = values[0].as_ref().filter(|reply| !reply.is_string()) {
            let found = text::head(&other.to_string(), 200);
            return Err(ErrorKind::Protocol.because(format!(
                "the reply selector found {found}, which is not text"
            )));
        }
        Ok(values.map(|value| match value? {
            Value::String(text) => Some(text),
            other => Some(other.to_string()),
        }))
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
            if let Some(selector) = selector
                && let Some(candidate) = selector.candidate(&document)
            {
                matches.add(selector, &candidate);
            }
        }
        self.sample.add(&json);
        Ok(())
    }
}
