//! Locking and blocking work, without panics.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Context, ErrorKind, Result};

/// A panic in one task must not take every later turn down with it, so poison is ignored.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` where it may block.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.context(ErrorKind::Internal, "a background task failed")?
}

/// Runs `work` to its end even if the caller stops waiting. Dropping it would kill Git half way through a write.
#[cfg(feature = "crew")]
pub(crate) async fn to_the_end<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    tokio::spawn(work).await.context(ErrorKind::Internal, "a background task failed")?
}
