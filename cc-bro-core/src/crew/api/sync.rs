//! Bringing a ticket's target into its worktree.

use super::{Project, TurnHandle};
use crate::crew::model::{Message, SyncRequest};
use crate::{ErrorKind, Remedy, Result};

impl Project {
    /// Starts a turn that merges the ticket's target into its worktree, and then runs its check.
    ///
    /// Without a conflict no model is called. With one, the worker is told the files, what the
    /// other side did, and `message`, which may be empty. Conflict markers that it leaves fail the
    /// turn. After any failure, another sync goes on where this one stopped.
    ///
    /// ```no_run
    /// # async fn example(project: cc_bro_core::Project) -> cc_bro_core::Result<()> {
    /// project.sync("auth-fix", "Keep both tests.").await?.wait().await?.success()?;
    /// project.merge("auth-fix").await?;
    /// # Ok(()) }
    /// ```
    pub async fn sync(&self, name: &str, message: &str) -> Result<TurnHandle> {
        self.start_sync(name, None, message, None).await
    }

    /// With `failure`, the output of a failed landing, the worker gets a turn in any case.
    pub(super) async fn start_sync(
        &self,
        name: &str,
        target: Option<String>,
        message: &str,
        failure: Option<String>,
    ) -> Result<TurnHandle> {
        let ticket = self.ticket(name)?;
        let worktree = self.require_worktree(&ticket, "sync")?;
        let target = match target {
            Some(target) => target,
            None => {
                self.repo_of(&ticket)?
                    .target_of(worktree)
                    .await?
                    .ok_or_else(|| {
                        ErrorKind::Invalid
                    .because("the checkout has a detached HEAD, so there is no branch to sync with")
                    .with_remedy(Remedy::NameTarget { ticket: name.into() })
                    })?
            }
        };
        let text = format!("Sync with {target}. {message}");
        let mut sent = Message::new(text.trim_end()).queue();
        sent.sync = Some(SyncRequest {
            target,
            message: Some(message.trim().to_owned()).filter(|text| !text.is_empty()),
            failure,
        });
        self.send(name, sent, None).await
    }
}
