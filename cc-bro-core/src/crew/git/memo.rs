//! Remembering Git's answers about objects, which never change, to spare starting it again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::Result;
use crate::named_locks::NamedLocks;
use crate::sync::lock;

/// Past this size the memory starts afresh.
const MAX_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Memo {
    answers: Mutex<Answers>,
    /// The questions that Git is answering now.
    pending: NamedLocks,
}

#[derive(Default)]
struct Answers {
    by_question: HashMap<String, Arc<[u8]>>,
    bytes: usize,
}

impl Memo {
    /// The answer to `question`, from `ask` unless it is known or someone is asking already.
    pub async fn get_or_ask(
        &self,
        question: String,
        ask: impl Future<Output = Result<Vec<u8>>>,
    ) -> Result<Arc<[u8]>> {
        let _asking = self.pending.hold(question.clone()).await;
        if let Some(answer) = self.get(&question) {
            return Ok(answer);
        }
        let answer: Arc<[u8]> = ask.await?.into();
        self.insert(question, Arc::clone(&answer));
        Ok(answer)
    }

    pub fn get(&self, question: &str) -> Option<Arc<[u8]>> {
        lock(&self.answers).by_question.get(question).cloned()
    }

    pub fn insert(&self, question: String, answer: Arc<[u8]>) {
        let size = question.len() + answer.len();
        let mut answers = lock(&self.answers);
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
