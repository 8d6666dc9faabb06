//! Short words that stand for something else.

/// A stable name for some content.
pub(crate) fn digest(content: impl AsRef<[u8]>) -> String {
    blake3::hash(content.as_ref()).to_hex()[..32].to_owned()
}

/// `prefix`, a dash and ten random digits in base 16.
pub(crate) fn random_word(prefix: &str) -> String {
    format!(
        "{prefix}-{}",
        &uuid::Uuid::new_v4().simple().to_string()[..10]
    )
}
