//! Reading text as editors save it: UTF-8, or UTF-16 with a byte order mark, up to 4 MiB.

use std::io::Read;
use std::path::Path;

use crate::{ErrorKind, Result, ResultExt};

/// Above any message, schema, template or model list.
const MAX_BYTES: u64 = 4 << 20;

/// Reads a text file.
pub fn read(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    let file = std::fs::File::open(path).or_fail(ErrorKind::Invalid, format!("cannot read {name}"));
    read_from(file.with_hint("Check the path.")?, &name)
}

/// Reads a JSON file. An error names the line.
pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read(path)?)
        .or_fail(ErrorKind::Invalid, path.display())
        .with_hint("Correct that line. JSON allows no comments and no trailing commas.")
}

/// Reads text from any source, which errors call `name`.
///
/// ```
/// use cc_bro_core::text_file::read_from;
///
/// assert_eq!(read_from(&b"\xFF\xFEh\0\xE9\0"[..], "UTF-16")?, "hé");
/// assert!(read_from(&b"h\xE9"[..], "Latin-1").is_err());
/// # Ok::<(), cc_bro_core::Error>(())
/// ```
pub fn read_from(source: impl Read, name: &str) -> Result<String> {
    let doing = format!("cannot read {name}");
    let mut bytes = Vec::new();
    source
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)
        .or_fail(ErrorKind::Invalid, &doing)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(ErrorKind::Invalid
            .because(format!("{doing}: it is over 4 MiB"))
            .with_hint("Use a smaller one."));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        let error = ErrorKind::Invalid.because(format!("{doing}: it is not UTF-8 text"));
        return Err(error.with_hint("Save it as UTF-8."));
    }
    Ok(text.into_owned())
}
