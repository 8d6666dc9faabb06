//! Locking and blocking work, without panics.

use std::panic::AssertUnwindSafe;
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;

use crate::{ErrorKind, Result, ResultExt};

/// A panic in one task must not take every later turn down with it, so poison is ignored.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` where it may block.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .or_fail(ErrorKind::Internal, "a background task failed")?
}

/// A transport is other people's code. Its panic must end one turn, not leave it running for ever.
pub(crate) async fn without_panic<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    catch_panic("the transport", work).await
}

/// Turns a panic in `work` into an error that names the `culprit` and keeps the panic's words.
pub(crate) async fn catch_panic<T>(
    culprit: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let panic = match AssertUnwindSafe(work).catch_unwind().await {
        Ok(outcome) => return outcome,
        Err(panic) => panic,
    };
    let literal = panic.downcast_ref::<&str>().copied();
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let words = literal.or(formatted).unwrap_or("it gave no message");
    tracing::error!(culprit, words, "a panic ended a turn");
    Err(ErrorKind::Internal.because(format!("{culprit} panicked: {words}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_is_blamed_on_the_innermost_culprit_and_keeps_its_words() {
        let fail = async || -> Result<()> { panic!("index {} is out of range", 7) };
        let in_transport = catch_panic("cc-bro", without_panic(fail())).await;
        assert_eq!(
            in_transport.unwrap_err().message,
            "the transport panicked: index 7 is out of range"
        );
        let in_core = catch_panic("cc-bro", fail()).await;
        assert_eq!(
            in_core.unwrap_err().message,
            "cc-bro panicked: index 7 is out of range"
        );
    }
}
