//! What the sender of a message holds.

use std::time::Duration;

use super::Project;
use crate::Result;
use crate::crew::model::{Receipt, TurnResult};

/// The turn that carries a message, which is on disk. Dropping this does not stop it.
///
/// ```no_run
/// # async fn example(project: cc_bro_core::Project) -> cc_bro_core::Result<()> {
/// let turn = project.say("auth-fix", "Make the login test pass.").await?;
/// if turn.wait_timeout(std::time::Duration::from_secs(600)).await?.is_none() {
///     turn.project().stop(&turn.receipt.name).await?;
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct TurnHandle {
    /// What will happen to the message.
    pub receipt: Receipt,
    pub(super) project: Project,
}

impl TurnHandle {
    /// Waits for the end of the turn. A turn that fails is still a result.
    pub async fn wait(&self) -> Result<TurnResult> {
        self.project
            .wait(&self.receipt.name, Some(self.receipt.turn))
            .await
    }

    /// Like [`wait`](Self::wait), but gives `None` after `limit`. The turn goes on.
    pub async fn wait_timeout(&self, limit: Duration) -> Result<Option<TurnResult>> {
        tokio::time::timeout(limit, self.wait())
            .await
            .ok()
            .transpose()
    }

    /// The project that the ticket is in.
    pub fn project(&self) -> &Project {
        &self.project
    }
}
