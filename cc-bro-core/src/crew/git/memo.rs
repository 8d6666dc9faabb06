//! Remembering Git's answers about objects, which never change, to spare starting it again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::sync::lock;

/// Past this size the memory starts afresh.
const MAX_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Memo(Mutex<Answers>);

#[derive(Default)]
struct Answers {
    by_question: HashMap<String, Arc<[u8]>>,
    bytes: usize,
}

impl Memo {
    pub fn get(&self, question: &str) -> Option<Arc<[u8]>> {
        lock(&self.0).by_question.get(question).cloned()
    }

    pub fn insert(&self, question: String, answer: Arc<[u8]>) {
        let size = question.len() + answer.len();
        let mut answers = lock(&self.0);
        if answers.bytes + size > MAX_BYTES {
            *answers = Answers::default();
        }
        if size <= MAX_BYTES {
            answers.bytes += size;
            answers.by_question.insert(question, answer);
        }
    }
}

/// Whether `name` is the whole ID of an object, as opposed to a name that can move.
pub(super) fn is_object_id(name: &str) -> bool {
    matches!(name.len(), 40 | 64) && name.bytes().all(|digit| digit.is_ascii_hexdigit())
}
