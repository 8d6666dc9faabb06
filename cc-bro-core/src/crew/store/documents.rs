//! Small records that are read and written whole.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, json};
use crate::Result;

/// A small record that is stored whole under a key.
pub(in crate::crew) trait Document: Serialize + DeserializeOwned {
    const KIND: &'static str;
}

impl Store {
    pub fn document<D: Document>(&self, key: &str) -> Result<Option<D>> {
        let sql = "SELECT 0, data FROM documents WHERE kind = ? AND key = ?";
        let row = self.records(sql, (D::KIND, key))?.pop();
        Ok(row.map(|(_, document)| document))
    }

    pub fn document_keys<D: Document>(&self) -> Result<Vec<String>> {
        self.rows(
            "SELECT key FROM documents WHERE kind = ? ORDER BY key",
            [D::KIND],
            |row| row.get(0),
        )
    }

    pub fn put_document<D: Document>(&self, key: &str, document: &D) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO documents VALUES (?, ?, ?)",
            (D::KIND, key, json(document)?),
        )
    }

    pub fn remove_document<D: Document>(&self, key: &str) -> Result<()> {
        self.execute(
            "DELETE FROM documents WHERE kind = ? AND key = ?",
            (D::KIND, key),
        )
    }

    /// Changes a document, which starts from its default.
    pub fn edit_document<D: Document + Default, T>(
        &self,
        key: &str,
        edit: impl FnOnce(&mut D) -> Result<T>,
    ) -> Result<T> {
        let mut document = self.document(key)?.unwrap_or_default();
        let value = edit(&mut document)?;
        self.put_document(key, &document)?;
        Ok(value)
    }
}
