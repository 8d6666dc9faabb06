//! What the runner has in hand, and so when it may end.

use std::time::Duration;

use cc_bro_core::{Crew, ErrorKind, Result};
use tokio::sync::watch;

use crate::board;

/// What the runner's tasks share.
pub struct Runner {
    pub crew: Crew,
    pub(super) board: board::Slot,
    pub(super) greeting: String,
    pub(super) load: watch::Sender<Load>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    /// Open connections. They keep an idle runner up.
    pub visitors: usize,
    /// Calls in progress that change something. No runner is replaced under one.
    pub writers: usize,
    pub retiring: bool,
    pub closing: bool,
}

/// A visitor or a writer, counted until dropped.
pub struct Presence {
    load: watch::Sender<Load>,
    count: fn(&mut Load) -> &mut usize,
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.load.send_modify(|load| *(self.count)(load) -= 1);
    }
}

impl Runner {
    pub fn visitor(&self) -> Presence {
        self.load.send_modify(|load| load.visitors += 1);
        Presence {
            load: self.load.clone(),
            count: |load| &mut load.visitors,
        }
    }

    /// `None` if the runner is ending.
    pub(super) fn writer(&self) -> Option<Presence> {
        let admitted = self.load.send_if_modified(|load| {
            load.writers += usize::from(!load.closing);
            !load.closing
        });
        admitted.then(|| Presence {
            load: self.load.clone(),
            count: |load| &mut load.writers,
        })
    }

    /// Begins to close, unless that would lose a result. Returns how many turns it cuts short.
    pub(super) fn shut_down(&self) -> Result<usize> {
        let activity = self.crew.activity();
        if activity.unstored > 0 {
            return Err(ErrorKind::Store
                .because("the store is failing, and shutting down would lose results that it has not taken yet")
                .with_hint(format!(
                    "Free some space on its disk. To give them up, run `kill {}`.",
                    std::process::id()
                )));
        }
        self.load
            .send_modify(|load| (load.closing, load.retiring) = (true, false));
        Ok(activity.turns)
    }

    /// Begins to close if that cuts nothing short. Returns whether the runner is closing.
    pub(super) fn close_if_free(&self) -> bool {
        self.load.send_if_modified(|load| {
            let free = load.writers == 0 && self.crew.activity().turns == 0;
            load.closing |= free;
            free
        });
        self.load.borrow().closing
    }

    pub(super) async fn until(&self, test: impl Fn(&Load) -> bool) {
        let _ = self.load.subscribe().wait_for(test).await;
    }

    /// Returns once nothing has happened for `idle_seconds`. Until then it sleeps on events, not on a clock.
    pub(super) async fn idle(&self) {
        loop {
            self.crew
                .until(|activity| activity.tickets + activity.turns == 0)
                .await;
            let mut load = self.load.subscribe();
            let quiet = load.borrow_and_update().visitors == 0;
            let seconds = self
                .crew
                .config()
                .get("idle_seconds")
                .ok()
                .and_then(|it| it.value.as_u64())
                .unwrap_or(0);
            tokio::select! {
                _ = load.changed() => {}
                () = tokio::time::sleep(Duration::from_secs(seconds.max(1))), if quiet => if self.close_if_free() { return },
            }
        }
    }

    /// Returns once a newer binary has asked for the home, and the last turn has ended.
    pub(super) async fn retired(&self) {
        loop {
            self.until(|load| load.retiring && load.writers == 0).await;
            self.crew.until(|activity| activity.turns == 0).await;
            if self.close_if_free() {
                return;
            }
        }
    }
}
