//! Whether a PDF is whole.

use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use super::{CUT_SHORT, Damage};

/// The start or the end of an object, or the start of a table of them.
static OBJECT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\A\s*\d+\s+\d+\s+obj|[\r\n](\d+\s+\d+\s+obj\b|endobj\b|xref[\r\n ])")
        .expect("a valid regex")
});

/// A file can have several end marks: one after each saved change, and an early one if it is laid
/// out for the web. So an end mark counts only if no more of the document follows it. Anything else
/// may: a signer's padding, or the page that a web server added.
pub(super) fn check(content: &[u8]) -> Result<(), Damage> {
    const END_MARK: &[u8] = b"%%EOF";
    let end = memmem::rfind(content, END_MARK).ok_or("it has no end mark")?;
    let (document, after) = content.split_at(end + END_MARK.len());
    if memmem::rfind(document, b"startxref").is_none() {
        return Err("it has no table of its objects".into());
    }
    if OBJECT.is_match(after) {
        return Err(CUT_SHORT.into());
    }
    Ok(())
}
