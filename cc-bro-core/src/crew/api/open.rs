//! Handing a ticket's session to a person, in its CLI's own interface.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Project;
use crate::transport::SessionSpec;
use crate::{Access, ErrorKind, Remedy, Result, ResultExt, platform};

/// The command with which a person continues a ticket's session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interactive {
    /// The ticket.
    pub name: String,
    /// The worker's own ID for the conversation.
    pub session: String,
    /// The ticket's checkout, in which to run the command.
    pub dir: PathBuf,
    /// The executable and its arguments.
    pub command: Vec<String>,
    /// The file whose lock holds the ticket.
    lock: PathBuf,
}

/// Keeps a ticket from taking messages, and from being merged or closed, until it is dropped.
#[derive(Debug)]
#[must_use = "dropping it frees the ticket"]
pub struct Hold(File);

impl Interactive {
    /// Holds the ticket from a process other than its crew's. The hold outlasts that crew.
    ///
    /// A message may have come since this was made, so call [`Project::interactive`] again before
    /// running the command. [`Project::open`] does all of that.
    pub fn hold(&self) -> Result<Hold> {
        let doing = format!("cannot lock {}", self.lock.display());
        let file = platform::open_private(&self.lock).or_fail(ErrorKind::Store, &doing)?;
        match file.try_lock() {
            Ok(()) => Ok(Hold(file)),
            Err(TryLockError::WouldBlock) => Err(crate::crew::engine::held(&self.name)),
            Err(TryLockError::Error(error)) => Err(error).or_fail(ErrorKind::Store, doing),
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // A child that is being started shares the lock until it runs its program.
        if let Err(error) = self.0.unlock() {
            tracing::warn!(%error, "cannot free a ticket");
        }
    }
}

/// # Taking over
impl Project {
    /// Hands an idle ticket's session to a person, in its CLI's own interface.
    ///
    /// This ends the worker, holds the ticket, and gives the command to run. The ticket's next turn
    /// knows what was said there. A ticket with an unfinished turn, or one that is held already, is
    /// `Busy`. A worker with no such interface is `NotFound`.
    ///
    /// The command runs with the person's own settings, and not at the ticket's access level.
    ///
    /// ```no_run
    /// # use cc_bro_core::Project;
    /// # async fn example(project: Project) -> Result<(), Box<dyn std::error::Error>> {
    /// let (interactive, hold) = project.open("auth-fix").await?;
    /// let mut command = tokio::process::Command::new(&interactive.command[0]);
    /// command.args(&interactive.command[1..]).current_dir(&interactive.dir);
    /// command.status().await?;
    /// drop(hold);
    /// # Ok(()) }
    /// ```
    pub async fn open(&self, name: &str) -> Result<(Interactive, Hold)> {
        let _guard = self.hold_ticket(name).await;
        let interactive = self.release_session(name).await?;
        let hold = interactive.hold()?;
        Ok((interactive, hold))
    }

    /// Like [`open`](Self::open), without the hold: a message can start a turn at any time.
    pub async fn interactive(&self, name: &str) -> Result<Interactive> {
        let _guard = self.hold_ticket(name).await;
        self.release_session(name).await
    }

    async fn release_session(&self, name: &str) -> Result<Interactive> {
        self.crew.refuse_worker("take over a ticket")?;
        let engine = self.engine();
        let ticket = self.ticket(name)?;
        engine.read().require_finished(&ticket)?;
        let Some(session) = ticket.session.clone() else {
            return Err(ErrorKind::Invalid
                .because(format!("{name} has no session yet"))
                .with_remedy(Remedy::Retry {
                    ticket: name.to_owned(),
                }));
        };
        self.require_checkout(&ticket)?;
        let dir = self.checkout(&ticket);
        let sandbox = self.settings()?.sandbox(&self.root);
        let host = engine.home.host(&self.crew.env, &dir).with_sandbox(sandbox);
        let worker = engine.workers.get(&ticket.worker)?;
        // Like a CLI with its own sandbox it runs unconfined, so it must not come from a checkout.
        let host = host.for_worker(&worker.descriptor.clone().with_sandbox(), Access::Full);
        let program = worker.find(&host)?;

        engine.close_worker(ticket.id).await;
        let spec = SessionSpec {
            model: ticket.choice.model.clone(),
            effort: ticket.choice.effort.clone(),
            ..SessionSpec::new(host.clone())
                .resume(&session)
                .access(ticket.choice.access)
        };
        let args = worker.transport.interactive(&session, &spec).await;
        host.end_processes().await;
        let Some(args) = args? else {
            return Err(ErrorKind::NotFound
                .because(format!("{} names no interface to open", worker.id))
                .with_hint(format!(
                    "If its CLI has one, continue the session {session} in {}.",
                    dir.display()
                )));
        };
        let lock = engine.hold_path(&ticket);
        engine.home.dir(lock.parent().unwrap_or(&lock))?;
        Ok(Interactive {
            name: ticket.name,
            session,
            dir,
            command: [vec![program.display().to_string()], args].concat(),
            lock,
        })
    }
}
